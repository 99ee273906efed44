"""Fill a front page with one story from each section, on a table of reading times.

    python examples/slate.py [HORIZON [SEEDS]]

Over 20,000 visits, regret is about 7,000 for uniform play, 2,200 for `ftpl`, 320 for `batched` and
85 for `thompson`.
"""

import sys

import numpy as np
import pandas as pd

import mset_gym

horizon = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 10

# A made-up table: a row for each visit, and a column for each story, section by section.
sections = {"news": 5, "sport": 3, "arts": 4}
stories = [f"{section} {n}" for section, size in sections.items() for n in range(size)]
rng = np.random.default_rng(0)
appeal = rng.uniform(0.5, 4, len(stories))
table = pd.DataFrame(rng.beta(appeal, 4, (horizon, len(stories))), columns=stories)

pages = mset_gym.parts.Groups(sections.values())
entries = {agent: ("MSet-FBWF-v0", agent) for agent in ("uniform", "ftpl", "batched", "thompson")}
results = mset_gym.compare(entries, actions=pages, adversary=table, seeds=seeds, workers=1)
print(results)
print("The best page:", ", ".join(table.columns[pages.best(table.sum()) == 1]))
