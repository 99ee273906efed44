"""The three kinds of agent that `compare` runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

from mset_gym.arrays import Observation
from mset_gym.game.problem import Problem


class AgentError(RuntimeError):
    """A run failed in `compare`, or `check_agent` found a fault in an agent.

    From `compare`, its `results` holds every run that did finish, and the `failures`.
    """

    results: Any


class Agent(Protocol):
    """Any object with the methods `act` and `update`. It needs no base class.

    `compare` builds a new one for each run, by calling `factory(problem, seed=...)`. The factory
    is usually the agent's class.

    It may also have `marginals()`, which gives the chance that the next `act` plays each arm.
    `check_agent` then tests it, and `compare(probes={"x": "marginals"})` records it.
    """

    def act(self, observation: Observation) -> ArrayLike:
        """The next set to play, as a 0/1 vector of length K. Where actions are lists, m arms."""

    def update(self, observation: Observation, reward: float) -> None:
        """Learn from what `step` returned for that set."""


@dataclass(frozen=True)
class Frozen:
    """A fixed policy for `compare`: `Frozen(policy)`, where `policy(observation)` is the action.

    Each run gets its own copy of the policy, and of what it holds, as they were at the call. The
    random generators among them are seeded for that run.
    """

    policy: Callable[[Observation], ArrayLike]

    def __call__(self, problem: Problem, seed: int | None = None) -> "Frozen":
        return self

    def act(self, observation: Observation) -> ArrayLike:
        """What the policy plays."""
        return self.policy(observation)

    def update(self, observation: Observation, reward: float) -> None:
        """A frozen policy learns nothing."""


@dataclass(frozen=True)
class Learner:
    """An agent that owns its loop: `Learner(train)`, where `train(env, seed)` plays the env.

    The env's seeds are pinned, whatever `train` passes to `reset`, and exactly its first episode
    is scored. Playing on after it is harmless; stopping or resetting within it is an error. An
    entry's options are passed to `train` as keywords. A copy of the env is not scored, and draws
    other rewards from the same instance.
    """

    train: Callable[..., Any]
