"""The options of `read_rewards`, and the messages that name them."""

import difflib
import logging
import math
from collections.abc import Sequence
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

announce = logging.getLogger("mset_gym.reading").warning


def is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def to_range(scale: Any) -> tuple[float, float]:
    """The values that `scale` allows."""
    if scale is None or str(scale) == "max":
        return 0, math.inf if scale else 1
    ends = tuple(scale) if isinstance(scale, list | tuple) else (0, scale)
    if len(ends) == 2 and all(map(is_finite, ends)) and 0 < ends[1] - ends[0] < math.inf:
        return ends
    raise ValueError(f'scale={scale!r} is not "max", above 0, or [low, high] with low < high.')


COMBINERS = ("sum", "mean", "max", "min", "first", "last")
VALID: dict[str, Any] = {
    "cap": (is_finite, "a number"),
    "missing": (lambda v: is_finite(v) or v in ("refuse", "drop"), '"refuse", "drop" or a number'),
    "combine": (lambda v: v in COMBINERS, f"one of {COMBINERS}"),
    "order": (lambda v: v in ("text", "log"), '"text" or "log"'),
    "header": (lambda v: isinstance(v, bool), "True or False (skip_rows= leaves out rows above)"),
    "last_row": (lambda v: is_finite(v) and v > 0, "a row's number, counting from 1"),
    "separator": (lambda v: isinstance(v, str) and len(v.encode()) == 1, "one character"),
    "decimal": (lambda v: v in (".", ","), '"." or ","'),
}


class Options(SimpleNamespace):
    """The keywords of `read_rewards`, checked. A lone item stands for a list of one."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given, is_log=given["round"] is not None)
        for name in "columns", "exclude", "na_values", "skip_rows", "keep_rows":
            if isinstance(value := given[name], dict):
                raise ValueError(f"{name}={value!r} is not valid: it must be a plain list.")
            items = value if pd.api.types.is_list_like(value) else [value]
            setattr(self, name, [item for item in items if item is not None])
        # Without `scale`, an id is out of range. With `columns` or a log, the arms are known.
        self.may_hold_ids = self.scale is not None and not (self.columns or self.is_log)
        for name, (is_valid, valid) in VALID.items():
            if (given[name] is not None or name == "missing") and not is_valid(given[name]):
                raise ValueError(f"{name}={given[name]!r} is not valid: it must be {valid}.")
        self.range = low, high = to_range(self.scale)
        if is_finite(self.missing) and not low <= self.missing <= high:
            raise ValueError(f"missing= must be in the table's own units: [{low}, {high}].")
        if [self.round, self.arm, self.value].count(None) in (1, 2):
            raise ValueError("A log needs all three of round=, arm= and value=.")

    def takes(self, rows: Any) -> Any:
        """Whether a file's row, or each of several, is to be read."""
        return ~np.isin(rows, self.skip_rows) & (rows <= (self.last_row or math.inf))

    def adding(self, name: str, *items: Any) -> str:
        """Advice to add to a list option. It repeats what was given, so that it can be pasted."""
        plain = [item if isinstance(item, int | float) else str(item) for item in items]
        return f"{name}={[*getattr(self, name), *plain]}"

    def ask_if_rounds(self, rows: list, doubt: str) -> ValueError:
        skip, keep = self.adding("skip_rows", *rows), self.adding("keep_rows", *rows)
        return ValueError(f"row {rows[0]} {doubt}. If it is no round, pass {skip}; else {keep}.")

    def ask_if_arm(self, name: object, doubt: str) -> ValueError:
        advice = f"If it is not an arm, pass {self.adding('exclude', str(name))}"
        return ValueError(f"column '{name}' {doubt}. {advice}; else list the arms in columns=.")


def listed(items: Sequence[object], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def find_name(kind: str, wanted: object, names: Sequence[str]) -> str:
    """The name that is meant, whatever its letter case. Refuses with the nearest valid one."""
    name = str(wanted).strip()
    same = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if len(same) == 1:
        return same[0]
    guess = "".join(f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, names, 1, 0.3))
    raise ValueError(f"there is no {kind} {name!r}.{guess} The {kind}s are {listed([*names])}.")


def find_columns(header: pd.Index, wanted: list, exclude: Sequence = ()) -> list[int]:
    """The positions of the wanted columns, or else of all, without those in `exclude`."""
    names = header.astype(str)
    asked = pd.Index([find_name("column", name, names) for name in wanted] or names)
    asked = asked[~asked.isin([find_name("column", name, names) for name in exclude])]
    if len(found := names.get_indexer_for(asked)) > asked.nunique():
        twice = names[found][names[found].duplicated()][0]
        raise ValueError(f"each column needs its own name, but {twice!r} is there twice.")
    return found.tolist()


def find_rows(rows: pd.Index, wanted: list) -> list[int]:
    """The positions of the rows that an option names. Labels such as dates are compared as text."""
    return np.flatnonzero(rows.map(str).isin(list(map(str, wanted)))).tolist() if wanted else []
