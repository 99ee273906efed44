"""Routes through a directed graph that has no cycle."""

import graphlib
import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.noise import next_uniform
from mset_gym.parts.constrained import Constrained, refuse_unused
from mset_gym.parts.graphs import Edge, by_node, checked_edges, node, numbered
from mset_gym.parts.selecting import padded


class Paths(Constrained):
    """The paths from `source` to `sink`. Arm i is `edges[i]`, from its first node to its second.

    The graph must have no cycle, and every edge must lie on such a path.

    Args:
        edges: pairs of nodes, such as the `edges` of a NetworkX graph.
        source: the node at which every path starts.
        sink: the node at which it ends.
    """

    name = "paths"

    def __init__(self, edges: Iterable[Any], source: Hashable, sink: Hashable) -> None:
        self.edges, self.source, self.sink = checked_edges(edges), node(source), node(sink)
        nodes = _in_topological_order(self.edges)
        for role, name in (("source", self.source), ("sink", self.sink)):
            if name not in nodes:
                raise ValueError(f"The {role} {name!r} is not a node of any edge")
        tails, heads = numbered(self.edges, nodes)
        self._arms, self._starts = by_node(tails, len(nodes))
        tails, self._heads = tails[self._arms], heads[self._arms]
        steps = list(zip(tails.tolist(), self._heads.tolist(), strict=True))

        source, sink = nodes.index(self.source), nodes.index(self.sink)
        log_paths, shortest, longest = _paths_to(sink, steps, len(nodes))
        if longest[source] <= 0:
            raise ValueError(f"There is no path from {self.source!r} to {self.sink!r}")
        if not log_paths[source]:
            raise self._has_one_member()
        is_reached = np.arange(len(nodes)) == source
        for tail, head in steps:
            is_reached[head] |= is_reached[tail]
        is_used = is_reached[tails] & np.isfinite(log_paths[self._heads])
        refuse_unused(self, is_used[np.argsort(self._arms)], self.edges)

        # With every edge on a path, the source is the first node and the sink is the last.
        self._log_count = log_paths[0]
        self._chances = np.exp(log_paths[self._heads] - log_paths[tails])
        self._define(len(steps), shortest[0], longest[0], self.edges, self._arms, self._heads)

    @property
    def rule(self) -> str:
        return f"a path from {self.source!r} to {self.sink!r}"

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        """A step is an edge's place once they are sorted by the node that they leave."""
        n_nodes = len(self._starts) - 1
        return super().state(n_arms, m) | {
            "arms": self._arms,
            "starts": self._starts,
            "heads": self._heads,
            "chances": self._chances,
            "values": np.zeros(n_nodes),
            "best_steps": np.zeros(n_nodes, np.int64),
        }

    @staticmethod
    def oracle(state: Any, weights: Floats, arms: Ints) -> int:
        """The longest path, found from the sink backwards: O(K)."""
        values, sink = state.values, len(state.values) - 1
        for at in range(sink - 1, -1, -1):
            most, best = -math.inf, state.starts[at]
            for step in range(state.starts[at], state.starts[at + 1]):
                arm, head = state.arms[np.uint64(step)], state.heads[np.uint64(step)]
                value = weights[np.uint64(arm)] + values[np.uint64(head)]
                most, best = (value, step) if value > most else (most, best)
            values[at], state.best_steps[at] = most, best
        at = size = 0
        while at != sink:
            step = state.best_steps[at]
            arms[size] = state.arms[step]
            at, size = state.heads[step], size + 1
        return padded(arms, size, state.n_arms)

    @staticmethod
    def draw(state: Any, stream: Keys, arms: Ints) -> None:
        """A walk that takes each edge in proportion to the paths that go on from it."""
        at = size = 0
        while at != len(state.values) - 1:
            step, variate = state.starts[at], next_uniform(stream)
            while step + 1 < state.starts[at + 1] and variate >= state.chances[step]:
                step, variate = step + 1, variate - state.chances[step]
            arms[size] = state.arms[step]
            at, size = state.heads[step], size + 1
        padded(arms, size, state.n_arms)


def _in_topological_order(edges: tuple[Edge, ...]) -> list[Hashable]:
    sorter: graphlib.TopologicalSorter[Hashable] = graphlib.TopologicalSorter()
    for tail, head in edges:
        sorter.add(head, tail)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise ValueError(f"Paths needs a graph with no cycle, but it has {cycle:.400}") from None


def _paths_to(sink: int, steps: list[tuple[int, int]], n_nodes: int) -> tuple[Floats, Any, Any]:
    """From each node: the log of the number of paths, and the fewest and most edges in one."""
    log_paths, shortest, longest = ([sign * math.inf] * n_nodes for sign in (-1, 1, -1))
    log_paths[sink] = shortest[sink] = longest[sink] = 0
    for tail, head in reversed(steps):
        log_paths[tail] = np.logaddexp(log_paths[tail], log_paths[head])
        shortest[tail] = min(shortest[tail], shortest[head] + 1)
        longest[tail] = max(longest[tail], longest[head] + 1)
    return np.array(log_paths), shortest, longest
