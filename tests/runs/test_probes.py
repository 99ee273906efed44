"""Probes, checkpoints, and the share of runs that end on a best set."""

import itertools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exact_games
import mset_agents
import mset_gym
from mset_gym import AgentError, Frozen, Learner, Results
from mset_gym.game.registry import BUILT_IN
from mset_gym.runs.checkpoints import Checkpoints
from outside import compare, imported
from playing import FBWF, RandomSets, bits


class Counting(RandomSets):
    rounds = 0

    def act(self, observation):
        return bits(np.random.permutation(10)[:4], 10)  # noqa: NPY002

    def update(self, observation, reward):
        self.rounds += 1


def numbers(results):
    return results.table.drop(columns="name")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_probe_sees_the_agent_of_each_checkpoint_in_the_compiled_loop(workers):
    options = {"horizon": 300, "checkpoints": [1, 40], "workers": workers}
    results = compare("osma-w", probes={"x": lambda agent: agent.marginals()}, **options)
    run, seen = results.seeds.iloc[2], []
    env = gym.make(FBWF, horizon=300, instance_seed=run.instance_seed)
    agent = mset_agents.make("osma-w", env.unwrapped.problem, seed=run.agent_seed)
    observation, _ = env.reset(seed=run.reset_seed)
    for _ in range(300):
        observation, reward, *_ = env.step(agent.act(observation))
        agent.update(observation, reward)
        seen.append(agent.marginals())
    probed = results.probes["x"].query("seed == 2").set_index("round")
    np.testing.assert_array_equal(probed[list(range(10))], np.array(seen)[[0, 39, 299]])
    pd.testing.assert_frame_equal(numbers(results), numbers(compare("osma-w", **options)))


@pytest.mark.parametrize("agent", ["osma-w", Counting])
def test_a_probe_that_plays_draws_and_overwrites_changes_nothing(agent):
    def meddle(agent):
        for array in getattr(agent, "state", ()):
            if isinstance(array, np.ndarray):
                array[:] = 1
        agent.rounds = -1
        return np.random.random() + np.sum(agent.act(None))  # noqa: NPY002

    probed = compare(agent, probes={"x": meddle})
    pd.testing.assert_frame_equal(numbers(probed), numbers(compare(agent)))


def test_a_probe_that_reaches_the_run_through_a_global_is_refused(tmp_path):
    source = """
import numpy as np
RNG = np.random.default_rng(0)
def policy(_): return RNG.permutation(10) < 4
def probe(agent): return agent.act(None)
"""
    with imported(tmp_path, mine=source) as (mine,), pytest.raises(ValueError, match="the probes"):
        compare(Frozen(mine.policy), probes={"x": mine.probe}, store=tmp_path / "runs")
    assert not list((tmp_path / "runs").iterdir())


def test_probes_are_stored_saved_and_redone_when_they_change(tmp_path, caplog):
    def run(scale):
        probes = {"n": lambda agent: scale * agent.rounds, "x": "marginals"}
        return compare(Counting, probes=probes, checkpoints=2, store=tmp_path / "runs")

    first, again = run(1), run(1)
    assert list(first.probes) == ["n"]
    assert first.probes["n"]["value"].tolist() == [10, 20] * 3
    assert first.final["seconds"][1:].tolist() == again.final["seconds"][1:].tolist()
    again.save(tmp_path / "saved")
    loaded = Results.load(tmp_path / "saved")
    pd.testing.assert_frame_equal(loaded.probes["n"], first.probes["n"])
    assert run(2).probes["n"]["value"].tolist() == [20, 40] * 3
    assert "run again" in caplog.text


def test_a_probe_may_have_nothing_to_record_at_times():
    def late(agent):
        return [agent.rounds, 0] if agent.rounds > 10 else None

    probed = compare(Counting, probes={"x": late}, checkpoints=2, seeds=1).probes["x"]
    np.testing.assert_array_equal(probed[[0, 1]], [[np.nan, np.nan], [20, 0]])


def test_a_probe_may_have_nothing_to_record_on_some_seeds():
    def seeded(problem, seed):
        agent = RandomSets(problem, seed)
        agent.mark = seed if seed % 2 else None
        return agent

    results = compare(seeded, probes={"x": lambda agent: agent.mark}, checkpoints=1, seeds=12)
    marks = results.seeds["agent_seed"]
    np.testing.assert_array_equal(results.probes["x"]["value"], marks.where(marks % 2 == 1))


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        (lambda agent: 1 / (agent.rounds - 7), "in round 7: .*'x' raised ZeroDivisionError"),
        (lambda agent: "high", "'x' must give a number or a vector, got 'high'"),
        (lambda agent: np.eye(2), "'x' must give a number or a vector"),
        (lambda agent: [0] * agent.rounds, r"in round 2: .*shape \(1,\), then \(2,\)"),
        (lambda agent: np.zeros(4_000_000), "in round 1: .*probed values.*past the limit"),
    ],
)
def test_a_faulty_probe_is_named(probe, message):
    with pytest.raises(AgentError, match=message):
        compare(Counting, probes={"x": probe})


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("osma-w", {"probes": [len]}, "must map names to functions"),
        ("osma-w", {"probes": {"x": "marginal"}}, "got 'x': 'marginal'"),
        (Learner(lambda env, seed: None), {"probes": {"x": len}}, "no agent for a probe"),
        ("osma-w", {"checkpoints": "logarithmic"}, 'a count, "log" or a list'),
        ("osma-w", {"checkpoints": [0, 5]}, "A checkpoint must be a whole number"),
        ("osma-w", {"checkpoints": [5, 21]}, "21 is past the horizon of 20"),
        ("osma-w", {"checkpoints": itertools.count(1)}, "past the limit"),
    ],
)
def test_bad_probes_and_checkpoints_are_refused(agent, options, message):
    with pytest.raises(ValueError, match=message):
        compare(agent, **options)


@given(st.integers(1, 10**10), st.integers(1, 300) | st.just("log") | st.lists(st.integers(1, 99)))
def test_checkpoints_rise_to_the_horizon(horizon, given):
    rounds = Checkpoints(given).rounds(horizon)
    assert rounds[0] >= 1
    assert rounds[-1] == horizon
    assert (np.diff(rounds) > 0).all()


def test_uneven_checkpoints_are_points_of_the_same_curve(tmp_path):
    options = {"horizon": 1_500, "store": tmp_path}
    every = compare("osma-w", checkpoints=1_500, **options).table.set_index(["seed", "round"])
    for checkpoints, among in (("log", {1, 10, 100, 1_000}), ([70, 3], {3, 70}), ([4, 9], {4, 9})):
        table = compare("osma-w", checkpoints=checkpoints, **options).table
        assert among <= set(table["round"])
        table = table.set_index(["seed", "round"])
        pd.testing.assert_frame_equal(table, every.loc[table.index])


TIED = np.array([[1, 0, 0.5, 0.5, 0.25], [0, 1, 0.5, 0.5, 0], [1, 1, 0.5, 0.5, 0.25]])
IDS = [FBWF, "MSet-WinnerUtility-FBWF-v0", "MSet-Max-v0", "MSet-MeanUtility-Ranking-v0"]


@pytest.mark.parametrize("rows", [TIED, TIED[[2, 2]]], ids=["changing", "constant"])
@pytest.mark.parametrize("env_id", IDS)
def test_a_run_ends_on_a_best_set_exactly_when_no_set_earns_more(env_id, rows, interpreted):
    env, utility = mset_gym.MSetEnv(env_id, adversary=rows, m=3), BUILT_IN[env_id].utility
    sets = [tuple(arms[arms < 5].tolist()) for arms in env.problem.actions.members()]
    totals = {arms: sum(exact_games.utility(utility, arms, row) for row in rows) for arms in sets}
    best = [arms for arms in sets if np.isclose(totals[arms], max(totals.values()))]

    def playing(problem, seed, last):
        return Frozen(lambda seen: bits(sets[last if seen["progress"] else -1], 5))

    options = {"adversary": rows, "m": 3, "seeds": 1, "workers": 1}
    options["sweep"] = {"agent.last": range(len(sets))}
    ends = mset_gym.compare({"a": (env_id, playing)}, **options).final["ends_on_best_set"]
    assert [arms for arms, is_best in zip(sets, ends, strict=True) if is_best] == best
    env.reset(seed=0)
    assert tuple(env.best_set()) in best


@pytest.mark.parametrize("kind", ["static", "pseudo"])
def test_the_compiled_loop_and_step_end_alike(kind):
    class Stepped(mset_agents.OsmaW):
        def act(self, observation):
            return super().act(observation)

    options = {"seeds": 12, "horizon": 1_500, "regrets": [kind]}
    ends = [
        compare(agent, {"eta": 0.01}, **options).final["ends_on_best_set"].tolist()
        for agent in ("osma-w", Stepped)
    ]
    assert ends[0] == ends[1]
    assert set(ends[0]) == {0, 1}


def test_best_set_is_what_regret_is_against():
    rows = np.array([[1, 0, 0.6]] * 2 + [[0, 0.9, 0.6]] * 3)
    env = gym.make(FBWF, adversary=rows, adversary_kwargs={"blocks": [2]}, m=1).unwrapped
    env.reset(seed=0)
    found = [env.best_set().tolist()]
    for _ in rows:
        env.step(bits([0], 3))
        found.append(env.best_set().tolist())
    assert found == [[2], [0], [0], [0], [2], [2]]
    assert env.best_set("dynamic").tolist() == [1]
    with pytest.raises(ValueError, match="Did you mean 'static'"):
        env.best_set("statik")
