"""Reward tables from files, DataFrames and arrays.

`sources` turns each into one DataFrame of `cells`, with `layout` to find the table in a file.
`wide` finds the arms among its columns, or `logs` pivots it. Then `summaries` sets totals aside,
and `rewards` checks and scales.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mset_gym.reading import logs, rewards, sources, summaries, wide
from mset_gym.reading.options import Options


def read_rewards(
    source: Any,
    *,
    columns: Sequence[str | int] | None = None,
    exclude: Sequence[str | int] = (),
    scale: str | float | Sequence[float] | None = None,
    cap: float | None = None,
    missing: str | float = "refuse",
    na_values: Sequence[str | float] = (),
    round: str | int | None = None,
    arm: str | int | None = None,
    value: str | int | None = None,
    combine: str | None = None,
    date_format: str | None = None,
    order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip_rows: Sequence[Any] = (),
    keep_rows: Sequence[Any] = (),
    last_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table of rewards in [0, 1], with one row per round and one column per arm.

    A title, totals, and index, date or label columns are set aside, each with a warning on the
    `mset_gym.reading` logger. Anything doubtful is a ValueError that names the option to settle it.
    The result shares no memory with `source`, unless that is a read-only `np.memmap`.

    Args:
        source: The path of a text, Parquet, .xlsx or .npy file; a DataFrame; or a T x K array.
        columns: The arms, by name and in order. Without a header the names are "0", "1", ...
        exclude: Columns, or a log's items, that are not arms.
        scale: "max" divides by the largest value, a number by itself; [low, high] maps that range.
        cap: Lower larger values to this one, before scaling.
        missing: "refuse" a missing cell, "drop" its round, or a number to use, before scaling.
        na_values: Further numbers or words that mean missing, such as 99.
        round: For a log with one row per event, the column of times or users.
        arm: The log's column of items.
        value: The log's column of rewards.
        combine: "sum", "mean", "max", "min", "first" or "last", for a log's repeated pairs.
        date_format: How a log's rounds spell dates that are not ISO 8601, such as "%d/%m/%Y".
        order: Sort a log's rounds as "text", or take them as they first appear in the "log".
        sheet: An Excel sheet's name, or its position from 0.
        header: Whether the table's first row names the columns.
        skip_rows: Rows to leave out: a file's from 1, an array's from 0, a DataFrame's by label.
        keep_rows: Rows that are rounds, although they look like totals or notes.
        last_row: The last row of a text or Excel file to read.
        separator: The character between a text file's cells.
        decimal: "." or ",": the decimal mark in a number such as 1,234.
        encoding: A text file's encoding, if it is not UTF-8.
    """
    options = Options(**locals())
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    try:
        cells = sources.from_file(path, options) if path else sources.from_memory(source, options)
        table, arms, labels = (logs.pivot if options.is_log else wide.find_arms)(cells, options)
        on_disk = table is cells and (path is not None or isinstance(source, np.memmap))
        del cells  # A file's text can be larger than its table.
        if len(arms) < (1 if options.columns else 2):
            advice = "For a log, pass round=, arm= and value=."
            raise ValueError(f"a table has a column of numbers for each arm, two or more. {advice}")
        table = summaries.without_rows(table, arms, labels, options)
        arms = arms if options.columns else summaries.without_columns(table, arms, options)
        is_known = options.columns or options.is_log or (options.is_array and scale is None)
        doubts = {} if is_known else wide.judge(table, arms, options)[1]
        for i in (i for i in arms if i in doubts):
            raise options.ask_if_arm(table.columns[i], doubts[i])
        values = rewards.to_rewards(table, arms, options, on_disk)
    except (ValueError, *sources.DAMAGE) as error:
        if isinstance(error, OSError) and error.errno:  # such as a file that is not there
            raise
        raise ValueError(f"{path or 'Reward table'}: {error}") from None
    # Without a header, arms are numbered as if what was set aside had never been there.
    names = arms if table.columns.dtype.kind == "i" else table.columns[arms]
    return pd.DataFrame(values, columns=list(map(str, names)), copy=False)
