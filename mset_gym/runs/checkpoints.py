"""The rounds at which runs are recorded."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from mset_gym.arrays import Ints
from mset_gym.limits import MAX_CHECKPOINTS, MAX_HORIZON, refuse_past
from mset_gym.options import whole

_PER_DECADE = 20


class Checkpoints:
    """A count of evenly spaced rounds, "log", or a list.

    Attributes:
        setting: the same, as JSON.
        most: how many there are at most, whatever the horizon.
    """

    def __init__(self, given: int | str | Iterable[int]) -> None:
        self.setting: Any = given
        if isinstance(given, str):
            if given != "log":
                raise ValueError(f'checkpoints must be a count, "log" or a list, got {given!r}')
            exponents = np.arange(_PER_DECADE * np.log10(MAX_HORIZON)) / _PER_DECADE
            self._listed = np.unique(np.rint(10**exponents).astype(np.int64))
        elif isinstance(given, Iterable):
            rounds = islice(given, MAX_CHECKPOINTS + 1)
            self.setting = sorted({whole("A checkpoint", t, 1, MAX_HORIZON) for t in rounds})
            self._listed = np.array(self.setting, np.int64)
        else:
            self.setting = whole("checkpoints", given, 1)
        self.most = self.setting if isinstance(self.setting, int) else len(self._listed)
        refuse_past("checkpoints", self.most, MAX_CHECKPOINTS)

    def rounds(self, horizon: int) -> Ints:
        """Those of a run of `horizon` rounds, in order. The last is the horizon."""
        if not isinstance(self.setting, int):
            return np.append(self._listed[self._listed < horizon], horizon)
        count = min(self.setting, horizon)
        return np.arange(1, count + 1, dtype=np.int64) * horizon // count

    def refuse_past(self, horizon: int) -> None:
        """Refuse a listed round that no run reaches."""
        if isinstance(self.setting, list) and (last := max(self.setting, default=0)) > horizon:
            raise ValueError(f"The checkpoint {last:,} is past the horizon of {horizon:,} rounds")
