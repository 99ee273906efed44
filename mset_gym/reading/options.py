"""The options of `read_rewards`, and the messages that name them."""

import logging
import math
from collections.abc import Sequence
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from mset_gym.options import one_of, positive, real, whole

announce = logging.getLogger("mset_gym.reading").warning
COMBINERS = ("sum", "mean", "max", "min", "first", "last")
CHOICES = {"combine": COMBINERS, "order": ("text", "log"), "decimal": (".", ",")}


class Options(SimpleNamespace):
    """The keywords of `read_rewards`, checked. A lone item stands for a list of one."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given, is_log=given["round"] is not None, is_array=False)
        for name in "columns", "exclude", "na_values", "skip_rows", "keep_rows":
            if isinstance(value := given[name], dict):
                raise ValueError(f"{name} must be a plain list, got {value!r}")
            items = value if pd.api.types.is_list_like(value) else [value]
            setattr(self, name, [item for item in items if item is not None])
        for name in (name for name in CHOICES if given[name] is not None):
            one_of(name, given[name], CHOICES[name])
        self.range = low, high = to_range(self.scale)
        if str(self.missing) not in ("refuse", "drop"):
            real('Unless it is "refuse" or "drop", missing', self.missing, low, high)
        self.cap = math.inf if given["cap"] is None else real("cap", given["cap"], low)
        self.end = math.inf if self.last_row is None else whole("last_row", self.last_row, 1)
        if not isinstance(self.header, bool | None):  # In pandas, header=0 means True.
            raise ValueError("header must be True or False. skip_rows= leaves out rows above it.")
        if self.separator not in (None, *map(chr, range(128))):
            raise ValueError(f"separator must be one character, got {self.separator!r}")
        if [self.round, self.arm, self.value].count(None) in (1, 2):
            raise ValueError("A log needs all three of round=, arm= and value=.")

    def takes(self, rows: Any) -> Any:
        """Whether a file's row, or each of several, is to be read."""
        return ~np.isin(rows, self.skip_rows) & (rows <= self.end)

    def adding(self, name: str, *items: Any) -> str:
        """Advice to add to a list option. It repeats what was given, so that it can be pasted."""
        plain = [item if isinstance(item, int | float) else str(item) for item in items]
        return f"{name}={[*getattr(self, name), *plain]}"

    def ask_if_arm(self, name: object, doubt: str) -> ValueError:
        advice = f"If it is not an arm, pass {self.adding('exclude', str(name))}"
        return ValueError(f"column '{name}' {doubt}. {advice}; else list the arms in columns=.")


def to_range(scale: Any) -> tuple[float, float]:
    """The values that `scale` allows."""
    if scale is None or str(scale) == "max":
        return 0, math.inf if scale else 1
    if isinstance(scale, list | tuple) and [isinstance(end, Real) for end in scale] == [True] * 2:
        positive("In scale=[low, high], high - low", scale[1] - scale[0])
        return scale[0], scale[1]
    return 0, positive('Unless it is "max" or [low, high], scale', scale)


def listed(items: Sequence[object], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def find_name(kind: str, wanted: object, names: Sequence[str]) -> str:
    """The name that is meant, whatever its letter case. Refuses with the nearest valid one."""
    name = str(wanted).strip()
    same = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    return same[0] if len(same) == 1 else one_of(kind, name, [*names])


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
