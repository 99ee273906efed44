"""CascadeUCB1 (Kveton, Szepesvari, Wen and Ashkan, 2015)."""

import math

from mset_agents.parts.cascade import CascadeAgent, Views, list_highest
from mset_agents.parts.marginals import leader_chances
from mset_gym import kernel
from mset_gym.arrays import Floats, Ints, Keys


class CascadeUCB1(CascadeAgent):
    """Lists the m arms with the highest upper confidence bounds. O(K + m log m) a round.

    In round t, an arm with s clicks in n views has the bound s/n + sqrt(1.5 ln(t) / n). Arms not
    yet viewed come first.

    Args:
        order: "best-first", or "worst-first", which has more arms viewed.
    """

    guarantee = "O(log T) when rewards are fixed; none otherwise."

    def marginals(self) -> Floats:
        """The chance that the next `act` plays each arm."""
        return leader_chances(self, self.problem.m)

    @staticmethod
    @kernel
    def choose(state: Views, stream: Keys, arms: Ints) -> None:
        width = 1.5 * math.log(state.round[0])
        for arm in range(len(state.scores)):
            views = state.views[arm]
            bound = (state.clicks[arm] + math.sqrt(width * views)) / views
            state.scores[arm] = bound if views else math.inf
        list_highest(state, stream, arms)
