"""Choices: which of the played arms is drawn in a round, if any."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

from mset_gym.arrays import Floats, Ints
from mset_gym.compiled.kernels import kernel
from mset_gym.options import positive
from mset_gym.parts.base import Part


class Choice(Part):
    """The law of the arm that is drawn. A subclass defines one static method:

        weigh(state, arms, rewards, weights)

    It writes a weight for each played arm into `weights`, and returns the weight of drawing none.
    The draw is in proportion to these, or uniform among the played arms if all are 0.
    """

    role = "choice"
    needs_order: ClassVar[bool] = False
    weigh: Callable[..., float]
    # A built-in choice may have draw(state, arms, rewards, total, variate, scratch) in its place.
    draw: Callable[..., int] | None = None


@lru_cache(maxsize=256)
def drawing_by(weigh: Callable[..., float]) -> Callable[..., int]:
    """The `draw` kernel of a choice that weighs the arms."""

    @kernel
    def draw(
        state: Any, arms: Ints, rewards: Floats, total: float, variate: float, weights: Floats
    ) -> int:
        of_none = weigh(state, arms, rewards, weights)
        return draw_place(weights, sum_of(weights) + of_none, variate)

    return draw


@kernel
def sum_of(values: Floats) -> float:
    """Their sum, from first to last."""
    total = 0.0
    for n in range(len(values)):
        total += values[n]
    return total


@kernel
def draw_place(weights: Floats, total: float, variate: float) -> int:
    """The place that `variate` draws, or `len(weights)` for what they leave of `total`."""
    if total == 0:
        return int(variate * len(weights))
    scale = 2.0**600 if total < 1 else 1.0  # exact, and keeps the product precise for tiny weights
    target = variate * (total * scale)
    place, passed = 0, 0.0
    for n in range(len(weights)):
        passed += weights[n]
        place += passed * scale <= target
    return place


@dataclass(frozen=True)
class Proportional(Choice):
    """The paper's winner: arm i is drawn in proportion to its reward r_i."""

    name = "proportional"

    @staticmethod
    def draw(
        state: Any, arms: Ints, rewards: Floats, total: float, variate: float, _: Floats
    ) -> int:
        return draw_place(rewards, total, variate)


@dataclass(frozen=True)
class Uniform(Choice):
    """Every played arm has the same chance, whatever it pays."""

    name = "uniform"

    @staticmethod
    def draw(
        state: Any, arms: Ints, rewards: Floats, total: float, variate: float, _: Floats
    ) -> int:
        return int(variate * len(arms))


@dataclass(frozen=True)
class Loser(Choice):
    """Arm i is drawn in proportion to its loss, 1 - r_i."""

    name = "loser"

    @staticmethod
    def weigh(state: Any, arms: Ints, rewards: Floats, weights: Floats) -> float:
        for n in range(len(weights)):
            weights[n] = 1 - rewards[n]
        return 0.0


@dataclass(frozen=True)
class Softmax(Choice):
    """Arm i is drawn in proportion to exp(beta r_i), where r_i is its reward.

    Args:
        beta: a number above 0. The higher it is, the more the draw favours the best-paying arm.
    """

    beta: float = 2.0
    name = "softmax"
    known = ("beta",)

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {"beta": positive("beta", self.beta)}

    @staticmethod
    def weigh(state: Any, arms: Ints, rewards: Floats, weights: Floats) -> float:
        greatest = _greatest(rewards)
        for n in range(len(weights)):
            # Less 1, as exp takes another branch at 0, which could not be predicted.
            weights[n] = math.exp(state.beta * (rewards[n] - greatest) - 1)
        return 0.0


@dataclass(frozen=True)
class NoPurchase(Choice):
    """The multinomial logit: an arm is drawn in proportion to its reward, or none is drawn.

    Args:
        no_purchase: the weight of drawing no arm, which must be above 0.
    """

    no_purchase: float = 1.0
    name = "no-purchase"
    known = ("no_purchase",)

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {"no_purchase": positive("no_purchase", self.no_purchase)}

    @staticmethod
    def draw(
        state: Any, arms: Ints, rewards: Floats, total: float, variate: float, _: Floats
    ) -> int:
        return draw_place(rewards, total + state.no_purchase, variate)


@dataclass(frozen=True)
class Greatest(Choice):
    """The arm that pays most is drawn, or a uniform one among those that tie for it."""

    name = "greatest"

    @staticmethod
    def weigh(state: Any, arms: Ints, rewards: Floats, weights: Floats) -> float:
        greatest = _greatest(rewards)
        for n in range(len(weights)):
            weights[n] = rewards[n] == greatest
        return 0.0


@dataclass(frozen=True)
class FirstClick(Choice):
    """The cascade: going down the list, arm i is clicked with chance r_i, and that ends it."""

    name = "first-click"
    needs_order = True

    @staticmethod
    def weigh(state: Any, arms: Ints, rewards: Floats, weights: Floats) -> float:
        unclicked = 1.0
        for n in range(len(weights)):
            weights[n] = unclicked * rewards[n]
            unclicked *= 1 - rewards[n]
        return unclicked


@kernel
def _greatest(rewards: Floats) -> float:
    greatest = 0.0
    for n in range(len(rewards)):
        greatest = max(greatest, rewards[n])
    return greatest
