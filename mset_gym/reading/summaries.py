"""Finding the rows and columns, or lines, that were worked out from the others."""

import re
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from mset_gym.reading.cells import SUM_LABEL, SUMMARY_LABEL, matches
from mset_gym.reading.options import Options, announce, find_rows, listed

PROOF, DOUBT = 1e-5, 1e-3  # the chances of a coincidence below which a line is left out, or queried
SAMPLE_CELLS = 1 << 17  # A larger table is judged by evenly spaced cells of each line.
UNPROVED = "may be the sum or mean of the rest, or another summary, but the values do not prove it"
SUMS: list = [np.nansum, np.nanmean]
OTHERS: list = [np.nanmedian, np.nanmin, np.nanmax, np.nanstd, partial(np.nanstd, ddof=1)]


def without_rows(numbers: pd.DataFrame, arms: list, texts: list, options: Options) -> pd.DataFrame:
    """The table without the rows that sum up the others. `texts` are columns of rows' labels."""
    rows = numbers.index
    values = numbers.to_numpy()[:, arms[:: len(arms) // max(3, SAMPLE_CELLS // len(rows)) + 1]]
    labels = {int(i): t[i].as_py() for t in texts for i in matches(t, SUMMARY_LABEL).nonzero()[0]}
    proved, doubtful = find_summaries(values, labels, find_rows(rows, options.keep_rows))
    if doubtful and not options.is_log:  # No option names a log's rounds.
        raise options.ask_if_rounds(rows[doubtful].tolist(), UNPROVED)
    if proved:
        announce("Set aside summaries, which are not rounds: rows %s.", listed([*rows[proved]]))
    return numbers.drop(rows[proved]) if proved else numbers


def without_columns(numbers: pd.DataFrame, arms: list[int], options: Options) -> list[int]:
    """The arms that do not sum up the others, with or without those in `exclude`."""
    for columns in [[*range(numbers.shape[1])], arms] if options.exclude else [arms]:
        values = numbers.to_numpy()[:: numbers.size // SAMPLE_CELLS + 1, columns].T
        names, low, high = numbers.columns[columns], np.fmin.reduce(values), np.fmax.reduce(values)
        # A name counts only if the values, as a total's or a mean's do, stay above the lowest.
        labels = {i: name for i, name in enumerate(names) if re.match(SUMMARY_LABEL, str(name))}
        labels = {i: labels[i] for i in labels if not any((values[i] == low) & (low < high))}
        proved, doubtful = find_summaries(values, labels if len(names) > 2 else {}, [])
        for line in (line for line in doubtful if columns[line] in arms):
            raise options.ask_if_arm(names[line], UNPROVED)
        if found := [columns[line] for line in proved if columns[line] in arms]:
            announce("Set aside summaries, which are not arms: %s.", listed([*names[proved]]))
            arms = [i for i in arms if i not in found]
    return arms


def find_summaries(values: np.ndarray, labels: dict[int, str], kept: list) -> tuple[list, list]:
    """The rows of `values` that are proved to be summaries, and those that are in doubt."""
    if 0 < (peak := np.fmax.reduce(abs(values), None)) < 1e-3:  # Tolerances suit values near 1.
        with np.errstate(over="ignore"):  # NumPy 1 reports one, falsely, for a subnormal divisor
            values = values.astype(float) / 10 ** np.ceil(np.log10(float(peak)))
    tests = {i: SUMS if re.match(SUM_LABEL, labels[i]) else OTHERS for i in labels.keys() - kept}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # on lines with no values
        for lines in pd.Series(tests).groupby(lambda i: labels[i].casefold()).groups.values():
            # A label that repeats, such as "average", is a category unless its lines add up.
            if len(lines) > 1 and np.mean([adds_up(values, i, tests) for i in lines[:5]]) <= 0.5:
                tests = {line: tests[line] for line in tests.keys() - set(lines)}
        tests = dict.fromkeys({*subtotals(values)} - {*kept}, SUMS) | tests
        rest = pd.RangeIndex(len(values)).difference([*tests, *kept])
        found, chance = likeliest(values[rest] if tests or kept else values)
        if PROOF < chance < DOUBT:
            return [], [*rest[found]]
        tests |= dict.fromkeys(rest[found] if chance <= PROOF else [], SUMS + OTHERS)
        doubtful = [line for line in sorted(tests) if not adds_up(values, line, tests)]
    return sorted(tests.keys() - doubtful), doubtful


def adds_up(values: np.ndarray, line: int, tests: dict[int, list[Callable]]) -> bool:
    """Whether the line is its statistic of the run before it, the run after it, or all others."""
    values, rest = values.astype(float, copy=False), np.delete(np.arange(len(values)), [*tests])
    if np.isin(np.nan_to_num(values), (0, 1)).all():  # These would match a run, or by rounding.
        is_exact = len(rest) and any(all(values[line] == s(values[rest], 0)) for s in tests[line])
        return bool(is_exact and (values[line] != values[rest]).any())
    cuts, cut = rest.searchsorted(list(tests)), rest.searchsorted(line)
    start, stop = cuts[cuts < cut].max(initial=0), cuts[cuts > cut].min(initial=len(rest))
    runs = (values[run] for run in (rest[start:cut], rest[cut:stop], rest) if len(run))
    fits = (misfit(values[line], r, s(r, 0), s is np.nansum) for r in runs for s in tests[line])
    return any(np.nanmax(cells) <= 1 for cells in fits)


def likeliest(values: np.ndarray) -> tuple[list[int], float]:
    """The largest line or the few at one end that hold a total or mean, and that one's chance."""
    if len(values) < 3:
        return [], 1
    best, order = (list[int](), 1.0), range(len(values))
    largest = int(np.nansum(values, 1, np.result_type(values, np.float32)).argmax())
    splits = [([largest], np.delete(values, largest, 0))]
    for n in range(1, 5):
        splits += [([*order[:n]], values[n:]), ([*order[::-1][:n]], values[:-n])]
    sums, counts = np.nansum(values, 0, float), len(values) - np.isnan(values).sum(axis=0)
    # In a ramp, the third line sums those before. And a mean hardly moves if a round is left out,
    # so it cannot vouch for lines further in.
    for lines, body in (split for split in splits if len(split[0]) == 1 or len(split[1]) > 3):
        total = sums - np.nansum(edge := values[lines].astype(float), 0)
        mean = total / (counts - np.isfinite(edge).sum(axis=0))
        chances = [coincidence(line, body, total, True) for line in edge]
        chance = min(*chances, coincidence(edge[-1], body, mean, False))
        best = min(best, (lines, chance), key=lambda pair: max(pair[1], PROOF))
    return best


def subtotals(values: np.ndarray) -> list[int]:
    """The lines that each add up the run since the last one, if there are several."""
    found = [-1]
    while len(run := values[(start := found[-1] + 1) : start + 10_000].astype(float)):
        sizes = np.nansum(run, axis=1)
        near = 2 + np.flatnonzero(abs(sizes.cumsum() - 2 * sizes)[2:] < 0.02 * sizes[2:])
        chances = ((i, coincidence(run[i], run[:i], np.nansum(run[:i], 0), True)) for i in near)
        found.append(start + int(next((i for i, chance in chances if chance < DOUBT), len(values))))
    found = [line for line in found if 0 < line < len(values)]
    return found if len(found) > 1 else []


def coincidence(line: np.ndarray, body: np.ndarray, expected: np.ndarray, is_total: bool) -> float:
    """Roughly, the chance that an ordinary line is as near the body's total or mean as this one."""
    hit = misfit(line, body, expected, is_total) <= 1
    if 2 * hit.sum() <= len(line) or not (is_total or np.nanstd(line) > 1e-9):
        return 1  # A constant mean, as of x and 1 - x, is likelier to be an arm.
    low, high, gap = np.fmin.reduce(body), np.fmax.reduce(body), abs(line - expected)
    spread, digit = np.fmax(high, line) - np.fmin(low, line), last_digit(line)
    hit &= gap <= spread / 10 + 1e-9
    each = np.fmax((2 * gap + digit) / (spread + digit), (body == line).mean(axis=0))
    each /= np.where(line > high, 1 + len(body), 1)
    # A cell that chance would often match shows nothing, and nor does one that repeats another.
    telling = {body[:, j].tobytes(): each[j] for j in np.flatnonzero(hit & (each < 0.2))}
    chance, misses = np.prod([*telling.values()]), int((~hit & ~np.isnan(low)).sum())
    if misses:  # A total with a few wrong cells is queried, never proved.
        chance *= min(len(line), 1e3) ** min(misses, 50)
        return max(chance, 2 * PROOF) if is_total and misses < len(telling) else 1
    is_only_large = is_total and np.nanmax(high) <= 1 < np.nanmax(line)
    is_only_fraction = len(body) > 3 and digit < last_digit(body[:100]) == 1
    return min(chance, DOUBT / 2) if is_only_large or is_only_fraction else chance


def misfit(line: np.ndarray, body: np.ndarray, expected: np.ndarray, is_total: bool) -> np.ndarray:
    """How far each cell is from the body's statistic, in units of what rounding allows."""
    digit, slack = last_digit(body[:100, :100]), last_digit(line) / 2
    if is_total:
        slack = np.minimum(slack + 1.5 * digit * np.sqrt(len(body)), abs(expected) / 10)
    elif slack < 0.5:  # Whole numbers such as ratings would otherwise match too often.
        slack += digit / 2
    return abs(line - expected) / (slack + 1e-6 * abs(expected) + 1e-12)


def last_digit(values: np.ndarray) -> float:
    """The unit to which the values seem to be rounded."""
    values, units = values[np.nan_to_num(values) != 0][:1000].astype(float), 10.0 ** -np.arange(7)
    return next((u for u in units if not (abs((values / u + 0.5) % 1 - 0.5) > 1e-4).any()), 1e-7)
