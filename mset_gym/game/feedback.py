"""Where a round's feedback is kept, and the forms in which it is handed out.

It is kept in two arrays, one of numbers and one of arms. Nothing else reaches an observation, a
reward or a compiled agent, so nothing that the game hides can.
"""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mset_gym.arrays import Bits, Floats, Ints, Observation
from mset_gym.compiled.kernels import kernel
from mset_gym.game.problem import Problem
from mset_gym.parts import Schema
from mset_gym.parts.base import named
from mset_gym.parts.signals import SIGNALS

NUMBERS, ARMS = range(2)  # the two arrays
HIDDEN, REWARD, PROGRESS = range(3)  # places in the numbers; the arms start with HIDDEN too
START, LENGTH, SPREAD = range(3)  # the columns of `Layout.spans`
Shown = tuple[Floats, Ints]


class Feedback(NamedTuple):
    """What a compiled agent is shown after a round: the observation, in a form for kernels.

    What the env does not show is NaN, or K for an arm, or empty. Any other key that the agent's
    `reads` name is a further field.

    Attributes:
        arms: the arms played, in ascending order unless the actions are lists.
        rewards: their rewards, in the same order.
        total: the sum of those rewards.
        winner: the played arm that was drawn in proportion to its reward.
        winner_reward: its reward.
        sampled_arm: the played arm that was drawn uniformly.
        sampled_reward: its reward.
        reward: what `step` returns as the reward.
    """

    arms: Ints
    rewards: Floats
    total: float
    winner: int
    winner_reward: float
    sampled_arm: int
    sampled_reward: float
    reward: float


class Place(NamedTuple):
    """Where a signal is. It is compiled in, so it holds nothing that changes with K or m.

    `at` is the index of a single value, or a vector's row of `Layout.spans`.
    """

    array: int
    at: int
    is_vector: bool
    per_arm: bool


class Layout:
    """The places of a problem's signals.

    Attributes:
        spans: a row for each vector, after one for a hidden vector: its start, its length, and
            where its K numbers are spread out for the observation, or 0 if they are not.
        slices: for `progress` and each key, its array and the part of it that is observed.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.schemas = {key: problem.schema(key) for key in sorted(problem.feedback)}
        self.places: dict[str, Place] = {}
        self.slices = {"progress": (NUMBERS, slice(PROGRESS, PROGRESS + 1))}
        self._sizes, spans = [PROGRESS + 1, HIDDEN + 1], [(0, 0, 0)]
        for key, schema in sorted(self.schemas.items(), key=lambda pair: pair[1].is_vector):
            array = ARMS if schema.holds_arms else NUMBERS
            own = seen = self._claim(array, problem.m if schema.per_arm else schema.length or 1)
            seen = self._claim(array, problem.n_arms) if schema.per_arm else own
            at = len(spans) if schema.is_vector else own.start
            self.places[key] = Place(array, at, schema.is_vector, schema.per_arm)
            self.slices[key] = array, seen
            if schema.is_vector:
                spans.append((own.start, own.stop - own.start, seen.start * schema.per_arm))
        self.spans = np.array(spans, np.int64)
        self._template = dict.fromkeys(["played", "progress", *self.schemas])
        self._numbers = [(key, at) for key, (array, at) in self.slices.items() if array == NUMBERS]
        arms = [(key, at) for key, (array, at) in self.slices.items() if array == ARMS]
        self._arms = [(key, at.start) for key, at in arms if not self.places[key].is_vector]
        self._arm_lists = [(key, at) for key, at in arms if self.places[key].is_vector]

    def blank(self) -> Shown:
        """The two arrays before the first round: no arm, and the numbers in range nearest to 0."""
        numbers = np.zeros(self._sizes[NUMBERS])
        numbers[HIDDEN] = np.nan
        for key, schema in self.schemas.items():
            if not (schema.holds_arms or schema.per_arm):
                numbers[self.slices[key][1]] = min(max(0, schema.low), schema.high)
        return numbers, np.full(self._sizes[ARMS], self.problem.n_arms, np.int64)

    def observation(self, played: Bits, numbers: Floats, arms: Ints) -> Observation:
        """What one env shows, in arrays of its own."""
        observation, numbers = self._template.copy(), numbers.copy()
        observation["played"] = played
        for key, span in self._numbers:
            observation[key] = numbers[span]
        for key, at in self._arms:
            observation[key] = arms.item(at)
        for key, span in self._arm_lists:
            observation[key] = arms[span].copy()
        return observation

    def observations(self, played: Bits, numbers: Floats, arms: Ints) -> Observation:
        """The same for many envs, given a row for each."""
        observations = self._template.copy()
        observations["played"] = played
        for key, span in self._numbers:
            observations[key] = numbers[:, span].copy()
        for key, at in self._arms + self._arm_lists:
            observations[key] = arms[:, at].copy()
        return observations

    def space(self) -> spaces.Dict:
        """The observation space."""
        n_arms = self.problem.n_arms

        def space_of(schema: Schema) -> spaces.Space[Any]:
            low, high, length = schema.low, schema.high, schema.length
            if schema.holds_arms:
                none = n_arms + 1
                return spaces.MultiDiscrete([none] * length) if length else spaces.Discrete(none)
            if schema.per_arm:
                low, high, length = min(low, 0), max(high, 0), n_arms
            return spaces.Box(float(low), float(high), (length or 1,), np.float64)

        schemas = {"progress": Schema(), **self.schemas}
        signals = {key: space_of(schema) for key, schema in schemas.items()}
        return spaces.Dict({"played": spaces.MultiBinary(n_arms), **signals})

    def recorder(self, reads: Collection[Collection[str]]) -> Callable[..., Any]:
        """The kernel `record(spans, shown, arms)`, which gives the `Feedback` for these `reads`."""
        further = sorted({key for keys in reads for key in keys} - set(Feedback._fields))
        keys = (*Feedback._fields[1:-1], *further)
        return _recorder(tuple(further), *(self.places.get(key) or _hidden(key) for key in keys))

    def _claim(self, array: int, length: int) -> slice:
        self._sizes[array] += length
        return slice(self._sizes[array] - length, self._sizes[array])


@kernel
def vector_at(values: Any, span: Ints, per_arm: bool, size: int) -> tuple[Any]:
    """The part of `values` that a vector fills. Only in a tuple can a kernel return it."""
    start = np.uint64(span[START])
    return (values[start : start + np.uint64(size if per_arm else span[LENGTH])],)


@kernel
def spread(spans: Ints, numbers: Floats, arms: Ints, n_arms: int) -> None:
    """Lay out each signal that has a number for each played arm as K numbers."""
    for row in range(1, len(spans)):
        start, target = spans[row, START], spans[row, SPREAD]
        if target:
            for place in range(target, target + n_arms):
                numbers[np.uint64(place)] = 0
            for n in range(len(arms)):
                numbers[np.uint64(target + arms[n])] = numbers[np.uint64(start + n)]


def _hidden(key: str) -> Place:
    schema = SIGNALS[key].schema(2, 1) if key in SIGNALS else Schema()
    return Place(ARMS if schema.holds_arms else NUMBERS, HIDDEN, schema.is_vector, False)


@cache
def _recorder(further: tuple[str, ...], *places: Place) -> Callable[..., Any]:
    fields = Feedback._fields + further
    record_type: Any = type(named(fields, fields)) if further else Feedback
    rewards, total, winner, winner_reward, sampled_arm, sampled_reward = (p.at for p in places[:6])
    further_values = _values_at(places[6:])

    @kernel
    def record(spans: Ints, shown: Shown, arms: Ints) -> Any:
        numbers, drawn = shown
        return record_type(
            arms,
            vector_at(numbers, spans[rewards], rewards != HIDDEN, len(arms))[0],
            numbers[total],
            drawn[winner],
            numbers[winner_reward],
            drawn[sampled_arm],
            numbers[sampled_reward],
            numbers[REWARD],
            *further_values(spans, shown, len(arms)),
        )

    return record


@cache
def _values_at(places: tuple[Place, ...]) -> Callable[..., tuple[Any, ...]]:
    if not places:
        return kernel(lambda spans, shown, size: ())
    earlier, (array, at, is_vector, per_arm) = _values_at(places[:-1]), places[-1]

    @kernel
    def values(spans: Ints, shown: Any, size: int) -> tuple[Any, ...]:
        if is_vector:
            return earlier(spans, shown, size) + vector_at(shown[array], spans[at], per_arm, size)
        return earlier(spans, shown, size) + (shown[array][at],)  # noqa: RUF005

    return values
