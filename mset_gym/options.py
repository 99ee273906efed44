"""Checks on the options that users pass. Each error names the option and what would do."""

import difflib
import inspect
import math
import numbers
import textwrap
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from mset_gym.arrays import Floats
from mset_gym.limits import MAX_ARMS, refuse_past


class UnknownOption(TypeError, ValueError):
    """A keyword that an env does not take. TorchRL retries without one if this is a TypeError."""


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """`value` as an int, provided that it is a whole number from `low` to `high`."""
    is_whole = _is_number(value) and (isinstance(value, numbers.Integral) or value % 1 == 0)
    if not (is_whole and low <= value <= high):
        raise ValueError(f"{name} must be a whole number {_span(low, high)}, got {value!r}")
    return int(value)


def real(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """`value` as a float, provided that it is finite and from `low` to `high`."""
    if not (_is_number(value) and math.isfinite(value) and low <= value <= high):
        raise ValueError(f"{name} must be a finite number {_span(low, high)}, got {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """`value` as a float, provided that it is finite and above 0."""
    if not (_is_number(value) and math.isfinite(value) and value > 0):
        raise ValueError(f"{name} must be a finite number above 0, got {value!r}")
    return float(value)


def shares(name: str, values: Any, n_arms: int) -> Floats:
    """`values` as an array, provided that it has a number in [0, 1] for each arm. None is all 1."""
    given = np.ones(n_arms) if values is None else np.asarray(values)
    if given.shape != (n_arms,) or given.dtype.kind not in "biuf":
        raise ValueError(f"{name} must have a number for each of the {n_arms:,} arms, got {given}")
    if not ((given >= 0) & (given <= 1)).all():
        raise ValueError(f"{name} must be from 0 to 1, got {given}")
    return given.astype(np.float64)


def checked_sizes(n_arms: int, m: int) -> tuple[int, int]:
    """K and m as ints, provided that 1 <= m < K and K is within its limit."""
    n_arms = whole("n_arms", n_arms, 2)
    refuse_past("n_arms", n_arms, MAX_ARMS)
    return n_arms, whole(f"With n_arms={n_arms}, m", m, 1, n_arms - 1)


def flag(name: str, value: Any) -> bool:
    """`value`, provided that it is true or false: the text "false" would count as true."""
    if value not in (True, False):
        raise ValueError(f"{name} must be true or false, got {value!r}")
    return bool(value)


def one_of(what: str, value: Any, choices: Collection[str]) -> str:
    """`value`, provided that it is among `choices`. The error suggests the nearest one."""
    if isinstance(value, str) and value in choices:
        return value
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).lower(), by_lower, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""
    shown = textwrap.shorten(", ".join(choices), 2000, placeholder=" ...")  # A table has many.
    raise ValueError(f"Unknown {what} {value!r}.{hint} Choices: {shown or 'none'}.")


def check_env_option(name: str, choices: Collection[str]) -> None:
    """Refuse `name` unless it is among `choices`, in Python's usual words as well as plain ones."""
    try:
        one_of("env option", name, choices)
    except ValueError as error:
        raise UnknownOption(f"{error} (unexpected keyword argument {name!r})") from None


def check_keywords(
    what: str, function: Callable[..., Any], given: Iterable[str], also: Iterable[str] = ()
) -> None:
    """Refuse any of the `given` keywords that `function` does not take and `also` does not list."""
    parameters = inspect.signature(function).parameters.values()
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
        known = [p.name for p in parameters if p.name not in ("problem", "seed", "source")]
        for keyword in given:
            one_of(what, keyword, [*known, *also])


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
