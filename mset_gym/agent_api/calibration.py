"""Whether an agent's `marginals()` are the chances with which it really plays."""

from typing import Any

import numpy as np

from mset_gym.agent_api.global_random import globals_seeded
from mset_gym.agent_api.interfaces import AgentError
from mset_gym.agent_api.trials import Subject, blaming
from mset_gym.arrays import Floats

_ROUNDING = 1e-5  # float32 will do
_FALSE_ALARMS = 1e-6  # the chance of refusing a sound agent


def check_marginals(subject: Subject, problem: Any) -> None:
    """Refuse marginals that the plays of one run contradict. An agent need not have any."""
    env, (expected, variance, played) = subject.make_env(), np.zeros((3, problem.n_arms))
    with globals_seeded(0):
        agent, (observation, _) = subject.build(problem, 0), env.reset(seed=0)
        for number in range(1, subject.rounds + 1) if hasattr(agent, "marginals") else ():
            with blaming(f"In round {number}, marginals()"):
                chances = _checked(agent.marginals(), problem)
            observation, reward, *_ = env.step(agent.act(observation))
            agent.update(observation, reward)
            for arm in np.flatnonzero(abs(observation["played"] - chances) >= 1):
                raise AgentError(
                    f"In round {number}, marginals() gave arm {arm} the chance {chances[arm]:g},"
                    " but act() did otherwise."
                )
            expected += chances
            variance += chances * (1 - chances)
            played += observation["played"]
    excess = abs(played - expected)
    surprise = excess**2 / (2 * variance + 2 * excess / 3 + _ROUNDING)  # Freedman's inequality
    if surprise.max() > np.log(2 * problem.n_arms * subject.rounds / _FALSE_ALARMS):
        arm = surprise.argmax()
        raise AgentError(
            f"By marginals(), arm {arm} should have been played about {expected[arm]:.0f} times in"
            f" {subject.rounds:,} rounds, but act() played it {played[arm]:.0f} times."
        )


def _checked(given: Any, problem: Any) -> Floats:
    chances = np.array(given, np.float64)
    is_vector = chances.shape == (problem.n_arms,) and (abs(chances - 0.5) <= 0.5 + _ROUNDING).all()
    size = chances.sum() if is_vector else np.nan
    if not problem.actions.least * (1 - _ROUNDING) <= size <= problem.m * (1 + _ROUNDING):
        raise AgentError(
            f"marginals() must give {problem.n_arms:,} chances that add up to the expected size of"
            f" a set, which has {problem.actions.rule}. It gave {given}."
        )
    return chances.clip(0, 1)
