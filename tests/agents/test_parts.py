"""Properties of the shared samplers, solvers and projections."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from agent_cases import call, new_stream, play
from mset_agents import hybrid
from mset_agents.parts import dense, product, ranking, shuffled, subsets, systematic, tsallis
from mset_agents.parts.projections import Point, scale_and_cap
from naive_agents import all_sets
from playing import FULL, RANDOM_ARM


@st.composite
def scored_arms(draw, most_arms=40, reach=30.0):
    """Scores, often tied, and an m that suits them."""
    score = st.sampled_from([0.0, 1.0, -reach, reach]) | st.floats(-reach, reach)
    scores = np.array(draw(st.lists(score, min_size=2, max_size=most_arms)))
    return scores, draw(st.integers(1, len(scores) - 1))


def marginals_from(scores, m):
    x = np.exp(scores)
    call(scale_and_cap, x, m)
    return x


def assert_is_a_set(arms, n_arms):
    assert np.all(np.diff([-1, *arms, n_arms]) > 0)


def log_weight(scores, size):
    """The log of the summed weights of all subsets of this size."""
    sums = np.append(0.0, np.full(size, -np.inf))
    for score in scores:
        sums[1:] = np.logaddexp(sums[1:], sums[:-1] + score)
    return sums[size]


def product_of(scores, m):
    sets = product.Product.uniform(len(scores), m)
    for arm, score in enumerate(scores):
        call(product.add_score, sets, arm, score)
    return sets


def moments_of(sets, m):
    n_arms = len(sets.scores)
    pairs = np.zeros((n_arms, n_arms))
    call(product.refresh, sets)
    call(product.pair_marginals, sets, np.zeros((m + 1, n_arms + 1)), pairs)
    singles = [call(product.marginal, sets, arm) for arm in range(n_arms)]
    assert singles == pytest.approx(np.diag(pairs), abs=1e-12)
    return pairs + np.tril(pairs, -1).T


@given(scored_arms(reach=200.0))
def test_the_entropic_projection_scales_and_caps(case):
    scores, m = case
    x = marginals_from(scores, m)
    assert x.sum() == pytest.approx(m, rel=1e-12)
    assert 0 < x.min() <= x.max() <= 1
    log_scales, is_free = np.log(x) - scores, x < 1
    assert np.ptp(log_scales[is_free]) < 1e-9
    assert np.all(log_scales <= log_scales[is_free][0] + 1e-9)


def _project_tsallis(point, m, low, high):
    tsallis._project(point, m, low, high)


def _project_hybrid(point, m, low, high):
    hybrid._project(point, m, low, high, 0.7)


@pytest.mark.parametrize(
    ("project", "low", "high", "dual_of"),
    [
        (_project_tsallis, -100.0, -1.0, lambda x: -(x**-0.5)),
        (_project_hybrid, -1e50, 10.0, lambda x: -0.5 / np.sqrt(x) - 0.7 * np.log1p(-x)),
    ],
)
@given(scored_arms(reach=1000.0))
def test_a_projection_shifts_and_clips_the_duals(project, low, high, dual_of, case):
    duals, m = case
    point = Point.uniform(len(duals), m, 0.0)._replace(duals=duals.copy())
    call(project, point, m, low, high)
    assert point.marginals.sum() == pytest.approx(m, rel=1e-10)
    assert dual_of(point.marginals) == pytest.approx(point.duals, rel=1e-7, abs=1e-7)
    shifts = point.duals - duals
    assert shifts[point.duals > low].max() <= shifts[point.duals < high].min() + 1e-9


@given(scored_arms(), st.integers(0, 2**64 - 1))
def test_the_tree_and_the_scan_draw_the_same_set(case, key):
    scores, m = case
    x, tree = marginals_from(scores, m), systematic.sum_tree(len(scores))
    for arm, weight in enumerate(x):
        call(systematic.set_weight, tree, arm, 7 * weight)
    call(systematic.rescale, tree, len(x), 0.0)
    arms = np.zeros(m, np.int64)
    call(systematic.draw_from_tree, tree, len(x), np.zeros(m), new_stream(key), arms)
    offset = call(systematic.next_uniform, new_stream(key))
    assert_is_a_set(arms, len(x))
    if 1e-9 < offset < 1 - 1e-9:
        assert arms.tolist() == np.searchsorted(np.cumsum(x), offset + np.arange(m)).tolist()
        call(systematic.draw_systematic, x, new_stream(key), arms)
        assert arms.tolist() == np.searchsorted(np.cumsum(x), 1 - offset + np.arange(m)).tolist()


@given(st.lists(st.floats(0, 3) | st.just(np.nan), min_size=4, max_size=20), st.integers(1, 3))
def test_marginals_that_do_not_add_up_still_give_a_set(x, m):
    arms = np.zeros(m, np.int64)
    call(systematic.draw_systematic, np.array(x), new_stream(), arms)
    assert_is_a_set(arms, len(x))


@pytest.mark.parametrize(("n_arms", "m"), [(2, 1), (64, 63), (65, 9), (4096, 999), (9000, 4000)])
def test_uniform_subsets_cover_all_arms_evenly(n_arms, m):
    marks, stream, arms = subsets.blank_marks(n_arms), new_stream(), np.zeros(m, np.int64)
    counts = np.zeros(n_arms)
    for _ in range(400):
        call(subsets.draw_uniform, marks, n_arms, stream, arms)
        assert_is_a_set(arms, n_arms)
        counts[arms] += 1
    share = m / n_arms
    assert np.abs(counts - 400 * share).max() < 6 * np.sqrt(400 * share * (1 - share))
    assert not marks.any()


@given(scored_arms(most_arms=200))
def test_selecting_and_sorting(case):
    scores, m = case
    arms = np.zeros(m, np.int64)
    call(ranking.take_highest, scores, np.zeros(len(scores)), new_stream(), arms)
    assert_is_a_set(arms, len(scores))
    assert sorted(scores[arms]) == sorted(scores)[-m:]
    order, x = np.arange(len(scores), dtype=np.uint32), np.exp(scores)
    call(ranking.sort_descending, order, x, order.copy())
    assert sorted(order) == list(range(len(x)))
    assert x[order] == pytest.approx(np.sort(x)[::-1], rel=1e-11, abs=0)


@given(scored_arms(most_arms=70), st.integers(0, 2**64 - 1))
def test_a_shuffled_draw_is_a_systematic_one_in_the_new_order(case, key):
    scores, m = case
    x, sampler = marginals_from(scores, m), shuffled.Shuffled.blank(len(scores), m)
    call(shuffled.lay_out, sampler, x, new_stream(key))
    assert sorted(sampler.order) == list(range(len(x)))
    arms, places, tree = np.zeros(m, np.int64), np.zeros(m, np.int64), systematic.sum_tree(len(x))
    for place, arm in enumerate(sampler.order):
        call(systematic.set_weight, tree, place, x[arm])
    assert sampler.tree == pytest.approx(tree, rel=1e-12, abs=0)
    call(shuffled.draw_shuffled, sampler, new_stream(key), arms)
    call(systematic.draw_from_tree, sampler.tree, len(x), np.zeros(m), new_stream(key), places)
    assert arms.tolist() == sorted(sampler.order[places])


@given(st.integers(1, 30), st.integers(0, 1000))
def test_the_dense_solver(size, seed):
    rows = np.random.default_rng(seed).normal(size=(size + 1, size))
    matrix, vector = rows.T @ rows + np.eye(size), rows[0].copy()
    lower = np.tril(matrix)
    call(dense.eliminate, lower, vector)
    call(dense.substitute, lower, vector)
    assert matrix @ vector == pytest.approx(rows[0], abs=1e-9)


@given(scored_arms(most_arms=8, reach=3000.0) | scored_arms(most_arms=8, reach=3.0))
def test_product_moments_match_enumeration(case):
    scores, m = case
    sets = all_sets(len(scores), m)
    chances = np.exp(sets @ scores - logsumexp(sets @ scores))
    expected = sets.T * chances @ sets
    assert moments_of(product_of(scores, m), m) == pytest.approx(expected, abs=1e-10)


def assert_exact_at_50_of_100(sets):
    scores, moments = sets.scores.copy(), moments_of(sets, 50)
    whole = log_weight(scores, 50)
    ranked = np.argsort(scores)
    for arms in [*ranked[:, None][3::8], *ranked[44:56].reshape(6, 2), ranked[[49, 99]]]:
        log_chance = scores[arms].sum() + log_weight(np.delete(scores, arms), 50 - len(arms))
        expected = np.exp(log_chance - whole)
        assert moments[arms[0], arms[-1]] == pytest.approx(expected, rel=1e-7, abs=1e-80)
    assert moments.sum(0) == pytest.approx(50 * np.diag(moments), abs=1e-10)


@pytest.mark.parametrize("spread", [1, 30, 300, 5000])
def test_product_moments_are_exact_with_weights_far_apart(spread):
    rng = np.random.default_rng(spread)
    scores = spread * rng.integers(-2, 3, 100) + rng.normal(size=100) + 9 * spread
    assert_exact_at_50_of_100(product_of(scores, 50))


@pytest.mark.parametrize(
    ("name", "env_id", "eta", "horizon"),
    [("k-metaplayer", RANDOM_ARM, 0.03, 1_000_000), ("exp2", FULL, 0.05, 10_000)],
)
def test_long_runs_at_50_of_100_stay_exact(name, env_id, eta, horizon):
    agent, _ = play(name, env_id, {"eta": eta}, n_arms=100, m=50, horizon=horizon)
    assert np.ptp(agent.state.sets.scores) > 500
    assert_exact_at_50_of_100(agent.state.sets)


@pytest.mark.parametrize("m", [5, 40])
def test_the_tree_has_its_marginals_by_either_route(m):
    """At K=100, few teeth descend the tree and many take one pass over its leaves."""
    weights, tree = np.random.default_rng(0).uniform(1, 2, 100), systematic.sum_tree(100)
    for arm, weight in enumerate(weights):
        call(systematic.set_weight, tree, arm, weight)
    arms, counts, stream, draws = np.zeros(m, np.int64), np.zeros(100), new_stream(), 10_000
    for _ in range(draws):
        call(systematic.draw_from_tree, tree, 100, np.zeros(m), stream, arms)
        counts[arms] += 1
    x = weights * m / weights.sum()
    assert (np.abs(counts / draws - x) < 5 * np.sqrt(x * (1 - x) / draws)).all()
