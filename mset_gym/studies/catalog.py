"""What `mset reproduce` can run."""

from pathlib import Path

PAPER_FIGURES = {
    path.stem: path for path in sorted(Path(__file__).with_name("paper").glob("*.toml"))
}

# Jobs that take more than one comparison. Each module has `run(out, compare)`, which writes its
# files into `out` and returns its headline table.
STUDIES = {
    "table1": "mset_gym.studies.table1",
    "set-size-scaling": "mset_gym.studies.set_size_scaling",
    "leaderboard": "mset_gym.studies.leaderboard",
    "tuned-rivals": "mset_gym.studies.tuned_rivals",
    "cascade": "mset_gym.studies.cascade",
    "mnl": "mset_gym.studies.mnl",
    "constrained": "mset_gym.studies.constrained",
}
