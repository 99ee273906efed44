"""Tsallis-W: the minimax rate from the total and the winner, without a logarithm."""

import math
from typing import NamedTuple

from mset_agents.parts.estimators import winner_estimate
from mset_agents.parts.ranges import rate
from mset_agents.parts.systematic import draw_systematic
from mset_agents.parts.tsallis import Tsallis, ascend
from mset_gym import CompiledAgent, Problem, kernel, parts
from mset_gym.agent_api.compiled import AnyFeedback
from mset_gym.arrays import Floats, Ints, Keys
from mset_gym.options import flag


class State(NamedTuple):
    base: float  # the weights of the draw add up to base + slope x total
    slope: float
    mirror: Tsallis


class TsallisW(CompiledAgent):
    """Mirror ascent under -2 sum sqrt(x_i), over marginals of at least alpha. O(K) a round.

    It plays a set with marginals x, and estimates rewards as OSMA-W does. Then x_i becomes
    (x_i^(-1/2) - eta estimate_i + lambda)^(-2), clipped to [alpha, 1], with lambda making the
    sum m. Under a no-purchase weight v0, the estimate has total + v0 in place of the total. Below,
    M is m + v0, or m where there is no such weight. The bounds are this project's own and are not
    peer-reviewed: see docs/tsallis-w.md and docs/choice-bounds.md.

    Args:
        eta: the learning rate; by default 1 / sqrt(MT).
        alpha: the least marginal, at most m/K; by default min(4M / T, m/K).
        binary_rewards: your word that every reward is 0 or 1, which lets it read a softmax draw.
            On other rewards its regret can be linear.
    """

    reads = (("total", "winner"), ("total", "chosen"))
    choices = (parts.NoPurchase.name,)
    guarantee = (
        "4 sqrt(mMKT) + 4MK under the sum utility, where M is m plus any no-purchase weight"
        " (not peer-reviewed)."
    )

    def __init__(
        self,
        problem: Problem,
        seed: int | None = None,
        *,
        eta: float | None = None,
        alpha: float | None = None,
        binary_rewards: bool = False,
    ) -> None:
        n_arms, m, horizon = problem.n_arms, problem.m, problem.horizon
        is_softmax = problem.choice == parts.Softmax.name
        if flag("binary_rewards", binary_rewards) and is_softmax:
            self.choices = (parts.Softmax.name,)
        try:
            super().__init__(problem, seed)
        except ValueError as error:
            hint = " If every reward is 0 or 1, binary_rewards=True lets it read a softmax."
            raise ValueError(f"{error}{hint * (is_softmax and not binary_rewards)}") from None

        base, slope, most = 0.0, 1.0, float(m)
        if is_softmax:  # on 0 and 1, the weight exp(beta (r - 1)) is linear in r
            weight_of_zero = math.exp(-problem.options["beta"])
            base, slope = m * weight_of_zero, 1 - weight_of_zero
        elif problem.choice == parts.NoPurchase.name:
            base = problem.options["no_purchase"]
            most += base
        eta = rate("eta", eta, 1 / math.sqrt(most * horizon))
        usual = min(4 * most / horizon, m / n_arms)
        alpha = rate("alpha", alpha, usual, low=1e-10, high=m / n_arms)
        self.state = State(base, slope, Tsallis.uniform(n_arms, m, eta, alpha))

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return self.state.mirror.point.marginals.copy()

    @staticmethod
    @kernel
    def choose(state: State, stream: Keys, arms: Ints) -> None:
        draw_systematic(state.mirror.point.marginals, stream, arms)

    @staticmethod
    @kernel
    def learn(state: State, feedback: AnyFeedback) -> None:
        x = state.mirror.point.marginals
        winner = min(feedback.winner, feedback.chosen)  # one draw, under whichever key is shown
        if winner < len(x):
            estimate = winner_estimate(state.base + state.slope * feedback.total, x[winner])
            ascend(state.mirror, winner, estimate, len(feedback.arms))
