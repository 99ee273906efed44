"""EXP2 with John's exploration, the paper's full-bandit agent (Bubeck et al., 2012)."""

import math
from typing import NamedTuple

import numpy as np

from mset_agents.parts.dense import blank_matrix, eliminate, substitute
from mset_agents.parts.marginals import mixed_with_uniform, product_marginals
from mset_agents.parts.product import Product, add_score, draw_product, pair_marginals, refresh
from mset_agents.parts.ranges import rate
from mset_agents.parts.subsets import blank_marks, draw_uniform
from mset_gym import CompiledAgent, Feedback, Problem, kernel, next_uniform
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.parts.numbering import log_set_count

_LEAST_GAMMA = 1e-6  # exploration is what keeps M invertible


class State(NamedTuple):
    eta: float
    gamma: float
    sets: Product
    moments: Floats
    estimate: Floats
    scratch: Floats
    marks: Keys


class Exp2(CompiledAgent):
    """Exponential weights over all sets, from the total alone. O(K^3) a round.

    It plays a uniform set with probability gamma, and otherwise S with probability proportional
    to exp(eta sum_{i in S} G_i). With a the 0/1 vector played and M = E[a a^T], it adds
    M^-1 a total to G.

    Args:
        eta: the learning rate; by default gamma / (mK).
        gamma: the chance of a uniform set; by default min(1/2, sqrt(K ln C(K, m) / (3T))).
    """

    reads = (("total",),)
    guarantee = "2m sqrt(3KT ln C(K, m)), under the sum utility."

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        eta: float | None = None,
        gamma: float | None = None,
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m = problem.n_arms, problem.m
        tuned = math.sqrt(n_arms * log_set_count(n_arms, m) / (3 * problem.horizon))
        gamma = rate("gamma", gamma, min(0.5, tuned), low=_LEAST_GAMMA, high=1)
        self.state = State(
            eta=rate("eta", eta, gamma / (m * n_arms)),
            gamma=gamma,
            moments=blank_matrix(n_arms),
            sets=Product.uniform(n_arms, m),
            estimate=np.zeros(n_arms),
            scratch=np.zeros((m + 1, n_arms + 1)),
            marks=blank_marks(n_arms),
        )

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        state = self.state
        return mixed_with_uniform(product_marginals(state.sets), state.gamma, self.problem.m)

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        if next_uniform(stream) < state.gamma:
            draw_uniform(state.marks, len(state.estimate), stream, arms)
        else:
            refresh(state.sets)
            draw_product(state.sets, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        moments, estimate = state.moments, state.estimate
        refresh(state.sets)
        pair_marginals(state.sets, state.scratch, moments)
        _mix_in_uniform(moments, state.gamma, len(feedback.arms))
        for arm in range(len(estimate)):
            estimate[arm] = 0.0
        for arm in feedback.arms:
            estimate[arm] = feedback.total
        eliminate(moments, estimate)
        substitute(moments, estimate)
        for arm in range(len(estimate)):
            add_score(state.sets, arm, state.eta * estimate[arm])


@kernel
def _mix_in_uniform(moments: Floats, gamma: float, m: int) -> None:
    single = gamma * m / len(moments)
    pair = single * (m - 1) / (len(moments) - 1)
    for j in range(len(moments)):
        for i in range(j):
            moments[j, i] = (1 - gamma) * moments[j, i] + pair
        moments[j, j] = (1 - gamma) * moments[j, j] + single
