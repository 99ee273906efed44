"""What a cell means: nothing, a number, or a word."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mset_gym.reading.options import Options

PADDING = ' \t\r\0\xa0"'
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None", "-"]
MISSING += ["#DIV/0!", "#VALUE!", "#NUM!", "#REF!"]  # as a spreadsheet exports its error cells
GROUPING = " '\xa0\u202f"
SPELLINGS = {  # of a number, by its decimal mark
    mark: rf"^[-+{chr(0x2212)}]?((\d+|[1-9]\d{{0,2}}([{other}{GROUPING}]\d{{3}})+)([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][-+]?\d+|[{GROUPING}]?%)?$"
    for mark, other in (".,", ",.")
}
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}(.?%)?$"
TRUTH = r"(?i:^true$|^false$)"
SUM_LABEL = r"(?i:^((.* )?((sub)?totals?|mean|average|avg)|total .*|sum|all):?$)"
SUMMARY_LABEL = rf"{SUM_LABEL}|(?i:^(median|m(in|ax)imum|variance|std\.?|st\S* ?dev\S*):?$)"
is_number = re.compile("|".join([*SPELLINGS.values(), TRUTH])).match


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def spell(cell: object) -> str:
    """A spreadsheet's or DataFrame's cell as text that reads back as the same value."""
    if isinstance(cell, float | np.floating | Decimal):
        text = repr(float(cell)).removesuffix(".0").replace("nan", "")
        # A fourth decimal keeps a true 1.234 from looking like a thousand.
        return text + "0" if text[-4:-3] == "." and not text.startswith("0") else text
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).strip(PADDING)


def as_text(column: pd.Series, na_values: Sequence = ()) -> pa.Array:
    """The cells as trimmed text, with null for the missing ones."""
    cells = column.array if column.dtype.type is str else map(spell, column)
    text = pc.utf8_trim(pa.array(cells, pa.string()), PADDING)
    missing = pa.array([*MISSING, *map(str, na_values)], pa.string())
    return pc.if_else(pc.is_in(text, missing), None, text)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def to_numbers(column: pd.Series, options: Options) -> np.ndarray:
    """The cells as correctly rounded float64, with NaN for a missing cell or a word."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    text, numbers = as_text(column, options.na_values), np.full(len(column), np.nan)
    if options.decimal != ",":
        with suppress(pa.ArrowInvalid):  # Most columns are plain numbers.
            return np.asarray(pc.cast(text, pa.float64()))
    for mark, other in (".,", ",.") if options.decimal == "," else (",.", ".,"):  # The last wins.
        spelled = matches(text, SPELLINGS[mark])
        plain = pc.replace_substring_regex(pc.filter(text, spelled), f"[{other}{GROUPING}]", "")
        for old, new in (",", "."), ("%", "e-2"), ("\u2212", "-"):
            plain = pc.replace_substring(plain, old, new)
        numbers[spelled] = pc.cast(plain, pa.float64())
    return np.where(matches(text, TRUTH), matches(text, "^[tT]"), numbers)


def refuse_words(column: pd.Series, numbers: np.ndarray, options: Options) -> None:
    """Refuse a cell that is neither a number nor missing, or that can be read in two ways."""
    if column.dtype.kind in "biuf" or (options.decimal and not np.isnan(numbers).any()):
        return
    text = as_text(column, options.na_values)
    words = np.isnan(numbers) & np.asarray(text.is_valid())
    for row in np.flatnonzero(words | (not options.decimal and matches(text, EITHER_WAY))):
        cell = text[row].as_py()[:60]
        fault = 'has a mark for decimals or thousands. Pass decimal="." or decimal=",".'
        if words[row]:
            fault = "is not a number. Mend it, or see exclude=, skip_rows= and header=. If it "
            fault += f"means missing, pass {options.adding('na_values', cell)}."
        raise ValueError(f"row {column.index[row]}, column '{column.name}': {cell!r} {fault}")


def without_codes(values: np.ndarray, options: Options) -> np.ndarray:
    """The values with NaN for each of `na_values`, even if it was saved as float32."""
    if not options.na_values:
        return values
    codes = pd.to_numeric(options.na_values, errors="coerce")
    saved = codes.astype(values.dtype if values.dtype == np.float16 else np.float32)
    return np.where(np.isin(values, [codes, saved]) | np.ma.getmask(values), np.nan, values)


def decimal_mark(cells: pd.DataFrame, data: bytes, separator: str) -> str | None:
    """The one decimal mark that a text file's numbers are seen to use, if there is one."""
    number_with_comma = rb'"[^",\r\n]*\d,\d' if separator == "," else rb",\d"
    if separator in ", " and not re.search(number_with_comma, data):
        return "."
    text = pa.chunked_array([as_text(column) for _, column in cells.items()])
    point, comma = (matches(text, SPELLINGS[mark]) for mark in ".,")
    shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if shows_point == shows_comma else "." if shows_point else ","
