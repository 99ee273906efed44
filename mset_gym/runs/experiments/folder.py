"""An experiment's output folder: what goes in it, and what may be replaced."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from mset_gym.results.figures import save_figure
from mset_gym.results.records import Entry, Failure
from mset_gym.results.report import write_report
from mset_gym.results.results import Results
from mset_gym.results.storage import MANIFEST
from mset_gym.runs.comparison import Comparison

STORE = "runs"
REPORT = "report.html"
_TABLES = [f"{name}.{suffix}" for name in ("summary", "paired") for suffix in ("csv", "md", "tex")]
_MOST_CURVES = 24  # past this many, a sweep is read from its final regrets


def check_folder(comparison: Comparison, folder: Path, failures: Sequence[Failure] = ()) -> None:
    """Refuse `folder` if saving `comparison` there, less its `failures`, would lose anything."""
    saved = Results.load(folder) if (folder / MANIFEST).exists() else None
    if saved and (loss := next(_losses(saved, comparison, failures), None)):
        raise _occupied(f"{folder} holds the results of another experiment: {loss}")
    own = _drawn_files(saved.settings) if saved else []
    for name in _drawn_files(comparison.settings):
        if name not in own and (folder / name).exists():
            raise _occupied(f"{folder / name} already exists")


def check_study_folder(folder: Path) -> None:
    """Refuse `folder` unless it is empty or a study has run there before."""
    is_a_studys = (folder / STORE).is_dir() and not (folder / MANIFEST).exists()
    if not is_a_studys and any(folder.glob("*")):
        raise _occupied(f"{folder} holds other files")


def save_into(results: Results, comparison: Comparison, folder: Path, overwrite: bool) -> None:
    """Save the results, their tables and figures, and a new report if the folder had one."""
    with FileLock(folder / STORE / ".lock"):
        if not overwrite:
            # Once more, as runs may have failed, or another process may have finished meanwhile.
            check_folder(comparison, folder, results.failures)
        stale = []
        with suppress(OSError, ValueError):  # there may be no earlier results, or damaged ones
            stale = _drawn_files(Results.load(folder).settings)
        results.save(folder, overwrite=True)
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        results.export(folder)
        swept = results.settings["sweep"]
        if not swept or len(results.outcomes) <= _MOST_CURVES:
            save_figure(results.plot(), folder / "regret")
        for key in swept:
            if any(key in outcome.entry.swept for outcome in results.outcomes.values()):
                save_figure(results.plot_sweep(key), folder / _sweep_figure(key))
        if (folder / REPORT).exists():
            write_report(results, folder / REPORT)


def _losses(saved: Results, comparison: Comparison, failures: Sequence[Failure]) -> Iterator[str]:
    """What `saved` has that `comparison` does not give again."""
    planned = {job.entry.name: job for job in comparison.jobs}
    counts = saved.settings["checkpoints"], comparison.settings["checkpoints"]
    for name, outcome in saved.outcomes.items():  # an agent that always failed has nothing to lose
        if name not in planned:
            yield f"it has the entry {name!r}"
            continue
        old, new = _settings_of(saved.entries[name]), _settings_of(planned[name].entry)
        if changed := [key for key in old | new if old.get(key) != new.get(key)]:
            yield f"its entry {name!r} differs in {', '.join(changed)}"
        for trial in sorted(_trials(saved.entries[name]) - _trials(planned[name].entry)):
            yield f"its entry {name!r} was also tuned with {trial}"
        for probe in sorted(outcome.probes.keys() - set(planned[name].probes)):
            yield f"it has the probe {probe!r}"
        rounds, are_even = planned[name].checkpoints, all(isinstance(n, int) for n in counts)
        if counts[0] > counts[1] if are_even else not np.isin(outcome.rounds, rounds).all():
            yield "it has more checkpoints"
    finished = set(zip(saved.seeds["name"], saved.seeds["seed"], strict=True))
    for seed in sorted({seed for _, seed in finished} - set(comparison.seeds)):
        yield f"it has seed {seed}"
    for kind in sorted(set(saved.settings["regrets"]) - set(comparison.settings["regrets"])):
        yield f"it has {kind} regret"
    for failure in failures:
        if (failure.name, failure.seed) in finished:
            yield f"it has a run of {failure.name!r} that failed this time"


def _settings_of(entry: Entry) -> dict[str, Any]:
    """What the user set. Options that tuning chooses are its findings, as regrets are."""
    grid = entry.tuning.get("grid", {})
    options = {key: value for key, value in entry.agent_options.items() if key not in grid}
    own = {"env_options": None, "agent_options": options, "tuning": entry.tuning.get("kind")}
    return vars(entry) | own | entry.env_options


def _trials(entry: Entry) -> set[str]:
    tried = entry.tuning.get("grid", {}) | {"seed": entry.tuning.get("seeds", ())}
    return {f"{option}={value}" for option, values in tried.items() for value in values}


def _drawn_files(settings: dict[str, Any]) -> list[str]:
    figures = ["regret", *map(_sweep_figure, settings.get("sweep", ()))]
    return [
        "curves.csv",
        *_TABLES,
        *(f"{name}.{end}" for name in figures for end in ("png", "pdf")),
    ]


def _sweep_figure(key: str) -> str:
    return "sweep-" + "".join(letter if letter.isalnum() else "-" for letter in key)


def _occupied(cause: str) -> FileExistsError:
    return FileExistsError(f"{cause}. Choose another --out, or pass --overwrite.")
