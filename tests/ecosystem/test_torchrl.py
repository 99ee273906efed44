from extras import needs

needs("torchrl")

import gymnasium as gym
import pytest
import torch
from torchrl.envs import GymEnv, GymWrapper, check_env_specs

from mset_gym import DiscreteSets, TopM
from mset_gym.torch import MSetDistribution
from playing import CASCADE, FBWF, MNL


def play_sets(tensordict):
    logits = torch.zeros(*tensordict.shape, 10)
    return tensordict.set("action", MSetDistribution(logits, 4).sample())


@pytest.mark.filterwarnings("ignore:The action has")
@pytest.mark.parametrize("env_id", [FBWF, MNL, CASCADE])
def test_envs_and_vector_envs_keep_to_their_specs(env_id):
    check_env_specs(GymEnv(env_id, horizon=5))
    check_env_specs(GymWrapper(gym.make_vec(env_id, 3, horizon=5, autoreset_mode="Disabled")))


def test_gym_env_pays_what_the_env_pays():
    env, plain = GymEnv(FBWF, horizon=6), gym.make(FBWF, horizon=6)
    env.set_seed(3)
    plain.reset(seed=3)
    plain.reset()  # as a rollout does
    rollout = env.rollout(10, play_sets)
    paid = [plain.step(action)[1] for action in rollout["action"].numpy()]
    assert rollout["next", "reward"][:, 0].tolist() == pytest.approx(paid)
    assert env.unwrapped.regret() == plain.unwrapped.regret()


@pytest.mark.parametrize("wrapper", [None, TopM, DiscreteSets])
def test_a_rollout_goes_on_past_a_time_limit(wrapper):
    envs = gym.make_vec(FBWF, 3, max_episode_steps=4, autoreset_mode="Disabled")
    env, policy = (GymWrapper(wrapper(envs)), None) if wrapper else (GymWrapper(envs), play_sets)
    rollout = env.rollout(10, policy, break_when_any_done=False)
    assert rollout["next", "truncated"][..., 0].tolist() == [[t in (3, 7) for t in range(10)]] * 3
    assert (rollout["next", "played"].sum(-1) == 4).all()
    assert [(score.rounds, score.repairs) for score in envs.last_episode] == [(4, 0)] * 3


def test_a_misspelt_option_is_still_refused():
    with pytest.raises(ValueError, match="Did you mean 'horizon'"):
        GymEnv(FBWF, horizn=5)
