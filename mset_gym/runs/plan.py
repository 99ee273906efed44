"""From the arguments of `compare` to a list of jobs, with every mistake refused before any runs."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from mset_gym.adversaries.base import Adversary
from mset_gym.adversaries.catalog import make_adversary, names_a_file
from mset_gym.adversaries.table import Table
from mset_gym.agent_api.compiled import as_player
from mset_gym.agent_api.interfaces import Frozen, Learner
from mset_gym.agent_api.lookup import find_agent, find_game, loaded
from mset_gym.agent_api.probes import marginals
from mset_gym.agent_api.snapshot import Snapshot
from mset_gym.compiled.references import package_of
from mset_gym.game.families import find_family
from mset_gym.game.game import Game
from mset_gym.game.loop import Trace
from mset_gym.game.problem import Problem
from mset_gym.game.setup import ENV_OPTIONS, Setup, adversary_of
from mset_gym.options import check_keywords, one_of
from mset_gym.regret.hindsight import Hindsight
from mset_gym.results.describe import describe, identity, objective_of
from mset_gym.results.records import Entry
from mset_gym.runs.checkpoints import Checkpoints
from mset_gym.runs.job import Job, arguments, outside_things, restored
from mset_gym.runs.sweep import Axes, points, scoped
from mset_gym.runs.tuned import Tuned, options_at, record_of


class Planner:
    """Builds each env and agent once, to let them refuse their options, and each table once."""

    def __init__(
        self,
        env_options: dict[str, Any],
        checkpoints: Checkpoints,
        regrets: list[str],
        probes: Mapping[str, Any] | None,
        folder: Path,
    ) -> None:
        self._env_options, self._probes = env_options, _checked_probes(probes, folder)
        self._checkpoints, self._regrets, self._folder = checkpoints, tuple(regrets), folder
        self._adversaries: dict[tuple[Any, ...], Adversary] = {}
        self._families: dict[tuple[int, int], Any] = {}
        self._snapshots: dict[tuple[Any, ...], Snapshot] = {}
        self._groups: dict[tuple[Any, ...], int] = {}

    def jobs(
        self, entries: Mapping[str, tuple[Any, ...]], sweep: list[Axes], grids: Mapping[str, Axes]
    ) -> list[Job]:
        """A job for each entry at each point. With `grids`, those entries only, each on its own."""
        parsed = {
            str(label): _parse(label, entry, self._folder) for label, entry in entries.items()
        }
        offered = [_options_of(game, agent, sweep[0]) for game, _, agent, _ in parsed.values()]
        known = dict.fromkeys(sorted(set().union(*offered)))
        for option in self._env_options:
            one_of("env option", option, scoped(known, ""))
        for key in sweep[0]:
            scope, _, option = key.rpartition(".")
            one_of(f"{scope or 'env'} option in the sweep", option, scoped(known, scope))
        jobs: dict[str, Job] = {}
        for (label, entry), options in zip(parsed.items(), offered, strict=True):
            lacking, grid = set(known) - options, grids.get(label, {})
            for key in grid.keys() & sweep[0].keys():
                raise ValueError(f"{label}: {key} is both in its grid and in the sweep")
            for point in points(sweep, lacking) if grid or not grids else ():
                for trial in points([grid], ()):
                    job = self._job(label, entry, point | trial, lacking)._replace(trial=trial)
                    if jobs.setdefault(job.entry.name, job) is not job:
                        raise ValueError(f"{job.entry.name!r} comes up twice; is a value repeated?")
        if self._probes and not any(job.probes for job in jobs.values()):
            raise ValueError("A Learner owns its loop, so there is no agent for a probe to ask")
        return list(jobs.values())

    def _job(
        self, label: str, parsed: tuple[Any, ...], point: dict[str, Any], lacking: set[str]
    ) -> Job:
        game, source, agent, options = parsed
        given: dict[str, Any] = self._env_options | scoped(point, "")
        given = {option: value for option, value in given.items() if option not in lacking}
        given["adversary"], own_options = adversary_of(
            game, given.get("adversary"), given.get("adversary_kwargs")
        )
        given |= {"adversary_kwargs": own_options} if own_options else {}
        if swept_options := scoped(point, "adversary"):
            given["adversary_kwargs"] = {**(given.get("adversary_kwargs") or {}), **swept_options}
        adversary = self._adversary(given)
        env_options: dict[str, Any] = given | {"adversary": adversary, "adversary_kwargs": None}
        if "actions" in given:
            env_options |= {"actions": self._family(given), "actions_kwargs": None}
        if isinstance(adversary, Table):  # described by its tidied path, or else by its contents
            is_path = isinstance(given["adversary"], str | PathLike)
            given["adversary"] = Path(given["adversary"]) if is_path else adversary
        swept = describe({key: given.get(key, value) for key, value in point.items()})
        values = ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in swept.items())
        name = f"{label} ({values})" if swept else label
        try:
            options, choices = options_at(options, swept, scoped(point, "agent"))
            probes = {} if isinstance(agent, Learner) else self._probes
            things = env_options | {"game": game, "agent": agent}
            things |= {f"agent.{k}": v for k, v in options.items()}
            things |= {"probes": probes} if probes else {}
            outside = outside_things(things)
            snapshot = self._snapshot(outside) if outside else None
            with restored(snapshot) as (copies, _):
                its_game, agent, options, env_options = arguments(things | copies)
                setup = Setup(its_game, **env_options)
                hindsight = Hindsight(setup.rules, setup.begin(setup.instance.seed)[0])
                known = tuple(filter(hindsight.knows, self._regrets))
                hindsight.check(known)
                is_compiled = try_building(agent, setup.problem, options)
                objective = objective_of(setup.rules)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error

        problem = Problem(**setup.problem.as_json())  # an entry holds no code
        sizes = {"n_arms": problem.n_arms, "m": problem.m, "horizon": problem.horizon}
        arm_names = setup.arm_names if isinstance(adversary, Table) else None
        record = (describe(options), describe(given | sizes), swept, arm_names, objective)
        entry = Entry(name, label, game.name, describe(source), problem, *record)
        pins = (given.get("instance_seed"), given.get("reward_seed"))
        rewards = (id(adversary), problem.utility, objective, *sizes.values(), *pins)
        checkpoints = self._checkpoints.rounds(problem.horizon)
        return Job(
            replace(entry, tuning=record_of(choices, entry)) if choices else entry,
            things | sizes | {key: identity(thing) for key, thing in outside.items()},
            snapshot,
            checkpoints,
            Trace.blank(checkpoints, problem.n_arms).period_ends,
            known,
            group=self._groups.setdefault(rewards, len(self._groups)),
            has_compiled_rewards=not (
                outside.keys() & {"game", *env_options} or setup.instance.is_drawn_by_numpy
            ),
            has_compiled_agent=is_compiled and not outside,
            travels_whole=outside.keys() == {"agent"} and _is_the_suites_learner(agent),
            probes=tuple(probes),
        )

    def _snapshot(self, things: dict[str, Any]) -> Snapshot:
        if (key := _ids(things)) not in self._snapshots:
            code = (_function_of(things.get(name)) for name in ("agent", "adversary"))
            homes = (getattr(each, "func", each).__module__ for each in code if each is not None)
            self._snapshots[key] = Snapshot(things, set(map(package_of, homes)))
        return self._snapshots[key]

    def _adversary(self, given: dict[str, Any]) -> Adversary:
        source, options = given["adversary"], given.get("adversary_kwargs")
        key = (id(source), *_ids(options if isinstance(options, Mapping) else {}))
        if key not in self._adversaries:
            source = loaded(source, self._folder)
            if isinstance(source, str) and names_a_file(source):
                source = self._folder / Path(source).expanduser()
            self._adversaries[key] = make_adversary(source, options)
        return self._adversaries[key]

    def _family(self, given: dict[str, Any]) -> Any:
        source, options = given["actions"], given.get("actions_kwargs")
        if (key := (id(source), id(options))) not in self._families:
            self._families[key] = find_family(loaded(source, self._folder), options)
        return self._families[key]


def _checked_probes(probes: Mapping[str, Any] | None, folder: Path) -> dict[str, Any]:
    if not isinstance(probes, Mapping | None):
        raise ValueError(f"probes must map names to functions of an agent, got {probes!r}")
    found = {}
    for name, probe in (probes or {}).items():
        is_built_in = isinstance(probe, str) and probe == "marginals"
        found[name] = marginals if is_built_in else loaded(probe, folder)
        if not (isinstance(name, str) and callable(found[name])):
            raise ValueError(
                'A probe has a name, and is a function, "marginals" or "file.py:function";'
                f" got {name!r}: {probe!r}"
            )
    return found


def _is_the_suites_learner(agent: Any) -> bool:
    return isinstance(agent, Learner) and describe(agent.train).startswith("mset_gym.")


def _ids(things: Mapping[str, Any]) -> tuple[tuple[str, int], ...]:
    return tuple((name, id(thing)) for name, thing in things.items())


def _parse(label: Any, entry: Any, folder: Path) -> tuple[Game, Any, Any, dict[str, Any]]:
    """An entry's game, its agent as given and as found, and the agent's options."""
    is_well_formed = isinstance(entry, tuple | list) and len(entry) in (2, 3)
    if not is_well_formed or not all(isinstance(options, Mapping) for options in entry[2:]):
        raise ValueError(
            f"{label}: expected (env_id, agent) or (env_id, agent, options), got {entry!r}"
        )
    env_id, source, *options = entry
    given = options[0] if options and isinstance(options[0], Tuned) else dict(*options)
    return find_game(env_id, folder), source, find_agent(source, folder), given


def _function_of(agent: Any) -> Callable[..., Any]:
    return agent.train if isinstance(agent, Learner) else agent


def _options_of(game: Game, agent: Any, axes: Axes) -> set[str]:
    """The keys that an entry can be swept over. Adversaries refuse their own."""
    parameters = inspect.signature(_function_of(agent)).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    of_agent = scoped(axes, "agent") if takes_any else set(list(parameters)[1:]) - {"seed"}
    of_adversary = (key for key in axes if key.startswith("adversary."))
    return {*ENV_OPTIONS, *game.options, *of_adversary, *(f"agent.{name}" for name in of_agent)}


def try_building(agent: Any, problem: Problem, options: dict[str, Any]) -> bool:
    """Let an agent refuse its env or options, and say whether it runs in the compiled loop."""
    check_keywords("agent option", _function_of(agent), options)
    if isinstance(agent, Learner):
        return False
    try:
        inspect.signature(agent).bind(problem, seed=0, **options)
    except TypeError as error:
        raise ValueError(f"an agent is built as factory(problem, seed=...): {error}") from error
    try:
        built = agent(problem, seed=0, **options)
        if not isinstance(agent, type | Frozen) and agent(problem, seed=1, **options) is built:
            raise ValueError("the factory returns the same agent for every seed; build a new one")
        return as_player(built) is not None
    except ValueError:
        raise
    except Exception:
        return False  # not a refusal but a fault, which each of its runs will report
