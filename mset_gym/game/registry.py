"""Games by id: one row for each of the suite's own, and `register` for anyone else's."""

import re
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from mset_gym import parts
from mset_gym.game.game import Game
from mset_gym.options import one_of

BUILT_IN = {
    "MSet-FullBandit-v0": Game(feedback=["total"]),
    "MSet-SemiBandit-v0": Game(feedback=["rewards"], reward="rewards"),
    "MSet-FBWF-v0": Game(feedback=["total", "winner"]),
    "MSet-WinnerFeedback-v0": Game(feedback=["winner", "winner_reward"], reward="winner_reward"),
    "MSet-RandomArm-v0": Game(
        feedback=["sampled_arm", "sampled_reward"], reward=parts.Scaled("sampled_reward")
    ),
    "MSet-WinnerUtility-FBWF-v0": Game(utility=parts.Winner(), feedback=["total", "winner"]),
    "MSet-WinnerUtility-WinnerFeedback-v0": Game(
        utility=parts.Winner(), feedback=["winner", "winner_reward"], reward="winner_reward"
    ),
    "MSet-Loser-v0": Game(feedback=["total", "loser"]),
    "MSet-Softmax-v0": Game(choice=parts.Softmax(), feedback=["total", "chosen"]),
    "MSet-NoPurchase-v0": Game(choice=parts.NoPurchase(), feedback=["total", "chosen"]),
    "MSet-MNL-v0": Game(
        choice=parts.NoPurchase(),
        utility=parts.ExpectedRevenue(),
        feedback=["chosen"],
        reward=parts.Revenue("chosen"),
        actions=parts.AtMost,
        adversary="fixed",
    ),
    "MSet-Max-v0": Game(
        choice=parts.Greatest(),
        utility=parts.Max(),
        feedback=["chosen_reward"],
        reward="chosen_reward",
        actions=parts.AtMost,
        adversary="topics",
    ),
    "MSet-Max-WinnerFeedback-v0": Game(
        choice=parts.Greatest(),
        utility=parts.Max(),
        feedback=["chosen", "chosen_reward"],
        reward="chosen_reward",
        actions=parts.AtMost,
        adversary="topics",
    ),
    "MSet-Ranking-v0": Game(
        feedback=["ranking"], reward=None, adversary="fixed", adversary_kwargs={"decay": 0.8}
    ),
    "MSet-MeanUtility-Ranking-v0": Game(
        utility=parts.Mean(),
        feedback=["ranking"],
        reward=None,
        actions=parts.AtMost,
        adversary="fixed",
        adversary_kwargs={"decay": 0.8},
    ),
    "MSet-Cascade-v0": Game(
        utility=parts.AnyClick(),
        feedback=["order", "click"],
        reward=parts.Hit("click"),
        actions=parts.Ordered,
        adversary="fixed",
        adversary_kwargs={"level": 0.05, "gap": 0.15, "n_good": None},
    ),
}
GAMES: dict[str, Game] = {}
"""The `Game` of every id, by id: the built-in ones, and those added by `register`."""
_ids_given: dict[Game, str] = {}


class GameId(str):
    """An id that carries its game, so that a spec is JSON and yet works in another process."""

    game: Game


def register(env_id: str, game: Game) -> None:
    """Make `game` an env id, for `gym.make`, `gym.make_vec`, `compare` and `check_agent`."""
    if not (isinstance(env_id, str) and isinstance(game, Game)):
        raise ValueError(f"register takes an id and then a Game, got {env_id!r} and {game!r}")
    if env_id in gym.registry:
        if env_id in BUILT_IN or env_id not in GAMES:
            raise ValueError(f"The id {env_id} is taken. Choose another.")
        del gym.registry[env_id]  # a notebook's cell may run twice
    GAMES[env_id], _ids_given[game] = replace(game, name=env_id), env_id
    gym.register(env_id, **_spec_fields(GAMES[env_id]))


def make(game: Game, **options: Any) -> Any:
    """What `gym.make` gives, for a game that has a name and need not be registered."""
    return gym.make(spec_of(game), **options)


def spec_of(game: Game) -> EnvSpec:
    """The spec of such a game."""
    return EnvSpec(re.sub(r"[^\w.-]+", "_", str(game.name)), **_spec_fields(game))


def _spec_fields(game: Game) -> dict[str, Any]:
    carrier = GameId(game.name)
    carrier.game = game
    return {
        "entry_point": "mset_gym.envs.env:MSetEnv",
        "vector_entry_point": "mset_gym.envs.vector:MSetVectorEnv",
        "kwargs": {"env_id": game.name if game.name in BUILT_IN else carrier},
        # The env checks the order of calls and its actions itself, at a fraction of the cost.
        "order_enforce": False,
        "disable_env_checker": True,
    }


def game_of(env_id: str | Game) -> Game:
    """The game that `env_id` is or names."""
    if isinstance(env_id, Game):
        return env_id
    return env_id.game if isinstance(env_id, GameId) else GAMES[one_of("env id", env_id, GAMES)]


def named(game: Game, otherwise: str | None = None) -> Game:
    """`game` under the id that it was registered with, its own name, or one that describes it."""
    if game in GAMES.values():
        return game
    own = game.name not in GAMES and game.name  # a changed copy must not pass for the original
    described = f"Game({game.utility.name}; {', '.join(game.signals)})"
    return replace(game, name=_ids_given.get(game) or own or otherwise or described)


def register_built_in_games() -> None:
    """Called once, when the package is imported."""
    for env_id, game in BUILT_IN.items():
        gym.registry.pop(env_id, None)  # in case the package is being reloaded
        register(env_id, game)
