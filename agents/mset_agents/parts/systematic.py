"""Systematic sampling: lay the marginals end to end, and take the arms under m pointers.

The pointers are 1 apart and their offset is uniform, so arm i is taken with probability x_i.
"""

import numpy as np

from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.noise import next_uniform


@kernel
def draw_systematic(marginals: Floats, stream: Keys, arms: Ints) -> None:
    """Fill `arms` with a set that has these marginals, in O(K)."""
    _draw_in_one_pass(marginals, 1.0, stream, arms)


@kernel
def _draw_in_one_pass(weights: Floats, scale: float, stream: Keys, arms: Ints) -> None:
    position = next_uniform(stream)
    for arm in range(len(weights)):
        if not position < len(arms):
            break
        arms[np.uint64(np.int64(position))] = (
            arm  # the last to start before a pointer lies under it
        )
        position += weights[arm] * scale
    _part_ties(arms, len(weights))


def sum_tree(n_arms: int) -> Floats:
    """Weights of 1 as a heap, in which node n is the sum of nodes 4n to 4n + 3.

    The root is node 1, a level of width w starts at node w, and the last has a leaf for each arm.
    """
    width = 4 ** (((n_arms - 1).bit_length() + 1) // 2)
    tree = np.zeros(2 * width)
    tree[width : width + n_arms] = 1
    while width > 1:
        tree[width // 4 : width // 2] = tree[width : 2 * width].reshape(-1, 4).sum(1)
        width //= 4
    return tree


@kernel
def draw_from_tree(tree: Floats, n_arms: int, pointers: Floats, stream: Keys, arms: Ints) -> None:
    """Fill `arms` with a set whose marginals are proportional to the weights, in O(m log K).

    `pointers` is scratch. All pointers descend a level at a time, so that their steps overlap.
    """
    if 64 < n_arms < 8 * len(arms):  # with so many pointers, one pass is faster
        leaves = tree[len(tree) // 2 : len(tree) // 2 + n_arms]
        return _draw_in_one_pass(leaves, len(arms) / tree[1], stream, arms)
    offset, spacing = next_uniform(stream), tree[1] * (1 / len(arms))
    for n in range(len(arms)):
        pointers[n], arms[n] = (n + offset) * spacing, 0
    width = 4
    while width < len(tree):
        for n in range(len(arms)):
            pointer, child, edge, passed = pointers[n], 4 * arms[n], 0.0, 0.0
            for node in range(width + child, width + child + 3):
                edge += tree[np.uint64(node)]
                child += pointer >= edge
                passed = edge if pointer >= edge else passed
            pointers[n], arms[n] = pointer - passed, child
        width *= 4
    _part_ties(arms, n_arms)


@kernel
def weight_of(tree: Floats, arm: int) -> float:
    """The leaf of `arm`."""
    return tree[np.uint64(len(tree) // 2 + arm)]


@kernel
def set_weight(tree: Floats, arm: int, weight: float) -> None:
    """Change one weight. Its ancestors are summed afresh, so rounding errors never build up."""
    node = len(tree) // 2 + arm
    while node > 1:
        tree[np.uint64(node)] = weight
        weight += tree[np.uint64(node ^ 1)] + tree[np.uint64(node ^ 2)] + tree[np.uint64(node ^ 3)]
        node >>= 2
    tree[1] = weight


@kernel
def set_weights(tree: Floats, weights: Floats, order: Ints) -> None:
    """Give the leaves `weights[order]`, in O(K)."""
    first, count = len(tree) // 2, len(order)
    for place, arm in enumerate(order):
        tree[np.uint64(first + place)] = weights[np.uint64(arm)]
    while first > 1:
        first, count = first // 4, (count + 3) // 4
        for node in range(first, first + count):
            tree[node] = (
                tree[4 * node] + tree[4 * node + 1] + tree[4 * node + 2] + tree[4 * node + 3]
            )


@kernel
def rescale(tree: Floats, n_arms: int, least: float) -> None:
    """Scale the weights to a sum of 1, and raise any that is below `least`."""
    total = tree[1]
    for arm in range(n_arms):
        set_weight(tree, arm, max(weight_of(tree, arm) / total, least))


@kernel
def _part_ties(arms: Ints, n_arms: int) -> None:
    """Once in some 10^15 draws, rounding puts two pointers on an arm, or one past the last arm."""
    previous = -1
    for n in range(len(arms)):
        previous = arms[n] = min(max(arms[n], previous + 1), n_arms - len(arms) + n)
