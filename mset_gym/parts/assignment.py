"""A different item in each slot."""

import math
from typing import Any

import numpy as np

from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.noise import next_uniform
from mset_gym.options import whole
from mset_gym.parts.constrained import Constrained

_NONE = -1


class Assignment(Constrained):
    """The ways to put a different item in each slot, as on a page with several positions.

    An arm is one item in one slot, and its number is `slot * items + item`.

    Args:
        slots: the number of slots, which is m.
        items: the number of items, which is at least the number of slots.
    """

    name = "assignment"

    def __init__(self, slots: int, items: int) -> None:
        slots = self.slots = whole("slots", slots, 1)
        items = self.items = whole(f"With slots={slots}, items", items, slots)
        self._define(slots * items, slots, slots)
        self._log_count = math.lgamma(items + 1) - math.lgamma(items - slots + 1)

    @property
    def rule(self) -> str:
        return f"a different item in each of {self.slots} slots"

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return super().state(n_arms, m) | {
            "profits": np.zeros(m),
            **{name: np.zeros(self.items) for name in ("prices", "distances")},
            **{name: np.zeros(self.items, np.int64) for name in ("holders", "reached_by", "order")},
        }

    @staticmethod
    def oracle(state: Any, weights: Floats, arms: Ints) -> int:
        """The Hungarian method, which seats one slot at a time: O(slots^2 items)."""
        items = len(state.prices)
        for item in range(items):
            state.prices[item], state.holders[item] = 0.0, _NONE
        for slot in range(len(arms)):
            item = _nearest_free_item(state, weights, slot)
            while item != _NONE:
                holder = state.holders[item] = state.reached_by[item]
                given_up = _NONE if holder == slot else arms[holder] - holder * items
                arms[holder], item = holder * items + item, given_up
        return len(arms)

    @staticmethod
    def draw(state: Any, stream: Keys, arms: Ints) -> None:
        order, items = state.order, len(state.order)
        for item in range(items):
            order[item] = item
        for slot in range(len(arms)):
            place = slot + int(next_uniform(stream) * (items - slot))
            arms[slot], order[place] = slot * items + order[place], order[slot]


@kernel
def _nearest_free_item(state: Any, weights: Floats, new_slot: int) -> int:
    """Dijkstra's search, where a pair's length is its profit plus its price, less its weight.

    It then moves the profits and prices so that the pairs on the way to that item have length 0.
    The items not yet reached come first in `order`.
    """
    order, distances, prices = state.order, state.distances, state.prices
    left = items = len(order)
    for item in range(items):
        order[item], distances[item], state.reached_by[item] = item, math.inf, new_slot
    slot, distance, nearest = new_slot, 0.0, 0
    state.profits[slot] = 0.0
    while slot != _NONE:
        so_far, distance, place = distance + state.profits[slot], math.inf, 0
        for n in range(left):
            other = np.uint64(order[n])
            length = so_far + prices[other] - weights[np.uint64(slot * items + order[n])]
            if length < distances[other]:
                distances[other], state.reached_by[other] = length, slot
            if distances[other] < distance:
                distance, place = distances[other], n
        left, nearest = left - 1, order[place]
        order[place], order[left], slot = order[left], nearest, state.holders[nearest]
    state.profits[new_slot] -= distance
    for n in range(left + 1, items):
        prices[order[n]] += distance - distances[order[n]]
        state.profits[state.holders[order[n]]] -= distance - distances[order[n]]
    return nearest
