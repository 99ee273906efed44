"""The folder that `store=` names: a file for each finished run, named by what decided it."""

import os
import secrets
import zlib
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import joblib
import numpy as np

from mset_gym.agent_api.sources import installed
from mset_gym.results.describe import identity
from mset_gym.results.records import Run
from mset_gym.results.results import package_versions
from mset_gym.results.storage import replacing
from mset_gym.runs.job import Job


class RunCache:
    """A file appears whole or not at all, so any number of processes may share the folder.

    No name can tell all that outside code depends on. So its runs are marked with a batch, which
    is new for each call unless a replay shows that the call carries on an earlier one.
    """

    def __init__(self, folder: str | os.PathLike[str], jobs: Sequence[Job]) -> None:
        self._folder, self._jobs = Path(folder), jobs
        self._folder.mkdir(parents=True, exist_ok=True)
        libraries = installed()
        self._names = [_name(job, libraries) for job in jobs]
        self.batches = [secrets.randbits(63) if job.snapshot else 0 for job in jobs]

    def load(self, job: int, seed: int) -> tuple[Run, int] | None:
        """The stored run and its batch, or None if there is none or it is damaged."""
        path = self._path(job, seed)
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            return None
        if data[-4:] != _checksum(path, data[:-4]):
            return None
        curves, plays, seconds, repairs, is_best, batch, *probed = np.load(BytesIO(data)).item()
        named = zip(self._jobs[job].probes, probed, strict=True)
        probes = {name: values for name, values in named if np.ndim(values)}
        run = self._jobs[job].run(seed, curves, plays, seconds, repairs)
        return run._replace(probes=probes, ends_on_best_set=is_best), batch

    def save(self, job: int, run: Run) -> None:
        """Store a finished run."""
        probed = (run.probes.get(name, np.nan) for name in self._jobs[job].probes)
        sizes = (run.seconds, run.repairs, run.ends_on_best_set, self.batches[job])
        numbers = (run.curves, run.plays, *sizes, *probed)
        fields = [("", each.dtype, each.shape) for each in map(np.asarray, numbers)]
        path, data = self._path(job, run.seed), BytesIO()
        np.save(data, np.array(numbers, fields))
        with replacing(path, durable=False) as file:  # the checksum tells of a power cut
            file.write(data.getvalue() + _checksum(path, data.getvalue()))

    def forget(self, origin: tuple[str, int]) -> None:
        """Delete the runs of the jobs with this origin."""
        for job, name in zip(self._jobs, self._names, strict=True):
            if job.origin == origin:
                clear_cache(self._folder, name)

    def _path(self, job: int, seed: int) -> Path:
        return self._folder / f"{self._names[job]}-{seed}.npy"


def clear_cache(folder: Path, name: str = "[0-9a-f]" * 32) -> None:
    """Delete the runs stored in `folder`, or those of one name, and nothing else."""
    for path in folder.glob(f"{name}-*.npy"):
        path.unlink(missing_ok=True)


def _checksum(path: Path, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(path.name.encode())).to_bytes(4, "little")


def _name(job: Job, libraries: list[str]) -> str:
    things = sorted((name, identity(thing)) for name, thing in job.things.items())
    outside = job.snapshot and (job.entry.name, job.snapshot.digest, libraries)
    measured = (job.entry.env_id, job.checkpoints.tolist(), sorted(job.regrets))
    return joblib.hash(repr((job.suite, package_versions(), things, outside, measured)))
