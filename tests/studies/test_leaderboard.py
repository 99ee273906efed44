from functools import partial

import pandas as pd
import pytest

import mset_agents
import mset_gym
from mset_gym.game.problem import Needs
from mset_gym.studies import leaderboard
from playing import CASCADE, FBWF, IDS, SEMI

compare = partial(mset_gym.compare, workers=1, progress=False)
SMALL = {"n_arms": 5, "m": 2, "horizon": 300, "seeds": 3, "slow_seeds": 2}
OWN_AGENTS = """
import mset_gym

class Fixed:
    def __init__(self, problem, seed=None):
        problem.require("Fixed", ["rewards"])
    def act(self, observation):
        return [1, 1, 0, 0, 0]
    def update(self, observation, reward):
        pass

def train(env, seed):
    env.reset()
    while not env.step([0, 0, 0, 1, 1])[2]:
        pass

learner = mset_gym.Learner(train)

def fussy(problem, seed=None):
    raise ValueError("needs 99 arms")
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN_AGENTS)
    return f"{tmp_path / 'own.py'}:"


def test_every_id_has_its_agents_and_its_own_rewards_and_a_panel(tmp_path, interpreted):
    sizes = SMALL | {"horizon": 5, "seeds": 1}
    ranking = leaderboard.run(tmp_path, compare, adversaries=["fixed"], **sizes)
    assert list(ranking["env_id"].unique()) == IDS
    assert set(ranking["agent"]) == {*mset_agents.AGENTS, "adaptive, tracking"}
    for agent, env_id in zip(ranking["agent"], ranking["env_id"], strict=True):
        assert env_id in Needs.of(mset_agents.AGENTS[agent.split(",")[0]]).ids()
    cells = pd.read_csv(tmp_path / "leaderboard.csv").set_index(["env_id", "agent"])
    direct = compare({"a": (CASCADE, "uniform")}, seeds=1, n_arms=5, m=2, horizon=5)
    assert cells["static_regret"][CASCADE, "uniform"] == pytest.approx(direct.final["regret"][0])
    for name in ("leaderboard", "leaderboard-choice"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_every_agent_meets_every_adversary_that_these_sizes_allow(tmp_path):
    adversaries = ["blocks", "twins-winner", "twins-sum"]  # the last needs m >= 3
    ranking = leaderboard.run(tmp_path, compare, adversaries=adversaries, ids=[FBWF], **SMALL)
    cells = pd.read_csv(tmp_path / "leaderboard.csv").set_index(["env_id", "adversary", "agent"])
    fitting = {name for name, agent in mset_agents.AGENTS.items() if FBWF in Needs.of(agent).ids()}
    assert set(ranking["agent"]) == {*fitting, "adaptive, tracking"}
    assert set(cells.index.unique("adversary")) == {"blocks", "twins-winner P", "twins-winner Q"}
    assert len(cells) == 3 * len(ranking)
    assert (cells["us_per_round"] > 0).all()

    entries = {name: (FBWF, name) for name in ("osma-w", "uniform")}
    direct = compare(entries, seeds=3, n_arms=5, m=2, horizon=300, adversary="blocks")
    ours, (floor, _, _) = direct.summary("dynamic")[["mean", "low", "high"]].to_numpy().tolist()
    cell = cells.loc[FBWF, "blocks", "osma-w"]
    assert cell[["dynamic_regret", "dynamic_low", "dynamic_high"]].tolist() == pytest.approx(ours)
    assert cell["share"] == pytest.approx(ours[0] / floor)

    on_fbwf = ranking[ranking["env_id"] == FBWF].set_index("agent")["score"]
    assert on_fbwf.is_monotonic_increasing
    shares = cells.loc[FBWF]["share"].groupby("agent").mean()
    assert on_fbwf.to_dict() == pytest.approx(shares.to_dict())


def test_only_agents_that_none_is_shown_to_beat_lead(tmp_path, own):
    options = SMALL | {"horizon": 2_000, "seeds": 10, "agents": [own + "Fixed"], "ids": [SEMI]}
    ranking = leaderboard.run(tmp_path, compare, adversaries=["correlated", "hard-fbwf"], **options)
    cells = pd.read_csv(tmp_path / "leaderboard.csv").query("env_id == @SEMI")
    leads = cells.pivot(index="agent", columns="adversary", values="leads")
    assert not leads.loc[own + "Fixed"].any()  # it has too few seeds
    assert leads["hard-fbwf"].sum() == len(leads) - 1  # no agent can find so small a gap
    assert leads.loc[["adaptive", "uniform"], "correlated"].tolist() == [True, False]
    assert ranking.groupby("env_id")["leads"].first().all()
    all_tie = cells.groupby("adversary")["all_tie"].all()
    assert all_tie.to_dict() == {"correlated": False, "hard-fbwf": True}
    shares = cells.query("adversary == 'correlated'").set_index("agent")["share"]
    assert ranking.set_index("agent")["score"].to_dict() == pytest.approx(shares.to_dict())
    # Uniform play is its own yardstick, so its score is not in doubt.
    floor = ranking.loc[ranking["agent"] == "uniform", ["score", "low", "high"]]
    assert floor.to_numpy() == pytest.approx(1)


def test_outside_agents_enter_where_they_fit_and_slow_ones_play_less(tmp_path, own):
    agents = [own + "Fixed", own + "learner", "osma"]
    options = SMALL | {"agents": agents, "adversaries": ["correlated", "sparse"]}
    ranking = leaderboard.run(tmp_path, compare, ids=[SEMI, FBWF, CASCADE], **options)
    cells = pd.read_csv(tmp_path / "leaderboard.csv")
    fixed, learner, osma = (cells[cells["agent"] == agent] for agent in agents)
    assert (fixed["env_id"].tolist(), fixed["seeds"].tolist()) == ([SEMI] * 2, [2, 2])
    assert learner[["env_id", "adversary"]].to_numpy().tolist() == [
        [SEMI, "correlated"],
        [FBWF, "correlated"],
    ]
    assert osma["seeds"].tolist() == [3, 3]
    counts = ranking.groupby("env_id")["adversaries"].first()
    assert counts.to_dict() == {SEMI: 1, FBWF: 1, CASCADE: 2}


def test_mistakes_are_refused_before_any_run(tmp_path, own):
    for options, message in [
        ({"agents": [own + "fussy"]}, "refuses every id: needs 99 arms"),
        ({"agents": ["pppo"]}, "Did you mean 'ppo'"),
        ({"adversaries": ["traps"]}, "Did you mean 'trap'"),
        ({"ids": ["MSet-NML-v0"]}, "Did you mean 'MSet-MNL-v0'"),
        ({"ids": ["MSet-Ranking-v0"], "m": 1}, "None of these ids"),
    ]:
        with pytest.raises(ValueError, match=message):
            leaderboard.run(tmp_path, None, **options)
