"""`tune`: each entry's best options from a grid of its own, on seeds kept apart for that."""

import math
import numbers
import os
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from mset_gym.options import one_of
from mset_gym.results.results import Results
from mset_gym.runs.compare import raise_failures, refuse_near_misses
from mset_gym.runs.comparison import DEFAULT_SEEDS, Comparison
from mset_gym.runs.job import Job
from mset_gym.runs.sweep import Axes, Sweep, checked_axes
from mset_gym.runs.tuned import ByPoint, Choice, Tuned, point_key, setting_of

Entries = Mapping[str, tuple[Any, ...]]
Grids = Mapping[str, Mapping[str, Iterable[Any]]]
FIRST_SEED = 10**12  # far past any count of seeds that `compare` takes


def tune(
    entries: Entries,
    grids: Grids,
    *,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    workers: int | None = None,
    sweep: Sweep = None,
    regrets: Collection[str] = (),
    progress: bool = True,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
    on_error: str = "raise",
    **env_options: Any,
) -> dict[str, tuple[Any, ...]]:
    """The entries with the best options of their grids, ready for `compare`.

        entries = {"OSMA-W": ("MSet-FBWF-v0", "osma-w")}
        tuned = mset_gym.tune(entries, {"OSMA-W": {"eta": [0.001, 0.01, 0.1]}}, horizon=5_000)

    It warns where a best value is the least or greatest of its grid. Options that are not listed
    here are those of `compare`.

    Args:
        grids: by an entry's name, the values to try for each of its agent's options. Every
            combination is run. An entry without a grid comes back as it is.
        seeds: how many to run, from 10^12, so that they are not those of `compare`; or a list.
        sweep: tune at each of these points apart. Give `compare` the same points.
        regrets: the best options have the least mean regret of the first of these kinds. With
            none they have the most utility, which picks the same as static regret, and sooner.
        on_error: "keep" passes over options with which a run failed.
    """
    one_of("on_error", on_error, ("raise", "keep"))
    refuse_near_misses(env_options, tune)
    tuning = Tuning(entries, grids, seeds, sweep, regrets, env_options)
    results = tuning.trials.run(workers, client, store, progress)
    if on_error == "raise":
        raise_failures(results)
    return tuning.best(results)


class Tuning:
    """The `trials` of every entry's grid, and the choice among them."""

    def __init__(
        self,
        entries: Entries,
        grids: Grids,
        seeds: int | Iterable[int],
        sweep: Sweep,
        regrets: Collection[str],
        env_options: dict[str, Any],
        folder: Path = Path(),
    ) -> None:
        self._entries, self._grids = entries, _checked_grids(grids, entries)
        self.trials = Comparison(
            entries, seeds, sweep, regrets, 1, env_options, folder, {}, self._grids, FIRST_SEED
        )

    def best(self, results: Results | None) -> dict[str, tuple[Any, ...]]:
        """The entries with the best options in `results` or, to check a plan, with any."""
        kind = next(iter(self.trials.settings["regrets"]), "utility")
        rivals: dict[tuple[str, str], list[Job]] = defaultdict(list)
        for job in self.trials.jobs:
            swept, grid = job.entry.swept, self._grids[job.entry.label]
            point = {key: value for key, value in swept.items() if key not in grid}
            rivals[job.entry.label, point_key(point)].append(job)
        tuned: dict[str, dict[str, ByPoint]] = defaultdict(dict)
        for (label, where), jobs in rivals.items():
            tied = self._least_loss(jobs, results, kind) if results else jobs[:1]
            best = min(tied, key=lambda job: len(self._at_edge(job)))
            edges = sorted({option for job in tied for option in self._at_edge(job)})
            for key, values in self._grids[label].items():
                how = (_option(key) in edges, self.trials.seeds, kind, setting_of(best.entry))
                by_point = tuned[label].setdefault(_option(key), ByPoint({}))
                by_point.choices[where] = Choice(best.trial[key], values, *how)
            if results and edges:
                verb = "is" if self._at_edge(best) else "ties with a value"
                warnings.warn(
                    f"The best of its grid is {best.entry.name}, which {verb} at the edge for"
                    f" {' and '.join(edges)}. Widen the grid, unless no further value is allowed.",
                    stacklevel=3,
                )
        return {
            name: (*entry[:2], Tuned(entry[2] if entry[2:] else {}, tuned[str(name)]))
            if str(name) in tuned
            else entry
            for name, entry in self._entries.items()
        }

    def _least_loss(self, jobs: list[Job], results: Results, kind: str) -> list[Job]:
        failed = {failure.name for failure in results.failures}
        if not (finished := [job for job in jobs if job.entry.name not in failed]):
            first = next(each for each in results.failures if each.name == jobs[0].entry.name)
            raise ValueError(f"A run failed with all options of the grid. {first}")
        means = [results.outcomes[job.entry.name].values(kind, -1).mean() for job in finished]
        if math.isnan(best := max(means) if kind == "utility" else min(means)):
            raise ValueError(f"{jobs[0].entry.label} has no {kind} regret to be tuned on")
        return [job for job, mean in zip(finished, means, strict=True) if mean == best]

    def _at_edge(self, job: Job) -> list[str]:
        edges = []
        for key, values in self._grids[job.entry.label].items():
            sizes = [value for value in values if _is_a_size(value)]
            is_among = len(sizes) > 1 and _is_a_size(job.trial[key])
            edges += [_option(key)] * (is_among and job.trial[key] in (min(sizes), max(sizes)))
        return edges


def _checked_grids(grids: Grids, entries: Entries) -> dict[str, Axes]:
    example = '{"NAME": {"eta": [0.01, 0.1]}}'
    if not (isinstance(grids, Mapping) and grids and isinstance(entries, Mapping)):
        raise ValueError(f"tune takes entries by name, and grids like {example}; got {grids!r}")
    checked = {}
    for name, grid in grids.items():
        label = one_of("entry in the grids", str(name), list(map(str, entries)))
        if not (isinstance(grid, Mapping) and grid):
            raise ValueError(f"{label}: a grid lists each option's values, as in {example}")
        keyed = {f"agent.{_option(str(option))}": values for option, values in grid.items()}
        checked[label] = checked_axes(keyed, f"{label}: the grid")
    return checked


def _option(key: str) -> str:
    return key.removeprefix("agent.")


def _is_a_size(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
