"""The law p(S) = exp(sum of S's logits) / Z, as a chain of choices, one for each arm.

A set has m arms, or up to `spare` fewer. A state of the chain is (arm, need): the next arm, and how
many places are still open. Sums over sets are kept as logarithms, so logits may be any distance
apart. A row costs O(m (K - m + spare)).
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mset_gym.arrays import Floats
from mset_gym.compiled.jit import entry
from mset_gym.compiled.kernels import kernel


class Moments(NamedTuple):
    """Of a random set, with Y the sum of some weights over its arms."""

    log_z: Floats
    marginals: Floats  # the gradient of ln Z in the logits
    mean: Floats  # of Y
    covariances: Floats  # of each arm's bit with Y: the gradient of `mean` in the logits


def draw(logits: Floats, m: int, spare: int, uniforms: Floats) -> tuple[Floats, Floats]:
    """For each row of `logits`: a set as a 0/1 vector, drawn with its row of `uniforms`; ln Z."""
    sets, log_z = np.zeros(logits.shape), np.empty(logits.shape[:-1])
    rows = _rows(logits, uniforms, sets)
    _compiled_draw()(*rows, log_z.reshape(-1), *_tables(logits, m), spare)
    return sets, log_z


def moments(logits: Floats, m: int, spare: int, weights: Floats) -> Moments:
    """Those of each row of `logits`, under its row of `weights`."""
    log_z, mean = np.empty(logits.shape[:-1]), np.empty(logits.shape[:-1])
    marginals, covariances = np.empty((2, *logits.shape))
    rows = _rows(logits, weights, marginals, covariances)
    _compiled_moments()(*rows, log_z.reshape(-1), mean.reshape(-1), *_tables(logits, m), spare)
    return Moments(log_z, marginals, mean, covariances)


def _rows(*arrays: Floats) -> list[Floats]:
    return [np.ascontiguousarray(array).reshape(-1, array.shape[-1]) for array in arrays]


def _tables(logits: Floats, m: int) -> tuple[Floats, Floats, Floats]:
    n_arms = logits.shape[-1]
    return np.zeros((n_arms, m + 1)), np.zeros((n_arms + 1, m + 1)), np.empty((2, m + 1))


@kernel
def _needs(arm: int, n_arms: int, m: int, spare: int) -> tuple[int, int]:
    """The least and the most that can still be needed at `arm`, leaving aside a need of 0."""
    return max(1, m - arm), min(m, n_arms - arm + spare)


@kernel
def _look_ahead(
    logits: Floats, weights: Floats, takes: Floats, to_come: Floats, log_sums: Floats, spare: int
) -> float:
    """Fill in each state's chance of taking its arm and mean weight to come; give ln Z."""
    n_arms, m = len(logits), len(log_sums) - 1
    log_sums[: spare + 1] = 0.0
    log_sums[spare + 1 :] = -np.inf
    for arm in range(n_arms - 1, -1, -1):
        least, most = _needs(arm, n_arms, m, spare)
        for need in range(most, least - 1, -1):
            taking, passing = logits[arm] + log_sums[need - 1], log_sums[need]
            odds = math.exp(-abs(taking - passing))
            log_sums[need] = max(taking, passing) + math.log(1 + odds)
            take = takes[arm, need] = (1.0 if taking > passing else odds) / (1 + odds)
            if_taken = weights[arm] + to_come[arm + 1, need - 1]
            to_come[arm, need] = take * if_taken + (1 - take) * to_come[arm + 1, need]
    return log_sums[m]


def _draw(
    logits: Floats,
    uniforms: Floats,
    sets: Floats,
    log_z: Floats,
    takes: Floats,
    to_come: Floats,
    scratch: Floats,
    spare: int,
) -> None:
    for row in range(len(logits)):
        log_z[row] = _look_ahead(logits[row], logits[row], takes, to_come, scratch[0], spare)
        need = takes.shape[1] - 1
        for arm in range(len(takes)):
            if uniforms[row, arm] < takes[arm, need]:
                sets[row, arm] = 1
                need -= 1


def _moments(
    logits: Floats,
    weights: Floats,
    marginals: Floats,
    covariances: Floats,
    log_z: Floats,
    means: Floats,
    takes: Floats,
    to_come: Floats,
    scratch: Floats,
    spare: int,
) -> None:
    n_arms, m = len(takes), takes.shape[1] - 1
    chances, so_far = scratch[0], scratch[1]  # P(need), and E[the weight taken so far; need]
    for row in range(len(logits)):
        log_z[row] = _look_ahead(logits[row], weights[row], takes, to_come, scratch[0], spare)
        mean = means[row] = to_come[0, m]
        scratch[:] = 0.0
        chances[m] = 1.0
        for arm in range(n_arms):
            marginal = covariance = 0.0
            least, most = _needs(arm, n_arms, m, spare)
            for need in range(least, most + 1):
                take = takes[arm, need]
                chance = take * chances[need]
                carried = take * so_far[need] + chance * weights[row, arm]
                marginal += chance
                covariance += carried + chance * (to_come[arm + 1, need - 1] - mean)
                chances[need - 1] += chance
                so_far[need - 1] += carried
                chances[need] *= 1 - take
                so_far[need] *= 1 - take
            marginals[row, arm], covariances[row, arm] = marginal, covariance


_ROW, _TABLE = np.empty(0), np.empty((0, 0))


@cache
def _compiled_draw() -> Any:
    return entry(_draw, *[_TABLE] * 3, _ROW, *[_TABLE] * 3, 0)


@cache
def _compiled_moments() -> Any:
    return entry(_moments, *[_TABLE] * 4, _ROW, _ROW, *[_TABLE] * 3, 0)
