"""Finding the table in a text: its separator, its header, and the rows below that."""

import csv
import re
from io import StringIO
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from mset_gym.limits import MAX_TABLE_COLUMNS, refuse_past
from mset_gym.options import whole
from mset_gym.reading.cells import MISSING, is_number, is_word, matches, spell, to_numbers
from mset_gym.reading.options import Options, announce, listed
from mset_gym.reading.wide import KEY_NAME

NUMBER_START = r"(?i)^[^a-z]*(\d|(true|false)\W*$)"
Rows = dict[int, list[str]]  # by their numbers, which count from 1 as in a spreadsheet


def find_table(data: bytes, options: Options) -> pd.DataFrame:
    """The table's cells as text, without its title, comments and blank rows."""
    options.skip_rows = [whole("a file's row in skip_rows", n, 1) for n in options.skip_rows]
    options.separator = options.separator or find_separator(data)
    if options.separator == " ":  # Runs of spaces count as one, and a comment's mark is no cell.
        data = re.sub(rb'(?m)^(# [^\s"]+)', rb'"\1"', re.sub(rb"(?m)^ +| +(?=\s|$)", b"", data))
    lines, head, n_rounds = data[: 1 << 23].decode(errors="ignore"), {}, 0
    for n, row in enumerate(csv.reader(StringIO(lines, None), delimiter=options.separator), 1):
        if any(row := [*map(spell, row)]) and options.takes(n):
            head[n], n_rounds = row, n_rounds + any(map(is_number, row[1:]))
        if n_rounds == 200:
            break
    if not (body := [r for r in head.values() if any(map(is_number, r)) and r[0][:2] != "# "]):
        raise ValueError("there are no rows of numbers, without units. See separator= or sheet=.")
    # A title may hold one number, and a table of another width may follow.
    width = mode(map(len, [r for r in body if len([*filter(is_number, r[:20])]) > 1][:5] or body))
    refuse_past("the number of columns", width, MAX_TABLE_COLUMNS)
    body = [row for row in body if len(row) == width]
    numeric = [i for i in range(width) if any(is_number(row[i]) for row in body[len(body) // 2 :])]
    header, first = find_header(head, width, numeric, options)
    if titles := [" ".join(head[n]).strip()[:60] for n in head if n < [*header, first][0]]:
        announce("Set aside the text above the table: %s.", listed(titles, 3))
    cells = only_rounds(*split(data, width, first, options), numeric, options)
    cells.columns = fit_names([head[n] for n in header], body) if header else range(width)
    return cells


def find_separator(data: bytes) -> str:
    """The first that most lines with digits hold. Numbers and dates hold commas and spaces too."""
    lines = re.sub(rb'"[^"]*"', b"0", data[: 1 << 20]).splitlines()
    lines = [line + b" " for line in lines if re.match(rb"(?i)(?!# ).*(\d|true|false)", line)][:200]
    marks = "\t;|, " if any(re.search(rb"\d ?\| ?\d", line) for line in lines[-9:]) else "\t;,| "
    return mode([*(next(mark for mark in marks if ord(mark) in line) for line in lines[-9:]), ","])


def split(data: bytes, width: int, first: int, options: Options) -> tuple[pd.DataFrame, Rows]:
    """From row `first` on, the rows that have `width` cells, and the others."""
    names, ragged = list(map(str, range(width))), {}

    def note_ragged(row: InvalidRow) -> str:
        ragged[row.number] = list(map(spell, row.text.split(options.separator)))
        return "skip"

    # This is pandas' "pyarrow" engine: its default one fills a short row without a word.
    reading = ReadOptions(column_names=names, use_threads=False, block_size=1 << 26)
    parsing = ParseOptions(delimiter=options.separator, ignore_empty_lines=False)
    parsing.newlines_in_values, parsing.invalid_row_handler = True, note_ragged
    types = ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    table = read_csv(pa.BufferReader(data.rstrip(b"\r\n") + b"\n"), reading, parsing, types)
    rows = np.delete(np.arange(len(table) + len(ragged) + 1), [0, *ragged])
    if table[-1][-1].as_py().endswith("\n"):
        raise ValueError(f"row {rows[-1]} opens a quote that is never closed.")
    is_read = (rows >= first) & options.takes(rows)
    cells = table.filter(is_read).to_pandas(types_mapper=pd.ArrowDtype).set_axis(rows[is_read])
    return cells, {n: row for n, row in ragged.items() if n >= first and options.takes(n)}


def only_rounds(cells: pd.DataFrame, ragged: Rows, numeric: list, options: Options) -> pd.DataFrame:
    """The rows without blank ones and comments. Refuses a second table, and a ragged row."""
    bare = np.arange(len(cells))  # the rows with no numbers, and comments
    for i in numeric[:100]:
        bare = bare[~matches(pa.array(cells.iloc[:, i]).take(bare), NUMBER_START)]
    bare = np.union1d(bare, np.flatnonzero(matches(pa.array(cells.iloc[:, numeric[0]]), "^# ")))
    rows = cells.iloc[bare].itertuples() if len(bare) else ()  # slow over many columns
    odd = {n: list(map(spell, row)) for n, *row in rows} | ragged
    gaps = {n for n, row in odd.items() if not any(row) or re.match("#( |$)", row[0])}
    strays = odd.keys() - gaps
    words = {n: {c for i in numeric for c in odd[n][i : i + 1] if is_word(c)} for n in strays}
    for n in sorted(strays):
        if any(len(words[i] - {*options.na_values}) > 1 for i in strays & {n, n + 1, n + 2}):
            advice = f"If the first is complete, pass last_row={n - 1}. If not, see skip_rows=."
            raise ValueError(f"a second table, or other text, starts at row {n}. {advice}")
        if n in ragged:
            advice = f"If it is no round, pass {options.adding('skip_rows', n)}. Or see separator=."
            raise ValueError(f"row {n} does not have {cells.shape[1]} cells as others do. {advice}")
    if not len(cells := cells.drop(gaps - ragged.keys()) if gaps else cells):
        raise ValueError("there are no rows of numbers below the header.")
    if inner := [n for n in sorted(gaps) if any(odd[n]) or cells.index[0] < n < cells.index[-1]]:
        announce("Skipped comments and blank rows, which are not rounds: %s.", listed(inner))
    return cells


def find_header(head: Rows, width: int, numeric: list, options: Options) -> tuple[list[int], int]:
    """The numbers of the header's rows, and of the first row below them."""
    missing = {*MISSING, *map(str, options.na_values)}
    worded, comments, rounds = [], [], []  # down to the first row that is mostly numbers
    for n, row in head.items():
        if max(len(row), len(head.get(n + 1, ""))) < width and any(map(is_word, row)):
            continue  # A short row that does not touch the table is a title.
        cells = [row[i] for i in numeric if i < len(row) and (row[i] or i == 0)]
        words, numbers = [c for c in cells if not c.isdigit()], [*filter(is_number, cells)]
        has_words = 2 * len(words) > len(numeric) and not missing.issuperset(words)
        has_names = has_words and all(map(str.isdigit, numbers)) and options.header is not False
        if row[0][:2] == "# ":  # np.savetxt writes names as a comment.
            comments += [n] if has_names and len(row) == width else []
        elif has_names:
            worded.append(n)
        elif numbers or (len(cells) == len(numeric) and missing.issuperset(cells)):
            rounds.append(n)
            if 2 * len(numbers) > len(numeric):
                break
    if not worded and not comments:
        top = rounds[0]
        rows = [row + [""] * width for n, row in head.items() if n >= top and row[0][:2] != "# "]
        is_header = are_names(top, rows, options) if options.header is None else options.header
        return ([top], top + 1) if is_header else ([], top)
    top = next((n for n in worded if options.value in head[n]), (worded or comments)[-1])
    upper = top - 1 if top - 1 in (head if repeats(head[top]) else worded) else top
    # Below a header of two levels, pandas writes the index's name in a row of its own.
    has_index = bool(re.fullmatch(r"\D+,", ",".join(head.get(upper + 2, ""))))
    if (repeats(head[upper]) or repeats(head[top])) and (upper < top or has_index):
        return [upper, upper + 1], upper + 2 + has_index
    if upper < top and sum(map(bool, head[upper])) >= sum(map(bool, head[top])):
        advice = " or ".join(options.adding("skip_rows", n) for n in (upper, top))
        raise ValueError(f"rows {upper} and {top} both look like the header. Pass {advice}.")
    return [top], top + 1


def repeats(row: list[str]) -> bool:
    return len({*row} - {""}) < sum(map(bool, row))


@np.errstate(all="ignore")  # 1e400 is infinite.
def are_names(top: int, rows: list[list[str]], options: Options) -> bool:
    """Whether a first row with numbers is a header, such as 0,1,2 or date,101,102."""
    columns = [column for column in zip(*rows, strict=False) if any(column)]
    (corner, *labels), arms = columns[0], [c for c in columns if is_number(c[0])]
    first, below = [c[0] for c in arms], [cell for c in arms for cell in c[1:] if is_number(cell)]
    if not below or len(set(first)) < len(first):
        return False
    names, body, index = (to_numbers(pd.Series(each), options) for each in (first, below, labels))
    is_whole, steps = all(map(str.isdigit, first)), np.diff(names)
    is_index = all(np.diff(index) > 0) and (len(index) > 4 or (is_whole and index[0] in (0, 1)))
    if re.fullmatch(KEY_NAME, corner) if corner else is_index or all(map(is_word, labels)):
        return corner not in labels
    counts = is_whole and len(names) > (1 if names[0] < 2 else 2) and all(steps == 1)
    if counts and any(re.fullmatch(r"\d+[.,]0+", cell) for cell in below):
        return True  # Where whole rewards are written 1.0, a bare 1 is none of them.
    if is_whole and options.scale is None and (names[-1] if counts else names.min()) > 1:
        return counts or body.max() <= 1  # These cannot be rewards.
    doubts = [  # ways in which the row is unlike a round
        counts or (len(names) > 5 and all(steps > 0) and names[-1] > 1),
        forms(first).isdisjoint(forms(below)) and (names.min() > 1 or len(labels) > 2),
        len(below) > 11 and names.min() > body.max(initial=1),
        len(below) > 5 and is_whole and np.median(names) > 3 * np.quantile(body, 0.9) > 0,
        re.fullmatch(r"\D*", corner) and corner not in MISSING[1:] and re.search(r"\d", labels[0]),
    ]
    if any(doubts):
        advice = "Say which with header=True or header=False."
        raise ValueError(f"row {top} ({listed(first)}) could be names or the first round. {advice}")
    return False


def forms(cells: list[str]) -> set[str]:
    return {re.sub(r"[-\d]+", "9", cell) for cell in cells}


def fit_names(header: list[list[str]], body: list[list[str]]) -> list[str]:
    """A name for each column, from a header of one row or two."""
    (corner, *names), width = header[-1], len(body[0])
    names = [corner.removeprefix("# ") if header[0][0] else "", *names]
    if len(names) == width - 1:  # R has no name for the index; others end rows with a separator.
        names.insert(0 if any(row[-1] for row in body) else width, "")
    if len(names) < width or any(names[width:]):
        raise ValueError(f"the header does not have {width} cells. Mend it, or see skip_rows=.")
    if len(header) > 1 and repeats(names):  # A workbook names each group once, in a merged cell.
        groups = pd.Series(header[0] + [""] * width).replace("", None).ffill().fillna("")
        names = [" ".join(pair).strip() for pair in zip(groups, names, strict=False)]
    repeat = ".1" if "Unnamed: 0" in names else ""  # as pandas names an index saved twice
    return [name or f"Unnamed: {i}{repeat}" for i, name in enumerate(names[:width])]
