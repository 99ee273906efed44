"""The state of one episode or many, and the step that moves them all on by a round."""

import math
from collections.abc import Callable
from copy import copy, deepcopy
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from mset_gym.adversaries.sequence import RewardSequence
from mset_gym.arrays import Bits, Ints
from mset_gym.compiled.internals import row_of, unpacked
from mset_gym.compiled.jit import Packed, writable
from mset_gym.compiled.noise import word
from mset_gym.game.actions import NOT_A_MEMBER, NOT_AN_ACTION
from mset_gym.game.feedback import NUMBERS, PROGRESS, SPREAD, spread
from mset_gym.game.round import Episode
from mset_gym.game.rules import Rules
from mset_gym.game.stacks import SegmentStack, arrays_in, stacked

# What a step returns. From REFUSED on, it adds the number of the episode at fault.
ALL_PLAYED, SOME_ENDED, NEEDS_SEGMENT, IS_OVER, REFUSED = range(5)
RESTED = -3  # in place of the number of arms asked for, where an episode was over


class PartError(ValueError):
    """A part of a game raised, or gave what it must not."""


class Episodes:
    """`count` episodes under one set of rules, in the arrays of one `Episode`, a row for each.

    Attributes:
        may_rest: whether a step passes over an episode that has ended, or refuses to.
        last_round: where `step` ends an episode: at the horizon, or at `limit` if that is less.
    """

    def __init__(
        self,
        rules: Rules,
        count: int,
        counts_plays: bool = False,
        may_rest: bool = False,
        limit: float = math.inf,
    ) -> None:
        self.rules, self.constants = rules, rules.constants()
        plays = np.zeros(rules.problem.n_arms * counts_plays, np.int64)
        self._blank = rules.blank._replace(plays=plays)
        self.state: Episode = stacked(self._blank, count)
        self.sequences: list[Any] = [None] * count
        self._may_repair, self.may_rest = False, may_rest
        self.last_round = int(min(rules.problem.horizon, limit))

    def begin(self, n: int, sequence: RewardSequence, chance_key: int) -> None:
        """Start episode n afresh, on these rewards and with this key for its draws."""
        for rows, blank in self._rows_and_blanks if self.sequences[n] else ():
            rows[n] = blank
        tally = self.state.tally[n]
        tally["reward_key"], tally["chance_key"] = sequence.key, chance_key
        self.sequences[n] = sequence

    @cached_property
    def segments(self) -> SegmentStack:
        """What `step` reads the rewards from."""
        return SegmentStack(len(self.sequences))

    @cached_property
    def step(self) -> Packed:
        """`step.call(actions, played)` plays a round in each episode or in none, and says which.

        Both arrays are flat, and may be one array. `actions` are repaired in place, and the 0/1
        vectors of the sets go into `played`. If a part raises, ask for the error `explained`.
        """
        rules, is_ordered = self.rules, self.rules.actions.is_ordered
        return Packed(
            _step,
            self._fixed(),
            np.empty(0, np.int64 if is_ordered else np.int8),
            np.empty(0, np.int8),
            read=rules.action_kernels.read,
            repair=rules.action_kernels.repair,
            play_round=rules.play_round,
            IS_ORDERED=is_ordered,
            SPREADS=bool(rules.layout.spans[:, SPREAD].any()),
        )

    def allow_repairs(self) -> None:
        """From now on, a step repairs an action that is no member, and does not refuse it."""
        self._may_repair = True
        self.step.rebind(self._fixed())

    def open_segments(self) -> None:
        """Move on each episode that has used up its segment."""
        tally = self.state.tally
        rounds = tally["rounds"]
        due = np.flatnonzero((rounds == tally["segment_stop"]) & (rounds < self.last_round))
        opened = {n: self.sequence(n).segment(int(rounds[n])) for n in due.tolist()}
        self.segments.update(opened)
        self.step.rebind(self._fixed())
        tally["segment_stop"][due] = [segment.stop for segment in opened.values()]

    def last_arms(self, n: int) -> Ints:
        """The arms that `step` last played in episode n."""
        tally = self.state.tally[n]
        return self.state.arms[n, (tally["rounds"] - 1) & 1, : tally["size"]]

    def sequence(self, n: int) -> RewardSequence:
        """The rewards of episode n."""
        if self.sequences[n] is None:
            raise gym.error.ResetNeeded("No episode has begun: call reset() first")
        return self.sequences[n]

    def explained(self, error: Exception) -> Exception:
        """`error` with the part and the round that it came from, if it came from a part."""
        for tally in (self.state.tally[n] for n in np.flatnonzero(self.state.tally["part"])):
            part, tally["part"] = self.rules.part_running(tally["part"]), 0
            return part_error(part, f"in round {tally['rounds'] + 1}", error)
        return error

    def branch(self) -> "Episodes":
        """A copy that goes on by itself, on the same rewards."""
        other = copy(self)
        other.state = deepcopy(self.state)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """What is derived is left out: compiled code cannot be pickled."""
        derived = ("step", "_rows_and_blanks", "constants")
        return {name: value for name, value in vars(self).items() if name not in derived}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.constants, self.state = self.rules.constants(), writable(self.state)

    @cached_property
    def _rows_and_blanks(self) -> list[tuple[Any, Any]]:
        pairs = zip(arrays_in(self.state), arrays_in(self._blank), strict=True)
        return [(rows, blank) for rows, blank in pairs if blank.size]

    def _fixed(self) -> tuple[Any, ...]:
        options = self._may_repair, self.may_rest, self.last_round
        return self.constants, self.segments.arrays, self.state, *options


def part_error(part: Any, where: str, error: Exception) -> PartError:
    """The error for a part whose kernel raised `error`."""
    cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
    if isinstance(error, IndexError):
        cause += (
            ". `arms` holds numbers up to K - 1, but `rewards` has one entry for each played arm"
        )
    return PartError(f"{part} failed {where}: {cause}")


# `entry` fills these in for each game.
read: Callable[..., int]
repair: Callable[..., None]
play_round: Callable[..., None]
IS_ORDERED: bool
SPREADS: bool
FIXED: Any


def _step(packed: Any, actions: Any, played: Bits) -> int:
    constants, segments, episodes, may_repair, may_rest, last_round = unpacked(packed, FIXED)
    count = len(episodes.tally)
    width, status = len(actions) // count, ALL_PLAYED
    for n in range(count):
        tally = episodes.tally[n]
        if tally.rounds == last_round:
            if not may_rest:
                return IS_OVER
            tally.asked, status = RESTED, SOME_ENDED
        elif tally.rounds == tally.segment_stop:
            return NEEDS_SEGMENT
        else:
            action = actions[np.uint64(n * width) : np.uint64((n + 1) * width)]
            tally.asked = read(constants.actions, action, episodes.arms[n, tally.rounds & 1])
            if tally.asked == NOT_AN_ACTION or (tally.asked == NOT_A_MEMBER and not may_repair):
                return REFUSED + n

    sharing = count // len(segments.start)
    for slot in range(len(segments.start)):
        segment = row_of(segments, slot)
        for n in range(slot * sharing, (slot + 1) * sharing):
            episode = row_of(episodes, n)
            tally = episode.tally
            t, size, asked = tally.rounds, tally.asked, episode.arms[tally.rounds & 1]
            if size == RESTED:
                continue
            if size == NOT_A_MEMBER:
                action = actions[n * width : (n + 1) * width]
                repair(constants.actions, action, word(tally.chance_key, 2 * t + 1))
                size = read(constants.actions, action, asked)
                tally.repairs += 1
            arms = asked[: np.uint64(size)]
            play_round(constants, segment, episode, arms)

            numbers = episode.shown[NUMBERS]
            numbers[PROGRESS] = (t + 1) / constants.horizon
            if SPREADS:
                spread(constants.spans, numbers, arms, constants.n_arms)
            for place in range(size if IS_ORDERED else 0):
                played[n * constants.n_arms + arms[place]] = 1
            for place in range(size if len(episode.plays) else 0):
                episode.plays[np.uint64(arms[place])] += 1
            tally.rounds, tally.size = t + 1, size
            status = SOME_ENDED if t + 1 == last_round else status
    return status
