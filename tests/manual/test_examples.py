"""The examples, but for those that tests/sb3 runs."""

import runpy
import sys
from functools import partial
from pathlib import Path

import pytest

import mset_gym
from extras import needs
from mset_gym.runs.experiments.experiment import read_experiment

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run an example in an empty folder, and give its variables."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    return run


def test_own_loop(run):
    assert 3_000 < run("own_loop.py")["env"].unwrapped.regret() < 5_000


def test_own_agent(run):
    on_correlated, on_trap = run("own_agent.py", "5000")["results"].paired()["difference"]
    assert on_correlated < 0 < on_trap


def test_own_adversary(run):
    uniform, osma_w, adaptive = run("own_adversary.py")["results"].summary("pseudo")["mean"]
    assert uniform > osma_w > adaptive


def test_pedestrians(run):
    results = run("pedestrians.py")["results"]
    assert results.summary()["mean"].is_monotonic_decreasing
    assert results.plays["adaptive"].shape[1] == 18
    assert "Queen Street" in Path("results/pedestrians/report.html").read_text("utf-8")


def test_sweep():
    results = read_experiment(EXAMPLES / "sweep.toml").run(None, None, None, progress=False)
    best = results.summary().groupby(["label", "m"])["mean"].min()
    assert (best["OSMA-W"] < best["Uniform"] / 2).all()


def test_own_game(run):
    uniform, mine = run("own_game.py", "5000")["results"].summary()["mean"]
    assert mine < uniform / 2


def test_cleanrl_ppo(run, monkeypatch):
    needs("torch")
    monkeypatch.setattr(mset_gym, "compare", partial(mset_gym.compare, workers=1))
    ppo, uniform = run("cleanrl_ppo.py", "1200")["results"].summary("pseudo")["mean"]
    assert ppo < 0.8 * uniform


def test_torchrl_ppo(run):
    needs("torchrl")
    script = run("torchrl_ppo.py", "400")
    assert script["regret"] < script["uniform_regret"] / 2
