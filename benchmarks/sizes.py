"""Every env and agent through every interface, from small sizes to large."""

import tempfile
from functools import partial

import mset_agents
import mset_gym
from mset_gym.game.problem import Needs
from peers import mabwiser_round, numpy_round
from timing import FBWF, compared_round, python, step, stepped_round, unless_refused, vector_step

SIZES = [(10, 4), (100, 50), (1000, 10), (100_000, 10), (100_000, 50_000)]


def reference_agents():
    """Each one's name, class and an id that it fits."""
    for name, agent in mset_agents.AGENTS.items():
        fitting = Needs.of(agent).ids()
        yield name, agent, FBWF if FBWF in fitting else fitting[0]


def rows(c):
    """Rows of interface, subject, and CartPole steps at each size: NaN if it is refused."""

    def row(interface, subject, measure):
        return interface, subject, *(unless_refused(measure, *size) / c for size in SIZES)

    def batched(env_id, n_arms, m):
        return vector_step(env_id, min(1024, 1_000_000 // n_arms), n_arms=n_arms, m=m)

    for env_id in mset_gym.GAMES:
        yield row("`gym.make`", env_id, partial(step, env_id))
    for env_id in mset_gym.GAMES:
        yield row("`make_vec`", env_id, partial(batched, env_id))
    for name, agent, env_id in reference_agents():
        yield row("`act`/`update`", name, partial(stepped_round, env_id, agent))
    for name, _, env_id in reference_agents():
        yield row("`compare`", name, partial(compared_round, env_id, name))
    yield row("peer", "plain NumPy OSMA-W", numpy_round)
    yield row("peer", "MABWiser Thompson", mabwiser_round)


def command_rows(c):
    """Rows of agent, K, m, T, and the CPU time of `mset compare` with a cold and a warm cache."""
    cases = [(name, 10, 4, 50_000) for name in ("osma-w", "adaptive", "exp2")]
    cases += [("osma-w", n_arms, m, min(50_000, 10**8 // n_arms)) for n_arms, m in SIZES[3:]]
    for name, n_arms, m, horizon in cases:
        command = (
            "-m",
            "mset_gym",
            "compare",
            name,
            "-K",
            n_arms,
            "-m",
            m,
            "-T",
            horizon,
            "--seeds",
            1,
        )
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (python(*command, cache=cache)[0] for _ in range(2))
        yield name, n_arms, m, horizon, cold, warm, round(cold / c), round(warm / c)
