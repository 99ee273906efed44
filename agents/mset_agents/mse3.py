"""MSE3, for adversarial rewards under the max or the cascade (Pasteris et al., 2024)."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mset_agents.parts.estimators import loss_estimate
from mset_agents.parts.marginals import known_if, tree_chances
from mset_agents.parts.ranges import LEAST_CHANCE, rate
from mset_agents.parts.subsets import blank_marks, collect, mark
from mset_agents.parts.systematic import draw_from_tree, rescale, set_weight, sum_tree, weight_of
from mset_gym import CompiledAgent, Problem, kernel, next_uniform, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.game.problem import Needs

_LIGHTEST = 1e-20  # the sum of the weights at which they are scaled up again


class State(NamedTuple):
    eta: float
    is_list: bool
    weights: Floats  # a sum tree; p is proportional to its leaves
    draws: Ints  # the round's m draws
    counts: Ints  # how often each arm is among them
    pointer: Floats
    marks: Keys


class Mse3(CompiledAgent):
    """Exponential weights over single arms, of which it draws m. O(m log K) a round.

    It draws from p with replacement, c_i times arm i, and plays the distinct arms. With u the
    greatest reward, or 1 for a click, p_i is multiplied by exp(-eta (1 - u) c_i / p_i). A list is
    filled up with uniform other arms, whose clicks count as none. As c is not in the observation,
    it learns nothing from a round that did not play its own draw.

    Args:
        eta: the learning rate; by default sqrt(2 ln K / (m (K + m - 1) T)).
    """

    reads = (("chosen_reward",), ("click",))
    families = None
    utilities: ClassVar[dict[str, Needs]] = {
        parts.Max.name: Needs([["chosen_reward"]], [parts.AtMost.name], [parts.Greatest.name]),
        parts.AnyClick.name: Needs([["click"]], [parts.Ordered.name]),
    }
    guarantee = (
        "sqrt(2m (K + m - 1) T ln K) against 1 - 1/e of the best set's utility"
        " (this constant is not peer-reviewed)."
    )

    def __init__(
        self, problem: Problem, seed: int | None = None, *, eta: float | None = None
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m = problem.n_arms, problem.m
        tuned = math.sqrt(2 * math.log(n_arms) / (m * (n_arms + m - 1) * problem.horizon))
        self.state = State(
            eta=rate("eta", eta, tuned),
            is_list=problem.actions.is_ordered,
            weights=sum_tree(n_arms),
            draws=np.zeros(m, np.int64),
            counts=np.zeros(n_arms, np.int64),
            pointer=np.zeros(1),
            marks=blank_marks(n_arms),
        )

    @known_if(lambda agent: not agent.state.is_list)
    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return 1 - (1 - tree_chances(self.state.weights, self.problem.n_arms)) ** self.problem.m

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        draws, counts, n_arms, size = state.draws, state.counts, len(state.counts), 0
        _forget_draws(state)
        for n in range(len(draws)):
            draw_from_tree(state.weights, n_arms, state.pointer, stream, draws[n : n + 1])
            size += counts[draws[n]] == 0
            counts[draws[n]] += 1
            mark(state.marks, draws[n])
            arms[n] = n_arms
        collect(state.marks, arms)
        if state.is_list:
            _fill(counts, stream, arms[size:])

    @staticmethod
    @kernel
    def learn(state: State, feedback: AnyFeedback) -> None:
        tree, counts, n_arms = state.weights, state.counts, len(state.counts)
        size = covered = 0
        while size < len(feedback.arms) and counts[feedback.arms[size]]:
            covered += counts[feedback.arms[size]]
            size += 1
        if covered == len(state.draws) and (state.is_list or size == len(feedback.arms)):
            is_hit = feedback.click < n_arms and counts[feedback.click] > 0
            utility = 1.0 * is_hit if state.is_list else feedback.chosen_reward
            all_weight = tree[1]
            for arm in feedback.arms[:size]:
                weight = weight_of(tree, arm)
                loss = counts[arm] * loss_estimate(utility, weight / all_weight)
                set_weight(tree, arm, max(weight * math.exp(-state.eta * loss), LEAST_CHANCE))
            if tree[1] < _LIGHTEST:
                rescale(tree, n_arms, LEAST_CHANCE)
        _forget_draws(state)


@kernel
def _forget_draws(state: State) -> None:
    for arm in state.draws:
        state.counts[arm] = 0


@kernel
def _fill(counts: Ints, stream: Keys, places: Ints) -> None:
    """Fill `places` with distinct uniform arms whose count is 0, held at -1 meanwhile."""
    for n in range(len(places)):
        while places[n] == len(counts) or counts[places[n]]:
            places[n] = int(next_uniform(stream) * len(counts))
        counts[places[n]] = -1
    for arm in places:
        counts[arm] = 0
