"""The bank's artificial tables. Each function draws a table of so many rounds and arms."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from mset_gym.arrays import Floats


def _coins(rng: Generator, rounds: int, chances: Floats) -> Floats:
    return (rng.random((rounds, chances.shape[-1])) < chances).astype(np.float64)


def progress(rounds: int) -> Floats:
    return np.arange(rounds)[:, None] / rounds


def few_arms(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, rng.permutation(np.linspace(0.3, 0.6, n_arms)))


def most_arms(rng: Generator, rounds: int, n_arms: int) -> Floats:
    means = rng.permutation(np.linspace(0.35, 0.65, n_arms))
    return rng.beta(6 * means, 6 * (1 - means), (rounds, n_arms))


def uptime(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, 1 - rng.permutation(np.geomspace(0.002, 0.1, n_arms)))


def ratings(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return rng.binomial(4, rng.beta(18, 2, n_arms), (rounds, n_arms)) / 4


def revenue(rng: Generator, rounds: int, n_arms: int) -> Floats:
    prices = rng.lognormal(rng.normal(-3, 0.5, n_arms), 1, (rounds, n_arms))
    return _coins(rng, rounds, rng.beta(3, 20, n_arms)) * np.minimum(prices, 1)


def payouts(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return np.minimum(rng.uniform(0.004, 0.016, n_arms) * rng.pareto(1.3, (rounds, n_arms)), 1)


def seasons(rng: Generator, rounds: int, n_arms: int) -> Floats:
    demand = 1 + 0.8 * np.sin(2 * np.pi * 7 * progress(rounds))
    return _coins(rng, rounds, demand * rng.uniform(0.15, 0.45, n_arms))


def factors(rng: Generator, rounds: int, n_arms: int) -> Floats:
    common = rng.normal(size=(rounds, 3)) @ rng.normal(0.3, 0.5, (3, n_arms))
    return expit(rng.normal(0, 0.4, n_arms) + common + rng.normal(0, 0.3, (rounds, n_arms)))


def tastes(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, rng.beta(0.5, 5, (6, n_arms))[rng.integers(6, size=rounds)])


def drift(rng: Generator, rounds: int, n_arms: int) -> Floats:
    walks = rng.normal(0, rounds**-0.5, (rounds, n_arms)).cumsum(0)
    return _coins(rng, rounds, expit(rng.normal(-0.5, 0.5, n_arms) + walks))


def launches(rng: Generator, rounds: int, n_arms: int) -> Floats:
    age = progress(rounds) - rng.uniform(-0.3, 0.9, n_arms)
    novelty = (age > 0) * rng.uniform(0.05, 0.2, n_arms) * np.exp(-np.abs(age) / 0.3)
    return _coins(rng, rounds, 0.01 + novelty)


def switches(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, rng.beta(2, 5, (5, n_arms))[np.arange(rounds) * 5 // rounds])


def rotation(rng: Generator, rounds: int, n_arms: int) -> Floats:
    waves = np.sin(2 * np.pi * (2 * progress(rounds) + rng.random(n_arms)))
    return _coins(rng, rounds, rng.uniform(0.3, 0.5, n_arms) + 0.15 * waves)


def long_tail(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, 0.2 * (1 + rng.permutation(n_arms)) ** -0.8)


def deliveries(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, rng.beta(40, 2, n_arms))


def yields(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return rng.beta(rng.uniform(8, 20, n_arms), 1, (rounds, n_arms))


def baskets(rng: Generator, rounds: int, n_arms: int) -> Floats:
    medians, spreads = rng.normal(-4.5, 0.3, n_arms), rng.uniform(0.5, 1.6, n_arms)
    return np.minimum(rng.lognormal(medians, spreads, (rounds, n_arms)), 1)


def jackpots(rng: Generator, rounds: int, n_arms: int) -> Floats:
    small = rng.uniform(0, 0.04, n_arms) * rng.random((rounds, n_arms))
    return np.maximum(small, _coins(rng, rounds, rng.beta(1, 100, n_arms)))


def weeks(rng: Generator, rounds: int, n_arms: int) -> Floats:
    demand = np.array([1, 1, 1, 1.2, 1.6, 3, 2])[np.arange(rounds) // 100 % 7, None]
    return np.minimum(rng.poisson(demand * rng.gamma(8, 0.2, n_arms)) / 15, 1)


def clusters(rng: Generator, rounds: int, n_arms: int) -> Floats:
    shared = rng.random((rounds, 6))[:, rng.integers(6, size=n_arms)]
    return (shared < rng.uniform(0.2, 0.5, n_arms)).astype(np.float64)


def market_shares(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return rng.dirichlet(rng.uniform(0.5, 1, n_arms), rounds)


def coins(rng: Generator, rounds: int, n_arms: int) -> Floats:
    return _coins(rng, rounds, rng.uniform(0.2, 0.8, n_arms))


def trends(rng: Generator, rounds: int, n_arms: int) -> Floats:
    first, last = rng.uniform(0.2, 0.6, (2, n_arms))
    return _coins(rng, rounds, first + (last - first) * progress(rounds))


def outages(rng: Generator, rounds: int, n_arms: int) -> Floats:
    is_up = (rng.random((8, n_arms)) < 0.75)[np.arange(rounds) * 8 // rounds]
    return _coins(rng, rounds, np.where(is_up, rng.uniform(0.6, 0.9, n_arms), 0.1))


def fashions(rng: Generator, rounds: int, n_arms: int) -> Floats:
    nearness = np.exp(-(((progress(rounds) - rng.random(n_arms)) / 0.2) ** 2))
    return _coins(rng, rounds, rng.beta(2, 40, n_arms) * (0.3 + nearness))


def relaunch(rng: Generator, rounds: int, n_arms: int) -> Floats:
    means = rng.beta(6, 12, (2, n_arms))[np.arange(rounds) * 2 // rounds]
    return rng.beta(3 * means, 3 * (1 - means))
