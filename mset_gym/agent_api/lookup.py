"""Finding an agent or a game from its name, `module:attribute` or `file.py:attribute`."""

import re
import sys
from functools import cache
from importlib import import_module, machinery, metadata, util
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any

import cloudpickle

from mset_gym.agent_api.interfaces import Learner
from mset_gym.compiled.references import imports_of
from mset_gym.game.game import Game
from mset_gym.game.problem import AGENTS_GROUP
from mset_gym.game.registry import GAMES, GameId, game_of, named
from mset_gym.options import one_of
from mset_gym.seeds import stream_key

GAMES_GROUP = "mset_gym.games"


@cache
def registered_agents() -> dict[str, metadata.EntryPoint]:
    """The agents that installed packages offer, the reference ones among them, by name."""
    found = metadata.entry_points(group=AGENTS_GROUP)
    return {point.name: point for point in sorted(found, key=lambda point: point.name)}


def registered_games() -> dict[str, metadata.EntryPoint]:
    """The games that installed packages offer, by id."""
    return {point.name: point for point in metadata.entry_points(group=GAMES_GROUP)}


def reference_agents() -> dict[str, Any]:
    """The classes of the agents that come with the suite, by name."""
    points = registered_agents().items()
    return {name: point.load() for name, point in points if point.module == "mset_agents"}


def find_agent(agent: Any, folder: Path = Path()) -> Any:
    """The factory or `Learner` that `agent` is or names. A file's path starts from `folder`."""
    found = _load(agent, folder) if isinstance(agent, str) else agent
    if not (callable(found) or isinstance(found, Learner)):
        raise ValueError(
            f"{agent!r} is not a name, a factory(problem, seed=...), a Frozen or a Learner."
            " Every run builds its own agent, so pass the class and not an instance."
        )
    return found


def find_game(env: Any, folder: Path = Path()) -> Game:
    """The named game that `env` is: a `Game`, an id, or where one is defined or registered."""
    if isinstance(env, GameId) or not isinstance(env, str) or env in GAMES:
        return named(game_of(env))
    source, _, name = env.rpartition(":")
    if source and not name.isidentifier():  # as in gym.make, importing it registers the id
        _import(source, folder)
        return game_of(name)
    if source:
        game = load_attribute(env, folder)
    else:
        game = registered_games()[one_of("env id", env, GAMES | registered_games())].load()
    if not isinstance(game, Game):
        raise ValueError(f"{env} is {game!r}, and not a mset_gym.Game")
    return named(game, env)


def _load(name: str, folder: Path) -> Any:
    if ":" not in name:
        return registered_agents()[one_of("agent", name, registered_agents())].load()
    return load_attribute(name, folder)


def loaded(source: Any, folder: Path = Path()) -> Any:
    """What `source` names if it is `module:attribute` or `file.py:attribute`, or else itself."""
    names_one = isinstance(source, str) and re.fullmatch(r".+:\w+", source)
    return load_attribute(source, folder) if names_one else source


def load_attribute(name: str, folder: Path) -> Any:
    """What `module:attribute` or `file.py:attribute` names."""
    source, attribute = name.rsplit(":", 1)
    module = _import(source, folder)
    public = [known for known in dir(module) if known == attribute or not known.startswith("_")]
    return getattr(module, one_of(f"attribute of {source}", attribute, public))


def _import(source: str, folder: Path) -> ModuleType:
    try:
        return _run_file(folder / source) if source.endswith(".py") else import_module(source)
    except Exception as error:
        frames = (f for f in extract_tb(error.__traceback__) if f.name == "<module>")
        place = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in list(frames)[-1:])
        raise ValueError(
            f"Cannot import {source!r}{place}: {type(error).__name__}: {error}"
        ) from error


def _run_file(path: Path) -> ModuleType:
    """The module in `path`, run again only if its text has changed."""
    source = path.read_bytes()
    name = f"mset_agent_file_{stream_key(f'{path.resolve()}:{source.hex()}'):x}"
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, path.resolve())
        assert spec is not None
        module = sys.modules[name] = util.module_from_spec(spec)
        sys.path.append(str(path.resolve().parent))  # it may import its neighbours, as a script can
        try:
            # Not by its loader, whose bytecode cache can miss an edit made within the second.
            code = compile(source, str(path.resolve()), "exec")
            _check_neighbours(path.resolve(), imports_of(code))
            exec(code, vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # workers cannot import it by this name
    return sys.modules[name]


def _check_neighbours(path: Path, imported: list[str]) -> None:
    """Refuse a file that would be handed another module than its neighbour of the same name."""
    for name in imported:
        beside = machinery.PathFinder.find_spec(name, [str(path.parent)])
        if beside and beside.origin and not Path(beside.origin).samefile(path):
            found = getattr(util.find_spec(name), "origin", None)
            if Path(str(found)).resolve() != Path(beside.origin):
                raise ValueError(
                    f"{path} imports {name!r}, which would be {found} and not the one beside it."
                    " Give them different names."
                )
