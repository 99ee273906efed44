"""The one environment class behind every id."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from mset_gym.adversaries.table import Table
from mset_gym.arrays import Floats, Ints, Observation
from mset_gym.compiled.internals import row_of
from mset_gym.envs.core import RENDER_MODES, ScoredEpisodes, checked_render_mode
from mset_gym.envs.info import RegretInfo
from mset_gym.game.actions import as_bits, as_list
from mset_gym.game.episodes import ALL_PLAYED
from mset_gym.game.feedback import REWARD
from mset_gym.game.game import Game
from mset_gym.game.setup import Setup
from mset_gym.limits import MAX_REVEALED_REWARDS, refuse_past
from mset_gym.options import whole
from mset_gym.regret.score import Score


class MSetEnv(gym.Env[Observation, Any]):
    """Play m of K arms a round against an oblivious adversary. Build it with `gym.make(id, ...)`.

    An observation holds `played`, `progress` and the feedback of the id, and nothing else leaks.

    Args:
        n_arms: K, by default 10. A table sets it.
        m: how many arms are played each round, by default 4.
        horizon: T, the number of rounds; by default 50,000, or a table's rows.
        actions: an action set from `mset_gym.parts` in place of the id's own. It sets K and m.
        actions_kwargs: its arguments, where `actions` is a name such as "groups".
        adversary: a name, an `Adversary`, a T x K array or DataFrame, or the path to a table.
        adversary_kwargs: the options of a named adversary, or of `read_rewards` for a table.
        instance_seed: fixes the hidden instance (default 0). None draws one at each reset.
        reward_seed: fixes the reward noise. By default, that follows `reset(seed=)`.
        reward: "utility" has `step` return the true utility, which some ids are meant to hide.
        invalid_action: "repair" (the default) or "raise", for a set that may not be played.
        report_regret: put `regret` in the `info` of an episode's last step.
        render_mode: "ansi" or "rgb_array".

    The parameters of the game's parts are further options.

    Attributes:
        problem: what a learner may know.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012
    _spec: EnvSpec | None = None

    def __init__(self, env_id: str | Game, render_mode: str | None = None, **options: Any) -> None:
        setup = Setup(env_id, **options)
        self._episodes = ScoredEpisodes(setup, 1, counts_plays=True)
        self.problem, self._layout = setup.problem, setup.rules.layout
        self.action_space = setup.rules.actions.space()
        self.observation_space = self._layout.space()
        self.render_mode = checked_render_mode(render_mode)
        self._new_info = RegretInfo if setup.reports_regret else dict
        self._shape: Any = self.action_space.shape
        self._is_ordered = setup.rules.actions.is_ordered
        self._numbers, self._arms = row_of(self._episodes.state.shown, 0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode. `seed` fixes the draws, repairs, and the rewards unless pinned."""
        seed = None if seed is None else whole("seed", seed)
        super().reset(seed=seed)
        self._episodes.reset(0, seed, self.np_random)
        played = np.zeros(self.problem.n_arms, np.int8)
        return self._layout.observation(played, self._numbers, self._arms), self._new_info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play the arms marked 1 in `action`, or listed in it. A refused one changes nothing."""
        asked: Any
        if self._is_ordered:
            asked, played = as_list(action, self._shape), np.zeros(self.problem.n_arms, np.int8)
        else:
            asked = played = as_bits(action, self._shape)
        status = self._episodes.play(asked, played, action)
        observation = self._layout.observation(played, self._numbers, self._arms)
        if status == ALL_PLAYED:
            return observation, self._numbers.item(REWARD), False, False, self._new_info()
        return observation, self._numbers.item(REWARD), True, False, self._episodes.finish(0)

    def regret(self, kind: str = "static") -> float:
        """Regret over this episode's rounds so far.

        "static" is against the best fixed set in hindsight, "pseudo" is the same on expected
        utilities (and raises where they are not known exactly), and "dynamic" is against the
        best set of each of the adversary's blocks (and raises where it declares none). The max
        and cascade models also have two weaker kinds: "alpha" is against 1 - 1/e of the best fixed
        set's utility, and "single-arm" against the best arm in hindsight.
        """
        return self.score().regret(kind)

    def best_set(self, kind: str = "static") -> Ints:
        """The arms that `regret(kind)` is against. For analysis, never for an agent.

        They are best over this episode's rounds so far or, before its first step, over all of it.
        For "dynamic" they are those of the latest block. They are in ascending order, unless
        their order changes the utility. Of sets that tie, it gives one.
        """
        return self.score().best_set(kind)

    def score(self) -> Score:
        """A snapshot of this episode so far: its rounds, utility, repairs and regrets."""
        return self._episodes.score(0)

    @property
    def last_episode(self) -> Score | None:
        """The score of the last episode that ended or that `reset` cut short, or None."""
        return self._episodes.last[0]

    def plays(self) -> Ints:
        """How often each arm has been played in this episode."""
        self._episodes.sequence(0)
        return self._episodes.state.plays[0].copy()

    def hidden_rewards(self, start: int = 0, stop: int | None = None) -> Floats:
        """This episode's rewards in rounds `start` to `stop`. For analysis, never for an agent."""
        stop = (
            self.problem.horizon if stop is None else whole("stop", stop, 0, self.problem.horizon)
        )
        start = whole("start", start, 0, stop)
        cells = (stop - start) * self.problem.n_arms
        refuse_past("The number of rewards", cells, MAX_REVEALED_REWARDS, "Ask for fewer rounds.")
        return np.ascontiguousarray(self._episodes.sequence(0).rewards(start, stop))

    @property
    def arm_names(self) -> tuple[str, ...]:
        """A table's column names, or else "0", "1" and so on."""
        return self._episodes.setup.arm_names

    def render(self) -> Any:
        """The last set played, the arm that was drawn from it, and the regret so far."""
        return self.render_mode and self._episodes.render(0, self.render_mode)

    @property
    def spec(self) -> EnvSpec | None:
        """How this env was made."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # Wrappers deep-copy the spec whenever it is read; a Table is not copied, an array is.
        if spec and hasattr(spec.kwargs.get("adversary"), "shape"):
            assert isinstance(self._episodes.setup.adversary, Table)
            spec.kwargs = spec.kwargs | {
                "adversary": self._episodes.setup.adversary,
                "adversary_kwargs": None,
            }
        self._spec = spec

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._numbers, self._arms = row_of(self._episodes.state.shown, 0)  # views are not kept
