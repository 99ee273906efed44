"""The points at which entries are run: values of env, adversary and agent options."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from mset_gym.limits import MAX_RUNS
from mset_gym.options import one_of
from mset_gym.results.describe import identity

Axes = dict[str, list[Any]]  # the values of keys such as "m", "adversary.gap" and "agent.eta"
Sweep = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | None


def checked_grids(sweep: Sweep) -> list[Axes]:
    """`sweep` as grids with the same keys: just one, or one for each listed point."""
    if sweep is None or isinstance(sweep, Mapping):
        return [checked_axes(sweep or {})]
    listed = _listed(sweep)
    if not listed or not all(isinstance(point, Mapping) for point in listed):
        raise ValueError(
            f'A sweep is a grid like {{"m": [2, 4]}}, or points like [{{"m": 2}}]; got {sweep!r}'
        )
    grids = [checked_axes({key: [value] for key, value in point.items()}) for point in listed]
    for point, axes in zip(listed, grids, strict=True):
        if axes.keys() != grids[0].keys():
            raise ValueError(f"The points of a sweep need the same keys: {listed[0]} and {point}")
    return [{key: axes[key] for key in grids[0]} for axes in grids]


def checked_axes(grid: Mapping[str, Iterable[Any]], what: str = "The sweep") -> Axes:
    """The axes of `grid`, with the env's options as bare keys."""
    axes: Axes = {}
    for given, values in grid.items():
        key = str(given).removeprefix("env.")
        if "." in key:
            one_of("sweep prefix", key.rpartition(".")[0], ("env", "adversary", "agent"))
        axes[key] = _listed(values)
        if not axes[key]:
            raise ValueError(f"{what} of {key} needs a list of values, got {values!r}")
    return axes


def points(grids: list[Axes], lacking: Collection[str]) -> Iterator[dict[str, Any]]:
    """Every point, less the options that an entry is `lacking`, and none twice for that."""
    kept = [{key: axes[key] for key in axes if key not in lacking} for axes in grids]
    if len(grids) > 1 and len(kept[0]) < len(grids[0]):
        distinct = {str([identity(value) for (value,) in axes.values()]): axes for axes in kept}
        kept = list(distinct.values())
    for axes in kept:
        for values in itertools.product(*axes.values()):
            yield dict(zip(axes, values, strict=True))


def scoped(values: Mapping[str, Any], scope: str) -> dict[str, Any]:
    """Those of `values` that are options of "adversary", of "agent", or of "" (the env)."""
    parts = ((*key.rpartition(".")[::2], value) for key, value in values.items())
    return {option: value for prefix, option, value in parts if prefix == scope}


def _listed(values: Any) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(itertools.islice(values, MAX_RUNS + 1)) if is_list else []
