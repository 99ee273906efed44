"""The distributions of `mset_gym.torch`, behind Stable-Baselines3's interface."""

from abc import abstractmethod
from typing import Any

import torch
from stable_baselines3.common.distributions import Distribution

import mset_gym.torch
from mset_gym.options import whole
from mset_gym.torch.distributions import checked_policy_sizes


class ArmDistribution(Distribution):
    """A law with a logit for each arm. `proba_distribution(logits)` takes a batch, as (B, K)."""

    distribution: Any

    def __init__(self, n_arms: int, m: int) -> None:
        super().__init__()
        self.n_arms, self.m = checked_policy_sizes(n_arms, m)

    @abstractmethod
    def _law(self, logits: torch.Tensor) -> torch.distributions.Distribution: ...

    def proba_distribution_net(self, latent_dim: int) -> torch.nn.Module:
        """The layer that gives each arm a logit."""
        return torch.nn.Linear(latent_dim, self.n_arms)

    def proba_distribution(self, action_logits: torch.Tensor) -> Any:
        """This distribution, with new logits."""
        if action_logits.shape[1:] != (self.n_arms,):
            shape = tuple(action_logits.shape)
            raise ValueError(f"logits need the shape (B, {self.n_arms}), got {shape}")
        self.distribution = self._law(action_logits)
        return self

    def sample(self) -> torch.Tensor:
        """An action for each row, drawn with torch's global generator."""
        return self.distribution.sample()

    def mode(self) -> torch.Tensor:
        """The likeliest action of each row."""
        return self.distribution.mode

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        """ln p of each row of `actions`, which is minus infinity if it may not be played."""
        return self.distribution.log_prob(actions)

    def actions_from_params(
        self, action_logits: torch.Tensor, deterministic: bool = False
    ) -> torch.Tensor:
        """A sample, or the mode, under these logits."""
        return self.proba_distribution(action_logits).get_actions(deterministic)

    def log_prob_from_params(
        self, action_logits: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """A sample under these logits, and its log-probability."""
        actions = self.actions_from_params(action_logits)
        return actions, self.log_prob(actions)


class MSetDistribution(ArmDistribution):
    """`mset_gym.torch.MSetDistribution`: the law on sets of m arms, or of `least` to m."""

    def __init__(self, n_arms: int, m: int, least: int | None = None) -> None:
        super().__init__(n_arms, m)
        self.least = self.m if least is None else whole("least", least, 0, self.m)

    def _law(self, logits: torch.Tensor) -> torch.distributions.Distribution:
        return mset_gym.torch.MSetDistribution(logits, self.m, self.least, validate_args=False)

    def entropy(self) -> torch.Tensor:
        """The entropy of each row, in nats."""
        return self.distribution.entropy()

    def marginals(self) -> torch.Tensor:
        """Each arm's probability of being played, without a gradient."""
        return self.distribution.mean.detach()


class ArmListDistribution(ArmDistribution):
    """`mset_gym.torch.ArmListDistribution`: the Plackett-Luce law on lists."""

    def _law(self, logits: torch.Tensor) -> torch.distributions.Distribution:
        return mset_gym.torch.ArmListDistribution(logits, self.m, validate_args=False)

    def entropy(self) -> None:
        """It has no closed form, so SB3 estimates it from `log_prob`."""
