"""An episode's result, scored on demand."""

from typing import NamedTuple

from mset_gym.arrays import Floats, Ints
from mset_gym.game.round import UTILITY
from mset_gym.options import one_of
from mset_gym.regret.hindsight import KINDS, Hindsight


class Score(NamedTuple):
    """The rounds played in one episode, as found at `env.unwrapped.last_episode`.

    Attributes:
        rounds: how many rounds were played.
        repairs: in how many of them the action was repaired.
    """

    rounds: int
    repairs: int
    sums: tuple[float, ...]
    hindsight: Hindsight

    @classmethod
    def of(cls, hindsight: Hindsight, ledger: Floats, rounds: int, repairs: int) -> "Score":
        """A snapshot of a ledger that goes on changing."""
        return cls(int(rounds), int(repairs), tuple(ledger[0].tolist()), hindsight)

    @property
    def utility(self) -> float:
        """The total utility of the sets that were played."""
        return self.sums[UTILITY]

    def regret(self, kind: str = "static") -> float:
        """The "static", "pseudo", "dynamic", "alpha" or "single-arm" regret over these rounds."""
        earned = self.sums[KINDS[one_of("kind of regret", kind, KINDS)]]
        if not self.rounds and self.hindsight.knows(kind):
            return 0.0
        return self.hindsight.earned(kind, self.rounds) - earned

    def best_set(self, kind: str = "static") -> Ints:
        """The arms that this kind of regret is against. `MSetEnv.best_set` says more."""
        rounds = self.rounds or self.hindsight.sequence.instance.problem.horizon
        return self.hindsight.best_sets(kind, rounds)[-1].copy()

    def __repr__(self) -> str:
        return f"Score(rounds={self.rounds}, utility={self.utility}, repairs={self.repairs})"
