"""From the arms' raw numbers to rewards in [0, 1], a block of rows at a time."""

import mmap
import tempfile
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mset_gym.reading.options import Options, announce, listed

BLOCK_CELLS = 1 << 17  # how much of a large table is worked on at once
SPILL_BYTES = 1 << 27


def to_rewards(numbers: pd.DataFrame, arms: list, options: Options, on_disk: bool) -> np.ndarray:
    """The arms, checked and scaled. A large array that came from disk is not copied in memory."""
    values, names = numbers.to_numpy(), list(map(str, numbers.columns[arms]))
    n_rounds, gaps, largest = 0, np.zeros(len(arms), int), 0.0
    for block, new_gaps in blocks(numbers, arms, options):
        n_rounds, gaps = n_rounds + len(block), gaps + new_gaps
        largest = max(largest, block.max(initial=0))
    report = f"missing={options.missing!r} keeps {n_rounds:,} of {len(values):,} rounds."
    report += f" Cells missing: {gaps.sum():,}, most of all in column {names[gaps.argmax()]!r}."
    if not n_rounds:
        raise ValueError(f"{report} Choose fewer arms, or fill the gaps.")
    if gaps.any():
        announce("%s", report)
    low, high = (0, largest or 1) if options.scale == "max" else options.range
    if options.scale is not None:
        formula = f"(value - {low:.15g})" if low else "value"
        announce("Scaled these arms as %s / %.15g: %s.", formula, high - low, listed(names, 100))
    is_same = not gaps.any() and options.cap == np.inf and (low, high) == (0, 1)
    if is_same and on_disk and arms == list(range(values.shape[1])):
        return values if getattr(options.source, "mode", "r") == "r" else values.copy()

    dtype = values.dtype if is_same or values.dtype == np.float32 else np.dtype(np.float64)
    parts = (((b - low) / (high - low)).astype(dtype) for b, _ in blocks(numbers, arms, options))
    if on_disk and n_rounds * len(arms) * dtype.itemsize > SPILL_BYTES:
        with tempfile.TemporaryFile() as file:
            file.writelines(part.tobytes() for part in parts)
            file.flush()  # np.memmap would not do: joblib sends one to its workers by file name.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, dtype).reshape(n_rounds, len(arms))
    rewards, start = np.empty((n_rounds, len(arms)), dtype), 0
    for part in parts:
        rewards[start : (start := start + len(part))] = part
    return rewards


def blocks(numbers: pd.DataFrame, arms: list, options: Options) -> Iterator[tuple[np.ndarray, ...]]:
    """Each block, capped, checked and without gaps, and how many cells each arm was missing."""
    (low, high), missing, columns = options.range, options.missing, np.array(arms)
    values, step = numbers.to_numpy(), max(1, BLOCK_CELLS // numbers.shape[1])
    for start in range(0, len(values), step):
        block = np.minimum(values[start : start + step].take(columns, 1), options.cap, dtype=float)
        is_gap, is_outside = np.isnan(block), (block < low) | (block > high) | np.isinf(block)
        if (is_bad := is_outside | is_gap if missing == "refuse" else is_outside).any():
            row, arm = np.argwhere(is_bad)[0]
            name, line = str(numbers.columns[arms[arm]]), "round" if options.is_log else "row"
            fault = describe(float(block[row, arm]), name, options)
            raise ValueError(f"{line} {numbers.index[start + row]}, column {name!r}: {fault}")
        if is_gap.any():
            block = block[~is_gap.any(1)] if missing == "drop" else np.where(is_gap, missing, block)
        yield block, is_gap.sum(axis=0)


def describe(value: float, arm: str, options: Options) -> str:
    """What is wrong with a cell, and what to do about it."""
    if np.isnan(value):
        return (
            'the reward is missing. Leave out such rounds with missing="drop", or the arm with '
            "exclude=. Pass missing=0 only if it paid 0: an item that was not shown is not a zero."
        )
    code, exclude = options.adding("na_values", value), options.adding("exclude", arm)
    fault = "not finite" if np.isinf(value) else "outside [{:g}, {:g}]".format(*options.range)
    return (
        f'{value} is {fault}. If it is a reward, pass scale=[low, high], or scale="max" for counts.'
        f" If it means missing, pass {code}. If the column is not an arm, pass {exclude}."
    )
