"""An adversary of your own: each arm's click rate follows a slow wave of its own phase.

    python examples/own_adversary.py

Its mean pseudo-regrets are 24,500 for uniform play, 3,500 for OSMA-W and -13,400 for `adaptive`.
"""

import numpy as np

import mset_gym


class Seasons(mset_gym.Adversary):
    def draw_instance(self, rng, n_arms, m, horizon):
        return rng.uniform(0.3, 0.7, n_arms), rng.uniform(0, 2 * np.pi, n_arms)

    def means(self, instance, rounds):
        levels, phases = instance
        return levels + 0.3 * np.sin(rounds[:, None] / 1_000 + phases)

    def rewards(self, instance, rng, rounds):
        means = self.means(instance, rounds)
        return rng.random(means.shape) < means


if __name__ == "__main__":
    entries = {name: ("MSet-FBWF-v0", name) for name in ("uniform", "osma-w", "adaptive")}
    results = mset_gym.compare(entries, adversary=Seasons())
    print(results.summary("pseudo"))
