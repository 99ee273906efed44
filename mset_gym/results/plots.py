"""Regret over the rounds, and its distribution at the end."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from mset_gym.arrays import Floats, Ints
from mset_gym.results import overlays, pinning
from mset_gym.results.figures import literal, users_style
from mset_gym.results.outcome import CAPTIONS, Outcome
from mset_gym.results.panels import Line, Panels
from mset_gym.results.plotting import Spread, View
from mset_gym.results.statistics import estimate_mean, percent

BAND: dict[str, Any] = {"alpha": 0.18, "linewidth": 0}


def plot_curves(view: View, spread: Spread, bounds: bool) -> Figure:
    """Each outcome's curve in its pointwise band."""
    if bounds and view.log is False:
        raise ValueError("bounds=True needs log axes, on which a rate in T is a slope.")
    log = bool(view.log or bounds)
    with users_style(view.ax):
        panels = Panels(view)
        for axes, lines in panels.lines.items():
            shown = [outcome for line in lines for outcome in line.outcomes]
            for line in lines:
                (outcome,) = line.outcomes
                rounds, values = outcome.rounds, outcome.values(view.kind)
                if not log:
                    rounds, values = np.pad(rounds, (1, 0)), np.pad(values, ((0, 0), (1, 0)))
                panels.legends[axes] |= draw_curve(axes, line, rounds, values, spread, view.maths)
            rounds_axis(axes, shown, log)
            if log:
                log_y(axes, [centre(o.values(view.kind), spread)[0] for o in shown])
            panels.notes[axes] = overlays.at_horizon(axes, shown) if bounds else {}
            plain_log_ticks(axes.yaxis)
        what = f"Median {CAPTIONS[view.kind].lower()}" if spread.quantiles else CAPTIONS[view.kind]
        y_label = axis_label(what, view.outcomes, spread_words(spread, "band"))
        return panels.finish("Round", y_label)


def plot_distribution(view: View) -> Figure:
    """Each outcome's empirical distribution function of final values."""
    with users_style(view.ax):
        panels = Panels(view)
        for axes, lines in panels.lines.items():
            finals = [np.sort(line.outcomes[0].values(view.kind, -1)) for line in lines]
            for line, values in zip(lines, finals, strict=True):
                # The corners of the steps, from (least, 0) to (greatest, 1).
                shares = np.linspace(0, 1, len(values) + 1).repeat(2)[1:-1]
                look = line.curve_look(len(shares))
                panels.legends[axes] |= draw(axes, line, values.repeat(2), shares, look, view.maths)
            if view.log:
                axes.set_xscale("log" if min(map(min, finals)) > 0 else "symlog")
                plain_log_ticks(axes.xaxis)
            else:
                axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5]))
            axes.set_yticks(np.linspace(0, 1, 5))
        x_label = axis_label(f"Final {CAPTIONS[view.kind].lower()}", view.outcomes)
        return panels.finish(x_label, "Share of runs at or below")


def centre(values: Floats, spread: Spread) -> tuple[Floats, Floats, Floats]:
    """The middle of `values` over seeds (the first axis), and the two ends of its spread."""
    if spread.quantiles is None:
        return estimate_mean(values, spread.confidence)
    median, low, high = np.quantile(values, [0.5, *spread.quantiles], axis=0)
    return median, low, high


def draw(
    axes: Axes, line: Line, x: Any, y: Any, look: dict[str, Any], maths: bool
) -> dict[str, Any]:
    """Draw `line` through these points, and return its entry in the legend, if it has one."""
    if line.label is None:
        axes.plot(x, y, **look)
        return {}
    return {line.label: axes.plot(x, y, label=literal(line.label, maths), **look)[0]}


def draw_curve(
    axes: Axes, line: Line, rounds: Ints, values: Floats, spread: Spread, maths: bool
) -> dict[str, Any]:
    """Draw the middle of `values`, which has a row a seed, in its band."""
    middle, low, high = centre(values, spread)
    if len(values) > 1 and line.label is not None:
        axes.fill_between(rounds, low, high, color=line.look["color"], **BAND)
    return draw(axes, line, rounds, middle, line.curve_look(len(rounds)), maths)


def rounds_axis(axes: Axes, outcomes: Sequence[Outcome], log: bool) -> None:
    """Put the rounds of `outcomes` on the x axis."""
    if log:
        axes.set_xscale("log")
    else:
        drawn = (np.max(line.get_xdata(), initial=0) for line in axes.lines)  # or drawn earlier
        axes.set_xlim(0, max([outcome.rounds[-1] for outcome in outcomes] + list(drawn)))
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True))
        axes.xaxis.set_major_formatter(short_count)


def log_y(axes: Axes, curves: Sequence[Floats]) -> None:
    """Give a log scale to the y axis of these curves."""
    # Regret can be negative, and a log axis would hide such an entry altogether.
    if any(np.ravel(curve)[-1] <= 0 for curve in curves):
        axes.set_yscale("symlog")
        return
    axes.set_yscale("log")
    # A band that comes close to 0 would otherwise take up most of the axis.
    least = min(np.min(curve, initial=np.inf, where=np.greater(curve, 0)) for curve in curves)
    if axes.get_ylim()[0] < least / 10 and axes.get_autoscaley_on():
        axes.set_ylim(least / 3, 2 * axes.dataLim.y1, auto=None)


def plain_log_ticks(axis: Axis) -> None:
    """Give plain numbers to a log axis that spans too few powers of ten to read values from."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log" and high < 100 * low:
        axis.set_major_formatter(short_count)
        axis.set_minor_formatter(short_count if high < 5 * low else NullFormatter())
        axis.set_major_locator(LogLocator(subs=(1,) if high < 5 * low else (1, 2, 5)))


def spread_words(spread: Spread, shape: str) -> str:
    """Such as "95% band"."""
    if spread.quantiles is None:
        return f"{percent(spread.confidence)} {shape}"
    return " to ".join(map(percent, spread.quantiles))


def axis_label(what: str, outcomes: Sequence[Outcome], *details: str) -> str:
    """`what`, with the number of seeds, the `details`, and whether the rewards are pinned."""
    counts = sorted({len(outcome.seeds) for outcome in outcomes})
    if counts == [1]:
        return f"{what} (one seed)"
    seeds = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"
    caveat = pinning.caveat(outcome.entry for outcome in outcomes).replace(" ", "\n", 1)
    return f"{what} ({', '.join([f'{seeds} seeds', *details])}{caveat})"


def short_count(value: float, _position: float = 0) -> str:
    """A tick label such as 0.01, 250, 50k or 2M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size and value % (size / 10) == 0:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
