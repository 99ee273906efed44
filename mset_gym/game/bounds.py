"""The regret bounds of the paper's Table 1, as functions of a `Problem`.

    for bound in mset_gym.bounds_for(env.unwrapped.problem):
        print(bound.side, bound.source, bound(env.unwrapped.problem))

These are worst-case bounds on expected regret. Some agent stays below an upper bound on every
reward sequence, and every agent reaches a lower bound on some sequence. On an easy sequence, an
agent may well end below the lower bound.
"""

import math
from collections.abc import Callable
from typing import Literal

from mset_gym.adversaries.theorems import (
    THEOREM_1,
    THEOREM_2,
    THEOREM_3,
    THEOREM_4,
    THEOREM_5,
    THEOREM_6_LOWER,
    THEOREM_6_UPPER,
    Bound,
)
from mset_gym.game.problem import Problem
from mset_gym.game.registry import GAMES
from mset_gym.parts import Exactly


def _quoted(
    side: Literal["upper", "lower"], rate: str, source: str, value: Callable[[int, int], float]
) -> Bound:
    """A rate that the paper quotes with no constant and no range.

    The regret of m-sets is at most (K - m) T, so such rates cannot be tight as m nears K. They are
    given the range of the paper's own lower bounds.
    """
    formula = f"{'O' if side == 'upper' else 'Omega'}({rate})"
    return Bound(side, formula, source, value, has_constant=False, valid_for=("K >= 2m",))


BOUNDS: dict[str, tuple[Bound, ...]] = {
    "MSet-FullBandit-v0": (
        _quoted(
            "upper",
            "m^(3/2) sqrt(KT ln(K/m))",
            "Bubeck et al. (2012)",
            lambda k, m: math.sqrt(m**3 * k * math.log(k / m)),
        ),
        _quoted("lower", "m^(3/2) sqrt(KT)", "Ito et al. (2019)", lambda k, m: math.sqrt(m**3 * k)),
    ),
    "MSet-SemiBandit-v0": (
        _quoted("upper", "sqrt(mKT)", "Audibert et al. (2014)", lambda k, m: math.sqrt(m * k)),
        _quoted("lower", "sqrt(mKT)", "Audibert et al. (2014)", lambda k, m: math.sqrt(m * k)),
    ),
    "MSet-FBWF-v0": (THEOREM_1, THEOREM_2),
    "MSet-WinnerFeedback-v0": (THEOREM_3,),
    "MSet-RandomArm-v0": (
        _quoted(
            "upper",
            "m sqrt(KT ln K)",
            "Alatur et al. (2020)",
            lambda k, m: m * math.sqrt(k * math.log(k)),
        ),
        THEOREM_4,
    ),
    "MSet-WinnerUtility-FBWF-v0": (THEOREM_5,),
    "MSet-WinnerUtility-WinnerFeedback-v0": (THEOREM_6_UPPER, THEOREM_6_LOWER),
}
"""The paper's Table 1: for each of its ids, a tuple of `Bound`s with the upper one first."""


def bounds_for(problem: Problem) -> list[Bound]:
    """The paper's bounds that hold for `problem`, at its K, m and T.

    The list is empty unless the problem has the utility, feedback and m-sets of a row of Table 1.
    """
    return [
        bound
        for env_id, bounds in BOUNDS.items()
        if (problem.utility, problem.family) == (GAMES[env_id].utility.name, Exactly.name)
        and problem.feedback == GAMES[env_id].signals.keys()
        for bound in bounds
        if bound.holds(problem)
    ]
