"""Signals: each is one key of the observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.noise import next_uniform
from mset_gym.options import whole
from mset_gym.parts.base import Part
from mset_gym.parts.choices import (
    Choice,
    FirstClick,
    Loser,
    Proportional,
    Uniform,
    draw_place,
    sum_of,
)


class Round(NamedTuple):
    """All that happened in a round, from which a signal picks what the learner is shown.

    Attributes:
        t: the number of rounds before this one.
        arms: the arms played, in ascending order unless the actions are ordered lists.
        rewards: their rewards, in the same order.
        total: the sum of those.
        chosen: the arm that the game's choice drew, or K for none.
        chosen_reward: its reward, or 0 for none.
        stream: for `next_uniform`. Each signal gets its own.
    """

    t: int
    arms: Ints
    rewards: Floats
    total: float
    chosen: int
    chosen_reward: float
    stream: Keys


class Schema(NamedTuple):
    """A signal's shape and range, from which its space and its checks follow.

    Attributes:
        low: the least value that its numbers can take.
        high: the greatest.
        length: None for a single value, or the length of a vector.
        holds_arms: its values are arms, with K for none, and `low` and `high` are not used.
        per_arm: it has a number for each played arm. The observation has K, with 0 for the others.
    """

    low: float = 0.0
    high: float = 1.0
    length: int | None = None
    holds_arms: bool = False
    per_arm: bool = False

    @property
    def is_vector(self) -> bool:
        """Whether it has more to show than a single value."""
        return self.per_arm or self.length is not None


class Signal(Part):
    """One key of the observation. A subclass sets `key`, and defines one static method:

        show(state, round)        returns the value, given a `Round`
        show(state, round, out)   in its place, fills the array `out` if the schema is a vector

    It is one number in [0, 1], unless `schema` is overridden.
    """

    role = "signal"
    key: str
    reveals: type[Choice] | None = None  # the kind of choice whose draw it tells of
    is_random: ClassVar[bool] = False  # whether a built-in signal uses its stream
    show: Callable[..., Any]

    def schema(self, n_arms: int, m: int) -> Schema:
        """Its shape and range."""
        return Schema()

    def __str__(self) -> str:
        return f"The signal {getattr(self, 'key', self.name)}"


@dataclass(frozen=True)
class Total(Signal):
    """The sum of the played arms' rewards."""

    key = "total"

    def schema(self, n_arms: int, m: int) -> Schema:
        return Schema(high=m)

    @staticmethod
    def show(state: Any, round: Round) -> float:
        return round.total


@dataclass(frozen=True)
class Rewards(Signal):
    """Each played arm's reward."""

    key = "rewards"

    def schema(self, n_arms: int, m: int) -> Schema:
        return Schema(per_arm=True)

    @staticmethod
    def show(state: Any, round: Round, out: Floats) -> None:
        for n in range(len(out)):
            out[n] = round.rewards[n]


@dataclass(frozen=True)
class _OfTheDraw(Signal):
    key: str
    reveals: type[Choice]

    def parameters(self) -> dict[str, Any]:
        return {}


class Chosen(_OfTheDraw):
    """The arm that the choice drew, or K."""

    def schema(self, n_arms: int, m: int) -> Schema:
        return Schema(holds_arms=True)

    @staticmethod
    def show(state: Any, round: Round) -> int:
        return round.chosen


class ChosenReward(_OfTheDraw):
    """The reward of the arm that the choice drew, or 0."""

    @staticmethod
    def show(state: Any, round: Round) -> float:
        return round.chosen_reward


@dataclass(frozen=True)
class Order(Signal):
    """The arms played, in their order. Spare places hold K."""

    key = "order"

    def schema(self, n_arms: int, m: int) -> Schema:
        return Schema(length=m, holds_arms=True)

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {"n_arms": n_arms}

    @staticmethod
    def show(state: Any, round: Round, out: Ints) -> None:
        for n in range(len(out)):
            out[n] = round.arms[n] if n < len(round.arms) else state.n_arms


@dataclass(frozen=True)
class Ranking(Signal):
    """The signal "ranking": the winner, then the winner among the rest, and so on.

    Args:
        depth: the number of places, from 1 to m. If the set has fewer arms, K fills the rest.
    """

    depth: int = 1
    key = "ranking"
    known = ("depth",)
    is_random = True
    reveals = Proportional

    def schema(self, n_arms: int, m: int) -> Schema:
        return Schema(length=whole(f"With m={m}, depth", self.depth, 1, m), holds_arms=True)

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        whole("For a ranking, m", m, 2)
        left = {"arms_left": np.zeros(m, np.int64), "rewards_left": np.zeros(m)}
        return {"depth": self.schema(n_arms, m).length, "n_arms": n_arms, **left}

    @staticmethod
    def show(state: Any, round: Round, out: Ints) -> None:
        arms, rewards, left = state.arms_left, state.rewards_left, 0
        out[0] = round.chosen
        for n in range(len(round.arms) * (len(out) > 1)):
            arms[left], rewards[left] = round.arms[n], round.rewards[n]
            left += round.arms[n] != round.chosen
        for place in range(1, len(out)):
            out[place] = state.n_arms
            if left:
                drawn = draw_place(
                    rewards[:left], sum_of(rewards[:left]), next_uniform(round.stream)
                )
                left -= 1
                out[place], arms[drawn], rewards[drawn] = arms[drawn], arms[left], rewards[left]


# A draw has a key of its own under these choices, from which an agent can tell its law.
SIGNALS: dict[str, Signal] = {
    signal.key: signal
    for signal in (
        Total(),
        Rewards(),
        Chosen("chosen", Choice),
        ChosenReward("chosen_reward", Choice),
        Chosen("winner", Proportional),
        ChosenReward("winner_reward", Proportional),
        Chosen("sampled_arm", Uniform),
        ChosenReward("sampled_reward", Uniform),
        Chosen("loser", Loser),
        Chosen("click", FirstClick),
        Order(),
        Ranking(),
    )
}
