"""The recommended agent: one learner for six feedback models, which tunes itself as it goes."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mset_agents.parts.centred import Estimator, close_batch, observe
from mset_agents.parts.layers import Layers, decompose, draw_layered
from mset_agents.parts.projections import Point, projection
from mset_agents.parts.ranges import rate
from mset_agents.parts.records import Record, record
from mset_gym import CompiledAgent, Problem, kernel
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.options import flag

# Fitted on half of the bank in mset_gym/studies/bank.py: see docs/tuned-rivals.md.
_BOLDNESS, _TRACKING_BOLDNESS, _EXPLORATION = 4.0, 8.0, 0.15
_MIXING, _FADING = 0.07, 0.6  # over t: the shares by which x nears uniform, and the duals shrink
_LEAD_WEIGHT, _LEAD_PRIOR, _LEAD_MEMORY = 2.4, 60.0, 400.0  # the last two count rounds of w = 1
_LONGEST_NOISE_STEP, _LONGEST_RETURN = 1.9, 0.65  # in the local norm
_LEAST_VARIATION, _LEAST_FLOOR = 1e-30, 1e-8


class State(NamedTuple):
    """All that `Adaptive` keeps.

    Attributes:
        tally: the rounds so far, those at which this batch began and will end, V and Z.
        evidence: each arm's sum of w over the rounds that its lead is an average of.
    """

    boldness: float
    exploration: float
    mixing: float
    tally: Record
    point: Point
    layers: Layers
    estimator: Estimator
    evidence: Floats


def _dual_of(x: float) -> float:
    """The gradient of the regulariser, -2 sqrt(x (1 - x))."""
    return (2 * x - 1) / math.sqrt(x * (1 - x))


@kernel
def _link(dual: float, guess: float) -> tuple[float, float]:
    """The inverse of `_dual_of`, and its slope."""
    root = 1 / math.sqrt(4 + dual * dual)
    return 0.5 + 0.5 * dual * root, 2 * root * root * root


def _batch_after(t: int, n_arms: int, m: int) -> int:
    """The rounds in the next batch: K/m, or 8 if that is more. The first few are shorter."""
    full = max(n_arms // m, 8)
    return min(full, max(t // 2, full // 8))


_dual, _batch_length, _project = kernel(_dual_of), kernel(_batch_after), projection(_link)


class Adaptive(CompiledAgent):
    """Mirror ascent whose rates follow the noise it meets. It needs no T. O(m log K) a round.

    It keeps marginals x under the regulariser -2 sum sqrt(w_i), where w = x (1 - x), and holds them
    for batches of K/m rounds. Each arm has a running average of its lead over the others. A step
    follows those leads and g, an unbiased estimate of their errors in the batch.

    V sums the variation sum w_i^(3/2) g_i^2, Z is the largest w_i g_i^2, and both fade like 1/t.
    With u = m (1 - m/K), the rate is 1 / sqrt(V / (u boldness^2) + Z / 1.9^2), and in round t,
    x stays at least exploration sqrt(u / (Kt)) away from 0 and 1.

    It reads `chosen` only under the no-purchase law, and beside any other uses the total alone.

    Args:
        tracking: follow a best set that changes, at some cost when it does not. Round t then
            moves x a share 1/t of the way to uniform, not 0.07/t, and `boldness` starts higher.
        boldness: the factor in the rate; by default 4, or 8 with `tracking`.
        exploration: the factor in the distance from 0 and 1; by default 0.15.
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
        tracking = flag("tracking", tracking)
        usual = _TRACKING_BOLDNESS if tracking else _BOLDNESS
        boldness = rate("boldness", boldness, usual, high=1e6)
        exploration = rate("exploration", exploration, _EXPLORATION)
        spread, first_end = math.sqrt(m * (1 - m / n_arms)), 1 + _batch_after(1, n_arms, m)
        self.state = State(
            boldness=boldness * spread,
            exploration=exploration * spread,
            mixing=1.0 if tracking else _MIXING,
            tally=record(rounds=0, began=1, ends=first_end, variation=0, peak=0),
            point=Point.uniform(n_arms, m, _dual_of(m / n_arms)),
            layers=Layers.uniform(n_arms, m),
            estimator=Estimator.blank(problem),
            evidence=np.zeros(n_arms),
        )

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return self.state.point.marginals.copy()

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        draw_layered(state.layers, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: AnyFeedback) -> None:
        tally = state.tally[0]
        tally.rounds += 1
        observe(state.estimator, feedback, tally.rounds)
        if tally.rounds == tally.ends:
            _end_batch(state, len(feedback.arms))


@kernel
def _end_batch(state: State, m: int) -> None:
    point, tally, n_arms = state.point, state.tally[0], len(state.point.marginals)
    t, length = tally.rounds, tally.rounds - tally.began
    close_batch(state.estimator, state.layers, point.marginals)
    _centre(state.estimator, point.marginals)
    _step(state, _rate(state, 1 - length / t), length, m)

    floor = max(state.exploration / math.sqrt(n_arms * t), _LEAST_FLOOR)
    low = _dual(min(floor, min(m, n_arms - m) / (2 * n_arms)))
    _project(point, m, low, -low)
    decompose(state.layers, point.marginals, m)
    tally.began, tally.ends = t, t + _batch_length(int(t), n_arms, m)


@kernel
def _centre(estimator: Estimator, marginals: Floats) -> None:
    """Take out of the errors and the leads the common part, which the projection would undo."""
    weights = error = lead = 0.0
    for arm, x in enumerate(marginals):
        weights += x * (1 - x)
        error += x * (1 - x) * estimator.errors[arm]
        lead += x * (1 - x) * estimator.leads[arm]
    error, lead = error / weights, lead / weights
    for arm in range(len(marginals)):
        estimator.errors[arm] -= error
        estimator.leads[arm] -= lead
    estimator.tally[0].baseline += lead


@kernel
def _rate(state: State, kept: float) -> float:
    """Add the batch to V and Z, of which a share `kept` remains, and return the learning rate."""
    tally = state.tally[0]
    variation, peak = kept * tally.variation, kept * tally.peak
    for arm, x in enumerate(state.point.marginals):
        weight, error = x * (1 - x), state.estimator.errors[arm]
        variation += math.sqrt(weight) * (weight * error * error)
        peak = max(peak, weight * error * error)
    tally.variation, tally.peak = variation, peak
    relative = state.boldness / _LONGEST_NOISE_STEP
    return state.boldness / math.sqrt(max(variation + relative * relative * peak, _LEAST_VARIATION))


@kernel
def _step(state: State, eta: float, length: float, m: int) -> None:
    """Move the duals and the leads by a batch of this length, and clear its errors."""
    errors, leads = state.estimator.errors, state.estimator.leads
    share, uniform = length / state.tally[0].rounds, m / len(leads)
    prior = _LEAD_PRIOR + m  # under m/2, the leads' errors would feed on each other
    for arm, x in enumerate(state.point.marginals):
        weight, dual = x * (1 - x), _dual(x + state.mixing * share * (uniform - x))
        step = eta * (errors[arm] + _LEAD_WEIGHT * length * leads[arm])
        # One lucky reward must not throw an arm from far out to the other end.
        longest = _LONGEST_RETURN / math.sqrt(weight)
        step = min(max(step, -longest), longest) if step * dual < 0 else step
        state.point.duals[arm] = (1 - _FADING * share) * dual + step
        evidence = state.evidence[arm] = min(state.evidence[arm], _LEAD_MEMORY) + length * weight
        lead = leads[arm] + weight * errors[arm] / (prior + evidence)
        leads[arm], errors[arm] = min(max(lead, -1.0), 1.0), 0.0
