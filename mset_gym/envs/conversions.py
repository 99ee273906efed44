"""From scores or a set's number to an env's action, for one env or for a batch of them."""

import math
import operator
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from mset_gym.arrays import Bits, Floats, Ints, Keys
from mset_gym.compiled.jit import entry
from mset_gym.compiled.noise import next_uniform
from mset_gym.limits import MAX_DISCRETE_SETS, refuse_past
from mset_gym.ordering import lowest_first
from mset_gym.parts import ActionSet, Exactly, Ordered
from mset_gym.parts.numbering import rank_of, unrank
from mset_gym.seeds import generator, stream_key
from mset_gym.spaces import ArmList, Members, MSet

_JITTER = 2.0**-32  # of a score: far below a float32's last bit, and far above a float64's


class Conversion:
    """Into the actions of `target`, for a `batch` of envs: () for one, or (n,).

    Attributes:
        space: what it takes for one env.
    """

    space: gym.Space[Any]

    def __init__(self, target: MSet | Members | ArmList, batch: tuple[int, ...]) -> None:
        self._actions: ActionSet
        if isinstance(target, Members):
            self._actions = target.actions
        else:
            family = Exactly if isinstance(target, MSet) else Ordered
            self._actions = family(target.n_arms, target.m)
        self._n_arms, self._m = self._actions.n_arms, self._actions.m
        self._target, self._plays_m_sets = target, isinstance(target, MSet)
        self._batch, self._shape = batch, (*batch, self._n_arms)


class FromScores(Conversion):
    """A score for each arm becomes the best action by them. Each env breaks ties on its own stream.

    Attributes:
        resting: for each env, whether its next action goes unplayed, and so must draw nothing.
    """

    def __init__(self, target: MSet | Members | ArmList, batch: tuple[int, ...]) -> None:
        super().__init__(target, batch)
        self.space = gym.spaces.Box(-1.0, 1.0, (self._n_arms,), np.float32)
        count = math.prod(batch)
        self.resting = np.zeros(count, bool)
        self._streams, self._rngs = np.zeros(count, np.uint64), [generator("ties")] * count
        self._seeds: list[int | None] = [None] * count

    def follow(self, n: int, env_seed: Any, was_seeded: bool) -> None:
        """After a reset of env n, seed its tie-breaks if the env has been seeded."""
        self.resting[n] = False
        if was_seeded or env_seed != self._seeds[n]:
            self._seeds[n], self._streams[n] = env_seed, stream_key("ties", env_seed)
            if not self._plays_m_sets:
                self._rngs[n] = generator("ties", env_seed)

    def convert(self, action: Any) -> Bits | Ints:
        """The actions for these scores."""
        given = np.asarray(action)
        if given.shape != self._shape or given.dtype.kind not in "biuf":
            raise ValueError(
                f"An action is a number for each arm: expected shape {self._shape}, got"
                f" {given.dtype} in shape {given.shape}"
            )
        scores = given.astype(np.float64, order="C")
        if not self._plays_m_sets:
            return self._best_members(scores)
        ranked, bits = scores.copy(), np.zeros(self._shape, np.int8)
        ranked.partition(self._n_arms - self._m)
        mark, m = _compiled_mark_top(), self._m
        if not mark(scores.ravel(), ranked.ravel(), m, self._streams, self.resting, bits.ravel()):
            raise ValueError(f"A score is NaN in {given}")
        return bits

    def _best_members(self, scores: Floats) -> Bits | Ints:
        if not np.isfinite(scores).all():
            raise ValueError(f"A score is NaN or infinite in {scores}")
        variates = np.zeros(self._shape)
        for n in np.flatnonzero(~self.resting).tolist():
            self._rngs[n].random(out=variates.reshape(-1, self._n_arms)[n])
        if self._actions.is_ordered:
            return lowest_first(-scores, self._m, variates)
        # An oracle breaks ties in a fixed way, so each score is first lowered by a random trifle.
        sizes = np.abs(scores)
        sizes = np.maximum(sizes, sizes.min(-1, keepdims=True, where=sizes > 0, initial=1))
        lowered = (scores - _JITTER * sizes * variates).reshape(-1, self._n_arms)
        return np.array([self._actions.best(row) for row in lowered]).reshape(self._shape)


class FromNumbers(Conversion):
    """The number of a set or list becomes that action."""

    def __init__(self, target: MSet | Members | ArmList, batch: tuple[int, ...]) -> None:
        super().__init__(target, batch)
        actions, advice = self._actions, "Use mset_gym.TopM."
        if self._plays_m_sets:
            what = f"The number of sets, C({self._n_arms}, {self._m}),"
            refuse_past(what, actions.count, MAX_DISCRETE_SETS, advice)
        else:
            actions.check_listable(advice)
        self._members = None if self._plays_m_sets else actions.members()
        self._n_sets = int(actions.count)
        self.space = gym.spaces.Discrete(self._n_sets)
        self._ranks, self._arms = np.zeros(math.prod(batch), np.int64), np.zeros(self._m, np.int64)

    def convert(self, action: Any) -> Bits | Ints:
        """The actions with these numbers."""
        if not self._read(action):
            each = f" for each of {self._batch[0]} envs" if self._batch else ""
            raise ValueError(
                f"An action is one integer from 0 to {self._n_sets - 1:,}{each}, got {action!r}"
            )
        if self._members is None:
            bits = np.zeros(self._shape, np.int8)
            _compiled_mark_numbered()(self._ranks, self._n_sets, self._arms, bits.ravel())
            return bits
        arms = self._members[self._ranks.reshape(self._batch)].astype(np.int64)
        if self._actions.is_ordered:
            return arms
        with_spare = np.zeros((*self._batch, self._n_arms + 1), np.int8)  # a spare place holds K
        np.put_along_axis(with_spare, arms, 1, -1)
        return with_spare[..., :-1].copy()

    def rank(self, played: Any) -> int:
        """The number of `played`, one env's action."""
        if not self._target.contains(played):
            raise ValueError(f"Expected an action of {self._target}, got {played}")
        is_ordered = self._actions.is_ordered
        arms = np.array(played if is_ordered else np.flatnonzero(played), np.int64)
        if self._members is None:
            return _compiled_rank()(arms, self._n_sets, self._n_arms)
        row = np.append(arms, [self._n_arms] * (self._m - len(arms)))
        return int((self._members == row).all(1).argmax())

    def _read(self, action: Any) -> bool:
        """Copy `action` into `_ranks`, and say whether it holds a set's number for each env."""
        if not self._batch:
            try:
                rank = self._ranks[0] = operator.index(action)
            except (TypeError, OverflowError):
                return False
            return 0 <= rank < self._n_sets
        given = np.asarray(action)
        if given.shape != self._batch or given.dtype.kind not in "iu":
            return False
        self._ranks[:] = given
        return bool(self._ranks.min() >= 0 and self._ranks.max() < self._n_sets)


def _mark_top(
    scores: Floats, ranked: Floats, m: int, streams: Keys, resting: NDArray[np.bool_], bits: Bits
) -> bool:
    """Mark each env's m highest scores, which its row of `ranked` ends with. False for a NaN."""
    for place in range(len(scores)):
        if np.isnan(scores[place]):
            return False
    n_arms = len(scores) // len(streams)
    for n in range(len(streams)):
        if resting[n]:
            continue
        start, stop = n * n_arms, (n + 1) * n_arms
        least, tied, wanted = ranked[stop - m], 0, m
        for place in range(start, stop):
            bits[place] = scores[place] > least
            wanted -= bits[place]
            tied += scores[place] == least
        for place in range(start, stop):
            if scores[place] == least:
                bits[place] = int(next_uniform(streams[n : n + 1]) * tied) < wanted
                wanted -= bits[place]
                tied -= 1
    return True


def _mark_numbered(ranks: Ints, n_sets: int, arms: Ints, bits: Bits) -> None:
    n_arms = len(bits) // len(ranks)
    for n in range(len(ranks)):
        unrank(ranks[n], n_sets, n_arms, arms)
        for place in range(len(arms)):
            bits[n * n_arms + arms[place]] = 1


_SCORES, _ARMS, _BITS = np.empty(0), np.empty(0, np.int64), np.empty(0, np.int8)


@cache
def _compiled_mark_top() -> Any:
    streams, resting = np.empty(0, np.uint64), np.empty(0, bool)
    return entry(_mark_top, _SCORES, _SCORES, 0, streams, resting, _BITS)


@cache
def _compiled_mark_numbered() -> Any:
    return entry(_mark_numbered, _ARMS, 0, _ARMS, _BITS)


@cache
def _compiled_rank() -> Any:
    return entry(rank_of, _ARMS, 0, 0)
