"""Systematic sampling with the arms in a random order, so that no two are always played together.

A draw costs O(m log K). New marginals cost O(K), and bring a new order.
"""

from typing import NamedTuple

import numpy as np

from mset_agents.parts.subsets import blank_marks, collect, mark, shuffle
from mset_agents.parts.systematic import draw_from_tree, set_weights, sum_tree
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.kernels import kernel


class Shuffled(NamedTuple):
    """The arms in their order, their marginals in that order as a sum tree, and scratch."""

    order: Ints
    tree: Floats
    pointers: Floats
    marks: Keys

    @classmethod
    def blank(cls, n_arms: int, m: int) -> "Shuffled":
        """Equal marginals, in the arms' own order."""
        return cls(np.arange(n_arms), sum_tree(n_arms), np.zeros(m), blank_marks(n_arms))


@kernel
def lay_out(shuffled: Shuffled, marginals: Floats, stream: Keys) -> None:
    """Take these marginals, in a new order."""
    shuffle(stream, shuffled.order)
    set_weights(shuffled.tree, marginals, shuffled.order)


@kernel
def draw_shuffled(shuffled: Shuffled, stream: Keys, arms: Ints) -> None:
    """Fill `arms` with a set that has the marginals last laid out."""
    draw_from_tree(shuffled.tree, len(shuffled.order), shuffled.pointers, stream, arms)
    for place in arms:
        mark(shuffled.marks, shuffled.order[np.uint64(place)])
    collect(shuffled.marks, arms)
