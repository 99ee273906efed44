"""Intervals over seeds: the one that every table and plot shows, and the paper's bootstrap.

Every function takes one row per seed, and the same data always gives the same interval.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit
from threadpoolctl import ThreadpoolController

from mset_gym.arrays import Floats
from mset_gym.options import real, whole
from mset_gym.seeds import generator

RESAMPLES = 2_000
_WEIGHTS_AT_ONCE = 2**21


class Estimate(NamedTuple):
    """A mean and the ends of its interval, which are NaN if there was only one seed."""

    mean: Floats
    low: Floats
    high: Floats


def estimate_mean(values: ArrayLike, confidence: float = 0.95, *, among: int = 1) -> Estimate:
    """The mean over seeds (the first axis), with Student's t interval, stretched for skew.

    The ends are mean -+ t s / sqrt(n). The one on the side of the sample's skewness g then moves
    out by a further |g| (z^2 + 1/2) s / n, where z is the normal quantile that matches t.

    Args:
        among: how many such intervals must all hold at once, by Bonferroni's correction.
    """
    values = np.asfortranarray(_by_seed(values))  # each column is then summed as if alone
    tail = (1 - checked_confidence(confidence)) / 2 / whole("among", among, 1)
    n, mean = len(values), values.mean(axis=0)
    if n == 1:
        return Estimate(mean, mean * np.nan, mean * np.nan)
    deviations = values - mean
    spread = np.sqrt((deviations * deviations).mean(axis=0))
    scores = deviations / np.where(spread > 0, spread, 1)
    skewness = (scores * scores * scores).mean(axis=0)
    # Three times the Cornish-Fisher term: a few seeds show only part of a long tail. The other end
    # stays put, since their skewness can also have the wrong sign.
    stretch = skewness * (ndtri(tail) ** 2 + 0.5) / np.sqrt(n)
    t, error = -stdtrit(n - 1, tail), spread / np.sqrt(n - 1)
    low = mean - (t - np.minimum(stretch, 0)) * error
    high = mean + (t + np.maximum(stretch, 0)) * error
    return Estimate(mean, low, high)


bootstrap_mean = estimate_mean  # a public name, whose intervals must cover as well


def has_enough_seeds(n_seeds: int, confidence: float) -> bool:
    """Whether so many paired seeds can show which of two agents is better.

    On fewer, one of two equals too often wins every time, and equal margins leave no interval.
    """
    return 0.5 ** (n_seeds - 1) <= 1 - confidence


def resampled_means(values: ArrayLike) -> Floats:
    """The mean of each resample of the seeds, one row a resample. All NaN for a single seed.

    To bootstrap a function of means, such as a slope fitted across columns, apply it to each row
    and hand the outcomes to `percentile_interval`. A seed's columns are resampled together.
    """
    values = _by_seed(values)
    if len(values) == 1:
        return np.full((RESAMPLES, *values.shape[1:]), np.nan)
    mean = values.mean(axis=0)
    deviations = (values - mean).reshape(len(values), -1).T
    # On products this small, threads wait for each other: ten times as long on a busy machine.
    with _thread_pools().limit(limits=1, user_api="blas"):
        shifts = np.concatenate([deviations @ block.T for block in _weights(len(values))], axis=1)
    # A column's resamples lie next to each other in memory, which makes them quick to sort.
    means = shifts.T.reshape(RESAMPLES, *values.shape[1:])
    means += mean
    return means


def percentile_interval(resampled: ArrayLike, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """The ends of the central `confidence` share of a statistic's resamples (the first axis).

    They are NaN if any resample is. On few seeds, this covers less often than `confidence`.
    """
    tail = (1 - checked_confidence(confidence)) / 2
    # This is np.quantile, whose partitioning takes several times as long as a vectorised sort.
    ordered = np.sort(resampled, axis=0)
    below, fraction = divmod(tail * (len(ordered) - 1), 1)
    low, high = (
        ends[int(below)] + fraction * (ends[int(below) + 1] - ends[int(below)])
        for ends in (ordered, ordered[::-1])
    )
    is_unknown = np.isnan(ordered[-1])  # NaN sorts last
    return np.where(is_unknown, np.nan, low)[()], np.where(is_unknown, np.nan, high)[()]


def checked_confidence(confidence: float) -> float:
    """`confidence` as a float, provided that it is strictly between 0 and 1."""
    if real("confidence", confidence, 0, 1) in (0, 1):
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, got {confidence!r}")
    return float(confidence)


def percent(level: float) -> str:
    """A confidence or a quantile, such as "95%"."""
    return f"{100 * level:.10g}%"


def _by_seed(values: ArrayLike) -> Floats:
    values = np.asarray(values, dtype=np.float64, order="C")
    if values.ndim == 0 or values.size == 0:
        raise ValueError(f"An interval needs one row per seed, got shape {values.shape}")
    return values


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _weights(n_seeds: int) -> Iterator[Floats]:
    rows = max(1, _WEIGHTS_AT_ONCE // n_seeds)
    for start in range(0, RESAMPLES, rows):
        yield _weight_block(n_seeds, start, min(rows, RESAMPLES - start))


@lru_cache(maxsize=4)
def _weight_block(n_seeds: int, start: int, rows: int) -> Floats:
    """The share of each resample (row) that each seed (column) makes up."""
    drawn = generator("bootstrap", n_seeds, start).integers(n_seeds, size=(rows, n_seeds))
    drawn += n_seeds * np.arange(rows)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) / n_seeds
