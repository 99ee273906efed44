"""`Results`: what `compare` returns."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mset_gym import __version__
from mset_gym.options import flag, one_of, positive
from mset_gym.results import combining, export, latex, own_curves, pairing, pinning, storage, tables
from mset_gym.results.exponents import exponent_table
from mset_gym.results.outcome import CAPTIONS, COLUMNS, Outcome, Tally
from mset_gym.results.palette import Palette
from mset_gym.results.plotting import Plotting
from mset_gym.results.records import REGRET_COLUMNS, WEAKER_COLUMNS, Entry, Failure, Run
from mset_gym.results.statistics import checked_confidence, percent
from mset_gym.results.storage import Contents

_PACKAGES = ("gymnasium", "numpy", "numba", "scipy", "pandas", "stable-baselines3", "torch")


class Results(Plotting):
    """The runs of a comparison, with their tables, statistics and plots.

    Methods take a `kind`, which is "static", "pseudo", "dynamic", "alpha" or "single-arm" regret,
    or "utility", and a `confidence`. By default these are the experiment's own, or else the first
    kind of regret that was scored (utility if none was) and 0.95. Intervals are Student's t over
    seeds, stretched for skew (`statistics.estimate_mean`). A single seed gives none: its ends are
    NaN. Where rewards are pinned, tables of intervals end with a column `pinned`: true for an
    interval that is for one reward sequence.

    Attributes:
        entries: each entry's agent, env and options, by name.
        failures: the runs whose agent raised. They are in no table.
        settings: the options of the comparison.
        versions: those of Python and of the packages that the numbers depend on.
        outcomes: the arrays behind the tables, for each entry with a finished run.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        outcomes: Iterable[Outcome],
        failures: Iterable[Failure],
        settings: dict[str, Any],
        versions: dict[str, str],
    ) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self.outcomes = {outcome.entry.name: outcome for outcome in outcomes}
        self.failures = list(failures)
        self.settings = dict(settings)
        self.versions = dict(versions)
        self._palette = Palette(self._listed)

    @classmethod
    def from_runs(
        cls,
        entries: Sequence[Entry],
        runs: Iterable[Run | Failure],
        failures: Sequence[Failure],
        settings: dict[str, Any],
    ) -> "Results":
        """Gather `runs`, which come in any order, into that of the seeds in `settings`.

        If they are cut short, as by Ctrl-C, the exception's `results` holds those that came.
        """
        if (seeds := settings.get("seeds")) is None:
            runs = list(runs)
            seeds = dict.fromkeys(run.seed for run in runs)
        rows = {seed: row for row, seed in enumerate(seeds)}
        tallies = {entry.name: Tally(entry, rows) for entry in entries}
        failed: dict[str, list[Failure]] = {name: [] for name in tallies}

        def gathered() -> "Results":
            outcomes = [tally.outcome() for tally in tallies.values() if tally.finished]
            ordered = (sorted(its, key=lambda f: rows[f.seed]) for its in failed.values())
            return cls(entries, outcomes, chain(failures, *ordered), settings, package_versions())

        try:
            for run in runs:
                if isinstance(run, Failure):
                    failed[run.name].append(run)
                else:
                    tallies[run.name].add(run)
        except BaseException as error:
            vars(error)["results"] = gathered()
            raise
        return gathered()

    @classmethod
    def from_table(cls, table: pd.DataFrame, sweep: Iterable[str] = ()) -> "Results":
        """Results of another simulator, from its curves in the form of `Results.table`.

        Args:
            table: a row for each recorded round of each run: name, seed, round (from 1), and one
                or more of the cumulative utility, regret, pseudo_regret and dynamic_regret.
            sweep: further columns, which hold settings. Agents are paired by seed within each
                setting. A column named "agent.OPTION" is an agent's own, and may be empty.
        """
        outcomes = own_curves.outcomes_of(table, sweep)
        entries = [outcome.entry for outcome in outcomes]
        found = Contents(entries, outcomes, [], {}, package_versions())
        return cls(*combining.merge([found]))  # which fills in the settings

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every curve: name, seed, round, utility, regret, pseudo_regret, dynamic_regret.

        Values are cumulative. A regret that is unknown or was not asked for is NaN. Where they were
        scored, alpha_regret and single_arm_regret follow.
        """
        return tables.curve_table(self._finished)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """One row a run: name, seed, instance_seed, reward_seed, reset_seed, agent_seed."""
        return tables.seed_table(self._finished)

    @cached_property
    def final(self) -> pd.DataFrame:
        """One row a run: name, label, swept keys, seed, the last values, seconds, repairs.

        Where a best fixed set is known, ends_on_best_set follows: 1 if the last round played one.
        """
        return tables.final_table(self._finished)

    @cached_property
    def plays(self) -> dict[str, pd.DataFrame]:
        """By entry, the share of rounds in which each arm (column) was played, over all seeds.

        A row is a period, indexed by its last round, and sums to m. If each seed has its own
        instance, other arms are good on each, and `first_seed_plays` tells more.
        """
        return {n: tables.play_table(o, o.plays, len(o.seeds)) for n, o in self._played.items()}

    @cached_property
    def first_seed_plays(self) -> dict[str, pd.DataFrame]:
        """Like `plays`, for each entry's first run alone."""
        return {n: tables.play_table(o, o.first_plays, 1) for n, o in self._played.items()}

    @cached_property
    def probes(self) -> dict[str, pd.DataFrame]:
        """By probe, a row for each checkpoint of each run: name, seed, round, and what it gave.

        That is `value` for a number, and the columns 0, 1, ... for a vector.
        """
        names = dict.fromkeys(probe for outcome in self._finished for probe in outcome.probes)
        return {probe: tables.probe_table(self._finished, probe) for probe in names}

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """One row for each option that `tune` chose: name, option, chosen, grid, at_edge.

        The seeds and the kind of regret that chose it follow, and then tuned_at: the env's options
        that were different then, with their values then.
        """
        return tables.tuning_table(self.entries.values())

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds that were scored, for one entry at least."""
        kinds = [*REGRET_COLUMNS, *WEAKER_COLUMNS, "utility"]
        return [kind for kind in kinds if any(each.knows(kind) for each in self._finished)]

    def summary(
        self,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        quantiles: Iterable[float] = (),
    ) -> pd.DataFrame:
        """Final regret, one row an entry: name, seeds (how many finished), mean, low, high.

        In a sweep, label and the swept keys follow name. Each of `quantiles` adds a column, such
        as "90%" for 0.9. Where a best fixed set is known, ends_on_best_set is the share of runs
        that played one in their last round.
        """
        kind, confidence = self.measure(kind, confidence)
        table = tables.summary_table(self._listed, self.outcomes, kind, confidence, quantiles)
        return pinning.flagged(table, self.entries)

    def paired(
        self,
        name: str | None = None,
        versus: str | None = None,
        *,
        kind: str | None = None,
        confidence: float | None = None,
        chance: bool = False,
    ) -> pd.DataFrame:
        """Differences in final regret on common seeds: name, versus, seeds, difference, low, high.

        The difference is `name` minus `versus`, so `name` has less regret if `high` is below 0.
        Only entries with the same rewards, sizes and utility are paired. Give two names for that
        pair, one for all of its pairs, and none for every pair. Among more than 100 entries that
        are paired with each other, every pair means the best one with each of the rest, and the
        intervals are widened for that pick. Otherwise each holds for its own pair alone.

        `chance` adds the chance that `name` beats `versus` on a seed, with a tie as half a win:
        chance, chance_low, chance_high, and tied (the share of seeds).
        """
        kind, confidence = self.measure(kind, confidence)
        first, second = (None if each is None else self._outcome(each) for each in (name, versus))
        pairs = pairing.chosen_pairs(first, second, self._finished, kind)
        table = pairing.paired_table(pairs, kind, confidence, chance=flag("chance", chance))
        return pinning.flagged(table, self.entries)

    def curves(
        self,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        quantiles: Iterable[float] = (),
    ) -> pd.DataFrame:
        """The mean curves with pointwise bands, as `plot` draws: name, round, mean, low, high.

        Each of `quantiles` adds a column, as in `summary`.
        """
        table = tables.mean_curve_table(self._finished, *self.measure(kind, confidence), quantiles)
        return pinning.flagged(table, self.entries)

    def exponents(
        self, key: str | None = None, kind: str | None = None, confidence: float | None = None
    ) -> pd.DataFrame:
        """Fit mean final regret = factor x value ^ exponent along `key`, by default the first.

        There is a row for each line of `plot_sweep`: label, any other swept keys, points, seeds,
        exponent, low, high, factor. The fit is NaN on one point, or if a mean is not above 0.
        """
        table = exponent_table(self._listed, self.outcomes, key, *self.measure(kind, confidence))
        return pinning.flagged(table, self.entries).drop(columns="name")

    def select(
        self,
        names: Iterable[str] | None = None,
        *,
        seeds: int | Iterable[int] | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> "Results":
        """A part of these results, whose agents keep their colours.

        Args:
            names: the entries to keep, by name or label.
            seeds: the seeds to keep: how many, from 0, or a list. An entry that loses a run
                loses its `plays`, which are a sum over all its runs.
            where: the swept values to keep, such as `{"m": [2, 4]}`.
        """
        part = Results(*combining.select(self._contents, names, seeds, where))
        part._palette = self._palette
        return part

    def merge(self, *others: "Results") -> "Results":
        """These results with `others`, which may add seeds, agents or points of the sweep.

        Raises:
            ValueError: if they differ in sizes, rewards or checkpoints that are not swept, if one
                name stands for two things, or if a run would count twice.
        """
        for other in others:
            if not isinstance(other, Results):
                raise ValueError(f"merge takes Results, as in a.merge(b, c), got {type(other)}")
        return Results(*combining.merge([each._contents for each in (self, *others)]))

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write results.json and its Parquet files in `folder`, leaving its other files alone.

        Raises:
            FileExistsError: if it holds different results, unless `overwrite` is true.
        """
        storage.write(self._contents, Path(folder).expanduser(), flag("overwrite", overwrite))

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Results":
        """The results that `save` wrote in `folder`. Damaged files raise a ValueError."""
        return cls(*storage.read(Path(folder).expanduser()))

    def export(
        self, folder: str | PathLike[str], kind: str | None = None, confidence: float | None = None
    ) -> None:
        """Write summary and paired as .csv, .md and .tex files in `folder`, and curves.csv."""
        kind, confidence = self.measure(kind, confidence)
        shown = (
            self.summary(kind, confidence),
            self.paired(kind=kind, confidence=confidence),
            self.curves(kind, confidence),
        )
        summary, paired, curves = (pinning.spelled_out(table, self.entries) for table in shown)
        export.write_tables(Path(folder).expanduser(), summary, paired, curves, kind, confidence)

    def to_latex(
        self,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        width: float = 3.15,
        math: bool = False,
    ) -> str:
        """The table that papers print: agents by settings, each with its mean and half-interval.

        In each setting, the best is bold, as are those that the paired test cannot tell from it.

        Args:
            width: in inches. Settings that do not fit side by side go in further blocks.
            math: typeset what names have between dollar signs. By default, names stay text.
        """
        kind, confidence = self.measure(kind, confidence)
        look = self.caption(kind, confidence), positive("width", width), flag("math", math)
        return latex.paper_table(self._listed, self.outcomes, kind, confidence, *look)

    def measure(
        self, kind: str | None = None, confidence: float | None = None
    ) -> tuple[str, float]:
        """The kind and confidence that these arguments come to. An unscored kind is refused."""
        known = self.kinds
        if kind is None:
            preferred = self.settings.get("regret") or "static"
            kind = preferred if preferred in known or not known else known[0]
        if one_of("kind", kind, COLUMNS) not in known and known:
            asked = kind in self.settings.get("regrets", REGRET_COLUMNS)
            cause = "is not known exactly for these rewards" if asked else "was not in `regrets`"
            if asked and kind == "dynamic":
                cause += ", which declare no `blocks`"
            if kind in WEAKER_COLUMNS:
                cause = "needs a utility that has it, such as the max, and a place in `regrets`"
            if self._finished[0].entry.problem is None:
                cause = f"needs values in the table's column {COLUMNS[kind]!r}"
            raise ValueError(f"{CAPTIONS[kind]} ({kind!r}) {cause}. Choices: {', '.join(known)}.")
        if confidence is None:
            confidence = self.settings.get("confidence") or 0.95
        return kind, checked_confidence(confidence)

    def caption(self, kind: str | None = None, confidence: float | None = None) -> str:
        """What `summary` shows, in words. It says so if the intervals are for pinned rewards."""
        kind, confidence = self.measure(kind, confidence)
        caveat = pinning.caveat(self.entries.values())
        return f"{CAPTIONS[kind]} at the horizon, with {percent(confidence)} intervals{caveat}"

    def __repr__(self) -> str:
        runs = sum(len(outcome.seeds) for outcome in self._finished)
        summary = self.summary()[["name", "seeds", "mean", "low", "high"]]
        return (
            f"Results(entries={len(self.entries)}, runs={runs}, failures={len(self.failures)})\n"
            f"{self.caption()}:\n{summary.to_string(index=False, max_rows=20)}"
        )

    @property
    def _listed(self) -> list[Entry]:
        return list(self.entries.values())

    @property
    def _finished(self) -> list[Outcome]:
        return list(self.outcomes.values())

    @property
    def _played(self) -> dict[str, Outcome]:
        return {name: each for name, each in self.outcomes.items() if len(each.period_ends)}

    @property
    def _contents(self) -> Contents:
        return Contents(self._listed, self._finished, self.failures, self.settings, self.versions)

    def _outcome(self, name: str) -> Outcome:
        if one_of("entry", name, self.entries) not in self.outcomes:
            raise ValueError(f"{name!r} has no finished run: see `failures`.")
        return self.outcomes[name]


@cache
def package_versions() -> dict[str, str]:
    """Those of Python and of the packages that the numbers depend on."""
    versions = {"python": platform.python_version(), "mset-gym": __version__}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
