"""Hybrid, the best-of-both-worlds semi-bandit agent of Zimmert, Luo and Wei (2019)."""

import math
from typing import NamedTuple

import numpy as np

from mset_agents.parts.estimators import loss_estimate
from mset_agents.parts.projections import Point, projection
from mset_agents.parts.ranges import rate
from mset_agents.parts.systematic import draw_systematic
from mset_gym import CompiledAgent, Feedback, Problem, kernel
from mset_gym.arrays import Floats, Ints, Keys

_LOWEST_DUAL = -1e50  # x = 10^-101


class State(NamedTuple):
    boldness: float
    gamma: float
    round: Floats
    point: Point  # its duals are a constant less boldness L / sqrt(t)


@kernel
def _link(dual: float, guess: float, gamma: float) -> tuple[float, float]:
    """Solve -1 / (2 sqrt(x)) - gamma ln(1 - x) = dual, by Newton's method in s = -ln(1 - x).

    The left side is concave in s, so after one step the search climbs straight to the root.
    """
    reach = 1 + abs(dual)
    least = 0.25 / (reach * reach)
    x = min(max(guess, least), 1 - 1e-16)
    s = -math.log1p(-x)
    while True:
        half_root = 0.5 / math.sqrt(x)
        rise = gamma + half_root * (1 - x) / (2 * x)
        step = (dual + half_root - gamma * s) / rise
        if not abs(step) > 1e-7 * min(s, 1.0) + 1e-15 * s:  # the next would be lost in rounding
            return x + (1 - x) * step, (1 - x) / rise
        s = max(s + step, least)
        x = -math.expm1(-s)


_project = projection(_link)


class Hybrid(CompiledAgent):
    """Follows the regularised leader, from every played reward. It needs no T. O(K) a round.

    In round t, x minimises boldness <L, x> + sqrt(t) sum(-sqrt(x_i) + gamma (1 - x_i) ln(1 - x_i)).
    It plays a set with marginals x, and adds 2 (1 - r_i) / x_i to L_i for each played arm.

    Args:
        boldness: a factor on the learning rate 1 / sqrt(t); by default 1.
        gamma: the weight of the second term; by default min(1, 1 / sqrt(ln(K / (K - m)))).
    """

    reads = (("rewards",),)
    guarantee = "O(sqrt(mKT)) for m <= K/2, and O(log T) when rewards are i.i.d. with one best set."

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        boldness: float | None = None,
        gamma: float | None = None,
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m = problem.n_arms, problem.m
        boldness = rate("boldness", boldness, 1, high=100)
        surplus = math.log(n_arms / (n_arms - m))
        gamma = rate("gamma", gamma, min(1, 1 / math.sqrt(surplus)), low=0.01, high=1)
        point = Point.uniform(n_arms, m, dual=gamma * surplus - math.sqrt(n_arms / m) / 2)
        self.state = State(boldness, gamma, np.ones(1), point)

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return self.state.point.marginals.copy()

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        draw_systematic(state.point.marginals, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        point, t = state.point, state.round[0]
        centre = _centre(point)
        for arm in range(len(point.duals)):
            point.duals[arm] = centre + (point.duals[arm] - centre) * math.sqrt(t / (t + 1))
        for n, arm in enumerate(feedback.arms):
            loss = 2 * loss_estimate(feedback.rewards[n], point.marginals[arm])
            point.duals[arm] -= state.boldness / math.sqrt(t + 1) * loss
        _project(point, len(feedback.arms), _LOWEST_DUAL, math.inf, state.gamma)
        state.round[0] = t + 1


@kernel
def _centre(point: Point) -> float:
    """The dual about which shrinking barely moves the sum of x, so that the search starts close."""
    weights = weighted = 0.0
    for arm, slope in enumerate(point.slopes):
        weights += slope
        weighted += slope * point.duals[arm]
    return weighted / weights
