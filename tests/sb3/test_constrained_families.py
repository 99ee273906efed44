"""The wrappers, and PPO and A2C through them, on the constrained action sets."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

import mset_gym
from exact_families import EXAMPLES
from extras import needs
from mset_gym import DiscreteSets, TopM, parts
from playing import FBWF, play_randomly, started


@pytest.fixture(params=EXAMPLES)
def example(request, interpreted):
    """An env on the family, and the 0/1 vectors of its members."""
    family, members = EXAMPLES[request.param]()
    return started(actions=family, horizon=70, invalid_action="raise"), members


def test_top_m_plays_the_member_with_the_greatest_sum(example):
    env, sets = example
    wrapped = TopM(env)
    wrapped.reset(seed=0)
    for scores in np.random.default_rng(0).normal(size=(30, env.problem.n_arms)):
        assert (wrapped.step(scores)[0]["played"] == sets[np.argmax(sets @ scores)]).all()


def test_every_member_has_one_number(example):
    env, sets = example
    wrapped = DiscreteSets(env)
    ranks = list(range(wrapped.action_space.n))
    played = [wrapped.step(rank)[0]["played"] for rank in ranks]
    assert sorted(map(tuple, played)) == sorted(map(tuple, sets))
    assert list(map(wrapped.rank, played)) == ranks


@pytest.mark.parametrize("name", ["ppo", "a2c"])
def test_a_learner_trains_without_a_repair(example, name):
    needs("stable_baselines3")
    env, _ = example
    getattr(mset_gym.sb3, name).train(env, 0)
    assert env.last_episode.rounds == 70


@pytest.mark.parametrize("level", [0, 1, -1e30])
def test_ties_between_members_are_broken_at_random(level):
    env = TopM(gym.make(FBWF, actions=parts.Assignment(2, 3)))
    env.reset(seed=0)
    counts = Counter(tuple(env.action(np.full(6, level))) for _ in range(1200))
    assert len(counts) == 6
    assert chisquare(list(counts.values())).pvalue > 1e-4


def test_ppo_learns_a_constrained_family():
    needs("stable_baselines3")
    options = {"actions": parts.Assignment(2, 3), "horizon": 2000}
    options |= {"adversary": "uniform", "adversary_kwargs": {"gap": 0.4}}
    trained, uniform = started(**options), started(**options)
    mset_gym.sb3.ppo.train(trained, 0)
    play_randomly(uniform, 2000)
    assert trained.last_episode.regret() < 0.5 * uniform.regret()


def test_a_family_too_large_to_list_has_no_numbers():
    with pytest.raises(ValueError, match=r"past the limit.*TopM"):
        DiscreteSets(gym.make(FBWF, actions=parts.Assignment(20, 20)))
