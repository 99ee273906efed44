"""Whether a set is a best fixed set. Several may tie, so it is told by totals and not by arms."""

import math
from typing import NamedTuple

import numpy as np

from mset_gym.adversaries.sequence import RewardSequence
from mset_gym.arrays import Floats, Ints
from mset_gym.game.rules import Rules
from mset_gym.parts import Sum
from mset_gym.regret.hindsight import Hindsight
from mset_gym.regret.search import SetTotals

_ROUNDING = 1e-11  # two ways to add up one total; a single round in 10^10 is worth more


class Standing(NamedTuple):
    """A set and its total over a run. Under the sum, the arms' totals will tell that."""

    arms: Ints
    total: float

    @classmethod
    def of(
        cls, arms: Ints, rules: Rules, sequence: RewardSequence, kind: str, rounds: int
    ) -> "Standing":
        """That of `arms`, on the rewards or, for "pseudo", on their expectations."""
        if type(rules.game.utility) is Sum:
            return cls(arms, math.nan)
        totals = _OneSet(rules.for_comparators, sequence, kind == "pseudo")
        totals.sets = np.append(arms, [rules.problem.n_arms]).astype(np.int32)[None]
        return cls(arms, totals.over(0, rounds)[0])


class Benchmark(NamedTuple):
    """The best set's total and, under the sum, each arm's."""

    total: float
    by_arm: Floats | None

    @classmethod
    def of(
        cls, hindsight: Hindsight, rules: Rules, kind: str, rounds: int, earned: float
    ) -> "Benchmark":
        """That of the best set, which has `earned` so much in these rounds."""
        if type(rules.game.utility) is not Sum:
            return cls(earned, None)
        by_arm = hindsight.arm_totals(kind, rounds)
        return cls(by_arm[hindsight.best_sets(kind, rounds)[0]].sum(), by_arm)

    def is_met_by(self, standing: Standing) -> bool:
        """Whether that set earns as much."""
        total = standing.total if self.by_arm is None else self.by_arm[standing.arms].sum()
        return math.isclose(total, self.total, rel_tol=_ROUNDING)


class _OneSet(SetTotals):
    def check(self, rounds: int) -> None:
        """One set is past no limit."""
