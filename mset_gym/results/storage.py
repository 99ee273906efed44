"""The saved format: results.json and the Parquet files that it names.

The Parquet files carry the digest of the results in their names and are written first. Replacing
results.json is therefore the one step that turns a folder from the old results to the new.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import isnan, prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from mset_gym.game.problem import Problem
from mset_gym.results.outcome import COLUMNS, NUMBERS_BY_RUN, Outcome, no_plays, stacked_curves
from mset_gym.results.records import Entry, Failure, Seeds
from mset_gym.results.tables import checkpoint_columns, curve_table

FORMAT = 3
MANIFEST = "results.json"
_DATA_FILE = re.compile(
    r"(table|plays|probes)-[0-9a-f]{16}\.parquet(.*\.partial)?|results\.json.*\.partial"
)


class Contents(NamedTuple):
    """Everything that `Results` is built from."""

    entries: list[Entry]
    outcomes: list[Outcome]
    failures: list[Failure]
    settings: dict[str, Any]
    versions: dict[str, str]


def write(contents: Contents, folder: Path, overwrite: bool) -> None:
    """Save `contents` in `folder`. If that fails at any point, what was there still loads."""
    described = _describe(contents)
    digest = _digest(described, contents.outcomes)
    parts = {"table": _curves, "plays": _plays}
    if any(outcome.probes for outcome in contents.outcomes):
        parts["probes"] = _probes
    files = {part: f"{part}-{digest[:16]}.parquet" for part in parts}
    manifest = json.dumps({"format": FORMAT, "digest": digest, "files": files, **described})
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".results.lock"):
        if not overwrite and _holds_other(folder, contents, digest):
            raise FileExistsError(
                f"{folder} holds other results. Choose another folder, or pass overwrite=True."
            )
        for part, tabulate in parts.items():
            with replacing(folder / files[part]) as file:
                _write_parquet(tabulate(contents.outcomes), file)
        with replacing(folder / MANIFEST) as file:
            file.write(manifest.encode())
        for path in folder.iterdir():
            if _DATA_FILE.fullmatch(path.name) and path.name not in files.values():
                path.unlink()


def read(folder: Path) -> Contents:
    """What `write` saved in `folder`, checked against its digest."""
    if not (folder / MANIFEST).is_file():
        raise FileNotFoundError(f"{folder} is not a folder of saved results: it has no {MANIFEST}.")
    with _reading(folder / MANIFEST):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    if is_newer:
        raise ValueError(
            f"{folder} holds results in format {manifest['format']}, and this version of mset-gym"
            f" reads format {FORMAT}. Upgrade mset-gym to open them."
        )
    with _reading(folder / MANIFEST):
        parts = {part: _read_parquet(folder / name) for part, name in manifest["files"].items()}
        entries = _entries(manifest)
        outcomes = list(_outcomes(manifest["runs"], entries, **parts))
        failures = [Failure(**failure) for failure in manifest["failures"]]
        contents = Contents(entries, outcomes, failures, manifest["settings"], manifest["versions"])
        is_intact = _digest(manifest, outcomes) == manifest["digest"]
    if not is_intact:
        raise DamagedResults(f"The results in {folder} are damaged: they changed after saving.")
    return contents


class DamagedResults(ValueError):
    """A file of saved results is not as it was written."""


def _describe(contents: Contents) -> dict[str, Any]:
    # The entries of a sweep share their arm names, of which there may be very many.
    arm_names = list(dict.fromkeys(entry.arm_names for entry in contents.entries))
    return {
        "settings": contents.settings,
        "versions": contents.versions,
        "entries": [
            vars(entry)
            | {"problem": entry.problem and entry.problem.as_json()}
            | {"arm_names": arm_names.index(entry.arm_names)}
            for entry in contents.entries
        ],
        "arm_names": arm_names,
        "runs": [
            {
                "name": outcome.entry.name,
                "checkpoints": len(outcome.rounds),
                "periods": len(outcome.period_ends),
                "seeds": outcome.seeds,
                **{
                    name: [None if isnan(number) else number for number in getattr(outcome, name)]
                    for name in NUMBERS_BY_RUN
                },
                "probes": _probe_shapes(outcome),
            }
            for outcome in contents.outcomes
        ],
        "failures": [failure._asdict() for failure in contents.failures],
    }


def _probe_shapes(outcome: Outcome) -> dict[str, tuple[int, ...]]:
    return {probe: values.shape[2:] for probe, values in outcome.probes.items()}


def _digest(described: dict[str, Any], outcomes: list[Outcome]) -> str:
    """Of what was run and found, without what differs between reruns, such as times."""
    seeds = [(outcome.entry.name, outcome.seeds) for outcome in outcomes]
    text = json.dumps([described["entries"], described["arm_names"], seeds], sort_keys=True)
    digest = hashlib.sha256(text.encode())
    for each in outcomes:
        plays = (each.plays.astype(np.int64), each.first_plays.astype(np.int64))
        for array in (each.rounds, each.curves, each.period_ends, *plays):
            digest.update(np.ravel(array).data)
        if np.nansum(each.repairs):  # format 1 has none
            digest.update(json.dumps(each.repairs).encode())
        if not np.isnan(each.ends_on_best_set).all():  # nor has format 2 these, or probes
            digest.update(json.dumps(each.ends_on_best_set).encode())
        for probe, values in sorted(each.probes.items()):
            digest.update(json.dumps([probe, values.shape]).encode() + values.tobytes())
    return digest.hexdigest()


def _holds_other(folder: Path, contents: Contents, digest: str) -> bool:
    if not (folder / MANIFEST).exists():
        return False
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] >= FORMAT:
            return manifest["digest"] != digest
        # An older format has other digests for the same runs, and does not say how they ended.
        saved = read(folder)
        bare = [replace(o, ends_on_best_set=[np.nan] * len(o.seeds)) for o in contents.outcomes]
        return _digest(_describe(saved), saved.outcomes) != _digest(_describe(contents), bare)
    except (ValueError, LookupError, TypeError):
        return True


def _curves(outcomes: list[Outcome]) -> pa.Table:
    return _arrow(curve_table(outcomes))


def _probes(outcomes: list[Outcome]) -> pa.Table:
    parts = []
    for outcome in outcomes:
        places = pd.DataFrame(checkpoint_columns([outcome])).astype({"seed": str})
        for probe, values in outcome.probes.items():
            offsets = np.arange(len(places) + 1) * prod(values.shape[2:])
            lists = pa.LargeListArray.from_arrays(offsets, values.ravel())
            parts.append(_arrow(places.assign(probe=probe)).append_column("values", lists))
    return pa.concat_tables(parts)


def _arrow(table: pd.DataFrame) -> pa.Table:
    if table["seed"].dtype == object:  # past 64 bits
        table["seed"] = table["seed"].astype(str)
    return pa.Table.from_pandas(table, preserve_index=False)


def _plays(outcomes: list[Outcome]) -> pa.Table:
    width = np.result_type(np.uint8, *{a.dtype for o in outcomes for a in (o.plays, o.first_plays)})
    return pa.table(
        {
            "name": [outcome.entry.name for outcome in outcomes for _ in outcome.period_ends],
            "round": [end for outcome in outcomes for end in outcome.period_ends.tolist()],
            "plays": [row for outcome in outcomes for row in outcome.plays.astype(width)],
            "first_plays": [
                row for outcome in outcomes for row in outcome.first_plays.astype(width)
            ],
        }
    )


def _entries(manifest: dict[str, Any]) -> list[Entry]:
    arm_names = [None if names is None else tuple(names) for names in manifest["arm_names"]]
    return [
        Entry(**e | {"problem": problem, "arm_names": arm_names[e["arm_names"]]})
        for e in manifest["entries"]
        for problem in [e["problem"] and Problem(**e["problem"])]
    ]


def _outcomes(
    runs: list[dict[str, Any]],
    entries: list[Entry],
    table: pa.Table,
    plays: pa.Table,
    probes: pa.Table = None,
) -> Iterator[Outcome]:
    by_name = {entry.name: entry for entry in entries}
    for its in runs:
        shape = (len(its["seeds"]), its["checkpoints"])
        rows, table = table[: shape[0] * shape[1]], table[shape[0] * shape[1] :]
        periods, plays = plays[: its["periods"]], plays[its["periods"] :]
        curves = [
            rows[column].to_numpy() if column in rows.column_names else np.full(len(rows), np.nan)
            for column in COLUMNS.values()
        ]
        probed = {}
        for probe, its_shape in its.get("probes", {}).items():
            values, probes = probes[: len(rows)]["values"], probes[len(rows) :]
            probed[probe] = np.array(values.combine_chunks().flatten()).reshape(*shape, *its_shape)
        by_run: Any = {
            name: [np.nan if x is None else x for x in its.get(name, [None] * shape[0])]
            for name in NUMBERS_BY_RUN  # older formats lack some
        }
        yield Outcome(
            entry=by_name[its["name"]],
            seeds=[Seeds(*numbers) for numbers in its["seeds"]],
            rounds=np.array(rows["round"][: shape[1]]),
            curves=stacked_curves(curves).reshape(-1, *shape),
            probes=probed,
            **by_run,
            **(_play_counts(periods) if len(periods) else no_plays()),
        )


def _play_counts(periods: pa.Table) -> dict[str, Any]:
    counts = {name: np.stack(periods[name].to_numpy()) for name in ("plays", "first_plays")}
    return counts | {"period_ends": np.array(periods["round"])}


def _write_parquet(table: pa.Table, file: IO[bytes]) -> None:
    pq.write_table(table, file, use_dictionary=["name", "seed", "round"], write_statistics=False)


def _read_parquet(path: Path) -> pa.Table:
    with _reading(path), pq.ParquetFile(path, pre_buffer=False) as file:
        # On one thread: Arrow reports a lack of memory for another as an unknown error.
        return file.read(use_threads=False)


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that becomes `path` once all of it is written and, if `durable`, on the disk."""
    partial = path.with_name(f"{path.name}.{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno:
            error.filename = str(path)  # that of a failed write names no file
        raise


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Blame `path` for whatever goes wrong in making sense of it."""
    try:
        yield
    except (DamagedResults, PermissionError):
        raise
    except MemoryError as error:
        raise MemoryError(f"There is not enough memory to read {path}") from error
    except FileNotFoundError as error:
        raise DamagedResults(f"{path} is missing. Copy the whole results folder.") from error
    except (OSError, ValueError, LookupError, TypeError, pa.ArrowException) as error:
        raise DamagedResults(f"{path} is damaged: {error!r}") from error
