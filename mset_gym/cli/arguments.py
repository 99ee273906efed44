"""The options of `mset compare` and `mset check`, turned into the parts of an experiment."""

from typing import Any

from mset_gym.agent_api.lookup import find_agent, registered_agents
from mset_gym.game.bounds import BOUNDS
from mset_gym.game.problem import Needs
from mset_gym.options import one_of
from mset_gym.runs.experiments.experiment import tomllib

_USUAL_ENV = "MSet-FBWF-v0"
_AS_TOML = {"True": "true", "False": "false"}  # errors advise options as Python spells them


def experiment_from(
    agents: list[str],
    env_id: str | None,
    agent_options: list[str] | None,
    env_options: dict[str, Any],
    sweep: list[str] | None,
    seeds: str | None,
    regret: str | None,
    confidence: float | None,
) -> dict[str, Any]:
    """The experiment that these options describe. Those that are None keep their defaults."""
    regrets = None if regret is None else [] if regret == "utility" else [regret]
    return _given(
        agents=entries_from(agents, env_id, agent_options),
        env=env_options,
        sweep=parse_pairs(sweep),
        seeds=int(seeds) if seeds and seeds.isdecimal() else seeds,
        regret=regret,
        regrets=regrets,
        confidence=confidence,
    )


def env_options_from(given: dict[str, Any]) -> dict[str, Any]:
    """The env's options, from among a command's parameters."""
    named = {name: given[name] for name in ("n_arms", "m", "horizon", "adversary", "actions")}
    for name in ("adversary", "actions"):
        named[f"{name}_kwargs"] = parse_pairs(given[f"{name}_option"]) or None
    return _given(**named) | parse_pairs(given["env_option"])


def entries_from(
    agents: list[str], env_id: str | None, agent_options: list[str] | None
) -> dict[str, dict[str, Any]]:
    """Each agent's table in an experiment. An option is AGENT.KEY=VALUE, or KEY=VALUE for one."""
    entries: dict[str, Any] = {text: _entry(text, env_id) | {"options": {}} for text in agents}
    for key, value in parse_pairs(agent_options).items():
        owner, _, option = key.rpartition(".")
        if not owner and len(entries) > 1:
            raise ValueError(f"Say whose option {key} is, as in {agents[0]}.{key}={value}")
        names = dict.fromkeys([*entries, *(entry["agent"] for entry in entries.values())])
        owner = one_of("agent in --agent-option", owner or agents[0], names)
        for text, entry in entries.items():
            if owner in (text, entry["agent"]):
                entry["options"][option] = value
    return entries


def _entry(text: str, env_id: str | None) -> dict[str, str]:
    agent, at, own_id = text.rpartition("@")
    if at and (":" in agent or ":" not in own_id or agent in registered_agents()):  # or in a path
        return {"agent": agent, "env": own_id}
    if env_id is None:
        fitting = Needs.of(find_agent(text)).ids() or [_USUAL_ENV]
        papers = [each for each in fitting if each in BOUNDS]
        env_id = _USUAL_ENV if _USUAL_ENV in fitting else papers[-1] if papers else fitting[0]
    return {"agent": text, "env": env_id}


def parse_pairs(pairs: list[str] | None) -> dict[str, Any]:
    """Values are TOML, except that plain text needs no quotes."""
    parsed = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"Expected KEY=VALUE, got {pair!r}")
        try:
            parsed[key.strip()] = tomllib.loads(f"value = {_AS_TOML.get(text, text)}")["value"]
        except tomllib.TOMLDecodeError as error:
            if text.startswith("["):
                raise ValueError(
                    f'{pair} is not a list such as [0.01, 0.1] or ["a", "b"]'
                ) from error
            parsed[key.strip()] = text
    return parsed


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
