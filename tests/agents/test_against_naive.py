"""Every agent's update, sampler and estimator, against implementations that list all sets."""

from copy import deepcopy

import numpy as np
import pytest
from scipy import stats

import exact_games
import mset_agents
import naive_agents
from agent_cases import (
    DISTINCT,
    LOSER,
    MNL,
    NO_PURCHASE,
    SOFTMAX,
    outcomes,
    pieces_of,
    problem_of,
    started,
)
from mset_agents.parts import Point
from mset_agents.parts.residuals import close_batch
from mset_gym import GAMES, parts
from plain_python import interpreting
from playing import FBWF, SEMI

BOLD = {
    "adaptive": {"boldness": 3.3, "exploration": 0.4},
    "comb-ucb": {},
    "exp2": {"eta": 0.05, "gamma": 0.2},
    "hybrid": {"boldness": 1.0, "gamma": 0.8},
    "inf": {"eta": 12.0, "gamma": 0.1},
    "k-metaplayer": {"eta": 0.1},
    "osma": {"eta": 0.2},
    "osma-w": {"eta": 0.1, "epsilon": 0.2},
    "tsallis-l": {"eta": 0.15},
    "tsallis-w": {"eta": 0.15, "alpha": 0.05},
    "winner-share": {"boldness": 3.3, "exploration": 0.4},
}
CASES = [(name, env_id, BOLD[name]) for name, env_id in DISTINCT if name in BOLD]
CASES += [("adaptive", FBWF, BOLD["adaptive"] | {"tracking": True}), ("uniform", FBWF, {})]
REWARDS = np.array([0.9, 0.0, 0.35, 1.0, 0.6])


def game_options(env_id, n_arms=5):
    """Not the defaults, whose 1s would hide a missing factor."""
    revenues = {"revenues": np.linspace(1, 0.2, n_arms)} if env_id == MNL else {}
    return revenues | {"no_purchase": 0.7} if env_id in (MNL, NO_PURCHASE) else {}


def trained(name, env_id, options, n_arms=5, m=3, rounds=30, **rewards):
    """The agent and its naive twin, both taught the same rounds, which the agent chose."""
    rewards = rewards or {"adversary": "uniform", "adversary_kwargs": {"gap": 0.4}}
    sizes = {"n_arms": n_arms, "m": m, **game_options(env_id, n_arms)}
    with interpreting():
        env, agent = started(name, env_id, options, **sizes, **rewards)
        naive = getattr(naive_agents, type(agent).__name__)(agent.problem, **options)
        for _ in range(rounds):
            observation, reward, *_ = env.step(agent.act(None))
            agent.update(observation, reward)
            naive.update(observation)
    return deepcopy(agent), naive  # a copy is compiled afresh


def point_of(agent):
    return next((piece for piece in pieces_of(agent.state) if isinstance(piece, Point)), None)


def learned(agent):
    """What the agent's estimates are added to, less a constant, and the factor on them."""
    state, name = agent.state, type(agent).__name__
    if name == "OsmaW":
        return np.log(state.weights[len(state.weights) // 2 :][: state.n_arms]), state.eta
    if name == "Osma":
        return np.log(state.marginals), state.eta
    if name == "Inf":
        return -state.distances.copy(), np.sqrt(1 - state.gamma) / state.eta
    if name == "Hybrid":
        return state.point.duals * np.sqrt(state.round[0]), 2 * state.boldness
    if name.startswith("Tsallis"):
        return point_of(agent).duals.copy(), getattr(state, "mirror", state).eta
    return state.sets.scores.copy(), state.eta


def taught(agent, naive, env_id, rewards):
    """Each outcome's probability, and a copy of the agent that has learnt from it."""
    for chance, played in zip(naive.chances(), naive.sets, strict=True):
        arms = np.flatnonzero(played)
        for luck, seen in outcomes(env_id, arms, rewards, **game_options(env_id)) if chance else ():
            twin = deepcopy(agent)
            twin.update(seen, 0.0)
            yield chance * luck, twin


def estimates(agent, naive, env_id, rewards):
    """Each outcome's probability, and the estimate that the agent's state shows it made."""
    before, factor = learned(agent)
    for chance, twin in taught(agent, naive, env_id, rewards):
        yield chance, (learned(twin)[0] - before) / factor


@pytest.mark.parametrize(("n_arms", "m"), [(5, 3), (4, 1), (4, 3)])
@pytest.mark.parametrize(("name", "env_id", "options"), CASES)
def test_state_and_sets_follow_the_naive_agent(name, env_id, options, n_arms, m):
    agent, naive = trained(name, env_id, options, n_arms, m, rounds=4 if name == "hybrid" else 20)
    state = agent.state
    if hasattr(state, "sampler"):
        assert agent.marginals() == pytest.approx(naive.x, abs=1e-7)
        agent.act()
        naive.order = agent.state.sampler.order
    elif point_of(agent):
        assert point_of(agent).marginals == pytest.approx(naive.x, abs=1e-7)
    elif name in ("osma", "osma-w"):
        weights = np.exp(learned(agent)[0])
        assert m * weights / weights.sum() == pytest.approx(naive.x, rel=1e-9)
    elif hasattr(state, "sets"):
        assert np.diff(state.sets.scores) == pytest.approx(np.diff(naive.scores), abs=1e-9)
    elif name == "inf":
        chances = (1 - state.gamma) / state.distances**2 + state.gamma / len(naive.sets)
        assert chances == pytest.approx(naive.chances(), abs=1e-8)

    draws, codes = 10_000, 2 ** np.arange(n_arms)
    actions = np.array([agent.act() for _ in range(draws)])
    drawn = codes[actions].sum(1) if agent.problem.actions.is_ordered else actions @ codes
    counts = np.bincount(drawn, minlength=2**n_arms)
    counts = counts[(naive.sets @ codes).astype(int)]
    low, high = stats.binom.interval(1 - 1e-7, draws, np.clip(naive.chances(), 0, 1))
    assert counts.sum() == draws
    assert np.all((low <= counts) & (counts <= high))


@pytest.mark.parametrize(
    ("name", "env_id"),
    [case for case in DISTINCT if "eta" in BOLD.get(case[0], ()) or case[0] == "hybrid"],
)
def test_the_expected_step_is_the_reward(name, env_id, interpreted):
    # Gentle, so that no marginal reaches a bound, where the projection would hide the step.
    rate = "boldness" if name == "hybrid" else "eta"
    options = BOLD[name] | {rate: 200.0 if name == "inf" else BOLD[name][rate] / 20}
    agent, naive = trained(name, env_id, options, rounds=8)
    mean = sum(chance * step for chance, step in estimates(agent, naive, env_id, REWARDS))
    truth = REWARDS
    if name == "inf":
        utility = GAMES[env_id].with_options(**game_options(env_id)).utility
        utility = parts.Winner() if utility.is_additive else utility
        truth = [exact_games.utility(utility, np.flatnonzero(s), REWARDS) for s in naive.sets]
    assert np.diff(mean) == pytest.approx(np.diff(truth), abs=1e-6)


@pytest.mark.parametrize("rewards", [REWARDS, np.ones(5), np.zeros(5), np.eye(5)[2]])
@pytest.mark.parametrize("m", [1, 3])
def test_lemma_1(m, rewards, interpreted):
    agent, naive = trained("osma-w", FBWF, {"eta": 0.004, "epsilon": 0.1}, m=m)
    chances, steps = map(np.array, zip(*estimates(agent, naive, FBWF, rewards), strict=True))
    assert steps.min() >= 0
    assert steps.max() <= 5 / 0.1
    assert chances @ steps == pytest.approx(rewards, abs=1e-10)
    second_moment = chances @ steps**2 @ naive.marginals()
    assert second_moment <= m * 5 + 1e-9
    if rewards.min() == 1:
        assert second_moment == pytest.approx(m * 5)


@pytest.mark.parametrize("m", [1, 2, 4])
@pytest.mark.parametrize("env_id", [env_id for name, env_id in DISTINCT if name == "adaptive"])
def test_the_scores_of_adaptive_vanish_at_the_true_leads(env_id, m, interpreted):
    """That holds whatever the baseline, and each score falls with its lead by the evidence."""
    agent, naive = trained("adaptive", env_id, BOLD["adaptive"], m=m, rounds=13)
    while agent.state.batch.evidence.any():
        agent.update(next(outcomes(env_id, np.arange(m), REWARDS, **game_options(env_id)))[1], 0.0)
    agent.state.tally[0]["ends"] = np.inf
    naive.x = agent.marginals()

    def expected(leads):
        agent.state.belief.leads[:], means = leads, 0
        for chance, twin in taught(agent, naive, env_id, REWARDS):
            close_batch(twin.state.batch, naive.x, m, 1, 99)
            means += chance * np.array([twin.state.batch.scores, twin.state.batch.evidence])
        return means

    scores, evidence = expected(REWARDS - 0.3)
    assert scores == pytest.approx(0, abs=1e-9)
    for arm, step in enumerate(np.eye(5)):
        assert expected(REWARDS - 0.3 - step)[0][arm] == pytest.approx(evidence[arm], abs=1e-9)


@pytest.mark.parametrize("env_id", [SEMI, FBWF])
def test_adaptive_follows_the_naive_agent_through_a_change(env_id):
    change = {"adversary": "blocks", "adversary_kwargs": {"gap": 0.8}, "horizon": 1500}
    agent, naive = trained("adaptive", env_id, BOLD["adaptive"], rounds=1500, **change)
    assert naive.alarms > 0
    assert agent.marginals() == pytest.approx(naive.x, abs=1e-6)


def test_tsallis_w_estimates_the_softmax_weights_of_binary_rewards(interpreted):
    rewards, eta = np.array([1.0, 0, 0, 1, 1]), 0.01
    problem = problem_of(SOFTMAX, 5, 3)
    agent = mset_agents.make("tsallis-w", problem, eta=eta, binary_rewards=True)
    steps = estimates(agent, naive_agents.Uniform(problem), SOFTMAX, rewards)
    mean = sum(chance * step for chance, step in steps)
    assert np.diff(mean) == pytest.approx(np.diff(np.exp(2 * (rewards - 1))), abs=1e-8)


@pytest.mark.parametrize("rewards", [REWARDS, np.ones(5), np.zeros(5)])
@pytest.mark.parametrize(
    ("naive", "env_id", "most"),
    [(naive_agents.TsallisL, LOSER, 3), (naive_agents.TsallisW, NO_PURCHASE, 3.7)],
)
def test_the_second_moments_that_the_bounds_rest_on(naive, env_id, most, rewards):
    naive, moments = naive(problem_of(env_id, 5, 3, **game_options(env_id))), 0
    naive.x = np.array([0.9, 0.1, 0.7, 0.35, 0.95])
    for chance, played in zip(naive.chances(), naive.sets, strict=True):
        for luck, seen in outcomes(env_id, np.flatnonzero(played), rewards, **game_options(env_id)):
            moments += chance * luck * ((naive.credits(seen) - (env_id == LOSER)) / naive.x) ** 2
    assert np.all(moments * naive.x <= most + 1e-9)
    if np.all(rewards == (env_id != LOSER)):
        assert moments * naive.x == pytest.approx(most)
