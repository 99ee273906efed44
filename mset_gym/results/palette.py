"""Which line style each entry has. It is decided once, so that all figures agree."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from mset_gym.results import sweeps
from mset_gym.results.records import Entry

_FEW = 7  # as many as there are colours


class Palette:
    """Numbers the agents of a comparison. An agent has one number in every setting of the env."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries

    @cached_property
    def keys(self) -> list[str]:
        """The swept keys whose values get styles of their own, as the labels do."""
        entries = self._entries
        own = sweeps.free_keys(entries, sweeps.env_keys(entries))
        if len({entry.label for entry in entries}) == 1:  # with no other agent to be taken for
            varied = sweeps.free_keys(entries, [])
            return own or sweeps.free_keys(entries, varied[:-1]) or varied
        return own if len({sweeps.label_with(entry, own) for entry in entries}) <= _FEW else []

    def numbers(self, keys: Sequence[str]) -> dict[str, int]:
        """By `label_with` these keys. Each label's first comes before any label's second."""
        seen: Counter[str] = Counter()
        turns = {}
        for entry in self._entries:
            if (name := sweeps.label_with(entry, keys)) not in turns:
                turns[name] = seen[entry.label]
                seen[entry.label] += 1
        return {name: number for number, name in enumerate(sorted(turns, key=turns.__getitem__))}
