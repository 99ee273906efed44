"""`Game`: a choice of parts that fit together."""

import pickle
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from mset_gym.compiled.references import OWN_PACKAGES, package_of
from mset_gym.options import one_of
from mset_gym.parts import ActionSet, Choice, Exactly, Part, Reward, Signal, Sum, Utility, Value
from mset_gym.parts.base import like
from mset_gym.parts.signals import SIGNALS

_TAKEN_KEYS = ("played", "progress", "arms", "reward", "count", "index")


@dataclass(frozen=True, eq=False)
class Game:
    """What the learner may play, what that is worth, and what it is shown and paid.

        game = Game(
            choice=parts.Attraction(lambda rewards: rewards**2, no_purchase=0.5),
            utility=parts.SetUtility(lambda arms, rewards: rewards.min()),
            feedback=("chosen", "chosen_reward"),
            reward="chosen_reward",
        )

    Give it to `compare` in place of an id, or `register` it for `gym.make`.

    Attributes:
        choice: the law of the played arm that is drawn. A key such as "winner" implies its own.
        utility: what a set is worth, on which regret is measured; by default, its sum.
        feedback: the observation's signals, each a built-in key or a `Signal`.
        reward: the feedback key that `step` returns as the reward, a `Reward`, or None for 0.
        actions: an `ActionSet`, or a class of them that takes the env's `n_arms` and `m`.
        adversary: where the rewards come from, if an env is given no adversary.
        adversary_kwargs: the options of that adversary.
        name: what results call it. `register` sets this.
    """

    _: KW_ONLY
    choice: Choice | None = None
    utility: Utility = field(default_factory=Sum)
    feedback: Sequence[str | Signal] = ("total",)
    reward: str | Reward | None = "total"
    actions: ActionSet | type[ActionSet] = Exactly
    adversary: Any = "correlated"
    adversary_kwargs: Mapping[str, Any] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        given = [self.feedback] if isinstance(self.feedback, str | Signal) else self.feedback
        reward = Value(self.reward) if isinstance(self.reward, str) else self.reward
        vars(self).update(feedback=tuple(map(_as_signal, given)), reward=reward)
        _require("utility", self.utility, Utility, " For a function, use parts.SetUtility.")
        _require("choice", self.choice, Choice | None, " For a function, use parts.Attraction.")
        _require("reward", self.reward, Reward | None)
        if not (isinstance(self.actions, type) and issubclass(self.actions, ActionSet)):
            _require("actions", self.actions, ActionSet)
        self._check_keys()
        self._settle_choice()
        self._check_options()

    @property
    def signals(self) -> dict[str, Signal]:
        """Its signals by key, in alphabetical order."""
        signals: Any = self.feedback
        return {signal.key: signal for signal in sorted(signals, key=lambda signal: signal.key)}

    @property
    def choice_name(self) -> str | None:
        """The name of its choice, if it has one."""
        return self.choice.name if self.choice else None

    @property
    def parts(self) -> list[Part]:
        """Its choice, utility, signals and reward."""
        parts = self.choice, self.utility, *self.feedback, self.reward
        return [part for part in parts if isinstance(part, Part)]

    @property
    def is_outside(self) -> bool:
        """Whether any of it runs code that is not the suite's."""
        actions = self.actions if isinstance(self.actions, type) else type(self.actions)
        is_own_family = package_of(actions.__module__) in OWN_PACKAGES
        parts = [*self.parts, *[self.actions] * isinstance(self.actions, Part)]
        return not is_own_family or any(part.is_outside for part in parts)

    @property
    def options(self) -> dict[str, Any]:
        """The parameters of its parts, each of which is an option of its envs."""
        return {name: value for part in self.parts for name, value in part.parameters().items()}

    def with_options(self, **options: Any) -> "Game":
        """This game, with other values for some of its `options`."""

        def changed(part: Any) -> Any:
            own = part.parameters() if part else {}
            changes = {name: like(own[name], options[name]) for name in own.keys() & options}
            return part.with_parameters(**changes) if changes else part

        options = deepcopy(options)  # regret reads them later, when the caller's may have changed
        for name in options:
            one_of("option of the game", name, self.options)
        parts = {role: changed(getattr(self, role)) for role in ("choice", "utility", "reward")}
        return replace(self, feedback=list(map(changed, self.feedback)), **parts)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # so that an env can be pickled though its parts hold lambdas

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self

    def _check_keys(self) -> None:
        signals: Any = self.feedback
        for key, count in Counter(signal.key for signal in signals).items():
            if count > 1:
                raise ValueError(f"The feedback key {key!r} is used twice")
        if isinstance(self.reward, Reward) and self.reward.key not in self.signals:
            raise ValueError(
                f"The reward is {self.reward.key!r}, which would tell the learner more than its"
                f" feedback does. Set reward to None or to one of: {', '.join(self.signals)}."
            )
        if self.actions.is_ordered and "order" not in self.signals:
            raise ValueError('Where actions are lists, feedback needs "order": repair changes them')

    def _settle_choice(self) -> None:
        for signal in self.signals.values():
            if signal.reveals and self.choice is None and signal.reveals is not Choice:
                vars(self)["choice"] = signal.reveals()
        for key, signal in self.signals.items():
            if signal.reveals and self.choice is None:
                raise ValueError(f"The feedback {key!r} needs a choice, such as parts.Softmax()")
            if signal.reveals and not isinstance(self.choice, signal.reveals):
                raise ValueError(
                    f"The feedback {key!r} means a draw by parts.{signal.reveals.__name__}, but a"
                    f" round has one draw, and this game's is {self.choice!r}. The keys for any"
                    ' choice are "chosen" and "chosen_reward".'
                )
        if self.choice and self.choice.needs_order and not self.actions.is_ordered:
            raise ValueError(f"{self.choice} goes down a list, so it needs actions=parts.Ordered")

    def _check_options(self) -> None:
        options = self.options
        for part, name, value in self._parameters():
            if not np.array_equal(value, options[name]) and value is not options[name]:
                raise ValueError(
                    f"{part} has {name}={value!r}, and another part has {name}={options[name]!r}."
                    " Parameters of one name are one option: make them equal, or rename one."
                )

    def _parameters(self) -> Iterator[tuple[Part, str, Any]]:
        return ((part, *pair) for part in self.parts for pair in part.parameters().items())


def _as_signal(given: Any) -> Signal:
    if isinstance(given, str):
        return SIGNALS[one_of("feedback key", given, SIGNALS)]
    _require("feedback", given, Signal)
    key = getattr(given, "key", None)
    if not (isinstance(key, str) and key.isidentifier() and key[0] != "_"):
        raise ValueError(f"{given.name} needs a key that is a plain name, got {key!r}")
    if key in _TAKEN_KEYS or (given.is_outside and key in SIGNALS):
        raise ValueError(f"{given.name} needs another key: {key!r} already has a meaning")
    return given


def _require(role: str, given: Any, kind: Any, advice: str = "") -> None:
    if not isinstance(given, kind):
        if isinstance(given, type):
            advice = f" That is a class: write {given.__name__}()."
        raise ValueError(f"{role} takes a part from mset_gym.parts, got {given!r}.{advice}")


def _unpickled(pickled: bytes) -> Game:
    game = object.__new__(Game)
    vars(game).update(pickle.loads(pickled))
    return game
