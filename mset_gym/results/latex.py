"""The table that papers print: agents by settings, with the best of each setting in bold."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from mset_gym.results import pairing, sweeps
from mset_gym.results.escaping import for_latex
from mset_gym.results.outcome import CAPTIONS, Outcome
from mset_gym.results.records import Entry
from mset_gym.results.statistics import estimate_mean

_NOISE = 1e-10  # less than this is left of a 0 by rounding
# In points, for Computer Modern at 9 points, which is wider than Times.
_PER_INCH = 72.27
_GAP = 8
_PLUS_MINUS = 10.5
_WIDTHS = {
    letter: width
    for letters, width in {
        ",.:;!'[]il": 2.6,
        " ()fjrstI": 3.7,
        "0123456789acegoz/": 4.65,
        "bdhknpquvxyS": 5.2,
        "m%&": 7.8,
        "MW": 9.6,
        "=": 12.5,  # with the space that maths puts around it
    }.items()
    for letter in letters
}


class _Measure(NamedTuple):
    mean: float
    half: float


class _Cell(NamedTuple):
    mean: str
    half: str = ""
    is_bold: bool = False
    lacks_seeds: bool = False


class _Column(NamedTuple):
    heading: list[str]  # as plain text, one line for each swept key
    cells: dict[str, _Cell]  # by row


def paper_table(
    entries: Sequence[Entry],
    outcomes: Mapping[str, Outcome],
    kind: str,
    confidence: float,
    caption: str,
    width: float,
    maths: bool,
) -> str:
    """A `tabular` no wider than `width` inches. Settings that do not fit go in further blocks."""
    keys = sweeps.env_keys(entries)
    own_keys = sweeps.free_keys(entries, keys)
    rows = {entry.name: sweeps.label_with(entry, own_keys) for entry in entries}
    known = [outcome for outcome in outcomes.values() if outcome.knows(kind)]
    most_seeds = max((len(outcome.seeds) for outcome in known), default=0)
    measures = {outcome: _half_interval(outcome, kind, confidence) for outcome in known}
    typical = float(np.median(_units(measures.values()) or [10])) / 10
    columns = []
    for setting in sweeps.settings_of(entries, keys):
        its = [outcome for outcome in known if sweeps.belongs(outcome.entry, setting)]
        # Two digits of a typical half-interval, and at least one of each.
        unit = min([typical, *_units(measures[outcome] for outcome in its)])
        decimals = max(0, -math.floor(math.log10(unit)))
        bold = pairing.leaders(its, kind, confidence)
        cells = {
            rows[o.entry.name]: _cell(
                measures[o], decimals, o.entry.name in bold, len(o.seeds) < most_seeds
            )
            for o in its
        }
        heading = [_heading(key, value) for key, value in setting] or [CAPTIONS[kind]]
        columns.append(_Column(heading, cells))

    notes = [f"{caption}: the mean of {most_seeds:,} seeds, and half the interval's width."]
    every_cell = [cell for column in columns for cell in column.cells.values()]
    if any(cell.is_bold for cell in every_cell):
        notes.append("Bold: the best of the agents that were paired, and those tied with it.")
    else:
        notes.append("Nothing is bold: no two agents were paired on enough seeds for a test.")
    if any(cell.lacks_seeds for cell in every_cell):
        notes.append("Dagger: on fewer seeds.")
    tabular = _tabular(list(dict.fromkeys(rows.values())), columns, width * _PER_INCH, maths)
    size = rf"\fontsize{{9}}{{11}}\selectfont\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}"
    return "\n".join([*(f"% {note}" for note in notes), "{" + size + "%", *tabular]) + "}\n"


def _heading(key: str, value: str) -> str:
    if key in sweeps.SYMBOLS:
        return f"{sweeps.SYMBOLS[key]}={int(value):,}" if value.isdecimal() else f"{key}={value}"
    return value if key == "adversary" else sweeps.in_words(((key, value),))


def _half_interval(outcome: Outcome, kind: str, confidence: float) -> _Measure:
    mean, low, high = map(float, estimate_mean(outcome.values(kind, -1), confidence))
    return _Measure(mean, (high - low) / 2)


def _units(measures: Iterable[_Measure]) -> list[float]:
    """The sizes that the digits must show: half-intervals or, without one, a tenth of the mean."""
    units = (half if half > 1e-9 * abs(mean) else abs(mean) / 10 for mean, half in measures)
    return [unit for unit in units if unit > _NOISE]


def _cell(measure: _Measure, decimals: int, is_bold: bool, lacks_seeds: bool) -> _Cell:
    mean = f"{round(measure.mean, decimals) + 0.0:,.{decimals}f}"  # adding 0 turns -0 into 0
    half = "" if math.isnan(measure.half) else f"{measure.half:,.{decimals}f}"
    return _Cell(mean, half, is_bold, lacks_seeds)


def _tabular(rows: list[str], columns: list[_Column], room: float, maths: bool) -> list[str]:
    # The blocks share their columns, so each is taken to be as wide as the widest.
    numbers = _numbers_width([cell for column in columns for cell in column.cells.values()])
    headings = max(_width(line) for column in columns for line in column.heading)
    names = max(map(_width, ["Agent", *rows]))
    names = min(
        names, room / min(2, len(columns)), room - _GAP - max(numbers, min(headings, room / 3))
    )
    if names < _width("Agent"):
        raise ValueError(f"A width of {room / _PER_INCH:g} inches is too narrow for one setting.")
    each = max(numbers, min(headings, room / 3, room - names - _GAP))
    n_blocks = math.ceil(len(columns) / max(1, (room - names) // (each + _GAP)))
    across = math.ceil(len(columns) / n_blocks)

    lines = [rf"\begin{{tabular}}{{@{{}}l{'r@{}l' * across}@{{}}}}", r"\toprule"]
    for start in range(0, len(columns), across):
        block = columns[start : start + across]
        lines += [r"\midrule"] * (start > 0)
        for heading in list(zip_longest(*(c.heading[::-1] for c in block), fillvalue=""))[::-1]:
            spans = [
                rf"\multicolumn{{2}}{{c{'@{}' * (place == across)}}}{{{_text(words, each, maths)}}}"
                for place, words in enumerate(heading, 1)
            ]
            lines.append(" & ".join(["", *spans]) + r" \\")
        lines[-1] = "Agent" + lines[-1]
        lines.append(r"\midrule")
        for row in rows:
            shown = [_shown(column.cells.get(row, _Cell("n/a"))) for column in block]
            lines.append(" & ".join([_text(row, names, maths), *shown]) + r" \\")
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _text(words: str, room: float, maths: bool) -> str:
    """`words`, on as many lines as it takes to stay within `room`."""
    if _width(words) <= room:
        is_a_size = re.fullmatch(r"[KmT]=[\d,]+", words)
        return f"${words.replace(',', '{,}')}$" if is_a_size else for_latex(words, maths)
    breakable = for_latex(words, maths, breakable=True)
    return rf"\parbox[t]{{{int(room)}pt}}{{\raggedright {breakable}\strut}}"


def _shown(cell: _Cell) -> str:
    mean = cell.mean.replace("-", "$-$")
    mean = rf"\textbf{{{mean}}}" if cell.is_bold else mean
    half = rf"$\,\pm\,${cell.half}" if cell.half else ""
    return f"{mean} & {half}" + r"$^\dagger$" * cell.lacks_seeds


def _numbers_width(cells: list[_Cell]) -> float:
    means = max((_width(cell.mean) * (1.15 if cell.is_bold else 1) for cell in cells), default=0)
    halves = max((_width(cell.half) + 4.5 * cell.lacks_seeds for cell in cells), default=0)
    return max(means, _width("n/a")) + _PLUS_MINUS + halves


def _width(words: str) -> float:
    """In points, erring on the wide side."""
    return sum(_WIDTHS.get(letter, 7.2) for letter in words)
