"""One whole sequence of rewards, of which any range can be replayed."""

from array import array
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import chain, repeat
from typing import Any
from zlib import crc32

import numpy as np

from mset_gym.adversaries.instance import Instance
from mset_gym.adversaries.segment import Batch, Segment, draw_arm, open_batch
from mset_gym.arrays import Floats
from mset_gym.compiled.jit import entry
from mset_gym.compiled.pacing import paced

_LONGEST_BATCH = 2**14
_MOST_KEPT_BYTES = 2**27


class RewardSequence:
    """An instance and the key of its noise.

    Attributes:
        checksums: of each chunk that an outside adversary has served, or 0 if it has not yet.
    """

    def __init__(self, instance: Instance, key: int) -> None:
        self.instance, self.key = instance, key
        self.checksums = array("I")
        self._kept: list[Segment] = []
        self._room = 0

    def keep_chunks(self) -> None:
        """From now on, hold the first chunks that NumPy draws, for a caller with several passes."""
        self._room = _MOST_KEPT_BYTES * self.instance.is_drawn_by_numpy

    def segment(self, t: int) -> Segment:
        """The segment that holds round t. It is the same every time, or else an error."""
        if (chunk := t // self.instance.chunk_rounds) < len(self._kept):
            return self._kept[chunk]
        segment = self.instance.segment(self.key, t)
        if self._room > 0 and chunk == len(self._kept):
            self._kept.append(segment)
            self._room -= segment.table.nbytes + segment.forecast.rows.nbytes
        if self.instance.is_outside:
            checksums = self.checksums
            checksums.extend(repeat(0, chunk + 1 - len(checksums)))
            checksum = crc32(segment.table.data, crc32(segment.forecast.rows.tobytes())) | 1
            if checksums[chunk] not in (0, checksum):
                raise self.instance.replay_error()
            checksums[chunk] = checksum
        return segment

    def checksum(self) -> int:
        """Of all that has been served, for comparing with a replay in another process."""
        instance = self.instance
        checksum = crc32(str(instance.block_stops).encode(), crc32(self.checksums))
        if instance.laws:
            for part in (instance.hidden.starts, *chain(*instance.laws)):
                checksum = crc32(np.ascontiguousarray(part).data, checksum)
        return checksum

    def segments(self, start: int, stop: int) -> Iterator[tuple[Segment, int, int]]:
        """Each segment that meets the rounds from `start` to `stop`, and the range they share."""
        while start < stop:
            segment = self.segment(start)
            yield segment, start, min(segment.stop, stop)
            start = segment.stop

    def slices(
        self, kernel: Hashable, start: int, stop: int, unit: int = 1
    ) -> Iterator[tuple[Segment, int, int]]:
        """The same as `segments`, cut so that `kernel` spends little time on each."""
        problem = self.instance.problem
        for segment, first, last in self.segments(start, stop):
            work = (kernel, problem.n_arms, problem.m, problem.feedback, len(segment.terms))
            for begin, end in paced(work, first, last, unit):
                yield segment, begin, end

    def rewards(self, start: int, stop: int) -> Floats:
        """The rewards of rounds `start` to `stop`, a row a round."""
        by_arm = np.empty((self.instance.problem.n_arms, stop - start))
        for segment, begin, end in self.slices(_fill, start, stop):
            if len(segment.table):
                by_arm[:, begin - start : end - start] = segment.rows(begin, end).T
            else:
                batch = Batch.blank(end - begin)
                _compiled_fill()(segment, self.key, begin, batch, by_arm, begin - start)
        return by_arm.T

    def component_counts(self, segment: Segment, start: int, stop: int) -> Floats:
        """In how many of the rounds from `start` to `stop` each component of a law comes up."""
        counts = np.zeros(len(segment.terms))
        if len(counts) == 1:
            return counts + (stop - start)
        for begin, end in paced(open_batch, start, stop):
            batch = Batch.blank(min(end - begin, _LONGEST_BATCH))
            for first in range(begin, end, _LONGEST_BATCH):
                rounds = min(end - first, _LONGEST_BATCH)
                _compiled_open_batch()(segment, self.key, first, rounds, batch)
                counts += np.bincount(batch.components[:rounds], minlength=len(counts))
        return counts


def _fill(
    segment: Segment, key: np.uint64, start: int, batch: Batch, by_arm: Floats, at: int
) -> None:
    rounds = len(batch.shared)
    open_batch(segment, key, start, rounds, batch)
    for arm in range(len(by_arm)):
        draw_arm(segment, batch, arm, by_arm[arm, at : at + rounds])


@cache
def _compiled_fill() -> Any:
    examples = (Segment(0, 0), np.uint64(0), 0, Batch.blank(0), np.empty((0, 0)), 0)
    return entry(_fill, *examples, nogil=True)


@cache
def _compiled_open_batch() -> Any:
    return entry(open_batch, Segment(0, 0), np.uint64(0), 0, 0, Batch.blank(0), nogil=True)
