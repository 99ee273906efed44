"""Agents refuse bad options, sizes past their limits, and games that they would misread."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import mset_agents
import mset_gym
from agent_cases import (
    CASCADE,
    LOSER,
    MAX,
    MEAN_RANKING,
    MNL,
    NO_PURCHASE,
    RANKING,
    SOFTMAX,
    numbers_in,
    play,
    problem_of,
)
from mset_gym import GAMES, parts
from playing import FBWF, FULL, RANDOM_ARM, WINNER, WINNER_UTILITY

SQUARED = parts.Attraction(lambda rewards: rewards**2, no_purchase=1.0)
WEAKEST = parts.SetUtility(lambda arms, rewards: rewards.min())
MNL_AGENTS = ("mnl-ucb", "mnl-thompson", "inf")
MAX_AGENTS = ("mse3", "set-ucbv", "inf")
CASCADE_AGENTS = ("cascade-ucb1", "cascade-kl-ucb", "cascade-thompson", "mse3", "inf")


def changed(env_id, **changes):
    return replace(GAMES[env_id], name="Changed", **changes)


@pytest.mark.parametrize(
    ("name", "env_id", "options", "message"),
    [
        ("osmaw", FBWF, {}, "Did you mean 'osma-w'"),
        ("osma-w", FBWF, {"epsilom": 0.1}, "Did you mean 'epsilon'"),
        ("osma-w", FBWF, {"epsilon": 2}, "epsilon must be"),
        ("exp2", FBWF, {"gamma": 0}, "gamma must be"),
        ("tsallis-w", FBWF, {"alpha": 0.5}, "alpha must be"),
        ("tsallis-w", SOFTMAX, {}, "binary_rewards=True"),
        ("tsallis-w", SOFTMAX, {"binary_rewards": "yes"}, "binary_rewards must be"),
        ("adaptive", FBWF, {"tracking": "no"}, "tracking must be"),
        ("uniform", FBWF, {"seed": -1}, "seed must be"),
        ("mnl-thompson", MNL, {"correlated": "no"}, "correlated must be"),
        ("cascade-ucb1", CASCADE, {"order": "worst"}, "Did you mean 'worst-first'"),
    ],
)
def test_mistakes_are_named(name, env_id, options, message):
    with pytest.raises(ValueError, match=message):
        mset_agents.make(name, problem_of(env_id), **options)


def test_an_env_is_not_a_problem():
    with pytest.raises(ValueError, match=r"env\.unwrapped\.problem"):
        mset_agents.make("uniform", gym.make(FBWF))


@pytest.mark.parametrize(
    ("name", "env_id", "n_arms", "m"),
    [
        ("exp2", FULL, 1001, 3),
        ("thompson", FULL, 3001, 3),
        ("k-metaplayer", RANDOM_ARM, 100_000, 60_000),
        ("luce-thompson", RANKING, 1001, 3),
        ("maxmin-ucb", MEAN_RANKING, 1001, 3),
        ("set-ucbv", MAX, 1000, 3),
        ("inf", WINNER, 1000, 3),
        ("inf", MNL, 23, 22),  # no one size is too many
    ],
)
def test_sizes_past_a_limit(name, env_id, n_arms, m):
    with pytest.raises(ValueError, match="past the limit"):
        mset_agents.make(name, problem_of(env_id, n_arms, m))


@pytest.mark.parametrize(
    ("names", "env_id", "changes"),
    [
        (MNL_AGENTS, MNL, {"choice": SQUARED}),
        (MNL_AGENTS, MNL, {"choice": parts.Greatest()}),
        (MNL_AGENTS, MNL, {"utility": parts.Max()}),
        (MNL_AGENTS, MNL, {"utility": parts.Sum()}),
        (MNL_AGENTS, MNL, {"feedback": ["chosen_reward"], "reward": None}),
        (MNL_AGENTS[:2], MNL, {"actions": parts.Exactly}),
        (MAX_AGENTS, MAX, {"choice": parts.Proportional()}),
        (MAX_AGENTS, MAX, {"choice": parts.NoPurchase()}),
        (MAX_AGENTS, MAX, {"utility": WEAKEST}),
        (MAX_AGENTS, MAX, {"utility": parts.AnyClick()}),
        (MAX_AGENTS, MAX, {"feedback": ["chosen"], "reward": None}),
        (["mse3"], MAX, {"actions": parts.Exactly}),
        (CASCADE_AGENTS, CASCADE, {"utility": parts.Max()}),
        (CASCADE_AGENTS, CASCADE, {"utility": WEAKEST}),
        (["tsallis-l"], LOSER, {"utility": WEAKEST}),
        (["tsallis-l", "adaptive"], LOSER, {"actions": parts.AtMost}),
        (["tsallis-w"], NO_PURCHASE, {"choice": SQUARED}),
        (["luce-thompson"], RANKING, {"utility": WEAKEST}),
        (["maxmin-ucb"], MEAN_RANKING, {"utility": parts.Sum()}),
        (["inf"], WINNER, {"actions": parts.AtMost}),
        (["inf"], WINNER_UTILITY, {"utility": WEAKEST}),
    ],
)
def test_a_game_that_differs_in_one_part_that_matters(names, env_id, changes):
    for name in names:
        mset_agents.make(name, problem_of(env_id))
        with pytest.raises(ValueError, match="It fits: MSet-"):
            mset_agents.make(name, problem_of(changed(env_id, **changes)))


def test_binary_rewards_opens_no_law_but_the_softmax():
    problem = problem_of(changed(SOFTMAX, choice=SQUARED))
    with pytest.raises(ValueError, match="is by Attraction"):
        mset_agents.make("tsallis-w", problem, binary_rewards=True)


def plays_of(name, game, **env_options):
    return play(name, game, n_arms=5, m=2, horizon=80, **env_options)[1].tolist()


@pytest.mark.parametrize("choice", [SQUARED, parts.Softmax(), parts.Greatest()])
def test_adaptive_reads_the_total_alone_beside_a_draw_of_another_law(choice, interpreted):
    assert plays_of("adaptive", changed(NO_PURCHASE, choice=choice)) == plays_of("adaptive", FULL)
    assert plays_of("adaptive", NO_PURCHASE) != plays_of("adaptive", FULL)


@pytest.mark.parametrize(
    ("name", "env_id"),
    [("inf", MNL), ("inf", MAX), ("inf", CASCADE), ("mse3", MAX), ("mse3", CASCADE)],
)
def test_a_payoff_depends_on_neither_the_reward_nor_further_keys(name, env_id, interpreted):
    keys = sorted({*GAMES[env_id].signals, "chosen", "chosen_reward", "total"})
    game = changed(env_id, feedback=keys, reward="total")
    assert plays_of(name, game) == plays_of(name, env_id)


def test_an_agent_built_for_other_known_options_is_refused():
    def stale(problem, seed):
        return mset_agents.make("tsallis-w", replace(problem, options={"no_purchase": 5.0}), seed)

    with pytest.raises(mset_gym.AgentError, match="built for options"):
        mset_gym.compare({"a": (NO_PURCHASE, stale)}, seeds=1, horizon=5, workers=1, regrets=[])


@pytest.mark.parametrize("no_purchase", [5e-324, 1e-9, 1e9, 1e308])
@pytest.mark.parametrize(
    ("name", "env_id", "options"),
    [
        ("tsallis-w", NO_PURCHASE, {}),
        ("adaptive", NO_PURCHASE, {}),
        ("mnl-ucb", MNL, {}),
        ("mnl-thompson", MNL, {}),
        ("mnl-thompson", MNL, {"correlated": True}),
    ],
)
def test_any_no_purchase_weight_is_survived(name, env_id, options, no_purchase):
    agent, plays = play(name, env_id, options, horizon=500, no_purchase=no_purchase)
    assert not np.isnan(numbers_in(agent.state)).any()
    assert plays.sum() >= 10
