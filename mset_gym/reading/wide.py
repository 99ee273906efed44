"""Which of a wide table's columns are arms, and which say what round a row is."""

import re
from itertools import product

import numpy as np
import pandas as pd

from mset_gym.reading.cells import (
    SUMMARY_LABEL,
    TRUTH,
    as_text,
    matches,
    refuse_words,
    to_numbers,
    without_codes,
)
from mset_gym.reading.options import Options, announce, find_columns, listed
from mset_gym.reading.summaries import SAMPLE_CELLS

TIME_NAME = (
    r"(?i:t|date_?time|time_?stamp|time_?step|(round|row|step|trial|episode|epoch|iteration|period"
    r"|seed|date|time|year|quarter|month|week|weekday|day|hour|minute)"
    r"([ _.]?(no\.?|number|of[ _]\w+|\(.*\)))?)"
)
KEY_NAME = rf"({TIME_NAME}|(?i:#|no\.?|nr\.?|level_\d|(.*[ _.-])?(id|idx|index))|.*[a-z]I[dD])"
ITEM_NAME = r"(?i)(item|arm|action|ad|article|product|sku|movie|variant)([ _.]?id)?"
VALUE_NAME = r"(?i)(click|rating|reward|value|score|count|sale|impression)(s|ed)?"
TIMES = r"^(\d[^\pL%]*|\d+\W\pL+\W\d+)([T ][^\pL]+[A-Z]*)?$", rf"^{TIME_NAME}[ _]?\d[^\pL]*$"
PRICE = r"^[$€£¥] ?-?[\d.,]+$|^-?[\d.,]+ ?[$€£¥]$"
MEASUREMENT = rf"{PRICE}|^-?\d+([.,]\d+)* ?[^\d\s]+$|^-?inf$"  # a reward to mend


def find_arms(cells: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, list[int], dict]:
    """The columns of numbers, the arms' positions among them, and the rows' `odd_labels`."""
    names, arms = cells.columns, find_columns(cells.columns, options.columns, options.exclude)
    if options.is_array:  # It is all rewards.
        return cells, arms, {}
    columns = [column for _, column in cells.items()]
    numbers = np.array([to_numbers(column, options) for column in columns])
    table = pd.DataFrame(without_codes(numbers, options).T, cells.index, names, copy=False)
    aside, is_nan = {} if options.columns else judge(table, arms, options)[0], np.isnan(numbers)
    is_text = ~np.isfinite(numbers).any(axis=1)
    is_text[0] |= names[0] == "Unnamed: 0" and any(as_text(columns[0][is_nan[0]]).to_pylist())
    for i in [] if options.columns else np.flatnonzero(is_text).tolist():
        words, name = as_text(columns[i], options.na_values).drop_null(), str(names[i])
        has_units = matches(words, MEASUREMENT).all() or matches(words, PRICE).mean() > 0.5
        if len(words) and (re.fullmatch(KEY_NAME, name) or not has_units):
            aside[i] = f"text such as {words[0].as_py()[:30]!r}"
        elif not len(words) and (name.startswith("Unnamed: ") or names.dtype.kind == "i"):
            aside[i] = ""  # Neither a name nor a value is lost.
    if reasons := [f"'{names[i]}' ({aside[i]})" for i in arms if aside.get(i)]:
        announce("Set aside columns that are not arms: %s.", ", ".join(reasons[:20]))
    arms, kept = ([i for i in each if i not in aside] for each in (arms, range(len(names))))
    if not options.columns:
        refuse_log(cells, numbers, {i for i in kept if not re.fullmatch(KEY_NAME, str(names[i]))})
        truths = [i for i in arms if re.match(TRUTH, str(columns[i].array[is_nan[i].argmin()]))]
        if 0 < len(truths) < len(arms):
            raise options.ask_if_arm(names[truths[0]], "holds true and false among numbers")
    for i in arms:
        refuse_words(columns[i], numbers[i], options)
    others = cells.iloc[:, np.setdiff1d(np.flatnonzero(is_nan.any(axis=1)), arms)]
    others = others.reset_index(allow_duplicates=True)
    is_empty, labels = is_nan[arms].all(axis=0) & (options.missing != "drop"), dict[int, str]()
    for i, column in enumerate(c for _, c in others.items() if c.dtype.kind in "OU"):
        labels |= odd_labels(column, is_empty, i == 0)
    return table.iloc[:, kept], np.searchsorted(kept, arms).tolist(), labels


@np.errstate(all="ignore")  # A column may have no values.
def judge(table: pd.DataFrame, arms: list[int], options: Options) -> list[dict[int, str]]:
    """The columns whose values show that they are not arms, and those in doubt, with reasons."""
    values = table.to_numpy()[:: (stride := table.size // SAMPLE_CELLS + 1)].astype(float)
    names, is_scaled = table.columns.astype(str), options.scale is not None
    is_key, is_unnamed = names.str.fullmatch(KEY_NAME), names.str.startswith("Unnamed: ")
    n, ordered = np.isfinite(values).sum(axis=0), np.sort(values, axis=0)
    low, median, high = (ordered[rank, range(len(n))] for rank in (0, n // 2, n - 1))
    steps, is_whole = np.diff(pd.DataFrame(values).ffill(), axis=0), ~(values % 1 > 0).any(axis=0)
    rises, falls, span = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0), high - low
    peers = [i for i in arms if n[i] and not is_key[i] and not is_unnamed[i]] or arms or [0]
    peaks, is_sorted = np.sort(high[peers]), (falls == 0) & (high > 1) & (n > 2)
    is_counter = is_whole & np.isin(low, (0, 1)) & (rises == n - 1) & (span == rises * stride)
    is_distinct = (np.diff(ordered, axis=0) == 0).sum(axis=0) == 0
    is_beyond = median > (1 if peaks[-1] <= 1 else 2 * peaks[-1])

    # A name, or the lack of one, sets a column aside if the values are in order or are no rewards.
    is_time = is_key & (is_counter | (is_sorted & ((n > 7) | (high > peaks[-1]))))
    is_time |= is_key & is_beyond & (not is_scaled)
    is_index = is_unnamed & (is_counter | (is_whole & (high > 1)) | ((rises == n - 1) & (n > 4)))
    is_index |= is_counter & (n > (5 if is_scaled else 2))
    is_index &= np.logical_and.accumulate(is_index | is_time | (n == 0))  # Only first columns are.
    aside = {"a time or an id": is_time, "an index": is_index}

    # It raises a doubt if they tick like a clock, or share little of their range with any arm.
    is_unlike = is_beyond | is_sorted | (rises - falls > 2 * np.sqrt(n))
    is_unlike |= (n > 9) & ((falls == 0) | (is_distinct & ~is_distinct[peers].any()))
    for i in np.flatnonzero(is_key & (n > 9)):
        shared = np.fmin(high[i], high[peers]) - np.fmax(low[i], low[peers])
        is_unlike[i] |= all(3 * shared < span[i] + span[peers] - shared)
    doubts = {"has no name": is_unnamed, "is named like a time or an id": is_key & is_unlike}

    # Scaling would make an arm of any id or date, so then the values alone raise a doubt.
    smaller = peaks.searchsorted(median)
    is_large = (2 * smaller >= len(peaks)) & (median > 10 * np.fmax(peaks[smaller - 1], 1))
    should_repeat = ((n > 5) & (span == n - 1)) | (n**2 > 28 * (span + 1))
    is_id = is_whole & (n > 1) & (is_large | (should_repeat & is_distinct))
    is_rising = is_sorted & (rises > 0) & ((n > 9) & (not options.is_array) | is_counter & (n > 3))
    for why, is_odd in {"looks like an id": is_id, "never falls, like a date": is_rising}.items():
        doubts[why] = is_odd & is_scaled & ~is_odd[arms].all()
    return [{int(i): why for why in by for i in np.flatnonzero(by[why])} for by in (aside, doubts)]


def refuse_log(cells: pd.DataFrame, numbers: np.ndarray, arms: set[int]) -> None:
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


def odd_labels(column: pd.Series, is_empty: np.ndarray, is_first: bool) -> dict[int, str]:
    """The labels that are like "Total", a word among dates, or a note in a row with no rewards."""
    text = as_text(column).fill_null("")
    is_odd = matches(text, SUMMARY_LABEL)
    for spelling in TIMES if is_first else ():  # as 2024-03-01 or 1 Mar 2024 is, or as day 7
        if (is_time := matches(text, spelling)).mean() > 0.5:
            is_odd |= ~is_time & matches(text, r"(^| )\pL+($|[^\pL\d])|%")
    if is_first and 0 < is_empty.mean() < 1:
        forms = text.to_pandas().replace({r"[^\W\d]+": "a", r"\d+": "9"}, regex=True)
        is_odd |= is_empty & ~forms.isin(forms[~is_empty]).to_numpy()
    return {row: text[row].as_py() for row in np.flatnonzero(is_odd).tolist()}
