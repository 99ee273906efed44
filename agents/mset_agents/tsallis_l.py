"""Tsallis-L: Tsallis-W's counterpart for the total and the loser."""

import math

from mset_agents.parts.estimators import winner_estimate
from mset_agents.parts.ranges import rate
from mset_agents.parts.systematic import draw_systematic
from mset_agents.parts.tsallis import Tsallis, ascend
from mset_gym import CompiledAgent, Problem, kernel, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys

_LEAST_MARGINAL = 1e-16  # for rounding's sake; it costs at most 1 at the largest K and T


class TsallisL(CompiledAgent):
    """Mirror descent on losses under -2 sum sqrt(x_i), from the total and the loser. O(K) a round.

    It plays a set with marginals x, and estimates the loser's loss as (m - total) / x and every
    other as 0. Then x_i becomes min(1, (x_i^(-1/2) + eta estimate_i + lambda)^(-2)), with lambda
    making the sum m. The bound is this project's own: see docs/choice-bounds.md.

    Args:
        eta: the learning rate; by default sqrt(2 / (mT)).
    """

    reads = (("total", "loser"),)
    utilities = (parts.Sum.name,)
    guarantee = "2m sqrt(2KT) (not peer-reviewed)."

    def __init__(
        self, problem: Problem, seed: int | None = None, *, eta: float | None = None
    ) -> None:
        super().__init__(problem, seed)
        eta = rate("eta", eta, math.sqrt(2 / (problem.m * problem.horizon)), high=1e3)
        self.state = Tsallis.uniform(problem.n_arms, problem.m, eta, _LEAST_MARGINAL)

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return self.state.point.marginals.copy()

    @staticmethod
    @kernel
    def choose(state: Tsallis, stream: Keys, arms: Ints) -> None:
        draw_systematic(state.point.marginals, stream, arms)

    @staticmethod
    @kernel
    def learn(state: Tsallis, feedback: AnyFeedback) -> None:
        m, loser = len(feedback.arms), feedback.loser
        loss = winner_estimate(max(m - feedback.total, 0.0), state.point.marginals[loser])
        ascend(state, loser, -loss, m)
