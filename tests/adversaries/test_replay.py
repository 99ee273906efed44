"""An adversary that reacts, or forgets, is refused whenever its replay differs."""

import numpy as np
import pytest

import mset_gym
from mset_gym import Frozen
from mset_gym.adversaries.law import LawAdversary, Schedule, arm_law
from outside import compare, imported
from playing import FBWF, RandomSets, play_randomly, started


class Reactive(mset_gym.Adversary):
    """Pays less once the learner has played, and may remember what it has served."""

    def __init__(self, played, remembers=False):
        self.played, self.remembers, self.served = played, remembers, {}

    def rewards(self, n_arms, rng, rounds):
        fresh = np.full((len(rounds), n_arms), 1 / (1 + len(self.played)))
        is_kept = self.remembers and 0 < rounds[0] < 3000
        return self.served.setdefault(rounds[0], fresh) if is_kept else fresh


def test_an_env_refuses_its_regret():
    played = []
    env = started(adversary=Reactive(played), horizon=5000)
    play_randomly(env, 2000)
    assert env.regret() == 0
    played.append(True)
    with pytest.raises(ValueError, match="Reactive gave different rewards when asked twice"):
        env.hidden_rewards(0, 5)


def test_compare_fails_a_run_whose_best_sets_met_other_rewards():
    played = []

    class Watched(RandomSets):
        def update(self, observation, reward):
            played.append(True)

    options = {"seeds": 2, "workers": 1, "horizon": 5000, "on_error": "keep"}
    results = mset_gym.compare({"a": (FBWF, Watched)}, adversary=Reactive(played, True), **options)
    assert ["asked twice" in failure.error for failure in results.failures] == [True, True]


def test_compare_fails_a_law_that_does_not_follow_the_seed():
    class Unseeded(LawAdversary):
        def draw_instance(self, rng, n_arms, m, horizon):
            return Schedule([arm_law(np.random.default_rng().random(n_arms))])

    with pytest.raises(mset_gym.AgentError, match="asked twice"):
        mset_gym.compare({"a": (FBWF, "uniform")}, adversary=Unseeded(), seeds=1, workers=1)


NOISY = """
import numpy as np, mset_gym
class Noisy(mset_gym.Adversary):
    def means(self, n_arms, rounds): return np.linspace(0.49, 0.51, n_arms)
    def rewards(self, n_arms, rng, rounds):
        print(rounds[0])
        return rng.random((len(rounds), n_arms)) < self.means(n_arms, rounds)
def policy(_): return np.arange(10) < 4
"""


@pytest.mark.parametrize("room", [2**27, 200_000])
def test_the_best_sets_draw_once_what_fits_in_memory(room, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mset_gym.adversaries.sequence._MOST_KEPT_BYTES", room)
    with imported(tmp_path, mine=NOISY) as (mine,):
        options = {"adversary": mine.Noisy(), "horizon": 6_000}
        final = compare(Frozen(mine.policy), seeds=1, **options).final.iloc[0]
    draws_of_third_chunk = capsys.readouterr().out.split().count("3276")
    assert (draws_of_third_chunk == 2) == (room > 200_000)  # one of them is the run's
    env = started(**options)
    for _ in range(6_000):
        env.step(mine.policy(None))
    assert (env.regret(), env.regret("pseudo")) == (final["regret"], final["pseudo_regret"])
