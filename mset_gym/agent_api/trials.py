"""One short run of an agent on fixed rewards, and what can go wrong within it."""

import inspect
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from mset_gym.agent_api.global_random import globals_seeded
from mset_gym.agent_api.inspection import Digests, changed, global_generators, own_generators
from mset_gym.agent_api.interfaces import AgentError, Learner
from mset_gym.agent_api.kernel_checks import count_nans
from mset_gym.arrays import Observation


class _Enough(BaseException):
    """Stops a run. It is no Exception, so that a learner's own handlers let it through."""


class Trial(gym.Wrapper[Observation, Any, Observation, Any]):
    """An env with a pinned seed, which records its first `rounds` rounds and then stops the run.

    Attributes:
        sets: the sets played.
        generators: the states of all generators in sight, at the first round and at the last.
    """

    def __init__(self, env: gym.Env[Observation, Any], rounds: int, seed: int = 0) -> None:
        super().__init__(env)
        self.rounds, self._seed = rounds, seed
        self.sets: list[bytes] = []
        self.generators: list[Digests] = []
        self.agents_variables: Callable[[], dict[str, Any]] = dict

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if self.sets:
            raise AgentError(
                f"The learner reset the env after {len(self.sets):,} rounds. Only its first"
                " episode is scored, so it must play that one to the end."
            )
        return self.env.reset(seed=self._seed)

    def step(self, action: Any) -> Any:
        try:
            result = self.env.step(action)
        except ValueError as error:
            shown, number = textwrap.shorten(repr(action), 120), len(self.sets) + 1
            raise AgentError(f"Invalid action in round {number}, {shown}: {error}") from None
        self.sets.append(result[0]["order" if "order" in result[0] else "played"].tobytes())
        if len(self.sets) in (1, self.rounds):
            self.generators.append(own_generators(self.agents_variables()) | global_generators())
        if len(self.sets) == self.rounds:
            raise _Enough
        return result

    @property
    def drawn_from(self) -> list[str]:
        """The generators that moved on during play."""
        return changed(self.generators[0], self.generators[-1])

    def parts_from(self, other: "Trial") -> int:
        """The first round in which the two played different sets, or 0 if there is none."""
        pairs = enumerate(zip(self.sets, other.sets, strict=True), 1)
        return next((number for number, (one, another) in pairs if one != another), 0)


@dataclass(frozen=True)
class Subject:
    """The agent under check, with its options, and the env that it is tried on."""

    agent: Any
    options: dict[str, Any]
    make_env: Callable[[], Any]
    rounds: int

    def build(self, problem: Any, seed: int) -> Any:
        """A new agent from the factory, provided that it has both methods."""
        _check_call(self.agent, "factory(problem, seed=...)", problem, seed=seed, **self.options)
        with blaming("Building the agent"):
            agent = self.agent(problem, seed=seed, **self.options)
        for name, arguments in (("act", ["observation"]), ("update", ["observation", "reward"])):
            call = f"{name}({', '.join(arguments)})"
            if not callable(getattr(agent, name, None)):
                raise AgentError(f"The factory returned {agent!r}, which has no method {call}.")
            _check_call(getattr(agent, name), call, *arguments)
        return agent

    def play(self, seed: int, global_seed: int, *, in_company: bool = False) -> Trial:
        """A run. `in_company`, a second agent takes turns with it, on other rewards."""
        trial = Trial(self.make_env(), self.rounds)
        try:
            with globals_seeded(global_seed):
                if isinstance(self.agent, Learner):
                    self._train(trial, seed)
                players = [self._rounds(trial, seed)]
                if in_company:
                    players.append(self._rounds(Trial(self.make_env(), self.rounds, 1), seed + 1))
                while True:
                    for player in players:
                        next(player)
        except _Enough:
            return trial

    def _rounds(self, trial: Trial, seed: int) -> Iterator[None]:
        agent = self.build(trial.get_wrapper_attr("problem"), seed)
        trial.agents_variables = lambda: {"agent": agent}
        observation, _ = trial.reset()
        nans_at_first = count_nans(agent)
        for number in range(1, self.rounds + 1):
            yield
            with blaming(f"In round {number}, act()"):
                action = agent.act(observation)
            observation, reward, *_ = trial.step(action)
            with blaming(f"In round {number}, update()"):
                agent.update(observation, reward)
            for name, count in count_nans(agent).items():
                if count > nans_at_first.get(name, 0):
                    raise AgentError(
                        f"In round {number}, NaN got into {name}. Look for 0 / 0, or for a field of"
                        " the feedback that this env hides."
                    )

    def _train(self, trial: Trial, seed: int) -> None:
        train, caller = self.agent.train, inspect.currentframe()
        _check_call(train, "train(env, seed)", trial, seed, **self.options)

        def variables_of_train() -> dict[str, Any]:
            stack = traceback.walk_stack(inspect.currentframe())
            return dict(next(frame.f_locals for frame, _ in stack if frame.f_back is caller))

        trial.agents_variables = variables_of_train
        with blaming("train()"):
            train(trial, seed, **self.options)
        raise AgentError(
            f"train() returned after {len(trial.sets):,} rounds. It must play a whole episode of"
            f" env.unwrapped.problem.horizon = {trial.get_wrapper_attr('problem').horizon:,}."
        )


def _check_call(function: Any, call: str, /, *arguments: Any, **keywords: Any) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise AgentError(f"It is called as {call}, but takes {signature}: {error}.") from None


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    try:
        yield
    except AgentError:
        raise
    except Exception as error:
        raise AgentError(f"{culprit} raised {type(error).__name__}: {error}") from error
