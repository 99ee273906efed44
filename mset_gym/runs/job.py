"""An entry with all that is needed to run it on any seed."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from mset_gym.agent_api.interfaces import Frozen, Learner
from mset_gym.agent_api.snapshot import Snapshot
from mset_gym.agent_api.sources import SUITE
from mset_gym.arrays import Floats, Ints
from mset_gym.compiled.references import OWN_PACKAGES, package_of
from mset_gym.game.game import Game
from mset_gym.parts import Part
from mset_gym.results.records import Entry, Run, Seeds
from mset_gym.runs.sweep import scoped
from mset_gym.seeds import stream_key


class Job(NamedTuple):
    """One point of the sweep for one entry.

    Attributes:
        things: "game", "agent", "agent.OPTION", "probes" and the env's options, or words for
            outside ones.
        regrets: the kinds that were asked for and are known.
        group: equal for jobs that share their best sets in hindsight, seed for seed.
        has_compiled_rewards, has_compiled_agent: whether that part is kernels with no state
            between runs, which threads can run side by side.
        travels_whole: whether its snapshot holds no code but the suite's own learners.
        probes, probe_rows: the probes' names, and how often all runs together ask them.
        trial: in `tune`, the options from its grid.
    """

    entry: Entry
    things: dict[str, Any]
    snapshot: Snapshot | None
    checkpoints: Ints
    period_ends: Ints
    regrets: tuple[str, ...]
    group: int
    has_compiled_rewards: bool
    has_compiled_agent: bool
    travels_whole: bool
    probes: tuple[str, ...]
    probe_rows: int = 0
    trial: Mapping[str, Any] = {}
    suite: str = SUITE

    @property
    def rounds(self) -> int:
        """How many rounds a run plays."""
        return int(self.checkpoints[-1])

    @property
    def origin(self) -> tuple[str, int]:
        """Equal for the points of one entry that run the same code, so one replay serves all."""
        return self.entry.label, id(self.snapshot)

    @property
    def fixed_set_regret(self) -> str | None:
        """The kind of regret by which its last set is told to be best, if it has one."""
        return next((kind for kind in ("static", "pseudo") if kind in self.regrets), None)

    def seeds(self, seed: int) -> Seeds:
        """The four seeds of run number `seed`. Even equal ones key unrelated streams."""
        pins = (self.things.get(name) for name in ("instance_seed", "reward_seed"))
        instance_seed, reward_seed = (seed if pin is None else int(pin) for pin in pins)
        agent_seed = stream_key("agent seed", seed) % 2**31  # small enough for any library
        return Seeds(seed, instance_seed, reward_seed, seed, agent_seed)

    def run(self, seed: int, curves: Floats, plays: Ints, seconds: float, repairs: int) -> Run:
        """The record of run number `seed`."""
        name, seeds, ends = self.entry.name, self.seeds(seed), self.period_ends
        return Run(name, seeds, self.checkpoints, curves, ends, plays, seconds, repairs)


def outside_things(things: dict[str, Any]) -> dict[str, Any]:
    """Those of a job's things that may hold a user's code or state."""
    return {
        name: thing
        for name, thing in things.items()
        if not isinstance(thing, str | int | float | np.generic | None)
        and (
            isinstance(thing, Frozen | Learner)
            or (isinstance(thing, Game | Part) and thing.is_outside)
            or package_of(getattr(thing, "__module__", None)) not in OWN_PACKAGES
        )
    }


def restored(snapshot: Snapshot | None) -> AbstractContextManager[tuple[dict[str, Any], list[Any]]]:
    """Copies of the outside things and their generators, of which there may be none."""
    return snapshot.restored() if snapshot else nullcontext(({}, []))


def arguments(things: dict[str, Any]) -> tuple[Game, Any, dict[str, Any], dict[str, Any]]:
    """The game, the agent, its options and the env's options."""
    env_options = scoped(things, "")
    env_options.pop("probes", None)
    return env_options.pop("game"), env_options.pop("agent"), scoped(things, "agent"), env_options
