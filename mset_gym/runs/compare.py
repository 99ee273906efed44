"""`compare`: every entry on the same seeds, scored in the same way."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from mset_gym.agent_api.interfaces import AgentError
from mset_gym.options import one_of
from mset_gym.regret.hindsight import KINDS
from mset_gym.results.results import Results
from mset_gym.runs.comparison import DEFAULT_CHECKPOINTS, DEFAULT_SEEDS, Comparison
from mset_gym.runs.sweep import Sweep


def compare(
    entries: Mapping[str, tuple[Any, ...]],
    *,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    workers: int | None = None,
    sweep: Sweep = None,
    regrets: Collection[str] = tuple(KINDS),
    checkpoints: int | str | Iterable[int] = DEFAULT_CHECKPOINTS,
    probes: Mapping[str, Callable[[Any], Any] | str] | None = None,
    progress: bool = True,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
    on_error: str = "raise",
    **env_options: Any,
) -> Results:
    """Run agents on paired seeds: each seed's instance and rewards are the same for every entry.

        results = mset_gym.compare({"OSMA-W": ("MSet-FBWF-v0", "osma-w")}, seeds=20, m=3)

    Every run starts from a copy of its entry, so the numbers do not depend on `workers`, `store`
    or `client`. After Ctrl-C, the `results` of the KeyboardInterrupt holds the finished runs.

    Args:
        entries: by name, `(env, agent)` or `(env, agent, options)`. An env is an id or a `Game`,
            and an agent is a name, a `factory(problem, seed=...)`, a `Frozen` or a `Learner`.
            Either may be given as "module:attribute" or "file.py:attribute".
        seeds: how many to run, from 0, or a list of them.
        workers: how many cores to use; all of them by default.
        sweep: a grid, such as `{"m": [2, 4], "adversary.gap": [0.05, 0.1], "agent.eta": [1e-3]}`,
            or a list of points, such as `[{"n_arms": 4, "m": 2}, {"n_arms": 8, "m": 4}]`.
            An agent without a swept option runs once for all of its values.
        regrets: which of "static", "pseudo" and "dynamic" to find, and of "alpha" and
            "single-arm" where the utility has them; none for utility alone.
        checkpoints: the rounds at which to record: a count of evenly spaced ones, "log" for
            ones that grow by a factor, or a list. The last round is always among them.
        probes: by name, functions of an agent that give a number, a vector or None, or the
            word "marginals". Each is asked at every checkpoint, on a copy of the agent, and goes
            in `results.probes`.
        progress: show a progress bar on a terminal.
        store: a folder that keeps each finished run, so that a later call runs only what is new.
        client: a Dask client to run on, in place of this machine's cores.
        on_error: once all other runs are done, "raise" an `AgentError` if a run failed, or
            "keep" the results and list it in their `failures`.
        **env_options: the options of `MSetEnv`, for every entry that has them. `instance_seed`
            and `reward_seed` pin the instance and the rewards across seeds.
    """
    one_of("on_error", on_error, ("raise", "keep"))
    refuse_near_misses(env_options, compare)
    comparison = Comparison(entries, seeds, sweep, regrets, checkpoints, env_options, probes=probes)
    results = comparison.run(workers, client, store, progress)
    if on_error == "raise":
        raise_failures(results)
    return results


def refuse_near_misses(env_options: Iterable[str], function: Callable[..., Any]) -> None:
    """Refuse a misspelt keyword of `function`. The plan knows only the options of games."""
    for option in env_options:
        if get_close_matches(option, own := function.__kwdefaults__ or {}, cutoff=0.85):
            one_of("option", option, own)


def raise_failures(results: Results) -> None:
    """Raise an `AgentError` that holds `results` if any of their runs failed."""
    if results.failures:
        first, others = results.failures[0], len(results.failures) - 1
        also = f" (and {others} more runs failed)" if others else ""
        error = AgentError(f"{first}{also}\n\n{first.traceback}")
        error.results = results
        raise error
