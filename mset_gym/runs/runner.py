"""From jobs and seeds to scored runs: reused where a replay bears them out, and else played."""

import logging
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from mset_gym.results.records import Failure, Run
from mset_gym.runs.cache import RunCache
from mset_gym.runs.cluster import run_on_dask
from mset_gym.runs.job import Job
from mset_gym.runs.replays import LAST_DIGITS, as_if_here, is_same
from mset_gym.runs.scoring import scored
from mset_gym.runs.tasks import Task
from mset_gym.runs.workers import run_locally

_Wanted = dict[tuple[int, int], None]  # numbers of jobs with seeds, as an ordered set


class Runner:
    """Runs `jobs` on `client` or else on this machine's `cores`, with a cache in `store`."""

    def __init__(self, jobs: Sequence[Job], cores: int, client: Any, store: Any) -> None:
        self._jobs, self._cores, self._client = jobs, cores, client
        self._cache = None if store is None else RunCache(store, jobs)
        self.reused = 0

    def runs(self, seeds: list[int]) -> Generator[Run | Failure, None, None]:
        """The outcome of each job on each seed, in any order."""
        by_group = sorted(range(len(self._jobs)), key=lambda job: self._jobs[job].group)
        wanted = dict.fromkeys((job, seed) for seed in seeds for job in by_group)
        if self._cache:
            yield from self._stored(self._cache, wanted)
        last: dict[Any, tuple[int, Run]] = {}
        for number, outcome in self._played(wanted):
            if isinstance(outcome, Run):
                if self._cache:
                    self._cache.save(number, outcome)
                if (job := self._jobs[number]).probes or (job.snapshot and job.snapshot.uncopied):
                    last[job.origin] = number, outcome
            yield outcome
        for number, run in last.values():
            self._refuse_shared_state(number, run)

    def _refuse_shared_state(self, number: int, run: Run) -> None:
        """State may hide in what cannot be copied. A replay here, without probes, shows it."""
        job = self._jobs[number]
        ((_, again),) = Runner([job._replace(probes=())], 1, None, None)._played([(0, run.seed)])
        if is_same(run, again, LAST_DIGITS):
            return
        if self._cache:
            self._cache.forget(job.origin)
        uncopied = ", ".join(job.snapshot.uncopied if job.snapshot else ())
        raise ValueError(
            f"{run.name}: a seed gave other numbers when played again, and runs cannot have their"
            f" own copy of {uncopied}. Build it in the run."
            if uncopied
            else f"{run.name}: a seed gave other numbers without the probes. A probe changes what"
            " copies of the agent share, such as a global variable, or the agent ignores its seed."
        )

    def _stored(self, cache: RunCache, wanted: _Wanted) -> Iterator[Run | Failure]:
        """Take from `wanted` what the cache settles, and the runs that are replayed to tell."""
        batches: dict[tuple[int, int], list[int]] = defaultdict(list)
        for job, seed in wanted:
            if self._jobs[job].snapshot and (stored := cache.load(job, seed)):
                batches[job, stored[1]].append(seed)
        replays = {(job, seeds[0]): batch for (job, batch), seeds in batches.items()}
        trusted = {(n, batch) for n, batch in enumerate(cache.batches)}
        for job, outcome in self._played(replays):
            seed = outcome.seed
            if (stored := cache.load(job, seed)) and is_same(stored[0], outcome):
                cache.batches[job] = stored[1]
                trusted.add((job, stored[1]))
                self.reused += 1
            else:
                logging.getLogger("mset_gym.runs").warning(
                    f"{outcome.name!r} is run again, as seed {seed} no longer gives its stored"
                    " numbers: something that it reads has changed, or it does not follow its seed."
                )
            if isinstance(outcome, Run):
                cache.save(job, outcome)
            del wanted[job, seed]
            yield outcome
        for job, seed in list(wanted):
            if (stored := cache.load(job, seed)) and (job, stored[1]) in trusted:
                del wanted[job, seed]
                self.reused += 1
                yield stored[0]

    def _played(self, wanted: Iterable[tuple[int, int]]) -> Iterator[tuple[int, Run | Failure]]:
        """Each run as soon as both it and its group's best sets are in, whichever comes first."""
        jobs, cores, client, tasks = self._jobs, self._cores, self._client, []
        unscored: dict[tuple[int, int], int] = defaultdict(int)
        for job, seed in wanted:
            if not unscored[jobs[job].group, seed]:
                tasks.append(Task(job, seed, is_hindsight=True))
            unscored[jobs[job].group, seed] += 1
            tasks.append(Task(job, seed, is_hindsight=False))
        best: dict[tuple[int, int], Any] = {}
        waiting: dict[tuple[int, int], list[tuple[int, Any]]] = defaultdict(list)
        if client is None or not tasks:
            outcomes = run_locally(tasks, jobs, cores)
        else:
            outcomes = as_if_here(run_on_dask(tasks, jobs, client), jobs, is_cluster=True)
        with closing(outcomes):
            for task, outcome in outcomes:
                key = (jobs[task.job].group, task.seed)
                if task.is_hindsight:
                    best[key] = outcome
                else:
                    waiting[key].append((task.job, outcome))
                for job, played in waiting.pop(key, ()) if key in best else ():
                    unscored[key] -= 1
                    yield job, scored(played, best[key] if unscored[key] else best.pop(key))
