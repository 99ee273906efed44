"""Final regret against a swept value."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from mset_gym.results import overlays, sweeps
from mset_gym.results.exponents import PowerLaw, check_sizes, power_law
from mset_gym.results.figures import literal, users_style
from mset_gym.results.outcome import CAPTIONS
from mset_gym.results.panels import Line, Panels
from mset_gym.results.plots import (
    BAND,
    axis_label,
    centre,
    draw,
    log_y,
    plain_log_ticks,
    short_count,
    spread_words,
)
from mset_gym.results.plotting import Spread, View


def plot_sweep(view: View, key: str | None, spread: Spread, bounds: bool, fit: bool) -> Figure:
    """Each outcome's final value and its spread, against its value of `key`."""
    if fit and (spread.quantiles or view.log is False):
        raise ValueError("fit=True draws slopes of means, so it needs log axes and no `quantiles`.")
    entries, log = [outcome.entry for outcome in view.outcomes], fit or view.log
    key = sweeps.chosen_key(entries, key)
    scale = _Scale(sweeps.swept_values(entries, key), log)
    if fit:
        check_sizes(key, sweeps.swept_values(entries, key))
    with users_style(view.ax):
        panels = Panels(view, key)
        for axes, lines in panels.lines.items():
            scale.apply(axes, view.maths)
            tracks = []
            for position, line in enumerate(lines):
                if key not in line.outcomes[0].entry.swept:
                    panels.legends[axes] |= _draw_level(axes, line, view, spread)
                    continue
                points = [(scale.x(o.entry.swept[key]), o) for o in line.outcomes]
                track = sorted(points, key=lambda point: point[0])
                tracks.append((track, line.look["color"]))
                law = power_law(line.outcomes, key, view.kind, spread.confidence) if fit else None
                shift = scale.shift(position, len(lines))
                panels.legends[axes] |= _draw_finals(axes, line, track, view, spread, shift, law)
            if log or (log is None and (bounds or (scale.is_log and key in sweeps.SIZES))):
                finals = (o.values(view.kind, -1) for line in lines for o in line.outcomes)
                log_y(axes, [centre(values, spread)[0] for values in finals])
            panels.notes[axes] = overlays.along_sweep(axes, tracks, view.kind) if bounds else {}
            plain_log_ticks(axes.yaxis)
        what = f"{'Median final' if spread.quantiles else 'Final'} {CAPTIONS[view.kind].lower()}"
        y_label = axis_label(what, view.outcomes, spread_words(spread, "interval"))
        return panels.finish(_x_label(view, key), y_label, is_shared=not fit)


def _x_label(view: View, key: str) -> str:
    """The key, and any keys of a list of points that move along with it."""
    entries = [entry for entry in view.entries if key in entry.swept]
    apart = [key, *sweeps.free_keys(entries, [key])]
    along = [sweeps.SYMBOLS.get(k, k) for k in sweeps.free_keys(entries, []) if k not in apart]
    return sweeps.SIZES.get(key, key) + f" (along with {', '.join(along)})" * bool(along)


class _Scale:
    """Where swept values go on the x axis: numbers by their size, anything else in its order."""

    def __init__(self, values: list[Any], log: bool | None) -> None:
        self.is_numeric = all(type(v) in (int, float) and math.isfinite(v) for v in values)
        self._ticks: list[Any] = (
            sorted(set(values)) if self.is_numeric else [*dict.fromkeys(map(str, values))]
        )
        can_be_log = self.is_numeric and self._ticks[0] > 0
        self.is_log = can_be_log and (_is_geometric(self._ticks) if log is None else log)

    def x(self, value: Any) -> float:
        return float(value if self.is_numeric else self._ticks.index(str(value)))

    def shift(self, position: int, n_lines: int) -> float | None:
        """Categories have no order to draw a line through, so their points stand side by side."""
        return None if self.is_numeric else 0.6 * ((position + 0.5) / n_lines - 0.5)

    def apply(self, axes: Axes, maths: bool) -> None:
        ticks = self._ticks
        if not self.is_numeric:
            short = (t if len(t) <= 24 or (maths and "$" in t) else "…" + t[-23:] for t in ticks)
            labels = [literal(tick, maths) for tick in short]
            every = math.ceil(len(ticks) / 20)
            axes.set_xticks(range(0, len(ticks), every), labels[::every])
            axes.set_xlim(-0.5, len(ticks) - 0.5)
            axes.grid(False, axis="x")
        elif self.is_log:
            axes.set_xscale("log")
            labels = [short_count(tick) for tick in ticks]
            gaps = np.diff(np.log(np.array(ticks, np.float64)))
            if len("  ".join(labels)) <= 40 and (gaps >= gaps.sum() / 12).all():
                axes.set_xticks(np.array(ticks, np.float64), labels)
                axes.xaxis.set_minor_locator(NullLocator())
        elif all(isinstance(tick, int) for tick in ticks):
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True))


def _is_geometric(ticks: list[float]) -> bool:
    """Whether the ticks span a wide range, and lie more evenly on a log axis than a linear one."""
    if ticks[-1] < 8 * ticks[0]:
        return False
    places = np.array(ticks, dtype=np.float64)
    linear, log = (np.diff(at).min() / np.ptp(at) for at in (places, np.log(places)))
    return bool(log >= linear)


def _draw_finals(
    axes: Axes,
    line: Line,
    track: overlays.Track,
    view: View,
    spread: Spread,
    shift: float | None,
    law: PowerLaw | None,
) -> dict[str, Any]:
    """The points with their bars, and a line through them or else that of their power `law`."""
    x = np.array([x for x, _ in track]) + (shift or 0)
    middle, low, high = np.transpose([centre(o.values(view.kind, -1), spread) for _, o in track])
    look: Any = {"marker": "."} | line.look | ({"markersize": 2} if len(x) > 25 else {})
    if line.label is not None:
        axes.vlines(x, low, high, color=look["color"], linewidth=1.1)
    if law is None or line.label is None:
        look |= {} if shift is None else {"linestyle": ""}
        return draw(axes, line, x, middle, look, view.maths)
    labelled = line._replace(label=f"{line.label}: {_slope_words(law)}")
    if math.isnan(law.exponent):
        return draw(axes, labelled, x, middle, look, view.maths)
    fitted = law.factor * x**law.exponent
    legend = draw(axes, labelled, x, fitted, look | {"markevery": []}, view.maths)
    axes.plot(x, middle, **look | {"linestyle": ""})
    return legend


def _slope_words(law: PowerLaw) -> str:
    if math.isnan(law.exponent):
        return "no slope"
    ends = "" if math.isnan(law.low) else f" [{law.low:.2f}, {law.high:.2f}]"
    return f"slope {law.exponent:.2f}{ends}"


def _draw_level(axes: Axes, line: Line, view: View, spread: Spread) -> dict[str, Any]:
    """An agent that lacks the swept option, as a level across the plot."""
    middle, low, high = map(float, centre(line.outcomes[0].values(view.kind, -1), spread))
    level = axes.axhline(middle, **line.curve_look(2))
    if line.label is None:
        return {}
    if not math.isnan(low):
        axes.axhspan(low, high, color=line.look["color"], **BAND)
    level.set_label(literal(line.label, view.maths))
    return {line.label: level}
