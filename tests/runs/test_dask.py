from extras import needs

needs("distributed")

import importlib
import os
import signal
import subprocess
import sys

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

import mset_gym
from exact_games import WEAKEST
from mset_gym import Frozen, Results
from outside import arms_played, compare, imported
from playing import FBWF, RandomSets, bits


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_command_line_gives_the_numbers_of_a_local_run(client, tmp_path):
    options = [
        "--seeds",
        "3",
        "-T",
        "500",
        "--out",
        tmp_path,
        "--scheduler",
        client.scheduler.address,
    ]
    subprocess.run([sys.executable, "-m", "mset_gym", "compare", "osma-w", *options], check=True)
    local = mset_gym.compare({"osma-w": (FBWF, "osma-w")}, seeds=3, horizon=500)
    assert Results.load(tmp_path).table.equals(local.table)


def test_losing_a_worker_changes_nothing(client, tmp_path):
    this_process, marker = os.getpid(), tmp_path / "a worker was killed"
    action = bits(range(4), 10)

    def kills_one_worker(observation):
        if os.getpid() != this_process and observation["progress"] > 0.5 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return action

    entries = {"compiled": (FBWF, "osma-w"), "python": (FBWF, Frozen(kills_one_worker))}
    options = {"seeds": 6, "adversary": np.random.default_rng(0).random((400, 10))}
    remote = mset_gym.compare(entries, client=client, **options)
    assert marker.exists()
    assert remote.table.equals(mset_gym.compare(entries, workers=1, **options).table)


def test_a_run_that_kills_its_worker_is_one_failure(client):
    whole = compare(RandomSets, seeds=4)
    fatal = whole.seeds["agent_seed"][3]

    def factory(problem, seed):
        if seed == fatal:
            os._exit(9)
        space = mset_gym.MSet(10, 4, seed)
        return Frozen(lambda _: space.sample())

    results = compare(factory, seeds=4, client=client, on_error="keep")
    assert [(failure.seed, failure.round) for failure in results.failures] == [(3, -1)]
    assert results.table.equals(whole.table[:60])


def test_settings_and_edits_reach_workers_that_hold_the_old_module(client, tmp_path):
    source = "FIRST = 0\ndef policy(_): return [arm in (FIRST, 1, 2, {}) for arm in range(10)]"
    client.wait_for_workers(2)
    client.run(lambda folder: sys.path.append(folder), str(tmp_path))
    with imported(tmp_path, mine=source.format(3)) as (mine,):
        client.run(lambda: importlib.import_module("mine").FIRST)
        (tmp_path / "mine.py").write_text(source.format("9 "))
        importlib.reload(mine).FIRST = 8
        assert arms_played(compare(Frozen(mine.policy), client=client)) == [1, 2, 8, 9]
        exec("def added(): pass", vars(mine))
        with pytest.raises(ValueError, match="restart any cluster"):
            compare(Frozen(mine.policy), client=client)


def test_a_large_array_reaches_the_workers_and_each_run_has_its_own(client):
    rounds = np.zeros(200_000, int)

    def policy(_):
        rounds[-1] += 1
        return bits(np.arange(4) + (rounds[-1] > 20), 10)

    assert arms_played(compare(Frozen(policy), seeds=6, client=client)) == [0, 1, 2, 3]


def test_what_cannot_be_pickled_is_refused(client):
    actions = (bits(range(4), 10) for _ in range(99))
    with pytest.raises(ValueError, match=r"a generator .* cannot go to a cluster"):
        compare(Frozen(lambda _: next(actions)), client=client)


def test_a_users_game_runs_there(client):
    entries = {"compiled": (WEAKEST, "uniform"), "python": (WEAKEST, RandomSets)}
    options = {"n_arms": 6, "m": 3, "horizon": 100, "seeds": 2}
    remote = mset_gym.compare(entries, client=client, **options)
    assert remote.table.equals(mset_gym.compare(entries, workers=1, **options).table)


def test_an_environment_variable_that_a_worker_lacks_is_refused(client, monkeypatch):
    monkeypatch.setenv("FIRST_ARM", "5")
    policy = Frozen(lambda _: bits(np.arange(4) + int(os.environ.get("FIRST_ARM", 0)), 10))
    assert arms_played(compare(policy, workers=2)) == [5, 6, 7, 8]
    with pytest.raises(ValueError, match="environment variable FIRST_ARM"):
        compare(policy, client=client)


def test_probes_come_back_from_a_cluster(client):
    here, there = (compare("osma-w", probes={"x": "marginals"}, client=c) for c in (None, client))
    assert there.probes["x"].equals(here.probes["x"])


def test_a_setting_that_the_cluster_lacks_is_refused(client, monkeypatch):
    policy = Frozen(lambda _: bits(np.arange(4) + np.get_printoptions()["edgeitems"], 10))
    assert arms_played(compare(policy, client=client)) == [3, 4, 5, 6]
    with np.printoptions(edgeitems=1), pytest.raises(ValueError, match="other numbers on a worker"):
        compare(policy, client=client)
    monkeypatch.setattr("mset_agents.osma_w.sum_tree", lambda n_arms: np.ones(32))
    with pytest.raises(ValueError, match="other numbers on a worker"):
        compare("osma-w", client=client)
