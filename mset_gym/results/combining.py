"""Taking a part of some results, and putting several together."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from mset_gym.limits import MAX_RUNS
from mset_gym.options import one_of, whole
from mset_gym.results import sweeps
from mset_gym.results.outcome import COLUMNS, NUMBERS_BY_RUN, Outcome, no_plays, stacked_probe
from mset_gym.results.pairing import conditions, differing_keys
from mset_gym.results.records import Entry
from mset_gym.results.storage import Contents

_BY_RUN = ("seeds", *NUMBERS_BY_RUN)
_TO_RERUN = ("command", "experiment")


def named(entries: Collection[Entry], names: Iterable[str] | None) -> list[Entry]:
    """The entries that have one of `names` as their name or label, or all of them for None."""
    if names is None:
        return list(entries)
    choices = dict.fromkeys([entry.label for entry in entries] + [entry.name for entry in entries])
    listed = [names] if isinstance(names, str) else names
    wanted = {one_of("entry", name, choices) for name in listed}
    return [entry for entry in entries if wanted & {entry.name, entry.label}]


def select(
    contents: Contents,
    names: Iterable[str] | None,
    seeds: int | Iterable[int] | None,
    where: Mapping[str, Any] | None,
) -> Contents:
    """The part of `contents` that `Results.select` describes."""
    entries = named(contents.entries, names)
    if not isinstance(where, Mapping | None):
        raise ValueError(f'where must map swept keys to values, as in {{"m": [2]}}, got {where!r}')
    for key, values in (where or {}).items():
        wanted = _checked_values(contents.entries, key, values)
        entries = [entry for entry in entries if entry.swept.get(key, wanted[0]) in wanted]
    if not entries:
        raise ValueError("No entry has one of these names and all of these values.")
    kept = {entry.name for entry in entries}
    outcomes = [outcome for outcome in contents.outcomes if outcome.entry.name in kept]
    failures = [failure for failure in contents.failures if failure.name in kept]
    settings = _with_sweep(contents.settings, entries)
    if seeds is not None:
        ran = _seeds_of(contents._replace(outcomes=outcomes, failures=failures))
        chosen = _checked_seeds(seeds, set(ran))
        outcomes = [part for outcome in outcomes if (part := _on_seeds(outcome, chosen))]
        failures = [failure for failure in failures if failure.seed in chosen]
        settings["seeds"] = [seed for seed in ran if seed in chosen]
    return Contents(entries, outcomes, failures, settings, contents.versions)


def merge(parts: Sequence[Contents]) -> Contents:
    """All of `parts` as one, provided that they are parts of one comparison."""
    entries: dict[str, Entry] = {}
    for part in parts:
        if entries:
            _check_match(parts[0]._replace(entries=list(entries.values())), part)
        entries |= {entry.name: entry for entry in part.entries}
    by_name = defaultdict(list)
    for outcome in chain.from_iterable(part.outcomes for part in parts):
        by_name[outcome.entry.name].append(outcome)
    outcomes = [_pooled(by_name[name]) for name in entries if name in by_name]
    finished = {(outcome.entry.name, run.seed) for outcome in outcomes for run in outcome.seeds}
    failed = {(failure.name, failure.seed): failure for part in parts for failure in part.failures}
    failures = [failure for run, failure in failed.items() if run not in finished]

    settings: dict[str, Any] = {}
    for key, value in chain.from_iterable(part.settings.items() for part in parts):
        if key not in _TO_RERUN or all(part.settings.get(key) == value for part in parts):
            settings.setdefault(key, value)
    settings["seeds"] = _union(map(_seeds_of, parts))
    if "regrets" in settings:
        settings["regrets"] = _union(part.settings.get("regrets", ()) for part in parts)
    used = [part.versions for part in parts]
    versions = {
        package: ", ".join(_union(its[package].split(", ") for its in used if package in its))
        for package in _union(used)
    }
    merged = list(entries.values())
    return Contents(merged, outcomes, failures, _with_sweep(settings, merged), versions)


def _checked_values(entries: Sequence[Entry], key: str, values: Any) -> list[Any]:
    swept = sweeps.swept_values(entries, one_of("swept key", key, sweeps.swept_keys(entries)))
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    wanted = list(values) if is_list else [values]
    if not wanted or any(value not in swept for value in wanted):
        raise ValueError(f"{key} was swept over {swept}, so {values!r} cannot be selected.")
    return wanted


def _checked_seeds(seeds: int | Iterable[int], ran: set[int]) -> set[int]:
    is_list = isinstance(seeds, Iterable) and not isinstance(seeds, str)
    numbers: Any = seeds if is_list else range(whole("seeds", seeds, 1, MAX_RUNS))
    chosen = set()
    for seed in numbers:
        if whole("A seed", seed) not in ran:
            raise ValueError(f"Seed {seed} was not run, so it cannot be selected.")
        chosen.add(int(seed))
    if not chosen:
        raise ValueError("seeds must list at least one seed.")
    return chosen


def _on_seeds(outcome: Outcome, seeds: set[int]) -> Outcome | None:
    rows = [row for row, run in enumerate(outcome.seeds) if run.seed in seeds]
    if len(rows) in (0, len(outcome.seeds)):
        return outcome if rows else None
    lists: Any = {name: [getattr(outcome, name)[row] for row in rows] for name in _BY_RUN}
    probes = {probe: values[rows] for probe, values in outcome.probes.items()}
    # Plays are kept only as a sum over all the runs.
    return replace(outcome, curves=outcome.curves[:, rows], probes=probes, **lists, **no_plays())


def _check_match(ours: Contents, theirs: Contents) -> None:
    """Refuse two results that `compare` could not have given as parts of one."""
    by_name = {entry.name: entry for entry in ours.entries}
    by_label = {entry.label: entry for entry in ours.entries}
    for entry in theirs.entries:
        if entry.name in by_name:
            _refuse_unlike(f"Two entries named {entry.name!r}", by_name[entry.name], entry, _record)
        elif entry.label in by_label:
            _refuse_unlike(f"Two agents named {entry.label!r}", by_label[entry.label], entry, _who)
    if len({part.entries[0].problem is None for part in (ours, theirs)}) > 1:
        raise ValueError("A table of curves cannot be merged with runs of `compare`.")
    both = _shared_facts(ours), _shared_facts(theirs)
    for setting in (setting for setting in both[0] if setting in both[1]):
        for fact in sorted(both[0][setting] | both[1][setting]):
            values = [facts[setting].get(fact, {"null"}) for facts in both]
            if values[0].isdisjoint(values[1]):
                one, other = (", ".join(sorted(its)) for its in values)
                raise ValueError(f"These results differ in {fact}: {one} against {other}.")


def _record(entry: Entry) -> dict[str, Any]:
    options = {f"agent.{option}": value for option, value in entry.agent_options.items()}
    return entry.env_options | options | vars(entry) | {"env_options": None, "agent_options": None}


def _who(entry: Entry) -> dict[str, Any]:
    return {"env_id": entry.env_id, "agent": entry.agent, "swept keys": set(entry.swept)}


def _refuse_unlike(what: str, one: Any, other: Any, facts_of: Any) -> None:
    if differing := differing_keys(facts_of(one), facts_of(other)):
        raise ValueError(f"{what} differ in {', '.join(differing)}, so they cannot be merged.")


def _shared_facts(contents: Contents) -> dict[Any, dict[str, set[str]]]:
    """The values, as JSON, of what a comparison sets for all its entries.

    They are given for each setting of the env, and under None for the sweep as a whole.
    """
    facts: dict[Any, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for entry in contents.entries:
        its = conditions(entry) | {"checkpoints": contents.settings.get("checkpoints")}
        its |= {f"adversary.{k}": v for k, v in (its.pop("adversary_kwargs", None) or {}).items()}
        keys = sweeps.env_keys([entry])
        swept = {*keys, *(fact for key in keys for fact in _decided_by(key, entry, its))}
        for fact in its.keys() - {"utility", "objective"}:  # these belong to each entry's game
            value = json.dumps(its[fact], sort_keys=True)
            facts[None][fact].add("a sweep" if fact in swept else value)
            facts[frozenset(sweeps.setting_of(entry, keys))][fact].add(value)
    return facts


def _decided_by(key: str, entry: Entry, facts: Iterable[str]) -> list[str]:
    """The other facts that may change along with a swept `key`."""
    if key.startswith("actions"):
        return ["n_arms", "m"]
    sizes = ["n_arms", "horizon"] if key.startswith("adversary") and entry.arm_names else []
    options = [fact for fact in facts if fact.startswith("adversary.")]
    return sizes + options * (key in ("adversary", "adversary_kwargs"))


def _pooled(outcomes: Sequence[Outcome]) -> Outcome:
    """The runs of one entry in several results. An exact copy counts once."""
    parts: list[Outcome] = []
    for outcome in outcomes:
        _refuse_unlike(f"Runs of {outcome.entry.name!r}", outcomes[0], outcome, _measured)
        if not any(_is_copy(part, outcome) for part in parts):
            parts.append(outcome)
    first = parts[0]
    if len(parts) == 1:
        return first
    lists: Any = {name: [x for part in parts for x in getattr(part, name)] for name in _BY_RUN}
    seeds = sorted(run.seed for run in lists["seeds"])
    if twice := [seed for seed, following in pairwise(seeds) if seed == following]:
        raise ValueError(
            f"Two results have {first.entry.name!r} on seed {twice[0]}, which would count twice."
            " Use `select` to leave it out of one."
        )
    has_plays = all(np.array_equal(part.period_ends, first.period_ends) for part in parts)
    plays = {"plays": sum(part.plays.astype(np.int64) for part in parts)} if has_plays else {}
    return replace(
        first,
        curves=np.concatenate([part.curves for part in parts], axis=1),
        probes={
            probe: stacked_probe([run for part in parts for run in part.probes[probe]])
            for probe in first.probes
        },
        **lists,
        **(plays or no_plays()),
    )


def _measured(outcome: Outcome) -> dict[str, Any]:
    kinds = [kind for kind in COLUMNS if outcome.knows(kind)]
    return {"checkpoints": outcome.rounds.tolist(), "regrets": kinds, "probes": {*outcome.probes}}


def _is_copy(one: Outcome, other: Outcome) -> bool:
    arrays = [(one.curves, other.curves), *((one.probes[p], other.probes[p]) for p in one.probes)]
    return one.seeds == other.seeds and all(np.array_equal(*two, equal_nan=True) for two in arrays)


def _seeds_of(contents: Contents) -> list[int]:
    finished = (run.seed for outcome in contents.outcomes for run in outcome.seeds)
    failed = (failure.seed for failure in contents.failures)
    return _union([contents.settings.get("seeds") or (), finished, failed])


def _with_sweep(settings: dict[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    sweep = {key: sweeps.swept_values(entries, key) for key in sweeps.swept_keys(entries)}
    return settings | {"sweep": sweep}


def _union(groups: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(chain.from_iterable(groups)))
