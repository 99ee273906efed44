"""Thompson sampling: Beta where single rewards are shown, and Gaussian where their total is."""

from typing import Any, NamedTuple

import numpy as np

from mset_agents.parts.ranking import take_highest
from mset_agents.parts.regression import Regression, draw_means, observe_total
from mset_agents.parts.variates import next_beta
from mset_gym import CompiledAgent, Feedback, Problem, kernel, next_uniform, parts, with_oracle
from mset_gym.arrays import Floats, Ints, Keys


class Beta(NamedTuple):
    wins: Floats
    losses: Floats
    coins: Floats  # drawn ahead, to round the next rewards to 0 or 1


class State(NamedTuple):
    beta: Beta
    gaussian: Regression  # whichever posterior is not in use has no arms
    scores: Floats
    scratch: Floats
    is_m_sets: bool
    family: Any


class Thompson(CompiledAgent):
    """Draws every arm's mean from a posterior, and plays the best member under those means.

    Where rewards are shown, each is rounded at random to 0 or 1 and updates a Beta(1, 1) prior:
    O(K) a round. Where their total is, with or without a winner, the posterior is that of linear
    regression from the prior N(1/2, I/4). It learns the level of the noise, and is brought up to
    date once in K/4 rounds: O(K^2) a round on average.
    """

    reads = (("rewards",), ("sampled_arm", "sampled_reward"), ("total",), ("total", "winner"))
    families = None
    guarantee = "O(log T) from semi-bandit feedback on i.i.d. rewards with one best set; else none."

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)
        n_arms = problem.n_arms
        linear = n_arms if "total" in problem.feedback else 0
        self.state = State(
            Beta(np.ones(n_arms - linear), np.ones(n_arms - linear), np.full(problem.m, 0.5)),
            Regression.blank(linear, problem.m),
            scores=np.zeros(n_arms),
            scratch=np.zeros(n_arms),
            is_m_sets=isinstance(problem.actions, parts.Exactly),
            family=problem.actions.new_state(),
        )

    @with_oracle
    def choose(state: Any, stream: Keys, arms: Ints, oracle: Any) -> None:
        if len(state.beta.wins):
            _draw_beta(state.beta, stream, state.scores)
        else:
            draw_means(state.gaussian, stream, state.scores)
        if state.is_m_sets:
            take_highest(state.scores, state.scratch, stream, arms)
        else:
            oracle(state.family, state.scores, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        beta = state.beta
        if not len(feedback.arms):
            return
        if not len(beta.wins):
            observe_total(state.gaussian, feedback, state.scores)
        elif len(feedback.rewards):
            for n, arm in enumerate(feedback.arms):
                _observe_reward(beta, arm, beta.coins[n] < feedback.rewards[n])
        else:
            _observe_reward(beta, feedback.sampled_arm, beta.coins[0] < feedback.sampled_reward)


@kernel
def _draw_beta(beta: Beta, stream: Keys, means: Floats) -> None:
    for arm in range(len(means)):
        means[arm] = next_beta(beta.wins[arm], beta.losses[arm], stream)
    for n in range(len(beta.coins)):
        beta.coins[n] = next_uniform(stream)


@kernel
def _observe_reward(beta: Beta, arm: int, is_win: bool) -> None:
    beta.wins[arm] += is_win
    beta.losses[arm] += not is_win
