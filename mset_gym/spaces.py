"""The action spaces. Each one's `sample` and `contains` keep to the sets that may be played."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_differing_spaces, batch_space

from mset_gym.arrays import Bits, Ints
from mset_gym.options import checked_sizes
from mset_gym.ordering import lowest_first


class MSet(spaces.MultiBinary):
    """The 0/1 vectors of length `n_arms` that have exactly `m` ones.

    `batch` gives the leading dimensions of a stack of such vectors, as in a vector env.
    """

    def __init__(
        self,
        n_arms: int,
        m: int,
        seed: int | np.random.Generator | None = None,
        *,
        batch: tuple[int, ...] = (),
    ) -> None:
        self.n_arms, self.m = checked_sizes(n_arms, m)
        super().__init__((*batch, self.n_arms) if batch else self.n_arms, seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Bits:
        """A uniformly random set. In `mask`, 0 bars an arm, 1 forces it and 2 leaves it free."""
        if probability is not None:
            raise ValueError("Independent probabilities do not give m ones; pass a mask instead")
        priority = self.np_random.random(self.shape)
        if mask is not None:
            mask = np.asarray(mask)
            if mask.shape != self.shape or not np.isin(mask, (0, 1, 2)).all():
                raise ValueError(f"A mask holds 0, 1 or 2 in shape {self.shape}, got {mask}")
            if ((mask == 1).sum(-1) > self.m).any() or ((mask > 0).sum(-1) < self.m).any():
                raise ValueError(f"No set of {self.m} arms agrees with the mask {mask}")
            priority += (mask == 1) * 2.0 - (mask == 0) * 2.0
        sample = np.zeros(self.shape, np.int8)
        np.put_along_axis(sample, np.argpartition(priority, -self.m)[..., -self.m :], 1, axis=-1)
        return sample

    def contains(self, x: Any) -> bool:
        """Whether `x` has this shape, holds only 0 and 1, and has `m` ones in each vector."""
        return super().contains(x) and bool((np.count_nonzero(x, axis=-1) == self.m).all())

    def __eq__(self, other: object) -> bool:
        other = _unboxed(other)
        return isinstance(other, MSet) and (self.shape, self.m) == (other.shape, other.m)

    def __repr__(self) -> str:
        batch = f", batch={self.shape[:-1]}" if len(self.shape) > 1 else ""
        return f"MSet({self.n_arms}, {self.m}{batch})"

    def _stacked(self, n: int) -> "SetBatch":
        rng, batch = deepcopy(self.np_random), (n, *self.shape[:-1])
        return SetBatch(MSet(self.n_arms, self.m, rng, batch=batch))


class Members(spaces.MultiBinary):
    """The 0/1 vectors of the sets in `actions`, a family from `mset_gym.parts`."""

    def __init__(
        self,
        actions: Any,
        seed: int | np.random.Generator | None = None,
        *,
        batch: tuple[int, ...] = (),
    ) -> None:
        self.actions = actions
        super().__init__((*batch, actions.n_arms) if batch else actions.n_arms, seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Bits:
        """A random member."""
        _refuse_masks(self, mask, probability)
        sample = np.zeros(self.shape, np.int8)
        for row in sample.reshape(-1, self.actions.n_arms):
            row[self.actions.sample(self.np_random)] = 1
        return sample

    def contains(self, x: Any) -> bool:
        """Whether `x` has this shape and each vector is a member: its own nearest one."""
        rows = np.reshape(x, (-1, self.shape[-1])) if super().contains(x) else None
        return rows is not None and all((self.actions.best(2.0 * a - 1) == a).all() for a in rows)

    def __eq__(self, other: object) -> bool:
        other = _unboxed(other)
        return isinstance(other, Members) and (self.shape, self.actions) == (
            other.shape,
            other.actions,
        )

    def __repr__(self) -> str:
        batch = f", batch={self.shape[:-1]}" if len(self.shape) > 1 else ""
        return f"Members({self.actions!r}{batch})"

    def _stacked(self, n: int) -> "SetBatch":
        rng, batch = deepcopy(self.np_random), (n, *self.shape[:-1])
        return SetBatch(Members(self.actions, rng, batch=batch))


class SetBatch(spaces.Box):
    """A vector env's action space: `sets`, an `MSet` or `Members` with a batch, as a Box.

    Gymnasium batches a MultiBinary into a Box, and libraries such as TorchRL count on that.
    """

    def __init__(self, sets: MSet | Members) -> None:
        super().__init__(0, 1, sets.shape, np.int8)
        self.sets = sets

    def __getattr__(self, name: str) -> Any:
        if name not in ("n_arms", "m", "actions"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.sets, name)

    @property
    def np_random(self) -> np.random.Generator:
        """The generator of `sample`."""
        return self.sets.np_random

    def seed(self, seed: int | None = None) -> Any:
        """Seed `sample`."""
        return self.sets.seed(seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Bits:
        """A random set for each sub-env."""
        return self.sets.sample(mask, probability)

    def contains(self, x: Any) -> bool:
        """Whether `x` has a set that may be played for each sub-env."""
        return self.sets.contains(x)

    def __eq__(self, other: object) -> bool:
        return self.sets == other

    def __repr__(self) -> str:
        return repr(self.sets)

    def _stacked(self, n: int) -> "SetBatch":
        return self.sets._stacked(n)


class ArmList(spaces.MultiDiscrete):
    """The lists of `m` distinct arms out of `n_arms`."""

    def __init__(
        self,
        n_arms: int,
        m: int,
        seed: int | np.random.Generator | None = None,
        *,
        batch: tuple[int, ...] = (),
    ) -> None:
        self.n_arms, self.m = checked_sizes(n_arms, m)
        super().__init__(np.full((*batch, self.m), self.n_arms), seed=seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Ints:
        """A uniformly random list."""
        _refuse_masks(self, mask, probability)
        priority = self.np_random.random((*self.shape[:-1], self.n_arms))
        return lowest_first(priority, self.m).copy()

    def contains(self, x: Any) -> bool:
        """Whether `x` has this shape, holds only arms, and repeats none within a list."""
        return super().contains(x) and bool(np.diff(np.sort(x)).all())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArmList) and (self.shape, self.n_arms) == (
            other.shape,
            other.n_arms,
        )

    def __repr__(self) -> str:
        batch = f", batch={self.shape[:-1]}" if len(self.shape) > 1 else ""
        return f"ArmList({self.n_arms}, {self.m}{batch})"

    def _stacked(self, n: int) -> "ArmList":
        return ArmList(self.n_arms, self.m, deepcopy(self.np_random), batch=(n, *self.shape[:-1]))


def _unboxed(space: object) -> object:
    return space.sets if isinstance(space, SetBatch) else space


def _refuse_masks(space: Any, mask: Any, probability: Any) -> None:
    if mask is not None or probability is not None:
        raise ValueError(f"{space} cannot be sampled under a mask or probabilities")


def _batch_differing(members: Sequence[Any]) -> Any:
    if any(member != members[0] for member in members):
        raise ValueError(f"Only equal action spaces can be batched, got {members}")
    return members[0]._stacked(len(members))


# The handlers that they inherit would lose the rule on sets.
for _space in (MSet, Members, SetBatch, ArmList):
    batch_space.register(_space, lambda space, n=1: space._stacked(n))
    batch_differing_spaces.register(_space, _batch_differing)
