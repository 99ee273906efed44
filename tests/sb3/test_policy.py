from extras import needs

needs("stable_baselines3")

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import mset_gym
from mset_gym.sb3 import MSetDistribution, MSetPolicy, RegretCallback
from playing import CASCADE, FBWF, IDS, MNL

STRICT = {"horizon": 20, "invalid_action": "raise"}


@pytest.mark.parametrize("env_id", IDS)
def test_no_action_needs_repair(env_id):
    env = gym.make(env_id, **STRICT)
    A2C(MSetPolicy, env, seed=0).learn(25)
    assert (env.unwrapped.last_episode.rounds, env.unwrapped.last_episode.repairs) == (20, 0)


@pytest.mark.parametrize(
    ("env_id", "algorithm", "n_steps"),
    [(FBWF, PPO, 64), (FBWF, A2C, 5), (MNL, A2C, 5), (CASCADE, A2C, 5)],
)
def test_a_saved_model_predicts_the_same_sets(env_id, algorithm, n_steps, tmp_path):
    env = gym.make(env_id, m=3, **STRICT)
    model = algorithm(MSetPolicy, env, n_steps=n_steps, seed=0).learn(n_steps)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    loaded = algorithm.load(tmp_path / "model", env).learn(0)
    many = gym.vector.utils.batch_space(env.observation_space, 50).sample()
    for each in (loaded, MSetPolicy.load(tmp_path / "policy")):
        modes, _ = each.predict(many, deterministic=True)
        np.testing.assert_array_equal(modes, model.predict(many, deterministic=True)[0])
        assert all(action in env.action_space for action in [*modes, *each.predict(many)[0]])
        assert each.predict(env.reset()[0])[0] in env.action_space


def test_it_trains_in_subprocesses_and_normalised():
    envs = make_vec_env("mset_gym:MSet-FBWF-v0", 1, env_kwargs=STRICT, vec_env_cls=SubprocVecEnv)
    try:
        normalised = VecNormalize(envs, norm_obs_keys=["total"])
        A2C(MSetPolicy, normalised, seed=0).learn(25, callback=RegretCallback(every=10))
        assert envs.get_attr("last_episode")[0].rounds == 20
    finally:
        envs.close()


def test_it_takes_flat_observations_and_large_sets():
    env = FlattenObservation(gym.make("MSet-SemiBandit-v0", n_arms=100, m=50, **STRICT))
    A2C(MSetPolicy, env, policy_kwargs={"net_arch": [8]}, ent_coef=0.01, seed=0).learn(25)
    assert env.unwrapped.last_episode.rounds == 20


def test_it_refuses_a_wrapped_action_space():
    with pytest.raises(ValueError, match=r"Behind TopM.*MultiInputPolicy"):
        PPO(MSetPolicy, mset_gym.TopM(gym.make("MSet-FBWF-v0")))


def test_its_distribution_is_the_one_for_torch_behind_sb3s_interface():
    logits = torch.linspace(-1, 1, 8).reshape(2, 4)
    law, ours = mset_gym.torch.MSetDistribution(logits, 2, least=0), MSetDistribution(4, 2, 0)
    actions, log_p = ours.log_prob_from_params(logits)
    assert log_p.equal(law.log_prob(actions))
    assert ours.entropy().equal(law.entropy())
    assert ours.marginals().equal(law.mean)
    assert ours.mode().tolist() == [[0, 0, 0, 0], [0, 0, 1, 1]]
    assert ours.log_prob(torch.ones(2, 4)).tolist() == [-np.inf] * 2
    for shape in [(2, 5), (4,)]:
        with pytest.raises(ValueError, match=r"shape \(B, 4\)"):
            ours.proba_distribution(torch.zeros(shape))
    with pytest.raises(ValueError, match=r"n_arms x m.*TopM"):
        MSetDistribution(100_000, 1000)
