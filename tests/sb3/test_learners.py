from extras import needs

needs("stable_baselines3")

import random
import subprocess
import sys

import gymnasium as gym
import pytest
import torch
from pandas.testing import assert_frame_equal

import mset_gym
from exact_games import STATEFUL, WEAKEST
from mset_gym.sb3 import PPO_SETTINGS, ppo
from playing import CASCADE, IDS, MNL, play_randomly, started

ID = "MSet-FBWF-v0"
both = pytest.mark.parametrize("name", ["ppo", "a2c"])


def compare(entries, workers=1, **options):
    return mset_gym.compare(entries, workers=workers, progress=False, **options)


@both
def test_it_really_learns(name):
    results = compare({name: (ID, name), "uniform": (ID, "uniform")}, seeds=2, horizon=4000)
    table = results.table.groupby(["name", "round"])["pseudo_regret"].mean()
    assert table[name, 4000] < 0.5 * table["uniform", 4000]
    late = {each: table[each, 4000] - table[each, 3000] for each in (name, "uniform")}
    assert late[name] < 0.25 * late["uniform"]


@pytest.mark.parametrize(
    ("env_id", "options"), [(MNL, {"revenues": [1, 0, 0, 1, 0, 0]}), (CASCADE, {})]
)
def test_ppo_learns_which_arms_to_leave_out_and_which_to_list(env_id, options):
    sizes = {"n_arms": 6, "m": 3, "horizon": 1500, "adversary_kwargs": {"gap": 0.4}}
    ours = compare({"ppo": (env_id, "ppo")}, seeds=1, **sizes, **options).final["regret"][0]
    uniform = started(env_id, **sizes, **options)
    play_randomly(uniform, 1500)
    assert ours < 0.5 * uniform.regret()


@both
@pytest.mark.parametrize("game", [*IDS, WEAKEST, STATEFUL])
def test_it_trains_on_any_game_without_a_repair(name, game, interpreted):
    env = mset_gym.MSetEnv(game, horizon=8, invalid_action="raise")
    getattr(mset_gym.sb3, name).train(
        env, 0, n_steps=8, **{"batch_size": 8} if name == "ppo" else {}
    )
    assert env.last_episode.rounds == 8


def test_results_do_not_depend_on_workers_and_torch_is_left_as_it_was():
    entries, usual = {name: (ID, name) for name in ("ppo", "a2c")}, torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        before = random.getstate(), torch.get_rng_state().tolist(), 2
        alone = compare(entries, seeds=1, horizon=301)
        assert (
            random.getstate(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
        ) == before
    finally:
        torch.set_num_threads(usual)
    assert_frame_equal(
        compare(entries, 2, seeds=1, horizon=301).table, alone.table, check_exact=True
    )


def test_options_override_the_settings():
    env = gym.make(ID, horizon=70)
    model = ppo.train(env, 0, n_epochs=1, policy_kwargs={"net_arch": [5]})
    assert (model.n_epochs, model.n_steps) == (1, PPO_SETTINGS["n_steps"])
    assert model.policy.action_net.in_features == 5
    assert env.unwrapped.last_episode.rounds == 70


@both
def test_a_mistyped_option_is_refused_before_any_run(name):
    with pytest.raises(ValueError, match="Did you mean 'learning_rate'"):
        compare({name: (ID, name, {"learning_rat": 0.1})})


def test_check_agent_passes_ppo_but_not_a_constant_seed():
    mset_gym.check_agent("ppo", rounds=70)

    def train(env, seed):
        ppo.train(env, 42)

    with pytest.raises(mset_gym.AgentError, match=r"ignores its seed: .*torch"):
        mset_gym.check_agent(mset_gym.Learner(train), rounds=20)


def test_the_package_is_an_attribute():
    assert mset_gym.__getattr__("sb3").ppo is ppo


def test_without_the_extra_the_error_says_what_to_install():
    code = "import sys, mset_gym; sys.modules['stable_baselines3'] = None; mset_gym.sb3"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.splitlines()[-1].startswith("ImportError")
    assert 'pip install ".[sb3]"' in error


def test_settings_changed_by_the_script_reach_the_workers(monkeypatch):
    by_option = compare({"a": (ID, "ppo", {"learning_rate": 0.1})}, seeds=2, horizon=200)
    monkeypatch.setitem(PPO_SETTINGS, "learning_rate", 0.1)
    assert compare({"a": (ID, "ppo")}, 2, seeds=2, horizon=200).table.equals(by_option.table)
