"""The env that is scored when a run goes through `Env.step`, and the copies of it that are not.

Neither is a wrapper, so `unwrapped` is no way round them.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium as gym

from mset_gym.adversaries.sequence import RewardSequence
from mset_gym.adversaries.table import Table
from mset_gym.arrays import Ints, Observation
from mset_gym.envs.env import MSetEnv
from mset_gym.game.game import Game
from mset_gym.game.loop import Trace
from mset_gym.game.registry import spec_of
from mset_gym.game.rules import Rules
from mset_gym.seeds import stream_key


class Ending(NamedTuple):
    """How a scored episode ended, by whichever route it was played."""

    rules: Rules
    rewards: RewardSequence
    last_arms: Ints
    repairs: int
    seconds: float = 0.0


class Recorder(MSetEnv):
    """Pins the reset seed, and fills `trace` and `ending` from the first episode and no other."""

    def __init__(self, game: Game, reset_seed: int, trace: Trace, **options: Any) -> None:
        super().__init__(game, **options)
        self.rounds_played = self._mark = 0
        self._reset_seed, self._trace = reset_seed, trace
        self._due = [*trace.checkpoints.tolist(), -1]
        spec = spec_of(game)
        self.spec = replace(
            spec,
            entry_point=f"{__name__}:{Unscored.__name__}",
            vector_entry_point=None,
            kwargs=spec.kwargs | options | {"reward_seed": None, "run": reset_seed},
        )

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return gym.make, (self.spec,)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        if 0 < self.rounds_played < self.problem.horizon:
            raise RuntimeError("The env was reset within the scored episode, which would replay it")
        return super().reset(seed=self._reset_seed, options=options)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        result = super().step(action)
        self.rounds_played += 1
        if self.rounds_played == self._due[self._mark]:
            self._record()
        return result

    def _record(self) -> None:
        trace, score, episodes = self._trace, self.score(), self._episodes
        trace.utilities[self._mark] = score.sums
        trace.plays[trace.period_of[self._mark]] += self.plays() - trace.plays.sum(0)
        last_arms, self._mark = episodes.last_arms(0).copy(), self._mark + 1
        self.ending = Ending(episodes.rules, episodes.sequence(0), last_arms, score.repairs)


class Unscored(MSetEnv):
    """A learner's copy of its env: the same instance, and other rewards whatever the seed."""

    def __init__(self, env_id: str, run: int, **options: Any) -> None:
        super().__init__(env_id, **options)
        self._seeds = (run, -1, 0)  # with the last seed given, and the episodes since

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        if isinstance(self._episodes.setup.adversary, Table):
            raise RuntimeError("A copy of an env on a table would replay the rewards being scored")
        run, last, episode = self._seeds
        self._seeds = (run, last, episode + 1) if seed is None else (run, seed, 0)
        return super().reset(seed=stream_key("unscored", *self._seeds), options=options)
