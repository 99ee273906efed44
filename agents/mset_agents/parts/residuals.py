"""What a batch of rounds says about the errors of a forecast, under several kinds of feedback.

Arm i's reward r_i is forecast as a baseline b plus its lead l_i. With a the 0/1 vector played,
x = E[a] and y the total, a round gives up to two residuals.

    the level:      e = y - a . l - m b
    the contrasts:  c_i = d_i less the mean of d_j over the other played arms

Here d_i is r_i - l_i if rewards are shown, and w [i is drawn] - l_i if an arm is drawn. The weight
w is y for a winner, and y - m for a loser. Under a no-purchase weight v0 it is y + v0, or 0 if
nothing is bought. Either way, d_i has the mean r_i - l_i, up to a shift that c removes. A sampled
arm counts as a set of one.

With a share k on the contrasts, arm i gains

    the score       k a_i c_i + (1 - k) (a_i - x_i) e
    the evidence    k a_i     + (1 - k) (a_i - x_i)^2

Up to the noise, these are the slope and the curvature in l_i of a Gaussian log-likelihood. A shift
of all rewards changes neither mean, so seasons do not mislead. The share k follows the noise seen
in e and in c, and leans on whichever is quieter.
"""

from typing import NamedTuple

import numpy as np

from mset_agents.parts.records import Record, record
from mset_gym import Feedback, Problem, kernel, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats

_BASELINE_RATE = 0.035
_LEAST_NOISE = 1e-30
_MOST_QUIET = 100.0  # contrasts may seem free of noise, as when the first rewards are all 1
_FIXED_FIELDS = len(Feedback._fields)


class Residuals(NamedTuple):
    """The batch so far.

    Attributes:
        scores, evidence: each arm's sums of k c + (1 - k) e and of a, until the batch is closed.
        tally: b, k, the batch's sum of (1 - k) e, and all rounds' sums of e^2 and of the mean c^2.
        no_purchase: v0, or 0 if `chosen` follows another law and so must not be read.
    """

    scores: Floats
    evidence: Floats
    tally: Record
    is_sampled: bool
    has_contrasts: bool
    no_purchase: float

    @classmethod
    def blank(cls, problem: Problem) -> "Residuals":
        """Before any round. Until their noise is known, contrasts have no share."""
        shown = set(problem.feedback)
        is_sampled = {"sampled_arm", "sampled_reward"} <= shown and "rewards" not in shown
        is_logit = problem.choice == parts.NoPurchase.name and "chosen" in shown
        compares = is_logit or not shown.isdisjoint({"rewards", "winner", "loser"})
        return cls(
            scores=np.zeros(problem.n_arms),
            evidence=np.zeros(problem.n_arms),
            tally=record(baseline=0, share=0, levels=0, level_noise=0, contrast_noise=0),
            is_sampled=is_sampled,
            has_contrasts=compares and problem.m > 1 and not is_sampled,
            no_purchase=problem.options["no_purchase"] if is_logit else 0.0,
        )


@kernel
def observe(batch: Residuals, feedback: AnyFeedback, leads: Floats, t: float) -> None:
    """Add round t = 1, 2, ... to the batch. The first only sets the baseline."""
    tally, size = batch.tally[0], 1 if batch.is_sampled else len(feedback.arms)
    if batch.is_sampled:
        total, lead = feedback.sampled_reward, leads[feedback.sampled_arm]
    else:
        total, lead = 0.0 if len(feedback.rewards) else feedback.total, 0.0
        for reward in feedback.rewards:
            total += reward
        for arm in feedback.arms:
            lead += leads[np.uint64(arm)]
    level = total - lead - size * tally.baseline
    tally.baseline += max(1 / t, _BASELINE_RATE) / size * level
    if t == 1:
        return
    tally.level_noise += level * level
    level *= 1 - tally.share
    tally.levels += level
    if batch.is_sampled:
        _credit(batch, feedback.sampled_arm, level)
    elif not batch.has_contrasts:
        for arm in feedback.arms:
            _credit(batch, arm, level)
    else:
        drawn, weight = _draw_in(batch, feedback, total)
        mean, others, squares = (weight - lead) / size, size / (size - 1), 0.0
        for n, arm in enumerate(feedback.arms):
            reward = feedback.rewards[n] if len(feedback.rewards) else weight * (arm == drawn)
            contrast = others * (reward - leads[np.uint64(arm)] - mean)
            squares += contrast * contrast
            _credit(batch, arm, tally.share * contrast + level)
        tally.contrast_noise += squares / size


@kernel
def close_batch(
    batch: Residuals, marginals: Floats, m: int, length: float, t: float
) -> tuple[float, float]:
    """Finish the scores and evidence of a batch that ends in round t, and return two variances.

    They are that of a score for each unit of evidence, and that of the level for each arm in it.
    """
    tally, seen = batch.tally[0], 1 / m if batch.is_sampled else 1.0
    for arm in range(len(marginals)):
        x, plays = seen * marginals[arm], batch.evidence[arm]
        batch.scores[arm] -= x * tally.levels
        batch.evidence[arm] = plays + (1 - tally.share) * x * (length * x - 2 * plays)
    level_noise, tally.levels = max(tally.level_noise, _LEAST_NOISE), 0.0
    contrast_noise = max(tally.contrast_noise, level_noise / (_MOST_QUIET * m))
    tally.share = batch.has_contrasts * level_noise / (level_noise + contrast_noise)
    variance = level_noise / (t - 1)
    return (1 - tally.share) * variance, variance / (seen * m)


@kernel
def _credit(batch: Residuals, arm: int, score: float) -> None:
    batch.scores[np.uint64(arm)] += score
    batch.evidence[np.uint64(arm)] += 1


@kernel
def _draw_in(batch: Residuals, feedback: AnyFeedback, total: float) -> tuple[int, float]:
    """The arm drawn, or K, and w."""
    none = len(batch.scores)
    if len(feedback.rewards) or feedback.winner < none:
        return feedback.winner, total
    if len(feedback) > _FIXED_FIELDS:  # settled as it compiles, so a plain Feedback will do too
        if feedback.loser < none:
            return feedback.loser, total - len(feedback.arms)
        if batch.no_purchase and feedback.chosen < none:
            return feedback.chosen, total + batch.no_purchase
    return none, 0.0
