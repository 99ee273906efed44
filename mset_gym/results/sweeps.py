"""The shape of a sweep, read from its entries: a grid, a list of points, or a mix of both."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from mset_gym.options import one_of
from mset_gym.results.records import Entry

Setting = tuple[tuple[str, str], ...]  # swept keys, each with its value as text

SIZES = {"n_arms": "Arms, K", "m": "Set size, m", "horizon": "Horizon, T"}
SYMBOLS = {key: words[-1] for key, words in SIZES.items()}


def swept_keys(entries: Iterable[Entry]) -> list[str]:
    """The keys that the entries sweep, in the order of the sweep."""
    return list(dict.fromkeys(key for entry in entries for key in entry.swept))


def env_keys(entries: Iterable[Entry]) -> list[str]:
    """The swept keys that are not options of an agent."""
    return [key for key in swept_keys(entries) if not key.startswith("agent.")]


def chosen_key(entries: Iterable[Entry], key: str | None) -> str:
    """`key`, provided that it is swept, or by default the first swept key."""
    keys = swept_keys(entries)
    if not keys:
        raise ValueError("These results sweep nothing. Pass `sweep` to `compare`, or use `plot`.")
    return one_of("swept key", keys[0] if key is None else key, keys)


def swept_values(entries: Iterable[Entry], key: str) -> list[Any]:
    """The values of `key`, each once, in the order of the sweep."""
    return list({repr(e.swept[key]): e.swept[key] for e in entries if key in e.swept}.values())


def varied_keys(entries: Sequence[Entry]) -> list[str]:
    """The swept keys of which these entries have several values."""
    return [key for key in swept_keys(entries) if len(swept_values(entries, key)) > 1]


def free_keys(entries: Sequence[Entry], given: Sequence[str]) -> list[str]:
    """The other keys that it takes to tell apart an agent's entries, once `given` are known.

    In a grid, that is every key with several values. In a list of points, a key that only moves
    along with the given ones is left out.
    """

    def count(keys: Sequence[str]) -> int:
        return len({(entry.label, setting_of(entry, keys)) for entry in entries})

    varied = [key for key in swept_keys(entries) if key not in given and count([key]) > count([])]
    kept = list(varied)
    for key in sorted(varied, key=lambda key: -count([key])):  # so as to leave the fewest lines
        others = [other for other in kept if other != key]
        if count([*given, *others]) == count([*given, *kept]):
            kept = others
    return [key for key in varied if count([*kept, key]) == count(kept)]


def setting_of(entry: Entry, keys: Iterable[str]) -> Setting:
    """The entry's values of those of `keys` that it has."""
    return tuple((key, str(entry.swept[key])) for key in keys if key in entry.swept)


def settings_of(entries: Iterable[Entry], keys: Sequence[str]) -> list[Setting]:
    """The settings of `keys`, less those that are only part of another."""
    found = dict.fromkeys(setting_of(entry, keys) for entry in entries)
    lengths = set(map(len, found))
    parts = {part for s in found for n in lengths if n < len(s) for part in combinations(s, n)}
    return [setting for setting in found if setting not in parts]


def belongs(entry: Entry, setting: Setting) -> bool:
    """Whether the entry ran at `setting`. One that lacks an option stands for all its values."""
    return all(str(entry.swept.get(key, value)) == value for key, value in setting)


def in_words(setting: Setting) -> str:
    """Such as "m=4, eta=0.1"."""
    return ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in setting)


def label_with(entry: Entry, keys: Iterable[str]) -> str:
    """The entry's label, followed by its values of `keys`."""
    setting = setting_of(entry, keys)
    return f"{entry.label} ({in_words(setting)})" if setting else entry.label
