"""The `info` of an env that reports regret, in a form that Minari can record."""

import math
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any


class RegretInfo(dict[str, Any]):
    """An `info` that gains `regret` on an episode's last step.

    Minari stacks infos as JAX trees, and needs the same keys on every step. Yet a loop may well ask
    whether `"regret" in info`. So only as a tree does it always have the key, NaN until the end.
    """

    def __init__(self, *items: Any, **named: Any) -> None:
        super().__init__(*items, **named)
        if "minari" in sys.modules:  # JAX is too slow to import for anyone else
            _register_as_tree()


@cache
def _register_as_tree() -> None:
    if find_spec("jax"):
        from jax.tree_util import register_pytree_node

        register_pytree_node(RegretInfo, _flatten, _unflatten)


def _flatten(info: RegretInfo) -> tuple[list[Any], tuple[str, ...]]:
    whole = {"regret": math.nan, **info}
    keys = tuple(sorted(whole))
    return [whole[key] for key in keys], keys


def _unflatten(keys: tuple[str, ...], values: Any) -> RegretInfo:
    return RegretInfo(zip(keys, values, strict=True))
