"""Each speed target beside what is measured."""

import tempfile
from pathlib import Path

import numpy as np

import mset_agents
from mset_gym import BOUNDS, GAMES, Game, parts
from timing import FBWF, compared_round, python, step, stepped_round, vector_step

ID_OF = {
    "osma-w": FBWF,
    "osma": "MSet-SemiBandit-v0",
    "k-metaplayer": "MSet-RandomArm-v0",
    "exp2": "MSet-FullBandit-v0",
    "adaptive": FBWF,
    "thompson": FBWF,
}
# Agent, K, m, seeds, T, and the target in CartPole steps.
COMPARE_TARGETS = [
    ("osma-w", 10, 4, 10, 50_000, 1 / 40),
    ("osma", 10, 4, 10, 50_000, 1 / 20),
    ("k-metaplayer", 10, 4, 10, 50_000, 1 / 20),
    ("exp2", 10, 4, 10, 50_000, 1 / 5),
    ("adaptive", 10, 4, 10, 50_000, 0.06),
    ("osma-w", 1000, 50, 2, 50_000, 1 / 2),
    ("adaptive", 1000, 50, 1, 20_000, 10),
    ("adaptive", 1000, 10, 2, 100_000, 0.25),
    ("thompson", 1000, 10, 1, 2_000, 250),
    ("exp2", 20, 10, 2, 50_000, 1.5),
    ("exp2", 100, 50, 1, 5_000, 50),
]
WEAKEST = Game(
    choice=parts.Attraction(lambda rewards: rewards**2, no_purchase=0.5),
    utility=parts.SetUtility(lambda arms, rewards: rewards.min()),
    feedback=("chosen", "chosen_reward"),
    reward="chosen_reward",
)
FOUR_GROUPS = {"actions": parts.Groups([4] * 4)}
SIXTEEN = {"n_arms": 16, "m": 4}
CATALOGUE = {"n_arms": 100_000, "m": 10, "regrets": ["pseudo"]}
# The setting in words, the env, the agent, its options for compare, and the target.
FURTHER_TARGETS = [
    ("a user's game, `regrets=[]`", WEAKEST, "uniform", {"regrets": []}, 0.15),
    ("K=16, m=4", "MSet-MNL-v0", "mnl-thompson", SIXTEEN, 0.2),
    ("K=16, m=4", "MSet-Cascade-v0", "cascade-thompson", SIXTEEN, 0.2),
    ("4 groups of 4", FBWF, "batched", FOUR_GROUPS, 0.2),
    ("4 groups of 4", FBWF, "ftpl", FOUR_GROUPS, 1),
]
GRID = [((x, y), to) for x in range(3) for y in range(3) for to in ((x + 1, y), (x, y + 1))]
EDGES = [(start, end) for start, end in GRID if max(end) < 3]
FAMILIES = [
    parts.AtMost(10, 4),
    parts.Groups([3, 3, 4]),
    parts.Assignment(3, 4),
    parts.Paths(EDGES, (0, 0), (2, 2)),
    parts.SpanningTrees(EDGES),
    parts.Listed(np.eye(10) + np.roll(np.eye(10), 1, axis=1)),
    parts.Oracle(10, lambda weights: np.arange(10) == weights.argmax()),
]
IMPORT = """
import time, gymnasium
began = time.perf_counter()
import mset_gym
print(time.perf_counter() - began)
"""
FIRST_STEP = f"""
import gymnasium
env = gymnasium.make("mset_gym:{FBWF}")
env.reset()
env.step(env.action_space.sample())
"""


def rows(c):
    """Rows of work, unit, measured and target. `c` is the time of a CartPole step."""
    yield "`step`, K=10, m=4", "C", step(FBWF) / c, 1 / 3
    yield (
        "Vector step, 1,024 envs",
        "CartPole's",
        vector_step(FBWF) / vector_step("CartPole-v1"),
        0.5,
    )
    yield (
        "`act` + `step` + `update`, `osma-w`",
        "C",
        stepped_round(FBWF, mset_agents.OsmaW) / c,
        0.7,
    )
    for agent, n_arms, m, seeds, horizon, target in COMPARE_TARGETS:
        took = compared_round(ID_OF[agent], agent, seeds, horizon, n_arms=n_arms, m=m)
        yield f"`compare`, `{agent}`, K={n_arms}, m={m}", "C", took / c, target
    took = compared_round(FBWF, "adaptive", 1, 1_000_000, **CATALOGUE)
    yield '`compare`, `adaptive`, K=100000, m=10, `regrets=["pseudo"]`', "C", took / c, 0.5
    for setting, env, agent, options, target in FURTHER_TARGETS:
        took = compared_round(env, agent, 10, 50_000, **options)
        yield f"`compare`, `{agent}`, {setting}", "C", took / c, target
    yield from _slowest("`step`", "C", {i: step(i) / c for i in GAMES if i not in BOUNDS}, 0.45)
    families = {family.name: step(FBWF, actions=family) / c for family in FAMILIES}
    yield from _slowest("`step`", "C", families, 0.45)
    cartpole = vector_step("CartPole-v1")
    batches = {i: vector_step(i) / cartpole for i in GAMES if i not in BOUNDS}
    yield from _slowest("Vector step", "CartPole's", batches, 1)
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache")
        reproduce = ("-m", "mset_gym", "reproduce", "--out")
        yield "First `step`, empty cache", "s", python("-c", FIRST_STEP, cache=cache)[1], 5
        cold = python(*reproduce, Path(folder, "cold"), cache=Path(folder, "empty"))
        warm = python(*reproduce, Path(folder, "warm"), cache=Path(folder, "empty"))
    yield "`mset reproduce`", "C", warm[0] / c, 4_000_000
    yield "`mset reproduce`, wall time", "s", warm[1], 20
    yield "`mset reproduce`, wall time, empty cache", "s", cold[1], 20
    yield (
        "`import mset_gym` after Gymnasium",
        "s",
        min(float(python("-c", IMPORT)[2]) for _ in range(3)),
        0.1,
    )


def _slowest(work, unit, times, target):
    """A row for the slowest of `times`, and for any other that misses the target."""
    for name, took in times.items():
        if took == max(times.values()) or took > target:
            yield f"{work}, slowest of {len(times)}: `{name}`", unit, took, target
