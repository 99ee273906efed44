from copy import deepcopy

import numpy as np
import pytest
from scipy import stats

import mset_agents
from agent_cases import outcomes, play, problem_of, started, step_through
from exact_families import ROWS
from mset_gym import parts
from mset_gym.game.setup import Setup
from plain_python import interpreting
from playing import FBWF, FULL, RANDOM_ARM, SEMI

REWARDS = np.array([0.9, 0.1, 0.35, 1.0, 0.6])


def posterior_draws(agent, count):
    draws = []
    for _ in range(count):
        action = agent.act()
        draws.append(agent.state.scores.copy())
    assert draws[-1][action == 1].min() > draws[-1][action == 0].max()
    return np.array(draws)


def regression(rounds, draw, m):
    """The posterior's precision and mean after these rounds, with the noise found around `draw`."""
    n_arms, levels, contrasts = len(draw), [], []
    for seen in rounds:
        a, total = seen["played"].astype(float), seen["total"].item()
        if size := a.sum():
            levels.append((a[None] / size**0.5, [total / size**0.5], 1))
        if size and "winner" in seen:
            contrast = total * (np.eye(n_arms)[seen["winner"]] - a / size)
            contrasts.append((np.diag(a) - np.outer(a, a) / size, contrast, size - 1))
    precision, information = 4 * np.eye(n_arms), np.full(n_arms, 2.0)
    for equations, imagined in (levels, 1 / 4), (contrasts, m / 4):
        squares = sum(np.sum((values - rows @ draw) ** 2) for rows, values, _ in equations)
        noise = (imagined + squares) / (1 + sum(freedom for *_, freedom in equations))
        for rows, values, _ in equations:
            precision += rows.T @ rows / noise
            information += rows.T @ values / noise
    return precision, np.linalg.solve(precision, information)


def observed(env_id, played, rng):
    chances, seen = zip(*outcomes(env_id, np.flatnonzero(played), REWARDS), strict=True)
    return seen[rng.choice(len(seen), p=chances)]


@pytest.mark.parametrize("env_id", [FULL, FBWF])
def test_the_gaussian_posterior_is_that_of_linear_regression(env_id):
    agent, rng = mset_agents.make("thompson", problem_of(env_id, m=3), 0), np.random.default_rng(0)
    rounds = []
    with interpreting():
        for _ in range(20):
            rounds.append(observed(env_id, agent.act(), rng))
            agent.update(rounds[-1], 0.0)
    precision, mean = regression(rounds, agent.state.scores, 3)
    whitened = (posterior_draws(deepcopy(agent), 20_000) - mean) @ np.linalg.cholesky(precision)
    assert np.cov(whitened.T) == pytest.approx(np.eye(5), abs=0.05)
    assert stats.kstest(whitened.ravel(), "norm").pvalue > 1e-4


def test_the_gaussian_posterior_weighs_a_set_by_its_own_size(interpreted):
    agent = mset_agents.make("thompson", Setup(FBWF, actions=parts.Listed(ROWS)).problem, 0)
    rounds = [
        {"played": a, "total": 0.3 * a.sum(), "winner": a.argmax() if a.any() else 4}
        for a in np.array(ROWS)
    ]
    agent.act()
    for seen in rounds:
        agent.update(seen, 0.0)
    _, mean = regression(rounds, agent.state.scores, agent.problem.m)
    assert agent.state.gaussian.means == pytest.approx(mean, rel=1e-9)


def test_the_gaussian_posterior_is_factored_once_in_a_quarter_of_k_rounds(interpreted):
    env, agent = started("thompson", FBWF, n_arms=20, m=3)
    means = [agent.state.gaussian.means.copy()]
    for _ in range(15):
        step_through(env, agent, 1)
        means.append(agent.state.gaussian.means.copy())
    assert (np.flatnonzero(np.diff(means, axis=0).any(1)) + 1).tolist() == [5, 10, 15]


@pytest.mark.parametrize("rate", [0.01, 0.5])
def test_the_gaussian_posterior_is_as_wide_as_the_noise(rate):
    clicks = {"adversary": "sparse", "adversary_kwargs": {"level": rate, "gap": 0}}
    agent, plays = play("thompson", FULL, n_arms=3, m=1, horizon=60_000, **clicks)
    errors = np.sqrt(rate * (1 - rate) / plays)
    assert posterior_draws(agent, 4000).std(0) == pytest.approx(errors, rel=0.12)


@pytest.mark.parametrize(("env_id", "seen_a_round"), [(SEMI, 2), (RANDOM_ARM, 1)])
def test_rewards_are_rounded_without_bias_into_beta_posteriors(env_id, seen_a_round):
    agent, _ = play("thompson", env_id, m=2, adversary=np.tile(REWARDS, (5000, 1)))
    wins, losses, _ = agent.state.beta
    assert (wins + losses - 2).sum() == 5000 * seen_a_round
    low, high = stats.binom.interval(1 - 1e-5, wins + losses - 2, REWARDS)
    assert np.all((low <= wins - 1) & (wins - 1 <= high))
    for draws, a, b in zip(posterior_draws(agent, 20_000).T, wins, losses, strict=True):
        assert stats.kstest(draws, stats.beta(a, b).cdf).pvalue > 1e-4
