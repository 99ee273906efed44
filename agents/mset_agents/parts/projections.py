"""Bregman projections onto the marginals of m-sets: 0 <= x_i <= 1, with a sum of m."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mset_agents.parts.ranges import LEAST_CHANCE
from mset_gym.arrays import Floats
from mset_gym.compiled.kernels import kernel

_TOLERANCE = 1e-11  # on the sum, relative to m
_MOST_STEPS = 200


class Point(NamedTuple):
    """Marginals x, the regulariser's gradient at x, and the slope of x in that gradient."""

    duals: Floats
    marginals: Floats
    slopes: Floats

    @classmethod
    def uniform(cls, n_arms: int, m: int, dual: float) -> "Point":
        """The point x = m/K, where the gradient is `dual`. Until a projection, slopes are 1."""
        return cls(np.full(n_arms, dual), np.full(n_arms, m / n_arms), np.ones(n_arms))


@kernel
def scale_and_cap(marginals: Floats, m: int) -> None:
    """The projection under negative entropy: x_i <- min(1, c x_i), with c making the sum m."""
    cap, capped = math.inf, -1
    while True:
        over, rest = 0, 0.0
        for x in marginals:
            over += x > cap
            rest += 0.0 if x > cap else x
        if not capped < over < m:
            break
        cap, capped = rest / (m - over), over
    scale = 1 / cap
    for arm in range(len(marginals)):
        marginals[arm] = min(max(marginals[arm] * scale, LEAST_CHANCE), 1.0)


@kernel
def cap_one(weight: float, rest: float, m: int) -> float:
    """`scale_and_cap` in O(1), when x is proportional to weights and only `weight` has risen."""
    return weight if m == 1 else min(weight, rest / (m - 1))


@kernel
def sums_of(marginals: Floats, slopes: Floats) -> tuple[float, float]:
    """Both sums. The loops that fill these arrays vectorise only if they add nothing up."""
    total = slope = 0.0
    for arm in range(len(marginals)):
        total += marginals[arm]
        slope += slopes[arm]
    return total, slope


def balancing(set_marginals: Callable[..., tuple[float, float]]) -> Callable[..., float]:
    """A search for the shift at which marginals that rise with it sum to m.

    `set_marginals(shift, *context)` is a kernel that returns their sum, and its slope.
    """

    @kernel
    def balance(m: int, *context: Any) -> float:
        """Newton's method from 0, with bisection wherever it would leave the bracket."""
        shift, below, above, reach = 0.0, -math.inf, math.inf, 1.0
        for _ in range(_MOST_STEPS):
            total, slope = set_marginals(shift, *context)
            if abs(total - m) <= _TOLERANCE * m:
                break
            below, above = (shift, above) if total < m else (below, shift)
            guess = shift + min(max((m - total) / slope, -reach), reach)
            guess = guess if below < guess < above else (below + above) / 2
            if not below < guess < above:
                break
            shift, reach = guess, 4 * reach
        return shift

    return balance


def projection(link: Callable[..., tuple[float, float]]) -> Callable[..., None]:
    """The projection under any regulariser that is a sum over arms, given its inverse gradient.

    `link(dual, guess, *shape)` is a kernel that returns x for that dual value, and its slope there.
    A link with no closed form may start its search from `guess`, the arm's last x.
    """

    @kernel
    def set_marginals(
        shift: float, point: Point, low: float, high: float, shape: tuple[float, ...]
    ) -> tuple[float, float]:
        duals, marginals, slopes = point
        for arm in range(len(duals)):
            dual = duals[arm] + shift
            marginals[arm], slope = link(min(max(dual, low), high), marginals[arm], *shape)
            slopes[arm] = slope if (low <= dual) & (dual <= high) else 0.0
        return sums_of(marginals, slopes)

    balance = balancing(set_marginals)

    @kernel
    def project(point: Point, m: int, low: float, high: float, *shape: float) -> None:
        """Shift the duals, and clip them to [low, high], so that the marginals sum to m."""
        shift = balance(m, point, low, high, shape)
        for arm in range(len(point.duals)):
            point.duals[arm] = min(max(point.duals[arm] + shift, low), high)

    return project
