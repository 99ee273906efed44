"""Finding the rows and columns, or lines, that were worked out from the others."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from mset_gym.reading.cells import SUM_LABEL, SUMMARY_LABEL
from mset_gym.reading.options import Options, announce, find_rows, listed

PROOF, DOUBT = 1e-5, 1e-3  # the chances of a coincidence below which a line is left out, or queried
QUERY = 1e-4  # a chance between the two
SAMPLE_CELLS = 1 << 17  # A larger table is judged by evenly spaced cells of each line.
UNPROVED = "may be a total, a mean, another summary or a note, but the values do not prove it"
NO_MATCH = 1, False
TOTAL, MEAN = 0, 1  # their places in `statistics`


def without_rows(table: pd.DataFrame, arms: list, labels: dict, options: Options) -> pd.DataFrame:
    """The table without the rows that sum up the others. `labels` make rows suspects."""
    rows, cells = table.index, arms[:: len(arms) // max(3, SAMPLE_CELLS // len(table)) + 1]
    kept = {*find_rows(rows, options.keep_rows)}
    proved, doubtful = find_summaries(table.to_numpy()[:, cells], labels, kept)
    if doubtful and not options.is_log:  # No option names a log's rounds.
        asked, both = rows[doubtful].tolist(), rows[sorted(proved + doubtful)].tolist()
        advice = f"{options.adding('skip_rows', *both)}; else {options.adding('keep_rows', *asked)}"
        raise ValueError(f"row {listed(asked)} {UNPROVED}. If it is no round, pass {advice}.")
    if not proved:
        return table
    is_blank = table.iloc[proved, arms].isna().any()
    if is_blank.any() and options.scale and not options.columns:
        raise options.ask_if_arm(is_blank.idxmax(), "is blank in a row of totals, as an id is")
    announce("Set aside summaries, which are not rounds: rows %s.", listed([*rows[proved]]))
    return table.drop(rows[proved])


def without_columns(table: pd.DataFrame, arms: list[int], options: Options) -> list[int]:
    """The arms that do not sum up the others, with or without those in `exclude`."""
    for columns in [[*range(table.shape[1])], arms] if options.exclude else [arms]:
        values = table.to_numpy()[:: table.size // SAMPLE_CELLS + 1, columns].T
        names, low, high = table.columns[columns], np.fmin.reduce(values), np.fmax.reduce(values)
        # A name counts only if the values, as a total's or a mean's do, stay above the lowest.
        labels = {i: name for i, name in enumerate(names) if re.match(SUMMARY_LABEL, str(name))}
        labels = {i: labels[i] for i in labels if not any((values[i] == low) & (low < high))}
        proved, doubtful = find_summaries(values, labels if len(names) > 2 else {}, set())
        doubtful += [line for line in proved if columns != arms and line not in labels]
        for line in (line for line in doubtful if columns[line] in arms):
            raise options.ask_if_arm(names[line], UNPROVED)
        if found := {columns[line] for line in proved}.intersection(arms):
            announce("Set aside summaries, which are not arms: %s.", listed([*names[proved]]))
            arms = [i for i in arms if i not in found]
    return arms


@np.errstate(all="ignore")  # A line may have no values.
def find_summaries(values: np.ndarray, labels: dict[int, str], kept: set) -> tuple[list, list]:
    """The rows of `values` that are proved to be summaries, and those that are in doubt.

    A label, or a match too close for chance, makes a line a suspect. Each suspect must add up.
    """
    suspects = {line: labels[line].casefold() for line in sorted(labels.keys() - kept)}
    is_binary = ((values == 0) | (values == 1) | np.isnan(values)).all()
    for label in (label for label, n in Counter(suspects.values()).items() if n > 1):
        # A label that repeats, such as "average", is a category unless its lines add up.
        first = [line for line in suspects if suspects[line] == label][:5]
        if is_binary or np.mean([adds_up for _, adds_up in verify(values, first, suspects)]) <= 0.5:
            suspects = {line: other for line, other in suspects.items() if other != label}
    if is_binary:  # A round would too often match.
        return [], [*suspects]
    rest, proved = pd.RangeIndex(len(values)).difference([*suspects]), set()
    for order in rest, rest[1:], rest[::-1], rest[-2::-1]:  # A grand total may come first.
        suspects = dict.fromkeys({*subtotals(values, order)} - kept, "total") | suspects
    rest = rest.difference([*suspects])
    ends = [end[:n] for n in range(1, min(5, len(rest) - 1)) for end in (rest[::-1], rest)]
    for lines in [*ends, [np.nansum(values, axis=1).argmax()]] if ends else []:
        # Away from the ends, only a total is looked for.
        new = dict.fromkeys({*lines} - suspects.keys(), "" if lines[0] in rest[[0, -1]] else "sum")
        found = dict(zip(new, verify(values, new, suspects | new), strict=True))
        chance = min(found.values(), default=NO_MATCH)[0] * len(lines) ** 2
        if chance < DOUBT and kept.isdisjoint(new):  # One proof vouches for the others that add up.
            suspects |= new
            proved |= {line for line, (_, adds_up) in found.items() if adds_up and chance < PROOF}
    unproved = sorted(suspects.keys() - proved)
    for line, (chance, adds_up) in zip(unproved, verify(values, unproved, suspects), strict=True):
        if chance < PROOF or (adds_up and re.match(SUMMARY_LABEL, labels.get(line, ""))):
            proved.add(line)
    return sorted(proved), sorted(suspects.keys() - proved)


def subtotals(values: np.ndarray, order: pd.Index) -> pd.Index:
    """The lines that, in this order, each add up the run since the last one, if several do."""
    found = [-1]
    while found[-1] < len(order):
        run = values[order[(start := found[-1] + 1) : start + 10_000]]
        sizes = np.nansum(run, axis=1, dtype=float)
        near = 2 + np.flatnonzero(abs(sizes.cumsum() - 2 * sizes)[2:] < 0.02 * sizes[2:])
        totals = np.nancumsum(run[: near.max(initial=0)], axis=0, dtype=float)
        sums = (i for i in near if match(run[i], run[:i], totals[i - 1 : i])[0] < DOUBT)
        found.append(start + int(next(sums, len(order))))
    return order[found[1:-1] if len(found) > 3 else []]


def verify(values: np.ndarray, lines: Iterable, suspects: dict) -> Iterator[tuple[float, bool]]:
    """Each line's `match` with all ordinary lines or, if labelled, with the run on either side."""
    spans = [(a + 1, b) for a, b in pairwise([-1, *sorted(suspects), len(values)]) if a + 1 < b]
    runs = [values[start:stop] for start, stop in spans]
    runs += [np.concatenate(runs)] if len(runs) > 1 else runs
    expected = cache(lambda i: statistics(runs[i]))
    for line in lines:
        after, is_sum = bisect(spans, (line,)), re.match(SUM_LABEL, suspects[line])
        tried = ([after - 1, after, -1] if suspects[line] else [-1]) if runs else []
        found = (match(values[line], runs[i], expected(i)[: 2 if is_sum else None]) for i in tried)
        yield next((each for each in found if each != NO_MATCH), NO_MATCH)


def statistics(body: np.ndarray) -> np.ndarray:
    """The total, mean, variances, deviations, median and extremes of the lines, cell by cell."""
    filled = np.where(is_known := np.isfinite(body), body, 0)
    count, total = is_known.sum(axis=0), filled.sum(axis=0, dtype=float)
    scatter = abs(np.einsum("ij,ij->j", filled, filled, dtype=float) - total**2 / count)
    variances = scatter / [count, count - 1]
    median = np.median(
        body[:: len(body) // SAMPLE_CELLS + 1].astype(float), 0, overwrite_input=True
    )
    extremes = np.fmin.reduce(body), np.fmax.reduce(body)
    return np.array([total, total / count, *variances, *np.sqrt(variances), median, *extremes])


def match(line: np.ndarray, body: np.ndarray, expected: np.ndarray) -> tuple[float, bool]:
    """The line's `coincidence` with the nearest statistic, and whether it adds up in every cell."""
    line, gaps = line.astype(float), abs(line - expected)
    own, theirs = last_digit(line), last_digit(body[:: len(body) // 100 + 1].astype(float))
    slack = np.full(gaps.shape, own / 2 + theirs / 2 * (own < 1))  # Ratings would often match.
    slack[TOTAL] = np.minimum(own / 2 + 1.5 * theirs * len(body) ** 0.5, abs(expected[TOTAL]) / 10)
    hits = gaps <= slack + 1e-6 * abs(expected)
    best = np.lexsort([np.nansum(gaps, axis=1), -hits.sum(axis=1)])[0]
    hit, misses = hits[best], np.isfinite(gaps[best, ~hits[best]]).sum()
    # A total may have stale cells, and a mean may miss where it meets the other margin.
    if (
        misses > (len(line) if best == TOTAL else best == MEAN and own < theirs)
        or hit.mean() <= 0.5
    ):
        return NO_MATCH
    chance = coincidence(line[hit], body[:, hit], expected[best, hit], best)
    chance *= np.float64(len(line)) ** misses  # the ways to choose the cells that miss
    return np.clip(chance, QUERY if misses or best > MEAN else 0, 1), not misses


def coincidence(line: np.ndarray, body: np.ndarray, expected: np.ndarray, statistic: int) -> float:
    """Roughly, the chance that an ordinary line is as near the statistic in every cell."""
    sample, gap = body[:: len(body) // 100 + 1].astype(float), abs(line - expected).max()
    own, theirs, noise = last_digit(line), last_digit(sample), 1e-6 * abs(line).max()
    is_exact = statistic != MEAN and gap <= noise  # Then whole numbers do not count as rounded.
    is_series = is_formula(sample, theirs % 1 if is_exact else theirs * (own >= theirs))
    is_total, high = statistic == TOTAL, np.fmax.reduce(body)
    has_twin = np.isclose(body, line, 0, noise + own * (not is_total)).all(axis=1).any()
    if has_twin or (not is_total and (is_series or np.ptp(line) <= noise)):
        return 1  # Rounds and arms are often copies, constant, or part of a series.
    steps = np.diff(np.unique([line, *sample]))
    step = steps[steps > noise].min(initial=noise + np.nanmax(steps))
    spread = np.fmax(high, line) - np.fmin(np.fmin.reduce(body), line)
    each = (2 * gap + step) / (spread + step) / np.where(is_total & (line > high), 1 + len(body), 1)
    as_near = (abs(sample - expected) <= gap + noise).sum(axis=0) - 1  # An extreme ties once.
    chance = np.clip(each, as_near / len(sample), 1)[~pd.DataFrame(sample.T).duplicated()].prod()
    is_finer, is_above_1 = gap / 0.6 < own < theirs, high.max() <= 1 < line.max()
    if (is_finer or is_above_1) and sample.size > 5 and len(line) > 1:  # Few rounds are so.
        chance = min(chance, QUERY)
    return max(chance, DOUBT / 2) if is_series else chance  # The total in 1:2:3 is only queried.


def is_formula(body: np.ndarray, digit: float) -> bool:
    """Whether, but for rounding, the lines differ in one way only, as those in proportion do."""
    sizes = np.linalg.svd(np.diff(np.nan_to_num(body), axis=int(len(body) < 3)), compute_uv=False)
    return np.linalg.norm(sizes[1:]) <= 1.5 * digit * body.size**0.5 + 1e-6 * sizes.sum()


def last_digit(values: np.ndarray) -> float:
    """The unit to which the values seem to be rounded."""
    values, units = values[values != 0], 10.0 ** -np.arange(16)
    steps = values[:: len(values) // 500 + 1] / units[:, None]
    return units[~(abs(steps - np.rint(steps)) > 2e-7 * abs(steps)).any(axis=1)].max(initial=0)
