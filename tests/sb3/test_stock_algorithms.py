from extras import needs

needs("stable_baselines3", "sb3_contrib")

import gymnasium as gym
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.env_checker import check_env

from mset_gym import DiscreteSets, TopM
from playing import IDS

OFF_POLICY = {"buffer_size": 100, "learning_starts": 24, "batch_size": 8}


@pytest.mark.parametrize("env_id", IDS)
def test_check_env_has_no_complaint(env_id):
    for wrapper in (lambda env: env, TopM, DiscreteSets):
        check_env(wrapper(gym.make(env_id, render_mode="rgb_array")), skip_render_check=False)


@pytest.mark.parametrize("env_id", IDS)
def test_stock_ppo_trains_with_repairs(env_id):
    env = gym.make(env_id, horizon=50)
    with pytest.warns(UserWarning, match="repaired at random"):
        PPO("MultiInputPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(128)
    assert 0 < env.unwrapped.last_episode.repairs < env.unwrapped.last_episode.rounds == 50


@pytest.mark.parametrize(
    ("algorithm", "policy", "wrapper", "settings"),
    [
        (SAC, "MultiInputPolicy", TopM, OFF_POLICY),
        (TD3, "MultiInputPolicy", TopM, OFF_POLICY),
        (
            RecurrentPPO,
            "MultiInputLstmPolicy",
            TopM,
            {"n_steps": 32, "batch_size": 32, "n_epochs": 1},
        ),
        (DQN, "MultiInputPolicy", DiscreteSets, OFF_POLICY),
    ],
)
def test_other_algorithms_train_through_a_wrapper(algorithm, policy, wrapper, settings):
    env = wrapper(gym.make("MSet-FBWF-v0", horizon=20, invalid_action="raise"))
    model = algorithm(policy, env, seed=0, **settings).learn(32)
    assert env.unwrapped.last_episode.rounds == 20
    action, _ = model.predict(env.reset()[0], deterministic=True)
    assert env.step(action)[0]["played"].sum() == 4
