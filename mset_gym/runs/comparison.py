"""A checked plan of runs, and the `Results` of running it."""

import logging
import math
import warnings
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from mset_gym.limits import (
    MAX_CURVE_POINTS,
    MAX_PLAY_COUNTS,
    MAX_RUNS,
    refuse_past,
)
from mset_gym.options import one_of, whole
from mset_gym.regret.hindsight import KINDS, WEAKER_KINDS, WHY_UNKNOWN
from mset_gym.results.results import Results
from mset_gym.runs.checkpoints import Checkpoints
from mset_gym.runs.plan import Planner
from mset_gym.runs.runner import Runner
from mset_gym.runs.sweep import Axes, Sweep, checked_grids

DEFAULT_SEEDS, DEFAULT_CHECKPOINTS = 10, 200


class Comparison:
    """Building one refuses any mistake and runs nothing. `compare` describes the arguments.

    The paths of tables and agent files start from `folder`. For `tune`, some entries have `grids`
    of their own and only those are run, and a count of seeds starts from `first_seed`.
    """

    def __init__(
        self,
        entries: Mapping[str, tuple[Any, ...]],
        seeds: int | Iterable[int],
        sweep: Sweep,
        regrets: Collection[str],
        checkpoints: int | str | Iterable[int],
        env_options: dict[str, Any],
        folder: Path = Path(),
        probes: Mapping[str, Any] | None = None,
        grids: Mapping[str, Axes] = {},
        first_seed: int = 0,
    ) -> None:
        if not (isinstance(entries, Mapping) and entries):
            raise ValueError(f"entries must map names to (env_id, agent), got {entries!r}")
        swept, marks = checked_grids(sweep), Checkpoints(checkpoints)
        size = (sum(map(_size, grids.values())) or len(entries)) * sum(map(_size, swept))
        self.seeds = _seed_list(seeds, first_seed, size, marks.most)
        asked = regrets if isinstance(regrets, list | tuple | set) else [regrets]
        kinds = [one_of("kind of regret", kind, KINDS) for kind in asked]
        jobs = Planner(env_options, marks, kinds, probes, folder).jobs(entries, swept, grids)
        marks.refuse_past(max(job.entry.problem.horizon for job in jobs))
        rows = len(self.seeds) * sum(len(job.checkpoints) for job in jobs if job.probes)
        self.jobs = [job._replace(probe_rows=rows) for job in jobs]
        if not grids:
            self._warn_of_tuning()
        counts = sum(len(job.period_ends) * job.entry.problem.n_arms for job in self.jobs)
        refuse_past("entries x periods x K", counts, MAX_PLAY_COUNTS, "Split the sweep.")
        if kinds and "static" not in kinds:
            self.require_one_of(kinds)
        idle = set(WEAKER_KINDS).difference(*(job.regrets for job in self.jobs))
        self.reused = 0  # how many runs the last call of `run` found in its store
        self.settings: dict[str, Any] = {
            "seeds": self.seeds,
            "checkpoints": marks.setting,
            "regrets": [kind for kind in kinds if kind not in idle],
            "sweep": {key: self._values_of(key) for key in swept[0]},
        }

    def require_one_of(self, kinds: list[str]) -> None:
        """Refuse to go on for the sake of these kinds of regret if no entry has any."""
        if not any(kind in job.regrets for job in self.jobs for kind in kinds):
            raise ValueError(WHY_UNKNOWN[kinds[0]])

    def run(self, workers: int | None, client: Any, store: Any, progress: bool) -> Results:
        """Do every run that the folder `store` lacks, storing each as it finishes."""
        cores = joblib.cpu_count() if workers in (None, -1) else whole("workers", workers, 1)
        runner = Runner(self.jobs, cores, client, store)
        console = Console(stderr=True)
        is_shown = progress and (console.is_terminal or console.is_jupyter)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=console, transient=True, disable=not is_shown)
        with bar, closing(runner.runs(self.seeds)) as runs:
            counted = bar.track(runs, len(self.jobs) * len(self.seeds), description="Runs")
            entries = [job.entry for job in self.jobs]
            results = Results.from_runs(entries, counted, [], self.settings)
        self.reused = runner.reused
        return results

    def _warn_of_tuning(self) -> None:
        tunings = [(job.entry.label, job.entry.tuning) for job in self.jobs if job.entry.tuning]
        for label, tuning in dict(tunings).items():
            if shared := set(tuning["seeds"]).intersection(self.seeds):
                warnings.warn(
                    f"{label} was tuned on seed {min(shared)}, so its regret there is too good."
                    " Leave out the list of seeds in tune, or compare on others.",
                    stacklevel=4,
                )
        elsewhere = {label: its["tuned_at"] for label, its in tunings if its["tuned_at"]}
        for label, setting in elsewhere.items():
            logging.getLogger("mset_gym.runs").warning(
                f"{label} was tuned on another problem, with {setting}. Its options may not be the"
                " best here."
            )

    def _values_of(self, key: str) -> list[Any]:
        values = (job.entry.swept[key] for job in self.jobs if key in job.entry.swept)
        return list({repr(value): value for value in values}.values())


def _size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def _seed_list(seeds: int | Iterable[int], first: int, entries: int, checkpoints: int) -> list[int]:
    is_list = isinstance(seeds, Iterable) and not isinstance(seeds, str)
    numbers: Any = seeds if is_list else range(first, first + whole("seeds", seeds, 1))
    given = list(islice(numbers, MAX_RUNS + 1))
    runs = entries * len(given)
    refuse_past("The number of runs, as far as it was counted,", runs, MAX_RUNS)
    refuse_past(
        "runs x checkpoints", runs * checkpoints, MAX_CURVE_POINTS, "Use fewer checkpoints."
    )
    listed = [whole("A seed", seed) for seed in given]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"seeds must list at least one seed, and none twice; got {listed}")
    return listed
