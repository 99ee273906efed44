"""Evidence that a run does not depend on the process that played it."""

import logging
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from mset_gym.interrupts import killable
from mset_gym.results.records import Failure, Run
from mset_gym.runs.job import Job
from mset_gym.runs.tasks import Outcomes, perform

LAST_DIGITS = 1e-10  # the share by which two machines' logarithms may differ
_DIFFERS = (
    "{!r} gave other numbers on a worker than in this process. It may read a setting that the"
    " script made in a library, which is better made in the factory, or it may not follow its seed."
)


def as_if_here(outcomes: Outcomes, jobs: Sequence[Job], is_cluster: bool) -> Outcomes:
    """`outcomes` from other processes, of which this one replays the first of each entry.

    No copy holds all that a script can set. So where the replay differs, this process plays all of
    that entry itself. In place of a cluster that would take too long, and the call is refused.
    """
    agrees: dict[Any, bool] = {}
    with closing(outcomes):
        for task, theirs in outcomes:
            job = jobs[task.job]
            key = (job.origin, task.is_hindsight)
            if agrees.get(key) or job.travels_whole or isinstance(theirs, Failure):
                yield task, theirs
                continue
            with killable():
                _, ours = perform(task, job)
            if key not in agrees and not agrees.setdefault(key, is_same(theirs, ours, LAST_DIGITS)):
                if is_cluster:
                    raise ValueError(
                        f"{_DIFFERS.format(job.entry.name)} If the cluster's machines round"
                        " differently, as torch can, call from one of them."
                    )
                message = f"{_DIFFERS.format(job.entry.name)} All its runs are played here."
                logging.getLogger("mset_gym.runs").warning(message)
            yield task, ours


def is_same(first: Any, again: Any, tolerance: float = 0) -> bool:
    """Whether a replay gave the numbers of a run, or of a seed's best sets."""
    if isinstance(again, Failure):
        return False
    first, again = getattr(first, "run", first), getattr(again, "run", again)
    pairs = [(first.curves, again.curves)]
    if isinstance(first, Run):
        pairs += [(first.plays, again.plays), (first.repairs, again.repairs)]
        pairs += [(first.probes.get(name, ()), values) for name, values in again.probes.items()]
    return all(
        np.shape(one) == np.shape(other) and np.allclose(one, other, tolerance, 0, equal_nan=True)
        for one, other in pairs
    )
