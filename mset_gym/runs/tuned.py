"""An agent's options as `tune` returns them, which remember how they were chosen."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from mset_gym.results.describe import describe
from mset_gym.results.records import Entry

_NOT_THE_PROBLEM = ("instance_seed", "reward_seed")


class Choice(NamedTuple):
    """An option's best value, and the grid, seeds, kind of regret and env that chose it."""

    value: Any
    grid: list[Any]
    is_at_edge: bool
    seeds: list[int]
    kind: str
    setting: dict[str, Any]


@dataclass(frozen=True, repr=False)
class ByPoint:
    """The value of an option that was tuned along a sweep. `choices` are by `point_key`."""

    choices: dict[str, Choice]

    def at(self, swept: dict[str, Any]) -> Choice:
        """What was chosen for this point of a comparison's sweep."""
        keys = json.loads(next(iter(self.choices)))
        point = point_key({key: swept[key] for key in keys if key in swept})
        if point not in self.choices:
            raise ValueError(
                f"its options were tuned at {', '.join(self.choices)}. Compare at those points, or"
                " tune again."
            )
        return self.choices[point]

    def __repr__(self) -> str:
        values = (f"{choice.value!r} at {point}" for point, choice in self.choices.items())
        return f"ByPoint({', '.join(values)})"


class Tuned(dict[str, Any]):
    """A dict of options, which also has the `choices` of those that were tuned without a sweep."""

    def __init__(self, earlier: dict[str, Any], tuned: dict[str, ByPoint]) -> None:
        plain = {name: by.at({}) for name, by in tuned.items() if point_key({}) in by.choices}
        super().__init__({**earlier, **tuned, **{name: its.value for name, its in plain.items()}})
        self.choices: dict[str, Choice] = getattr(earlier, "choices", {}) | plain


def point_key(swept: dict[str, Any]) -> str:
    """A point of a sweep, as text that is the same for equal values."""
    whole = {key: int(x) for key, x in swept.items() if isinstance(x, float) and x.is_integer()}
    return json.dumps(swept | whole, sort_keys=True)


def options_at(
    given: dict[str, Any], swept: dict[str, Any], overriding: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Choice]]:
    """An entry's options at a point, and the choices of those that are still as they were tuned."""
    options, known = given | overriding, getattr(given, "choices", {})
    choices = {
        name: value.at(swept) if isinstance(value, ByPoint) else known[name]
        for name, value in options.items()
        if isinstance(value, ByPoint)
        or (name in known.keys() - overriding and describe(value) == describe(known[name].value))
    }
    return options | {name: choice.value for name, choice in choices.items()}, choices


def setting_of(entry: Entry) -> dict[str, Any]:
    """The env and those of its options that the best options may depend on."""
    options = {key: x for key, x in entry.env_options.items() if key not in _NOT_THE_PROBLEM}
    return {"env": entry.env_id, **options}


def record_of(choices: dict[str, Choice], entry: Entry) -> dict[str, Any]:
    """What `Entry.tuning` says of these choices, for `entry`."""
    here, all_of = setting_of(entry), list(choices.values())
    return {
        "grid": {name: describe(choice.grid) for name, choice in choices.items()},
        "chosen": {name: describe(choice.value) for name, choice in choices.items()},
        "at_edge": [name for name, choice in choices.items() if choice.is_at_edge],
        "seeds": list(dict.fromkeys(seed for choice in all_of for seed in choice.seeds)),
        "kind": all_of[-1].kind,
        "tuned_at": {
            key: choice.setting.get(key)
            for choice in all_of
            for key in here | choice.setting
            if choice.setting.get(key) != here.get(key)
        },
    }
