"""A belief about each arm's lead over the others, which notices when the leads change.

It is a Kalman filter for each arm. With N the arm's evidence and v the noise of a unit of it, the
lead is the mean of what was seen, shrunk towards the other arms' as if by P more units. So its
variance is v / (N + P). The prior P is fitted to the spread of the leads (empirical Bayes).

An arm's trend is a short average of its surprises. The part of a squared trend that chance does
not explain is taken as a change in all arms, and widens all beliefs at once. Such alarms also add
up, and while they keep coming, the leads are taken to drift. Alarms fade like 1/t.
"""

from typing import NamedTuple

import numpy as np

from mset_agents.parts.records import Record, record
from mset_gym import kernel
from mset_gym.arrays import Floats

# These and the constants of `adaptive` were fitted together: see docs/tuned-rivals.md.
_LEAST_PRIOR, _FIRST_PRIOR = 4.5, 45.0
_LEAST_SPREAD = 0.01  # of the leads, as a share of a reward's variance
_PLAYED_SPREAD, _MOST_WIDENING = 0.25, 3.0  # the first puts played arms two deviations out
_TREND_RATE = 2.0  # over that of the lead
_ALARM, _LEAST_WOBBLE = 3.3, 1.25  # the latter in variances of the lead
_JUMP = 3.0  # the variance added for each unit of a squared trend past its alarm
_MOST_DRIFT, _HALF_DRIFT_ALARMS = 9.0, 0.45
_FADING = 0.3  # over t: the share of evidence lost in a round, so that a bad start passes
_TINY = 1e-9


class Belief(NamedTuple):
    """An entry for each arm, then P and the sum of the alarms.

    Attributes:
        sums: N times the unshrunk lead.
        wobbles: the variance that the trend would have if its steps were independent.
    """

    leads: Floats
    evidence: Floats
    sums: Floats
    trends: Floats
    wobbles: Floats
    tally: Record

    @classmethod
    def blank(cls, n_arms: int) -> "Belief":
        """No arm leads."""
        arrays = [np.zeros(n_arms) for _ in cls._fields[:-1]]
        return cls._make([*arrays, record(prior=_LEAST_PRIOR + _FIRST_PRIOR, alarms=0)])


@kernel
def absorb(belief: Belief, scores: Floats, gains: Floats, noise: float) -> float:
    """Move a batch's scores and evidence into the belief. Return the variance of any jump, over v.

    A trend is judged by its own steps, so neither a noisy arm nor one huge reward is an alarm.
    """
    prior, weight, jump, alarm = belief.tally[0].prior, _TINY, 0.0, 0.0
    for arm in range(len(scores)):
        gain, known = gains[arm], belief.evidence[arm] + prior
        seen = scores[arm] + gain * belief.leads[arm]
        scores[arm] = gains[arm] = 0.0
        belief.evidence[arm] += gain
        belief.sums[arm] += seen
        unshrunk = belief.sums[arm] / (belief.evidence[arm] + _TINY)

        rate = _TREND_RATE / (known + _TREND_RATE * gain)
        step = rate * (seen - gain * (unshrunk + belief.trends[arm]))
        trend = belief.trends[arm] = belief.trends[arm] + step
        kept = 1 - rate * gain
        wobble = belief.wobbles[arm] = kept * kept * belief.wobbles[arm] + step * step
        by_chance = _ALARM * max(wobble, _LEAST_WOBBLE * noise / known)
        excess = rate * gain * gain * max(trend * trend - by_chance, 0.0)
        weight, jump, alarm = weight + gain, jump + excess, alarm + excess / by_chance
    belief.tally[0].alarms += alarm / weight
    return _JUMP * jump / (weight * noise)


@kernel
def drift_of(belief: Belief) -> float:
    """The variance that the leads seem to gain, over the prior's, as t grows by a factor of e."""
    alarms = belief.tally[0].alarms
    return _MOST_DRIFT * alarms**2 / (alarms**2 + _HALF_DRIFT_ALARMS**2)


@kernel
def forget(belief: Belief, jump: float, drift: float, share: float) -> None:
    """Widen the beliefs after a batch that was this share of all rounds so far."""
    tally = belief.tally[0]
    widening = jump + share * drift / tally.prior
    for arm in range(len(belief.leads)):
        kept = (1 - _FADING * share) / (1 + widening * belief.evidence[arm])
        belief.evidence[arm] *= kept
        belief.sums[arm] *= kept
    tally.alarms *= 1 - share


@kernel
def shrink(belief: Belief, noise: float, reward_noise: float, marginals: Floats, m: int) -> None:
    """Set the leads, and take one step of MacKay's iteration for the prior.

    A catalogue's best arms lie further out than a Gaussian expects, which would end the search too
    soon. So the prior is widened towards the arms that are played. Unbounded, that would feed on
    itself: a wide prior flatters lucky arms, which are then played.
    """
    prior, measured, mean, squares, played = belief.tally[0].prior, _TINY, 0.0, 0.0, 0.0
    for arm in range(len(belief.leads)):
        variance = 1 / (belief.evidence[arm] + prior)
        measured += variance * belief.evidence[arm]
        mean += variance * belief.sums[arm]
    mean /= measured
    for arm in range(len(belief.leads)):
        above = (belief.sums[arm] - mean * belief.evidence[arm]) / (belief.evidence[arm] + prior)
        belief.leads[arm] = mean + above
        squares += above * above
        played += marginals[arm] * above * above
    spread = (squares + noise / _FIRST_PRIOR) / (measured + 1)
    widened = min(_PLAYED_SPREAD * played / m, _MOST_WIDENING * spread)
    spread = max(spread, widened, _LEAST_SPREAD * reward_noise)
    belief.tally[0].prior = _LEAST_PRIOR + noise / spread
