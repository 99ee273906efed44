"""Entries and outcomes from a user's own table of curves, as another simulator gives them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from mset_gym.limits import MAX_CHECKPOINTS, MAX_CURVE_POINTS, MAX_HORIZON, MAX_RUNS, refuse_past
from mset_gym.options import one_of, whole
from mset_gym.results import sweeps
from mset_gym.results.outcome import COLUMNS, Outcome, no_plays, stacked_curves
from mset_gym.results.records import Entry, Seeds

_PLACE = ("name", "seed", "round")
# A swept key heads a column next to these.
_TAKEN = {*_PLACE, *COLUMNS.values(), "label", "seeds", "mean", "low", "high", "seconds"}
_TAKEN |= {"repairs", "pinned", "ends_on_best_set", "points", "exponent", "factor"}
_NUMBERS = ("integer", "floating", "mixed-integer-float", "empty")


def outcomes_of(table: pd.DataFrame, sweep: Iterable[str]) -> list[Outcome]:
    """An outcome for each name at each setting of the columns `sweep`, in the table's order."""
    keys = [sweep] if isinstance(sweep, str) else list(sweep)
    _check_columns(table, keys)
    refuse_past("The number of rows", len(table), MAX_CURVE_POINTS, "Keep fewer rounds.")
    table = table.reset_index(drop=True)
    for column in [*_PLACE, *(key for key in keys if not key.startswith("agent."))]:
        if (is_empty := table[column].isna()).any():
            raise ValueError(f"The column {column!r} is empty at position {is_empty.idxmax()}.")
    for key in ("name", *keys):
        if infer_dtype(table[key].astype(object)) not in (*_NUMBERS, "string", "boolean"):
            raise ValueError(f"The column {key!r} must hold either text or numbers.")
    groups = table.groupby(["name", *keys], sort=False, dropna=False, observed=True)
    outcomes = [_outcome(rows, keys) for _, rows in groups]
    refuse_past("The number of runs", sum(len(each.seeds) for each in outcomes), MAX_RUNS)
    _check_together(outcomes)
    return outcomes


def _check_columns(table: pd.DataFrame, keys: list[str]) -> None:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"The table must be a pandas DataFrame, got {type(table).__name__}.")
    if table.columns.has_duplicates:
        raise ValueError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    columns = list(map(str, table.columns))
    for key in keys:
        if one_of("column in sweep", key, columns) in _TAKEN or keys.count(key) > 1:
            raise ValueError(f"{key!r} cannot be swept: results already have such a column.")
    values = ", ".join(COLUMNS.values())
    if lacking := [column for column in _PLACE if column not in columns]:
        raise ValueError(
            f"The table has no column {lacking[0]!r}. It needs name, seed and round, and one or"
            f" more of {values}. Its columns are {', '.join(columns) or 'none'}."
        )
    if unknown := [c for c in columns if c not in (*_PLACE, *COLUMNS.values(), *keys)]:
        raise ValueError(
            f"The column {unknown[0]!r} is none of {values}. Rename it, drop it, or list it in"
            " `sweep` if it holds a setting."
        )
    if table.empty:
        raise ValueError("The table has no rows.")
    for column in COLUMNS.values():
        if column in table and infer_dtype(table[column]) not in _NUMBERS:
            raise ValueError(f"The column {column!r} must hold numbers only.")


def _outcome(rows: pd.DataFrame, keys: list[str]) -> Outcome:
    (first,) = rows.head(1).to_dict("records")
    swept = {key: first[key] for key in keys if not pd.isna(first[key])}
    label = str(first["name"])
    entry = Entry(label, label, "", "", None, swept=swept)  # type: ignore[arg-type]
    name = sweeps.label_with(entry, keys)
    seed_of, seeds = _numbered(rows["seed"], f"A seed of {name!r}", 0, math.inf)
    round_of, rounds = _numbered(rows["round"], f"A round of {name!r}", 1, MAX_HORIZON)
    refuse_past(f"The number of rounds of {name!r}", len(rounds), MAX_CHECKPOINTS, "Keep fewer.")
    if swept.get("horizon", rounds[-1]) != rounds[-1]:
        raise ValueError(f"{name!r} ends in round {rounds[-1]:,}, which is not its horizon.")

    def place(cell: Any) -> str:
        row, column = divmod(int(cell), len(rounds))
        return f"{name!r} on seed {seeds[row]} in round {rounds[column]:,}"

    cells, order, counts = np.unique(seed_of * len(rounds) + round_of, True, return_counts=True)
    if counts.max() > 1:
        raise ValueError(f"The table has several rows for {place(cells[counts.argmax()])}.")
    if len(cells) < len(seeds) * len(rounds):
        gap = (np.append(cells, -1) != np.arange(len(cells) + 1)).argmax()
        raise ValueError(f"The table has no row for {place(gap)}, which another seed has.")
    columns = rows.reindex(columns=list(COLUMNS.values()))
    curves = columns.astype("Float64").to_numpy(np.float64, na_value=np.nan)[order].T
    if np.isnan(curves).all():
        raise ValueError(f"{name!r} has no value in any of {', '.join(columns)}.")
    for column, curve in zip(columns, curves, strict=True):
        if not (np.isnan(curve).all() or np.isfinite(curve).all()):
            cell = np.isfinite(curve).argmin()
            raise ValueError(f"The {column} of {place(cell)} is {curve[cell]}.")
    options = {key: swept[key] for key in sweeps.env_keys([entry])} | {"horizon": rounds[-1]}
    return Outcome(
        entry=replace(entry, name=name, env_options=options),
        seeds=[Seeds._make([seed] * len(Seeds._fields)) for seed in seeds],
        seconds=[math.nan] * len(seeds),
        repairs=[math.nan] * len(seeds),
        ends_on_best_set=[math.nan] * len(seeds),
        rounds=np.array(rounds, np.int64),
        curves=stacked_curves(list(curves.reshape(-1, len(seeds), len(rounds)))),
        probes={},
        **no_plays(),
    )


def _numbered(column: pd.Series, what: str, low: int, high: float) -> tuple[Any, list[int]]:
    """Each row's place among the column's whole numbers, and those in rising order."""
    places, found = pd.factorize(column)
    numbers = [whole(what, value, low, high) for value in found.tolist()]
    ranks = np.argsort(np.argsort(np.array(numbers, object)))
    return ranks[places], sorted(numbers)


def _check_together(outcomes: Sequence[Outcome]) -> None:
    names = pd.Index([outcome.entry.name for outcome in outcomes])
    if names.has_duplicates:
        raise ValueError(f"Two entries would be named {names[names.duplicated()][0]!r}.")
    swept: dict[str, Any] = {}
    for entry in (outcome.entry for outcome in outcomes):
        if uneven := swept.setdefault(entry.label, entry.swept.keys()) ^ entry.swept.keys():
            raise ValueError(
                f"The column {min(uneven)!r} is empty in some rows of {entry.label!r}."
            )
    ends = {o.rounds[-1]: o.entry.name for o in outcomes if "horizon" not in o.entry.swept}
    if len(ends) > 1:
        one, other, *_ = (f"{name!r} ends in round {end:,}" for end, name in ends.items())
        raise ValueError(
            f"{one} and {other}, so their final values do not compare. Cut them to one length, or"
            ' add a column "horizon" and list it in `sweep`.'
        )
