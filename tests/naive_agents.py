"""Each agent as its formulas read, over a list of all sets: the oracle for the fast kernels."""

import itertools
import math

import numpy as np
from scipy.optimize import brentq


def root(function, low=-1e7, high=1e7):
    return brentq(function, low, high, xtol=1e-14, rtol=1e-15, maxiter=1000)


def all_sets(n_arms, m):
    """A row of 0s and 1s for each set, in lexicographic order."""
    return np.array([np.isin(range(n_arms), s) for s in itertools.combinations(range(n_arms), m)])


def systematic(x, sets):
    """The probability of each set when a comb with a uniform offset is laid over x."""
    ends = np.cumsum(x)
    cuts = np.unique([0, 1, *ends % 1])
    chances = np.zeros(len(sets))
    for low, high in itertools.pairwise(cuts):
        taken = np.diff(np.floor(np.append(0, ends) - (low + high) / 2))
        chances[(sets == taken).all(1)] += high - low
    return chances


def layered(x, sets):
    """Peel off the uniform distribution over the sets that still can be played, again and again."""
    to_play, left, chances = x.copy(), 1.0, np.zeros(len(sets))
    while left > 1e-9:
        is_sure, is_spent = to_play > left - 1e-10, to_play < 1e-10
        allowed = sets[:, is_sure].all(1) & ~sets[:, is_spent].any(1)
        f, free = sets[allowed].mean(0), ~(is_sure | is_spent)
        weight = min([left, *to_play[free] / f[free], *(left - to_play[free]) / (1 - f[free])])
        chances += weight * allowed / allowed.sum()
        to_play, left = to_play - weight * f, left - weight
    return chances


class Naive:
    """`chances()` gives each set's probability, and `update` takes an observation."""

    no_purchase = 0

    def __init__(self, problem, **options):
        self.n_arms, self.m, self.horizon = problem.n_arms, problem.m, problem.horizon
        self.sets = all_sets(self.n_arms, self.m).astype(float)
        self.x = np.full(self.n_arms, self.m / self.n_arms)
        self.scores = np.zeros(self.n_arms)
        self.t = 0
        self.problem = problem
        vars(self).update(problem.options, **options)

    def chances(self):
        return systematic(self.x, self.sets)

    def marginals(self):
        return self.chances() @ self.sets

    def moments(self):
        return self.sets.T * self.chances() @ self.sets

    def project(self, link, duals):
        self.x = link(duals + root(lambda shift: link(duals + shift).sum() - self.m))

    def entropic_step(self, step):
        self.project(lambda duals: np.exp(np.minimum(duals, 0)), np.log(self.x) + step)

    def winner_estimate(self, seen):
        return self.credits(seen) / self.marginals()

    def credits(self, seen):
        """For each played arm, what has its reward as its mean. None if the draw gives nothing."""
        arms, total = np.arange(self.n_arms), seen["total"].item()
        if "loser" in seen:
            return 1 - (self.m - total) * (arms == seen["loser"])
        if "winner" in seen or self.no_purchase:
            return (total + self.no_purchase) * (arms == seen.get("winner", seen.get("chosen")))
        return None

    def exponential_weights(self):
        totals = self.sets @ self.scores
        weights = np.exp(totals - totals.max())
        return weights / weights.sum()


class Uniform(Naive):
    def chances(self):
        return np.full(len(self.sets), 1 / len(self.sets))

    def update(self, seen):
        pass


class OsmaW(Naive):
    def chances(self):
        return (1 - self.epsilon) * super().chances() + self.epsilon / len(self.sets)

    def update(self, seen):
        self.entropic_step(self.eta * self.winner_estimate(seen))


class Osma(Naive):
    def update(self, seen):
        self.entropic_step(-self.eta * seen["played"] * (1 - seen["rewards"]) / self.x)


class Exp2(Naive):
    def chances(self):
        return (1 - self.gamma) * self.exponential_weights() + self.gamma / len(self.sets)

    def update(self, seen):
        self.scores += self.eta * np.linalg.solve(self.moments(), seen["played"] * seen["total"])


class KMetaplayer(Naive):
    chances = Naive.exponential_weights

    def update(self, seen):
        arm, loss = seen["sampled_arm"], 1 - seen["sampled_reward"].item()
        self.scores[arm] -= self.eta * self.m * loss / self.marginals()[arm]


class Inf(Naive):
    def __init__(self, problem, **options):
        super().__init__(problem, **options)
        if problem.utility == "revenue":
            self.sets = np.vstack([all_sets(self.n_arms, n + 1) for n in range(self.m)]) * 1.0
        self.gains = np.zeros(len(self.sets))

    def chances(self):
        def given(level):
            return (self.eta / (level - self.gains)) ** 2 + self.gamma / len(self.sets)

        return given(root(lambda level: given(level).sum() - 1, self.gains.max() + self.eta / 2))

    def update(self, seen):
        is_played = (self.sets == seen["played"]).all(1)
        self.gains += is_played * self.payoff(seen) / self.chances()

    def payoff(self, seen):
        if self.problem.utility == "revenue":
            return [*self.revenues, 0][seen["chosen"]]
        if "click" in seen:
            return seen["click"] < self.n_arms
        return seen.get("winner_reward", seen.get("chosen_reward"))


class TsallisW(Naive):
    def update(self, seen):
        duals = self.eta * self.winner_estimate(seen) - self.x**-0.5
        self.project(lambda duals: np.clip(np.minimum(duals, -1) ** -2, self.alpha, 1), duals)


class TsallisL(Naive):
    def update(self, seen):
        duals = self.eta * (self.credits(seen) - 1) / self.x - self.x**-0.5
        self.project(lambda duals: np.minimum(duals, -1) ** -2, duals)


class Hybrid(Naive):
    def update(self, seen):
        self.t += 1
        self.scores -= 2 * seen["played"] * (1 - seen["rewards"]) / self.x

        def link(duals):
            low, high = np.zeros(self.n_arms), np.full(self.n_arms, 1 - 1e-15)
            for _ in range(50):
                x = (low + high) / 2
                is_low = -0.5 / np.sqrt(x) - self.gamma * (np.log1p(-x) + 1) < duals
                low, high = np.where(is_low, x, low), np.where(is_low, high, x)
            return x

        self.project(link, self.boldness * self.scores / math.sqrt(self.t + 1))


class CombUCB(Naive):
    plays = 0 * np.ones(1)

    def chances(self):
        plays = np.maximum(self.plays, 1)
        bounds = self.scores / plays + np.sqrt(1.5 * math.log(max(self.t, 1)) / plays)
        totals = self.sets @ np.where(self.plays > 0, bounds, 100)
        return np.isclose(totals, totals.max()) / np.isclose(totals, totals.max()).sum()

    def update(self, seen):
        self.t += 1
        self.plays = self.plays + seen["played"]
        self.scores += seen["rewards"]


class Adaptive(Naive):
    """It solves for each round's estimate at once, where the kernels solve for a batch's sum."""

    tracking, batch = False, ()
    kappa, level_noise, contrast_noise = 1, 1e-30, 1e-30
    baseline = variation = peak = evidence = 0

    def chances(self):
        return layered(self.x, self.sets)

    def estimate(self, seen):
        """The estimate of the forecast's errors, the excess, and the contrasts."""
        a, m, leads = seen["played"], self.m, self.scores
        if "sampled_arm" in seen:
            arm = seen["sampled_arm"]
            excess = seen["sampled_reward"].item() - leads[arm] - self.baseline
            return np.eye(self.n_arms)[arm] * m * excess / self.x, excess, 0
        total = seen["rewards"].sum() if "rewards" in seen else seen["total"].item()
        excess = (total - a @ leads) / m - self.baseline
        credits = seen["rewards"] if "rewards" in seen else self.credits(seen)
        if credits is None:
            return np.linalg.solve(self.moments(), a * m * excess), excess, 0
        contrasts = a * (credits - leads - a @ (credits - leads) / m)
        matrix = np.diag(self.x) + (self.kappa - 1) * self.moments() / m
        return np.linalg.solve(matrix, contrasts + self.kappa * excess * a), excess, contrasts

    def update(self, seen):
        estimate, excess, contrasts = self.estimate(seen)
        self.t += 1
        self.baseline += max(1 / self.t, 0.025) * excess
        if self.t == 1:
            return
        self.level_noise += self.m * excess**2
        self.contrast_noise += np.sum(np.square(contrasts)) / max(self.m - 1, 1)
        self.batch = (*self.batch, estimate)
        before, full = self.t - len(self.batch), max(self.n_arms // self.m, 8)
        if len(self.batch) == np.clip(before // 2, full // 8, full):
            self.kappa = np.clip(self.contrast_noise / self.level_noise, 0.01, 100)
            self.level_noise *= 0.98
            self.contrast_noise *= 0.98
            self.step(sum(self.batch), len(self.batch))
            self.batch = ()

    def step(self, errors, length):
        n_arms, m, x, share = self.n_arms, self.m, self.x, length / self.t
        w, u = x * (1 - x), m * (1 - m / n_arms)
        errors, common = errors - np.average(errors, weights=w), np.average(self.scores, weights=w)
        leads, self.baseline = self.scores - common, self.baseline + common
        self.evidence = np.minimum(self.evidence, 400) + length * w
        self.scores = leads + w * errors / (60 + m + self.evidence)
        self.variation = (1 - share) * self.variation + w**1.5 @ errors**2
        self.peak = max((1 - share) * self.peak, *w * errors**2)
        eta = 1 / math.sqrt(self.variation / (u * self.boldness**2) + self.peak / 1.9**2)

        x = x + (1 if self.tracking else 0.07) * share * (m / n_arms - x)
        duals, steps = (2 * x - 1) / np.sqrt(x * (1 - x)), eta * (errors + 2.4 * length * leads)
        steps = np.where(steps * duals < 0, np.clip(steps, -0.65 / w**0.5, 0.65 / w**0.5), steps)
        floor = self.exploration * math.sqrt(u / (n_arms * self.t))
        floor = min(floor, min(m, n_arms - m) / (2 * n_arms))
        self.project(
            lambda duals: np.clip(0.5 + duals / (2 * np.sqrt(4 + duals**2)), floor, 1 - floor),
            (1 - 0.6 * share) * duals + steps,
        )


class WinnerShare(Adaptive):
    def update(self, seen):
        super().update(seen | {"total": self.m * seen["winner_reward"]})
