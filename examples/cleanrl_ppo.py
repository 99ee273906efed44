"""PPO in one file, in CleanRL's style: plain PyTorch, with the exact law over m-sets as its policy.

    python examples/cleanrl_ppo.py [HORIZON]

Needs the `torch` extra.

Mean pseudo-regret over 10,000 rounds and seeds 0 to 4 is 217 for PPO and 2,401 for uniform play, in
half a CPU-minute. The settings are those of `mset_gym.sb3.PPO_SETTINGS`, and were not tuned here.
"""

import sys

import gymnasium as gym
import torch
from torch import nn

import mset_gym
from mset_gym.torch import MSetDistribution

ROLLOUT_STEPS = 64
UPDATE_EPOCHS = 4
LEARNING_RATE = 3e-3
CLIP = 0.2
VALUE_WEIGHT = 0.5
MAX_GRAD_NORM = 0.5


def network(n_inputs, n_outputs, gain):
    """A small `gain` starts the outputs near 0, which for logits is uniform play."""
    last = nn.Linear(64, n_outputs)
    nn.init.orthogonal_(last.weight, gain)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(n_inputs, 64), nn.Tanh(), last)


def train(env, seed):
    """Learn while playing one episode. `compare` has already seeded torch and the env."""
    problem = env.unwrapped.problem
    env = gym.wrappers.FlattenObservation(env)
    (n_inputs,) = env.observation_space.shape
    actor, critic = network(n_inputs, problem.n_arms, 0.01), network(n_inputs, 1, 1.0)
    parameters = [*actor.parameters(), *critic.parameters()]
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE, eps=1e-5)

    observation, _ = env.reset(seed=seed)
    while True:
        # Play a rollout. Every sample has exactly m arms, so nothing needs repair.
        rollout = []
        for _ in range(ROLLOUT_STEPS):
            seen = torch.tensor(observation, dtype=torch.float32)
            with torch.no_grad():
                action = MSetDistribution(actor(seen), problem.m).sample()
            observation, reward, terminated, truncated, _ = env.step(action.numpy())
            if terminated or truncated:
                return
            rollout.append((seen, action, torch.tensor(reward)))
        observations, actions, rewards = map(torch.stack, zip(*rollout, strict=True))

        # No action changes a later reward, so a step's return is its reward: there is no GAE.
        with torch.no_grad():
            old_log_probs = MSetDistribution(actor(observations), problem.m).log_prob(actions)
            advantages = rewards - critic(observations)[:, 0]
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        for _ in range(UPDATE_EPOCHS):
            log_probs = MSetDistribution(actor(observations), problem.m).log_prob(actions)
            ratios = (log_probs - old_log_probs).exp()
            gains = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
            value_loss = nn.functional.mse_loss(critic(observations)[:, 0], rewards)
            optimizer.zero_grad()
            (VALUE_WEIGHT * value_loss - gains.mean()).backward()
            nn.utils.clip_grad_norm_(parameters, MAX_GRAD_NORM)
            optimizer.step()


if __name__ == "__main__":
    horizon = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    entries = {
        "PPO": ("MSet-FBWF-v0", mset_gym.Learner(train)),
        "uniform": ("MSet-FBWF-v0", "uniform"),
    }
    results = mset_gym.compare(entries, seeds=5, horizon=horizon)
    print(results.summary("pseudo"))
