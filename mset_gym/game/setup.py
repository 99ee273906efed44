"""An env's options, checked and turned into rules and reward sequences."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mset_gym.adversaries.catalog import make_adversary
from mset_gym.adversaries.instance import Instance
from mset_gym.adversaries.sequence import RewardSequence
from mset_gym.adversaries.table import Table
from mset_gym.game.claims import check_claims
from mset_gym.game.episodes import Episodes
from mset_gym.game.families import at_sizes, find_family
from mset_gym.game.game import Game
from mset_gym.game.registry import BUILT_IN, GAMES, game_of
from mset_gym.game.rules import Rules
from mset_gym.options import check_env_option, flag, one_of, whole
from mset_gym.parts import ActionSet
from mset_gym.parts.constrained import Constrained
from mset_gym.seeds import stream_key

DEFAULT_HORIZON = 50_000


class Setup:
    """What the env, the vector env and the compiled loop share. `MSetEnv` lists the options."""

    def __init__(
        self,
        env_id: str | Game,
        /,
        *,
        n_arms: int | None = None,
        m: int | None = None,
        horizon: int | None = None,
        actions: str | ActionSet | type[ActionSet] | None = None,
        actions_kwargs: Mapping[str, Any] | None = None,
        adversary: Any = None,
        adversary_kwargs: Mapping[str, Any] | None = None,
        instance_seed: int | None = 0,
        reward_seed: int | None = None,
        reward: str = "feedback",
        invalid_action: str = "repair",
        report_regret: bool = False,
        **game_options: Any,
    ) -> None:
        game = _with_options(game_of(env_id), game_options)
        actions = find_family(actions, actions_kwargs)
        game = game if actions is None else replace(game, actions=actions)
        self.adversary = make_adversary(*adversary_of(game, adversary, adversary_kwargs))
        n_arms, horizon = self._sizes(n_arms, horizon)
        pays_utility = one_of("reward", reward, ("feedback", "utility")) == "utility"
        self.rules = _rules(game, at_sizes(game.actions, n_arms, m), horizon, pays_utility)
        _check_scorable(self.rules)
        self.problem = self.rules.problem
        self.repairs = one_of("invalid_action", invalid_action, ("repair", "raise")) == "repair"
        self.reports_regret = flag("report_regret", report_regret)
        self._instance_seed = (
            None if instance_seed is None else whole("instance_seed", instance_seed)
        )
        self._reward_seed = None if reward_seed is None else whole("reward_seed", reward_seed)
        # Drawn now, so that an adversary refuses bad options or sizes at construction.
        self.instance = self._draw(self._instance_seed or 0)

    @property
    def arm_names(self) -> tuple[str, ...]:
        """A table's column names, or else "0", "1" and so on."""
        if isinstance(self.adversary, Table):
            return self.adversary.arm_names
        return tuple(map(str, range(self.problem.n_arms)))

    def begin(self, seed: int) -> tuple[RewardSequence, int]:
        """The rewards of the episode that `reset(seed=seed)` starts, and the key of its draws."""
        if self._instance_seed is None and self.instance.seed != seed:
            self.instance = self._draw(seed)
        reward_key = stream_key("rewards", seed if self._reward_seed is None else self._reward_seed)
        return RewardSequence(self.instance, reward_key), stream_key("chance", seed)

    def episode(self, seed: int) -> Episodes:
        """That episode, ready for the compiled loop."""
        episodes = Episodes(self.rules, 1)
        episodes.begin(0, *self.begin(seed))
        return episodes

    def _draw(self, seed: int) -> Instance:
        return Instance(self.adversary, self.problem, self.rules.forecast, seed)

    def _sizes(self, n_arms: int | None, horizon: int | None) -> tuple[int | None, int]:
        horizon = None if horizon is None else whole("horizon", horizon, 1)
        if not isinstance(self.adversary, Table):
            return n_arms, horizon or DEFAULT_HORIZON
        rows, columns = self.adversary.values.shape
        if n_arms not in (None, columns):
            raise ValueError(f"n_arms is {n_arms}, but the table has {columns} columns")
        if horizon and horizon > rows:
            raise ValueError(f"horizon is {horizon}, but the table has only {rows} rows")
        return columns, horizon or rows


ENV_OPTIONS = list(inspect.signature(Setup).parameters)[1:-1]


def adversary_of(game: Game, adversary: Any, options: Any) -> tuple[Any, Any]:
    """The adversary and its options: those given, or else the game's own.

    Options that are all among the game's own amend them, and any others replace them.
    """
    own = game.adversary_kwargs or {}
    if adversary is None and isinstance(options, Mapping | None) and set(options or ()) <= set(own):
        options = {**own, **(options or {})} or None
    return game.adversary if adversary is None else adversary, options


def _with_options(game: Game, options: dict[str, Any]) -> Game:
    own = game.options
    for name in own.keys() & {*ENV_OPTIONS, "render_mode", "num_envs", "max_episode_steps"}:
        raise ValueError(f"A part of the game has the parameter {name}, an option of every env")
    for name in options:
        check_env_option(name, [*ENV_OPTIONS, *own])
    return game.with_options(**options) if options else game


def _check_scorable(rules: Rules) -> None:
    """Refuse a constrained family whose best set could be found on no rewards at all."""
    utility = rules.game.utility
    if isinstance(rules.actions, Constrained) and not (utility.is_additive or rules.has_shortcut):
        rules.actions.check_listable(
            f"The {utility.name} utility is not additive, so its best set takes a search over all."
        )


def _rules(game: Game, actions: ActionSet, horizon: int, pays_utility: bool) -> Rules:
    if game is not GAMES.get(str(game.name)) or game.name not in BUILT_IN:
        rules = Rules(game, actions, horizon, pays_utility)
        check_claims(rules)
        return rules
    return _built_in_rules(game, actions, horizon, pays_utility)


_built_in_rules = lru_cache(maxsize=32)(Rules)  # every run of a comparison asks again
