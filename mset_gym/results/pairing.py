"""Differences between entries that met the same rewards, seed by seed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from mset_gym.arrays import Floats
from mset_gym.results.outcome import Outcome
from mset_gym.results.records import Entry
from mset_gym.results.statistics import estimate_mean, has_enough_seeds

# Other options change what an agent is shown or may do, or else show in an entry's objective.
_OF_REWARDS = ("adversary", "adversary_kwargs", "instance_seed", "reward_seed")
_LARGEST_GROUP = 100  # that `Results.paired` compares in full, which takes 4,950 rows
_ROUNDING = 1e-12  # of a sum over the rounds, as a share of its size


class Pair(NamedTuple):
    """Two outcomes to compare. `first` was picked, on these same seeds, from `candidates`."""

    first: Outcome
    second: Outcome
    candidates: int = 1


def conditions(entry: Entry) -> dict[str, Any]:
    """All that decides an entry's rewards and their worth, apart from its seeds."""
    if entry.problem is None:  # of another simulator, where any setting may matter
        return dict(entry.env_options)
    options = entry.env_options | entry.swept
    rewards = {key: value for key, value in options.items() if key.partition(".")[0] in _OF_REWARDS}
    facts = {key: getattr(entry.problem, key) for key in ("n_arms", "m", "horizon", "utility")}
    return rewards | facts | {"objective": entry.objective}


def differing_keys(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    """Those whose values differ. A missing one counts as None."""
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def paired_groups(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """The outcomes, in groups that ran under the same conditions."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[json.dumps(conditions(outcome.entry), sort_keys=True)].append(outcome)
    return list(groups.values())


def scored_groups(outcomes: Iterable[Outcome], kind: str) -> list[list[Outcome]]:
    """The paired groups of the outcomes for which `kind` is known."""
    return paired_groups(outcome for outcome in outcomes if outcome.knows(kind))


def count_pairs(groups: Iterable[Sequence[Outcome]]) -> int:
    """How many pairs the groups hold, whether or not `all_pairs` lists them."""
    return sum(comb(len(group), 2) for group in groups)


def all_pairs(groups: Iterable[Sequence[Outcome]], kind: str, largest_group: int) -> list[Pair]:
    """Every pair within a group; in a group past `largest_group`, each entry with the best one."""
    pairs: list[Pair] = []
    for group in groups:
        if len(group) <= largest_group:
            pairs += [Pair(first, second) for first, second in combinations(group, 2)]
        else:
            best, *others = ranked(group, kind)
            pairs += [Pair(best, other, len(others)) for other in group if other is not best]
    return pairs


def ranked(outcomes: Iterable[Outcome], kind: str) -> list[Outcome]:
    """The outcomes from the best mean final value to the worst."""
    return sorted(outcomes, key=lambda outcome: _sign(kind) * outcome.values(kind, -1).mean())


def leaders(outcomes: Iterable[Outcome], kind: str, confidence: float) -> set[str]:
    """The names of the best of each paired group, and of those that it does not clearly beat.

    The tests allow for the best being picked on the same seeds. A group has no leaders if it has
    too few seeds in common for any test.
    """
    names: set[str] = set()
    for group in scored_groups(outcomes, kind):
        pairs = paired_table(all_pairs([group], kind, 1), kind, confidence).to_dict("records")
        tested = [pair for pair in pairs if has_enough_seeds(pair["seeds"], confidence)]
        if tested:
            beaten = {pair["versus"] for pair in tested if winner(pair, kind) == pair["name"]}
            names |= {outcome.entry.name for outcome in group} - beaten
    return names


def winner(pair: Mapping[Any, Any], kind: str) -> str | None:
    """The better entry in a row of `paired_table`, if its interval leaves out zero."""
    lower, higher = ("versus", "name") if kind == "utility" else ("name", "versus")
    return pair[lower] if pair["high"] < 0 else pair[higher] if pair["low"] > 0 else None


def chosen_pairs(
    first: Outcome | None, second: Outcome | None, outcomes: Sequence[Outcome], kind: str
) -> list[Pair]:
    """The pairs of `outcomes` that `Results.paired` describes. None stands for any."""
    if first and second:
        return [_named_pair(first, second)]
    if one := first or second:
        _, *others = paired_groups([one, *(each for each in outcomes if each is not one)])[0]
        return [Pair(first or other, second or other) for other in others]
    return all_pairs(scored_groups(outcomes, kind), kind, _LARGEST_GROUP)


def _named_pair(first: Outcome, second: Outcome) -> Pair:
    """The two as a pair. If they were not paired, the error says what differs."""
    differing = differing_keys(conditions(first.entry), conditions(second.entry))
    if not differing and _finals(first, "utility").keys().isdisjoint(_finals(second, "utility")):
        differing = ["seeds"]
    if differing:
        raise ValueError(
            f"{first.entry.name!r} and {second.entry.name!r} were not paired:"
            f" they differ in {', '.join(differing)}."
        )
    return Pair(first, second)


def paired_table(
    pairs: Sequence[Pair], kind: str, confidence: float, among: int = 1, chance: bool = False
) -> pd.DataFrame:
    """One row a pair that has seeds in common: the first's final value minus the second's.

    Each interval is corrected for its pair's candidates, or for `among` pairs if that is more.
    With `chance`, the columns of `_chances` follow.
    """
    finals = {each: _finals(each, kind) for each in {o for pair in pairs for o in pair[:2]}}
    seed_sets = {outcome: frozenset(values) for outcome, values in finals.items()}
    rounding = {each: _ROUNDING * np.nanmax(np.abs(each.curves[:, :, -1])) for each in finals}
    shared = cache(frozenset.intersection)

    @cache
    def values(outcome: Outcome, seeds: frozenset[Any]) -> Floats:
        return np.array([finals[outcome][seed] for seed in sorted(seeds)])

    rows: list[list[Any]] = []
    batches = defaultdict(list)  # a call for each pair would take several times as long
    for first, second, candidates in pairs:
        if seeds := shared(seed_sets[first], seed_sets[second]):
            rows.append([first.entry.name, second.entry.name, len(seeds)])
            differences = values(first, seeds) - values(second, seeds)
            differences[np.abs(differences) <= max(rounding[first], rounding[second])] = 0
            batches[len(seeds), max(among, candidates)].append((rows[-1], differences))
    for (_, count), batch in batches.items():
        by_seed = np.transpose([differences for _, differences in batch])
        found = [*estimate_mean(by_seed, confidence, among=count)]
        if chance:
            found += _chances(_sign(kind) * by_seed, (1 - confidence) / 2 / count)
        for (row, _), numbers in zip(batch, np.transpose(found).tolist(), strict=True):
            row += numbers
    columns = ["name", "versus", "seeds", "difference", "low", "high"]
    columns += ["chance", "chance_low", "chance_high", "tied"] * chance
    return pd.DataFrame(rows, columns=columns)


def _chances(losses: Floats, tail: float) -> list[Floats]:
    """The share of seeds (rows) that are won, its Clopper-Pearson interval, and the share tied.

    A seed is won if its loss is below 0, and a tie counts as half a win.
    """
    n, ties = len(losses), (losses == 0).sum(axis=0)
    wins = (losses < 0).sum(axis=0) + ties / 2
    low, short = (np.where(k > 0, betaincinv(k, n - k + 1, tail), 0) for k in (wins, n - wins))
    return [wins / n, low, 1 - short, ties / n]


def _sign(kind: str) -> int:
    """The factor that makes less of `kind` better."""
    return -1 if kind == "utility" else 1


def _finals(outcome: Outcome, kind: str) -> dict[tuple[int, int, int], float]:
    """Each run's final value, by the seeds that fix its rewards."""
    keys = [(run.seed, run.instance_seed, run.reward_seed) for run in sorted(outcome.seeds)]
    return dict(zip(keys, outcome.values(kind, -1).tolist(), strict=True))
