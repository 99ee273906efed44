"""`marginals()` against how often `act` plays each arm."""

import numpy as np
import pytest
from scipy.stats import binomtest

import mset_agents
import mset_gym
from agent_cases import DISTINCT, numbers_in, started, step_through
from mset_gym import AgentError, parts
from playing import FBWF, SEMI, RandomSets, bits

DRAWS = 20_000
KNOWING = [case for case in DISTINCT if hasattr(mset_agents.AGENTS[case[0]], "marginals")]
UNKNOWN = {("mse3", "MSet-Cascade-v0")}


def assert_as_played(agent):
    chances, counts = agent.marginals(), np.zeros(agent.problem.n_arms, int)
    for _ in range(DRAWS):
        action = agent.act(None)
        counts += bits(action, len(counts)) if agent.problem.actions.is_ordered else action
    assert chances.dtype == np.float64
    assert -1e-12 <= chances.min() <= chances.max() <= 1 + 1e-12
    for count, chance in zip(counts, chances.clip(0, 1), strict=True):
        assert binomtest(count, DRAWS, chance).pvalue > 1e-6


@pytest.mark.parametrize(("name", "env_id"), sorted(set(KNOWING) - UNKNOWN))
def test_marginals_are_the_frequencies_of_act_and_asking_changes_nothing(name, env_id):
    (env, agent), (its_env, twin) = (
        started(name, env_id, n_arms=7, m=3, horizon=400) for _ in "ab"
    )
    for rounds in (1, 300):
        for _ in range(rounds):
            agent.marginals()[:] = 0
            step_through(env, agent, 1)
        step_through(its_env, twin, rounds)
        np.testing.assert_array_equal(agent.marginals(), twin.marginals())
        assert_as_played(agent)
        assert_as_played(twin)
    np.testing.assert_array_equal(numbers_in(agent.state), numbers_in(twin.state))


def test_uniform_play_on_a_constrained_family():
    _, agent = started("uniform", FBWF, actions=parts.Groups([2, 4]))
    np.testing.assert_allclose(agent.marginals(), [1 / 2] * 2 + [1 / 4] * 4)


def test_an_agent_has_no_marginals_where_it_does_not_know_them():
    cases = [
        *((*case, {}) for case in UNKNOWN),
        ("comb-ucb", SEMI, {"actions": parts.Groups([2, 4])}),
    ]
    for name, env_id, options in cases:
        assert not hasattr(started(name, env_id, **options)[1], "marginals")


@pytest.mark.parametrize(
    ("chances", "message"),
    [
        ([0.4] * 10, None),
        ([0.1] * 10, "add up to the expected size of a set"),
        ([0.4] * 9, "must give 10 chances"),
        ([0] + [4 / 9] * 9, "gave arm 0 the chance 0, but act"),
        ([0.7] * 5 + [0.1] * 5, r"should have been played about \d+ times"),
        ("high", r"In round 1, marginals\(\) raised ValueError"),
    ],
)
def test_an_outside_agents_marginals_are_checked(chances, message):
    class Claiming(RandomSets):
        def marginals(self):
            return chances

    if message is None:
        assert mset_gym.check_agent(Claiming) is None
    else:
        with pytest.raises(AgentError, match=message):
            mset_gym.check_agent(Claiming)
