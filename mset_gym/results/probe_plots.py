"""What a probe gave, over the rounds."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mset_gym.arrays import Floats
from mset_gym.options import one_of, whole
from mset_gym.results.figures import line_style, literal, users_style
from mset_gym.results.outcome import Outcome
from mset_gym.results.panels import GREY, MOST_PANELS, Canvas, Panels
from mset_gym.results.plots import axis_label, draw_curve, rounds_axis, spread_words
from mset_gym.results.plotting import Spread, View
from mset_gym.results.sweeps import label_with, varied_keys

_MOST_NAMED = 10
_MOST_GREY = 100  # the rest are one shaded range


def plot_probe(view: View, probe: str | None, spread: Spread, seed: int | str | None) -> Figure:
    """A line for each entry if the probe gives a number, and else one for each element."""
    probes = list(dict.fromkeys(name for outcome in view.outcomes for name in outcome.probes))
    if not probes:
        raise ValueError(
            "These entries have no probe. Either `compare` was given no `probes`, or each gave"
            ' None, as "marginals" does for an agent without a `marginals` method.'
        )
    try:
        probe = one_of("probe", probes[0] if probe is None else probe, probes)
    except ValueError as error:
        raise ValueError(f"{error} A probe that gave only None is not recorded.") from None
    view = view._replace(outcomes=[each for each in view.outcomes if probe in each.probes])
    seeds = _chosen_seeds(view.outcomes, seed)
    runs = {outcome: _runs(outcome, probe, seeds[outcome]) for outcome in view.outcomes}
    is_a_number = all(values.ndim == 2 for values in runs.values())
    details = spread_words(spread, "band") if is_a_number else "mean"
    if None in seeds.values():
        label = axis_label(probe, view.outcomes, details)
    else:
        label = f"{probe} (seed {' or '.join(map(str, dict.fromkeys(seeds.values())))})"
    # A probe may give infinities, which are left out as NaN is.
    with users_style(view.ax), np.errstate(invalid="ignore"):
        if is_a_number:
            return _plot_numbers(view, runs, spread, label)
        return _plot_vectors(view, runs, label)


def _chosen_seeds(outcomes: list[Outcome], seed: int | str | None) -> dict[Outcome, int | None]:
    """The seed to show of each outcome, or None for all of them."""
    if seed is None and not all(map(_has_one_instance, outcomes)):
        # The first seed that most entries finished, so that they show one instance if they can.
        finished = Counter(run.seed for outcome in outcomes for run in outcome.seeds)
        places = {seed: place for place, (seed, _) in enumerate(finished.most_common())}
        return {o: min((run.seed for run in o.seeds), key=places.__getitem__) for o in outcomes}
    chosen = None if seed in (None, "mean") else whole('seed, unless it is "mean",', seed)
    return dict.fromkeys(outcomes, chosen)


def _has_one_instance(outcome: Outcome) -> bool:
    is_a_table = outcome.entry.arm_names is not None
    instances = {run.instance_seed for run in outcome.seeds}
    return len(outcome.seeds) > 1 and (is_a_table or len(instances) == 1)


def _runs(outcome: Outcome, probe: str, seed: int | None) -> Floats:
    rows = [row for row, run in enumerate(outcome.seeds) if seed in (None, run.seed)]
    if not rows:
        raise ValueError(f"{outcome.entry.name!r} has no finished run on seed {seed}.")
    return outcome.probes[probe][rows]


def _plot_numbers(view: View, runs: dict[Outcome, Floats], spread: Spread, label: str) -> Figure:
    panels = Panels(view)
    for axes, lines in panels.lines.items():
        for line in lines:
            (each,) = line.outcomes
            panels.legends[axes] |= draw_curve(
                axes, line, each.rounds, runs[each], spread, view.maths
            )
        rounds_axis(axes, [line.outcomes[0] for line in lines], bool(view.log))
    return panels.finish("Round", label)


def _plot_vectors(view: View, runs: dict[Outcome, Floats], label: str) -> Figure:
    if len(runs) > (most := MOST_PANELS if view.ax is None else 1):
        raise ValueError(
            f"A vector takes a panel for each entry, and these are {len(runs):,}."
            f" Choose {'one' if most == 1 else f'up to {most}'} with `names`."
        )
    means = {o: values.mean(axis=0).reshape(len(o.rounds), -1).T for o, values in runs.items()}
    names = {outcome: _element_names(outcome, len(its)) for outcome, its in means.items()}
    sizes = {
        o: np.nan_to_num(np.abs(its), posinf=0) @ np.diff(o.rounds, prepend=0)
        for o, its in means.items()
    }
    numbers = _named(names, sizes)
    varied = varied_keys(view.entries)
    canvas = Canvas(view, [label_with(outcome.entry, varied) for outcome in runs], share_y=True)
    for axes, (outcome, values) in zip(canvas.axes, means.items(), strict=True):
        for name, curve in zip(names[outcome], values, strict=True):
            if name in numbers:
                look: Any = line_style(numbers[name], marker=len(curve) == 1) | {"linewidth": 1.1}
                look["label"] = literal(name, view.maths)
                (canvas.legends[axes][name],) = axes.plot(outcome.rounds, curve, **look)
        order = np.argsort(-sizes[outcome], kind="stable")
        if rest := [element for element in order if names[outcome][element] not in numbers]:
            canvas.notes[axes] = {"others": _draw_crowd(axes, outcome, values[rest])}
        rounds_axis(axes, [outcome], bool(view.log))
    return canvas.finish("Round", label)


def _element_names(outcome: Outcome, length: int) -> list[str]:
    """A vector with an element for each arm is taken to be about the arms."""
    if length != outcome.entry.problem.n_arms:
        return list(map(str, range(length)))
    return list(outcome.entry.arm_names or (f"Arm {arm}" for arm in range(length)))


def _named(names: dict[Outcome, list[str]], sizes: dict[Outcome, Floats]) -> dict[str, int]:
    """The number of each element's style. Of many, only those that stand out get one."""
    totals: dict[str, float] = defaultdict(float)
    for outcome, its in names.items():
        for name, size in zip(its, sizes[outcome] / outcome.rounds[-1], strict=True):
            totals[name] += size
    named = list(totals)
    if len(named) > _MOST_NAMED:
        largest = sorted(totals, key=lambda name: -totals[name])[:_MOST_NAMED]
        named = [name for name in largest if totals[name] >= totals[largest[0]] / 20]
    return {name: number for number, name in enumerate(named)}


def _draw_crowd(axes: Axes, outcome: Outcome, curves: Floats) -> Any:
    """Draw `curves`, of which the largest come first, and return a line for the legend."""
    lines = [np.column_stack([outcome.rounds, curve]) for curve in curves[:_MOST_GREY]]
    axes.add_collection(LineCollection(lines, **GREY))
    if len(rest := curves[_MOST_GREY:]):
        ends = np.fmin.reduce(rest), np.fmax.reduce(rest)
        axes.fill_between(outcome.rounds, *ends, color=GREY["color"], alpha=0.5, linewidth=0)
    axes.autoscale_view()
    return axes.plot([], [], **GREY)[0]
