"""Random numbers computed from a key and a counter, so that any of them can be had on demand.

`word(key, n)` is output n of SplitMix64 (Steele, Lea and Flood, 2014) seeded with `key`. A word
serves as the key of a further stream: that is how each round gets its own.
"""

import numpy as np

from mset_gym.arrays import Keys
from mset_gym.compiled.kernels import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@kernel
def word(key: np.uint64, counter: int) -> np.uint64:
    """64 random bits."""
    z = np.uint64(key) + np.uint64(counter + 1) * _GOLDEN  # in NumPy 1, int + uint64 is a float
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@kernel
def uniform_at(key: np.uint64, counter: int) -> float:
    """A uniform draw from [0, 1)."""
    return float(np.int64(word(key, counter) >> np.uint64(11))) * 2.0**-53


@kernel
def next_uniform(stream: Keys) -> float:
    """The next uniform draw from [0, 1) of `stream`, the one-word state that an agent is handed."""
    key = stream[0]
    stream[0] = key + _GOLDEN
    return uniform_at(key, 0)
