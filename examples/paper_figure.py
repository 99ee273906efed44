"""From a new agent to a paper's figure and table: check it, tune it and its rivals, and report.

python examples/paper_figure.py  # writes figure.pdf and table.tex
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mset_gym


class OptimisticWinners:
    """Credits each total to its winner, and plays the arms with the highest upper bounds."""

    def __init__(self, problem, seed, bonus=1.0):
        problem.require("OptimisticWinners", ["total", "winner"])
        self.m, self.bonus = problem.m, bonus
        self.credit = np.random.default_rng(seed).random(problem.n_arms) * 1e-6  # breaks ties
        self.plays = np.ones(problem.n_arms)

    def act(self, observation):
        bounds = self.credit / self.plays + self.bonus / np.sqrt(self.plays)
        action = np.zeros(len(bounds), np.int8)
        action[bounds.argsort()[-self.m :]] = 1
        return action

    def update(self, observation, reward):
        self.plays += observation["played"]
        self.credit[observation["winner"]] += observation["total"][0]


if __name__ == "__main__":
    mset_gym.check_agent(OptimisticWinners, "MSet-FBWF-v0")

    agents = {"Ours": OptimisticWinners, "OSMA-W": "osma-w", "Tsallis-W": "tsallis-w"}
    entries = {name: ("MSet-FBWF-v0", agent) for name, agent in agents.items()}
    rates = {"eta": np.geomspace(1e-3, 1, 10)}
    grids = {"Ours": {"bonus": [0.5, 1, 2, 4, 8]}, "OSMA-W": rates, "Tsallis-W": rates}
    setting = {"sweep": {"horizon": [1_000, 3_000, 9_000]}, "n_arms": 8, "m": 3}
    tuned = mset_gym.tune(entries, grids, **setting)  # on seeds of its own, at each horizon
    results = mset_gym.compare(tuned, seeds=20, **setting)

    figure = Figure(figsize=(6.75, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    results.select(where={"horizon": 9_000}).plot(quantiles=(0.1, 0.9), ax=left)
    results.plot_sweep("horizon", fit=True, ax=right)
    figure.savefig("figure.pdf")
    Path("table.tex").write_text(results.to_latex(), encoding="utf-8")
    print(results.tuning[["name", "option", "chosen"]], results.exponents(), sep="\n\n")
