"""Tables as CSV, Markdown and LaTeX, in which users' text stays text and numbers stay numbers."""

import math
import numbers
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from mset_gym.results.escaping import for_latex, on_one_line
from mset_gym.results.outcome import CAPTIONS
from mset_gym.results.statistics import percent


def write_tables(
    folder: Path,
    summary: pd.DataFrame,
    paired: pd.DataFrame,
    curves: pd.DataFrame,
    kind: str,
    confidence: float,
) -> None:
    """Write the files of `Results.export`. Each says what it measures, and at which level."""
    folder.mkdir(parents=True, exist_ok=True)
    for stem, table in {"summary": summary, "paired": paired, "curves": curves}.items():
        write_csv(table.assign(kind=kind, confidence=confidence), folder / f"{stem}.csv")
        if stem != "curves":
            table = table.drop(columns="ends_on_best_set", errors="ignore")
            table = with_headings(table, kind, confidence)
            (folder / f"{stem}.md").write_text(to_markdown(table), encoding="utf-8")
            (folder / f"{stem}.tex").write_text(to_latex(table), encoding="utf-8")


def with_headings(table: pd.DataFrame, kind: str, confidence: float) -> pd.DataFrame:
    """A summary or paired table as a paper would head it."""
    if "label" in table:  # the swept values have columns, so the full name would repeat them
        table = table.drop(columns="name").rename(columns={"label": "name"})
        for key in table.columns[1 : table.columns.get_loc("seeds")]:
            table[key] = [_exact(value) for value in table[key].tolist()]
    level = percent(confidence)
    return table.rename(
        columns={
            "name": "Agent",
            "versus": "Versus",
            "seeds": "Seeds",
            "mean": CAPTIONS[kind],
            "difference": f"{CAPTIONS[kind]} difference",
            "low": f"{level} low",
            "high": f"{level} high",
            "ends_on_best_set": "Ends on best set",
            "interval_for": "Interval for",
        }
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` at full precision, without its index.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if not is_numeric_dtype(dtype):
            safe.isetitem(position, [_inert(cell) for cell in table.iloc[:, position].tolist()])
    # With this line ending, a cell that holds either of its characters is quoted.
    safe.to_csv(path, index=False, encoding="utf-8", lineterminator="\r\n")


def to_markdown(table: pd.DataFrame) -> str:
    """`table` as a pipe table, with rounded numbers."""
    header, *rows = cells(table, lambda text: re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", text))
    rule = ["--:" if is_numeric_dtype(dtype) else ":--" for dtype in table.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def to_latex(table: pd.DataFrame) -> str:
    """`table` as a `tabular` with booktabs rules, with rounded numbers."""
    rows = cells(table, for_latex, minus="$-$")
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    columns = "".join("r" if is_numeric_dtype(dtype) else "l" for dtype in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def cells(table: pd.DataFrame, escape: Callable[[str], str], minus: str = "-") -> list[list[str]]:
    """The header and the rows of `table` as text for people to read. A missing number is "n/a"."""

    def shown(cell: Any) -> str:
        if isinstance(cell, (float, numbers.Integral)) and not isinstance(cell, bool):
            return _rounded(cell).replace("-", minus)
        return escape(on_one_line(cell))

    rows = [table.columns, *table.itertuples(index=False, name=None)]
    return [[shown(cell) for cell in row] for row in rows]


def _rounded(number: Any) -> str:
    """To one decimal, or to three significant digits if that shows more."""
    if not isinstance(number, float):
        return f"{number:,}"
    if math.isnan(number):
        return "n/a"
    return f"{number:,.1f}" if abs(number) >= 10 else f"{number:#.3g}"


def _exact(value: Any) -> str:
    """A swept value, which must not be rounded as a measurement is."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return str(value)


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if is_formula else cell
