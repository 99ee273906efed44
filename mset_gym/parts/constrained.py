"""Families with a rule beyond their size, and all that follows from their oracle alone."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mset_gym.arrays import Bits, Ints
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.noise import uniform_at
from mset_gym.limits import MAX_ARMS, refuse_past
from mset_gym.parts.actions import ActionSet, Listing

_MOST_NAMED = 10


class Constrained(ActionSet):
    """A family that is given by its `oracle` kernel. It also has the kernel

        draw(state, stream, arms)    writes a random member, as an agent's `choose` does

    Attributes:
        digest: of what defines it. Two families are equal if their digests are.
    """

    draw: Callable[..., None]
    _log_count: float

    def _define(self, n_arms: int, least: int, m: int, *definition: Any) -> None:
        """Keep its sizes and digest. Each arm is known to be in some member."""
        refuse_past("n_arms", n_arms, MAX_ARMS)
        if least == n_arms:
            raise self._has_one_member()
        if m == n_arms:
            raise ValueError(
                f"{self} allows all {m} arms at once. Its largest member must leave out an arm."
            )
        self.n_arms, self._least, self.m = int(n_arms), int(least), int(m)
        digest = hashlib.blake2b(digest_size=8)
        for part in (self.name, self.n_arms, self.least, self.m, *definition):
            text = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
            digest.update(b"%d:%b" % (len(text), text))
        self.digest = digest.hexdigest()

    def _has_one_member(self) -> ValueError:
        return ValueError(f"{self} has only one member, so there is nothing to learn")

    @property
    def least(self) -> int:
        return self._least

    @property
    def count(self) -> float:
        """The number of members, to 12 digits, or infinity if that is very large."""
        is_small = self._log_count < 50
        return round(float(f"{math.exp(self._log_count):.12g}")) if is_small else math.inf

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        sets = {name: np.zeros(m, np.int64) for name in ("found", "repaired")}
        return {"n_arms": n_arms, "weights": np.zeros(n_arms), **sets}

    @property
    def holds(self) -> Callable[..., bool]:  # type: ignore[override]
        return _holds_and_repair(kernel(self.oracle))[0]

    @property
    def repair(self) -> Callable[..., None]:  # type: ignore[override]
        return _holds_and_repair(kernel(self.oracle))[1]

    def best(self, weights: ArrayLike) -> Bits:
        bits = np.zeros(self.n_arms, np.int8)
        if not _compiled_asking(self, threading.get_ident())(self._floats(weights), 0, bits):
            raise self._not_finite(weights)
        return bits

    def sample(self, rng: np.random.Generator) -> Ints:
        bits, key = np.zeros(self.n_arms, np.int8), rng.bit_generator.random_raw() >> 1
        _compiled_asking(self, threading.get_ident())(np.empty(0), key, bits)
        return bits.nonzero()[0]

    def members(self) -> Listing:
        return self._listing(self._each_member())

    def _each_member(self) -> Iterator[Ints]:
        """Lawler's method: a member splits the rest by the first of its arms that they lack.

        It is a largest of those that remain, so each of the rest does lack one.
        """
        firm = self.m + 2.0  # outweighs all the arms that are free, which weigh 1
        pending = [(np.ones(self.n_arms), 0.0)]
        while pending:
            weights, needed = pending.pop()
            arms = self.best(weights).nonzero()[0]
            own = weights[arms]
            if own.sum() >= needed and -firm not in own:
                yield arms
                for arm in arms[own == 1].tolist():
                    weights[arm] = -firm
                    pending.append((weights.copy(), needed))
                    weights[arm], needed = firm, needed + firm

    def _listing(self, members: Iterator[Ints]) -> Listing:
        """In lexicographic order, so that a search can share the sums over their first arms."""
        spare = [self.n_arms] * self.m
        rows = np.fromiter(((a.tolist() + spare)[: self.m] for a in members), (np.int32, (self.m,)))
        return rows[np.lexsort(rows.T[::-1])]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constrained) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Constrained":
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}(K={self.n_arms}, m={self.m}, {self.digest})"


def refuse_unused(family: ActionSet, is_used: ArrayLike, labels: Any = None) -> None:
    """Refuse a family in which some arm could never be played, and name those arms."""
    unused = np.flatnonzero(np.logical_not(is_used)).tolist()
    if unused:
        names = [f"{arm} {labels[arm]}" if labels else str(arm) for arm in unused[:_MOST_NAMED]]
        more = f" and {len(unused) - _MOST_NAMED:,} more" * (len(unused) > _MOST_NAMED)
        raise ValueError(
            f"{family} has arms that are in no set: {', '.join(names)}{more}. Leave them out."
        )


@lru_cache(maxsize=32)
def _compiled_asking(family: Constrained, thread: int) -> Callable[..., bool]:
    """One for each thread, as it holds scratch."""
    from mset_gym.parts.asking import asking  # loads Numba

    return asking(family)


@lru_cache(maxsize=256)
def _holds_and_repair(oracle: Callable[..., int]) -> tuple[Any, Any]:
    @kernel
    def holds(state: Any, arms: Ints) -> bool:
        """A set is a member if it is best when its own arms weigh 1 and the others -1."""
        weights, found = state.weights, state.found
        for arm in range(len(weights)):
            weights[arm] = -1.0
        for n in range(len(arms)):
            weights[np.uint64(arms[n])] = 1.0
        total = 0.0
        for n in range(oracle(state, weights, found)):
            total += weights[np.uint64(found[n])]
        return total == len(arms)

    @kernel
    def repair(state: Any, action: Any, key: np.uint64) -> None:
        """A member that differs in the fewest arms. The noise sums to under 1: it breaks ties."""
        weights, arms = state.weights, state.repaired
        for arm in range(len(action)):
            weights[arm] = 2.0 * action[arm] - 1 + uniform_at(key, arm) / (len(arms) + 1)
            action[arm] = 0
        size = oracle(state, weights, arms)
        for n in range(size):
            action[arms[n]] = 1
        if not holds(state, arms[:size]):
            raise ValueError("The oracle is not exact: it missed a set that it had just given")

    return holds, repair
