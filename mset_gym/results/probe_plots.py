"""What a probe gave, over the rounds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mset_gym.arrays import Floats
from mset_gym.options import one_of, whole
from mset_gym.results.figures import COLOURS, line_style, literal, style
from mset_gym.results.outcome import Outcome
from mset_gym.results.panels import GREY, Panels
from mset_gym.results.statistics import estimate_mean

_MOST_NAMED = 10
_MOST_GREY = 100


def plot_probe(
    outcomes: Sequence[Outcome],
    probe: str | None,
    confidence: float,
    seed: int | str | None,
    ax: Axes | None,
    log: bool | None,
    title: str | None,
) -> Figure:
    """A line for each entry if the probe gives a number, and else one for each element."""
    probes = list(dict.fromkeys(name for outcome in outcomes for name in outcome.probes))
    if not probes:
        raise ValueError("These entries have no probe. Pass `probes` to `compare`.")
    probe = one_of("probe", probes[0] if probe is None else probe, probes)
    runs, which = _runs([o for o in outcomes if probe in o.probes], probe, seed)
    with style():
        if all(values.ndim == 2 for values in runs.values()):
            panels = Panels(list(runs), "utility", None, ax)
            legend = _draw_numbers(panels, runs, confidence)
        else:
            panels = Panels(list(runs), "utility", None, ax, by_entry=True)
            legend = _draw_vectors(panels, runs)
        for axes in panels.lines:
            axes.set_xscale("log" if log else "linear")
        return panels.finish("Round", f"{literal(probe)} ({which})", title, legend)


def _runs(
    outcomes: list[Outcome], probe: str, seed: int | str | None
) -> tuple[dict[Outcome, Floats], str]:
    """The values of the runs to show, one row a run, and words for which runs those are."""
    if seed is None and not all(map(_has_one_instance, outcomes)):
        # The first seed that all finished, so that the panels show one instance.
        seed = Counter(run.seed for o in outcomes for run in o.seeds).most_common(1)[0][0]
    if seed is None or seed == "mean":
        return {o: o.probes[probe] for o in outcomes}, "mean over seeds"
    seed = whole('seed, unless it is "mean",', seed)
    rows = {o: [row for row, run in enumerate(o.seeds) if run.seed == seed] for o in outcomes}
    if lacking := [outcome.entry.name for outcome in outcomes if not rows[outcome]]:
        raise ValueError(f"{lacking[0]!r} has no finished run on seed {seed}.")
    return {o: o.probes[probe][rows[o]] for o in outcomes}, f"seed {seed}"


def _has_one_instance(outcome: Outcome) -> bool:
    is_a_table = outcome.entry.arm_names is not None
    instances = {run.instance_seed for run in outcome.seeds}
    return len(outcome.seeds) > 1 and (is_a_table or len(instances) == 1)


def _draw_numbers(panels: Panels, runs: dict[Outcome, Floats], confidence: float) -> dict[str, Any]:
    legend = {}
    for axes, lines in panels.lines.items():
        for line in lines:
            for outcome in line.outcomes:
                mean, low, high = estimate_mean(runs[outcome], confidence)
                (drawn,) = axes.plot(outcome.rounds, mean, **line.style())
                if line.label is not None:
                    colour = drawn.get_color()
                    axes.fill_between(outcome.rounds, low, high, color=colour, alpha=0.18, lw=0)
                    legend[line.label] = drawn
    return legend


def _draw_vectors(panels: Panels, runs: dict[Outcome, Floats]) -> dict[str, Any]:
    legend: dict[str, Any] = {}
    for axes, (line,) in panels.lines.items():
        (outcome,) = line.outcomes
        means = runs[outcome].mean(axis=0).reshape(len(outcome.rounds), -1).T
        names = outcome.entry.arm_names or ()
        order = np.argsort(-means[:, -1], kind="stable")
        n_named = len(means) if len(means) <= _MOST_NAMED else len(COLOURS)
        for element in sorted(order[:n_named]):
            name = names[element] if len(names) == len(means) else str(element)
            number = list(legend).index(name) if name in legend else len(legend)
            legend[name] = axes.plot(outcome.rounds, means[element], **line_style(number))[0]
        rest = means[order[n_named:][:_MOST_GREY]]
        axes.add_collection(LineCollection([np.c_[outcome.rounds, y] for y in rest], **GREY))
    return legend
