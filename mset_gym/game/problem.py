"""What a learner may know before the first round, and whether an agent fits it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from mset_gym.game.registry import GAMES
from mset_gym.limits import MAX_HORIZON, refuse_past
from mset_gym.options import checked_sizes, one_of, whole
from mset_gym.parts import ActionSet, Choice, Exactly, Schema
from mset_gym.parts.signals import SIGNALS

AGENTS_GROUP = "mset_gym.agents"


class _Options(dict[str, Any]):
    """Numbers and read-only arrays, which compare by their values."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            array = np.array(value)
            array.flags.writeable = False
            self[name] = array if array.ndim else array.item()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and _plain(self) == _plain(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in options.items()}


@dataclass(frozen=True)
class Problem:
    """The public facts of an env, found at `env.unwrapped.problem` and handed to agents.

    Attributes:
        n_arms: K, the number of arms.
        m: the most arms played in a round, from 1 to K - 1.
        horizon: T, the number of rounds in an episode.
        utility: its name, such as "sum" (of the played arms' rewards).
        feedback: the observation keys that follow `played` and `progress`.
        choice: the name of the law of the arm that is drawn, if there is one.
        family: the name of the action set, such as "exactly" (m arms).
        options: the parameters of the game that the learner may know, by name.
        schemas: the shape and range of each key that `schema` could not tell from its name.
        actions: the action set itself. In results that were loaded, it may be None.
    """

    n_arms: int
    m: int
    horizon: int
    utility: str
    feedback: frozenset[str]
    choice: str | None = None
    family: str = Exactly.name
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    schemas: Mapping[str, Schema] = field(default_factory=dict, hash=False, repr=False)
    actions: ActionSet = field(default=None, compare=False, repr=False)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        n_arms, m = checked_sizes(self.n_arms, self.m)
        horizon = whole("horizon", self.horizon, 1)
        refuse_past("horizon", horizon, MAX_HORIZON)
        keys = [*SIGNALS, *self.schemas]
        feedback = frozenset(one_of("feedback key", key, keys) for key in self.feedback)
        laws = (SIGNALS[key].reveals for key in sorted(feedback & SIGNALS.keys()))
        vars(self).update(
            n_arms=n_arms,
            m=m,
            horizon=horizon,
            feedback=feedback,
            choice=next((law.name for law in laws if law and law is not Choice), self.choice),
            options=_Options(self.options),
            schemas={key: Schema(*schema) for key, schema in self.schemas.items()},
            actions=Exactly(n_arms, m) if self.family == Exactly.name else self.actions,
        )

    def schema(self, key: str) -> Schema:
        """The shape and range of the feedback under `key`."""
        return self.schemas.get(key) or SIGNALS[key].schema(self.n_arms, self.m)

    def require(
        self,
        agent: str,
        *reads: Collection[str],
        families: Collection[str] | None = (Exactly.name,),
        choices: Collection[str] | None = None,
        utilities: Collection[str] | None = None,
    ) -> None:
        """Raise a ValueError unless an agent with these needs fits. It names the ids that do.

        Args:
            agent: the agent's name, for the message.
            *reads: groups of feedback keys. The game must show every key of one group.
            families: the names of the action sets that it can play, or None for any.
            choices: the names of the laws under which it can read `chosen`, or None for any.
            utilities: the names of the utilities that it can seek, or None for any.
        """
        needs = Needs(reads or [()], families, choices, utilities)
        if unmet := needs.unmet(self.feedback, self.family, self.choice, self.utility):
            advice = f"It fits: {', '.join(needs.ids()) or 'no id'}."
            if self.family != Exactly.name:
                advice += f" Agents that fit this env: {', '.join(self._fitting_agents())}."
            raise ValueError(f"{agent} {unmet}. {advice}")

    def _fitting_agents(self) -> list[str]:
        points = metadata.entry_points(group=AGENTS_GROUP, module="mset_agents")
        facts = self.feedback, self.family, self.choice, self.utility
        return sorted(point.name for point in points if not Needs.of(point.load()).unmet(*facts))

    def as_json(self) -> dict[str, Any]:
        """The keywords that make an equal `Problem`, as JSON values."""
        fields = vars(self) | {"feedback": sorted(self.feedback), "options": _plain(self.options)}
        return {name: value for name, value in fields.items() if name != "actions"}


class Needs(NamedTuple):
    """What an agent needs of a game.

    Attributes:
        reads: groups of feedback keys. The game must show every key of one group.
        families: the names of the action sets that it can play, or None for any.
        choices: the names of the laws under which it can read `chosen`, or None for any.
        utilities: the names of the utilities that it can seek, or None for any. A mapping gives
            further `Needs` under each.
    """

    reads: Collection[Collection[str]] = ((),)
    families: Collection[str] | None = (Exactly.name,)
    choices: Collection[str] | None = None
    utilities: Collection[str] | None = None

    @classmethod
    def of(cls, agent: Any) -> "Needs":
        """What the attributes of these names on `agent` say."""
        return cls._make(getattr(agent, *default) for default in cls._field_defaults.items())

    def unmet(
        self, feedback: Collection[str], family: str, choice: str | None, utility: str
    ) -> str:
        """Why the agent does not fit a game with these, or "" if it does."""
        shown = [keys for keys in self.reads if set(keys) <= set(feedback)]
        if not shown:
            needed = ", or ".join(" and ".join(keys) for keys in self.reads)
            return f"reads {needed}, but this env shows {' and '.join(sorted(feedback))}"
        needs_law = all({"chosen", "chosen_reward"} & set(keys) for keys in shown)
        if needs_law and self.choices is not None and choice not in self.choices:
            return f"reads a draw by {' or '.join(self.choices)}, but this env's is by {choice}"
        if self.families is not None and family not in self.families:
            return f"plays the action set {' or '.join(self.families)}, but this env's is {family}"
        if self.utilities is not None and utility not in self.utilities:
            return f"seeks the utility {' or '.join(self.utilities)}, but this env's is {utility}"
        if isinstance(self.utilities, Mapping):
            unmet = self.utilities[utility].unmet(feedback, family, choice, utility)
            return unmet and f"under the utility {utility} {unmet}"
        return ""

    def ids(self) -> list[str]:
        """The registered ids that the agent fits."""
        return [
            env_id
            for env_id, game in GAMES.items()
            if not self.unmet(game.signals, game.actions.name, game.choice_name, game.utility.name)
        ]
