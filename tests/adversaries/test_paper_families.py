import numpy as np
import pytest
from scipy.stats import kstest, uniform

from mset_gym.adversaries.catalog import ADVERSARIES
from mset_gym.game.setup import Setup
from playing import FBWF, bits, started

ROUNDS = 60_000
ERROR = 5 * 0.5 / ROUNDS**0.5  # five standard errors of the mean of anything in [0, 1]


def draw(adversary, **options):
    return started(adversary=adversary, adversary_kwargs=options, horizon=ROUNDS).hidden_rewards()


@pytest.mark.parametrize(
    ("name", "base"), [("correlated", 7 / 16), ("uniform", 0.425), ("bernoulli", 0.425)]
)
def test_good_arms_lead_by_the_gap(name, base):
    means = np.sort(draw(name, gap=0.15, n_good=3).mean(0))
    np.testing.assert_allclose(means, [base] * 7 + [base + 0.15] * 3, atol=ERROR)


def test_correlated_is_a_shared_level_plus_independent_quarters():
    rewards = draw("correlated")
    quarters = rewards >= 0.5
    level = rewards - quarters / 4
    np.testing.assert_allclose(level, np.tile(level[:, :1], 10), atol=1e-15)
    assert kstest(level[:, 0], uniform(0.25, 0.25).cdf).pvalue > 1e-4
    independent = np.column_stack([quarters, level[:, 0]])
    np.testing.assert_allclose(np.corrcoef(independent.T), np.eye(11), atol=2 * ERROR)


def test_uniform_rewards_are_uniform():
    rewards = draw("uniform", gap=0.2)
    noise = rewards - 0.2 * (rewards.mean(0) > 0.5)
    assert kstest(noise.ravel(), uniform(0, 0.8).cdf).pvalue > 1e-4


@pytest.mark.parametrize("base", ["correlated", "uniform"])
def test_corruption_sets_the_decoys_to_one_in_a_fifth_of_the_rounds(base):
    clean, corrupted = draw(base), draw("corrupted", base=base)
    changed = corrupted != clean
    assert (corrupted[changed] == 1).all()
    assert set(changed.sum(1)) == {0, 4}
    assert changed.any(0).sum() == 4
    assert changed.any(1).mean() == pytest.approx(0.2, abs=ERROR)


def test_decoys_are_never_the_good_set():
    options = {"n_arms": 2, "m": 1, "adversary_kwargs": {"base": "uniform", "gap": 1, "rate": 1}}
    for seed in range(20):
        env = started(adversary="corrupted", instance_seed=seed, **options)
        assert env.hidden_rewards(0, 1).tolist() == [[1, 1]]


def test_blocks_double_in_length():
    good = draw("blocks", gap=0.6) > 0.5
    changes = np.flatnonzero((good[1:] != good[:-1]).any(1)) + 1
    assert changes.tolist() == [4_000, 12_000, 28_000]


def test_bernoulli_chances_can_be_drawn_once_for_each_arm():
    rewards = draw("bernoulli", redraw=False, gap=0)
    assert set(rewards.ravel()) == {0, 1}
    assert rewards.mean(0).std() > 0.1


@pytest.mark.parametrize("name", ADVERSARIES)
def test_the_means_behind_pseudo_regret_are_those_of_the_rewards(name):
    horizon, steps, arms = 500_000, 300, [0, 2, 5]
    setup = {"adversary": name, "n_arms": 6, "m": 3, "horizon": horizon}
    sequence = Setup(FBWF, **setup).begin(0)[0]
    segments = sequence.segments(0, horizon)
    means = np.vstack([np.broadcast_to(s.forecast.rows, (b - a, 6)) for s, a, b in segments])
    rewards = sequence.rewards(0, horizon)
    assert 0 <= rewards.min() <= rewards.max() <= 1
    assert rewards.mean(0) == pytest.approx(means.mean(0), abs=5 * 0.5 / horizon**0.5)

    env = started(**setup)
    for _ in range(steps):
        env.step(bits(arms, 6))
    assert env.score().sums == pytest.approx([x[:steps, arms].sum() for x in (rewards, means)])


@pytest.mark.parametrize("horizon", [1, 2, 5])
def test_blocks_shorter_than_a_round_are_skipped(horizon):
    env = started(adversary="blocks", horizon=horizon)
    for _ in range(horizon):
        env.step(env.action_space.sample())
    assert env.regret("dynamic") >= env.regret() - 1e-12
