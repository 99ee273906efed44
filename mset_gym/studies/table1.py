"""The paper's Table 1, measured: how regret grows with T on each row's hard instances."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from mset_gym.adversaries.theorems import THEOREM_3, Bound
from mset_gym.agent_api.lookup import reference_agents
from mset_gym.game.bounds import bounds_for
from mset_gym.game.problem import Needs
from mset_gym.results.exponents import fit_exponent
from mset_gym.results.export import write_csv
from mset_gym.results.figures import line_style, new_figure, save_figure, style
from mset_gym.results.results import Results
from mset_gym.studies.growth import Bench, Measurement, Setting, point_table


class Panel(NamedTuple):
    """An id and its hard instances. Small K and m let the agents learn within the horizons.

    Attributes:
        agents: who should learn here. Where no one can, every agent that fits is tried.
        widest_gap: the adversary's limit, or None for twins, which have no gap to search.
        escapes: the bound that holds on this adversary with less feedback, to draw in contrast.
    """

    env_id: str
    adversary: str
    n_arms: int
    m: int
    agents: tuple[str, ...] = ()
    widest_gap: float | None = None
    escapes: Bound | None = None


class Curve(NamedTuple):
    """A point for each horizon, the exponent in T that theory expects, and how gaps were set."""

    points: list[Measurement]
    theory: float
    instance: str

    @property
    def label(self) -> str:
        """The agent and, unless it plays twins, its gap."""
        agent = self.points[0].setting.agent
        return agent if self.instance == _BOTH_TWINS else f"{agent}, {self.instance}"


# Table 1 in its order, with the twins of Theorem 3 again where the sum is shown. The paper has no
# construction for its first two rows, so they borrow that of Theorem 2.
PANELS = (
    Panel("MSet-FullBandit-v0", "hard-fbwf", 6, 3, ("exp2",), 3 / 16),
    Panel("MSet-SemiBandit-v0", "hard-fbwf", 6, 3, ("osma",), 3 / 16),
    Panel("MSet-FBWF-v0", "hard-fbwf", 6, 3, ("osma-w",), 3 / 16),
    Panel("MSet-RandomArm-v0", "hard-random-arm", 6, 3, ("k-metaplayer",), 3 / 16),
    Panel("MSet-WinnerFeedback-v0", "twins-sum", 6, 3),
    Panel("MSet-FBWF-v0", "twins-sum", 6, 3, ("osma-w", "tsallis-w"), escapes=THEOREM_3),
    Panel("MSet-WinnerUtility-FBWF-v0", "twins-winner", 3, 2),
    Panel("MSet-WinnerUtility-WinnerFeedback-v0", "parity", 4, 2, ("inf",), 1 / 4),
)
_BOTH_TWINS = "P and Q"


def run(
    out: Path,
    compare: Callable[..., Results],
    *,
    horizons: Sequence[int] = (50_000, 200_000, 800_000, 3_200_000),
    seeds: int = 16,
    search_seeds: int = 2,
) -> pd.DataFrame:
    """Write table1.png, .pdf and .csv, and table1-points.csv, and return the fitted exponents.

    Each horizon is a run of its own, with the agent tuned to it and the worst gap searched anew.
    `last_regret` and `lower_bound` are at the longest one.
    """
    bench = Bench(compare, seeds, search_seeds)
    measured = {panel: _measure(panel, bench, sorted(horizons)) for panel in PANELS}
    curves = [curve for some in measured.values() for curve in some]
    exponents = pd.DataFrame(map(_summarise, curves))
    write_csv(exponents, out / "table1.csv")
    points = [point_table(curve.points).assign(instance=curve.instance) for curve in curves]
    write_csv(pd.concat(points), out / "table1-points.csv")
    with style():
        figure, grid = new_figure(4, 2, size=(11, 11.5), sharex=True)
        for axes, (panel, some) in zip(grid.flat, measured.items(), strict=True):
            _draw(axes, panel, some)
        figure.supxlabel("Horizon T")
        figure.supylabel("Pseudo-regret at T")
        figure.suptitle("Table 1, measured. Legends give fitted exponents in T.")
    save_figure(figure, out / "table1")
    return exponents


def fitting_agents(env_id: str) -> list[str]:
    """The reference agents that can read this id's feedback."""
    return [name for name, agent in reference_agents().items() if env_id in Needs.of(agent).ids()]


def _measure(panel: Panel, bench: Bench, horizons: Sequence[int]) -> list[Curve]:
    env_id, adversary, n_arms, m, agents, widest, _ = panel

    def settings(agent: str) -> list[Setting]:
        return [Setting(env_id, agent, adversary, n_arms, m, horizon) for horizon in horizons]

    theory = bounds_for(settings("uniform")[-1].problem)[0].exponent
    if widest is None:
        return [
            Curve([bench.on_both_twins(each) for each in settings(agent)], theory, _BOTH_TWINS)
            for agent in agents or fitting_agents(env_id)
        ]
    # Two controls. The theorem's gap shrinks so fast that even uniform play has exponent 1/2, which
    # therefore shows nothing. At its own worst gap, the widest, it has exponent 1.
    return [
        *(
            Curve([bench.at_worst_gap(each, widest) for each in settings(a)], theory, "worst gap")
            for a in agents
        ),
        Curve([bench.at_gap(each, widest) for each in settings("uniform")], 1.0, "worst gap"),
        Curve([bench.at_gap(each, None) for each in settings("uniform")], 0.5, "theorem's gap"),
    ]


def _summarise(curve: Curve) -> dict[str, object]:
    last = curve.points[-1]
    horizons = [point.setting.horizon for point in curve.points]
    exponent, low, high = fit_exponent(horizons, [point.regrets for point in curve.points])
    problem = last.setting.problem
    floors = (b(problem) for b in bounds_for(problem) if b.side == "lower" and b.has_constant)
    return {
        "env_id": last.setting.env_id,
        "adversary": last.setting.adversary,
        "instance": curve.instance,
        "agent": last.setting.agent,
        "theory": float(curve.theory),
        "exponent": exponent,
        "low": low,
        "high": high,
        "last_regret": last.regrets.mean(),
        "lower_bound": next(floors, np.nan),
    }


def _draw(axes: Axes, panel: Panel, curves: Sequence[Curve]) -> None:
    for index, curve in enumerate(curves):
        table, look = point_table(curve.points), line_style(index, marker=True)
        horizons = table["horizon"]
        label = f"{curve.label}: {_summarise(curve)['exponent']:.2f}"
        axes.plot(horizons, table["pseudo_regret"], label=label, **look)
        axes.fill_between(
            horizons, table["low"], table["high"], color=look["color"], alpha=0.15, linewidth=0
        )
    _draw_bounds(axes, panel, curves[0].points)
    axes.set(xscale="log", yscale="log")
    axes.set_xticks(horizons, map(EngFormatter(sep=""), horizons))
    axes.set_xticks([], minor=True)
    axes.set_title(f"{panel.env_id}\n{panel.adversary}, K = {panel.n_arms}, m = {panel.m}")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_bounds(axes: Axes, panel: Panel, points: Sequence[Measurement]) -> None:
    """Draw each bound, or just a stroke of its slope, beside the data, if it has no constant."""
    problems = [point.setting.problem for point in points]
    horizons = np.array([problem.horizon for problem in problems])
    look: dict[str, Any] = {"color": "black", "linewidth": 0.9, "zorder": 3}
    bounds = {f"{b.source}, {b.side} bound": b for b in bounds_for(problems[0]) if b.has_constant}
    if panel.escapes:
        bounds = {f"{panel.escapes.source}, without the sum": panel.escapes}
    for label, bound in bounds.items():
        dashes = "--" if bound.side == "upper" else ":"
        axes.plot(horizons, list(map(bound, problems)), dashes, label=label, **look)
    for exponent in {bound.exponent for bound in bounds_for(problems[0]) if not bound.has_constant}:
        stroke = np.geomspace(horizons[0], horizons[-1], 4)[1:3]
        heights = points[0].regrets.mean() / 3 * (stroke / horizons[0]) ** exponent
        axes.plot(stroke, heights, label=f"slope {Fraction(exponent)} (no constant)", **look)
