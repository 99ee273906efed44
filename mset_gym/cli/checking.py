"""`mset check`: `check_agent` for an agent that is named on the command line."""

import sys
import traceback
from typing import Any

from mset_gym.agent_api.check import check_agent
from mset_gym.agent_api.interfaces import AgentError
from mset_gym.agent_api.lookup import loaded


def check_entry(entry: dict[str, Any], rounds: int, env_options: dict[str, Any]) -> None:
    """Print the verdict on an agent's table of an experiment, and exit with 1 if it has a fault."""
    agent, env = entry["agent"], entry["env"]
    options = env_options | {key: loaded(env_options.get(key)) for key in ("adversary", "actions")}
    try:
        check_agent(agent, env, agent_options=entry["options"], rounds=rounds, **options)
    except AgentError as error:
        if error.__cause__:
            traceback.print_exception(error.__cause__)
        print(f"{agent} failed on {env}. {error}", file=sys.stderr)
        sys.exit(1)
    print(f"{agent} passed all checks on {env}.")
