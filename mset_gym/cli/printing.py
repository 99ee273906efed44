"""Tables and failures on the terminal. Users' text is never read as markup."""

import sys
from collections import Counter
from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_numeric_dtype
from rich import box
from rich.console import Console
from rich.table import Table

from mset_gym.results.export import cells
from mset_gym.results.records import WEAKER_COLUMNS, Failure
from mset_gym.results.results import Results

_UNWRAPPED = 1_000  # the width when output goes to a file or a pipe


def print_table(title: str, table: pd.DataFrame) -> None:
    """Print `table` with rounded numbers, under a title."""
    width = None if sys.stdout.isatty() else _UNWRAPPED
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    header, *rows = cells(table, str)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, dtype in zip(header, table.dtypes, strict=True):
        shown.add_column(
            name, justify="right" if is_numeric_dtype(dtype) else "left", overflow="fold"
        )
    for row in rows:
        shown.add_row(*row)
    console.print(title, style="bold")
    console.print(shown)
    console.print()


def print_summary(results: Results) -> None:
    """Print each entry's final regret and its interval, and any weaker regret, repair or tuning."""
    summary = results.summary()[["name", "seeds", "mean", "low", "high"]]
    summary.insert(1, "env", [results.entries[name].env_id for name in summary["name"]])
    for kind, column in WEAKER_COLUMNS.items():
        if kind in results.kinds and kind != results.measure()[0]:
            summary[column] = results.summary(kind)["mean"]
    repairs = results.final.groupby("name")["repairs"].sum()
    if repairs.any():
        summary["repairs"] = repairs.reindex(summary["name"], fill_value=0).to_numpy()
    measure = results.caption()
    title = results.settings.get("title")
    print_table(f"{title}. {measure}" if title else measure, summary)
    if len(results.tuning):
        print_table("Tuned options", results.tuning[["name", "option", "chosen", "at_edge"]])


def print_failures(failures: Sequence[Failure]) -> None:
    """Print the first failure of each entry, with its traceback."""
    counts = Counter(failure.name for failure in failures)
    for failure in failures:
        if count := counts.pop(failure.name, 0):
            others = f" ({count} of its runs failed)" if count > 1 else ""
            print(f"{failure.traceback}Error: {failure}{others}\n", file=sys.stderr)
