"""Regret on groups, an assignment and grid paths, and how ftpl's grows with T."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mset_gym import parts
from mset_gym.agent_api.lookup import find_agent
from mset_gym.results.exponents import fit_exponent
from mset_gym.results.export import write_csv
from mset_gym.results.figures import line_style, new_figure, save_figure, style
from mset_gym.results.results import Results
from mset_gym.results.statistics import estimate_mean
from mset_gym.studies.growth import Bench, Measurement, Setting, point_table

ENV_ID = "MSet-FBWF-v0"
AGENTS = ("ftpl", "batched", "thompson", "uniform")
ADVERSARIES = ("uniform", "trap")
GROWTH_ADVERSARY, WIDEST_GAP = "bernoulli", 1.0


def grid_paths(cells: int) -> parts.Paths:
    """The paths that go right and down, from corner to corner of `cells` x `cells` cells."""
    nodes = [(row, column) for row in range(cells + 1) for column in range(cells + 1)]
    edges = [((r, c), (r + down, c + 1 - down)) for r, c in nodes for down in (0, 1)]
    return parts.Paths([edge for edge in edges if max(edge[1]) <= cells], nodes[0], nodes[-1])


FAMILIES = {
    "4 groups of 4": parts.Groups([4] * 4),
    "5 x 5 assignment": parts.Assignment(5, 5),
    "paths across 4 x 4 cells": grid_paths(4),
}


def run(
    out: Path,
    compare: Callable[..., Results],
    *,
    horizon: int = 20_000,
    horizons: Sequence[int] = (8_000, 32_000, 128_000),
    seeds: int = 10,
    search_seeds: int = 1,
) -> pd.DataFrame:
    """Write constrained.png, .pdf, .csv, -regret.csv and -points.csv, and return ftpl's exponents.

    The regrets are static, at `horizon`. The exponent is that of pseudo-regret over `horizons`,
    each at its worst gap, and `share_of_bound` is the most that any of them is of ftpl's bound.
    """
    regrets = pd.concat(_regrets(compare, name, horizon, seeds) for name in FAMILIES)
    growth = {name: _growth(compare, name, horizons, seeds, search_seeds) for name in FAMILIES}
    exponents = pd.DataFrame(_summarise(*item) for item in growth.items())
    points = pd.concat(
        point_table(some).assign(family=name, bound=list(map(_bound, some)))
        for name, some in growth.items()
    )
    write_csv(exponents, out / "constrained.csv")
    write_csv(regrets, out / "constrained-regret.csv")
    write_csv(points, out / "constrained-points.csv")
    save_figure(_figure(regrets, growth, horizon), out / "constrained")
    return exponents


def _regrets(compare: Callable[..., Results], name: str, horizon: int, seeds: int) -> pd.DataFrame:
    results = compare(
        {agent: (ENV_ID, agent) for agent in AGENTS},
        seeds=seeds,
        sweep={"adversary": ADVERSARIES},
        regrets=["static"],
        checkpoints=1,
        actions=FAMILIES[name],
        horizon=horizon,
    )
    rows = [
        (name, o.entry.swept["adversary"], o.entry.label, *estimate_mean(o.values("static", -1)))
        for o in results.outcomes.values()
    ]
    return pd.DataFrame(rows, columns=["family", "adversary", "agent", "regret", "low", "high"])


def _growth(
    compare: Callable[..., Results], name: str, horizons: Sequence[int], *seeds: int
) -> list[Measurement]:
    family = FAMILIES[name]

    def on_family(*entries: Any, **options: Any) -> Results:
        return compare(*entries, actions=family, **options)

    sizes = [(family.n_arms, family.m, horizon) for horizon in sorted(horizons)]
    settings = [Setting(ENV_ID, "ftpl", GROWTH_ADVERSARY, *size) for size in sizes]
    return [Bench(on_family, *seeds).at_worst_gap(setting, WIDEST_GAP) for setting in settings]


def _bound(point: Measurement) -> float:
    """It depends on the family only through K and m."""
    return find_agent("ftpl").bound(point.setting.problem)


def _summarise(name: str, points: Sequence[Measurement]) -> dict[str, Any]:
    fit = fit_exponent([p.setting.horizon for p in points], [p.regrets for p in points])
    return {
        "family": name,
        "n_arms": FAMILIES[name].n_arms,
        "m": FAMILIES[name].m,
        **dict(zip(("exponent", "low", "high"), fit, strict=True)),
        "share_of_bound": max(point.regrets.mean() / _bound(point) for point in points),
    }


def _figure(regrets: pd.DataFrame, growth: dict[str, list[Measurement]], horizon: int) -> Figure:
    with style():
        figure, (upper, lower) = new_figure(2, len(FAMILIES), size=(10.4, 6.2))
        for name, above, below in zip(FAMILIES, upper, lower, strict=True):
            _draw_regrets(above, regrets[regrets["family"] == name])
            _draw_growth(below, name, growth[name])
            above.set_title(f"{name} (K={FAMILIES[name].n_arms}, m={FAMILIES[name].m})")
        upper[0].set_ylabel(f"Static regret at T = {horizon:,}")
        upper[0].legend()
        lower[0].set_ylabel("Pseudo-regret at the worst gap")
    return figure


def _draw_regrets(axes: Axes, regrets: pd.DataFrame) -> None:
    places, width = np.arange(len(ADVERSARIES)), 0.8 / len(AGENTS)
    for index, agent in enumerate(AGENTS):
        mean, low, high = regrets[regrets["agent"] == agent][["regret", "low", "high"]].T.to_numpy()
        x, colour = places + (index - (len(AGENTS) - 1) / 2) * width, line_style(index)["color"]
        axes.bar(x, mean, width, color=colour, label=agent)
        axes.vlines(x, low, high, color="black", linewidth=0.8)
    axes.set_xticks(places, ADVERSARIES)
    axes.set_xlabel("Adversary")


def _draw_growth(axes: Axes, name: str, points: Sequence[Measurement]) -> None:
    horizons = [point.setting.horizon for point in points]
    mean, low, high = estimate_mean(np.transpose([point.regrets for point in points]))
    look, exponent = line_style(0, marker=True), _summarise(name, points)["exponent"]
    axes.plot(
        horizons, list(map(_bound, points)), color="black", linewidth=0.7, label="ftpl's bound"
    )
    axes.plot(horizons, mean, label=f"ftpl: exponent {exponent:.2f}", **look)
    axes.fill_between(horizons, low, high, color=look["color"], alpha=0.15, linewidth=0)
    axes.set(xscale="log", yscale="log", xlabel="Horizon T")
    axes.set_xticks(horizons, [f"{horizon:,}" for horizon in horizons])
    axes.set_xticks([], minor=True)
    axes.legend()
