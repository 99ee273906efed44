"""How pseudo-regret grows: measured at each size, at an agent's worst gap, and fitted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mset_gym.arrays import Floats
from mset_gym.game.problem import Problem
from mset_gym.game.setup import Setup
from mset_gym.options import whole
from mset_gym.results.results import Results
from mset_gym.results.statistics import estimate_mean

# Times 1/sqrt(T), about the narrowest gap searched. No agent can tell arms so close apart.
_NARROWEST = 0.25


class Setting(NamedTuple):
    """An agent against an adversary, at one size."""

    env_id: str
    agent: str
    adversary: str
    n_arms: int
    m: int
    horizon: int

    @property
    def problem(self) -> Problem:
        """What the agent is told."""
        return Setup(self.env_id, n_arms=self.n_arms, m=self.m, horizon=self.horizon).problem


class Measurement(NamedTuple):
    """A setting's final pseudo-regret on each seed.

    Attributes:
        gap: the adversary's gap, or NaN where it kept its own.
        on_edge: whether that gap was searched for, and is the widest or the narrowest tried.
    """

    setting: Setting
    regrets: Floats
    gap: float = math.nan
    on_edge: bool = False


@dataclass(frozen=True)
class Bench:
    """Measures on `seeds` seeds, and starts each search for a gap on `search_seeds` others.

    The highest of several noisy means is too high, so no run of a search is ever reported.
    """

    compare: Callable[..., Results]
    seeds: int
    search_seeds: int

    def __post_init__(self) -> None:
        whole("seeds", self.seeds, 1)
        whole("search_seeds", self.search_seeds, 1)

    def at_gap(self, setting: Setting, gap: float | None) -> Measurement:
        """The regret at `gap`, or at the adversary's own gap if that is None."""
        regrets = self._regrets(setting, range(self.seeds), "gap", [gap])[:, 0]
        return Measurement(setting, regrets, math.nan if gap is None else gap)

    def at_worst_gap(self, setting: Setting, widest: float) -> Measurement:
        """The regret at the gap that costs the agent most, among `widest`, its half, and so on.

        Many gaps cost nearly the same, so each stage keeps the costlier half and doubles the seeds.
        """
        halvings = max(2, math.floor(math.log2(widest * math.sqrt(setting.horizon) / _NARROWEST)))
        gaps = searched = widest / 2 ** np.arange(halvings + 1)
        totals, seeds = np.zeros(len(gaps)), range(self.seeds, self.seeds + self.search_seeds)
        while len(gaps) > 1:
            totals += self._regrets(setting, seeds, "gap", gaps.tolist()).sum(axis=0)
            kept = np.argsort(-totals, kind="stable")[: len(gaps) // 2]
            gaps, totals = gaps[kept], totals[kept]
            seeds = range(seeds.stop, seeds.stop + 2 * len(seeds))
        return self.at_gap(setting, gaps.item())._replace(on_edge=gaps[0] in searched[[0, -1]])

    def on_both_twins(self, setting: Setting) -> Measurement:
        """The average over models P and Q: an agent can be lucky on one."""
        return Measurement(
            setting, self._regrets(setting, range(self.seeds), "model", "PQ").mean(axis=1)
        )

    def _regrets(
        self, setting: Setting, seeds: range, option: str, values: Sequence[Any]
    ) -> Floats:
        """A row for each seed, and a column for each value of an option of the adversary."""
        env_id, agent, *env_options = setting
        results = self.compare(
            {agent: (env_id, agent)},
            seeds=seeds,
            sweep={f"adversary.{option}": list(values)},
            regrets=["pseudo"],
            checkpoints=1,
            **dict(zip(Setting._fields[2:], env_options, strict=True)),
        )
        return np.transpose([results.outcomes[n].values("pseudo", -1) for n in results.entries])


def point_table(points: Sequence[Measurement]) -> pd.DataFrame:
    """One row a point, with its setting, its gap, and its mean pseudo-regret and interval."""
    rows = [(*p.setting, p.gap, p.on_edge, *estimate_mean(p.regrets)) for p in points]
    columns = [*Setting._fields, "gap", "on_edge", "pseudo_regret", "low", "high"]
    return pd.DataFrame(rows, columns=columns)
