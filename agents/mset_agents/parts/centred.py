"""One unbiased estimate of the errors of a forecast, for several kinds of feedback.

Arm i's reward r_i is forecast as a baseline b plus its lead l_i, and the estimate is of
r - b - l. The better the forecast, the lower its variance. With a the 0/1 vector played, x = E[a],
M = E[a a^T], y the total and e = (y - a . l) / m - b, a round's estimate is

    a random arm J:   m (r_J - b - l_J) / x_J for J, and 0 for the others
    the total:        M^-1 a m e
    more than that:   (diag(x) + (kappa - 1) M / m)^-1 (c + kappa e a)

There c compares each played arm with their average: c_i is r_i - y/m, or w ([i is drawn] - 1/m),
less the same for the leads. The weight w is y for a winner, y - m for a loser, and under a
no-purchase weight v0 it is y + v0, or 0 if nothing is bought. In each case
E[c] = (diag(x) - M / m) (r - l), so any kappa is unbiased. The ratio of the noise in c to the noise
in e is used, which leans on whichever is quieter.

While x, l and kappa stay the same, so do the matrices. So a batch of rounds adds up its sparse
right-hand sides, in O(m) each, and solves once.
"""

from typing import NamedTuple

import numpy as np

from mset_agents.parts.layers import Layers, solve
from mset_agents.parts.records import Record, record
from mset_gym import Feedback, Problem, kernel, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats

_BASELINE_RATE = 0.025
_NOISE_KEPT = 0.98  # from one batch to the next
_LEAST_NOISE = 1e-30
_MOST_KAPPA = 100.0
_FIXED_FIELDS = len(Feedback._fields)


class Estimator(NamedTuple):
    """The forecast, and the batch so far.

    Attributes:
        errors: the sum of the batch's right-hand sides, and once it is closed, of its estimates.
        leads: l. Its owner may change it between batches.
        tally: b, kappa, the fading sums of the noise in e and in c, and the matrix to solve with,
            which is single diag(x) + joint M.
        no_purchase: v0, or 0 if `chosen` follows another law and so must not be read.
    """

    errors: Floats
    leads: Floats
    tally: Record
    no_purchase: float

    @classmethod
    def blank(cls, problem: Problem) -> "Estimator":
        """An estimator that has seen nothing."""
        is_logit = problem.choice == parts.NoPurchase.name and "chosen" in problem.feedback
        noise = {"level_noise": _LEAST_NOISE, "contrast_noise": _LEAST_NOISE}
        return cls(
            errors=np.zeros(problem.n_arms),
            leads=np.zeros(problem.n_arms),
            tally=record(baseline=0, kappa=1, single=1, joint=0, **noise),
            no_purchase=problem.options["no_purchase"] if is_logit else 0.0,
        )


@kernel
def observe(estimator: Estimator, feedback: AnyFeedback, t: float) -> None:
    """Add round t = 1, 2, ... to the batch. The first only sets the baseline."""
    errors, leads, tally = estimator.errors, estimator.leads, estimator.tally[0]
    m = len(feedback.arms)
    if feedback.sampled_arm < len(errors):
        excess = feedback.sampled_reward - leads[feedback.sampled_arm] - tally.baseline
        errors[feedback.sampled_arm] += (t > 1) * m * excess
    else:
        total, lead = 0.0 if len(feedback.rewards) else feedback.total, 0.0
        for reward in feedback.rewards:
            total += reward
        for arm in feedback.arms:
            lead += leads[np.uint64(arm)]
        excess = (total - lead) / m - tally.baseline
        if t > 1:
            _observe_set(estimator, feedback, total, lead, excess)
    tally.baseline += max(1 / t, _BASELINE_RATE) * excess


@kernel
def close_batch(estimator: Estimator, layers: Layers, marginals: Floats) -> None:
    """Turn `errors` into the sum of the estimates of a batch that was drawn from `layers`."""
    tally = estimator.tally[0]
    solve(layers, marginals, tally.single, tally.joint, estimator.errors)
    tally.kappa = min(max(tally.contrast_noise / tally.level_noise, 1 / _MOST_KAPPA), _MOST_KAPPA)
    tally.level_noise = max(_NOISE_KEPT * tally.level_noise, _LEAST_NOISE)
    tally.contrast_noise = max(_NOISE_KEPT * tally.contrast_noise, _LEAST_NOISE)


@kernel
def _observe_set(
    estimator: Estimator, feedback: AnyFeedback, total: float, lead: float, excess: float
) -> None:
    """`lead` is the sum of the played arms' leads, and `excess` is e."""
    errors, tally, m = estimator.errors, estimator.tally[0], len(feedback.arms)
    drawn, weight = _draw_in(estimator, feedback, total)
    if not (len(feedback.rewards) or drawn < len(errors) or estimator.no_purchase):
        for arm in feedback.arms:
            errors[np.uint64(arm)] += m * excess
        tally.single, tally.joint = 0.0, 1.0
        return
    average, level, squares = (weight - lead) / m, tally.kappa * excess, 0.0
    for n, arm in enumerate(feedback.arms):
        credit = feedback.rewards[n] if len(feedback.rewards) else weight * (arm == drawn)
        contrast = credit - estimator.leads[np.uint64(arm)] - average
        squares += contrast * contrast
        errors[np.uint64(arm)] += contrast + level
    tally.level_noise += m * excess * excess
    tally.contrast_noise += squares / max(m - 1, 1)
    tally.single, tally.joint = 1.0, (tally.kappa - 1) / m


@kernel
def _draw_in(estimator: Estimator, feedback: AnyFeedback, total: float) -> tuple[int, float]:
    """The arm drawn, or K, and w."""
    none = len(estimator.errors)
    if len(feedback.rewards) or feedback.winner < none:
        return feedback.winner, total
    if len(feedback) > _FIXED_FIELDS:  # settled as it compiles, so a plain Feedback will do too
        if feedback.loser < none:
            return feedback.loser, total - len(feedback.arms)
        if estimator.no_purchase and feedback.chosen < none:
            return feedback.chosen, total + estimator.no_purchase
    return none, 0.0
