"""Every run starts from its entry as the caller held it, wherever it runs."""

import copy
import pickle
import subprocess
import sys
import textwrap
import threading
import tracemalloc

import gymnasium as gym
import numba
import numpy as np
import pandas as pd
import pytest
from scipy.stats import uniform

import mset_agents
import mset_gym
from extras import needs
from mset_gym import AgentError, Frozen, Learner
from outside import arms_played, compare, imported
from playing import FBWF, RandomSets, bits

SETTINGS = """
import numpy as np
FIRST, CALLS = 0, []
def third(): return 2
class Mine:
    second = 1
    def __init__(self, problem, seed, seen=[]):
        import far_away
        CALLS.append(seed), seen.append(seed)
        Mine.built = getattr(Mine, "built", 0) + 1
        self.stale = len(CALLS) + len(seen) + Mine.built - 3
        self.fourth = far_away.FOURTH
    @property
    def arms(self): return [FIRST + self.stale, self.second, third(), self.fourth]
    def act(self, observation): return np.isin(np.arange(10), self.arms)
    def update(self, observation, reward): pass
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_what_the_script_set_reaches_every_run_and_what_a_run_sets_reaches_nothing(
    workers, tmp_path
):
    with imported(tmp_path, mine=SETTINGS, far_away="FOURTH = 3") as (mine, far_away):
        mine.FIRST, mine.Mine.second, mine.third, far_away.FOURTH = 6, 7, lambda: 8, 9
        calls = mine.CALLS
        assert arms_played(compare(mine.Mine, workers=workers)) == [6, 7, 8, 9]
        assert mine.CALLS is calls
        assert calls == mine.Mine.__init__.__defaults__[0] == []
        assert not hasattr(mine.Mine, "built")


def test_workers_run_the_code_that_the_caller_loaded_and_see_its_environment(tmp_path, monkeypatch):
    source = """
import os
def policy(_): return [{} <= arm - int(os.environ["SHIFT"]) < 4 for arm in range(10)]
"""
    with imported(tmp_path, mine=source.format(0)) as (mine,):
        (tmp_path / "mine.py").write_text(source.format(-1))
        for shift in (0, 5):
            monkeypatch.setenv("SHIFT", str(shift))
            results = compare(Frozen(mine.policy), workers=2, invalid_action="raise")
            assert arms_played(results) == list(range(shift, shift + 4))


def test_a_module_first_imported_in_a_run_carries_nothing_to_the_next(tmp_path):
    def factory(problem, seed):
        import late

        late.SEEDS.append(seed)
        return Frozen(lambda _: bits(np.arange(4) + len(late.SEEDS) - late.SEEDS.count(0), 10))

    (tmp_path / "late.py").write_text("SEEDS = []")
    with imported(tmp_path):
        assert arms_played(compare(factory, seeds=4)) == [1, 2, 3, 4]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("route", ["frozen", "learner", "class", "option"])
def test_no_state_passes_from_seed_to_seed(route, workers):
    rounds, lock = np.zeros(200_000, int), threading.Lock()

    def policy(_, rounds=rounds):
        with lock:
            rounds[-1] += 1
        return bits(np.arange(4) + (rounds[-1] > 20), 10)

    def train(env, seed, **options):
        env.reset()
        for _ in range(20):
            env.step(policy(None, **options))

    class Counter(RandomSets):
        rounds = 0

        def act(self, observation):
            Counter.rounds += 1
            return bits(np.arange(4) + (Counter.rounds > 20), 10)

    act = Counter.act
    entry = {
        "frozen": [Frozen(policy)],
        "learner": [Learner(train)],
        "class": [Counter],
        "option": [Learner(train), {"rounds": rounds}],
    }[route]
    assert arms_played(compare(*entry, workers=workers)) == [0, 1, 2, 3]
    assert (rounds[-1], Counter.rounds, Counter.act) == (0, 0, act)


def test_large_arrays_are_not_copied_for_each_run():
    values = np.ones(5_000_000)
    policy = Frozen(lambda _: np.arange(10) < 4 * values[-1])
    compare(policy)
    tracemalloc.start()
    results = compare(policy)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert arms_played(results) == [0, 1, 2, 3]
    assert peak < values.nbytes / 10


def test_a_librarys_hold_on_the_global_generator_is_not_cut():
    class Drawing(RandomSets):
        def act(self, observation):
            return bits(np.argsort(uniform.rvs(size=10))[:4], 10)

    results = compare(Drawing, seeds=[5], horizon=1)
    drawn = np.random.RandomState(results.seeds["agent_seed"][0]).random_sample(10)
    assert arms_played(results) == sorted(np.argsort(drawn)[:4])


def test_a_factory_that_returns_one_agent_is_refused():
    agent = mset_agents.make("osma-w", gym.make(FBWF).unwrapped.problem, seed=0)
    with pytest.raises(ValueError, match="the same agent for every seed"):
        compare(lambda problem, seed: agent)


@pytest.mark.parametrize("workers", [1, 2])
def test_what_cannot_be_copied_runs_unless_it_carries_state(workers, tmp_path):
    with (tmp_path / "log").open("w") as log:
        logging = Frozen(lambda _: log.write(".") and bits(range(4), 10))
        assert arms_played(compare(logging, workers=workers)) == [0, 1, 2, 3]
    shifts = (n // 20 for n in range(999))
    moving = Frozen(lambda _: bits(np.arange(4) + next(shifts), 10))
    with pytest.raises(ValueError, match="own copy of a generator"):
        compare(moving, workers=workers, store=tmp_path / "runs")
    assert not list((tmp_path / "runs").iterdir())


def test_a_setting_that_cannot_be_copied_to_workers_still_holds(tmp_path):
    source = """
import sqlite3
DATABASE = sqlite3.connect(":memory:")
def policy(_):
    (shift,) = DATABASE.execute("pragma user_version").fetchone()
    return [0 <= arm - shift < 4 for arm in range(10)]
"""
    with imported(tmp_path, mine=source) as (mine,):
        assert arms_played(compare(Frozen(mine.policy), workers=2)) == [0, 1, 2, 3]
        mine.DATABASE.execute("pragma user_version = 5")
        assert arms_played(compare(Frozen(mine.policy), workers=2)) == [5, 6, 7, 8]
        mine.DATABASE.close()


def test_a_setting_made_in_a_library_holds_on_any_number_of_workers(tmp_path, caplog):
    policy = Frozen(lambda _: bits(np.arange(4) + pd.get_option("display.precision"), 10))
    assert arms_played(compare(policy, workers=2, store=tmp_path)) == [6, 7, 8, 9]
    assert not caplog.text
    with pd.option_context("display.precision", 2):
        assert arms_played(compare(policy, workers=2, store=tmp_path)) == [2, 3, 4, 5]
    assert "'a' gave other numbers on a worker" in caplog.text


def test_playing_through_unwrapped_is_scored():
    def train(env, seed):
        env.unwrapped.reset(seed=99)
        for _ in range(20):
            env.unwrapped.step(bits(range(4), 10))

    expected = compare(Frozen(lambda _: bits(range(4), 10))).table
    pd.testing.assert_frame_equal(compare(Learner(train)).table, expected)


def test_torch_is_seeded_when_a_run_is_the_first_to_import_it():
    needs("torch")
    script = """
        import mset_gym
        def train(env, seed):
            import torch
            print(torch.initial_seed() == seed, torch.get_num_threads())
            env.reset(), env.step(env.action_space.sample())
        entries = {"a": ("MSet-FBWF-v0", mset_gym.Learner(train))}
        mset_gym.compare(entries, seeds=2, workers=1, horizon=1)
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True)
    assert output.split() == ["True", "1"] * 2


COPIES = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda env: pickle.loads(pickle.dumps(env)),
    "spec": lambda env: gym.make(env.spec),
    "unwrapped spec": lambda env: gym.make(env.unwrapped.spec),
    "unwrapped": lambda env: copy.deepcopy(env.unwrapped),
    "unwrapped copy": lambda env: copy.deepcopy(env).unwrapped,
    "copy of a copy": lambda env: pickle.loads(pickle.dumps(copy.copy(env))),
    "sub-env": lambda env: gym.make_vec(env.spec).envs[0],
    "wrapped": lambda env: copy.deepcopy(gym.wrappers.RecordEpisodeStatistics(env)),
}


@pytest.mark.parametrize("pins", [{}, {"reward_seed": 3}])
@pytest.mark.parametrize("route", COPIES)
def test_a_learners_copy_has_the_instance_and_never_the_scored_rewards(route, pins):
    copy_of = COPIES[route]

    def train(env, seed):
        env.reset()
        scored, other, seen = env.unwrapped.hidden_rewards(), copy_of(env), set()
        for reset_seed in (None, 0, None, 1, 3, seed):
            other.reset(seed=reset_seed)
            rewards = other.unwrapped.hidden_rewards()
            seen.add(rewards.tobytes())
            np.testing.assert_allclose(rewards.mean(0), scored.mean(0), atol=0.1)
        assert len(seen - {scored.tobytes()}) == 6
        for _ in range(2_000):
            env.step(bits(range(4), 10))

    options = {"adversary": "bernoulli", "adversary_kwargs": {"gap": 0.3}, "horizon": 2_000}
    assert len(compare(Learner(train), seeds=2, **options, **pins).final) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "after 0 of 20 rounds.*not a copy"), ({"adversary": np.ones((20, 10))}, "on a table")],
)
def test_a_learner_that_plays_a_copy_is_told(options, message):
    def train(env, seed):
        other = copy.deepcopy(env)
        other.reset()
        for _ in range(20):
            other.step(bits(range(4), 10))

    with pytest.raises(AgentError, match=message):
        compare(Learner(train), **options)


@pytest.mark.parametrize("workers", [1, 2])
def test_no_process_holds_on_to_a_compiled_constant(workers):
    notebook = {"__name__": "notebook", "numba": numba}
    exec("first = numba.njit(lambda: FIRST)", notebook)
    policy = Frozen(lambda _, first=notebook["first"]: bits(np.arange(4) + first(), 10))
    for first in (0, 5):
        notebook["FIRST"] = first
        assert arms_played(compare(policy, workers=workers)) == list(range(first, first + 4))


def test_torchs_default_dtype_reaches_the_workers():
    needs("torch")
    import torch

    policy = Frozen(lambda _: bits(np.arange(4) + torch.zeros(1).element_size() // 2, 10))
    torch.set_default_dtype(torch.float64)
    try:
        assert arms_played(compare(policy, workers=2)) == [4, 5, 6, 7]
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("size", [{"m": 3}, {"n_arms": 11}])
def test_a_compiled_agent_built_for_other_sizes_fails(size):
    problem = mset_gym.MSetEnv(FBWF).problem
    with pytest.raises(mset_gym.AgentError, match=f"built for {next(iter(size))}="):
        compare(lambda _, seed: mset_agents.make("osma-w", problem, seed), **size)
