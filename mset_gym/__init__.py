"""Gymnasium environments for adversarial m-set bandits, and the tools to compare agents on them.

Importing this package registers the ids, so that `gymnasium.make("MSet-FBWF-v0")` works. `MSetEnv`
lists the options of an env, `compare` runs agents on paired seeds, and `Game` defines a new env.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mset_gym import parts
from mset_gym.adversaries.base import Adversary
from mset_gym.agent_api.interfaces import Agent, Frozen, Learner
from mset_gym.agent_api.oracle import with_oracle
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.noise import next_uniform
from mset_gym.game.bounds import BOUNDS, Bound, bounds_for
from mset_gym.game.game import Game
from mset_gym.game.problem import Problem
from mset_gym.game.registry import GAMES, register, register_built_in_games
from mset_gym.spaces import MSet

if TYPE_CHECKING:
    from mset_gym.adversaries.table import Table as Table
    from mset_gym.agent_api.check import check_agent as check_agent
    from mset_gym.agent_api.compiled import CompiledAgent as CompiledAgent
    from mset_gym.agent_api.interfaces import AgentError as AgentError
    from mset_gym.envs.env import MSetEnv as MSetEnv
    from mset_gym.envs.vector import MSetVectorEnv as MSetVectorEnv
    from mset_gym.envs.wrappers import DiscreteSets as DiscreteSets
    from mset_gym.envs.wrappers import TopM as TopM
    from mset_gym.game.feedback import Feedback as Feedback
    from mset_gym.reading import read_rewards as read_rewards
    from mset_gym.results.report import write_report as write_report
    from mset_gym.results.results import Results as Results
    from mset_gym.runs.compare import compare as compare
    from mset_gym.runs.tuning import tune as tune

__version__ = "0.1.0"

# These need Numba, pandas or Matplotlib, so each is loaded when it is first used.
_LAZY = {
    "AgentError": "agent_api.interfaces",
    "CompiledAgent": "agent_api.compiled",
    "DiscreteSets": "envs.wrappers",
    "Feedback": "game.feedback",
    "MSetEnv": "envs.env",
    "MSetVectorEnv": "envs.vector",
    "Results": "results.results",
    "Table": "adversaries.table",
    "TopM": "envs.wrappers",
    "check_agent": "agent_api.check",
    "compare": "runs.compare",
    "read_rewards": "reading",
    "tune": "runs.tuning",
    "write_report": "results.report",
}
__all__ = ["GAMES", "Adversary", "Agent", "Frozen", "Game", "Learner", "MSet", "Problem"]
__all__ += ["kernel", "next_uniform", "parts", "register", "with_oracle"]
__all__ += ["BOUNDS", "Bound", "bounds_for"]
__all__ += list(_LAZY)


def __getattr__(name: str) -> Any:
    if name in ("sb3", "torch"):  # extras, so they are kept out of __all__
        return import_module(f"{__name__}.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


register_built_in_games()
