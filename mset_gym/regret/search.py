"""The best set under any utility: the one with the greatest total, of all that there are."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from mset_gym.arrays import Floats, Ints
from mset_gym.compiled.jit import entry
from mset_gym.compiled.kernels import kernel
from mset_gym.compiled.pacing import paced
from mset_gym.game.episodes import part_error
from mset_gym.game.round import accumulate
from mset_gym.limits import MAX_SEARCH, refuse_past
from mset_gym.parts.actions import ActionSet, Listing
from mset_gym.parts.utilities import Running
from mset_gym.regret.totals import Totals, fold_sum

# Enough rounds at once to repay the fixed cost of a set, and few enough to stay in cache.
_BATCH_CELLS, _FEWEST_ROUNDS, _MOST_ROUNDS = 2**16, 16, 384
_FEWEST_CHARGED = 1_000
_ADVICE = (
    "Regret under the {} utility takes a search over every set. In compare, ask for utility alone"
    " with regrets=[], or for regrets=['pseudo'] where the adversary gives it."
)


class Rows(NamedTuple):
    """Rows of rewards, an arm's side by side, and how many rounds each row stands for.

    `first_round` is None unless the rows are consecutive rounds.
    """

    by_arm: Floats
    weights: Floats
    lookup: Floats = np.empty(0)
    first_round: int | None = None


class SetTotals(Totals):
    """Each set's total utility or, if the utility is additive, each single arm's."""

    def check(self, rounds: int) -> None:
        utility, actions = self.rules.game.utility, self.rules.actions
        if utility.is_additive:
            return
        advice, laws = _ADVICE.format(utility.name), self.sequence.instance.laws
        actions.check_listable(advice)
        if laws and (self.are_expected or all(law.is_finite for law in laws)):
            segments = len(self.sequence.instance.hidden.laws)
            rounds = min(rounds, segments * max(len(law.weights) for law in laws))
        steps = actions.prefixes if isinstance(utility, Running) else actions.count * actions.m
        work = steps * max(rounds, _FEWEST_CHARGED)
        refuse_past("The work of the search for the best set", work, MAX_SEARCH, advice)

    def over(self, start: int, stop: int) -> Floats:
        self.check(stop)
        sets = self.sets
        sums = np.zeros((2, len(sets)))
        for rows in self._rows(start, stop):
            search = self._searches[bool(len(rows.lookup))]
            scratch = np.zeros((2 * sets.shape[1] + 3, len(rows.weights)))
            for first, last in paced((search, sets.shape[1], len(rows.weights)), 0, len(sets)):
                probe = _Probe.blank(sets.shape[1])
                try:
                    search(
                        self.rules.utility_state, sets, first, last, *rows[:3], scratch, probe, sums
                    )
                except Exception as error:
                    raise self._explained(error, rows, probe) from None
        return sums[0]

    def best(self, totals: Floats) -> Ints:
        if self.rules.game.utility.is_additive:
            return np.flatnonzero(self.rules.actions.best(totals))
        arms = self.sets[totals.argmax()]
        return arms[arms < self.rules.problem.n_arms].astype(np.int64)

    @cached_property
    def sets(self) -> Listing:
        """The candidates, a row each, with K in spare places."""
        if self.rules.game.utility.is_additive:
            return np.arange(self.rules.problem.n_arms, dtype=np.int32)[:, None]
        actions = self.rules.actions
        return actions.members() if actions.is_outside else _members(actions)

    @cached_property
    def _searches(self) -> "_Searches":
        return _Searches(self.rules)

    def _rows(self, start: int, stop: int) -> Iterator[Rows]:
        """Where a law has only a few rows, each comes once, with the weight of all its rounds."""
        sequence = self.sequence
        batch = min(max(_FEWEST_ROUNDS, _BATCH_CELLS // self.rules.problem.n_arms), _MOST_ROUNDS)
        for segment, begin, end in sequence.segments(start, stop):
            rows, weights, lookup = segment.forecast
            if self.are_expected and len(rows) == len(weights):
                yield Rows(rows.T.copy(), weights * (end - begin), lookup)
            elif self.are_expected:
                rows = rows[begin - segment.start : end - segment.start]
                yield Rows(rows.T.copy(), np.ones(len(rows)), lookup)
            elif (law := sequence.instance.law_at(begin)) and law.is_finite:
                counts = sequence.component_counts(segment, begin, end)
                yield Rows(law.component_means[counts > 0].T.copy(), counts[counts > 0])
            else:
                for first in range(begin, end, batch):
                    rewards = sequence.rewards(first, min(first + batch, end))
                    by_arm = np.ascontiguousarray(rewards.T)
                    yield Rows(by_arm, np.ones(len(rewards)), first_round=first)

    def _explained(self, error: Exception, rows: Rows, probe: "_Probe") -> Exception:
        arms = self.sets[probe.at[0]]
        arms, row = arms[arms < self.rules.problem.n_arms], probe.at[1]
        when = "" if rows.first_round is None else f"in round {rows.first_round + row + 1}, "
        where = f"{when}when the search for the best set tried the arms {arms}, paying"
        return part_error(self.rules.game.utility, f"{where} {rows.by_arm[arms, row]}", error)


class _Probe(NamedTuple):
    """The set that is being valued, its rewards, and the numbers of that set and row."""

    arms: Ints
    rewards: Floats
    at: Ints

    @classmethod
    def blank(cls, m: int) -> "_Probe":
        return cls(np.zeros(m, np.int64), np.zeros(m), np.zeros(2, np.int64))


class _Searches(dict[bool, Callable[..., None]]):
    """The compiled search for rows with a lookup table, and for rows without, once it is needed."""

    def __init__(self, rules: Any) -> None:
        self._rules = rules

    def __missing__(self, looks_up: bool) -> Callable[..., None]:
        rules, utility = self._rules, self._rules.game.utility
        rows = np.empty((0, 0)), np.empty(0), np.empty(0)
        rest = np.empty((0, 0)), _Probe.blank(0), np.empty((0, 0))
        examples = rules.utility_state, np.empty((0, 0), np.int32), 0, 0, *rows, *rest
        if isinstance(utility, Running) and not looks_up:
            kernels = {"add": kernel(utility.add), "finish": kernel(utility.finish)}
            self[looks_up] = entry(_search_by_sums, *examples, nogil=True, **kernels)
        else:
            valuing = rules.valuation.looked_up if looks_up else rules.valuation.value
            code = {"value": valuing, "LOOKS_UP": looks_up}
            self[looks_up] = entry(_search_by_values, *examples, nogil=True, **code)
        return self[looks_up]


@lru_cache(maxsize=1)
def _members(actions: ActionSet) -> Listing:
    return actions.members()


# `entry` fills these in for each utility.
add: Callable[..., tuple[float, float]]
finish: Callable[..., float]
value: Callable[..., float]
LOOKS_UP: bool


def _search_by_values(
    state: Any,
    sets: Listing,
    first: int,
    last: int,
    by_arm: Floats,
    weights: Floats,
    lookup: Floats,
    scratch: Floats,
    probe: _Probe,
    sums: Floats,
) -> None:
    values = scratch[0]
    for rank in range(first, last):
        size = 0
        while size < sets.shape[1] and sets[rank, size] < len(by_arm):
            probe.arms[size] = sets[rank, size]
            size += 1
        if not size:
            continue
        arms, rewards = probe.arms[:size], probe.rewards[:size]
        for row in range(len(weights)):
            probe.at[0], probe.at[1] = rank, row
            for n in range(size):
                rewards[n] = by_arm[np.uint64(arms[n]), row]
            if LOOKS_UP:
                values[row] = weights[row] * value(state, lookup, arms, rewards)
            else:
                values[row] = weights[row] * value(state, arms, rewards)
        accumulate(sums, rank, fold_sum(values))


def _search_by_sums(
    state: Any,
    sets: Listing,
    first: int,
    last: int,
    by_arm: Floats,
    weights: Floats,
    lookup: Floats,
    scratch: Floats,
    probe: _Probe,
    sums: Floats,
) -> None:
    """Rows 2d and 2d + 1 of `scratch` hold the sums over a set's first d arms, for the next set."""
    m, values = sets.shape[1], scratch[-1]
    for rank in range(first, last):
        size = 0
        while rank > first and size < m - 1 and sets[rank, size] == sets[rank - 1, size]:
            size += 1
        while size < m and sets[rank, size] < len(by_arm):
            arm = np.int64(sets[rank, size])
            rewards, one, two = by_arm[arm], scratch[2 * size], scratch[2 * size + 1]
            next_one, next_two = scratch[2 * size + 2], scratch[2 * size + 3]
            for row in range(len(rewards)):
                next_one[row], next_two[row] = add(state, one[row], two[row], arm, rewards[row])
            size += 1
        if size:
            one, two = scratch[2 * size], scratch[2 * size + 1]
            for row in range(len(values)):
                values[row] = weights[row] * finish(state, one[row], two[row])
            accumulate(sums, rank, fold_sum(values))
