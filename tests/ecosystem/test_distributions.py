from extras import needs

needs("torch")

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from torch.distributions import kl_divergence
from torch.testing import assert_close

from mset_gym.torch import ArmListDistribution, MSetDistribution


def all_sets(n_arms, m, least=None):
    sizes = range(m if least is None else least, m + 1)
    sets = [arms for size in sizes for arms in itertools.combinations(range(n_arms), size)]
    return torch.tensor([[arm in arms for arm in range(n_arms)] for arms in sets]).double()


def assert_same_with_gradients(ours, exact, *inputs):
    assert_close(ours, exact, atol=1e-9, rtol=1e-9)
    weights = torch.linspace(-1, 2, exact.numel(), dtype=torch.float64).reshape(exact.shape)
    slopes = (torch.autograd.grad(y, inputs, weights, retain_graph=True) for y in (ours, exact))
    assert_close(*slopes, atol=1e-8, rtol=1e-9)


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
    marginals = log_p.exp() @ sets
    law = MSetDistribution(logits, m, least)
    assert_same_with_gradients(law.log_prob(sets), log_p, logits)
    assert_same_with_gradients(law.entropy(), -log_p.exp() @ log_p, logits)
    assert_same_with_gradients(law.mean, marginals, logits)
    assert_close(law.variance, log_p.exp() @ (sets - marginals) ** 2)
    assert_close(law.log_prob(law.mode), log_p.max())
    assert law.support.check(sets).all()

    others = torch.stack([logits.flip(0) / 2, 0 * logits]).detach().requires_grad_()
    divergences = (log_p - torch.log_softmax(others @ sets.T, 1)) @ log_p.exp()
    ours = kl_divergence(law, MSetDistribution(others, m, least))
    assert_same_with_gradients(ours, divergences, logits, others)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("batch", [(), (3,), (2, 3), (0,)])
@pytest.mark.parametrize(("kind", "width"), [(MSetDistribution, 5), (ArmListDistribution, 2)])
def test_shapes_follow_torchs_rules(kind, width, batch, dtype):
    torch.manual_seed(0)
    logits = torch.randn(5, *batch, dtype=dtype).movedim(0, -1)  # not contiguous
    law = kind(logits, 2, validate_args=False)
    assert (law.batch_shape, law.event_shape) == (batch, (width,))
    assert law.mode.shape == law.deterministic_sample.shape == (*batch, width)
    samples = law.sample((4,))
    assert samples.shape == (4, *batch, width)
    assert law.support.check(samples).all()
    log_p = law.log_prob(samples)
    assert log_p.dtype is dtype
    assert_close(law.expand((4, *batch)).log_prob(samples), log_p)
    for row in np.ndindex(batch):
        assert_close(kind(logits[row], 2).log_prob(samples[0][row]), log_p[0][row])


@pytest.mark.parametrize(("least", "level"), [(3, 300), (0, 0)])
def test_each_row_is_sampled_from_its_own_law(least, level):
    torch.manual_seed(0)
    logits, sets = torch.randn(2, 6).double() * 0.7 + level, all_sets(6, 3, least)
    distribution = MSetDistribution(logits, 3, least)
    samples = distribution.sample((20_000,))
    for row in range(2):
        log_p = torch.log_softmax(sets @ logits[row], 0)
        is_set = (samples[:, row, None] == sets).all(-1)
        assert chisquare(is_set.sum(0), 20_000 * log_p.exp()).pvalue > 1e-3
        assert_close(distribution.log_prob(samples)[:, row], is_set.double() @ log_p)


def test_lists_follow_the_plackett_luce_law():
    torch.manual_seed(0)
    logits = (torch.randn(5).double() * 0.5).requires_grad_()
    lists, weights = torch.tensor(list(itertools.permutations(range(5), 3))), logits.exp()
    listed = weights[lists]
    log_p = (listed / (weights.sum() - listed.cumsum(1) + listed)).log().sum(1)
    assert_same_with_gradients(ArmListDistribution(logits + 900, 3).log_prob(lists), log_p, logits)
    law = ArmListDistribution(logits, 3)
    assert law.mode.tolist() == lists[log_p.argmax()].tolist()
    samples = law.sample((20_000,))
    counts = (samples[:, None] == lists).all(-1).sum(0)
    assert chisquare(counts, 20_000 * log_p.exp().detach()).pvalue > 1e-3


@pytest.mark.parametrize("scale", [0, 1, 500, 1e30])
def test_half_of_100_arms_in_single_precision(scale):
    torch.manual_seed(0)
    logits = (scale * torch.randn(8, 100)).requires_grad_()
    distribution = MSetDistribution(logits, 50)
    samples = distribution.sample()
    assert samples.sum(1).tolist() == [50] * 8
    assert_close(distribution.mean.sum(1), torch.full((8,), 50.0))
    (distribution.log_prob(samples) + distribution.entropy()).sum().backward()
    assert logits.grad.isfinite().all()
    if not scale:
        assert_close(distribution.entropy(), torch.full((8,), math.log(math.comb(100, 50))))


@pytest.mark.parametrize(
    ("kind", "action"),
    [
        *((MSetDistribution, bits) for bits in ([1, 1, 1], [1, 0, 0], [2, 0, 0], [1, 0.5, 0.5])),
        (ArmListDistribution, [1, 1]),
    ],
)
def test_what_may_not_be_played_is_refused_or_has_no_probability(kind, action):
    logits, action = torch.zeros(3), torch.tensor(action)
    assert kind(logits, 2, validate_args=False).log_prob(action) == -np.inf
    with pytest.raises(ValueError, match=r"0/1 vectors with 2|lists of distinct arms"):
        kind(logits, 2, validate_args=True).log_prob(action)
    with pytest.raises(ValueError, match="need the shape"):
        kind(logits, 2, validate_args=False).log_prob(action[:1])


@pytest.mark.parametrize("kind", [MSetDistribution, ArmListDistribution])
@pytest.mark.parametrize(
    ("logits", "m", "cause"),
    [
        ([0.0, 1.0, 2.0], 2, "tensor of floats"),
        (torch.arange(4), 2, "tensor of floats"),
        (torch.tensor(0.0), 2, "tensor of floats"),
        (torch.zeros(4), 4, "m must be"),
        (torch.full((1, 4), np.nan), 2, "diverged"),
        (torch.zeros(100_000), 1000, "n_arms x m.*TopM"),
    ],
)
def test_bad_parameters_are_refused(kind, logits, m, cause):
    with pytest.raises(ValueError, match=cause):
        kind(logits, m)


def test_a_divergence_between_other_families_is_refused():
    with pytest.raises(ValueError, match="same K, m and least"):
        kl_divergence(*(MSetDistribution(torch.zeros(4), m) for m in (1, 2)))


def test_a_second_derivative_is_refused():
    logits = torch.zeros(4, requires_grad=True)
    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.autograd.grad(MSetDistribution(logits, 2).entropy(), logits, create_graph=True)


def test_it_needs_no_stable_baselines3():
    code = (
        "import sys; sys.modules['stable_baselines3'] = None; import mset_gym, torch;"
        "print(mset_gym.torch.MSetDistribution(torch.zeros(5), 2).sample().sum().item())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2.0"
