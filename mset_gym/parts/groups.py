"""So many arms from each of several groups."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.noise import next_uniform
from mset_gym.limits import MAX_ARMS, refuse_past
from mset_gym.options import whole
from mset_gym.parts.constrained import Constrained, refuse_unused
from mset_gym.parts.numbering import log_set_counts
from mset_gym.parts.selecting import padded, take_best


class Groups(Constrained):
    """From `least` to `most` arms of each group. The arms are numbered group by group.

    Args:
        sizes: the number of arms in each group.
        least: the fewest arms to play from a group. Give one number, or one for each group.
        most: the most arms to play from a group, given in the same way.
    """

    name = "groups"

    def __init__(
        self, sizes: Iterable[int], least: int | Iterable[int] = 1, most: int | Iterable[int] = 1
    ) -> None:
        self.sizes = tuple(whole("A group's size", n, 1) for n in sizes) if _is_list(sizes) else ()
        if not self.sizes:
            raise ValueError(f"sizes must list the groups' sizes, such as [4, 4], got {sizes!r}")
        refuse_past("n_arms", sum(self.sizes), MAX_ARMS)
        fewest, most = self._by_group("least", least), self._by_group("most", most)
        for group, (size, low, high) in enumerate(zip(self.sizes, fewest, most, strict=True)):
            if low > min(size, high):
                raise ValueError(f"Group {group} has {size} arms and most={high}, but least={low}")
        self._fewest, self._most = np.array(fewest), np.minimum(most, self.sizes)
        refuse_unused(self, np.repeat(self._most, self.sizes))
        sizes = sum(self.sizes), sum(fewest), self._most.sum()
        self._define(*sizes, self.sizes, self._fewest, self._most)

        kinds = list(zip(self.sizes, fewest, self._most.tolist(), strict=True))
        laws = {kind: _size_law(*kind) for kind in set(kinds)}
        self._log_count = sum(laws[kind][0] for kind in kinds)
        self._smaller = np.concatenate([laws[kind][1] for kind in kinds])

    @property
    def rule(self) -> str:
        low, high = self._fewest[0], self._most[0]
        if np.ptp(self._fewest) or np.ptp(self._most):
            return "as many arms from each group as it allows"
        return f"{low if low == high else f'{low} to {high}'} of each group's arms"

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return super().state(n_arms, m) | {
            "starts": np.cumsum([0, *self.sizes]),
            "fewest": self._fewest,
            "most": self._most,
            "smaller": self._smaller,
        }

    @staticmethod
    def oracle(state: Any, weights: Floats, arms: Ints) -> int:
        size = 0
        for group in range(len(state.most)):
            start, stop = state.starts[group], state.starts[group + 1]
            room = arms[np.uint64(size) : np.uint64(size + state.most[group])]
            size += take_best(weights, start, stop, state.fewest[group], room)
        return padded(arms, size, state.n_arms)

    @staticmethod
    def draw(state: Any, stream: Keys, arms: Ints) -> None:
        size = at = 0
        for group in range(len(state.most)):
            wanted, variate, stop = (
                state.fewest[group],
                next_uniform(stream),
                state.starts[group + 1],
            )
            for _ in range(state.fewest[group], state.most[group]):
                wanted, at = wanted + (variate >= state.smaller[at]), at + 1
            for arm in range(state.starts[group], stop):
                if wanted and int(next_uniform(stream) * (stop - arm)) < wanted:
                    arms[size] = arm
                    size, wanted = size + 1, wanted - 1
        padded(arms, size, state.n_arms)

    def _by_group(self, name: str, given: Any) -> list[int]:
        values = list(given) if _is_list(given) else [given] * len(self.sizes)
        if len(values) != len(self.sizes):
            raise ValueError(
                f"{name} must be a number, or one for each of the {len(self.sizes)} groups,"
                f" got {given!r}"
            )
        return [min(whole(name, value), MAX_ARMS + 1) for value in values]


def _is_list(given: Any) -> bool:
    return np.iterable(given) and not isinstance(given, str | dict)


def _size_law(size: int, least: int, most: int) -> tuple[float, Floats]:
    """The log of a group's number of choices, and the share with at most least, least + 1, ..."""
    logs = np.logaddexp.accumulate(log_set_counts(size, most)[least:])
    return logs[-1], np.exp(logs[:-1] - logs[-1])
