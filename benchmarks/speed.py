"""Time the suite, and print the tables of docs/speed.md.

    python benchmarks/speed.py [targets] [sizes] [paths] [peers] [commands] [scale]

C is the CPU time of one CartPole step, measured afresh for each table. It needs the `dev` extra,
Linux and an otherwise idle machine.
"""

import sys

import pandas as pd

import paths
import scale
import sizes
import targets
from mset_gym.results.export import to_markdown
from timing import step

AGAINST_TARGET = ["Work", "Unit", "Measured", "At most"]
PARTS = {
    "targets": (targets.rows, AGAINST_TARGET),
    "sizes": (sizes.rows, ["Interface", "Of", *(f"{k:,}, {m:,}" for k, m in sizes.SIZES)]),
    "paths": (paths.rows, ["Interface", "Of", *(f"{k:,}, {m:,}" for k, m in paths.SIZES)]),
    "peers": (paths.peer_rows, ["SARDINE's env", "C"]),
    "commands": (
        sizes.command_rows,
        ["Agent", "K", "m", "T", "Cold s", "Warm s", "Cold C", "Warm C"],
    ),
    "scale": (scale.rows, AGAINST_TARGET),
}


def main(names):
    for name in names or PARTS:
        rows, columns = PARTS[name]
        c = step("CartPole-v1")
        table = pd.DataFrame(rows(c), columns=columns)
        if columns == AGAINST_TARGET:
            table["Met"] = (table["Measured"] <= table["At most"]).map({True: "yes", False: "NO"})
        print(
            f"## {name} (C = {c * 1e6:.2f} us)\n\n{to_markdown(table)}".replace("\\", ""),
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
