"""CascadeKL-UCB (Kveton, Szepesvari, Wen and Ashkan, 2015)."""

import math

from mset_agents.parts.cascade import CascadeAgent, Views, list_highest
from mset_agents.parts.marginals import leader_chances
from mset_gym import kernel
from mset_gym.arrays import Floats, Ints, Keys

_NEARLY_ONE = 1 - 1e-12


class CascadeKLUCB(CascadeAgent):
    """Lists the m arms with the highest Kullback-Leibler bounds. O(K + m log m) a round.

    In round t, an arm with s clicks in n views has as its bound the greatest q for which
    n KL(s/n, q) <= ln t + 3 ln max(1, ln t). Arms not yet viewed come first.

    Args:
        order: "best-first", or "worst-first", which has more arms viewed.
    """

    guarantee = "O(log T) when rewards are fixed, within a logarithmic factor of the best possible."

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return leader_chances(self, self.problem.m)

    @staticmethod
    @kernel
    def choose(state: Views, stream: Keys, arms: Ints) -> None:
        log_t = math.log(state.round[0])
        width = log_t + 3 * math.log(max(log_t, 1.0))
        for arm in range(len(state.scores)):
            views = state.views[arm]
            bound = kl_bound(state.clicks[arm] / views, width / views) if views else math.inf
            state.scores[arm] = bound
        list_highest(state, stream, arms)


@kernel
def kl_bound(p: float, reach: float) -> float:
    """The greatest q with KL(p, q) <= reach, between Bernoulli laws.

    KL is convex in q and at least (q - p)^2 / 2q, so Newton's method falls straight to the root
    from where that equals `reach`.
    """
    if p == 0:
        return -math.expm1(-reach)
    if p == 1:
        return 1.0
    q = min(p + reach + math.sqrt(reach * (reach + 2 * p)), _NEARLY_ONE)
    while True:
        excess = p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q)) - reach
        lower = q - excess * q * (1 - q) / (q - p)
        if not lower < q:
            return q
        if excess < 1e-4 * reach:  # the error left is of the order of its square
            return lower
        q = lower
