"""OSMA-W, the paper's Algorithm 1."""

import math
from typing import NamedTuple

import numpy as np

from mset_agents.parts.estimators import winner_estimate
from mset_agents.parts.marginals import mixed_with_uniform, tree_chances
from mset_agents.parts.projections import cap_one
from mset_agents.parts.ranges import LEAST_CHANCE, rate
from mset_agents.parts.subsets import blank_marks, draw_uniform
from mset_agents.parts.systematic import draw_from_tree, rescale, set_weight, sum_tree, weight_of
from mset_gym import CompiledAgent, Feedback, Problem, kernel, next_uniform
from mset_gym.arrays import Floats, Ints, Keys

# Together these keep the weights below the largest float.
_HEAVIEST, _LONGEST_STEP = 1e20, 600.0


class State(NamedTuple):
    n_arms: int
    eta: float
    epsilon: float
    weights: Floats  # a sum tree; x is proportional to its leaves
    pointers: Floats
    marks: Keys


class OsmaW(CompiledAgent):
    """Mirror ascent under negative entropy, from the total and the winner. O(m log K) a round.

    It plays a uniform set with probability epsilon, and otherwise one with marginals x. The
    winner's x is multiplied by exp(eta total / P(winner in S)), and x is projected back.

    Args:
        eta: the learning rate; by default min(sqrt(ln(K/m) / (2KT)), (3 - e) / K).
        epsilon: the chance of a uniform set; by default min(1, eta K).
    """

    reads = (("total", "winner"),)
    guarantee = "2m sqrt(2KT ln(K/m)), under the sum utility."

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        eta: float | None = None,
        epsilon: float | None = None,
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m, horizon = problem.n_arms, problem.m, problem.horizon
        tuned = math.sqrt(math.log(n_arms / m) / (2 * n_arms * horizon))
        eta = rate("eta", eta, min(tuned, (3 - math.e) / n_arms))
        epsilon = rate("epsilon", epsilon, min(1, eta * n_arms), high=1)
        self.state = State(n_arms, eta, epsilon, sum_tree(n_arms), np.zeros(m), blank_marks(n_arms))

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        state, m = self.state, self.problem.m
        return mixed_with_uniform(m * tree_chances(state.weights, state.n_arms), state.epsilon, m)

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        if next_uniform(stream) < state.epsilon:
            draw_uniform(state.marks, state.n_arms, stream, arms)
        else:
            draw_from_tree(state.weights, state.n_arms, state.pointers, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        tree, m = state.weights, len(feedback.arms)
        weight, all_weight = weight_of(tree, feedback.winner), tree[1]
        chance = (1 - state.epsilon) * m / all_weight * weight + state.epsilon * m / state.n_arms
        step = min(state.eta * winner_estimate(feedback.total, chance), _LONGEST_STEP)
        set_weight(tree, feedback.winner, cap_one(weight * math.exp(step), all_weight - weight, m))
        if tree[1] > _HEAVIEST:
            rescale(tree, state.n_arms, LEAST_CHANCE)
