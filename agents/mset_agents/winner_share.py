"""A heuristic for the ids that show only the winner and its reward."""

from mset_agents.adaptive import Adaptive, State
from mset_gym import Feedback, kernel

_learn_from_total = Adaptive.learn


class WinnerShare(Adaptive):
    """`Adaptive`, with m times the winner's reward in place of the total. O(m log K) a round.

    It favours arms that win more than their share, and sets whose winners pay well. That finds
    the best set when better arms are better in every way, and is misled by arms whose rewards
    are rare but large. The options are those of `Adaptive`.
    """

    reads = (("winner", "winner_reward"),)
    guarantee = "None. Under the sum utility, no agent can have one here if m >= 3 and K >= 2m."

    @staticmethod
    @kernel
    def learn(state: State, feedback: Feedback) -> None:
        total = len(feedback.arms) * feedback.winner_reward
        _learn_from_total(state, Feedback(feedback.arms, feedback.rewards, total, *feedback[3:]))
