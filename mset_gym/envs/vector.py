"""The native vector env: every sub-env takes its round in one kernel call."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from mset_gym.arrays import Bits, Floats, Observation
from mset_gym.compiled.internals import row_of
from mset_gym.envs.core import ScoredEpisodes, checked_render_mode
from mset_gym.envs.env import MSetEnv
from mset_gym.game.actions import as_bits, as_list
from mset_gym.game.episodes import RESTED, SOME_ENDED
from mset_gym.game.feedback import NUMBERS, REWARD
from mset_gym.game.game import Game
from mset_gym.game.setup import Setup
from mset_gym.game.stacks import check_room
from mset_gym.limits import MAX_ENVS, MAX_VECTOR_CELLS, refuse_past
from mset_gym.options import whole
from mset_gym.regret.score import Score


class MSetVectorEnv(VectorEnv):
    """`num_envs` copies of `MSetEnv`, with its options. Build it with `gym.make_vec(id, n, ...)`.

    Under the same seeds it equals `SyncVectorEnv` step for step, in each `autoreset_mode`. A step
    that resets a sub-env is not one of its rounds. `max_episode_steps` truncates each episode after
    that many rounds, as `TimeLimit` does.

    Attributes:
        problem: what a learner may know.
        last_episode: for each sub-env, the `Score` of its last episode that ended or was cut short.
    """

    def __init__(
        self,
        env_id: str | Game,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        count = self.num_envs = whole("num_envs", num_envs, 1)
        refuse_past("num_envs", count, MAX_ENVS)
        setup = Setup(env_id, **options)
        self.problem, self._layout = setup.problem, setup.rules.layout
        refuse_past("num_envs x n_arms", count * self.problem.n_arms, MAX_VECTOR_CELLS)
        one, another = (setup.begin(seed)[0].segment(0) for seed in range(2))
        if one is not another:
            check_room(count, one)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = MSetEnv.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        self.single_action_space = setup.rules.actions.space()
        self.single_observation_space = self._layout.space()
        self.action_space = batch_space(self.single_action_space, count)
        self.observation_space = batch_space(self.single_observation_space, count)

        may_rest = self.autoreset_mode is not AutoresetMode.DISABLED
        self._time_limit = _checked_time_limit(max_episode_steps)
        self._episodes = ScoredEpisodes(setup, count, may_rest=may_rest, limit=self._time_limit)
        self.last_episode = self._episodes.last
        self._rngs: list[Any] = [None] * count
        self._seeds: list[int | None] = [None] * count
        self._shape: Any = self.action_space.shape

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset all sub-envs, or those of `options["reset_mask"]`. An int seeds them `seed + i`."""
        count = self.num_envs
        given: Any = [None] * count if seed is None else seed
        if np.ndim(given) == 0:
            given = range(whole("seed", given), int(given) + count)
        seeds = [None if each is None else whole("seed", each) for each in given]
        mask = np.asarray((options or {}).get("reset_mask", np.ones(count, bool)))
        if len(seeds) != count or mask.shape != (count,) or mask.dtype != bool:
            raise ValueError(f"seed and the bool reset_mask need an entry for each of {count} envs")
        for n in np.flatnonzero(mask).tolist():
            self._begin(n, seeds[n])
        return self._observe(self._episodes.played()), {}

    def step(
        self, actions: Any
    ) -> tuple[Observation, Floats, NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        """Play a round in each sub-env. If any action is refused, no sub-env changes."""
        episodes, count = self._episodes, self.num_envs
        asked: Any
        if self.problem.actions.is_ordered:
            asked, played = (
                as_list(actions, self._shape),
                np.zeros((count, self.problem.n_arms), np.int8),
            )
        else:
            asked = played = as_bits(actions, self._shape)
        status = episodes.play(asked.ravel(), played.ravel(), actions)
        payments: Any = episodes.state.shown[NUMBERS][:, REWARD].copy()
        terminated, truncated = np.zeros(count, bool), np.zeros(count, bool)
        infos: dict[str, Any] = {}
        if status == SOME_ENDED:
            for n in np.flatnonzero(episodes.state.tally["asked"] == RESTED).tolist():
                self._begin(n)
                payments[n] = played[n] = 0
            rounds = episodes.state.tally["rounds"]
            terminated, truncated = rounds == self.problem.horizon, rounds == self._time_limit
            for n in np.flatnonzero(terminated | truncated).tolist():
                infos = self._add_info(infos, self._finish(n, played[n]), n)
        return self._observe(played), payments, terminated, truncated, infos

    def regret(self, kind: str = "static") -> Floats:
        """Each sub-env's regret in its current episode. `MSetEnv.regret` lists the kinds."""
        return np.array([self.score(n).regret(kind) for n in range(self.num_envs)])

    def score(self, index: int) -> Score:
        """A snapshot of one sub-env's current episode: its rounds, utility, repairs and regrets."""
        return self._episodes.score(index)

    @property
    def np_random_seed(self) -> Any:
        """Each sub-env's seed, as `SyncVectorEnv` gives them."""
        return tuple(self._seeds)

    def render(self) -> Any:
        """A frame for each sub-env."""
        mode = self.render_mode
        return mode and tuple(self._episodes.render(n, mode) for n in range(self.num_envs))

    def _begin(self, n: int, seed: int | None = None) -> None:
        if seed is not None or self._rngs[n] is None:
            self._rngs[n], self._seeds[n] = seeding.np_random(seed)
        self._episodes.reset(n, seed, self._rngs[n])

    def _finish(self, n: int, played: Bits) -> dict[str, Any]:
        info = self._episodes.finish(n)
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            return info
        final = self._layout.observation(played.copy(), *row_of(self._episodes.state.shown, n))
        self._begin(n)
        played[:] = 0
        return {"final_obs": final, "final_info": info}

    def _observe(self, played: Bits) -> Observation:
        return self._layout.observations(played, *self._episodes.state.shown)


def _checked_time_limit(max_episode_steps: int | None) -> float:
    is_unlimited = max_episode_steps in (None, -1)  # as in `gym.make`
    return math.inf if is_unlimited else whole("max_episode_steps", max_episode_steps, 1)
