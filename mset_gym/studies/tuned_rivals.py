"""`adaptive` against `thompson` and the paper's agents, with their rates tuned on each table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from mset_gym.agent_api.lookup import find_agent
from mset_gym.game.setup import Setup
from mset_gym.results.export import write_csv
from mset_gym.results.results import Results
from mset_gym.studies import bank
from mset_gym.studies.bank.real import require_data

# Each id's agent in the paper, and its option for the chance of a uniform set.
PAPER_AGENTS = {
    "MSet-FullBandit-v0": ("exp2", "gamma"),
    "MSet-SemiBandit-v0": ("osma", None),
    "MSet-FBWF-v0": ("osma-w", "epsilon"),
    "MSet-RandomArm-v0": ("k-metaplayer", None),
}
_MOST_EXP2_ARMS = 64  # past this, tuning it would take longer than all the rest
_MANY_ARMS = 500  # from here on, runs are slow and differ little, so they get fewer seeds
_LEAST_RATIO = 0.2  # in a geometric mean, which one regret near 0 would otherwise decide
_WIDE_SCAN = tuple(3.0**power for power in range(-1, 8))
_MIXING_SCAN = (1 / 30, 1 / 10, 1 / 3, 1, 3)
_FINE_SCAN = (1 / 3, 3**-0.5, 1, 3**0.5, 3)

Regrets = Callable[..., Any]  # of an agent and its options, a seed each


def run(
    out: Path,
    compare: Callable[..., Results],
    *,
    halves: Mapping[str, Mapping[str, bank.Kind]] = bank.HALVES,
    seeds: int = 12,
) -> pd.DataFrame:
    """Write tuned-rivals.csv, with a row for each table and id, and return a summary of its ratios.

    Rates are tuned on a third as many seeds, and then every agent is scored on `seeds` others.
    """
    if halves is bank.HALVES:
        require_data()
    table = pd.DataFrame(
        {"half": half, "table": name} | row
        for half, kinds in halves.items()
        for name, kind in kinds.items()
        for row in _contests(compare, name, kind, seeds)
    )
    table["rival"] = table[["thompson", "paper", "tuned"]].min(axis=1)
    for agent in ("adaptive", "tracking"):
        table[f"{agent} ratio"] = table.get(agent, np.nan) / table["rival"]
    write_csv(table, out / "tuned-rivals.csv")
    return _summary(table)


def _contests(
    compare: Callable[..., Results], name: str, kind: bank.Kind, seeds: int
) -> Iterator[dict[str, Any]]:
    env_options = kind.env_options(name)
    seeds = max(2, seeds // 4 if kind.n_arms >= _MANY_ARMS else seeds)

    def regrets(env_id: str, seeds: Sequence[int], agent: str, **options: Any) -> pd.Series:
        how = {"seeds": seeds, "regrets": ["dynamic"], "checkpoints": 1, "on_error": "raise"}
        results = compare({agent: (env_id, agent, options)}, **how, **env_options)
        return results.final["dynamic_regret"]

    for env_id, (paper, mixing) in PAPER_AGENTS.items():
        scored = partial(regrets, env_id, range(seeds))
        runs = {agent: scored(agent) for agent in ("uniform", "thompson", "adaptive")}
        if kind.blocks > 1:
            runs["tracking"] = scored("adaptive", tracking=True)
        rates: dict[str, float] = {}
        if paper != "exp2" or kind.n_arms <= _MOST_EXP2_ARMS:
            state = find_agent(paper)(Setup(env_id, **env_options).problem).state
            rates = {option: getattr(state, option) for option in ("eta", mixing) if option}
            trial = partial(regrets, env_id, range(seeds, seeds + max(1, seeds // 3)), paper)
            rates = _tuned(trial, rates, mixing)
            runs |= {"paper": scored(paper), "tuned": scored(paper, **rates)}
        row = {"env_id": env_id, "K": kind.n_arms, "m": kind.m, "T": kind.horizon}
        for agent, values in runs.items():
            row |= {agent: values.mean(), f"{agent} se": values.sem()}
        yield row | {"eta": rates.get("eta"), "mixing": rates.get(mixing or "")}


def _tuned(regrets: Regrets, rates: dict[str, float], mixing: str | None) -> dict[str, float]:
    """Scan one option at a time, by factors on its best value so far."""
    tried: dict[tuple[float, ...], float] = {}

    def mean_regret(rates: dict[str, float]) -> float:
        if (key := tuple(rates.values())) not in tried:
            tried[key] = regrets(**rates).mean()
        return tried[key]

    for option, factors in ("eta", _WIDE_SCAN), (mixing, _MIXING_SCAN), ("eta", _FINE_SCAN):
        if option:
            most = 1.0 if option == mixing else np.inf
            scan = [rates | {option: min(rates[option] * factor, most)} for factor in factors]
            rates = min(scan, key=mean_regret)
    return rates


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"agent": agent, "half": half, "env_id": env_id, "tables": len(ratios)}
        | {"geometric_mean": gmean(ratios.clip(lower=_LEAST_RATIO))}
        | {"worst": ratios.max(), "worst_on": ratios.idxmax()}
        for agent in ("adaptive", "tracking")
        for (half, env_id), rows in table.groupby(["half", "env_id"], sort=False)
        if len(ratios := rows.set_index("table")[f"{agent} ratio"].dropna())
    )
