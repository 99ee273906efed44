"""The chance that each arm is played, under the laws that agents draw their sets from."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from mset_agents.parts.product import Product, refresh
from mset_gym import CompiledAgent, parts
from mset_gym.arrays import Floats
from mset_gym.compiled.jit import entry

Marginals = Callable[[Any], Floats]


def known_if(condition: Callable[[Any], bool]) -> Callable[[Marginals], Any]:
    """Make a `marginals` method that an agent has only on problems where it knows them."""

    def decorate(marginals: Marginals) -> property:
        def method(agent: CompiledAgent) -> Callable[[], Floats]:
            if not condition(agent):
                name, actions = type(agent).__name__, agent.problem.actions.name
                raise AttributeError(f"{name} does not know its marginals on {actions!r} sets")
            return marginals.__get__(agent)

        return property(method, doc=marginals.__doc__)

    return decorate


def mixed_with_uniform(marginals: Floats, share: float, m: int) -> Floats:
    """The marginals of playing a uniform m-set with chance `share`, and otherwise by these."""
    return (1 - share) * marginals + share * m / len(marginals)


def tree_chances(tree: Floats, n_arms: int) -> Floats:
    """Each arm's share of the weight in a sum tree."""
    return tree[len(tree) // 2 :][:n_arms] / tree[1]


def product_marginals(sets: Product) -> Floats:
    """All that `product.marginal` gives, in O(Km)."""
    entry(refresh, sets)(sets)
    m = sets.later.shape[1] - 2
    earlier, others = np.eye(1, m + 1, 1)[0], np.empty(len(sets.heads))  # laid out as `later` is
    for arm, (heads, tails) in enumerate(zip(sets.heads, sets.tails, strict=True)):
        others[arm] = earlier[1:] @ sets.later[arm + 1, m:0:-1]
        earlier[1:] = tails * earlier[1:] + heads * earlier[:-1]
    return sets.heads * others / sets.later[0, -1]


def listed_marginals(chances: Floats, n_arms: int, size: int) -> Floats:
    """Those of playing each set of `size` arms, in the order of their numbers, with its chance."""
    members = parts.Exactly(n_arms, size).members()
    return np.bincount(members.ravel(), np.repeat(chances, size), n_arms).astype(np.float64)


def leader_chances(agent: CompiledAgent, count: int) -> Floats:
    """The chance that each of an index agent's next `scores` is among the `count` highest."""
    ahead = deepcopy(agent)
    ahead.act()
    scores = ahead.state.scores
    cutoff = np.partition(scores, -count)[-count]
    is_above, is_tied = scores > cutoff, scores == cutoff
    return is_above + is_tied * (count - is_above.sum()) / is_tied.sum()
