"""The records that a comparison hands to `Results`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mset_gym.arrays import Floats, Ints
from mset_gym.game.problem import Problem

# The column of `Results.table` that holds each kind of regret.
REGRET_COLUMNS = {"static": "regret", "pseudo": "pseudo_regret", "dynamic": "dynamic_regret"}
# Only some utilities have these, so a table has them only where they were scored.
WEAKER_COLUMNS = {"alpha": "alpha_regret", "single-arm": "single_arm_regret"}


@dataclass(frozen=True)
class Entry:
    """One agent on one env, at one point of a sweep. Every dict holds JSON values only.

    Attributes:
        name: unique in a comparison: the label, followed by the swept values if there are any.
        label: the name that the user gave the agent.
        agent: its name, or where its factory is defined.
        problem: None only in `Results.from_table`, which knows no env or agent.
        env_options: the options of `gym.make`, with a description in place of any object.
        swept: the values of the sweep at this point, by key, such as {"m": 4, "agent.eta": 0.1}.
        arm_names: a table's column names, or None where arms are just numbered.
        objective: a digest of the utility's code and parameters and of the action set, or "" for
            a built-in utility on all m-sets. Only entries with one objective are paired.
        tuning: empty unless `tune` chose the agent's options. Then it has the "grid" of values by
            option, the "chosen" value of each, the options that were chosen "at_edge" of their
            grid, and the "seeds" and the "kind" of regret that chose them. "tuned_at" has those of
            the env's options, and "env", that were different then, with their values then. It is
            empty or absent if the entry was tuned on the very problem that it was compared on.
    """

    name: str
    label: str
    env_id: str
    agent: str
    problem: Problem
    agent_options: dict[str, Any] = field(default_factory=dict)
    env_options: dict[str, Any] = field(default_factory=dict)
    swept: dict[str, Any] = field(default_factory=dict)
    arm_names: tuple[str, ...] | None = None
    objective: str = ""
    tuning: dict[str, Any] = field(default_factory=dict)


class Seeds(NamedTuple):
    """A run's number in the comparison, and the four seeds that replay it by hand."""

    seed: int
    instance_seed: int
    reward_seed: int
    reset_seed: int
    agent_seed: int


class Run(NamedTuple):
    """One finished episode. All runs of an entry have the same `rounds` and `period_ends`.

    Attributes:
        name: the entry's name.
        rounds: the checkpoints, of which the last is the horizon.
        curves: four rows, with the cumulative utility and then each of REGRET_COLUMNS at those
            checkpoints. A regret that is unknown or was not asked for is NaN. Rows for
            WEAKER_COLUMNS follow, as far as the last that was scored.
        period_ends: the last round of each period.
        plays: how often each arm (column) was played in each period (row).
        seconds: the CPU time that the rounds took, without compiling or scoring.
        repairs: in how many rounds the action was repaired.
        probes: by name, what each probe gave, as a number or an array for each checkpoint.
        ends_on_best_set: 1 if the set of its last round is a best fixed set, 0 if it is not, and
            NaN if none was found.
    """

    name: str
    seeds: Seeds
    rounds: Ints
    curves: Floats
    period_ends: Ints
    plays: Ints
    seconds: float
    repairs: int = 0
    probes: Mapping[str, Floats] = {}
    ends_on_best_set: float = math.nan

    @property
    def seed(self) -> int:
        """The run's number in the comparison."""
        return self.seeds.seed


class Failure(NamedTuple):
    """A run whose agent or adversary raised, or whose process died.

    `round` counts from 1. It is 0 before the first round, and -1 if it is not known.
    """

    name: str
    seed: int
    round: int
    error: str
    traceback: str

    def __str__(self) -> str:
        unnumbered = {0: "before its first round", -1: "in an unknown round"}
        when = unnumbered.get(self.round, f"in round {self.round}")
        return f"{self.name!r} failed on seed {self.seed} {when}: {self.error}"
