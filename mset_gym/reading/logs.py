"""A long log, with one row per event, as a table of rounds by arms."""

import numpy as np
import pandas as pd

from mset_gym.limits import MAX_LOG_CELLS, refuse_past
from mset_gym.reading.cells import SUMMARY_LABEL, refuse_words, spell, to_numbers, without_codes
from mset_gym.reading.options import COMBINERS, Options, announce, find_columns, listed


def pivot(cells: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, list[int], dict]:
    """As `wide.find_arms`: the values by round and item, with NaN where the log has no event."""
    found = find_columns(cells.columns, [options.round, options.arm, options.value])
    by, item, value = (cells.iloc[:, i] for i in found)
    refuse_words(value, numbers := to_numbers(value, options), options)
    (rows, rounds), (columns, items) = sort_keys(by, options, True), sort_keys(item, options, False)
    names = items[find_columns(items, options.columns, options.exclude)]
    if not options.columns and len(twins := names[names.str.casefold().duplicated(False)]):
        advice = "Spell them alike or, if they are different items, list the arms in columns=."
        raise ValueError(f"the items {listed(list(twins))} differ only in letter case. {advice}")
    size = len(rounds) * len(names)
    refuse_past("the log's rounds x arms", size, MAX_LOG_CELLS, "Choose fewer arms with columns=.")

    arm = names.get_indexer(items)[columns]
    events = pd.Series(without_codes(numbers, options), rows * len(names) + arm)[arm >= 0]
    events = events if isinstance(options.missing, str) else events.fillna(options.missing)
    values, gaps = np.full(size, np.nan), events.index[events.isna()]
    if options.combine:
        events = events.groupby(level=0, sort=False).agg(options.combine)
    elif not events.index.is_unique:
        twice = cells.index[arm >= 0][events.index == events.index[events.index.duplicated()][0]]
        advice = f'Add such events up with combine="sum", or choose from {listed(COMBINERS[1:])}.'
        raise ValueError(f"rows {twice[0]} and {twice[1]} have the same round and arm. {advice}")
    values[events.index], values[gaps] = events, np.nan
    announce("%s", f"Read the log as {len(rounds):,} rounds, from {rounds[0]} to {rounds[-1]}.")
    table = pd.DataFrame(values.reshape(len(rounds), len(names)), rounds, names, copy=False)
    return table, list(range(len(names))), {}


def sort_keys(column: pd.Series, options: Options, is_round: bool) -> tuple[np.ndarray, pd.Index]:
    """Each event's rank among the column's distinct values, and those values as text."""
    codes, keys = pd.factorize(column, use_na_sentinel=False)
    labels = pd.Index(map(spell, keys), dtype=object).str.normalize("NFC")
    is_bad, is_numbered = labels == "", labels.str.match(r"-?\d").mean() > 0.5
    if is_round and options.order != "text":  # Among numbers or dates, a word is no round.
        is_bad |= labels.str.match(SUMMARY_LABEL) | (is_numbered & ~labels.str.contains(r"\d"))
    if rows := column.index[is_bad[codes]][:100].tolist():
        advice = f"Fill it in, or pass {options.adding('skip_rows', *rows)}."
        advice += ' If it is the name of a user, pass order="text".' * all(labels[is_bad])
        raise ValueError(f"row {rows[0]}, column '{column.name}' names no round or arm. {advice}")
    if is_round and options.order:
        keys = pd.factorize(labels)[0] if options.order == "log" else as_times(labels, options)
    elif column.dtype.kind in "OU" and not getattr(column.dtype, "ordered", False):
        keys = to_numbers(text := pd.Series(labels, labels, name=column.name), options)
        is_date = is_round and (options.date_format or labels.str.match(r"0\d\.").any())  # 03.2024
        # As numbers, words are NaN, long ids lose digits, and 2023.1 is 2023.10.
        if is_date or not all(abs(keys) < 2**53) or len({*keys}) < labels.nunique():
            keys = as_times(labels, options) if is_round else labels
        else:
            refuse_words(text, keys, options)
    ranks = pd.factorize(keys, sort=True)[0]
    return ranks[codes], labels[np.unique(ranks, return_index=True)[1]]


def as_times(rounds: pd.Index, options: Options) -> pd.Index:
    """Keys that sort dates, and other text where its order is given or lies in a last number."""
    spelling = options.date_format or "ISO8601"
    dates = pd.to_datetime(rounds, format=spelling, utc=True, errors="coerce")
    dates = dates.where((dates.year > 1900) | ~dates.duplicated())  # pandas ignores weekdays.
    if not dates.hasnans and (options.date_format or not options.order):
        return dates
    stems = rounds.str.replace(r"(?<![\d.,-])\d+$", "", regex=True)  # not of 0.25, nor of T-3
    if options.order or (stems.nunique() == 1 and not options.date_format):
        return rounds.str.replace(r"\d+", lambda n: n[0].zfill(20), regex=True) + " " + rounds
    raise ValueError(
        f"the rounds' order is unknown, as {rounds[dates.isna()][0]!r} is no date in {spelling}. "
        'For dates, pass a date_format= such as %d/%m/%Y. For names of users, pass order="text". '
        'If the events are listed in order of time, pass order="log".'
    )
