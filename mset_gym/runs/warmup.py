"""Compiling on several cores. Numba holds the GIL, so that takes processes, which share a cache."""

import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from mset_gym.compiled.jit import NotCompiled, refusing_to_compile
from mset_gym.runs.job import Job
from mset_gym.runs.tasks import Task, perform

_WORTH_A_PROCESS = 3  # starting one takes nearly as long as compiling a loop


def compile_ahead(tasks: Sequence[Task], jobs: Sequence[Job], workers: int) -> None:
    """Play one round of each kind of these compiled tasks, if many of them have to compile."""
    kinds = {_kind(task, jobs[task.job]): task for task in tasks}
    if workers == 1 or len(kinds) < _WORTH_A_PROCESS:
        return
    one_round = np.ones(1, np.int64)
    briefs = ((task, jobs[task.job]._replace(checkpoints=one_round)) for task in kinds.values())
    cold = deque(brief for brief in briefs if not _is_compiled(*brief))
    if not (count := min(workers - 1, len(cold) // _WORTH_A_PROCESS)):
        return
    pool = ProcessPoolExecutor(count, timeout=30)  # so that none outlives a caller that is killed

    def hand_over() -> None:
        with suppress(Exception):  # None is left, or there is no process. The runs will compile it.
            while True:
                pool.submit(perform, *cold.pop()).exception()

    helpers = [threading.Thread(target=hand_over, daemon=True) for _ in range(count)]
    try:
        for helper in helpers:
            helper.start()
        with suppress(IndexError):
            while True:
                perform(*cold.popleft())
        for helper in helpers:
            helper.join()
    finally:
        pool.shutdown(kill_workers=True)


def _kind(task: Task, job: Job) -> tuple[str, ...]:
    return job.entry.env_id, job.entry.problem.family, "" if task.is_hindsight else job.entry.agent


def _is_compiled(task: Task, job: Job) -> bool:
    with suppress(NotCompiled), refusing_to_compile():
        perform(task, job)
        return True
    return False
