"""The laws of a set and of a list of arms, given a logit for each arm."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, constraints, register_kl

from mset_gym.arrays import Floats
from mset_gym.limits import MAX_POLICY_STATES, refuse_past
from mset_gym.options import checked_sizes, whole
from mset_gym.torch import chain


def checked_policy_sizes(n_arms: int, m: int) -> tuple[int, int]:
    """K and m as ints, provided that a distribution can have them."""
    n_arms, m = checked_sizes(n_arms, m)
    refuse_past("n_arms x m", n_arms * m, MAX_POLICY_STATES, "Use mset_gym.TopM.")
    return n_arms, m


class _OverArms(Distribution):
    """A law for each row of `logits`, whose last dimension is the arms."""

    arg_constraints = {"logits": constraints.real_vector}  # noqa: RUF012

    def __init__(self, logits: Tensor, m: int, is_list: bool, validate_args: bool | None) -> None:
        if not (isinstance(logits, Tensor) and logits.is_floating_point() and logits.ndim):
            raise ValueError(f"logits must be a tensor of floats, shaped (..., K), got {logits!r}")
        self.n_arms, self.m = checked_policy_sizes(logits.shape[-1], m)
        self.logits, self._values = logits, _doubles(logits)
        if not np.isfinite(self._values).all():
            raise ValueError("The logits are not all finite: has training diverged?")
        event_shape = torch.Size([self.m if is_list else self.n_arms])
        super().__init__(logits.shape[:-1], event_shape, validate_args)

    def _check(self, value: Tensor) -> None:
        if value.shape[-1:] != self.event_shape:
            raise ValueError(
                f"Actions need the shape (..., {self.event_shape[0]}), got {tuple(value.shape)}"
            )
        if self._validate_args:
            self._validate_sample(value)


class MSetDistribution(_OverArms):
    """The law on sets of m arms in which p(S) is proportional to exp(the sum of S's logits).

    It is the conditional Poisson law: independent bits, given that m of them are 1. A set is a 0/1
    vector, as the envs take it. Everything is exact, computed on the CPU in double precision in
    O(m (K - least)) time a row. `log_prob`, `entropy`, `mean` and `kl_divergence` have first
    derivatives only.

    Args:
        logits: finite numbers of shape (..., K).
        m: the number of arms in a set.
        least: allows sets of `least` to m arms. Give 0 for an env that takes at most m.
        validate_args: whether `log_prob` refuses what is no such set, or gives minus infinity.
    """

    def __init__(
        self, logits: Tensor, m: int, least: int | None = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(logits, m, False, validate_args)
        self.least = self.m if least is None else whole("least", least, 0, self.m)
        self._log_z: Floats | None = None  # a draw finds it, at half the cost of the moments

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> constraints.Constraint:
        """The 0/1 vectors with `least` to m ones."""
        return _Sets(self.least, self.m)

    def expand(self, batch_shape: Any, _instance: Any = None) -> "MSetDistribution":
        """This law, repeated to fill `batch_shape`."""
        logits = self.logits.expand(*batch_shape, -1)
        return MSetDistribution(logits, self.m, self.least, self._validate_args)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Sets as 0/1 vectors in the dtype of the logits, drawn with torch's global generator."""
        if len(sample_shape):
            return self.expand((*sample_shape, *self.batch_shape)).sample()
        uniforms = torch.rand(self._values.shape, dtype=torch.float64, device="cpu").numpy()
        sets, self._log_z = chain.draw(self._values, self.m, self.m - self.least, uniforms)
        return _like(self.logits, sets)

    @property
    def mode(self) -> Tensor:
        """The likeliest set: the m highest logits, and past `least` only those above 0."""
        top, arms = self.logits.topk(self.m)
        is_taken = top > 0
        is_taken[..., : self.least] = True
        return torch.zeros_like(self.logits).scatter_(-1, arms, is_taken.to(self.logits))

    @property
    def deterministic_sample(self) -> Tensor:
        """The mode. Without this, TorchRL would play the mean, which is no set."""
        return self.mode

    @property
    def mean(self) -> Tensor:
        """Each arm's probability of being played."""

        def pull_back(upstream: Tensor) -> Tensor:
            return _like(self.logits, self._moments_of(_doubles(upstream)).covariances)

        return _Computed.apply(self.logits, self._moments.marginals.copy(), pull_back)

    @property
    def variance(self) -> Tensor:
        """The variance of each arm's bit."""
        marginals = self.mean
        return marginals * (1 - marginals)

    def log_prob(self, value: Tensor) -> Tensor:
        """ln p of each set in `value`."""
        self._check(value)
        sets = _doubles(value)
        log_z = self._moments.log_z if self._log_z is None else self._log_z
        log_p = (sets * self._values).sum(-1) - log_z
        log_p = np.where(_are_sets(sets, self.least, self.m), log_p, -np.inf)
        return self._with_gradient(log_p, lambda: sets - self._moments.marginals)

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        moments = self._moments
        return self._with_gradient(moments.log_z - moments.mean, lambda: -moments.covariances)

    @cached_property
    def _moments(self) -> chain.Moments:
        return self._moments_of(self._values)

    def _moments_of(self, weights: Floats) -> chain.Moments:
        return chain.moments(self._values, self.m, self.m - self.least, weights)

    def _with_gradient(self, values: Any, gradient: Callable[[], Floats]) -> Tensor:
        """A number for each row, whose gradient in the logits is worked out only if asked for."""
        if not (self.logits.requires_grad and torch.is_grad_enabled()):
            return _like(self.logits, values)

        def pull_back(upstream: Tensor) -> Tensor:
            slopes = upstream[..., None] * _like(self.logits, gradient())
            return slopes.sum_to_size(self.logits.shape)

        return _Computed.apply(self.logits, values, pull_back)


@register_kl(MSetDistribution, MSetDistribution)
def _kl_divergence(p: MSetDistribution, q: MSetDistribution) -> Tensor:
    """With Y the set's sum of p's logits less q's, it is E_p[Y] - ln Z_p + ln Z_q."""
    if (p.n_arms, p.least, p.m) != (q.n_arms, q.least, q.m):
        raise ValueError("A KL divergence takes two distributions with the same K, m and least")
    differences = p._values - q._values
    under_p = p.expand(differences.shape[:-1])._moments_of(differences)
    divergence = under_p.mean - under_p.log_z + q._moments.log_z
    through_q = q._with_gradient(0 * divergence, lambda: q._moments.marginals - under_p.marginals)
    return p._with_gradient(divergence, lambda: under_p.covariances) + through_q


class ArmListDistribution(_OverArms):
    """The Plackett-Luce law on lists: each place goes to an arm that is left, by their softmax.

    A list is m distinct arms in order, as the cascade env takes it. The entropy has no closed form:
    estimate it by the mean of `-log_prob` over samples.

    Args:
        logits: finite numbers of shape (..., K).
        m: the length of a list.
        validate_args: whether `log_prob` refuses a repeated arm, or gives minus infinity.
    """

    def __init__(self, logits: Tensor, m: int, validate_args: bool | None = None) -> None:
        super().__init__(logits, m, True, validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> constraints.Constraint:
        """The lists of distinct arms."""
        return _Lists(self.n_arms)

    def expand(self, batch_shape: Any, _instance: Any = None) -> "ArmListDistribution":
        """This law, repeated to fill `batch_shape`."""
        logits = self.logits.expand(*batch_shape, -1)
        return ArmListDistribution(logits, self.m, self._validate_args)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Lists as integers, drawn with torch's global generator."""
        shape = (*sample_shape, *self.logits.shape)
        waits = self.logits.new_empty(shape, dtype=torch.float64).exponential_()
        return (self.logits - waits.log()).topk(self.m).indices

    @property
    def mode(self) -> Tensor:
        """The likeliest list: the arms with the m highest logits, in order."""
        return self.logits.topk(self.m).indices

    deterministic_sample = mode

    def log_prob(self, value: Tensor) -> Tensor:
        """ln p of each list in `value`."""
        self._check(value)
        batch_shape = np.broadcast_shapes(value.shape[:-1], self.batch_shape)
        arms, logits = (each.expand(*batch_shape, -1) for each in (value.long(), self.logits))
        listed = logits.gather(-1, arms).flip(-1)
        unlisted = logits.scatter(-1, arms, -np.inf).logsumexp(-1, keepdim=True)
        left = torch.cat([unlisted, listed], -1).logcumsumexp(-1)[..., 1:]
        return (listed - left).sum(-1).masked_fill(_has_repeats(arms), -np.inf)


class _Sets(constraints.Constraint):
    is_discrete, event_dim = True, 1

    def __init__(self, least: int, m: int) -> None:
        self.least, self.m = least, m

    def check(self, value: Tensor) -> Tensor:
        return _are_sets(value, self.least, self.m)

    def __repr__(self) -> str:
        return f"0/1 vectors with {self.least} to {self.m} ones"


class _Lists(constraints.Constraint):
    is_discrete, event_dim = True, 1

    def __init__(self, n_arms: int) -> None:
        self.arms = constraints.integer_interval(0, n_arms - 1)

    def check(self, value: Tensor) -> Tensor:
        return self.arms.check(value).all(-1) & ~_has_repeats(value)

    def __repr__(self) -> str:
        return f"lists of distinct arms from 0 to {self.arms.upper_bound}"


def _are_sets(vectors: Any, least: int, m: int) -> Any:
    ones = vectors == 1
    sizes = ones.sum(-1)
    return (vectors == ones).all(-1) & (sizes >= least) & (sizes <= m)


def _has_repeats(lists: Tensor) -> Tensor:
    return (lists.sort().values.diff() == 0).any(-1)


class _Computed(torch.autograd.Function):
    """A function of the logits that is computed outside torch, as is its backward pass."""

    @staticmethod
    def forward(context: Any, logits: Tensor, values: Floats, pull_back: Any) -> Tensor:
        context.pull_back = pull_back
        return _like(logits, values)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> Any:
        if torch.is_grad_enabled():  # or a second derivative would lack this part, in silence
            raise RuntimeError("MSetDistribution has first derivatives only: no create_graph=True")
        return context.pull_back(upstream), None, None


def _doubles(tensor: Tensor) -> Floats:
    """A copy that kernels can read. NumPy has no bfloat16."""
    known = tensor.float() if tensor.dtype is torch.bfloat16 else tensor
    return np.array(known.numpy(force=True), np.float64, order="C")


def _like(logits: Tensor, values: Any) -> Tensor:
    return torch.from_numpy(np.asarray(values)).to(logits)
