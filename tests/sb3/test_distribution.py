from extras import needs

needs("stable_baselines3")

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from torch.testing import assert_close

from mset_gym.sb3 import MSetDistribution
from mset_gym.sb3.distribution import ArmListDistribution


def all_sets(n_arms, m, least=None):
    sizes = range(m if least is None else least, m + 1)
    sets = [arms for size in sizes for arms in itertools.combinations(range(n_arms), size)]
    return torch.tensor([[arm in arms for arm in range(n_arms)] for arms in sets]).double()


def law(logits, m, least=None):
    return MSetDistribution(logits.shape[1], m, least).proba_distribution(logits)


@st.composite
def cases(draw):
    scale = draw(st.sampled_from([1, 10, 900]))
    logits = draw(st.lists(st.floats(-1, 1), min_size=2, max_size=8))
    m = draw(st.integers(1, len(logits) - 1))
    return scale * torch.tensor(logits, dtype=torch.float64), m, draw(st.none() | st.integers(0, m))


@given(cases())
def test_values_and_gradients_equal_enumeration(case):
    logits, m, least = case
    logits.requires_grad_()
    sets = all_sets(len(logits), m, least)
    log_p = torch.log_softmax(sets @ logits, 0)
    entropy = -(log_p.exp() * log_p).sum()
    distribution = law(logits.expand(len(sets), -1), m, least)
    weights = torch.linspace(-1, 2, len(sets), dtype=torch.float64)
    pairs = [
        (distribution.log_prob(sets), log_p),
        (distribution.entropy(), entropy.expand_as(log_p)),
    ]
    for ours, exact in pairs:
        assert_close(ours, exact, atol=1e-9, rtol=1e-9)
        slopes = (
            torch.autograd.grad(weights @ y, logits, retain_graph=True) for y in (ours, exact)
        )
        assert_close(*slopes, atol=1e-8, rtol=1e-9)
    assert_close(distribution.marginals()[0], log_p.exp() @ sets)
    assert_close(distribution.log_prob(distribution.mode())[0], log_p.max())


@pytest.mark.parametrize(("least", "level"), [(3, 300), (0, 0)])
def test_each_row_is_sampled_from_its_own_law(least, level):
    torch.manual_seed(0)
    logits, sets = torch.randn(2, 6).double() * 0.7 + level, all_sets(6, 3, least)
    distribution = law(logits.repeat(20_000, 1), 3, least)
    samples = distribution.sample()
    for row in range(2):
        log_p = torch.log_softmax(sets @ logits[row], 0)
        is_set = (samples[row::2, None] == sets).all(-1)
        assert chisquare(is_set.sum(0), 20_000 * log_p.exp()).pvalue > 1e-3
        assert_close(distribution.log_prob(samples)[row::2], is_set.double() @ log_p)


def test_lists_follow_the_plackett_luce_law():
    torch.manual_seed(0)
    logits = (torch.randn(5).double() * 0.5).requires_grad_()
    lists, weights = torch.tensor(list(itertools.permutations(range(5), 3))), logits.exp()
    listed = weights[lists]
    log_p = (listed / (weights.sum() - listed.cumsum(1) + listed)).log().sum(1)
    distribution = ArmListDistribution(5, 3)
    ours = distribution.proba_distribution(logits.expand(60, -1) + 900).log_prob(lists)
    assert_close(ours, log_p)
    assert_close(*(torch.autograd.grad(y[:7].sum(), logits) for y in (ours, log_p)))
    assert distribution.mode()[0].tolist() == lists[log_p.argmax()].tolist()
    assert distribution.log_prob(lists[:, [0, 1, 0]]).tolist() == [-np.inf] * 60
    samples = distribution.proba_distribution(logits.expand(20_000, -1)).sample()
    counts = (samples[:, None] == lists).all(-1).sum(0)
    assert chisquare(counts, 20_000 * log_p.exp().detach()).pvalue > 1e-3


@pytest.mark.parametrize("scale", [0, 1, 500, 1e30])
def test_half_of_100_arms_in_single_precision(scale):
    torch.manual_seed(0)
    logits = (scale * torch.randn(8, 100)).requires_grad_()
    distribution = law(logits, 50)
    samples = distribution.sample()
    assert samples.sum(1).tolist() == [50] * 8
    assert_close(distribution.marginals().sum(1), torch.full((8,), 50.0))
    (distribution.log_prob(samples) + distribution.entropy()).sum().backward()
    assert logits.grad.isfinite().all()
    if not scale:
        assert_close(distribution.entropy(), torch.full((8,), math.log(math.comb(100, 50))))


def test_what_is_no_set_has_no_probability():
    actions = torch.tensor([[1, 1, 1], [1, 0, 0], [2, 0, 0], [1, 0.5, 0.5]])
    assert law(torch.zeros(4, 3), 2).log_prob(actions).tolist() == [-np.inf] * 4


@pytest.mark.parametrize(
    ("logits", "cause"),
    [
        (torch.zeros(2, 5), r"shape \(B, 4\)"),
        (torch.zeros(4), r"shape \(B, 4\)"),
        (torch.full((1, 4), np.nan), "diverged"),
    ],
)
def test_bad_logits_are_refused(logits, cause):
    with pytest.raises(ValueError, match=cause):
        MSetDistribution(4, 2).proba_distribution(logits)


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"n_arms x m.*TopM"):
        MSetDistribution(100_000, 1000)
