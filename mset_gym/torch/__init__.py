"""Exact distributions over sets and lists of arms, for any policy written in PyTorch.

This package needs the `torch` extra.
"""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ImportError(
        'mset_gym.torch needs PyTorch. In your clone of mset-gym, run: pip install ".[torch]"'
    )

from mset_gym.torch.distributions import ArmListDistribution, MSetDistribution

__all__ = ["ArmListDistribution", "MSetDistribution"]
