"""What the best sets in hindsight would have earned on one reward sequence."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mset_gym.adversaries.sequence import RewardSequence
from mset_gym.adversaries.table import Table
from mset_gym.arrays import Floats, Ints
from mset_gym.game.episodes import Episodes
from mset_gym.game.game import Game
from mset_gym.game.loop import Player, Trace, play_until
from mset_gym.game.round import EXPECTED_UTILITY, UTILITY
from mset_gym.game.rules import Rules
from mset_gym.options import one_of, real
from mset_gym.parts import Exactly
from mset_gym.parts.forecast import Forecast
from mset_gym.regret.search import SetTotals
from mset_gym.regret.totals import ArmTotals, NoTotals, Totals

# Each kind of regret, and the sum in the ledger that it is measured on.
WEAKER_KINDS = {"alpha": UTILITY, "single-arm": UTILITY}  # only where the utility declares them
KINDS = {"static": UTILITY, "pseudo": EXPECTED_UTILITY, "dynamic": UTILITY, **WEAKER_KINDS}
WHY_UNKNOWN = {
    "pseudo": "Pseudo-regret needs exact expected utilities, which are not known for this utility"
    " on these rewards. Use static regret.",
    "dynamic": "Dynamic regret needs the rounds at which blocks start, which are not known here."
    ' A table takes them as adversary_kwargs={"blocks": [...]}, and an adversary of your own gives'
    " them from its method blocks.",
    "alpha": "Alpha-regret needs a utility with an approximation_ratio, as in the max and cascade"
    " models. Use static regret.",
    "single-arm": "Single-arm regret needs a utility that has_single_arm_regret, as in the max and"
    " cascade models. Use static regret.",
}
_REPLAYS_KEPT = 8


class _Replay(NamedTuple):
    episode: Episodes
    trace: Trace

    @property
    def rounds(self) -> int:
        return int(self.episode.state.tally[0]["rounds"])

    def play(self, arms: Ints, stop: int) -> None:
        if self.rounds < stop:
            problem = self.episode.rules.problem
            padded = np.append(arms, np.full(problem.m - len(arms), problem.n_arms, np.int64))
            play_until(stop, Player(problem, padded), self.episode, self.trace)


class Hindsight:
    """Finds the best sets, then replays them through the loop that agents run in.

    So a learner that plays the best set has a regret of exactly 0. Work carries on from the
    last call, which makes it cheap to ask again a few rounds later.
    """

    def __init__(self, rules: Rules, sequence: RewardSequence) -> None:
        self._game_rules, self.sequence, self._instance = rules, sequence, sequence.instance
        self._replays: dict[bytes, _Replay] = {}
        self._closed: dict[bytes, _Replay] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts afresh: all that is kept here can be found again."""
        return Hindsight, (self._game_rules, self.sequence)

    def knows(self, kind: str) -> bool:
        """Whether the utility has this kind of regret, and the adversary tells enough for it."""
        match one_of("kind of regret", kind, KINDS):
            case "pseudo":
                return self._instance.knows_means
            case "dynamic":
                return self._instance.has_blocks
            case "alpha":
                return self._game_rules.game.utility.approximation_ratio is not None
            case "single-arm":
                return self._game_rules.game.utility.has_single_arm_regret
        return True

    def check(self, kinds: Iterable[str], rounds: int | None = None) -> None:
        """Refuse any of `kinds` that is unknown, or past a limit over these rounds or all."""
        for kind in kinds:
            if not self.knows(kind):
                raise ValueError(WHY_UNKNOWN[kind])
            rounds = self._instance.problem.horizon if rounds is None else rounds
            self._leaders(kind).totals.check(rounds)

    def earned(self, kind: str, rounds: int) -> float:
        """What the best sets for the first `rounds` rounds earn in them."""
        horizon = np.array([self._instance.problem.horizon])
        ledger = self._replay(kind, rounds, horizon).episode.state.ledger
        return self._share(kind) * float(ledger[0, 0, KINDS[kind]])

    def curve(self, kind: str, checkpoints: Ints) -> Floats:
        """What the sets that are best at the last checkpoint have earned by each checkpoint."""
        trace = self._replay(kind, int(checkpoints[-1]), checkpoints).trace
        return self._share(kind) * trace.utilities[:, KINDS[kind]]

    def best_sets(self, kind: str, rounds: int) -> list[Ints]:
        """The comparator's arms in each block so far, or just once if they are the same in all."""
        self.check([kind], rounds)
        self._game_rules.check_unchanged()
        leaders = self._leaders(kind).after(rounds)
        return leaders.by_block() if kind == "dynamic" else [leaders.overall()]

    def arm_totals(self, kind: str, rounds: int) -> Floats:
        """Under the sum utility, numbers in proportion to each arm's total over these rounds."""
        leaders = self._leaders(kind).after(rounds)
        if isinstance(leaders.totals, NoTotals):
            return ArmTotals(self._game_rules, self.sequence, kind == "pseudo").over(0, 1)
        return leaders.so_far

    def _share(self, kind: str) -> float:
        ratio = self._game_rules.game.utility.approximation_ratio
        return real("approximation_ratio", ratio, 0, 1) if kind == "alpha" else 1.0

    @cached_property
    def _single_arms(self) -> "Hindsight":
        """The same rewards in an ordinary bandit, whose best set is the best single arm."""
        problem = self._instance.problem
        rules = Rules(Game(), Exactly(problem.n_arms, 1), problem.horizon, True)
        return Hindsight(rules, self.sequence)

    def _leaders(self, kind: str) -> "_Leaders":
        if kind == "single-arm":
            return self._single_arms._realised
        return self._expected if kind == "pseudo" else self._realised

    @cached_property
    def _realised(self) -> "_Leaders":
        return _Leaders(self._totals(are_expected=False))

    @cached_property
    def _expected(self) -> "_Leaders":
        return _Leaders(self._totals(are_expected=True))

    def _totals(self, are_expected: bool) -> Totals:
        """The quickest way to the best set that is exact."""
        rules, laws = self._game_rules.for_comparators, self._instance.laws
        utility, actions = rules.game.utility, rules.actions
        if actions.is_ordered:  # a shortcut gives a set, and not its order
            return SetTotals(rules, self.sequence, are_expected)
        row = self._only_row() if rules.has_shortcut else None
        if row is None and utility.is_linear and rules.has_shortcut:
            return ArmTotals(rules, self.sequence, are_expected)
        forecast = None if row is None else Forecast(row[None])
        if are_expected and len(laws) <= 1 and (laws or not utility.is_linear):
            forecast = self.sequence.segment(0).forecast
        best = utility.best_expected(forecast, actions) if forecast else None
        if best is None:
            return SetTotals(rules, self.sequence, are_expected)
        return NoTotals(self.sequence, best)

    def _only_row(self) -> Floats | None:
        """The rewards of every round, if they never change."""
        laws, adversary = self._instance.laws, self._instance.adversary
        if type(adversary) is Table:
            rows = adversary.values[: self._instance.problem.horizon]
            # Its ends rule out most tables without a pass over them.
            is_constant = (rows[0] == rows[-1]).all() and (rows.min(0) == rows.max(0)).all()
            return rows[0].astype(np.float64) if is_constant else None
        is_fixed = len(laws) == 1 and laws[0].is_finite and len(laws[0].weights) == 1
        return laws[0].component_means[0] if is_fixed else None

    def _replay(self, kind: str, rounds: int, checkpoints: Ints) -> _Replay:
        sets = self.best_sets(kind, rounds)
        if kind == "single-arm":
            return self._single_arms._replay("static", rounds, checkpoints)
        name = np.concatenate([[len(sets), len(sets[-1])], sets[-1], checkpoints]).tobytes()
        replay = self._replays.pop(name, None)
        if replay is None or replay.rounds > rounds:
            replay = self._blank_replay(checkpoints)
            if len(sets) > 1:
                # The sets of closed blocks never change, so those blocks are replayed only once.
                stops, key = self._instance.block_stops[: len(sets) - 1], checkpoints.tobytes()
                if key not in self._closed or self._closed[key].rounds > stops[-1]:
                    self._closed[key] = replay
                closed = self._closed[key]
                for block in range(bisect_right(stops, closed.rounds), len(stops)):
                    closed.play(sets[block], stops[block])
                replay = _Replay(closed.episode.branch(), deepcopy(closed.trace))
        replay.play(sets[-1], rounds)
        self._replays[name] = replay
        if len(self._replays) > _REPLAYS_KEPT:
            del self._replays[next(iter(self._replays))]
        return replay

    def _blank_replay(self, checkpoints: Ints) -> _Replay:
        episode = Episodes(self._game_rules.for_comparators, 1)
        episode.begin(0, self.sequence, 0)
        return _Replay(episode, Trace.blank(checkpoints, self._instance.problem.n_arms))


class _Leaders:
    """The best set overall and in each block, over the rounds counted so far."""

    def __init__(self, totals: Totals) -> None:
        self.totals = totals
        self._rounds = 0
        self._closed_sets: list[Ints] = []
        self._in_closed_blocks = self._in_open_block = np.zeros(1)

    def after(self, rounds: int) -> "_Leaders":
        """These leaders once `rounds` rounds are counted, or new ones if they are past that."""
        if rounds < self._rounds:
            return _Leaders(self.totals).after(rounds)
        stops = self.totals.sequence.instance.block_stops
        while self._rounds < rounds:
            if bisect_left(stops, self._rounds + 1) > len(self._closed_sets):
                self._closed_sets.append(self.totals.best(self._in_open_block))
                self._in_closed_blocks = self._in_closed_blocks + self._in_open_block
                self._in_open_block = np.zeros(1)
            stop = min(rounds, stops[len(self._closed_sets)])
            self._in_open_block = self._in_open_block + self.totals.over(self._rounds, stop)
            self._rounds = stop
        return self

    @property
    def so_far(self) -> Floats:
        return self._in_closed_blocks + self._in_open_block

    def overall(self) -> Ints:
        return self.totals.best(self.so_far)

    def by_block(self) -> list[Ints]:
        return [*self._closed_sets, self.totals.best(self._in_open_block)]
