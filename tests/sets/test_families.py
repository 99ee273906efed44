"""Each family against enumeration."""

import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import exact_games
from exact_families import EXAMPLES, RANDOM, is_among
from mset_agents.parts.spanning import basis
from mset_gym import parts
from mset_gym.ordering import lowest_first
from mset_gym.studies.constrained import grid_paths

pytestmark = pytest.mark.usefixtures("interpreted")
few = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


def weights_for(family, seed):
    """Of both signs and of one, with ties, and at the ends of what floats hold."""
    rng = np.random.default_rng(seed)
    real, tied = rng.normal(size=(4, family.n_arms)), rng.integers(-1, 2, (4, family.n_arms))
    return [*real, *tied, abs(real[0]), -abs(real[0]), 0 * real[0], 1e-300 * real[1]]


@pytest.mark.parametrize("name", RANDOM)
@few
@given(data=st.data(), seed=st.integers(0, 1000))
def test_all_that_follows_from_the_oracle(name, data, seed):
    family, members = data.draw(RANDOM[name])
    sizes = members.sum(axis=1)
    assert (family.least, family.m, family.count) == (sizes.min(), sizes.max(), len(members))
    listing = [tuple(row[row < family.n_arms]) for row in family.members()]
    assert sorted(listing) == sorted(tuple(np.flatnonzero(member)) for member in members)
    for weights in weights_for(family, seed):
        best = family.best(weights)
        assert is_among(best, members)
        assert best @ weights == pytest.approx((members @ weights).max(), rel=1e-12, abs=0)
    cover, (spanning, unseen) = family.cover(), basis(family)
    assert all(is_among(member, members) for member in [*cover, *spanning])
    assert cover.any(axis=0).all()
    assert len(spanning) == np.linalg.matrix_rank(spanning) == np.linalg.matrix_rank(members)
    assert np.allclose(unseen, np.eye(family.n_arms) - np.linalg.pinv(members) @ members)


@pytest.mark.parametrize("name", EXAMPLES)
def test_membership_and_repair_of_every_set(name):
    family, members = EXAMPLES[name]()
    state, space = family.new_state(), family.space()
    for key, asked in enumerate(itertools.product((0, 1), repeat=family.n_arms)):
        asked = np.array(asked, np.int8)
        is_member, repaired = is_among(asked, members), asked.copy()
        assert family.holds(state, np.flatnonzero(asked)) == space.contains(asked) == is_member
        family.repair(state, repaired, np.uint64(key))
        assert is_among(repaired, members)
        assert abs(repaired - asked).sum() == abs(members - asked).sum(axis=1).min()


@pytest.mark.parametrize("name", EXAMPLES)
def test_samples_are_uniform_or_else_reach_every_member(name):
    family, members = EXAMPLES[name]()
    space = family.space()
    space.seed(0)
    counts = Counter(tuple(space.sample()) for _ in range(40 * len(members)))
    assert set(counts) == set(map(tuple, members))
    assert name == "oracle" or stats.chisquare(list(counts.values())).pvalue > 1e-4


@pytest.mark.parametrize("family", [parts.Exactly(9, 5), parts.AtMost(9, 5), parts.Ordered(9, 1)])
def test_the_kernel_of_a_family_by_size_agrees_with_its_best(family):
    arms = np.zeros(family.m, np.int64)
    for weights in weights_for(family, 0):
        size = family.kernel("oracle", "weights", "arms")(family.new_state(), 1.0 * weights, arms)
        assert arms.tolist() == [*np.flatnonzero(family.best(weights)), *[9] * (family.m - size)]


def test_larger_families_agree_with_scipy_and_networkx():
    rng, graph = np.random.default_rng(0), nx.grid_2d_graph(6, 6)
    slots, trees, paths = parts.Assignment(12, 15), parts.SpanningTrees(graph.edges), grid_paths(6)
    for digits in (0, 0, 9, 9):
        table = rng.normal(size=(12, 15)).round(digits)
        most = table[optimize.linear_sum_assignment(table, maximize=True)].sum()
        assert slots.best(table.ravel()) @ table.ravel() == pytest.approx(most)

        weights = table.ravel()[: trees.n_arms]
        nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
        most = nx.maximum_spanning_tree(graph).size("weight")
        assert trees.best(weights) @ weights == pytest.approx(most)

        weights = table.ravel()[: paths.n_arms]
        roads = nx.DiGraph((*e, {"weight": -w}) for e, w in zip(paths.edges, weights, strict=True))
        most = -nx.bellman_ford_path_length(roads, paths.source, paths.sink)
        assert paths.best(weights) @ weights == pytest.approx(most)


def test_counts_of_families_too_large_to_list():
    assert grid_paths(20).count == math.comb(40, 20)
    assert parts.SpanningTrees(nx.complete_graph(12).edges).count == 12**10
    assert parts.Groups([10] * 4, 0, 2).count == 56**4
    assert parts.Assignment(100, 100).count == math.inf


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"oracle"}))
def test_weights_whose_sums_would_overflow(name):
    family, _ = EXAMPLES[name]()
    for weights in np.random.default_rng(0).uniform(-1, 1, (10, family.n_arms)):
        assert (family.best(weights * 1.7e308) == family.best(weights)).all()


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("kind", ["Sum", "Mean", "ExpectedRevenue", "AnyClick", "Max"])
def test_a_utilitys_shortcut_finds_the_best_member(name, kind):
    (family, members), rng = EXAMPLES[name](), np.random.default_rng(0)
    options = (tuple(rng.random(family.n_arms)), 0.3) if kind == "ExpectedRevenue" else ()
    utility, rows = getattr(parts, kind)(*options), rng.random((12, family.n_arms))
    for row in [*rows, *rows.round(), *(2 * rows).round() / 2, 0 * rows[0]]:
        best = utility.best(row, family)
        worths = [exact_games.utility(utility, np.flatnonzero(a), row) for a in (best, *members)]
        assert is_among(best, members)
        assert worths[0] == pytest.approx(max(worths))


@given(
    st.integers(2, 600), st.integers(1, 9), st.integers(1, 50), st.booleans(), st.integers(0, 99)
)
def test_the_first_arms_are_those_of_a_full_sort(n_arms, count, levels, has_ties, seed):
    keys, ties = np.random.default_rng(seed).integers(levels, size=(2, 3, n_arms)).astype(float)
    ties, count = ties * has_ties, min(count, n_arms)
    found = lowest_first(keys, count, ties if has_ties else None)
    for row, pairs in zip(found, np.stack([keys, ties], -1).tolist(), strict=True):
        assert row.tolist() == sorted(range(n_arms), key=pairs.__getitem__)[:count]
