"""The spanning trees of a graph."""

import itertools
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.noise import next_uniform
from mset_gym.parts.constrained import Constrained, refuse_unused
from mset_gym.parts.graphs import by_node, checked_edges, numbered

_NONE = -1


class SpanningTrees(Constrained):
    """The sets of edges that join all nodes with no cycle. Arm i is `edges[i]`.

    Args:
        edges: pairs of nodes, such as the `edges` of a NetworkX graph. Direction is ignored.
    """

    name = "spanning-trees"

    def __init__(self, edges: Iterable[Any]) -> None:
        from scipy.sparse.csgraph import connected_components  # slow to load

        self.edges = checked_edges(edges)
        nodes = list(dict.fromkeys(itertools.chain(*self.edges)))
        self._ends = numbered(self.edges, nodes)
        refuse_unused(self, self._ends[0] != self._ends[1], self.edges)
        pieces, piece_of = connected_components(self._adjacency(), directed=False)
        if pieces > 1:
            apart = nodes[np.argmax(piece_of != piece_of[0])]
            raise ValueError(
                f"The graph is disconnected, so it has no spanning tree: nothing joins"
                f" {nodes[0]!r} and {apart!r}"
            )
        self._define(len(self.edges), len(nodes) - 1, len(nodes) - 1, self.edges, self._ends)

    @property
    def rule(self) -> str:
        return f"a spanning tree of the {self.m + 1} nodes"

    @cached_property
    def _log_count(self) -> float:  # type: ignore[override]
        """Kirchhoff's theorem."""
        from scipy.sparse import csgraph, linalg

        minor = csgraph.laplacian(self._adjacency()).tocsc()[1:, 1:]
        return np.log(abs(linalg.splu(minor).U.diagonal())).sum()

    def _adjacency(self) -> Any:
        from scipy.sparse import csr_array

        places = np.array([self._ends.ravel(), self._ends[::-1].ravel()], np.int32)
        return csr_array((np.ones(self._ends.size), places))

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        exits, starts = by_node(self._ends.ravel(), m + 1)
        return super().state(n_arms, m) | {
            "ends": self._ends,
            "starts": starts,
            "exits": exits % n_arms,
            "is_taken": np.zeros(n_arms, np.bool_),
            **{name: np.zeros(m + 1, np.int64) for name in ("parents", "leaving")},
        }

    @staticmethod
    def oracle(state: Any, weights: Floats, arms: Ints) -> int:
        """Boruvka's method: each piece takes its heaviest edge out, until one is left."""
        parents, leaving, ends, size = state.parents, state.leaving, state.ends, 0
        for at in range(len(parents)):
            parents[at] = at
        while size < len(arms):
            for at in range(len(parents)):
                parents[at], leaving[at] = _root(parents, at), _NONE
            for arm in range(len(weights)):
                one, other = parents[ends[0, arm]], parents[ends[1, arm]]
                for piece in (one, other):
                    rival = leaving[piece]
                    if one != other and (rival == _NONE or weights[arm] > weights[rival]):
                        leaving[piece] = arm
            for at in range(len(parents)):
                if leaving[at] != _NONE:
                    size += _join(state, leaving[at])
        _collect(state.is_taken, arms)
        return size

    @staticmethod
    def draw(state: Any, stream: Keys, arms: Ints) -> None:
        """Wilson's method: a walk from each node to the tree, less its loops, joins the tree."""
        in_tree, leaving, ends = state.parents, state.leaving, state.ends
        for at in range(len(in_tree)):
            in_tree[at] = at == 0
        for start in range(len(in_tree)):
            at = start
            while not in_tree[at]:
                first, degree = state.starts[at], state.starts[at + 1] - state.starts[at]
                arm = leaving[at] = state.exits[first + int(next_uniform(stream) * degree)]
                at = ends[0, arm] + ends[1, arm] - at
            at = start
            while not in_tree[at]:
                arm = leaving[at]
                in_tree[at], state.is_taken[arm] = 1, True
                at = ends[0, arm] + ends[1, arm] - at
        _collect(state.is_taken, arms)


@kernel
def _join(state: Any, arm: int) -> int:
    """Take this edge unless it would close a cycle, and count it."""
    one, other = _root(state.parents, state.ends[0, arm]), _root(state.parents, state.ends[1, arm])
    if one == other:
        return 0
    state.parents[one], state.is_taken[arm] = other, True
    return 1


@kernel
def _root(parents: Ints, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


@kernel
def _collect(is_taken: Any, arms: Ints) -> None:
    """Move the marked arms into `arms`, in ascending order."""
    size = 0
    for arm in range(len(is_taken)):
        if is_taken[arm]:
            arms[size], is_taken[arm] = arm, False
            size += 1
