"""The agents that need only an oracle, against their formulas."""

import copy
import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import mset_agents
import mset_gym
from exact_families import EXAMPLES, is_among
from mset_agents.parts.batch_fit import Fit, close_batch, observe
from mset_agents.parts.spanning import basis
from mset_gym import Feedback, parts
from mset_gym.game.setup import Setup
from playing import FBWF, FULL, RANDOM_ARM, SEMI

pytestmark = pytest.mark.usefixtures("interpreted")
FITTING = {
    "ftpl": [FBWF, SEMI, RANDOM_ARM],
    "batched": [FBWF, SEMI, RANDOM_ARM, FULL],
    "thompson": [FBWF, SEMI, RANDOM_ARM, FULL],
    "comb-ucb": [SEMI],
    "uniform": [FULL],
}


def feedbacks(env_id, member, row):
    """Each feedback that a round can give, after its chance."""
    arms, none = np.flatnonzero(member), len(row)
    total, hidden = row[arms].sum(), Feedback(arms, row[:0], np.nan, none, np.nan, none, np.nan, 0)
    if env_id == SEMI:
        return [(1, hidden._replace(rewards=row[arms]))]
    if env_id == FULL or not len(arms):
        return [(1, hidden._replace(total=total))]
    if env_id == FBWF:
        return [(row[arm] / total, hidden._replace(total=total, winner=arm)) for arm in arms]
    return [(1 / len(arms), hidden._replace(sampled_arm=i, sampled_reward=row[i])) for i in arms]


@pytest.mark.parametrize("name", ["paths", "oracle"])  # sizes vary, and one has the empty set
@pytest.mark.parametrize(("agent", "env_id"), [(a, e) for a, ids in FITTING.items() for e in ids])
def test_an_agent_plays_members_and_steps_as_it_runs_in_compare(name, agent, env_id):
    family, members = EXAMPLES[name]()
    options = {"actions": family, "horizon": 40, "instance_seed": 0}
    results = mset_gym.compare({"a": (env_id, agent)}, seeds=1, workers=1, **options)
    env = gym.make(env_id, **options)
    learner = mset_agents.make(agent, env.unwrapped.problem, results.outcomes["a"].seeds[0][-1])
    observation, _ = env.reset(seed=0)
    for _ in range(40):
        action = learner.act(observation)
        assert is_among(action, members)
        observation, reward, *_ = env.step(action)
        learner.update(observation, reward)
    assert env.unwrapped.regret() == results.summary()["mean"].item()


@pytest.mark.parametrize("env_id", FITTING["ftpl"])
def test_ftpls_estimate_has_the_mean_in_its_proof(env_id):
    """E[N d] a = (1 - r)(1 - (1 - x)^M), where the marginals x are found by NumPy alone."""
    (family, members), rng = EXAMPLES["listed"](), np.random.default_rng(0)
    agent = mset_agents.make("ftpl", Setup(env_id, actions=family, horizon=4).problem, seed=0)
    state, row = agent.state._replace(cap=3, eta=0.5), np.array([0.9, 0.1, 0.6, 0.8])
    start, arms, estimates = np.array([3.0, 5, 4, 6]), np.zeros(3, np.int64), []
    scores = 0.5 * (3 - start) + rng.exponential(size=(200_000, 4))
    x = members[(scores @ members.T).argmax(axis=1)].mean(axis=0)
    stream = agent.new_stream()
    for _ in range(1500):
        state.losses[:], state.rounds[0] = start, 2
        agent.choose(state, stream, arms)
        chances, shown = zip(*feedbacks(env_id, np.isin(range(4), arms), row), strict=True)
        agent.learn(state, shown[rng.choice(len(shown), p=chances)])
        estimates.append(state.losses - start)
    errors = np.mean(estimates, axis=0) - (1 - row) * (1 - (1 - x) ** 3)
    assert (abs(errors) < 4 * stats.sem(estimates)).all()


def test_ftpls_rate_cap_and_bound():
    spread, options = 1 + math.log(4), {"actions": parts.Groups([4] * 4), "horizon": 20_000}
    winner, semi = (Setup(env_id, **options).problem for env_id in (FBWF, SEMI))
    eta = math.sqrt(spread / (6 * 16 * 20_000))
    bold = mset_agents.make("ftpl", winner, boldness=3).state
    assert (bold.eta, bold.cap) == (pytest.approx(3 * eta), math.floor(1 / (8 * eta)))
    assert mset_agents.make("ftpl", semi).state[:2] == (pytest.approx(eta * 6**0.5), 20_000)
    assert mset_agents.Ftpl.bound(winner) == pytest.approx(8 * math.sqrt(6 * 320_000 * spread))
    assert mset_agents.Ftpl.bound(semi) == pytest.approx(8 * math.sqrt(320_000 * spread) + 8)
    with pytest.raises(ValueError, match="for the sum utility"):
        mset_agents.Ftpl.bound(Setup("MSet-WinnerUtility-FBWF-v0", **options).problem)
    with pytest.raises(ValueError, match="frechet' reads rewards"):
        mset_agents.make("ftpl", winner, noise="frechet")


@pytest.mark.parametrize("env_id", FITTING["batched"])
def test_a_shuffled_batch_is_unbiased_though_rewards_change_within_it(env_id):
    family = parts.Listed([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])
    batch = family.members()[:, :, None] == np.arange(4)
    batch, table = 1 * batch.any(axis=1), np.random.default_rng(0).random((4, 4))
    blank, mean = Fit.blank(Setup(env_id, actions=family).problem, basis(family)[1]), np.zeros(4)
    blank.tally[0].level_noise, blank.tally[0].contrast_noise = 1, 3
    for order in itertools.permutations(batch):
        rounds = [feedbacks(env_id, *pair) for pair in zip(order, table, strict=True)]
        for outcome in itertools.product(*rounds):
            fit, gains = copy.deepcopy(blank), np.zeros(4)
            for _, feedback in outcome:
                observe(fit, feedback)
            assert close_batch(fit, 4, gains) == pytest.approx(np.var(batch @ gains))
            mean += math.prod(chance for chance, _ in outcome) * gains / 24
    assert batch @ mean == pytest.approx(batch @ table.sum(axis=0))


def test_a_batch_plays_each_set_of_its_cover_once_at_a_uniform_place():
    problem = Setup(SEMI, actions=parts.Groups([3])).problem
    counts = np.zeros(6)
    for seed in range(90):
        agent = mset_agents.make("batched", problem, seed)
        agent.state.totals[0] = 1  # so every leader is arm 0
        arms = []
        for _ in range(6):
            played = agent.act()
            agent.update({"played": played, "rewards": 0.5 * played}, 0.5)
            arms.append(played.argmax())
        assert sorted(arms) == [0, 0, 0, 0, 1, 2]
        counts[arms.index(2)] += 1
    assert stats.chisquare(counts).pvalue > 1e-4


def test_comb_ucb_plays_unplayed_arms_and_then_the_highest_bounds():
    (family, members), rng = EXAMPLES["paths"](), np.random.default_rng(0)
    agent = mset_agents.make("comb-ucb", Setup(SEMI, actions=family).problem, seed=0)
    plays, sums = np.zeros((2, family.n_arms))
    for t in range(60):
        scores = sums / plays + np.sqrt(1.5 * np.log(t) / plays) if plays.all() else plays == 0
        played = agent.act()
        assert played @ scores == pytest.approx((members @ scores).max())
        rewards = played * rng.random(family.n_arms)
        agent.update({"played": played, "rewards": rewards}, rewards.sum())
        plays, sums = plays + played, sums + rewards
