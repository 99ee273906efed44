"""An agent's options as `tune` returns them, which remember how they were chosen."""

import json
from typing import Any, NamedTuple

from mset_gym.results.describe import describe


class Choice(NamedTuple):
    """The best options of a grid, and the record that goes in `Entry.tuning`."""

    options: dict[str, Any]
    record: dict[str, Any]


class Tuned(dict[str, Any]):
    """A dict of the options. Where they were tuned along a sweep, it holds only the fixed ones.

    Attributes:
        choices: by each point of that sweep, as JSON.
    """

    def __init__(self, fixed: dict[str, Any], choices: dict[str, Choice]) -> None:
        self.choices = choices
        is_swept = point_key({}) not in choices
        tuned = next(iter(choices.values())).options
        kept = {option: value for option, value in fixed.items() if option not in tuned}
        super().__init__(kept if is_swept else kept | tuned)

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
        by_point = {point: choice.options for point, choice in self.choices.items()}
        return super().__repr__() + (f" with {by_point}" if point_key({}) not in by_point else "")


def point_key(swept: dict[str, Any]) -> str:
    """A point of a sweep, as text that is the same for the same values."""
    return json.dumps(swept, sort_keys=True)


def options_at(
    given: dict[str, Any], swept: dict[str, Any], overriding: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """An entry's options at a point, and the record of their tuning unless it no longer holds."""
    if not isinstance(given, Tuned):
        return given | overriding, {}
    chosen, record = given.at(swept)
    options = (given if point_key({}) in given.choices else chosen | given) | overriding
    kept = {option: options[option] for option in chosen if option in options}
    return options, record if describe(kept) == record["chosen"] else {}
