"""Finding the rows and columns, or lines, that were worked out from the others."""

import re

import numpy as np
import pandas as pd

from mset_gym.reading.cells import SUM_LABEL, SUMMARY_LABEL, matches
from mset_gym.reading.options import Options, announce, find_rows, listed

PROOF, DOUBT = 1e-5, 1e-3  # the chances of a coincidence below which a line is left out, or queried
QUERY = 1e-4  # a chance between the two
SAMPLE_CELLS = 1 << 17  # A larger table is judged by evenly spaced cells of each line.
UNPROVED = "may be the sum or mean of the rest, or another summary, but the values do not prove it"
SUMS = ("total", "mean")  # the statistics that can set a line aside without a label
EXTREMES = ("minimum", "maximum")
NOT_WORKED_OUT = {"median", "variance"}  # These labels are refused even if they repeat.


def without_rows(numbers: pd.DataFrame, arms: list, texts: list, options: Options) -> pd.DataFrame:
    """The table without the rows that sum up the others. `texts` are columns of rows' labels."""
    rows = numbers.index
    values = numbers.to_numpy()[:, arms[:: len(arms) // max(3, SAMPLE_CELLS // len(rows)) + 1]]
    labels = {int(i): t[i].as_py() for t in texts for i in matches(t, SUMMARY_LABEL).nonzero()[0]}
    proved, doubtful = find_summaries(values, labels, find_rows(rows, options.keep_rows))
    if doubtful and not options.is_log:  # No option names a log's rounds.
        raise options.ask_if_rounds(rows[doubtful].tolist(), UNPROVED)
    is_blank = np.isnan(numbers.to_numpy()[proved][:, arms]).any(axis=0)
    if is_blank.any() and options.may_hold_ids:
        name = numbers.columns[arms[is_blank.argmax()]]
        raise options.ask_if_arm(name, "is blank in a row of totals, as an id would be")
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


@np.errstate(all="ignore")  # A line may have no values.
def find_summaries(values: np.ndarray, labels: dict[int, str], kept: list) -> tuple[list, list]:
    """The rows of `values` that are proved to be summaries, and those that are in doubt.

    A label, or a match too close for chance, makes a line a suspect. Each suspect must add up.
    """
    if 0 < (peak := np.fmax.reduce(abs(values), None)) < 1e-3:  # Tolerances suit values near 1.
        values = values.astype(float) / 10 ** np.ceil(np.log10(float(peak)))
    suspects = {line: labels[line].casefold().rstrip(":") for line in labels.keys() - kept}
    for label in set(suspects.values()) - NOT_WORKED_OUT:
        # A label that repeats, such as "average", is a category unless its lines add up.
        lines = [line for line in suspects if suspects[line] == label]
        if len(lines) > 1 and np.mean([adds_up(values, i, suspects) for i in lines[:5]]) <= 0.5:
            suspects = {line: other for line, other in suspects.items() if other != label}
    suspects = dict.fromkeys({*subtotals(values)} - {*kept}, "total") | suspects
    while True:
        rest = pd.RangeIndex(len(values)).difference(list(suspects))
        found, chance = likeliest(values[rest] if suspects else values, rest.get_indexer(kept))
        if chance >= DOUBT:
            break
        if chance > PROOF:
            return [], list(rest[found])
        suspects |= dict.fromkeys(rest[found], "")
    doubtful = [line for line in sorted(suspects) if not adds_up(values, line, suspects)]
    return sorted(suspects.keys() - doubtful), doubtful


def adds_up(values: np.ndarray, line: int, suspects: dict[int, str]) -> bool:
    """Whether the line is a statistic of the run before it, the run after it, or all others."""
    if np.isin(np.nan_to_num(values), (0, 1)).all():
        return False  # Among 0s and 1s, a round would too often match.
    rest = np.delete(np.arange(len(values)), list(suspects))
    cuts, cut = rest.searchsorted(list(suspects)), rest.searchsorted(line)
    start, stop = cuts[cuts < cut].max(initial=0), cuts[cuts > cut].min(initial=len(rest))
    return any(
        np.fmax.reduce(misfit(values[line].astype(float), body, expected, name)) <= 1
        for body in (values[run] for run in (rest[start:cut], rest[cut:stop], rest) if len(run))
        for name, expected in statistics(body, moments(body)).items()
        if name in SUMS or not re.match(SUM_LABEL, suspects[line])
    )


def likeliest(values: np.ndarray, kept: np.ndarray) -> tuple[list[int], float]:
    """The largest line, or the few at one end, that best sum up the rest, and that chance."""
    best, order = (list[int](), 1.0), range(len(values))
    if len(values) < 3:
        return best
    whole, sizes = moments(values), np.nansum(values, 1, np.result_type(values, np.float32))
    splits = [([int(sizes.argmax())], np.delete(values, sizes.argmax(), 0))]
    for n in range(1, min(5, len(values) - 1)):
        splits += [([*order[:n]], values[n:]), ([*order[::-1][:n]], values[:-n])]
    for lines, body in (split for split in splits if not np.isin(split[0], kept).any()):
        edge = values[lines].astype(float)
        tests = statistics(body, whole - moments(edge))
        as_total = (coincidence(line, body, tests["total"], "total") for line in edge)
        as_any = (min(coincidence(line, body, tests[s], s) for s in tests) for line in edge[::-1])
        if lines[0] not in (0, order[-1]):  # Away from the ends, only a total is looked for.
            chance = min(as_total)
        elif len(body) > 3:  # Only a total changes enough to vouch for the lines further in.
            chance = min(*as_total, next(as_any))
        else:  # So few lines of a ramp would add up to the next.
            chance = max(as_any)
        best = min(best, (lines, chance), key=lambda pair: max(pair[1], PROOF))
    return best


def subtotals(values: np.ndarray) -> list[int]:
    """The lines that each add up the run since the last one, if there are several."""
    found = [-1]
    while len(run := values[(start := found[-1] + 1) : start + 10_000].astype(float)):
        sizes = np.nansum(run, axis=1)
        near = 2 + np.flatnonzero(abs(sizes.cumsum() - 2 * sizes)[2:] < 0.02 * sizes[2:])
        chances = ((i, coincidence(run[i], run[:i], np.nansum(run[:i], 0), "total")) for i in near)
        found.append(start + int(next((i for i, chance in chances if chance < DOUBT), len(values))))
    found = [line for line in found if 0 < line < len(values)]
    return found if len(found) > 1 else []


def moments(lines: np.ndarray) -> np.ndarray:
    """The count, sum and sum of squares at each place. Those of a part can be subtracted."""
    filled = np.nan_to_num(lines)
    squares = np.einsum("ij,ij->j", filled, filled, dtype=float)
    return np.array([np.isfinite(lines).sum(axis=0), filled.sum(axis=0, dtype=float), squares])


def statistics(body: np.ndarray, its_moments: np.ndarray) -> dict[str, np.ndarray]:
    count, total, squares = its_moments
    scatter = abs(squares - total**2 / count)
    return {
        "total": total,
        "mean": total / count,
        "deviation": np.sqrt(scatter / count),
        "sample deviation": np.sqrt(scatter / (count - 1)),
        "minimum": np.fmin.reduce(body),
        "maximum": np.fmax.reduce(body),
    }


def coincidence(line: np.ndarray, body: np.ndarray, expected: np.ndarray, name: str) -> float:
    """Roughly, the chance that an ordinary line is as near the body's statistic as this one."""
    errors, is_total = misfit(line, body, expected, name), name == "total"
    hit, misses = errors <= 1, int((errors > 1).sum())
    if 2 * hit.sum() <= len(line) or (misses and not is_total):
        return 1
    if np.ptp(line[hit]) < 1e-9 and not is_total:
        return 1  # A constant mean, as of x and 1 - x, is likelier to be an arm.
    high, gap = np.fmax.reduce(body), abs(line - expected)
    sample = body[:: len(body) // 100 + 1].astype(float)
    each = cell_chances(line, body, gap, name)
    # A cell that chance would often match shows nothing, and nor does one that repeats another.
    cells = np.flatnonzero(hit & (each < 0.2))
    telling = {body[:, j].tobytes(): each[j] for j in cells}
    chance = np.prod([*telling.values()]) * min(len(line), 1e3) ** min(misses, 50)
    if misses:  # A total with a few wrong cells is queried, never proved.
        return max(chance, QUERY) if misses < len(telling) else 1
    is_only_large = is_total and np.nanmax(high) <= 1 < np.nanmax(line)
    is_finer = body.size > 5 and (digit := last_digit(line)) < last_digit(sample)
    if is_only_large or (is_finer and np.nanmax(gap) < 0.6 * digit):
        chance = min(chance, QUERY)
    # Lines in fixed proportion, as 1:2:3, or a fixed way apart, match by one coincidence.
    forms = (shown := sample[:, cells]) / high[cells], (high[cells] - shown) / np.nanmax(high)
    shapes = min(len({cell.tobytes() for cell in form.round(6).T}) for form in forms)
    if len(cells) > shapes == 1 and not is_total:
        return 1  # Only a formula makes such lines, and it often passes through its own mean.
    return chance if name in SUMS and shapes > 1 else max(chance, QUERY)


def cell_chances(line: np.ndarray, body: np.ndarray, gap: np.ndarray, name: str) -> np.ndarray:
    """For each cell, the chance that an ordinary one is within `gap` of the statistic."""
    step, is_total = common_step(np.append(line, body[:9])), name == "total"
    if np.isclose(body, line, 1e-9, 1e-9 if is_total else step, equal_nan=True).all(axis=1).any():
        return np.ones(len(line))  # An ordinary line is just like this one.
    high = np.fmax.reduce(body)
    spread = np.fmax(high, line) - np.fmin(np.fmin.reduce(body), line)
    ties = np.isclose(body, line).mean(axis=0)
    if name in EXTREMES:  # One tie is certain. It is no surprise if the table has few values.
        ties = np.fmax(ties - 1 / len(body), 1 / len(np.unique(body[:100])))
    each = np.fmax((2 * gap + step) / (spread + step), ties)
    return each / np.where(is_total & (line > high), 1 + len(body), 1)


def misfit(line: np.ndarray, body: np.ndarray, expected: np.ndarray, name: str) -> np.ndarray:
    """How far each cell is from the body's statistic, in units of what rounding allows."""
    digit, slack = last_digit(body[:100, :100]), last_digit(line) / 2
    if name == "total":
        slack = np.minimum(slack + 1.5 * digit * np.sqrt(len(body)), abs(expected) / 10)
    elif name in EXTREMES:
        slack = 0
    elif slack < 0.5:  # Whole numbers such as ratings would otherwise match too often.
        slack += digit / 2
    return abs(line - expected) / (slack + 1e-6 * abs(expected) + 1e-12)


def last_digit(values: np.ndarray) -> float:
    """The unit to which the values seem to be rounded."""
    values, units = values[np.nan_to_num(values) != 0][:1000].astype(float), 10.0 ** -np.arange(7)
    steps = values / units[:, None]
    return units[~(abs(steps - np.rint(steps)) > 1e-4).any(axis=1)].max(initial=1e-7)


def common_step(values: np.ndarray) -> float:
    """The largest step that all the values are multiples of, such as 0.25 for rescaled ratings."""
    digit = last_digit(values := values[np.isfinite(values)])
    return digit * max(1, np.gcd.reduce(np.round(values / digit).astype(np.int64)))
