"""Other action spaces, for agents that cannot emit sets."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorActionWrapper, VectorEnv
from gymnasium.vector.utils import batch_space

from mset_gym.arrays import Bits, Ints, Observation
from mset_gym.envs.conversions import FromNumbers, FromScores
from mset_gym.spaces import ArmList, Members, MSet


def _checked_space(wrapper: Any, env: Any, space: Any) -> MSet | Members | ArmList:
    if not isinstance(space, MSet | Members | ArmList):
        raise ValueError(
            f"{type(wrapper).__name__} wraps an env whose actions are sets or lists of arms,"
            f" but {env} has {space}"
        )
    return space


class _VectorConverting(VectorActionWrapper):
    """A wrapper around a vector env whose actions are sets or lists of arms."""

    _conversion_type: Any

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        target = _checked_space(self, env, env.single_action_space)
        self._conversion = self._conversion_type(target, (env.num_envs,))
        self.single_action_space = self._conversion.space
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        inner: Any = env.unwrapped
        self.autoreset_mode = inner.autoreset_mode  # TorchRL looks for it on the outermost wrapper

    def actions(self, actions: Any) -> Bits | Ints:
        """The vector env's actions for these."""
        return self._conversion.convert(actions)


class VectorTopM(_VectorConverting):
    """What `TopM` gives for a vector env. It equals a `TopM` around each sub-env, ties included."""

    _conversion_type = FromScores

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the sub-envs, and seed the tie-breaks of each one that has been seeded."""
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        started = self.env.reset(seed=seed, options=options)
        given = [seed] * self.num_envs if np.ndim(seed) == 0 else seed
        env_seeds: Any = self.unwrapped.np_random_seed
        for n in np.flatnonzero(mask).tolist():
            self._conversion.follow(n, env_seeds[n], given[n] is not None)
        return started

    def step(self, actions: Any) -> Any:
        """Play each sub-env's best action by its scores."""
        _, _, terminated, truncated, _ = result = self.env.step(self.actions(actions))
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._conversion.resting[:] = terminated | truncated
        return result


class VectorDiscreteSets(_VectorConverting):
    """What `DiscreteSets` gives for a vector env."""

    _conversion_type = FromNumbers


class _Converting(gym.ActionWrapper[Observation, Any, Any], RecordConstructorArgs):
    """A wrapper around an env whose actions are sets or lists of arms. Its spec can remake it."""

    _for_vectors: type[_VectorConverting]

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        return cls._for_vectors(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        space = env.action_space if isinstance(env, gym.Env) else None
        self._conversion = self._for_vectors._conversion_type(_checked_space(self, env, space), ())
        RecordConstructorArgs.__init__(self)
        gym.ActionWrapper.__init__(self, env)
        self.action_space = self._conversion.space

    def action(self, action: Any) -> Bits | Ints:
        """The env's action for this one."""
        return self._conversion.convert(action)


class TopM(_Converting):
    """An action is a score for each arm, and the best set by them is played: `TopM(gym.make(id))`.

    That is the m highest scores, listed from the highest down where actions are lists. On any
    other action set it is the member with the greatest sum, so an arm that may be left out is
    played only for a score above 0.

    It suits SAC, TD3, RecurrentPPO and other agents with continuous actions. The space is
    Box(-1, 1, (K,)), but scores outside it are taken as they are. Ties, which clipped actions
    often have, are broken at random, on a stream of their own that `reset(seed=)` fixes.

    Given a vector env, it returns a vector wrapper that does the same for every sub-env.
    """

    _for_vectors = VectorTopM

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset the env, and seed the tie-breaks whenever the env has been seeded."""
        started = self.env.reset(seed=seed, options=options)
        # The env's seed and not `seed`: an inner wrapper may have pinned another.
        self._conversion.follow(0, self.np_random_seed, seed is not None)
        return started


class DiscreteSets(_Converting):
    """An action is the number of a set, in a Discrete space: `DiscreteSets(gym.make(id))`.

    It suits DQN and ordinary bandit libraries. m-sets are numbered from 0 in the order of
    `itertools.combinations(range(K), m)`, without a table, so C(K, m) may be up to 2^63 - 1.
    Any other action set is listed, in the order of its `members()`.

    Given a vector env, it returns a vector wrapper that does the same for every sub-env.
    """

    _for_vectors = VectorDiscreteSets

    def rank(self, played: Any) -> int:
        """The number of `played`, an action of the env: the inverse of `action`."""
        return self._conversion.rank(played)
