"""Rewards: what `step` pays. Each is a function of one signal, so it tells nothing more."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mset_gym.options import shares
from mset_gym.parts.base import Part


class Reward(Part):
    """What `step` returns as the reward. A subclass sets `key`, and defines one static method:

        pay(state, value, size)

    `value` is that of the signal `key`, or its sum if it is a vector. `size` counts the arms.
    """

    role = "reward"
    key: str
    takes_arm: ClassVar[bool] = False  # whether its signal is an arm and not a number
    pay: Callable[..., float]

    def parameters(self) -> dict[str, Any]:
        return {name: value for name, value in super().parameters().items() if name != "key"}

    def with_parameters(self, **changes: Any) -> Any:
        return type(self)(**super().parameters() | changes)  # with `key`, which is no option


@dataclass(frozen=True)
class Value(Reward):
    """The signal `key` itself, or its sum. `reward="total"` is short for `Value("total")`."""

    key: str

    @staticmethod
    def pay(state: Any, value: float, size: int) -> float:
        return value


@dataclass(frozen=True)
class Scaled(Reward):
    """The signal `key` times the number of arms played.

    For the reward of a uniformly drawn arm, the mean of this is the set's total.
    """

    key: str

    @staticmethod
    def pay(state: Any, value: float, size: int) -> float:
        return value * size


@dataclass(frozen=True)
class Hit(Reward):
    """1 if the signal `key` is an arm, and 0 if it is none."""

    key: str
    takes_arm = True

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {"n_arms": n_arms}

    @staticmethod
    def pay(state: Any, value: int, size: int) -> float:
        return 1.0 * (value < state.n_arms)


@dataclass(frozen=True)
class Revenue(Reward):
    """The revenue of the arm in the signal `key`, or 0 for none. By default all are 1."""

    key: str
    revenues: Any = None
    takes_arm = True

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return {"revenues": np.append(shares("revenues", self.revenues, n_arms), 0.0)}

    @staticmethod
    def pay(state: Any, value: int, size: int) -> float:
        return state.revenues[value]
