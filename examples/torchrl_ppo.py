"""TorchRL's PPO on the native vector env, with the exact law over m-sets as its policy.

    python examples/torchrl_ppo.py [HORIZON] [SEED]

Needs TorchRL: pip install torchrl

Over 2,000 rounds, a sub-env's mean pseudo-regret is 21 to 32 on seeds 0 to 4, and that of uniform
play about 480. A seed takes under 10 CPU-seconds, and no setting was tuned. The model learns from
eight sub-envs, so its regret cannot be set beside that of an agent that played one.
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, GymWrapper, TransformedEnv
from torchrl.modules import MLP, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

from mset_gym.torch import MSetDistribution

N_ENVS = 8
ROLLOUT_STEPS = 8
UPDATE_EPOCHS = 4
LEARNING_RATE = 3e-3

horizon = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
torch.manual_seed(seed)

# TorchRL resets the sub-envs itself.
envs = gym.make_vec(
    "MSet-FBWF-v0", N_ENVS, horizon=horizon, instance_seed=seed, autoreset_mode="Disabled"
)
env = GymWrapper(gym.wrappers.vector.FlattenObservation(envs))
env = TransformedEnv(env, DTypeCastTransform(torch.float64, torch.float32))
env.set_seed(seed * N_ENVS)

n_inputs = env.observation_spec["observation"].shape[-1]
actor = ProbabilisticActor(
    TensorDictModule(MLP(n_inputs, envs.problem.n_arms, num_cells=[64]), "observation", "logits"),
    in_keys=["logits"],
    distribution_class=MSetDistribution,
    distribution_kwargs={"m": envs.problem.m},
    default_interaction_type="random",
    return_log_prob=True,
)
critic = ValueOperator(MLP(n_inputs, 1, num_cells=[64]))
ppo = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True)
optimizer = torch.optim.Adam(ppo.parameters(), LEARNING_RATE)

collector = Collector(
    env,
    actor,
    frames_per_batch=N_ENVS * ROLLOUT_STEPS,
    total_frames=N_ENVS * horizon,
    auto_register_policy_transforms=False,
)
for rollout in collector:
    batch = rollout.reshape(-1)
    # No action changes a later reward, so a step's return is its reward: there is no GAE.
    batch["value_target"] = batch["next", "reward"]
    with torch.no_grad():
        batch["advantage"] = batch["value_target"] - critic(batch)["state_value"]
    for _ in range(UPDATE_EPOCHS):
        losses = ppo(batch)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimizer.step()
regret = np.mean([episode.regret("pseudo") for episode in envs.last_episode])

envs.reset(seed=seed * N_ENVS)
envs.action_space.seed(seed)
for _ in range(horizon):
    envs.step(envs.action_space.sample())
uniform_regret = envs.regret("pseudo").mean()
print(f"Mean pseudo-regret: {regret:.0f} for PPO, {uniform_regret:.0f} for uniform play")
