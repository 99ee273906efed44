"""How fast regret grows along a sweep: the exponent of a fitted power law."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mset_gym.arrays import Floats
from mset_gym.results import sweeps
from mset_gym.results.outcome import Outcome
from mset_gym.results.records import Entry
from mset_gym.results.statistics import Estimate, estimate_mean
from mset_gym.results.tables import entry_table


class PowerLaw(NamedTuple):
    """The fit to one line of a sweep, from the `seeds` that finished at all its `points`."""

    points: int
    seeds: int
    exponent: float = math.nan
    low: float = math.nan
    high: float = math.nan
    factor: float = math.nan


def fit_exponent(sizes: ArrayLike, regrets: Sequence[Floats], confidence: float = 0.95) -> Estimate:
    """The least-squares slope of log mean regret against log size, given each size's regrets.

    Its interval is over seeds, which may be the same at every size. It is NaN for under two
    sizes, or if a mean regret is not above 0.
    """
    x = np.log(np.asarray(sizes, np.float64))
    if len(x) < 2:
        return Estimate(*np.full(3, np.nan))
    by_seed = np.array(regrets, np.float64).T
    means = by_seed.mean(axis=0)
    means[means <= 0] = np.nan
    x -= x.mean()
    # The delta method: each seed's logs to first order about the means, which they average to.
    logs = np.log(means) + by_seed / means - 1
    return estimate_mean(logs @ x / (x @ x), confidence)


def check_sizes(key: str, sizes: Iterable[Any]) -> None:
    """Refuse the values of a swept `key` unless they have logarithms."""
    for size in sizes:
        if type(size) not in (int, float) or not 0 < size < math.inf:
            raise ValueError(f"An exponent needs values of {key} above 0, but one is {size!r}.")


def power_law(outcomes: Sequence[Outcome], key: str, kind: str, confidence: float) -> PowerLaw:
    """The fit of mean final value = factor x (value of `key`) ^ exponent."""
    sizes = [outcome.entry.swept[key] for outcome in outcomes]
    finals = [
        dict(zip((run.seed for run in each.seeds), each.curve(kind)[:, -1], strict=True))
        for each in outcomes
    ]
    seeds = sorted(set(finals[0]).intersection(*finals))
    regrets = np.array([[its[seed] for seed in seeds] for its in finals])
    if not seeds or (regrets.mean(axis=1) <= 0).any():
        return PowerLaw(len(sizes), len(seeds))
    exponent, low, high = map(float, fit_exponent(sizes, list(regrets), confidence))
    logs = np.log(regrets.mean(axis=1)) - exponent * np.log(np.array(sizes, np.float64))
    return PowerLaw(len(sizes), len(seeds), exponent, low, high, float(np.exp(logs.mean())))


def exponent_table(
    entries: Sequence[Entry],
    outcomes: Mapping[str, Outcome],
    key: str | None,
    kind: str,
    confidence: float,
) -> pd.DataFrame:
    """One row for each line that `plot_sweep` draws along `key`."""
    key = sweeps.chosen_key(entries, key)
    check_sizes(key, sweeps.swept_values(entries, key))
    swept = [entry for entry in entries if key in entry.swept]
    keys = sweeps.free_keys(swept, [key])
    lines = defaultdict(list)
    for entry in swept:
        if entry.name in outcomes and outcomes[entry.name].knows(kind):
            lines[entry.label, sweeps.setting_of(entry, keys)].append(outcomes[entry.name])
    fits = [power_law(line, key, kind, confidence) for line in lines.values()]
    table = entry_table([line[0].entry for line in lines.values()])
    return table.reindex(columns=["name", "label", *keys]).join(
        pd.DataFrame(fits, columns=PowerLaw._fields)
    )
