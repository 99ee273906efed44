"""The recommended agent: one learner for six feedback models, which tunes itself as it goes."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mset_agents.parts.leads import Belief, absorb, drift_of, forget, shrink
from mset_agents.parts.projections import balancing, sums_of
from mset_agents.parts.ranges import rate
from mset_agents.parts.records import Record, record
from mset_agents.parts.residuals import Residuals, close_batch, observe
from mset_agents.parts.shuffled import Shuffled, draw_shuffled, lay_out
from mset_gym import CompiledAgent, Problem, kernel
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.options import flag

# Fitted on half of the bank in mset_gym/studies/bank: see docs/tuned-rivals.md.
_BOLDNESS, _EXPLORATION = 2.0, 0.01
_DRIFT, _TRACKING_DRIFT = 0.012, 2.0
_DRIFT_EXPLORATION = 15.0
_TAIL = 0.45  # the weight of z^3 in the link, which grows with K/m as more arms share the tail
_FORESIGHT, _SUSPECT_Z = 8.0, 2.4  # a suspect's trend, times the first, would cross the bar
_BATCH = 0.12  # a batch has about this times sqrt(t K / m) rounds
_LEAST_FLOOR = 1e-8
_LEAST_BOLDNESS = 1e-12  # at 0, no bar could make the marginals sum to m


class State(NamedTuple):
    """All that `Adaptive` keeps.

    Attributes:
        tally: the rounds so far, those at which this batch began and will end, the bar, and
            whether `sampler` has the present marginals.
        scales: the factor from each arm's lead over the bar to its z.
        slopes: scratch.
    """

    boldness: float
    exploration: float
    drift: float
    tail: float
    tally: Record
    marginals: Floats
    scales: Floats
    slopes: Floats
    belief: Belief
    batch: Residuals
    sampler: Shuffled


class Adaptive(CompiledAgent):
    """Plays each arm about as often as it may be among the best, and notices when rewards change.

    It keeps a Gaussian belief about each arm's lead over the others. With z the number of standard
    deviations by which a lead passes a bar, times `boldness`, the arm's marginal is an S-shaped
    function of z whose tails fall like z^-6. The bar makes the marginals sum to m. An arm whose
    recent surprises point across the bar is played, or left out, more often until that is settled.

    It needs neither T nor the scale of the rewards, and costs O(m log K) a round on average. It
    reads `chosen` only under the no-purchase law, and beside any other uses the total alone.

    Args:
        tracking: expect the best set to change, and do not wait for signs of it.
        boldness: the factor on z; by default 2.
        exploration: in round t, marginals stay at least this times sqrt(m (1 - m/K) / (Kt)) away
            from 0 and 1, and further while rewards drift; by default 0.01.
    """

    reads: ClassVar[tuple[tuple[str, ...], ...]] = (
        ("total",),
        ("total", "winner"),
        ("total", "loser"),
        ("total", "chosen"),
        ("rewards",),
        ("sampled_arm", "sampled_reward"),
    )
    guarantee = "None: its constants were chosen by experiment."

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        tracking: bool = False,
        boldness: float | None = None,
        exploration: float | None = None,
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m = problem.n_arms, problem.m
        self.state = State(
            boldness=max(rate("boldness", boldness, _BOLDNESS, high=1e6), _LEAST_BOLDNESS),
            exploration=rate("exploration", exploration, _EXPLORATION),
            drift=_TRACKING_DRIFT if flag("tracking", tracking) else _DRIFT,
            tail=_TAIL * (n_arms / min(m, n_arms - m)) ** 0.25,
            tally=record(rounds=0, began=1, ends=_end_of(1, n_arms, m), bar=0, is_laid_out=0),
            marginals=np.full(n_arms, m / n_arms),
            scales=np.zeros(n_arms),
            slopes=np.zeros(n_arms),
            belief=Belief.blank(n_arms),
            batch=Residuals.blank(problem),
            sampler=Shuffled.blank(n_arms, m),
        )

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return self.state.marginals.copy()

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        if not state.tally[0].is_laid_out:
            lay_out(state.sampler, state.marginals, stream)
            state.tally[0].is_laid_out = 1
        draw_shuffled(state.sampler, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: AnyFeedback) -> None:
        tally = state.tally[0]
        tally.rounds += 1
        observe(state.batch, feedback, state.belief.leads, tally.rounds)
        if tally.rounds == tally.ends:
            _end_batch(state, len(feedback.arms))


def _end_of(t: float, n_arms: int, m: int) -> float:
    """The last round of the batch that follows round t."""
    return t + 1 + math.floor(_BATCH * math.sqrt(t * n_arms / m))


_batch_end = kernel(_end_of)


@kernel
def _end_batch(state: State, m: int) -> None:
    tally, belief, batch, n_arms = state.tally[0], state.belief, state.batch, len(state.marginals)
    t, length = tally.rounds, tally.rounds - tally.began
    noise, reward_noise = close_batch(batch, state.marginals, m, length, t)
    jump = absorb(belief, batch.scores, batch.evidence, noise)
    drift = state.drift + drift_of(belief)
    forget(belief, jump, drift, length / t)
    shrink(belief, noise, reward_noise, state.marginals, m)

    _set_scales(state, noise)
    # Leads are only measured against each other, so under drift they need more links to the rest.
    floor = state.exploration * (1 + _DRIFT_EXPLORATION * drift)
    floor = max(floor * math.sqrt(m * (1 - m / n_arms) / (n_arms * t)), _LEAST_FLOOR)
    floor = min(floor, min(m, n_arms - m) / (2 * n_arms))
    unit = math.sqrt(noise / belief.tally[0].prior)
    tally.bar -= unit * _balance(m, state, unit, floor)
    tally.began, tally.ends, tally.is_laid_out = t, _batch_end(t, n_arms, m), 0


@kernel
def _set_scales(state: State, noise: float) -> None:
    belief, bar = state.belief, state.tally[0].bar
    prior, factor = belief.tally[0].prior, state.boldness / math.sqrt(noise)
    for arm in range(len(state.scales)):
        scale, above = factor * math.sqrt(belief.evidence[arm] + prior), belief.leads[arm] - bar
        is_suspect = above * (above + _FORESIGHT * belief.trends[arm]) < 0
        state.scales[arm] = min(scale, _SUSPECT_Z / abs(above)) if is_suspect else scale


@kernel
def _set_marginals(shift: float, state: State, unit: float, floor: float) -> tuple[float, float]:
    """Set them for a bar that is `shift` units lower. Return their sum, and its slope in that."""
    leads, bar = state.belief.leads, state.tally[0].bar
    for arm in range(len(leads)):
        z = (leads[arm] - bar + shift * unit) * state.scales[arm]
        curved = z * (1 + state.tail * z * z)
        root = 1 / math.sqrt(4 + curved * curved)
        state.marginals[arm] = 0.5 + (0.5 - floor) * curved * root
        state.slopes[arm] = root * root * root * (1 + 3 * state.tail * z * z) * state.scales[arm]
    total, slope = sums_of(state.marginals, state.slopes)
    return total, slope * 4 * (0.5 - floor) * unit


_balance = balancing(_set_marginals)
