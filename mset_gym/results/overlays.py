"""The bounds of the paper's Table 1, drawn over a plot.

A bound speaks of the regret at the horizon, for an agent that may be tuned to that horizon. It is
therefore marked at T alone, and is a curve only along a sweep, where each point has its own T.
Each function returns what it drew, by label.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from mset_gym.arrays import Floats
from mset_gym.game.bounds import Bound, bounds_for
from mset_gym.game.problem import Problem
from mset_gym.results.figures import literal
from mset_gym.results.outcome import Outcome
from mset_gym.results.sweeps import SYMBOLS

Track = list[tuple[float, Outcome]]  # the points of one line of a sweep plot, from left to right

_MARKERS = {"upper": "v", "lower": "^"}


def at_horizon(axes: Axes, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Mark each bound at T. One with no constant gets a stroke of its slope, on log-log axes."""
    drawn: dict[str, Any] = {}
    exponents = set()
    problems = list(dict.fromkeys(outcome.entry.problem for outcome in outcomes))
    for problem in problems:
        for bound in bounds_for(problem):
            if not bound.has_constant:
                exponents.add(bound.exponent)
            elif math.isfinite(bound(problem)):
                sizes = _sizes_apart([problem], problems)
                drawn |= _draw(axes, bound, [problem.horizon], np.array([bound(problem)]), sizes)
    for exponent in sorted(exponents):
        # The stroke starts in the empty corner above the curves. Its height means nothing.
        (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
        x = np.array([left * (right / left) ** 0.05, left * (right / left) ** 0.35])
        label = f"T^({Fraction(exponent)}) bounds: slope only"
        y = top * (x / x[-1]) ** exponent
        drawn[label] = axes.plot(x, y, color=_ink(), linewidth=1)[0]
        _note(axes, f"slope {Fraction(exponent)}", x[-1], y[-1])
    return drawn


def along_sweep(axes: Axes, lines: Sequence[tuple[Track, str]], kind: str) -> dict[str, Any]:
    """Draw each bound along the sweep, given each line's track and colour.

    A bound with no constant starts at its line's first point, so that only slopes are compared.
    """
    drawn: dict[str, Any] = {}
    distinct = {tuple((x, o.entry.problem) for x, o in line[0]): line for line in lines}
    everyone = [problem for points in distinct for _, problem in points]
    for points, (track, colour) in distinct.items():
        x, problems = [x for x, _ in points], [problem for _, problem in points]
        for bound in dict.fromkeys(bound for problem in problems for bound in bounds_for(problem)):
            y = np.array([bound(p) if bound.holds(p) else np.inf for p in problems])
            known = np.flatnonzero(np.isfinite(y))
            at, y = [x[index] for index in known], y[known]
            if bound.has_constant and known.size:
                drawn |= _draw(axes, bound, at, y, _sizes_apart(problems, everyone))
            elif len(set(y)) > 1:  # a rate that is the same all along has no slope to show
                y *= abs(track[known[0]][1].values(kind, -1).mean()) / y[0]
                dashes = "-" if bound.side == "upper" else "--"
                (line,) = axes.plot(at, y, dashes, color=colour, linewidth=0.7, alpha=0.7)
                drawn[f"{bound.formula}: slope only"] = line
    return drawn


def _draw(axes: Axes, bound: Bound, x: list[float], y: Floats, sizes: list[str]) -> dict[str, Any]:
    _note(axes, ", ".join([bound.source, *sizes]), x[-1], y[-1])
    shape = _MARKERS[bound.side] + ("-" if len(x) > 1 else "")
    (line,) = axes.plot(
        x, y, shape, color=_ink(), linewidth=0.7, markerfacecolor=axes.get_facecolor()
    )
    return {f"Worst-case {bound.side} bound at T": line}


def _note(axes: Axes, text: str, x: float, y: float) -> None:
    look: Any = {"textcoords": "offset points", "va": "center", "size": "small", "color": _ink()}
    axes.annotate(literal(text), (x, y), (5, 0), **look)


def _ink() -> Any:
    return to_rgba(rcParams["text.color"], 0.7)


def _sizes_apart(own: list[Problem], everyone: list[Problem]) -> list[str]:
    """The sizes, such as "m=4", that tell one line's problems from the others in its panel."""
    return [
        f"{letter}={getattr(own[0], size):,}"
        for size, letter in SYMBOLS.items()
        if len({getattr(p, size) for p in own}) == 1 < len({getattr(p, size) for p in everyone})
    ]
