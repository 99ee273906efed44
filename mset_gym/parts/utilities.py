"""Utilities: what a set is worth in a round, on which regret is measured."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from mset_gym.arrays import Bits, Floats, Ints
from mset_gym.compiled.kernels import kernel
from mset_gym.options import positive, shares
from mset_gym.parts.actions import ActionSet, AtMost, Exactly
from mset_gym.parts.base import Part
from mset_gym.parts.forecast import Forecast, Outlook

Sums = tuple[float, float]


class Utility(Part):
    """What the played set is worth. A subclass defines one static method:

        value(state, arms, rewards)

    It must give the same for the same arguments, as regret calls it on sets that were not played.
    The empty set is worth 0. Each of the first three attributes saves work if it is true, and is
    then checked. The other two add a weaker regret beside the plain one.

    Attributes:
        is_additive: a set is worth the sum of what its arms are worth alone, so it takes no search.
        is_linear: it is linear in the rewards, so their means give pseudo-regret.
        ignores_order: where actions are lists, only the set matters.
        approximation_ratio: the share of the best set's utility that "alpha" regret is against.
        has_single_arm_regret: "single-arm" regret is against the greatest total reward of one arm.
    """

    role = "utility"
    is_additive = is_linear = ignores_order = False
    approximation_ratio: ClassVar[float | None] = None
    has_single_arm_regret: ClassVar[bool] = False
    value: Callable[..., float]
    # expected(state, lookup, arms, entries) reads a forecast that has a lookup table.
    expected: Callable[..., float] | None = None

    def best(self, rewards: Floats, actions: ActionSet) -> Bits | None:
        """The best set for one row of K rewards, or None if only a search can find it."""
        return None

    def contenders(self, actions: ActionSet) -> ActionSet:
        """Those of `actions` among which a best one is sure to be, on any rewards."""
        return actions.unordered if self.ignores_order or self.is_additive else actions

    def forecast(self, outlook: Outlook) -> Forecast | None:
        """What gives every set's expected utility exactly, or None if nothing does."""
        if self.is_linear and outlook.means is not None:
            return Forecast(outlook.means)
        if outlook.law and outlook.law.is_finite:
            return Forecast(outlook.law.component_means, outlook.law.weights)
        return None

    def best_expected(self, forecast: Forecast, actions: ActionSet) -> Bits | None:
        """The best set under `forecast`, or None if only a search can find it."""
        is_one_row = len(forecast.rows) == 1 and not len(forecast.lookup)
        return self.best(forecast.rows[0], actions) if is_one_row else None


class Running(Utility):
    """A utility found from two running sums over the arms, which a search can share among sets.

    `add(state, first, second, arm, reward)` gives the two after one more arm, starting from zeros,
    and `finish(state, first, second)` gives the value.
    """

    ignores_order = True
    add: Callable[..., Sums]

    @property
    def value(self) -> Callable[..., float]:  # type: ignore[override]
        return _value_of(kernel(self.add), kernel(self.finish))

    @staticmethod
    def finish(state: Any, first: float, second: float) -> float:
        return first


@cache
def _value_of(add: Callable[..., Sums], finish: Callable[..., float]) -> Callable[..., float]:
    @kernel
    def value(state: Any, arms: Ints, rewards: Floats) -> float:
        first = second = 0.0
        for n in range(len(arms)):
            first, second = add(state, first, second, arms[n], rewards[n])
        return finish(state, first, second)

    return value


@dataclass(frozen=True)
class Sum(Running):
    """The sum of the played arms' rewards."""

    name = "sum"
    is_additive = is_linear = True

    @staticmethod
    def add(state: Any, total: float, unused: float, arm: int, reward: float) -> Sums:
        return total + reward, unused

    def best(self, rewards: Floats, actions: ActionSet) -> Bits:
        return actions.best(rewards)


@dataclass(frozen=True)
class Mean(Running):
    """The mean of the played arms' rewards."""

    name = "mean"
    is_linear = True

    @staticmethod
    def add(state: Any, total: float, size: float, arm: int, reward: float) -> Sums:
        return total + reward, size + 1

    @staticmethod
    def finish(state: Any, total: float, size: float) -> float:
        return total / size

    def best(self, rewards: Floats, actions: ActionSet) -> Bits:
        return _best_ratio(rewards, np.ones(len(rewards)), 0.0, actions)


@dataclass(frozen=True)
class Winner(Running):
    """The expected reward of the paper's winner: the sum of r_i^2 over the sum of r_i, or 0."""

    name = "winner"

    @staticmethod
    def add(state: Any, total: float, squares: float, arm: int, reward: float) -> Sums:
        return total + reward, squares + reward * reward

    @staticmethod
    def finish(state: Any, total: float, squares: float) -> float:
        return squares / total if total > 0 else 0.0

    @staticmethod
    def expected(state: Any, by_code: Floats, arms: Ints, codes: Floats) -> float:
        code = 0.0
        for n in range(len(codes)):
            code += codes[n]
        return by_code[int(code)]

    def forecast(self, outlook: Outlook) -> Forecast | None:
        if means := outlook.winner_means():
            return Forecast(means.codes[None].astype(np.float64), lookup=means.by_code)
        return super().forecast(outlook)

    def best_expected(self, forecast: Forecast, actions: ActionSet) -> Bits | None:
        """Arms with one code are alike, so it is enough to try each count of each code."""
        if not (len(forecast.lookup) and isinstance(actions, Exactly)):
            return None
        codes, m = forecast.rows[0], actions.m
        ordinary, special = np.flatnonzero(codes == 0), np.unique(codes[codes > 0])
        groups = [np.flatnonzero(codes == code) for code in special]
        splits = itertools.product(*(range(min(len(group), m) + 1) for group in groups))
        feasible = (counts for counts in splits if 0 <= m - sum(counts) <= len(ordinary))
        counts = max(feasible, key=lambda counts: forecast.lookup[int(np.dot(counts, special))])
        taken = [group[:count] for group, count in zip(groups, counts, strict=True)]
        return actions.bits(np.concatenate([ordinary[: m - sum(counts)], *taken]))


@dataclass(frozen=True)
class ExpectedRevenue(Running):
    """The mean revenue under `NoPurchase`: sum revenue_i r_i / (no_purchase + sum r_i).

    Args:
        revenues: each arm's revenue, in [0, 1]. By default all are 1.
        no_purchase: the weight of buying nothing, as in `NoPurchase`.
    """

    revenues: Any = None
    no_purchase: float = 1.0
    name = "revenue"
    known = ("revenues", "no_purchase")

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {
            "revenues": shares("revenues", self.revenues, n_arms),
            "no_purchase": positive("no_purchase", self.no_purchase),
        }

    @staticmethod
    def add(state: Any, total: float, earned: float, arm: int, reward: float) -> Sums:
        return total + reward, earned + state.revenues[np.uint64(arm)] * reward

    @staticmethod
    def finish(state: Any, total: float, earned: float) -> float:
        return earned / (state.no_purchase + total)

    def best(self, rewards: Floats, actions: ActionSet) -> Bits:
        revenues = shares("revenues", self.revenues, len(rewards))
        return _best_ratio(revenues * rewards, rewards, self.no_purchase, actions)


class _Coverage(Running):
    """A monotone submodular utility, under which one arm alone is worth its reward."""

    approximation_ratio = 1 - 1 / math.e
    has_single_arm_regret = True

    def contenders(self, actions: ActionSet) -> ActionSet:
        """A further arm never hurts, so only the full sets are searched."""
        is_by_size = isinstance(actions, AtMost)
        return Exactly(actions.n_arms, actions.m) if is_by_size else actions.unordered


@dataclass(frozen=True)
class AnyClick(_Coverage):
    """The chance of at least one click, if r_i is arm i's: 1 - the product of (1 - r_i)."""

    name = "any-click"

    @staticmethod
    def add(state: Any, clicked: float, unused: float, arm: int, reward: float) -> Sums:
        return clicked + (1 - clicked) * reward, unused

    def best(self, rewards: Floats, actions: ActionSet) -> Bits:
        return actions.best(-np.log1p(-np.minimum(rewards, np.nextafter(1, 0))))

    def forecast(self, outlook: Outlook) -> Forecast | None:
        """It is linear in each reward alone, so the means of independent arms will do."""
        law = outlook.law
        return Forecast(law.component_means, law.weights) if law and law.is_independent else None


@dataclass(frozen=True)
class Max(_Coverage):
    """The greatest of the played arms' rewards."""

    name = "max"

    @staticmethod
    def add(state: Any, greatest: float, unused: float, arm: int, reward: float) -> Sums:
        return max(greatest, reward), unused

    @staticmethod
    def expected(state: Any, unused: Floats, arms: Ints, chances: Floats) -> float:
        return _chance_of_any(state, arms, chances)

    def best(self, rewards: Floats, actions: ActionSet) -> Bits:
        return actions.best(rewards + actions.m * (np.arange(len(rewards)) == rewards.argmax()))

    def forecast(self, outlook: Outlook) -> Forecast | None:
        """On rewards of 0 and 1 it is `AnyClick`. A lookup table, never read, marks that case."""
        law = outlook.law
        if law and law.is_binary and not law.is_finite:
            return Forecast(law.component_means, law.weights, lookup=np.ones(1))
        return super().forecast(outlook)

    def best_expected(self, forecast: Forecast, actions: ActionSet) -> Bits | None:
        like = AnyClick() if len(forecast.lookup) else self
        return like.best(forecast.rows[0], actions) if len(forecast.rows) == 1 else None


_chance_of_any = AnyClick().value


def _best_ratio(gains: Floats, costs: Floats, fixed_cost: float, actions: ActionSet) -> Bits:
    """The set with the most gain over cost, by Dinkelbach's method.

    A set beats the ratio q exactly when its sum of gain - q cost is above q times the fixed cost.
    """
    best, ratio = actions.best(gains), 0.0
    candidate = best
    while (found := float(gains @ candidate / ((fixed_cost + costs @ candidate) or 1))) > ratio:
        best, ratio = candidate, found
        candidate = actions.best(gains - ratio * costs)
    return best
