"""Adversaries by name, and what the `adversary=` option accepts."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mset_gym.adversaries import choice, hard, paper, parity, separating, twins
from mset_gym.adversaries.base import Adversary
from mset_gym.adversaries.table import Table
from mset_gym.options import check_keywords, one_of

ADVERSARIES: dict[str, Callable[..., Adversary]] = {
    "correlated": paper.Correlated,
    "corrupted": paper.Corrupted,
    "uniform": paper.Uniform,
    "blocks": paper.Blocks,
    "bernoulli": paper.Bernoulli,
    "phases": separating.Phases,
    "trap": separating.Trap,
    "sparse": separating.Sparse,
    "clicks": separating.Clicks,
    "fixed": choice.Fixed,
    "spiky": choice.Spiky,
    "topics": choice.Topics,
    "hard-fbwf": hard.HardFbwf,
    "hard-random-arm": hard.HardRandomArm,
    "twins-sum": twins.TwinsSum,
    "twins-winner": twins.TwinsWinner,
    "parity": parity.Parity,
}


def names_a_file(adversary: str) -> bool:
    """Whether this text is a path: it has a suffix, or it is a file and no adversary's name."""
    path = Path(adversary)
    return bool(path.suffix) or (adversary not in ADVERSARIES and path.expanduser().is_file())


def make_adversary(adversary: Any, options: Mapping[str, Any] | None = None) -> Adversary:
    """The adversary for a name, an `Adversary`, a table of rewards, or the path to one."""
    options = {} if options is None else options
    if not isinstance(options, Mapping):
        raise ValueError(f"adversary_kwargs must map option names to values, got {options!r}")
    if isinstance(adversary, Adversary):
        if options:
            raise ValueError("adversary_kwargs cannot change an adversary that is already built")
        return adversary
    if isinstance(adversary, type) and issubclass(adversary, Adversary):
        check_keywords(f"{adversary.__name__} option", adversary, options)
        return adversary(**options)
    if isinstance(adversary, str) and not names_a_file(adversary):
        family = ADVERSARIES[one_of("adversary", adversary, ADVERSARIES)]
        check_keywords(f"{adversary} option", family, options)
        return family(**options)
    if callable(adversary) or hasattr(adversary, "draw_instance"):
        raise ValueError(f"An adversary of your own subclasses mset_gym.Adversary: {adversary!r}")
    from mset_gym.reading import read_rewards  # loads pandas

    check_keywords("table option", read_rewards, options, also=["blocks"])
    return Table(adversary, **options)
