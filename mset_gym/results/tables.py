"""The DataFrames that `Results` shows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mset_gym.arrays import Floats, Ints
from mset_gym.options import real
from mset_gym.results.outcome import Outcome, shown_columns
from mset_gym.results.records import Entry, Seeds
from mset_gym.results.statistics import Estimate, estimate_mean, percent
from mset_gym.results.sweeps import swept_keys


def seed_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """One row a run, with its seeds."""
    rows = [(outcome.entry.name, *seeds) for outcome in outcomes for seeds in outcome.seeds]
    return pd.DataFrame(rows, columns=["name", *Seeds._fields])


def checkpoint_columns(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The name, seed and round of each checkpoint of each run."""
    runs = seed_table(outcomes)
    lengths = [len(outcome.rounds) for outcome in outcomes for _ in outcome.seeds]
    columns = {key: runs[key].array.repeat(lengths) for key in ("name", "seed")}
    return columns | {"round": _joined(np.tile(o.rounds, len(o.seeds)) for o in outcomes)}


def curve_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """One row for each checkpoint of each run."""
    columns = checkpoint_columns(outcomes)
    for kind, column in shown_columns(outcomes).items():
        columns[column] = _joined(outcome.curve(kind).ravel() for outcome in outcomes)
    return pd.DataFrame(columns, copy=False)


def probe_table(outcomes: Sequence[Outcome], probe: str) -> pd.DataFrame:
    """One row for each checkpoint of each run that has `probe`, with its value or its elements."""
    probed = [outcome for outcome in outcomes if probe in outcome.probes]
    parts = [
        pd.DataFrame(np.concatenate(values), columns=None if values.ndim == 3 else ["value"])
        for values in (outcome.probes[probe] for outcome in probed)
    ]
    return pd.DataFrame(checkpoint_columns(probed)).join(pd.concat(parts, ignore_index=True))


def tuning_table(entries: Iterable[Entry]) -> pd.DataFrame:
    """One row for each option that `tune` chose."""
    rows = [
        its
        | {"name": name, "option": key, "chosen": its["chosen"][key], "grid": grid}
        | {"at_edge": key in its["at_edge"], "tuned_at": its.get("tuned_at", {})}
        for name, its in ((entry.name, entry.tuning) for entry in entries if entry.tuning)
        for key, grid in its["grid"].items()
    ]
    columns = ["name", "option", "chosen", "grid", "at_edge", "seeds", "kind", "tuned_at"]
    # As objects, so that a chosen 2 or None does not turn into 2.0 or NaN.
    return pd.DataFrame(rows, columns=columns, dtype=object).astype({"at_edge": bool})


def final_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """One row a run, with its entry's swept values and the last point of each curve."""
    table = entry_table([outcome.entry for outcome in outcomes])
    table = table.loc[table.index.repeat([len(outcome.seeds) for outcome in outcomes])]
    table = table.reset_index(drop=True)
    table["seed"] = seed_table(outcomes)["seed"]
    for kind, column in shown_columns(outcomes).items():
        table[column] = _joined(outcome.curve(kind)[:, -1] for outcome in outcomes)
    table["seconds"] = _joined(outcome.seconds for outcome in outcomes)
    table["repairs"] = _joined(outcome.repairs for outcome in outcomes)
    return _with_best_set(table, _joined(outcome.ends_on_best_set for outcome in outcomes))


def summary_table(
    entries: Sequence[Entry],
    outcomes: dict[str, Outcome],
    kind: str,
    confidence: float,
    quantiles: Iterable[float],
) -> pd.DataFrame:
    """One row an entry, with the mean of its final values. Without runs, that is NaN."""
    table = entry_table(entries)
    if not any(entry.swept for entry in entries):
        del table["label"]
    finals: list[Any] = [
        outcomes[e.name].values(kind, -1) if e.name in outcomes else [] for e in entries
    ]
    table["seeds"] = [len(values) for values in finals]
    finals = [values if len(values) else [np.nan] for values in finals]
    estimates = [estimate_mean(values, confidence) for values in finals]
    shares = {name: np.mean(outcome.ends_on_best_set) for name, outcome in outcomes.items()}
    table = table.join(pd.DataFrame(estimates, columns=Estimate._fields))
    table = table.assign(**_quantile_columns(finals, quantiles))
    return _with_best_set(table, [shares.get(entry.name, np.nan) for entry in entries])


def mean_curve_table(
    outcomes: Sequence[Outcome], kind: str, confidence: float, quantiles: Iterable[float]
) -> pd.DataFrame:
    """One row for each checkpoint of each entry, with the mean and its pointwise band."""
    names = pd.Series([outcome.entry.name for outcome in outcomes]).array
    samples = [outcome.values(kind) for outcome in outcomes]
    bands = [estimate_mean(values, confidence) for values in samples]
    return pd.DataFrame(
        {
            "name": names.repeat([len(outcome.rounds) for outcome in outcomes]),
            "round": _joined(outcome.rounds for outcome in outcomes),
            **{field: _joined(getattr(b, field) for b in bands) for field in Estimate._fields},
            **_quantile_columns(samples, quantiles),
        }
    )


def play_table(outcome: Outcome, plays: Ints, n_runs: int) -> pd.DataFrame:
    """The share of each period's rounds in which each arm was played, given counts of `n_runs`."""
    return pd.DataFrame(
        plays / (outcome.period_lengths[:, None] * n_runs),
        index=pd.Index(outcome.period_ends, name="round"),
        columns=pd.Index(outcome.entry.arm_names or range(plays.shape[1]), name="arm"),
        copy=False,
    )


def _with_best_set(table: pd.DataFrame, values: Any) -> pd.DataFrame:
    return table if np.isnan(values).all() else table.assign(ends_on_best_set=values)


def checked_quantiles(quantiles: Iterable[float]) -> list[float]:
    """`quantiles` as a list, provided that each is from 0 to 1."""
    if isinstance(quantiles, str) or not isinstance(quantiles, Iterable):
        raise ValueError(f"quantiles must be a list, such as [0.1, 0.9], got {quantiles!r}")
    return [real("A quantile", level, 0, 1) for level in quantiles]


def _quantile_columns(samples: Sequence[Floats], quantiles: Iterable[float]) -> dict[str, Floats]:
    """Columns such as "90%", given samples with a row for each seed."""
    return {
        percent(level): _joined(np.ravel(np.quantile(s, level, axis=0)) for s in samples)
        for level in checked_quantiles(quantiles)
    }


def entry_table(entries: Sequence[Entry]) -> pd.DataFrame:
    """One row an entry: name, label and the swept keys."""
    table = pd.DataFrame([(e.name, e.label) for e in entries], columns=["name", "label"])
    for key in swept_keys(entries):
        # NaN marks an agent without this option, which differs from a swept None.
        values = [entry.swept.get(key, np.nan) for entry in entries]
        table[key] = pd.Series(values, dtype=object if None in values else None)
    return table


def _joined(parts: Iterable[Any]) -> Any:
    """The parts end to end. There are none if every agent failed."""
    return np.concatenate(list(parts) or [[]])
