"""An experiment file: the arguments of `compare` as TOML, and how to show what it finds."""

import logging
import re
import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mset_gym.limits import MAX_RUNS
from mset_gym.options import one_of
from mset_gym.regret.hindsight import KINDS
from mset_gym.results.results import Results
from mset_gym.results.statistics import checked_confidence
from mset_gym.runs.comparison import DEFAULT_CHECKPOINTS, DEFAULT_SEEDS, Comparison
from mset_gym.runs.sweep import Sweep
from mset_gym.runs.tuning import Tuning

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_KEYS = (
    "title",
    "seeds",
    "regret",
    "confidence",
    "regrets",
    "checkpoints",
    "env",
    "agents",
    "sweep",
    "probes",
    "tune",
)


def read_experiment(path: Path) -> Comparison:
    """The checked plan of the experiment in `path`. Its folder is where its paths start."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        comparison = plan_experiment(tomllib.loads(text), path.parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    comparison.settings["experiment"] = text
    return comparison


def plan_experiment(given: Mapping[str, Any], folder: Path = Path()) -> Comparison:
    """The checked plan of an experiment, from the contents of its file."""
    _table("the experiment", given, _KEYS)
    agents = _table("[agents]", given.get("agents", {}))
    if not agents:
        raise ValueError("An experiment needs at least one [agents.NAME] table")
    entries = {label: _entry(label, entry) for label, entry in agents.items()}
    sweep, env_options = _sweep(given.get("sweep", {})), dict(_table("[env]", given.get("env", {})))
    plan = partial(
        Comparison,
        seeds=_seeds(given.get("seeds", DEFAULT_SEEDS)),
        sweep=sweep,
        regrets=given.get("regrets", tuple(KINDS)),
        checkpoints=given.get("checkpoints", DEFAULT_CHECKPOINTS),
        env_options=env_options,
        folder=folder,
        probes=_table("[probes]", given.get("probes", {})),
    )
    if "tune" in given:
        grids = dict(_table("[tune]", given["tune"]))
        is_an_agent = isinstance(grids.get("seeds"), Mapping)
        seeds = DEFAULT_SEEDS if is_an_agent else _seeds(grids.pop("seeds", DEFAULT_SEEDS))
        held_out = env_options | {"reward_seed": None}  # a pinned sequence is for the results
        regrets = ["pseudo"] * (given.get("regret") == "pseudo")
        comparison: Comparison = _TunedComparison(
            Tuning(entries, grids, seeds, sweep, regrets, held_out, folder), plan
        )
    else:
        comparison = plan(entries)
    if "title" in given:
        comparison.settings["title"] = str(given["title"])
    if "confidence" in given:
        comparison.settings["confidence"] = checked_confidence(given["confidence"])
    if "regret" in given:
        comparison.settings["regret"] = _shown_regret(given["regret"], comparison)
    return comparison


class _TunedComparison(Comparison):
    """Until it runs and has tuned, it is planned with the first options of each grid."""

    def __init__(self, tuning: Tuning, plan: Callable[..., Comparison]) -> None:
        vars(self).update(vars(plan(tuning.best(None))))
        self._tuning, self._plan = tuning, plan

    def run(self, workers: int | None, client: Any, store: Any, progress: bool) -> Results:
        try:
            trials = self._tuning.trials.run(workers, client, store, progress)
        except KeyboardInterrupt:
            raise KeyboardInterrupt from None  # its runs are stored, and are not the results
        for failure in {failure.name: failure for failure in trials.failures}.values():
            logging.getLogger("mset_gym.runs").warning(f"Tuning passes over this: {failure}")
        self.jobs = self._plan(self._tuning.best(trials)).jobs
        return super().run(workers, client, store, progress)


def _seeds(given: Any) -> Any:
    """Text such as "3,5,100-119" lists seeds, and a range includes its end."""
    if not isinstance(given, str):
        return given
    spans = [re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part) for part in given.split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span]
    if len(ranges) < len(spans) or not all(ranges):
        raise ValueError(f"seeds must be a count, or rising ranges like 3,5,100-119; got {given!r}")
    return list(islice(chain(*ranges), MAX_RUNS + 1))


def _sweep(given: Any) -> Sweep:
    if isinstance(given, list):
        return [_dotted(_table("A point of [[sweep]]", point)) for point in given]
    return _dotted(_table("[sweep]", given))


def _table(what: str, value: Any, keys: tuple[str, ...] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a table of keys and values, got {value!r}")
    for key in value if keys else ():
        one_of(f"key in {what}", key, keys or ())
    return value


def _entry(label: str, entry: Any) -> tuple[Any, ...]:
    what = f"[agents.{label}]"
    if "env" not in _table(what, entry, ("env", "agent", "options")):
        raise ValueError(f'{what} needs an id, such as env = "MSet-FBWF-v0"')
    options = _table(f"options in {what}", entry.get("options", {}))
    return entry["env"], entry.get("agent", label), options


def _dotted(sweep: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `agent.eta = [...]` as a table within a table; a sweep takes the dotted key."""
    flat: dict[str, Any] = {}
    for key, value in sweep.items():
        is_table = isinstance(value, Mapping)
        flat |= _dotted(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return flat


def _shown_regret(kind: Any, comparison: Comparison) -> str:
    kind = one_of("regret to show", kind, [*comparison.settings["regrets"], "utility"])
    if kind != "utility":
        comparison.require_one_of([kind])
    return kind
