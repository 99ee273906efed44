"""OSMA, the paper's agent for semi-bandit feedback (Audibert, Bubeck and Lugosi, 2014)."""

import math
from typing import NamedTuple

import numpy as np

from mset_agents.parts.estimators import loss_estimate
from mset_agents.parts.projections import scale_and_cap
from mset_agents.parts.ranges import LEAST_CHANCE, rate
from mset_agents.parts.systematic import draw_systematic
from mset_gym import CompiledAgent, Feedback, Problem, kernel
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.options import one_of


class State(NamedTuple):
    eta: float
    marginals: Floats


class Osma(CompiledAgent):
    """Mirror descent on losses under negative entropy, from every played reward. O(K) a round.

    It plays a set with marginals x, multiplies each played x_i by exp(-eta (1 - r_i) / x_i), and
    projects x back.

    Args:
        eta: the learning rate; by default as `tuning` says.
        tuning: "paper" for eta = sqrt(2m ln(Km) / (KT)), as the paper's experiments have it, or
            "analysis" for the rate that minimises the bound, with ln(K/m) in place of ln(Km).
    """

    reads = (("rewards",),)
    guarantee = "sqrt(2mKT ln(Km)), or with tuning='analysis', sqrt(2mKT ln(K/m))."

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        eta: float | None = None,
        tuning: str = "paper",
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m = problem.n_arms, problem.m
        spreads = {"paper": n_arms * m, "analysis": n_arms / m}
        spread = spreads[one_of("tuning", tuning, spreads)]
        eta = rate("eta", eta, math.sqrt(2 * m * math.log(spread) / (n_arms * problem.horizon)))
        self.state = State(eta, np.full(n_arms, m / n_arms))

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return self.state.marginals.copy()

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        draw_systematic(state.marginals, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        x = state.marginals
        for n in range(len(feedback.arms)):
            arm = np.uint64(feedback.arms[n])
            loss = loss_estimate(feedback.rewards[n], x[arm])
            x[arm] = max(x[arm] * math.exp(-state.eta * loss), LEAST_CHANCE)
        scale_and_cap(x, len(feedback.arms))
