"""`mset check`, options for one agent, seed ranges, and `[tune]` and `[probes]`."""

import pytest

import mset_gym
from mset_gym import Results
from playing import FBWF

MINE = """
import numpy as np
class Mine:
    def __init__(self, problem, seed, is_seeded=True):
        self.rng, self.problem = np.random.default_rng(seed if is_seeded else None), problem
    def act(self, observation): return self.rng.permutation(self.problem.n_arms) < self.problem.m
    def update(self, observation, reward): pass
def size(agent): return agent.problem.m
"""
TUNED = """
seeds = "3-5"
checkpoints = "log"
[env]
horizon = 2000
reward_seed = 0
[agents]
w = { env = "MSet-FBWF-v0", agent = "osma-w" }
uniform = { env = "MSet-FBWF-v0" }
[[sweep]]
n_arms = 4
m = 2
[[sweep]]
n_arms = 6
m = 3
[probes]
x = "marginals"
size = "mine.py:size"
[tune]
seeds = 4
w.eta = [1e-5, 0.01, 10.0]
"""


def test_check_passes_a_sound_agent_and_names_a_fault(mset, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    check = ("check", "mine.py:Mine", "-K", 6, "-m", 2, "--rounds", 30)
    assert mset(*check) == (0, f"mine.py:Mine passed all checks on {FBWF}.\n")
    status, output = mset(*check, "-o", "is_seeded=false")
    assert status == 1
    assert "unseeded randomness" in output
    status, output = mset(*check, "--adversary", "corelated")
    assert status == 2
    assert "Did you mean 'correlated'" in output


def test_an_option_reaches_one_agent_and_seeds_come_in_ranges(mset, tmp_path):
    options = ("-o", "osma-w.eta=0.02", "--seeds", "7,100-102", "--confidence", 0.9, "-T", 200)
    status, output = mset("compare", "osma-w", "exp2", *options, "--out", "out")
    entries = {"osma-w": (FBWF, "osma-w", {"eta": 0.02}), "exp2": (FBWF, "exp2")}
    expected = mset_gym.compare(entries, seeds=[7, 100, 101, 102], horizon=200)
    assert status == 0
    assert "90% intervals" in output
    assert Results.load(tmp_path / "out").summary().equals(expected.summary(confidence=0.9))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "eta=0.1"], "Say whose option eta is, as in osma-w.eta=0.1"),
        (["-o", "osmaw.eta=0.1"], "Did you mean 'osma-w'"),
        (["-o", "exp2.etta=0.1"], "Did you mean 'eta'"),
        (["--seeds", "9-3"], "rising ranges"),
        (["--seeds", "1..5"], "rising ranges"),
        (["--seeds", "1-5,5"], "none twice"),
        (["--seeds", f"0-{10**15}"], "past the limit"),
        (["--confidence", "95"], "confidence"),
    ],
)
def test_bad_options_are_refused(mset, options, message):
    status, output = mset("compare", "osma-w", "exp2", *options)
    assert status == 2
    assert message in output


def test_an_experiment_tunes_off_its_pinned_rewards_and_carries_on(mset, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "e.toml").write_text(TUNED)
    run = ("run", "e.toml", "--workers", 1)
    status, output = mset(*run)
    results = Results.load(tmp_path / "results" / "e")
    assert status == 0
    assert "Tuned options" in output
    assert results.tuning["chosen"].tolist() == [0.01, 0.01]
    assert results.settings["seeds"] == [3, 4, 5]
    assert set(results.probes["size"]["value"]) == {2, 3}
    assert "12 runs were already stored" in mset(*run)[1]
    for old, new, loss in (
        (", 10.0]", "]", "was also tuned with eta=10.0"),
        ('x = "marginals"', "", "it has the probe 'x'"),
        ('"log"', "[1, 2]", "more checkpoints"),
        ("[1e-5,", "[1e-6, 1e-5,", "12 runs were already stored"),
    ):
        (tmp_path / "e.toml").write_text(TUNED.replace(old, new))
        assert loss in mset(*run)[1]
