import copy
import itertools
import math
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import exact_games as exact
from mset_gym import DiscreteSets, TopM
from playing import CASCADE, FBWF, IDS, MNL

both = pytest.mark.parametrize("wrapper", [TopM, DiscreteSets])
TIED = np.ones(10)


def make(wrapper, env_id=FBWF, **options):
    env = wrapper(gym.make(env_id, invalid_action="raise", **options))
    env.reset(seed=0)
    return env


def played(env, action, rounds=20):
    observations = (env.step(action)[0] for _ in range(rounds))
    return [tuple(each.get("order", np.flatnonzero(each["played"]))) for each in observations]


def any_action(wrapper):
    return TIED if wrapper is TopM else 17


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from([0.0, 1.0]), min_size=2), st.data())
def test_top_m_plays_the_highest_scores(scores, data):
    m = data.draw(st.integers(1, len(scores) - 1))
    env = make(TopM, n_arms=len(scores), m=m, adversary="bernoulli")
    (arms,) = played(env, scores, 1)
    assert sorted(scores[arm] for arm in arms) == sorted(scores)[-m:]


@pytest.mark.parametrize("env_id", IDS)
def test_top_m_plays_the_best_member_under_scores_of_both_signs(env_id):
    env = make(TopM, env_id, n_arms=5, m=3)
    members = exact.members(env.unwrapped.problem.actions)
    for scores in np.random.default_rng(0).normal(size=(30, 5)):
        # Among the orders of one set, the greatest list of scores is the one that falls.
        best = max(members, key=lambda a, s=scores: (math.fsum(s[list(a)]), s[list(a)].tolist()))
        assert played(env, scores, 1) == [best]


def test_an_arm_that_may_be_left_out_needs_a_score_above_0():
    env = make(TopM, MNL, n_arms=5, m=3)
    assert set(played(env, [0, 1e300, 0, 1e-300, -1])) == {(1, 3)}
    assert set(played(env, np.zeros(5))) == {()}


@pytest.mark.parametrize("env_id", [FBWF, MNL, CASCADE])
def test_ties_are_broken_uniformly(env_id):
    counts = Counter(played(make(TopM, env_id, n_arms=7, m=3), [1, 1, 2, 1, -1, 1, 1], 3000))
    lists = [(2, *pair) for pair in itertools.permutations([0, 1, 3, 5, 6], 2)]
    assert set(counts) == {arms if env_id == CASCADE else tuple(sorted(arms)) for arms in lists}
    assert chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("env_id", [FBWF, MNL, CASCADE])
def test_reset_seeds_the_ties_and_unseeded_episodes_carry_on(env_id):
    env = make(TopM, env_id)

    def episode(seed):
        env.reset(seed=seed)
        return played(env, TIED)

    first, second = episode(3), episode(None)
    assert first != second
    assert [episode(3), episode(None)] == [first, second]
    assert episode(4) != first


def test_ties_follow_a_seed_that_is_pinned_further_in():
    class Pinned(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset(seed=5)

    envs = [TopM(Pinned(gym.make("MSet-FBWF-v0"))) for _ in range(2)]
    envs[0].reset()
    envs[1].reset(seed=9)
    assert played(envs[0], TIED) == played(envs[1], TIED)


@both
def test_a_wrapper_leaves_the_envs_own_draws_alone(wrapper):
    wrapped, bare = make(wrapper), make(lambda env: env)
    for _ in range(50):
        observation, reward, *_ = wrapped.step(any_action(wrapper))
        expected, expected_reward, *_ = bare.step(observation["played"])
        assert (observation["winner"], reward) == (expected["winner"], expected_reward)


@pytest.mark.parametrize(("n_arms", "m"), [(2, 1), (7, 1), (7, 3), (7, 6)])
def test_sets_are_numbered_as_itertools_lists_them(n_arms, m):
    env = make(DiscreteSets, n_arms=n_arms, m=m)
    sets = [played(env, rank, 1)[0] for rank in range(env.action_space.n)]
    assert sets == list(itertools.combinations(range(n_arms), m))


@pytest.mark.parametrize("env_id", IDS)
def test_every_member_has_one_number(env_id):
    env = make(DiscreteSets, env_id, n_arms=5, m=3)
    ranks = list(range(env.action_space.n))
    sets = [played(env, rank, 1)[0] for rank in ranks]
    assert sets == exact.members(env.unwrapped.problem.actions)
    assert [env.rank(env.action(rank)) for rank in ranks] == ranks


@given(st.sampled_from([(66, 33), (67, 29), (1000, 7), (1000, 993)]), st.data())
def test_numbers_are_exact_up_to_int64(sizes, data):
    n_arms, m = sizes
    env, count = make(DiscreteSets, n_arms=n_arms, m=m), math.comb(n_arms, m)
    assert env.action_space.n == count
    for rank in (count - 1, data.draw(st.integers(0, count - 1))):
        bits = env.action(rank)
        arms = np.flatnonzero(bits).tolist()
        later = sum(math.comb(n_arms - 1 - arm, m - n) for n, arm in enumerate(arms))
        assert env.rank(bits) == rank == count - 1 - later


@pytest.mark.parametrize(
    ("env_id", "n_arms", "m"),
    [(FBWF, 67, 33), (FBWF, 100_000, 50_000), (MNL, 40, 10), (CASCADE, 30, 5)],
)
def test_more_sets_than_can_be_numbered_are_refused(env_id, n_arms, m):
    with pytest.raises(ValueError, match=r"number of.*past the limit.*TopM"):
        make(DiscreteSets, env_id, n_arms=n_arms, m=m)


@pytest.mark.parametrize("env_id", [MNL, CASCADE])
@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_other_action_sets_need_finite_scores(env_id, score):
    with pytest.raises(ValueError, match="NaN or infinite"):
        make(TopM, env_id).step([score, *range(9)])


@pytest.mark.parametrize(
    ("wrapper", "action", "cause"),
    [
        (TopM, [np.nan, *range(9)], "NaN"),
        (TopM, np.zeros(9), r"expected shape \(10,\)"),
        (TopM, ["1"] * 10, "a number for each arm"),
        *[(DiscreteSets, bad, "integer from 0 to 209") for bad in (-1, 210, 2**70, 1.5, [1], None)],
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(wrapper, action, cause):
    env = make(wrapper)
    with pytest.raises(ValueError, match=cause):
        env.step(action)
    assert played(env, any_action(wrapper)) == played(make(wrapper), any_action(wrapper))


def test_only_a_set_has_a_number():
    with pytest.raises(ValueError, match=r"Expected an action of MSet\(10, 4\)"):
        make(DiscreteSets).rank(np.ones(10, np.int8))


@both
def test_only_a_single_env_of_sets_is_wrapped(wrapper):
    for env in (make(TopM), gym.make_vec("CartPole-v1", 2), "MSet-FBWF-v0"):
        with pytest.raises(ValueError, match="an env whose actions are sets or lists"):
            wrapper(env)


@both
def test_the_spec_remakes_the_env_from_json(wrapper):
    env = make(wrapper, m=3, adversary="blocks")
    remade = gym.make(EnvSpec.from_json(env.spec.to_json()))
    remade.reset(seed=0)
    assert remade.spec == env.spec
    assert played(remade, any_action(wrapper)) == played(env, any_action(wrapper))
    assert remade.unwrapped.regret() == env.unwrapped.regret()


@both
@pytest.mark.parametrize("env_id", [FBWF, MNL, CASCADE])
def test_copies_carry_on_alike(wrapper, env_id):
    env, action = make(wrapper, env_id), any_action(wrapper)
    played(env, action)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert [played(each, action) for each in copies] == [played(env, action)] * 2


@both
def test_a_vector_env_can_be_made_of_wrapped_envs(wrapper):
    envs = gym.make_vec("MSet-FBWF-v0", 3, vectorization_mode="sync", wrappers=[wrapper])
    envs.reset(seed=0)
    assert envs.step(envs.action_space.sample())[0]["played"].sum(1).tolist() == [4] * 3
