"""CombUCB1, the optimistic agent for i.i.d. semi-bandits (Kveton et al., 2015)."""

import math
from typing import Any, NamedTuple

import numpy as np

from mset_agents.parts.marginals import known_if, leader_chances
from mset_agents.parts.ranges import rate
from mset_agents.parts.ranking import take_highest
from mset_gym import CompiledAgent, Feedback, Problem, kernel, next_uniform, parts, with_oracle
from mset_gym.arrays import Floats, Ints, Keys

_JITTER = 1e-12  # breaks ties at random, which an oracle would not


class State(NamedTuple):
    is_m_sets: bool
    exploration: float
    rounds: Floats
    plays: Floats
    sums: Floats
    scores: Floats
    scratch: Floats
    family: Any


class CombUCB(CompiledAgent):
    """Plays the member with the highest upper confidence bounds: one call of the oracle a round.

    After t rounds, an arm played n times has the bound mean + sqrt(exploration ln(t) / n). Arms
    not yet played come first.

    Args:
        exploration: the factor in the bound; by default 1.5.
    """

    reads = (("rewards",),)
    families = None
    guarantee = "O(mK ln(T) / gap) when rewards are i.i.d. with one best set; none otherwise."

    def __init__(
        self, problem: Problem, seed: int | None = None, *, exploration: float | None = None
    ) -> None:
        super().__init__(problem, seed)
        self.state = State(
            is_m_sets=isinstance(problem.actions, parts.Exactly),
            exploration=rate("exploration", exploration, 1.5),
            rounds=np.zeros(1),
            plays=np.zeros(problem.n_arms),
            sums=np.zeros(problem.n_arms),
            scores=np.zeros(problem.n_arms),
            scratch=np.zeros(problem.n_arms),
            family=problem.actions.new_state(),
        )

    @known_if(lambda agent: agent.state.is_m_sets)
    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return leader_chances(self, self.problem.m)

    @with_oracle
    def choose(state: Any, stream: Keys, arms: Ints, oracle: Any) -> None:
        width = state.exploration * math.log(max(state.rounds[0], 1.0))
        for arm in range(len(state.scores)):
            plays = state.plays[arm]
            bound = (state.sums[arm] + math.sqrt(width * plays)) / plays
            state.scores[arm] = bound if plays else math.inf
        if state.is_m_sets:
            take_highest(state.scores, state.scratch, stream, arms)
        else:
            _make_finite(state.scores, stream)
            oracle(state.family, state.scores, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        state.rounds[0] += 1
        for n, arm in enumerate(feedback.arms):
            state.plays[arm] += 1
            state.sums[arm] += feedback.rewards[n]


@kernel
def _make_finite(scores: Floats, stream: Keys) -> None:
    """An oracle takes no infinity. So while some arms are unplayed, only those count, as 1 each."""
    has_unplayed = False
    for score in scores:
        has_unplayed |= score == math.inf
    for arm in range(len(scores)):
        score = 1.0 * (scores[arm] == math.inf) if has_unplayed else scores[arm]
        scores[arm] = score + _JITTER * next_uniform(stream)
