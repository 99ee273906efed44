"""`Results`: what `compare` returns."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mset_gym import __version__
from mset_gym.options import flag, one_of
from mset_gym.results import export, pairing, pinning, storage, tables
from mset_gym.results.outcome import CAPTIONS, COLUMNS, Outcome, Tally
from mset_gym.results.records import REGRET_COLUMNS, WEAKER_COLUMNS, Entry, Failure, Run
from mset_gym.results.statistics import checked_confidence

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PACKAGES = ("gymnasium", "numpy", "numba", "scipy", "pandas", "stable-baselines3", "torch")
_LARGEST_GROUP = 100  # that `paired` compares in full, which takes 4,950 rows


class Results:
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
        return {n: tables.play_table(o, o.plays, len(o.seeds)) for n, o in self.outcomes.items()}

    @cached_property
    def first_seed_plays(self) -> dict[str, pd.DataFrame]:
        """Like `plays`, for each entry's first run alone."""
        return {n: tables.play_table(o, o.first_plays, 1) for n, o in self.outcomes.items()}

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

        The seeds and the kind of regret that chose it follow.
        """
        return tables.tuning_table(self.entries.values())

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds that were scored, for one entry at least."""
        kinds = [*REGRET_COLUMNS, *WEAKER_COLUMNS, "utility"]
        return [kind for kind in kinds if any(each.knows(kind) for each in self._finished)]

    def summary(self, kind: str | None = None, confidence: float | None = None) -> pd.DataFrame:
        """Final regret, one row an entry: name, seeds (how many finished), mean, low, high.

        In a sweep, label and the swept keys follow name. Where a best fixed set is known, high is
        followed by ends_on_best_set: the share of runs that played one in their last round.
        """
        entries = list(self.entries.values())
        table = tables.summary_table(entries, self.outcomes, *self.measure(kind, confidence))
        return pinning.flagged(table, self.entries)

    def paired(
        self,
        name: str | None = None,
        versus: str | None = None,
        *,
        kind: str | None = None,
        confidence: float | None = None,
    ) -> pd.DataFrame:
        """Differences in final regret on common seeds: name, versus, seeds, difference, low, high.

        The difference is `name` minus `versus`, so `name` has less regret if `high` is below 0.
        Only entries with the same rewards, sizes and utility are paired. Give two names for that
        pair, one for all of its pairs, and none for every pair. Among more than 100 entries that
        are paired with each other, every pair means the best one with each of the rest, and the
        intervals are widened for that pick. Otherwise each holds for its own pair alone.
        """
        kind, confidence = self.measure(kind, confidence)
        if name is not None and versus is not None:
            pairs = [pairing.named_pair(self._outcome(name), self._outcome(versus))]
        elif name is not None:
            pairs = pairing.pairs_with(self._outcome(name), self._finished)
        elif versus is not None:
            others = pairing.pairs_with(self._outcome(versus), self._finished)
            pairs = [pairing.Pair(pair.second, pair.first) for pair in others]
        else:
            groups = pairing.scored_groups(self._finished, kind)
            pairs = pairing.all_pairs(groups, kind, _LARGEST_GROUP)
        return pinning.flagged(pairing.paired_table(pairs, kind, confidence), self.entries)

    def curves(self, kind: str | None = None, confidence: float | None = None) -> pd.DataFrame:
        """The mean curves with pointwise bands, as `plot` draws: name, round, mean, low, high."""
        table = tables.mean_curve_table(self._finished, *self.measure(kind, confidence))
        return pinning.flagged(table, self.entries)

    def plot(
        self,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        bounds: bool = False,
        log: bool | None = None,
        title: str | None = None,
    ) -> "Figure":
        """The mean curves in their pointwise bands. A large sweep is split into panels.

        Args:
            names: the entries to show, by name or label. The default is all of them.
            ax: axes to draw in, in place of a new figure.
            bounds: mark the bounds of the paper's Table 1, which hold at the horizon alone.
            log: use log-log axes, which is the default with `bounds`.
            title: by default, the experiment's.
        """
        from mset_gym.results.plots import plot_curves

        kind, confidence = self.measure(kind, confidence)
        shown, options = self._to_plot(kind, names, bounds, log, title)
        return plot_curves(shown, kind, confidence, ax=ax, **options)

    def plot_sweep(
        self,
        key: str | None = None,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        bounds: bool = False,
        log: bool | None = None,
        title: str | None = None,
    ) -> "Figure":
        """Final regret and its interval against a swept `key`, by default the first.

        Other swept keys get lines or panels of their own, and are never averaged over. By default,
        values that grow by factors get a log axis. The other options are those of `plot`.
        """
        from mset_gym.results.plots import plot_sweep

        kind, confidence = self.measure(kind, confidence)
        shown, options = self._to_plot(kind, names, bounds, log, title)
        return plot_sweep(shown, key, kind, confidence, ax=ax, **options)

    def plot_probe(
        self,
        probe: str | None = None,
        confidence: float | None = None,
        *,
        seed: int | str | None = None,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        log: bool | None = None,
        title: str | None = None,
    ) -> "Figure":
        """A probe over the rounds, by default the first. A vector gets a panel for each entry.

        `seed` is the run to show, or "mean" for the mean over seeds. The default is that mean if
        all seeds have one instance, and else the first seed, as other arms are good on each.
        The other options are those of `plot`.
        """
        from mset_gym.results.probe_plots import plot_probe

        _, confidence = self.measure(None, confidence)
        shown, options = self._to_plot("utility", names, False, log, title)
        return plot_probe(shown, probe, confidence, seed, ax, options["log"], options["title"])

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write results.json and its Parquet files in `folder`, leaving its other files alone.

        Raises:
            FileExistsError: if it holds different results, unless `overwrite` is true.
        """
        entries = list(self.entries.values())
        parts = storage.Contents(
            entries, self._finished, self.failures, self.settings, self.versions
        )
        storage.write(parts, Path(folder).expanduser(), flag("overwrite", overwrite))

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
            raise ValueError(f"{CAPTIONS[kind]} ({kind!r}) {cause}. Choices: {', '.join(known)}.")
        if confidence is None:
            confidence = self.settings.get("confidence") or 0.95
        return kind, checked_confidence(confidence)

    def caption(self, kind: str | None = None, confidence: float | None = None) -> str:
        """What `summary` shows, in words. It says so if the intervals are for pinned rewards."""
        kind, confidence = self.measure(kind, confidence)
        caveat = pinning.caveat(self.entries.values())
        return f"{CAPTIONS[kind]} at the horizon, with {100 * confidence:g}% intervals{caveat}"

    def __repr__(self) -> str:
        runs = sum(len(outcome.seeds) for outcome in self._finished)
        summary = self.summary()[["name", "seeds", "mean", "low", "high"]]
        return (
            f"Results(entries={len(self.entries)}, runs={runs}, failures={len(self.failures)})\n"
            f"{self.caption()}:\n{summary.to_string(index=False, max_rows=20)}"
        )

    @property
    def _finished(self) -> list[Outcome]:
        return list(self.outcomes.values())

    def _to_plot(
        self, kind: str, names: Iterable[str] | None, bounds: bool, log: bool | None, title: Any
    ) -> tuple[list[Outcome], dict[str, Any]]:
        shown = [outcome for outcome in self._finished if outcome.knows(kind)]
        if names is not None:
            choices = {entry.label: None for entry in self.entries.values()} | self.entries
            listed = [names] if isinstance(names, str) else names
            wanted = {one_of("entry", name, choices) for name in listed}
            shown = [each for each in shown if wanted & {each.entry.name, each.entry.label}]
        if not shown:
            raise ValueError(f"There is no finished run with a {kind!r} curve to plot.")
        if flag("bounds", bounds) and kind not in ("static", "pseudo"):
            raise ValueError(f"The bounds are on regret against a fixed set, not on {kind!r}.")
        return shown, {
            "bounds": bounds,
            "log": None if log is None else flag("log", log),
            "title": self.settings.get("title") if title is None else title,
        }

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
