"""A user's game is right, and works wherever a built-in one does."""

import copy
import itertools
import pickle
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from numba.core.event import install_recorder
from scipy.stats import chisquare, kstest

import mset_gym
from exact_games import STATEFUL, WEAKEST, NoisyTotal
from extras import needs
from mset_gym import GAMES, Game, Results, bounds_for, kernel, parts
from playing import FBWF, bits, column, play_randomly, started

SMALL = {"n_arms": 6, "m": 3, "horizon": 200}
OWN_IDS = {"Weakest-v0": WEAKEST, "Stateful-v0": STATEFUL}
SOURCE = """
import mset_gym
from mset_gym import parts
game = mset_gym.Game(
    choice=parts.Attraction(lambda rewards: rewards**2, no_purchase=0.5),
    utility=parts.SetUtility(lambda arms, rewards: rewards.min()),
    feedback=("chosen", "chosen_reward"),
    reward="chosen_reward",
)
"""


@pytest.fixture(autouse=True, scope="module")
def registered():
    for env_id, game in OWN_IDS.items():
        mset_gym.register(env_id, game)


class Plain:
    def __init__(self, problem, seed):
        self.space = problem.actions.space()
        self.space.seed(seed)

    def act(self, observation):
        return self.space.sample()

    def update(self, observation, reward):
        pass


class Tally(NamedTuple):
    scores: np.ndarray
    stream: np.ndarray


class Reader(mset_gym.CompiledAgent):
    """Reads every kind of signal, and draws at random while it learns."""

    reads = (("chosen", "noisy_total", "above_half", "podium"),)
    families = ("at-most",)

    def __init__(self, problem, seed=None):
        super().__init__(problem, seed)
        self.state = Tally(np.zeros(problem.n_arms + 1), self.new_stream())

    @staticmethod
    @kernel
    def choose(state, stream, arms):
        arms[:] = np.argsort(state.scores[:-1])[: len(arms)]
        if mset_gym.next_uniform(stream) < 0.3:
            arms[0] = len(state.scores) - 1

    @staticmethod
    @kernel
    def learn(state, feedback):
        state.scores[feedback.arms] += feedback.above_half + feedback.noisy_total
        state.scores[feedback.chosen] += mset_gym.next_uniform(state.stream)
        state.scores[feedback.podium[1]] -= feedback.reward


class SteppedReader(Reader):
    def act(self, observation):
        return super().act(observation)


def test_the_weakest_link_has_the_frequencies_and_regret_of_brute_force():
    table = np.tile([0.2, 0.9, 0.5, 0.7, 0.1, 1.0], (6000, 1))
    env = started("Weakest-v0", adversary=table, m=3)
    steps = [env.step(bits((0, 2, 3), 6)) for _ in table]
    weights = np.array([0.04, 0.25, 0.49, 0.5])
    counts = np.bincount(column(steps, "chosen"))[[0, 2, 3, 6]]
    assert chisquare(counts, 6000 * weights / weights.sum()).pvalue > 1e-4
    assert [step[1] for step in steps] == np.append(table[0], 0)[column(steps, "chosen")].tolist()

    env = started("Weakest-v0", adversary="uniform", **SMALL)
    played, table = column(play_randomly(env, 200), "played"), env.hidden_rewards()
    best = max(table[:, arms].min(1).sum() for arms in itertools.combinations(range(6), 3))
    assert env.regret() == pytest.approx(best - np.where(played, table, 1).min(1).sum())


def test_a_parts_state_follows_its_episode_and_its_noise_the_seed():
    envs = gym.make_vec("Stateful-v0", 4000, adversary=np.full((3, 4), 0.5), m=2, fatigue=0.25)
    actions = np.tile([0, 1, 0, 0], (4000, 1))
    for _ in range(2):
        envs.reset(seed=0)
        first, second = (envs.step(actions)[0] for _ in range(2))
        for seen, chance in ((first, 2 / 3), (second, 1 / 3)):
            assert np.mean(seen["chosen"] == 1) == pytest.approx(chance, abs=0.03)
        assert kstest(first["noisy_total"][:, 0], "uniform").pvalue > 1e-4
        assert abs(np.corrcoef(first["noisy_total"][:, 0], first["chosen"])[0, 1]) < 0.06
        assert (first["podium"] == [1, 4]).all()
    assert envs.problem.options == {"noise": 0.5}


@pytest.mark.parametrize("env_id", OWN_IDS)
def test_it_is_a_gymnasium_env(env_id):
    check_env(gym.make(env_id, **SMALL).unwrapped)
    options = SMALL | {"horizon": 5}
    native, sync = (gym.make_vec(env_id, 3, mode, **options) for mode in (None, "sync"))
    assert data_equivalence(native.reset(seed=0), sync.reset(seed=0), exact=True)
    for actions in (native.action_space.sample() for _ in range(14)):
        assert data_equivalence(native.step(actions), sync.step(actions), exact=True)

    env = started(env_id, render_mode="ansi", **SMALL)
    remade = started(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(play_randomly(env, 5), play_randomly(remade, 5), exact=True)
    assert "chosen: " in env.render()
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    steps = play_randomly(env, 20)
    assert all(data_equivalence(steps, play_randomly(each, 20), exact=True) for each in copies)


def test_a_spec_carries_its_game_to_a_process_that_never_registered_it():
    code = (
        "import gymnasium as g, pickle, sys; print(g.make(pickle.load(sys.stdin.buffer)).problem)"
    )
    spec = pickle.dumps(gym.spec("Weakest-v0"))
    assert b"SetUtility" in subprocess.check_output([sys.executable, "-c", code], input=spec)


@pytest.mark.parametrize("env_id", OWN_IDS)
def test_ppo_trains_on_it(env_id, interpreted):
    needs("stable_baselines3")
    from stable_baselines3.common.env_checker import check_env

    check_env(gym.make(env_id, **SMALL))
    results = mset_gym.compare({"a": (env_id, "ppo")}, seeds=1, workers=1, **SMALL)
    assert results.final["utility"][0] > 0


def test_a_compiled_agent_reads_its_signals_alike_by_both_routes():
    mset_gym.check_agent(Reader, "Stateful-v0", rounds=30, **SMALL)
    entries = {"loop": ("Stateful-v0", Reader), "stepped": (STATEFUL, SteppedReader)}
    loop, stepped = mset_gym.compare(entries, seeds=2, workers=1, **SMALL).outcomes.values()
    assert np.array_equal(loop.curves, stepped.curves)
    assert np.array_equal(loop.plays, stepped.plays)


def test_results_name_it_pair_it_with_its_like_and_open_without_it(tmp_path):
    strongest = replace(WEAKEST, utility=parts.SetUtility(lambda arms, rewards: rewards.max()))
    entries = {
        "id": ("Weakest-v0", "uniform"),
        "object": (WEAKEST, Plain),
        "less shown": (replace(WEAKEST, feedback=["chosen_reward"], name="Blind"), Plain),
        "other utility": (strongest, Plain),
        "paper": (FBWF, "uniform"),
    }
    results = mset_gym.compare(entries, seeds=2, workers=2, store=tmp_path / "runs", **SMALL)
    names = [entry.env_id for entry in results.entries.values()]
    assert names == ["Weakest-v0"] * 2 + ["Blind", "Game(SetUtility; chosen, chosen_reward)", FBWF]
    paired = results.paired()
    assert (len(paired), {*paired["name"], *paired["versus"]}) == (3, set(list(entries)[:3]))
    again = mset_gym.compare(entries, seeds=2, workers=1, store=tmp_path / "runs", **SMALL)
    assert again.table.equals(results.table)

    results.save(tmp_path)
    subprocess.run([sys.executable, "-m", "mset_gym", "report", tmp_path], check=True)
    assert "Weakest-v0" in (tmp_path / "report.html").read_text("utf-8")
    assert Results.load(tmp_path).entries == results.entries


def test_only_the_very_model_of_a_theorem_gets_its_bounds():
    def bounds(**changes):
        return bounds_for(mset_gym.MSetEnv(replace(GAMES[FBWF], **changes)).problem)

    assert len(bounds(reward=None)) == 2
    assert bounds(utility=WEAKEST.utility) == bounds(actions=parts.AtMost) == []
    assert bounds(feedback=["total", "winner", NoisyTotal()]) == []
    assert bounds(choice=WEAKEST.choice, feedback=["total", "chosen"]) == []


def test_a_sweep_over_a_parameter_compiles_once_and_reaches_the_entries_that_have_it():
    utility = parts.SetUtility(lambda arms, rewards, power: (rewards**power).sum(), power=1.0)
    entries = {"own": (Game(utility=utility), "uniform"), "sum": (Game(), "uniform")}
    options = {"seeds": 1, "workers": 1, "regrets": ["static"], **SMALL}
    mset_gym.compare(entries, **options)
    with install_recorder("numba:compile") as events:
        results = mset_gym.compare(entries, sweep={"power": [1, 1.5, 2]}, **options)
    assert not events.buffer
    at_1, at_1_5, at_2, of_sum = results.final["utility"]
    assert of_sum == pytest.approx(at_1)
    assert at_1 > at_1_5 > at_2
    assert results.paired().empty
    with pytest.raises(ValueError, match="Did you mean 'power'"):
        mset_gym.compare(entries, powr=2)


def test_a_matrix_can_be_swept_and_told_to_the_learner(interpreted, tmp_path):
    utility = parts.SetUtility(lambda a, r, w: w[a, 0] @ r, w=np.ones((6, 2)), known=["w"])
    entries, sweep = (
        {"a": (Game(utility=utility), "uniform")},
        {"w": [np.eye(6, 2), np.ones((6, 2))]},
    )
    mset_gym.compare(entries, sweep=sweep, seeds=1, workers=1, regrets=[], **SMALL).save(tmp_path)
    told = [entry.problem.options["w"] for entry in Results.load(tmp_path).entries.values()]
    assert [matrix.sum() for matrix in told] == [2, 12]


def test_the_command_line_finds_a_game_and_a_second_process_compiles_nothing(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "e.toml").write_text(
        'seeds = 2\nenv = {n_arms = 6, m = 3, horizon = 200}\nagents.uniform.env = "mine.py:game"'
    )
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[mset_gym.games]\nM-v0 = mine:game"
    )
    counting = (
        "import atexit, numba.core.event as e, mset_gym.cli.commands as c\n"
        "e.register('numba:compile', events := e.RecordingListener())\n"
        "atexit.register(lambda: print(len(events.buffer))); c.main()"
    )

    def mset(*arguments):
        command = [sys.executable, "-c", counting, *arguments, "--workers", "1"]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    mset("run", "e.toml", "--out", "file")
    sizes = ["-K", "6", "-m", "3", "-T", "200", "--seeds", "2"]
    output = mset("compare", "uniform@mine.py:game", "uniform@M-v0", *sizes, "--out", "line")
    assert output.split()[-1] == "0"
    here = mset_gym.compare({"a": (WEAKEST, "uniform")}, seeds=2, workers=1, **SMALL).final[
        "regret"
    ]
    assert Results.load(tmp_path / "file").final["regret"].tolist() == here.tolist()
    line = Results.load(tmp_path / "line")
    assert line.final["regret"].tolist() == 2 * here.tolist()
    assert [entry.env_id for entry in line.entries.values()] == ["mine.py:game", "M-v0"]
