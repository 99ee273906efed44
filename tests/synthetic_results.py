"""Results made of invented runs, which need no env or agent."""

import itertools

import numpy as np
import pandas as pd

from mset_gym import GAMES, Problem, Results
from mset_gym.results.records import Entry, Run, Seeds

AWKWARD = [
    "<script>alert(1)</script>",
    "=1+1",
    "a_b & c",
    "$x",
    "$x$",
    "_a|b",
    "NA",
    "1",
    "",
    "é ε",
]


def entry(label, env_id="MSet-FBWF-v0", swept=None, arm_names=None, **options):
    swept = swept or {}
    options = {"n_arms": 10, "m": 4, "horizon": 1000, "adversary": "correlated"} | options
    options |= {key: value for key, value in swept.items() if "." not in key}
    game = GAMES[env_id]
    problem = Problem(
        options["n_arms"], options["m"], options["horizon"], game.utility.name, game.signals
    )
    name = ", ".join([label, *(f"{key}={value}" for key, value in swept.items())])
    return Entry(name, label, env_id, "osma-w", problem, {}, options, swept, arm_names)


def grid(labels, sweep, **options):
    points = [dict(zip(sweep, point, strict=True)) for point in itertools.product(*sweep.values())]
    return [entry(label, swept=point, **options) for point in points for label in labels]


def run(entry, seed, final, checkpoints=20, unknown=()):
    """A run whose regrets grow like a square root, to `final`, half of it and twice it."""
    n_arms, m, horizon = entry.problem.n_arms, entry.problem.m, entry.problem.horizon
    rounds = np.arange(1, checkpoints + 1) * horizon // checkpoints
    regret = final * np.sqrt(rounds / horizon)
    curves = np.array([rounds * m / 2 - regret, regret, regret / 2, regret * 2])
    curves[list(unknown)] = np.nan
    period_ends = np.arange(1, 5) * horizon // 4
    plays = np.zeros((4, n_arms), np.int64)
    for period, length in enumerate(np.diff(period_ends, prepend=0)):
        plays[period, (seed % n_arms + period + np.arange(m)) % n_arms] = length
    seeds = Seeds(seed, seed + 1, seed + 2, seed + 3, seed + 4)
    return Run(entry.name, seeds, rounds, curves, period_ends, plays, 0.25)


def probed(run, n=None):
    """`run` with a probe that gives a number, and one that gives `n` of them or one an arm."""
    rng = np.random.default_rng([run.seed, *run.name.encode()])
    shape = len(run.rounds), run.plays.shape[1] if n is None else n
    probes = {"marginals": rng.random(shape), "eta": rng.random(len(run.rounds))}
    return run._replace(probes=probes, ends_on_best_set=float(run.seed % 2))


def runs_of(entries, seeds=range(5), **options):
    """Later entries have more regret, and a seed's luck is shared by all of them."""
    rng = np.random.default_rng(0)
    luck = dict(zip(seeds, rng.normal(0, 10, len(seeds)), strict=True))
    return [
        run(each, seed, 100 + 20 * index + luck[seed] + rng.normal(), **options)
        for index, each in enumerate(entries)
        for seed in seeds
    ]


def results_of(entries, seeds=range(5), failures=(), settings=None, **options):
    """`entries` may hold bare labels."""
    entries = [entry(each) if isinstance(each, str) else each for each in entries]
    failed = {(failure.name, failure.seed) for failure in failures}
    runs = [r for r in runs_of(entries, seeds, **options) if (r.name, r.seeds.seed) not in failed]
    return Results.from_runs(entries, runs, failures, {"seeds": list(seeds)} | (settings or {}))


def with_finals(finals):
    """`finals` has each label's final regret on the seeds from 0."""
    entries = [entry(label) for label in finals]
    runs = [run(e, seed, float(x)) for e in entries for seed, x in enumerate(finals[e.name])]
    return Results.from_runs(entries, runs, [], {})


def assert_same(ours, theirs):
    for table in ("table", "seeds", "final"):
        pd.testing.assert_frame_equal(
            getattr(ours, table), getattr(theirs, table), check_exact=True
        )
    for plays in ("plays", "first_seed_plays", "probes"):
        assert getattr(ours, plays).keys() == getattr(theirs, plays).keys()
        for name, table in getattr(ours, plays).items():
            pd.testing.assert_frame_equal(table, getattr(theirs, plays)[name], check_exact=True)
    for record in ("entries", "failures", "settings", "versions"):
        assert getattr(ours, record) == getattr(theirs, record)
