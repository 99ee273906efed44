"""The first few arms in an order, without sorting them all."""

import numpy as np

from mset_gym.arrays import Floats, Ints

_FEW_ARMS = 200  # up to here, one sort is quicker than the calls that would avoid it


def lowest_first(keys: Floats, count: int, ties: Floats | None = None) -> Ints:
    """Along the last axis, the places of the `count` lowest `keys`, from the lowest up.

    Equal keys come in the order of `ties`, or else of their places.
    """
    if keys.shape[-1] <= _FEW_ARMS or 4 * count > keys.shape[-1]:
        return np.lexsort((keys,) if ties is None else (ties, keys))[..., :count]
    if keys.ndim > 1:
        rows = zip(keys, [None] * len(keys) if ties is None else ties, strict=True)
        return np.array([lowest_first(row, count, its_ties) for row, its_ties in rows])
    (near,) = np.nonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return near[np.lexsort((keys[near],) if ties is None else (ties[near], keys[near]))[:count]]
