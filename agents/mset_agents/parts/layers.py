"""A distribution with given marginals whose second moments M = E[a a^T] can be solved in O(K).

Rank the arms by their marginals. A layer plays the ranks before `top` for certain, and a uniform
subset of those from `top` to `end`. The first layer is uniform over all sets. Each takes as much
weight as it can: until the lowest free arm has all the plays it needs (`end` falls), or the
highest needs every play that is left (`top` rises). So each layer settles one arm.

If arm i is settled before arm j, M_ij = base_i + sure_i x_j, where sure_i says whether i is played
from then on. Such a matrix is semiseparable of rank 2, and so are its LDL^T factors.
"""

from typing import NamedTuple

import numpy as np

from mset_agents.parts.ranking import Order, sort_descending
from mset_agents.parts.subsets import blank_marks, collect, is_marked, mark
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.noise import next_uniform

_LEAST_PIVOT = 1e-12  # relative to the diagonal; reached only through rounding


class Layers(NamedTuple):
    """The arms by rank, and then an entry for each layer.

    Attributes:
        settled: the arm that the layer settles.
        tops: how many arms it plays for certain.
        passed: the weight of this layer and all before it.
    """

    ranked: Order
    settled: Order
    tops: Order
    passed: Floats
    base: Floats
    sure: Floats
    factors: Floats
    marks: Keys

    @classmethod
    def uniform(cls, n_arms: int, m: int) -> "Layers":
        """The layers of x = m/K, in which the first has all the weight."""
        arms, pair = np.arange(n_arms, dtype=np.uint32), m * (m - 1) / (n_arms * (n_arms - 1))
        orders = arms, arms.copy(), np.zeros_like(arms)
        weights = np.ones(n_arms), np.full(n_arms, pair), np.zeros(n_arms)
        return cls(*orders, *weights, np.zeros((n_arms, 2)), blank_marks(n_arms))


@kernel
def decompose(layers: Layers, marginals: Floats, m: int) -> None:
    """Lay out the layers for `marginals`."""
    ranked = layers.ranked
    sort_descending(ranked, marginals, layers.settled)
    top, end = 0, len(ranked)
    played = skipped = paired = 0.0  # so far, for any arm that is free, or any pair of them
    for layer in range(len(ranked)):
        highest, lowest = ranked[np.uint64(top)], ranked[np.uint64(end - 1)]
        taken, left = m - top, end - m
        to_play, to_skip = marginals[lowest] - played, 1 - marginals[highest] - skipped
        is_sure = left == 0 or (taken > 0 and to_skip * taken < to_play * left)
        if taken and left:
            share = max(to_skip * (1 / left) if is_sure else to_play * (1 / taken), 0.0)
            played += share * taken
            skipped += share * left
            paired += share * (taken * (taken - 1) / (taken + left - 1))
            layers.passed[layer] = played + skipped
        else:
            layers.passed[layer] = 1.0
        layers.settled[layer], layers.tops[layer] = highest if is_sure else lowest, top
        layers.base[layer], layers.sure[layer] = paired - played * is_sure, is_sure
        top += is_sure
        end -= not is_sure


@kernel
def draw_layered(layers: Layers, stream: Keys, arms: Ints) -> None:
    """Fill `arms` with a set from the distribution, in O(m + log K)."""
    ranked, marks = layers.ranked, layers.marks
    variate, layer, left = next_uniform(stream), 0, len(ranked)
    while left > 1:  # bisection, with no branch on the variate
        half = left // 2
        layer += half * (layers.passed[np.uint64(layer + half - 1)] <= variate)
        left -= half
    top = int(layers.tops[np.uint64(layer)])
    end = len(ranked) - (layer - top)
    for rank in range(top):
        mark(marks, int(ranked[rank]))
    for last in range(end - (len(arms) - top), end):  # Floyd's method, over the free ranks
        arm = int(ranked[np.uint64(top + int(next_uniform(stream) * (last + 1 - top)))])
        mark(marks, int(ranked[np.uint64(last)]) if is_marked(marks, arm) else arm)
    collect(marks, arms)


@kernel
def solve(layers: Layers, marginals: Floats, single: float, joint: float, vector: Floats) -> None:
    """Multiply `vector` by the inverse of single diag(x) + joint M."""
    factors = layers.factors
    s00 = s01 = s11 = sum0 = sum1 = 0.0
    for layer in range(len(vector)):
        arm = layers.settled[layer]
        x = marginals[arm]
        known0, known1 = s00 + s01 * x, s01 + s11 * x
        diagonal = (single + joint) * x
        inverse = 1 / max(diagonal - known0 - known1 * x, _LEAST_PIVOT * diagonal)
        new0, new1 = joint * layers.base[layer] - known0, joint * layers.sure[layer] - known1
        s00 += new0 * new0 * inverse
        s01 += new0 * new1 * inverse
        s11 += new1 * new1 * inverse
        vector[arm] = value = (vector[arm] - sum0 - sum1 * x) * inverse
        sum0 += new0 * value
        sum1 += new1 * value
        factors[layer, 0], factors[layer, 1] = new0 * inverse, new1 * inverse
    sum0 = sum1 = 0.0
    for back in range(len(vector)):
        row = np.uint64(len(vector) - 1 - back)
        arm = layers.settled[row]
        vector[arm] = value = vector[arm] - factors[row, 0] * sum0 - factors[row, 1] * sum1
        sum0 += value
        sum1 += value * marginals[arm]
