"""Families with 0/1 rewards that tell apart learners which the paper's families rank alike."""

import itertools
from dataclasses import dataclass

import numpy as np

from mset_gym.adversaries.base import shuffled_arms
from mset_gym.adversaries.law import LawAdversary, Schedule, arm_law
from mset_gym.adversaries.paper import GoodArms
from mset_gym.adversaries.planting import Planting
from mset_gym.arrays import Ints
from mset_gym.options import real
from mset_gym.parts import ActionSet, Exactly

_SHAPES = 0.01, 1e6  # of a Beta law, within which its quantiles are reliable


class Phases(GoodArms):
    """Good arms always lead by `gap`, while the level of all arms flips between 0 and 1 - gap.

    The level is high in round t = 1, 2, ... when floor(log_1.1 t) mod 10 >= 5, so phases keep
    growing and averages over the past mislead (after Zimmert, Luo and Wei, 2019).
    """

    def draw_for(self, rng: np.random.Generator, actions: ActionSet, horizon: int) -> Schedule:
        gap = real("gap", self.gap, 0, 1)
        lead = gap * self.draw_good(rng, actions)
        low, high = (arm_law(jump=1, chance=level + lead) for level in (0, 1 - gap))
        edges = ((11**power - 1) // 10**power for power in itertools.count(0, 5))
        starts = list(itertools.takewhile(lambda start: start < horizon, edges))
        laws = [high if phase % 2 else low for phase in range(len(starts))]
        return Schedule(laws, starts, blocks=[0])


@dataclass(frozen=True)
class Trap(Planting):
    """Punishes learners that stop exploring: arms that began among the worst become the best.

    m decoys have mean 0.5 throughout and the rest 0.2, but m of the rest (or all, if there are
    fewer) jump to 0.9 after a share `switch` of the rounds, which starts a second block. On a
    constrained family, a random member jumps, and the decoys are a member that overlaps it least.
    """

    switch: float = 0.25

    def draw_for(self, rng: np.random.Generator, actions: ActionSet, horizon: int) -> Schedule:
        starts = [0, int(horizon * real("switch", self.switch, 0, 1))]
        decoys, risers = _decoys_and_risers(rng, actions)
        before = np.full(actions.n_arms, 0.2)
        before[decoys] = 0.5
        after = before.copy()
        after[risers] = 0.9
        laws = [arm_law(jump=1, chance=means) for means in (before, after)]
        return Schedule(laws, starts, blocks=starts)


def _decoys_and_risers(rng: np.random.Generator, actions: ActionSet) -> tuple[Ints, Ints]:
    n_arms, m = actions.n_arms, actions.m
    if isinstance(actions, Exactly):
        arms = shuffled_arms(rng, n_arms)
        return arms[:m], arms[m : 2 * m]
    risers = actions.sample(rng)
    return np.flatnonzero(actions.best(rng.random(n_arms) / (m + 1) - actions.bits(risers))), risers


@dataclass(frozen=True)
class Sparse(GoodArms):
    """Rare rewards, like clicks: an arm pays with chance `level`, plus `gap` if it is good."""

    gap: float = 0.02
    level: float = 0.02

    def draw_for(self, rng: np.random.Generator, actions: ActionSet, horizon: int) -> Schedule:
        level = real("level", self.level, 0, 1)
        gap = real("gap", self.gap, 0, 1)
        chance = real("level + gap", level + gap, 0, 1)
        good = self.draw_good(rng, actions)
        return Schedule([arm_law(jump=1, chance=np.where(good, chance, level))])


@dataclass(frozen=True)
class Clicks(LawAdversary):
    """A catalogue of items, each with its own rate of clicks, drawn once from Beta(alpha, beta).

    By default the rates average 1%. No set is planted, so the best arms lead by little.
    """

    alpha: float = 2.0
    beta: float = 200.0

    def draw_instance(
        self, rng: np.random.Generator, n_arms: int, m: int, horizon: int
    ) -> Schedule:
        from scipy.special import betaincinv  # slow to import

        shape = (real(name, getattr(self, name), *_SHAPES) for name in ("alpha", "beta"))
        # NumPy may change what `beta` gives; `random` is stable.
        return Schedule([arm_law(jump=1, chance=betaincinv(*shape, rng.random(n_arms)))])
