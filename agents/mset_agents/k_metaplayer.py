"""K-Metaplayer, the paper's agent for random-arm feedback (Alatur, Levy and Krause, 2020)."""

import math
from typing import NamedTuple

from mset_agents.parts.estimators import loss_estimate
from mset_agents.parts.marginals import product_marginals
from mset_agents.parts.product import Product, add_score, draw_product, marginal, refresh
from mset_agents.parts.ranges import LEAST_CHANCE, rate
from mset_gym import CompiledAgent, Feedback, Problem, kernel
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.parts.numbering import log_set_count


class State(NamedTuple):
    eta: float
    sets: Product


class KMetaplayer(CompiledAgent):
    """Exponential weights over all sets, from one random played arm's reward. O(Km) a round.

    It plays S with probability proportional to exp(-eta sum_{i in S} L_i). On seeing arm J's
    reward r, it adds m (1 - r) / P(J in S) to L_J.

    Args:
        eta: the learning rate; by default sqrt(ln C(K, m) / (mKT)).
    """

    reads = (("sampled_arm", "sampled_reward"),)
    guarantee = "2 sqrt(mKT ln C(K, m))."

    def __init__(
        self, problem: Problem, seed: int | None = None, *, eta: float | None = None
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m = problem.n_arms, problem.m
        eta = rate("eta", eta, math.sqrt(log_set_count(n_arms, m) / (m * n_arms * problem.horizon)))
        self.state = State(eta, Product.uniform(n_arms, m))

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return product_marginals(self.state.sets)

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        refresh(state.sets)
        draw_product(state.sets, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        refresh(state.sets)
        arm = feedback.sampled_arm
        chance = max(marginal(state.sets, arm), LEAST_CHANCE) / len(feedback.arms)
        add_score(state.sets, arm, -state.eta * loss_estimate(feedback.sampled_reward, chance))
