"""The Gaussian posterior of the arms' means r, from totals and winners of unknown noise.

With a the 0/1 vector of the s arms played, the total y has mean a . r, and is taken to have
variance s u. A winner I gives the contrast c = y (e_I - a/s), of mean (diag(a) - a a^T / s) r,
which is taken to have variance v in each of its s - 1 directions. The prior is N(1/2, I/4).

The posterior is factored once in K/4 rounds, so a round costs O(K^2) on average. Then u and v are
set to the mean squared errors of the latest draw of r. The errors of the posterior's mean would
understate them until the rounds far outnumber the arms.
"""

import math
from typing import NamedTuple

import numpy as np

from mset_agents.parts.dense import eliminate, substitute
from mset_agents.parts.records import Record, record
from mset_agents.parts.variates import next_normal
from mset_gym import Feedback, kernel
from mset_gym.arrays import Floats, Keys
from mset_gym.limits import MAX_BATCHED_ARMS, refuse_past

_PRIOR_MEAN, _PRIOR_VARIANCE = 0.5, 0.25
_LEAST_NOISE = 1e-6  # or the prior would be lost in rounding


class Regression(NamedTuple):
    """Sums over all rounds so far, and the posterior as it was last factored.

    Attributes:
        tally: `totals` sums y^2 / s, `contrasts` sums |c|^2, and `freedom` sums s - 1. The last
            two count only rounds with a winner. Each sum of squares starts with one imagined error.
        shares: the sum of a a^T / s, in its lower triangle.
        plays, levels, contrasts: the sums of a, y a / s and c.
        factors: with the precision as L^T D L, its upper triangle holds L^T.
        spreads: the diagonal of D^(-1/2).
    """

    batch: int
    tally: Record
    shares: Floats
    plays: Floats
    levels: Floats
    contrasts: Floats
    factors: Floats
    spreads: Floats
    means: Floats

    @classmethod
    def blank(cls, n_arms: int, m: int) -> "Regression":
        """The prior."""
        advice = "This agent factors a K x K matrix; 'adaptive' keeps none."
        refuse_past("n_arms", n_arms, MAX_BATCHED_ARMS, advice)
        squares = {"totals": _PRIOR_VARIANCE, "contrasts": m * _PRIOR_VARIANCE}
        return cls(
            batch=math.ceil(n_arms / 4),
            tally=record(rounds=0, freedom=0, **squares),
            shares=np.zeros((n_arms, n_arms)),
            plays=np.zeros(n_arms),
            levels=np.zeros(n_arms),
            contrasts=np.zeros(n_arms),
            factors=np.zeros((n_arms, n_arms)),
            spreads=np.full(n_arms, math.sqrt(_PRIOR_VARIANCE)),
            means=np.full(n_arms, _PRIOR_MEAN),
        )


@kernel
def draw_means(fit: Regression, stream: Keys, draw: Floats) -> None:
    """Fill `draw` from the posterior, as its mean plus L^-1 D^(-1/2) z."""
    for arm in range(len(draw)):
        draw[arm] = fit.spreads[arm] * next_normal(stream)
    for arm in range(len(draw)):  # by columns of L, which vectorises where its rows would not
        error, column, later = draw[arm], fit.factors[arm, arm + 1 :], draw[arm + 1 :]
        for n in range(len(later)):
            later[n] -= column[n] * error
        draw[arm] = fit.means[arm] + error


@kernel
def observe_total(fit: Regression, feedback: Feedback, draw: Floats) -> None:
    """Add a round, in which at least one arm was played. `draw` is the latest from `draw_means`."""
    arms, total, tally = feedback.arms, feedback.total, fit.tally[0]
    share, has_winner = 1 / len(arms), feedback.winner < len(draw)
    for n, j in enumerate(arms):
        fit.plays[j] += 1
        fit.levels[j] += total * share
        fit.contrasts[j] += has_winner * total * ((j == feedback.winner) - share)
        for i in arms[: n + 1]:
            fit.shares[np.uint64(max(i, j)), np.uint64(min(i, j))] += share
    tally.rounds += 1
    tally.totals += total * total * share
    tally.contrasts += has_winner * total * total * (1 - share)
    tally.freedom += has_winner * (len(arms) - 1)
    if int(tally.rounds) % fit.batch == 0:
        level_noise, contrast_noise = _noise_around(fit, draw)
        _factor(fit, 1 / level_noise, (tally.freedom > 0) / contrast_noise)


@kernel
def _noise_around(fit: Regression, draw: Floats) -> tuple[float, float]:
    """u and v, were `draw` the true means."""
    tally = fit.tally[0]
    totals, contrasts = tally.totals, tally.contrasts
    for j, mean in enumerate(draw):
        shared = fit.shares[j, j] * mean
        for i in range(j):
            shared += 2 * fit.shares[j, i] * draw[i]
        totals += mean * (shared - 2 * fit.levels[j])
        contrasts += mean * (fit.plays[j] * mean - shared - 2 * fit.contrasts[j])
    level_noise, contrast_noise = totals / (tally.rounds + 1), contrasts / (tally.freedom + 1)
    return max(level_noise, _LEAST_NOISE), max(contrast_noise, _LEAST_NOISE)


@kernel
def _factor(fit: Regression, level_weight: float, contrast_weight: float) -> None:
    factors, means = fit.factors, fit.means
    for j in range(len(means)):
        means[j] = level_weight * fit.levels[j] + contrast_weight * fit.contrasts[j]
        means[j] += _PRIOR_MEAN / _PRIOR_VARIANCE
        for i in range(j + 1):
            factors[j, i] = (level_weight - contrast_weight) * fit.shares[j, i]
        factors[j, j] += contrast_weight * fit.plays[j] + 1 / _PRIOR_VARIANCE
    eliminate(factors, means)
    substitute(factors, means)
    for j in range(len(means)):
        inverse = 1 / factors[j, j]
        fit.spreads[j] = math.sqrt(inverse)
        for i in range(j):
            factors[i, j] = factors[j, i] * inverse
