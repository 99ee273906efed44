"""From an observation back to the `Feedback` that the compiled loop would have given."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mset_gym.arrays import Bits, Floats, Ints, Observation
from mset_gym.compiled.internals import unpacked
from mset_gym.compiled.jit import Packed
from mset_gym.compiled.kernels import kernel
from mset_gym.game.actions import ActionKernels, as_bits
from mset_gym.game.feedback import NUMBERS, REWARD, SPREAD, START, Layout, Shown
from mset_gym.game.problem import Problem
from mset_gym.parts.signals import SIGNALS

_NO_FAULT, _PLAYED_AT_FAULT, _REWARD_AT_FAULT = -1, -2, -3
# What an arm in a signal may be. Agents' kernels rely on it, as they do on the ranges of numbers.
_ANY_ARM, _PLAYED_OR_NONE, _PLAYED = range(3)
_ALWAYS_PLAYED = ("winner", "sampled_arm", "loser")
_PLACE = [(name, "i8") for name in ("array", "start", "stop", "per_arm", "arm")]
_RANGE = np.dtype((np.record, [*_PLACE, ("low", "f8"), ("high", "f8")]))


class _Buffers(NamedTuple):
    actions: Any
    spans: Ints
    ranges: Any
    shown: Shown
    arms: Ints


class ObservationReader:
    """Hands observations to an agent's `learn`, unless no env could have given them."""

    def __init__(
        self,
        problem: Problem,
        reads: Collection[Collection[str]],
        learn: Callable[..., None],
        state: Any,
    ) -> None:
        layout, actions = Layout(problem), problem.actions
        self._problem, self._keys, self._shape = problem, list(layout.schemas), (problem.n_arms,)
        self._layout, shown = layout, layout.blank()
        views = {key: shown[layout.slices[key][0]][layout.slices[key][1]] for key in self._keys}
        self._views = [
            (key, views[key], each.is_vector, ... if each.is_vector or not each.holds_arms else 0)
            for key, each in layout.schemas.items()
        ]
        ranges = np.array([_range_of(layout, key) for key in self._keys], _RANGE)
        arms = np.zeros(problem.m + 1, np.int64)
        buffers = _Buffers(actions.new_state(), layout.spans, ranges, shown, arms)
        self._order = views["order"] if actions.is_ordered else None
        bits = np.empty(0, np.int8)
        examples = bits if self._order is None else self._order, bits, 0.0
        kernels = {"read": ActionKernels.of(actions).read, "record": layout.recorder(reads)}
        self._update = Packed(_update, (state, buffers), *examples, learn=learn, **kernels).call

    def teach(self, observation: Observation, reward: float) -> None:
        """Call `learn`, or raise an error that names the faulty field."""
        key = "played"
        try:
            played = as_bits(observation[key], self._shape)
            for key, view, is_vector, whole in self._views:
                view[whole] = value = observation[key]
                # NumPy would spread one number over a vector, and cut an arm of 2.5 down to 2.
                if len(value) != len(view) if is_vector else whole == 0 and view.item() != value:
                    raise ValueError(key)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise self._impossible(observation, key) from None
        try:
            fault = self._update(played if self._order is None else self._order, played, reward)
        except TypeError:
            if isinstance(reward, Real):
                raise
            fault = _REWARD_AT_FAULT
        if fault == _REWARD_AT_FAULT:
            raise ValueError(f"In update, the reward must be a finite number, got {reward!r}")
        if fault != _NO_FAULT:
            key = "played" if fault == _PLAYED_AT_FAULT else self._keys[fault]
            raise self._impossible(observation, key)

    def _impossible(self, observation: Any, key: str) -> ValueError:
        if not isinstance(observation, Mapping):
            return ValueError(
                "update takes the observation and then the reward, as `step` returns them. The"
                f" observation must be a dict, got {type(observation).__name__}."
            )
        if key not in observation:
            return ValueError(
                f"In update, the observation has no {key!r}: it has {list(observation)}. Was the"
                " agent built for this env, and has a wrapper changed its observations?"
            )
        allowed = str(self._layout.space()[key])
        if key == "played":
            allowed = f"{self._problem.actions.rule}; the observation from `reset` has no round"
        elif key in SIGNALS and self._layout.schemas[key].holds_arms:
            allowed = f"{allowed}, naming only arms that were played"
        return ValueError(
            f"In update, the observation's {key!r} is {observation[key]}, which no round gives."
            f" Expected {allowed}."
        )


def _range_of(layout: Layout, key: str) -> tuple[Any, ...]:
    schema, (array, seen) = layout.schemas[key], layout.slices[key]
    arm = _PLAYED if key in _ALWAYS_PLAYED else _PLAYED_OR_NONE if key in SIGNALS else _ANY_ARM
    return array, seen.start, seen.stop, schema.per_arm, arm, schema.low, schema.high


# `entry` fills these in for each agent and game.
read: Callable[..., int]
record: Callable[..., Any]
learn: Callable[..., None]
FIXED: Any


def _update(packed: Any, action: Any, played: Bits, reward: float) -> int:
    state, buffers = unpacked(packed, FIXED)
    size = read(buffers.actions, action, buffers.arms)
    if size < 0:
        return _PLAYED_AT_FAULT
    if not math.isfinite(reward):
        return _REWARD_AT_FAULT
    arms, (numbers, drawn), spans = buffers.arms[:size], buffers.shown, buffers.spans
    for signal in range(len(buffers.ranges)):
        if not _is_in_range(buffers.ranges[signal], numbers, drawn, arms, played):
            return signal
    for row in range(len(spans)):
        for n in range(size if spans[row, SPREAD] else 0):
            numbers[spans[row, START] + n] = numbers[spans[row, SPREAD] + arms[n]]
    numbers[REWARD] = reward
    learn(state, record(spans, buffers.shown, arms))
    return _NO_FAULT


@kernel
def _is_in_range(limits: Any, numbers: Floats, drawn: Ints, arms: Ints, played: Bits) -> bool:
    is_in_range = True
    for n in range(len(arms) if limits.per_arm else limits.stop - limits.start):
        place = limits.start + (arms[n] if limits.per_arm else n)
        if limits.array == NUMBERS:
            is_in_range &= limits.low <= numbers[place] <= limits.high
        elif 0 <= drawn[place] < len(played):
            is_in_range &= limits.arm == _ANY_ARM or played[drawn[place]] == 1
        else:
            is_in_range &= drawn[place] == len(played) and (limits.arm != _PLAYED or not len(arms))
    return is_in_range
