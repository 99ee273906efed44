"""Action sets: which sets of arms may be played."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mset_gym.arrays import Bits, Floats, Ints
from mset_gym.compiled.noise import uniform_at
from mset_gym.limits import MAX_SETS, refuse_past
from mset_gym.options import checked_sizes
from mset_gym.ordering import lowest_first
from mset_gym.parts.base import Part, state_of
from mset_gym.parts.numbering import log_set_counts, set_count
from mset_gym.parts.selecting import padded, take_best
from mset_gym.spaces import ArmList, Members, MSet

Listing = NDArray[np.int32]


class ActionSet(Part):
    """A family of sets of `n_arms` arms, whose largest has `m` arms and smallest `least`.

    It has three static methods, which are compiled:

        holds(state, arms)            whether these distinct arms are a member
        repair(state, action, key)    turns `action` into a member in place, at random by `key`
        oracle(state, weights, arms)  writes a member with the greatest sum of weights into the m
                                      places of `arms`, with K in spare ones, and returns its size
    """

    role = "action set"
    is_ordered: ClassVar[bool] = False  # if so, an action lists m arms and is no 0/1 vector
    n_arms: int
    m: int
    holds: Callable[..., bool]
    repair: Callable[..., None]
    oracle: Callable[..., int]

    @property
    def least(self) -> int:
        """The size of the smallest member."""
        return self.m

    @property
    def rule(self) -> str:
        """What a member is, in words such as "exactly m=4 arms"."""
        raise NotImplementedError

    @property
    def count(self) -> float:
        """The number of members, or infinity if that is very large."""
        raise NotImplementedError

    @property
    def prefixes(self) -> float:
        """At least the number of ways in which the rows of `members` begin."""
        return self.count * self.m

    @property
    def unordered(self) -> "ActionSet":
        """The same members, as sets."""
        return self

    def new_state(self) -> Any:
        """What its kernels take first. It holds scratch, so each caller needs its own."""
        return state_of(self, self.n_arms, self.m, may_change=True)

    def check_listable(self, advice: str = "") -> None:
        """Refuse to list its members if they are too many."""
        refuse_past(f"The number of ways to play {self.rule}", self.count, MAX_SETS, advice)

    def members(self) -> Listing:
        """A row of m for each member, in which spare places hold K. Check `count` first."""
        raise NotImplementedError

    def best(self, weights: ArrayLike) -> Bits:
        """The oracle: the 0/1 vector of a member with the greatest sum of `weights`."""
        raise NotImplementedError

    def cover(self) -> Bits:
        """The 0/1 vectors of a few members, which between them hold every arm that any does."""
        sets, uncovered = [], np.ones(self.n_arms)
        while (member := self.best(uncovered)) @ uncovered:
            sets.append(member)
            uncovered[member == 1] = 0
        return np.array(sets)

    def sample(self, rng: np.random.Generator) -> Ints:
        """The arms of a uniformly random member."""
        raise NotImplementedError

    def space(self) -> gym.Space[Any]:
        """The env's action space."""
        return Members(self)

    def bits(self, arms: Ints) -> Bits:
        """The 0/1 vector of `arms`."""
        bits = np.zeros(self.n_arms, np.int8)
        bits[arms] = 1
        return bits

    def _floats(self, weights: ArrayLike) -> Floats:
        """A copy of `weights`, provided that it has a number for each arm."""
        given = np.asarray(weights)
        if given.shape != (self.n_arms,) or given.dtype.kind not in "biuf":
            raise ValueError(
                f"weights must have a number for each arm: expected shape {(self.n_arms,)},"
                f" got {given.dtype} in shape {given.shape}"
            )
        return given.astype(np.float64)

    def _finite(self, weights: ArrayLike) -> Floats:
        floats = self._floats(weights)
        if np.count_nonzero(np.isfinite(floats)) < self.n_arms:
            raise self._not_finite(weights)
        return floats

    def _not_finite(self, weights: ArrayLike) -> ValueError:
        floats = self._floats(weights)
        arm = np.isfinite(floats).argmin()
        return ValueError(f"weights must be finite, not NaN or inf: arm {arm} has {floats[arm]}")


@dataclass(frozen=True)
class _BySize(ActionSet):
    """A family that asks only how many arms are played."""

    n_arms: int
    m: int

    def __post_init__(self) -> None:
        n_arms, m = checked_sizes(self.n_arms, self.m)
        vars(self).update(n_arms=n_arms, m=m)

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {"n_arms": n_arms, "m": m, "least": self.least}

    @staticmethod
    def holds(state: Any, arms: Ints) -> bool:
        return state.least <= len(arms) <= state.m

    @staticmethod
    def repair(state: Any, action: Any, key: np.uint64) -> None:
        """Drop or add uniformly random arms."""
        ones: Any = 0
        for arm in range(len(action)):
            ones += np.int64(action[arm])
        surplus = 1 if ones > state.m else 0
        candidates = ones if surplus else len(action) - ones
        flips = ones - state.m if surplus else state.least - ones
        for arm in range(len(action)):
            if flips and action[arm] == surplus:
                if int(uniform_at(key, arm) * candidates) < flips:
                    action[arm] = 1 - surplus
                    flips -= 1
                candidates -= 1

    @staticmethod
    def oracle(state: Any, weights: Floats, arms: Ints) -> int:
        return padded(arms, take_best(weights, 0, state.n_arms, state.least, arms), state.n_arms)

    def best(self, weights: ArrayLike) -> Bits:
        """By NumPy, so that the regret of m-sets has nothing more to compile."""
        losses = -self._finite(weights)
        top = lowest_first(losses, self.m)
        return self.bits(top if self.least else top[losses[top] < 0])

    def _listed(self, sets: Iterable[tuple[int, ...]], count: float) -> Listing:
        arms = itertools.chain.from_iterable(sets)
        return np.fromiter(arms, np.int32, int(count) * self.m).reshape(-1, self.m)


class Exactly(_BySize):
    """Every set of exactly m arms, which is the default."""

    name = "exactly"

    @property
    def rule(self) -> str:
        return f"exactly m={self.m} arms"

    @property
    def count(self) -> float:
        return set_count(self.n_arms, self.m)

    @property
    def prefixes(self) -> float:
        return set_count(self.n_arms + 1, self.m)

    def members(self) -> Listing:
        return self._listed(itertools.combinations(range(self.n_arms), self.m), self.count)

    def sample(self, rng: np.random.Generator) -> Ints:
        return np.sort(rng.choice(self.n_arms, self.m, replace=False))

    def space(self) -> MSet:
        return MSet(self.n_arms, self.m)


class AtMost(_BySize):
    """Every set of at most m arms, the empty one included. Repair only ever drops arms."""

    name = "at-most"

    @property
    def least(self) -> int:
        return 0

    @property
    def rule(self) -> str:
        return f"at most m={self.m} arms"

    @property
    def count(self) -> float:
        sizes = range(self.m + 1)
        return sum(set_count(self.n_arms, size) for size in sizes) if self.m < 70 else math.inf

    @property
    def prefixes(self) -> float:
        return 2 * self.count

    def members(self) -> Listing:
        sets = (
            arms + (self.n_arms,) * (self.m - size)
            for size in range(self.m + 1)
            for arms in itertools.combinations(range(self.n_arms), size)
        )
        return self._listed(sets, self.count)

    def size_chances(self) -> Floats:
        """The share of the members that has each size, from 0 to m."""
        logs = log_set_counts(self.n_arms, self.m)
        counts = np.exp(logs - logs.max())
        return counts / counts.sum()

    def sample(self, rng: np.random.Generator) -> Ints:
        size = rng.choice(self.m + 1, p=self.size_chances())
        return np.sort(rng.choice(self.n_arms, size, replace=False))


class Ordered(_BySize):
    """Every list of m distinct arms. Repair replaces each later repeat by a uniform unused arm."""

    name = "ordered"
    is_ordered = True

    @property
    def rule(self) -> str:
        return f"a list of m={self.m} distinct arms"

    @property
    def count(self) -> float:
        return math.perm(self.n_arms, self.m) if self.m < 25 else math.inf

    @property
    def unordered(self) -> Exactly:
        return Exactly(self.n_arms, self.m)

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return super().state(n_arms, m) | {"is_listed": np.zeros(n_arms, np.bool_)}

    @staticmethod
    def holds(state: Any, arms: Ints) -> bool:
        is_listed, repeats = state.is_listed, False
        for n in range(len(arms)):
            repeats |= is_listed[arms[n]]
            is_listed[arms[n]] = True
        for n in range(len(arms)):
            is_listed[arms[n]] = False
        return len(arms) == state.m and not repeats

    @staticmethod
    def repair(state: Any, action: Ints, key: np.uint64) -> None:
        is_listed, draws = state.is_listed, 0
        for n in range(len(action)):
            arm = action[n]
            action[n], is_listed[arm] = state.n_arms if is_listed[arm] else arm, True
        for n in range(len(action)):
            while action[n] == state.n_arms:
                arm = int(uniform_at(key, draws) * state.n_arms)
                action[n], is_listed[arm] = state.n_arms if is_listed[arm] else arm, True
                draws += 1
        for n in range(len(action)):
            is_listed[action[n]] = False

    def members(self) -> Listing:
        return self._listed(itertools.permutations(range(self.n_arms), self.m), self.count)

    def sample(self, rng: np.random.Generator) -> Ints:
        return rng.choice(self.n_arms, self.m, replace=False)

    def space(self) -> ArmList:
        return ArmList(self.n_arms, self.m)
