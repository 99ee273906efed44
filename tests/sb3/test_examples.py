import re
import runpy
import sys
from pathlib import Path

import pytest

import mset_gym
from extras import needs

needs("stable_baselines3")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in an empty folder, and gives the names in the summaries it prints."""
    monkeypatch.chdir(tmp_path)
    compare = mset_gym.compare

    def compare_briefly(entries, **options):
        # Worker processes would each spend seconds on importing torch.
        return compare(entries, **options | {"seeds": 1, "workers": 1})

    monkeypatch.setattr(mset_gym, "compare", compare_briefly)

    def run(name, horizon):
        monkeypatch.setattr(sys, "argv", [name, str(horizon)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return re.findall(r"^\d+ +(.+?) +\d+ +-?[\d.]+ ", capsys.readouterr().out, re.MULTILINE)

    return run


def test_ppo_vs_osma_w(run):
    assert set(run("ppo_vs_osma_w.py", 60)) == {"PPO", "OSMA-W"}
    assert Path("ppo_vs_osma_w.png").read_bytes().startswith(b"\x89PNG")


def test_dqn_through_a_wrapper(run):
    assert set(run("dqn_through_a_wrapper.py", 150)) == {"DQN", "uniform"}


def test_mabwiser_agent(run):
    needs("mabwiser")
    assert set(run("mabwiser_agent.py", 100)) == {"MABWiser", "OSMA"}


@pytest.mark.filterwarnings("ignore:The action has")
def test_sb3_routes(run):
    assert {"ppo", "a2c", "TopM", "DiscreteSets", "repair"} < set(run("sb3_routes.py", 20))
