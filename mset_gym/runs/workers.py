"""Running tasks on this machine's cores."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from mset_gym.interrupts import killable
from mset_gym.runs.job import Job
from mset_gym.runs.replays import as_if_here
from mset_gym.runs.tasks import Outcomes, Task, death, perform
from mset_gym.runs.threads import on_threads
from mset_gym.runs.warmup import compile_ahead


def run_locally(tasks: Sequence[Task], jobs: Sequence[Job], workers: int) -> Outcomes:
    """Outcomes as they finish. Kernels release the GIL, so only other code needs processes."""
    compiled = [task for task in tasks if task.is_compiled(jobs[task.job])]
    compile_ahead(compiled, jobs, workers)
    yield from on_threads(lambda task: perform(task, jobs[task.job]), compiled, workers)
    others = [task for task in tasks if not task.is_compiled(jobs[task.job])]
    if workers > 1 and len(others) > 1:
        portable = {n for n, job in enumerate(jobs) if not job.snapshot or job.snapshot.is_portable}
        sent = _on_processes([task for task in others if task.job in portable], jobs, workers)
        yield from as_if_here(sent, jobs, is_cluster=False)
        others = [task for task in others if task.job not in portable]
    if others:
        with killable():
            yield from (perform(task, jobs[task.job]) for task in others)


def _on_processes(tasks: Sequence[Task], jobs: Sequence[Job], workers: int) -> Outcomes:
    # Processes are kept between calls while their `initargs`, all that they inherit, stay the same.
    code = sorted({s.digest + s.surroundings.digest for job in jobs if (s := job.snapshot)})
    inherited = (os.getpid(), joblib.hash((code, sys.path, os.getcwd(), dict(os.environ))))
    start = {"initializer": _exit_with_parent, "initargs": inherited}
    workers = max(2, min(workers, len(tasks)))  # joblib takes 1 to mean this very process
    # joblib replaces a process that has grown, as by compiling, and warns on a thread of its own.
    # No run is lost, but where warnings are errors that thread would die and the call would hang.
    warnings.filterwarnings("ignore", "A worker stopped while", UserWarning, "joblib")

    def in_parallel(tasks: list[Task]) -> Outcomes:
        parallel = joblib.Parallel(workers, "loky", "generator_unordered", batch_size=1, **start)
        return parallel(joblib.delayed(perform)(task, jobs[task.job]) for task in tasks)

    waiting = dict.fromkeys(tasks)
    while waiting:
        with suppress(TerminatedWorkerError):
            for task, outcome in in_parallel(list(waiting)):
                del waiting[task]
                yield task, outcome
        # Any tasks that remain were cut short by a death, and one of the first was the cause.
        for task in list(islice(waiting, workers)):
            del waiting[task]
            try:
                yield from in_parallel([task])
            except TerminatedWorkerError:
                yield task, death(task, jobs[task.job])


def _exit_with_parent(parent: int, _: str) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps its parent's id, dead or alive
        threading.Thread(target=watch, daemon=True).start()
