"""Uniform play."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mset_agents.parts.marginals import known_if
from mset_agents.parts.subsets import blank_marks, draw_uniform, shuffle
from mset_gym import CompiledAgent, Feedback, Problem, kernel, next_uniform, parts
from mset_gym.arrays import Floats, Ints, Keys


class State(NamedTuple):
    n_arms: int
    is_ordered: bool
    smaller: Floats  # where sizes vary, the chance that a set has at most 0, 1, ... m - 1 arms
    marks: Keys


class Uniform(CompiledAgent):
    """Plays a uniformly random set or list and learns nothing: the floor for every other agent.

    A `parts.Oracle` has no uniform sampler. There it plays the best member under independent
    Gaussian weights, which reaches every member, but not equally often.
    """

    families = None
    guarantee = "None: its regret is linear in T."

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)
        actions = problem.actions
        if not self._asks_only_for_a_size:
            self.state = actions.new_state()
            return
        chances = actions.size_chances()[:-1] if isinstance(actions, parts.AtMost) else np.empty(0)
        marks = blank_marks(problem.n_arms)
        self.state = State(problem.n_arms, actions.is_ordered, np.cumsum(chances), marks)

    @known_if(lambda agent: not isinstance(agent.problem.actions, parts.Oracle))
    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        actions, n_arms = self.problem.actions, self.problem.n_arms
        if self._asks_only_for_a_size:
            return np.full(n_arms, (actions.m - self.state.smaller.sum()) / n_arms)
        actions.check_listable("The marginals of uniform play are counted over them.")
        members = actions.members()
        return np.bincount(members.ravel(), minlength=n_arms)[:n_arms] / len(members)

    @property
    def _asks_only_for_a_size(self) -> bool:
        return isinstance(self.problem.actions, parts.Exactly | parts.AtMost | parts.Ordered)

    @property
    def choose(self) -> Callable[..., None]:  # type: ignore[override]
        if self._asks_only_for_a_size:
            return self._choose_by_size
        return self.problem.actions.kernel("draw", "stream", "arms")

    @staticmethod
    @kernel
    def _choose_by_size(state: State, stream: Keys, arms: Ints) -> None:
        size = len(arms)
        if len(state.smaller):
            variate = next_uniform(stream)
            while size and variate < state.smaller[size - 1]:
                size -= 1
                arms[size] = state.n_arms
        draw_uniform(state.marks, state.n_arms, stream, arms[:size])
        if state.is_ordered:
            shuffle(stream, arms)

    @staticmethod
    @kernel
    def learn(state: Any, feedback: Feedback) -> None:
        pass
