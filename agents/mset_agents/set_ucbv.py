"""UCB-V with each set as one arm, for the max utility (after Bhaskara et al., 2023)."""

import math
from typing import NamedTuple

import numpy as np

from mset_agents.parts.marginals import leader_chances, listed_marginals
from mset_agents.parts.ranking import highest
from mset_gym import CompiledAgent, Problem, kernel, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.parts.numbering import enumerable_sets, rank_of, unrank


class State(NamedTuple):
    n_arms: int
    m: int
    round: Floats
    plays: Floats
    means: Floats
    squares: Floats  # of the deviations from the mean, summed
    scores: Floats


class SetUCBV(CompiledAgent):
    """Treats each of the N = C(K, m) full sets as an arm that pays its max. O(N) a round.

    It plays each once. Then, in round t, a set played n times has the bound
    mean + sqrt(2.4 variance ln(t) / n) + 3.6 ln(t) / n, and the highest is played.
    """

    reads = (("chosen_reward",),)
    families = (parts.Exactly.name, parts.AtMost.name)
    choices = (parts.Greatest.name,)
    utilities = (parts.Max.name,)
    guarantee = "Its source's is O(K^2 ln T) against the best arm, for m = 2 and i.i.d. rewards."

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)
        n_sets = enumerable_sets(problem.n_arms, problem.m, "The agent 'mse3' lists no sets.")
        by_set = (np.zeros(n_sets) for _ in range(4))
        self.state = State(problem.n_arms, problem.m, np.ones(1), *by_set)

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return listed_marginals(leader_chances(self, 1), self.problem.n_arms, self.problem.m)

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        log_t = math.log(state.round[0])
        for rank in range(len(state.scores)):
            plays = state.plays[rank]
            bonus = (math.sqrt(2.4 * state.squares[rank] * log_t) + 3.6 * log_t) / plays
            state.scores[rank] = state.means[rank] + bonus if plays else math.inf
        unrank(highest(state.scores, stream), len(state.scores), state.n_arms, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: AnyFeedback) -> None:
        state.round[0] += 1
        if len(feedback.arms) == state.m:
            rank = rank_of(feedback.arms, len(state.scores), state.n_arms)
            plays = state.plays[rank] = state.plays[rank] + 1
            deviation = feedback.chosen_reward - state.means[rank]
            state.means[rank] += deviation / plays
            state.squares[rank] += deviation * deviation * (1 - 1 / plays)
