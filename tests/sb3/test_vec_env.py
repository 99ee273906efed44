from extras import needs

needs("stable_baselines3")

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import mset_gym
from mset_gym.sb3 import MSetPolicy, MSetVecEnv, RegretCallback, make_vec_env

ID = "MSet-FBWF-v0"


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", [ID, "MSet-SemiBandit-v0"])
@pytest.mark.parametrize("report_regret", [False, True])
def test_the_adapter_equals_dummy_vec_env(env_id, mode, report_regret):
    options = {"horizon": 4, "report_regret": report_regret, "render_mode": "rgb_array"}
    pair = (
        MSetVecEnv(gym.make_vec(env_id, 3, autoreset_mode=mode, **options)),
        DummyVecEnv([lambda: gym.make(env_id, **options)] * 3),
    )
    histories = []
    for envs in pair:
        actions = mset_gym.MSet(10, 4, seed=0, batch=(3,))
        history = [envs.seed(5), envs.reset()]
        for _ in range(9):
            *outcome, infos = envs.step(actions.sample())
            for info in infos:
                info.setdefault("TimeLimit.truncated", False)
            history += [outcome, outcome[1].dtype, infos, envs.env_method("regret", "pseudo")]
        history += [envs.render(), envs.env_method("render", indices=1), envs.reset()]
        history += [envs.get_attr(name, [0, 2]) for name in ("problem", "action_space")]
        histories.append([*history, [score.regret() for score in envs.get_attr("last_episode")]])
    np.testing.assert_equal(*histories)


def test_attributes_are_per_sub_env():
    envs = make_vec_env(ID, 2)
    envs.set_attr("note", "second", 1)
    assert envs.get_attr("note", 1) == ["second"]
    assert not envs.has_attr("note")


def test_only_the_native_vector_env_is_adapted():
    with pytest.raises(ValueError, match=r"gym\.make_vec"):
        MSetVecEnv(gym.make(ID))


def test_make_vec_env_is_seeded_monitored_and_ready_to_train():
    first, second = (make_vec_env(ID, 4, seed=3, horizon=10) for _ in range(2))
    actions = mset_gym.MSet(10, 4, batch=(4,)).sample()
    np.testing.assert_equal(*[(each.reset(), each.step(actions)) for each in (first, second)])
    model = A2C(MSetPolicy, VecNormalize(first, norm_obs_keys=["total"]), seed=0).learn(80)
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 8
    returns, _ = evaluate_policy(model, second, 4, return_episode_rewards=True)
    assert returns == pytest.approx([score.utility for score in second.get_attr("last_episode")])


def logged(model, steps, callback, folder):
    model.set_logger(configure(str(folder), ["csv"]))
    model.learn(steps, callback=callback, log_interval=None).logger.close()
    return pd.read_csv(folder / "progress.csv").set_index("time/total_timesteps")


def test_the_callback_logs_within_and_at_the_end_of_episodes(tmp_path):
    envs = make_vec_env(ID, 3, horizon=20)
    callback = RegretCallback(every=15, kinds=["static", "pseudo"])
    log = logged(A2C(MSetPolicy, envs, seed=0), 75, callback, tmp_path)
    assert log.index.tolist() == [15, 30, 45, 60, 75]
    for kind in callback.kinds:
        final = np.mean([score.regret(kind) for score in envs.get_attr("last_episode")])
        assert log[f"regret/last_episode_{kind}"].dropna().to_dict() == {60: pytest.approx(final)}
        so_far = np.mean(envs.env_method("regret", kind))
        assert log[f"regret/{kind}"].tolist()[-2:] == pytest.approx([final, so_far])


def test_the_callback_logs_for_an_off_policy_algorithm(tmp_path):
    env = mset_gym.DiscreteSets(gym.make(ID))
    model = DQN("MultiInputPolicy", env, buffer_size=100, seed=0)
    log = logged(model, 40, RegretCallback(20, "dynamic"), tmp_path)
    assert log.index.tolist() == [20, 40]
    assert log["regret/dynamic"][40] == pytest.approx(env.unwrapped.regret("dynamic"))


@pytest.mark.parametrize(
    ("env_id", "options", "kind", "cause"),
    [
        (ID, {"adversary": np.full((9, 6), 0.5)}, "pseudo", "exact expected utilities"),
        ("MSet-WinnerUtility-FBWF-v0", {"horizon": 10**9}, "static", "past the limit"),
    ],
)
def test_the_callback_refuses_a_regret_before_training(env_id, options, kind, cause):
    model = A2C(MSetPolicy, gym.make(env_id, **options))
    with pytest.raises(ValueError, match=cause):
        model.learn(10**6, callback=RegretCallback(kinds=kind))
    assert model.num_timesteps == 0
