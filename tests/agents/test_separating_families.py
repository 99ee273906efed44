import itertools
import math

import numpy as np
import pytest
from scipy import stats

from mset_gym.game.setup import Setup
from playing import FBWF


def sequence_of(adversary, horizon=20_000, **options):
    return Setup(FBWF, adversary=adversary, horizon=horizon, **options).begin(0)[0]


def means_at(sequence, t):
    return sequence.segment(t).forecast.rows[0]


def test_phases_flip_the_level_and_keep_the_lead():
    sequence = sequence_of("phases", 3000)
    lead = means_at(sequence, 0)
    assert sorted(lead) == [0] * 6 + [0.1] * 4
    for t in range(1, 3001):
        level = 0.9 * (math.floor(math.log(t, 1.1)) % 10 >= 5)
        assert np.allclose(means_at(sequence, t - 1), level + lead)
    assert sequence.instance.block_stops == [3000]


@pytest.mark.parametrize(("m", "late"), [(4, 4), (8, 2)])
def test_the_trap_springs_at_a_quarter(m, late):
    sequence = sequence_of("trap", m=m)
    before, after = means_at(sequence, 4999), means_at(sequence, 5000)
    assert sorted(before) == [0.2] * (10 - m) + [0.5] * m
    assert before[before != after].tolist() == [0.2] * late
    assert after[before != after].tolist() == [0.9] * late
    assert sequence.instance.block_stops == [5000, 20_000]


def test_sparse_rewards_are_rare_clicks():
    sequence = sequence_of("sparse")
    rewards = sequence.rewards(0, 20_000)
    assert set(rewards.ravel()) == {0, 1}
    assert sorted(means_at(sequence, 0)) == [0.02] * 6 + [0.04] * 4
    assert rewards.mean(0) == pytest.approx(means_at(sequence, 0), abs=0.006)


@pytest.mark.parametrize(("options", "shape"), [({}, (2, 200)), ({"alpha": 0.5}, (0.5, 200))])
def test_each_item_has_a_click_rate_from_a_beta_law(options, shape):
    sequence = sequence_of("clicks", n_arms=5000, adversary_kwargs=options)
    assert stats.kstest(means_at(sequence, 0), stats.beta(*shape).cdf).pvalue > 1e-4
    assert set(sequence.rewards(0, 10).ravel()) == {0, 1}


@pytest.mark.parametrize("option", ["alpha", "beta"])
@pytest.mark.parametrize("value", [0, np.nan, np.inf, "2"])
def test_clicks_refuse_a_shape_that_no_beta_law_has(option, value):
    with pytest.raises(ValueError, match=option):
        sequence_of("clicks", adversary_kwargs={option: value})


@pytest.mark.parametrize("shape", list(itertools.product([0.01, 1, 1e6], repeat=2)))
def test_click_rates_are_chances_at_the_extreme_shapes(shape):
    options = dict(zip(("alpha", "beta"), shape, strict=True))
    rates = means_at(sequence_of("clicks", n_arms=500, adversary_kwargs=options), 0)
    assert 0 <= rates.min() <= rates.max() <= 1


@pytest.mark.parametrize("adversary", ["phases", "trap", "sparse", "clicks"])
def test_one_round_of_two_arms(adversary):
    assert sequence_of(adversary, 1, n_arms=2, m=1).rewards(0, 1).shape == (1, 2)


@pytest.mark.parametrize(
    ("adversary", "option"), [("phases", "gap"), ("trap", "switch"), ("sparse", "level")]
)
def test_options_that_leave_the_unit_range_are_refused(adversary, option):
    with pytest.raises(ValueError, match=option):
        sequence_of(adversary, adversary_kwargs={option: 1.01})
