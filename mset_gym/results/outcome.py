"""All the runs of one entry, stacked into arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mset_gym.arrays import Floats, Ints
from mset_gym.results.records import REGRET_COLUMNS, WEAKER_COLUMNS, Entry, Run, Seeds

# What a curve can measure, in the order of the rows of `Run.curves`, with its column in tables.
COLUMNS = {"utility": "utility", **REGRET_COLUMNS, **WEAKER_COLUMNS}
CAPTIONS = {
    "utility": "Utility",
    "static": "Regret",
    "pseudo": "Pseudo-regret",
    "dynamic": "Dynamic regret",
    "alpha": "Alpha-regret",
    "single-arm": "Single-arm regret",
}
# The fields of an outcome that list a number for each run, which is NaN where it is unknown.
NUMBERS_BY_RUN = ("seconds", "repairs", "ends_on_best_set")


@dataclass(frozen=True, eq=False)
class Outcome:
    """What an entry's finished runs, one at least, came to.

    Attributes:
        repairs: in how many rounds of each run the action was repaired.
        curves: indexed by kind (as in `Run.curves`), run and checkpoint.
        plays: how often each arm (column) was played in each period (row), summed over the runs.
            Its integers may be as narrow as a byte. If plays are unknown, there are no periods.
        first_plays: the same for the first run alone.
        ends_on_best_set: 1 or 0 for each run.
        probes: by name, indexed by run, checkpoint and, unless the probe gives a number, element.
    """

    entry: Entry
    seeds: list[Seeds]
    seconds: list[float]
    repairs: list[float]
    rounds: Ints
    curves: Floats
    period_ends: Ints
    plays: Ints
    first_plays: Ints
    ends_on_best_set: list[float]
    probes: dict[str, Floats]

    @property
    def period_lengths(self) -> Ints:
        """The number of rounds in each period."""
        return np.diff(self.period_ends, prepend=0)

    def curve(self, kind: str) -> Floats:
        """One row a run, in the order of `seeds`, which is NaN if `kind` was not scored."""
        row = list(COLUMNS).index(kind)
        is_kept = row < len(self.curves)
        return self.curves[row] if is_kept else np.broadcast_to(np.nan, self.curves.shape[1:])

    def values(self, kind: str, checkpoints: int | slice = slice(None)) -> Floats:
        """One row a run, by rising seed: no interval depends on the order seeds were given in."""
        order = sorted(range(len(self.seeds)), key=self.seeds.__getitem__)
        return self.curve(kind)[order, checkpoints]

    def knows(self, kind: str) -> bool:
        """Whether `kind` was scored in every run."""
        return not np.isnan(self.curve(kind)[:, -1]).any()


class _Finished(NamedTuple):
    seeds: Seeds
    seconds: float
    repairs: int
    ends_on_best_set: float
    probes: Mapping[str, Floats]


class Tally:
    """Gathers an entry's runs in any order, without holding on to each one's plays.

    `rows` gives the place of each seed that may come.
    """

    def __init__(self, entry: Entry, rows: Mapping[int, int]) -> None:
        self._entry, self._rows = entry, rows
        self._plays: np.ndarray = np.zeros((), np.uint8)
        self.finished: dict[int, _Finished] = {}

    def add(self, run: Run) -> None:
        """Count `run`."""
        row = self._rows[run.seed]
        if not self.finished:
            self._curves = np.empty((len(run.curves), len(self._rows), len(run.rounds)))
            self._first = row, run
        self._curves[:, row] = run.curves
        first = min(self._first, (row, run), key=lambda placed: placed[0])
        # A sweep holds these counts for every point, so they are as narrow as can be.
        width = np.min_scalar_type(int(self._plays.max()) + int(run.plays.max()))
        plays = np.add(self._plays, run.plays, dtype=width, casting="unsafe")
        numbers = float(run.seconds), int(run.repairs), float(run.ends_on_best_set)
        record = _Finished(Seeds._make(map(int, run.seeds)), *numbers, run.probes)
        # In one statement, so that Ctrl-C cannot leave a run half counted.
        self.finished[row], self._first, self._plays = record, first, plays

    def outcome(self) -> Outcome:
        """What the runs so far, one at least, came to."""
        rows, (_, first) = sorted(self.finished), self._first
        records = map(self.finished.__getitem__, rows)
        seeds, seconds, repairs, ends_on_best_set, probes = zip(*records, strict=True)
        return Outcome(
            self._entry,
            list(seeds),
            list(seconds),
            list(repairs),
            first.rounds.astype(np.int64),
            self._curves if len(rows) == len(self._rows) else self._curves.take(rows, axis=1),
            first.period_ends.astype(np.int64),
            self._plays,
            first.plays,
            list(ends_on_best_set),
            stacked_probes(probes),
        )


def stacked_probes(runs: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    """Each probe that any of the runs has. It is NaN in a run where it recorded nothing."""
    shapes = {probe: values.shape for run in runs for probe, values in run.items()}
    return {
        probe: stacked_probe([run.get(probe, np.broadcast_to(np.nan, shape)) for run in runs])
        for probe, shape in shapes.items()
    }


def stacked_probe(runs: Sequence[Floats]) -> Floats:
    """A probe's values in one array. Where a run's vectors are shorter than another's, NaN."""
    if len({run.shape for run in runs}) == 1:
        return np.array(runs, np.float64)
    vectors = [run.reshape(len(run), -1) for run in runs]
    stacked = np.full((len(runs), len(runs[0]), max(run.shape[1] for run in vectors)), np.nan)
    for padded, run in zip(stacked, vectors, strict=True):
        padded[:, : run.shape[1]] = run
    return stacked


def stacked_curves(curves: Sequence[Floats]) -> Floats:
    """A curve for each of COLUMNS in one array, less the weaker regrets at its end that are NaN."""
    count = len(curves)
    while count > 1 + len(REGRET_COLUMNS) and np.isnan(curves[count - 1]).all():
        count -= 1
    return np.stack(curves[:count])


def shown_columns(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """COLUMNS, less the weaker regrets that none of `outcomes` has."""
    return {
        kind: column
        for kind, column in COLUMNS.items()
        if kind not in WEAKER_COLUMNS or any(outcome.knows(kind) for outcome in outcomes)
    }


def no_plays() -> dict[str, Any]:
    """The fields of an outcome whose plays are not known. It has no periods."""
    none = np.zeros((0, 0), np.uint8)
    return {"period_ends": np.zeros(0, np.int64), "plays": none, "first_plays": none}
