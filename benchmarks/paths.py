"""The slower paths that users take: their own rewards, wrappers, probes and searches for a set."""

from functools import partial

import gymnasium as gym
import numpy as np

import mset_gym
from timing import FBWF, compared_round, step, unless_refused

SIZES = [(12, 3), (26, 4), (700, 7)]
HORIZON = 20_000


class Waves(mset_gym.Adversary):
    def means(self, n_arms, rounds):
        return 0.5 + 0.3 * np.sin(rounds[:, None] / 1_000 + np.arange(n_arms))

    def rewards(self, n_arms, rng, rounds):
        return rng.random((len(rounds), n_arms)) < self.means(n_arms, rounds)


def rows(c):
    """Rows of interface, subject, and CartPole steps at each size: NaN if it is refused."""

    def row(interface, subject, measure, **options):
        measure = partial(measure, **options)
        return interface, subject, *(unless_refused(measure, *size) / c for size in SIZES)

    def on_table(measure, n_arms, **options):
        table = mset_gym.Table(np.random.default_rng(0).random((HORIZON, n_arms)))
        return measure(adversary=table, **options)

    osma_w = partial(compared_round, FBWF, "osma-w", seeds=2, horizon=HORIZON, repeats=1)
    for regrets in ([], ["static"], ["pseudo"], ["dynamic"]):
        yield row("`compare`", f"regrets={regrets}", osma_w, regrets=regrets, adversary="blocks")
    yield row("`compare`", "a table", partial(on_table, osma_w))
    yield row("`compare`", "a NumPy adversary", osma_w, adversary=Waves())
    yield row("`compare`", "a NumPy adversary, regrets=[]", osma_w, adversary=Waves(), regrets=[])
    yield row("`compare`", "200 probes of the marginals", osma_w, probes={"x": "marginals"})
    for env_id in ("MSet-Max-v0", "MSet-Cascade-v0", "MSet-MNL-v0"):
        uniform = partial(compared_round, env_id, "uniform", horizon=HORIZON, repeats=1)
        yield row("`compare`", env_id, uniform)
        yield row("`compare`", f"{env_id}, a search in every round", uniform, adversary="uniform")
    yield row("`step`", "a table", partial(on_table, partial(step, FBWF)))
    yield row("`step`", "a NumPy adversary", partial(step, FBWF), adversary=Waves())
    for wrapper in (mset_gym.TopM, mset_gym.DiscreteSets, gym.wrappers.FlattenObservation):
        yield row("`step`", wrapper.__name__, partial(step, FBWF), wrapper=wrapper)
    yield row("`step`", "TopM on the cascade", partial(step, "MSet-Cascade-v0", mset_gym.TopM))


def peer_rows(c):
    """Rows of SARDINE's slate envs and their CartPole steps, if `sardine-rec` is installed."""
    try:
        import sardine  # noqa: F401
    except ImportError:
        return
    for name in ("SlateTopK-Bored", "SlateRerank-Static", "SingleItem-Static"):
        yield name, step(f"sardine/{name}-v0") / c
