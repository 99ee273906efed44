"""How regret grows with m under the four feedback models, for the paper's agent of each.

This is those agents' worst case on one family of rewards. It is not the minimax rate.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mset_gym.arrays import Floats
from mset_gym.results.exponents import fit_exponent
from mset_gym.results.export import write_csv
from mset_gym.results.figures import line_style, new_figure, save_figure, style
from mset_gym.results.results import Results
from mset_gym.results.statistics import Estimate, estimate_mean
from mset_gym.studies.growth import Bench, Measurement, Setting, point_table

FAMILY, WIDEST_GAP = "bernoulli", 1.0  # the paper's agents are slow to learn narrow gaps
ARMS_PER_M = 2


class Contender(NamedTuple):
    """A feedback model, its agent, and the exponent in m of its minimax regret over sqrt(KT)."""

    env_id: str
    agent: str
    theory: float
    largest_m: float = math.inf


CONTENDERS = (
    Contender("MSet-SemiBandit-v0", "osma", 0.5),
    Contender("MSet-RandomArm-v0", "k-metaplayer", 1.0),
    Contender("MSet-FBWF-v0", "osma-w", 1.0),
    Contender("MSet-FullBandit-v0", "exp2", 1.5, largest_m=16),  # a round costs K^3
)


def run(
    out: Path,
    compare: Callable[..., Results],
    *,
    set_sizes: Sequence[int] = (2, 4, 8, 16, 32),
    rounds_per_m_squared: int = 1_000,
    seeds: int = 16,
    search_seeds: int = 3,
) -> pd.DataFrame:
    """Write set-size-scaling.png, .pdf, .csv and -points.csv, and return the fitted exponents.

    K is 2m, and T grows like m^2, as does the time that EXP2 takes to learn.

    `exponent` leaves out each size whose worst gap is on the edge of the search, and is NaN if
    under two are left. `with_edges` fits every size. It is sound only where the agent has learned,
    which `share_of_uniform` shows: the most that it lost at any size, over what uniform play loses.
    """
    bench = Bench(compare, seeds, search_seeds)
    sizes = [(ARMS_PER_M * m, m, rounds_per_m_squared * m**2) for m in sorted(set_sizes)]
    measured = {
        contender: [
            bench.at_worst_gap(Setting(*contender[:2], FAMILY, n_arms, m, horizon), WIDEST_GAP)
            for n_arms, m, horizon in sizes
            if m <= contender.largest_m
        ]
        for contender in CONTENDERS
    }
    measured = {contender: points for contender, points in measured.items() if points}
    exponents = pd.DataFrame(_summarise(*item) for item in measured.items())
    write_csv(exponents, out / "set-size-scaling.csv")
    points = [point for some in measured.values() for point in some]
    table = point_table(points).assign(share_of_uniform=list(map(_share_of_uniform, points)))
    write_csv(table, out / "set-size-scaling-points.csv")
    save_figure(_figure(measured, set_sizes), out / "set-size-scaling")
    return exponents


def _scaled(point: Measurement) -> Floats:
    return point.regrets / math.sqrt(point.setting.n_arms * point.setting.horizon)


def _share_of_uniform(point: Measurement) -> float:
    """Near 1 for an agent that has not learned, whose regret would grow with a false exponent."""
    *_, n_arms, m, horizon = point.setting
    return point.regrets.mean() / (horizon * point.gap * m * (1 - m / n_arms))


def _fit(points: Sequence[Measurement]) -> Estimate:
    return fit_exponent([point.setting.m for point in points], list(map(_scaled, points)))


def _summarise(contender: Contender, points: Sequence[Measurement]) -> dict[str, object]:
    inner = [point for point in points if not point.on_edge]
    return {
        "env_id": contender.env_id,
        "agent": contender.agent,
        "theory": contender.theory,
        "sizes_fitted": len(inner),
        **dict(zip(("exponent", "low", "high"), _fit(inner), strict=True)),
        **dict(zip(("with_edges", "edges_low", "edges_high"), _fit(points), strict=True)),
        "share_of_uniform": max(map(_share_of_uniform, points)),
    }


def _figure(measured: dict[Contender, list[Measurement]], set_sizes: Sequence[int]) -> Figure:
    with style():
        figure, ((axes,),) = new_figure(size=(6.4, 5.2))
        for index, (contender, points) in enumerate(measured.items()):
            _draw(axes, index, contender, points)
        hollow = {"marker": "o", "markerfacecolor": "white", "linestyle": ""}
        axes.plot([], [], color="black", label="worst gap on the edge of the search", **hollow)
        axes.plot([], [], color="black", linewidth=0.7, label="slope of the minimax rate")
        axes.set(xscale="log", yscale="log", xlabel=f"Set size m, with K = {ARMS_PER_M}m")
        axes.set_xticks(set_sizes, map(str, set_sizes))
        axes.set_xticks([], minor=True)
        axes.set_ylabel(r"Pseudo-regret / $\sqrt{KT}$")
        axes.set_title(f"Each agent at its worst gap on the {FAMILY} family")
        figure.legend(loc="outside lower center")
    return figure


def _draw(axes: Axes, index: int, contender: Contender, points: Sequence[Measurement]) -> None:
    m = np.array([point.setting.m for point in points])
    mean, low, high = estimate_mean(np.transpose(list(map(_scaled, points))))
    row, look = _summarise(contender, points), line_style(index, marker=True)
    inner = f"{row['exponent']:.2f}".replace("nan", "n/a")
    label = (
        f"{contender.agent} on {contender.env_id}: exponent {inner}"
        f" ({row['with_edges']:.2f} with edges), theory {Fraction(contender.theory)}"
    )
    axes.plot(m, mean, label=label, **look)
    axes.fill_between(m, low, high, color=look["color"], alpha=0.15, linewidth=0)
    axes.plot(m, mean[0] * (m / m[0]) ** contender.theory, color=look["color"], linewidth=0.7)
    on_edge = [point.on_edge for point in points]
    look.update(linestyle="", markerfacecolor="white")
    axes.plot(m[on_edge], mean[on_edge], **look)
