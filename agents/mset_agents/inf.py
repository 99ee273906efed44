"""INF, the paper's agent for the winner utility (Audibert and Bubeck, 2009)."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mset_agents.parts.marginals import listed_marginals
from mset_agents.parts.ranges import rate
from mset_agents.parts.subsets import blank_marks, collect, mark
from mset_gym import CompiledAgent, Problem, kernel, next_uniform, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.game.problem import Needs
from mset_gym.limits import MAX_SETS, refuse_past
from mset_gym.parts.numbering import enumerable_sets, rank_of, unrank

_TOLERANCE = 1e-10  # on the sum of the probabilities, above the rounding error of millions of terms
_FARTHEST = 1e50
_SETS = (parts.Exactly.name, parts.AtMost.name)


class State(NamedTuple):
    n_arms: int
    eta: float
    gamma: float
    sets_by_size: Ints  # how many are listed of each size from 0 to m, in that order
    pays_max: bool
    revenues: Floats  # what each arm and then none pays when it is drawn; empty if its reward does
    ascending: Ints
    marks: Keys
    distances: Floats  # (C - G_S) sqrt(1 - gamma) / eta, whose inverse squares sum to 1


class Inf(CompiledAgent):
    """Treats each of the N = C(K, m) sets as one arm. O(N) a round.

    It plays S with probability p_S = (eta / (C - G_S))^2 + gamma / N, where C makes these sum
    to 1, and adds the payoff over p_S to G_S. The payoff is the winner's reward, the greatest
    reward, 1 for a click, or the revenue of the arm bought. Where a smaller set may be played and
    may be best, N counts all sets of 1 to m arms.

    Args:
        eta: the scale of the gains, so a smaller one learns faster; by default sqrt(5T).
        gamma: the chance of a uniform set; by default min(1/2, sqrt(3N / T)).
    """

    reads = (("winner_reward",), ("chosen_reward",), ("click",), ("chosen",))
    families = None
    utilities: ClassVar[dict[str, Needs]] = {
        parts.Winner.name: Needs([["winner_reward"]], _SETS),
        parts.Sum.name: Needs([["winner_reward"]]),  # where it still seeks the winner utility
        parts.Max.name: Needs([["chosen_reward"]], _SETS, [parts.Greatest.name]),
        parts.AnyClick.name: Needs([["click"]], [parts.Ordered.name]),
        parts.ExpectedRevenue.name: Needs([["chosen"]], _SETS, [parts.NoPurchase.name]),
    }
    guarantee = "8 sqrt(NT) over the N sets that it lists, under each utility but the sum."

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        eta: float | None = None,
        gamma: float | None = None,
    ) -> None:
        super().__init__(problem, seed)
        n_arms, m, pays_max = problem.n_arms, problem.m, problem.utility == parts.Max.name
        advice = "The agents 'winner-share', 'mse3' and 'mnl-thompson' list no sets."
        sets_by_size = np.zeros(m + 1, np.int64)
        for size in range(m if pays_max else max(problem.actions.least, 1), m + 1):
            sets_by_size[size] = enumerable_sets(n_arms, size, advice)
        n_sets = int(sets_by_size.sum())
        refuse_past(f"The number of sets of 1 to {m} arms", n_sets, MAX_SETS, advice)
        eta = rate("eta", eta, math.sqrt(5 * problem.horizon), low=1e-9)
        gamma = rate("gamma", gamma, min(0.5, math.sqrt(3 * n_sets / problem.horizon)), high=1)
        self.state = State(
            n_arms=n_arms,
            eta=eta,
            gamma=gamma,
            sets_by_size=sets_by_size,
            pays_max=pays_max,
            revenues=_revenues(problem),
            ascending=np.zeros(m, np.int64),
            marks=blank_marks(n_arms),
            distances=np.full(n_sets, math.sqrt(n_sets)),
        )

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        state = self.state
        chances = (1 - state.gamma) / state.distances**2 + state.gamma / len(state.distances)
        by_size = enumerate(np.split(chances, np.cumsum(state.sets_by_size)))
        return np.sum([listed_marginals(p, state.n_arms, size) for size, p in by_size if len(p)], 0)

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        n_sets, variate, rank = len(state.distances), next_uniform(stream), 0
        for rank in range(n_sets):
            variate -= _chance(state, rank)
            if variate < 0:
                break
        size = 0
        while rank >= state.sets_by_size[size]:
            rank -= state.sets_by_size[size]
            size += 1
        unrank(rank, state.sets_by_size[size], state.n_arms, arms[:size])
        for n in range(size, len(arms)):
            arms[n] = state.n_arms

    @staticmethod
    @kernel
    def learn(state: State, feedback: AnyFeedback) -> None:
        if not state.sets_by_size[len(feedback.arms)]:  # not a set of its own
            return
        distances, rank = state.distances, _rank(state, feedback.arms)
        gain = _payoff(state, feedback) / _chance(state, rank)
        distance = distances[rank] - gain * math.sqrt(1 - state.gamma) / state.eta
        if distance < 1:  # a probability above 1: C must rise by at least this much
            for other in range(len(distances)):
                distances[other] = min(distances[other] + (1 - distance), _FARTHEST)
        distances[rank] = max(distance, 1.0)
        _normalise(distances)


def _revenues(problem: Problem) -> Floats:
    if problem.utility == parts.ExpectedRevenue.name:
        return np.append(problem.options["revenues"], 0.0)
    if problem.utility == parts.AnyClick.name:
        return np.append(np.ones(problem.n_arms), 0.0)
    return np.empty(0)


@kernel
def _payoff(state: State, feedback: AnyFeedback) -> float:
    if len(state.revenues):
        return state.revenues[min(feedback.chosen, feedback.click)]  # whichever key is shown
    return feedback.chosen_reward if state.pays_max else feedback.winner_reward


@kernel
def _rank(state: State, arms: Ints) -> int:
    """The number of the set `arms`, which a list holds in any order."""
    rank, size = 0, len(arms)
    for n in range(size):
        rank += state.sets_by_size[n]
        mark(state.marks, arms[n])
    collect(state.marks, state.ascending)
    return rank + rank_of(state.ascending[:size], state.sets_by_size[size], state.n_arms)


@kernel
def _chance(state: State, rank: int) -> float:
    distance = state.distances[rank]
    return (1 - state.gamma) / (distance * distance) + state.gamma / len(state.distances)


@kernel
def _normalise(distances: Floats) -> None:
    """Raise C by Newton's method on total^(-1/2), which is concave, so no step overshoots."""
    step = 0.0
    while True:
        total = slope = 0.0
        for rank in range(len(distances)):
            distances[rank] += step
            root = 1 / distances[rank]
            total += root * root
            slope += root * root * root
        if not total > 1 + _TOLERANCE:
            break
        step = total * (math.sqrt(total) - 1) / slope
