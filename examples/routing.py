"""Learn a route through a NetworkX graph, told only each trip's total score.

    python examples/routing.py [HORIZON [SEEDS]]

Over 20,000 trips, regret is about 15,800 for uniform play, 570 for `batched` and 66 for
`thompson`.
"""

import sys

import networkx as nx
import numpy as np

import mset_gym

horizon = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 10

# One-way streets that lead east and south. Every route has six, so the best is the least delayed.
city = nx.DiGraph(nx.grid_2d_graph(4, 4).edges)
routes = mset_gym.parts.Paths(city.edges, source=(0, 0), sink=(3, 3))

# A street pays 1 less its delay, which varies from trip to trip about its usual one.
rng = np.random.default_rng(0)
usual_delays = rng.uniform(0.2, 0.8, routes.n_arms)
table = 1 - rng.beta(4 * usual_delays, 4 * (1 - usual_delays), (horizon, routes.n_arms))

entries = {agent: ("MSet-FullBandit-v0", agent) for agent in ("uniform", "batched", "thompson")}
results = mset_gym.compare(entries, actions=routes, adversary=table, seeds=seeds, workers=1)
print(results)

best = routes.best(table.sum(axis=0))
streets = city.edge_subgraph(routes.edges[arm] for arm in np.flatnonzero(best))
print(f"The best of {routes.count} routes:", *nx.topological_sort(streets))
