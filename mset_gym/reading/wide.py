"""Which of a wide table's columns are arms, and which say what round a row is."""

import re
from itertools import product

import numpy as np
import pandas as pd

from mset_gym.reading.cells import TRUTH, as_text, matches, refuse_words, to_numbers, without_codes
from mset_gym.reading.options import Options, announce, find_columns, find_rows, listed
from mset_gym.reading.summaries import SAMPLE_CELLS

TIME_NAME = (
    r"(?i:t|date_?time|time_?stamp|time_?step|(round|row|step|trial|episode|epoch|iteration|period"
    r"|seed|date|time|year|quarter|month|week|weekday|day|hour|minute)"
    r"([ _.]?(no\.?|number|of[ _]\w+|\(.*\)))?)"
)
KEY_NAME = rf"{TIME_NAME}|(?i:#|no\.?|nr\.?|level_\d|(.*[ _.-])?(id|idx|index))|.*[a-z]I[dD]"
ITEM_NAME = r"(?i)(item|arm|action|ad|article|product|sku|movie|variant)([ _.]?id)?"
VALUE_NAME = r"(?i)(click|rating|reward|value|score|count|sale|impression)(s|ed)?"
MEASUREMENT = r"^[$€£¥] ?-?[\d.,]+$|^-?\d+([.,]\d+)* ?[^\d\s]+$|^-?inf$"  # a reward to mend


def find_arms(cells: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, list[int], list]:
    """The columns of numbers, the arms' positions among them, and columns of rows' labels."""
    names, chosen = cells.columns, find_columns(cells.columns, options.columns, options.exclude)
    if names.dtype.kind == "i" and cells.dtypes[0].kind in "biuf":  # An array is all rewards.
        return cells, chosen, []
    columns = [column for _, column in cells.items()]
    numbers = [to_numbers(column, options) for column in columns]
    aside, doubts = ({}, {}) if options.columns else find_keys(columns, numbers, chosen, options)
    kept = [i for i in range(len(names)) if i not in aside]
    if not options.columns:
        refuse_log(cells, numbers, {*kept} - {*doubts})
    for i in (arms := [i for i in chosen if i not in aside]):
        if i in doubts:
            raise options.ask_if_arm(names[i], doubts[i])
        refuse_words(columns[i], numbers[i], options)
    if reasons := [f"'{names[i]}' ({aside[i]})" for i in chosen if aside.get(i)]:
        announce("Set aside columns that are not arms: %s.", ", ".join(reasons[:20]))
    values = without_codes(np.reshape([numbers[i] for i in kept], (-1, len(cells))).T, options)
    table = pd.DataFrame(values, cells.index, names[kept], copy=False)
    worded = [i for i in sorted({*range(len(names))} - {*arms}) if np.isnan(numbers[i]).any()]
    others = cells.iloc[:, worded].reset_index(allow_duplicates=True)
    labels = [as_text(column) for _, column in others.items() if column.dtype.kind in "OU"]
    if labels and options.missing != "drop":
        refuse_notes(table, labels[0].to_pandas().fillna(""), options)
    return table, np.searchsorted(kept, arms).tolist(), labels


def find_keys(columns: list, numbers: list, chosen: list, options: Options) -> list[dict]:
    """The columns that are surely not arms, and those that may not be, each with its reason."""
    names, is_scaled = [str(column.name) for column in columns], options.scale is not None
    has_header, present = isinstance(columns[0].name, str), [n[np.isfinite(n)] for n in numbers]
    named = {i for i in chosen if len(present[i]) and not names[i].startswith("Unnamed: ")}
    plain = {i for i in named if not re.fullmatch(KEY_NAME, names[i])} or named
    ranges = np.array([(present[i].min(), present[i].max()) for i in plain] or [(0, 1)])
    first_cells = {i: str(columns[i].array[np.isnan(numbers[i]).argmin()]) for i in plain}
    truths = {i for i in plain if re.match(TRUTH, first_cells[i].strip())}
    rising = {i for i in plain if is_rising(present[i], 10) or is_counter(present[i], 4)}
    aside: dict[int, str] = {}
    doubts = dict.fromkeys(truths if truths != plain else (), "holds true and false among numbers")
    doubts |= dict.fromkeys(
        rising if is_scaled and rising != plain else (), "never falls, like a date or an id"
    )
    for i, (name, column) in enumerate(zip(names, present, strict=True)):
        is_key, is_unnamed = re.fullmatch(KEY_NAME, name), name.startswith("Unnamed: ")
        is_first, fewest = i == len(aside), 3 if is_key else 6 if is_scaled else 3 + 2 * has_header
        if not len(column):
            words = as_text(columns[i], options.na_values).drop_null()
            if len(words) and (is_key or not matches(words, MEASUREMENT).all()):
                aside[i] = f"text such as {words[0].as_py()[:30]!r}"
            elif not len(words) and (is_unnamed or not has_header):
                aside[i] = "" if is_unnamed else "empty"
        elif is_first and (is_index(column) if is_unnamed else is_counter(column, fewest)):
            aside[i] = "an index"
        elif is_unnamed:
            doubts[i] = "has no name"
        elif is_key and is_unlike(column, ranges):
            is_sorted = all(np.diff(column) >= 0) and (len(column) > 7 or column[-1] > ranges.max())
            is_sure = column.max() > 1 and (is_sorted or not is_scaled)
            (aside if is_sure else doubts)[i] = "is named like a time or an id, and unlike the arms"
    return [aside, doubts]


def is_counter(column: np.ndarray, fewest: int) -> bool:
    return len(column) >= fewest and column[0] in (0, 1) and all(np.diff(column) == 1)


def is_rising(column: np.ndarray, fewest: int) -> bool:
    rises = column[-1] > max(1, column[0]) and all(np.diff(column) >= 0)
    return rises and len(column) >= (10 if any(column % 1) else fewest)


def is_index(column: np.ndarray) -> bool:
    """Whether the values could number rows, or rise for too long to be chance."""
    if (column % 1).any():
        return len(column) > 4 and all(np.diff(column) > 0)
    return column.max() > 1 or is_counter(column, 1)


def is_unlike(column: np.ndarray, ranges: np.ndarray) -> bool:
    """Whether the values tick like a clock, are far larger than the arms, or overlap with none."""
    if is_counter(column, 2) or is_rising(column, 3):
        return True
    is_clock = np.sign(np.diff(column)).sum() > 2 * np.sqrt(len(column))
    is_beyond = np.quantile(column, 0.75) > (1 if ranges.max() <= 1 else 2 * ranges.max())
    (lows, highs), low, high = ranges.T, column.min(), column.max()
    shared = np.fmin(high, highs) - np.fmax(low, lows)
    is_apart = all(3 * shared < np.fmax(high, highs) - np.fmin(low, lows))
    return is_clock or is_beyond or (is_apart and len(column) > 9 and (high > 1 or low == high))


def refuse_log(cells: pd.DataFrame, numbers: list, arms: set[int]) -> None:
    """Refuse as a wide table one in which a column seems to name the item of each row."""
    names = list(map(str, cells.columns))
    keys = [i for i in range(len(names)) if i < 4 or i not in arms][:12]
    head = cells.iloc[:, keys][:10_000].set_axis(keys, axis=1)
    sizes = {i: head[i].nunique() for i in keys if not any(np.modf(numbers[i][:99])[0] > 0)}
    keys = [i for i in sizes if 1 < sizes[i] < len(head)]
    has_value = any(re.fullmatch(VALUE_NAME, names[i]) for i in arms)
    for item, by in product([i for i in keys if not re.fullmatch(TIME_NAME, names[i])], keys):
        is_grid = not head[[item, by]].duplicated().any()
        if {item, by} & arms:  # Two arms would repeat a pair, if the table were long enough.
            is_grid &= len(head) ** 2 > 40 * sizes[by] * sizes[item]
        signs = is_grid + has_value + bool(re.fullmatch(ITEM_NAME, names[item]))
        if signs > 1 or (is_grid and len(arms - {item, by}) < 3):
            raise ValueError(
                f"this looks like a log, as {names[item]!r} repeats. Pass round=, arm= and value= "
                f"from {listed(names, 12)}. If each row is a round, list the arms in columns=."
            )


def refuse_notes(table: pd.DataFrame, labels: pd.Series, options: Options) -> None:
    """Refuse a row with no rewards, such as a footnote, if no round has a label of its form."""
    if (is_empty := table.isna().all(axis=1).to_numpy()).any() and not is_empty.all():
        forms = labels.str.replace(r"[^\W\d]+", "a", regex=True).replace(r"\d+", "9", regex=True)
        notes = table.index[is_empty & ~forms.isin(forms[~is_empty])]
        if len(notes := notes.delete(find_rows(notes, options.keep_rows))):
            raise options.ask_if_rounds(notes.tolist(), "holds text but no rewards")


@np.errstate(all="ignore")  # A column may have no values.
def refuse_identifiers(table: pd.DataFrame, arms: list[int], options: Options) -> None:
    """Refuse a column of whole numbers that dwarf most other columns, or shun repeating."""
    values = np.sort(table.to_numpy()[:: table.size // SAMPLE_CELLS + 1, arms], 0).astype(float)
    count, lows, highs = np.isfinite(values).sum(axis=0), values[0], np.fmax.reduce(values)
    medians, peaks = values[count // 2, range(len(arms))], np.sort(highs)
    n_smaller = peaks.searchsorted(medians)
    is_large = (2 * n_smaller >= len(arms)) & (medians > 10 * np.fmax(peaks[n_smaller - 1], 1))
    expected_repeats = count**2 / (2 * (highs - lows + 1))
    is_shuffle = (count > 5) & (highs - lows + 1 == count)
    never_repeats = np.diff(values, axis=0).all(axis=0) & (is_shuffle | (expected_repeats > 14))
    is_id = ~(values % 1 > 0).any(axis=0) & (count > 1) & (is_large | never_repeats)
    if is_id.any() and not is_id.all():
        name = table.columns[arms[is_id.argmax()]]
        raise options.ask_if_arm(name, "holds whole numbers unlike the other arms', as an id does")
