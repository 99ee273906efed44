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
    """It keeps a batch's rounds, and works on all arms at once. `order` is that of its sampler."""

    tracking, order, batch = False, slice(None), ()
    baseline = share = level_noise = contrast_noise = bar = alarms = 0
    evidence = sums = trends = wobbles = 0
    prior = 4.5 + 45

    def chances(self):
        return systematic(self.x[self.order], self.sets[:, self.order])

    def update(self, seen):
        a, x = seen["played"], self.x
        if "sampled_arm" in seen:
            a, x = np.eye(self.n_arms)[seen["sampled_arm"]], x / self.m
            total, credits = seen["sampled_reward"].item(), None
        elif "rewards" in seen:
            total, credits = seen["rewards"].sum(), seen["rewards"]
        else:
            total, credits = seen["total"].item(), self.credits(seen)
        level, contrasts = total - a @ (self.scores + self.baseline), 0 * a
        if has_contrasts := credits is not None and self.m > 1:
            errors = a * (credits - self.scores)
            contrasts = a * (errors - (errors.sum() - errors) / (self.m - 1))
        self.t += 1
        self.baseline += max(1 / self.t, 0.035) * level / a.sum()
        if self.t == 1:
            return
        self.level_noise += level**2
        self.contrast_noise += contrasts @ contrasts / self.m
        k = self.share
        score, gain = k * contrasts + (1 - k) * (a - x) * level, k * a + (1 - k) * (a - x) ** 2
        self.batch = (*self.batch, (score, gain))
        if len(self.batch) > 0.12 * math.sqrt((self.t - len(self.batch)) * self.n_arms / self.m):
            precisions = [1 / self.level_noise, 0]
            if has_contrasts:
                precisions[1] = 1 / max(self.contrast_noise, self.level_noise / (100 * self.m))
            self.share, noise = precisions[1] / sum(precisions), 1 / sum(precisions) / (self.t - 1)
            self.believe(*np.sum(self.batch, 0), noise, a.sum(), len(self.batch) / self.t)
            self.decide(noise)
            self.batch = ()

    def believe(self, scores, gains, noise, size, share):
        known, seen = self.evidence + self.prior, self.scores + scores / gains
        evidence, sums = self.evidence + gains, self.sums + gains * seen
        rates = 2 * gains / (known + 2 * gains)
        steps = rates * (seen - sums / evidence - self.trends)
        self.trends, self.wobbles = self.trends + steps, (1 - rates) ** 2 * self.wobbles + steps**2
        by_chance = 3.3 * np.maximum(self.wobbles, 1.25 * noise / known)
        excess = rates * np.maximum(self.trends**2 - by_chance, 0)
        self.alarms += np.average(excess / by_chance, weights=gains)
        self.drift = drift = (2 if self.tracking else 0.012) + 9 * self.alarms**2 / (
            self.alarms**2 + 0.45**2
        )
        widening = 3 * np.average(excess, weights=gains) + share * drift * noise / self.prior
        self.evidence = (1 - 0.3 * share) * noise / (noise / evidence + widening)
        self.sums, self.alarms = self.evidence * sums / evidence, (1 - share) * self.alarms

        weights = self.evidence / (self.evidence + self.prior)
        mean = np.average(sums / evidence, weights=weights)
        self.scores = weights * sums / evidence + (1 - weights) * mean
        squares = (self.scores - mean) ** 2
        spread = (squares.sum() + noise / 45) / (weights.sum() + 1)
        spread = np.clip(np.average(squares, weights=self.x) / 4, spread, 3 * spread)
        self.prior = 4.5 + noise / max(spread, self.level_noise / (self.t - 1) / size / 100)

    def decide(self, noise):
        n_arms, m, above = self.n_arms, self.m, self.scores - self.bar
        scales = self.boldness * np.sqrt((self.evidence + self.prior) / noise)
        is_suspect = np.sign(above + 8 * self.trends) != np.sign(above)
        scales = np.where(is_suspect, np.minimum(scales, 2.4 / abs(above)), scales)
        floor = self.exploration * math.sqrt(m * (1 - m / n_arms) / (n_arms * self.t))
        floor = min(floor * (1 + 15 * self.drift), min(m, n_arms - m) / (2 * n_arms))
        tail = 0.45 * (n_arms / min(m, n_arms - m)) ** 0.25

        def marginals(bar):
            z = scales * (self.scores - bar)
            return 0.5 + (0.5 - floor) * np.sin(np.arctan((z + tail * z**3) / 2))

        self.bar = root(lambda bar: marginals(bar).sum() - m, -10, 10)
        self.x = marginals(self.bar)


class WinnerShare(Adaptive):
    def update(self, seen):
        super().update(seen | {"total": self.m * seen["winner_reward"]})
