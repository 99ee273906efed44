"""The largest inputs the suite accepts. Each is checked before any memory is spent on it."""

MAX_ARMS = 1_000_000
MAX_HORIZON = 10_000_000_000
MAX_SETS = 5_000_000  # wherever all sets are listed
MAX_ORACLE_SETS = 20_000  # the members of a user's oracle, which are found one by one
MAX_SEARCH = 20_000_000_000  # sets x arms x rounds, the work of finding a best set
MAX_DENSE_ARMS = 1_000  # agents that factor a K x K matrix each round
MAX_BATCHED_ARMS = 3_000  # agents that factor one each batch
MAX_COUNT_CELLS = 20_000_000  # K x m, for agents that keep a table of that size
MAX_POLICY_STATES = 10_000_000  # K x m, the tables of the exact distributions for PyTorch
MAX_DISCRETE_SETS = 2**63 - 1  # what a Discrete space can number
MAX_ENVS = 100_000
MAX_VECTOR_CELLS = 100_000_000  # sub-envs x the numbers that each holds
MAX_RUNS = 1_000_000  # entries x seeds, over a whole sweep
MAX_CHECKPOINTS = 100_000
MAX_CURVE_POINTS = 200_000_000  # runs x checkpoints
MAX_PROBE_VALUES = 200_000_000  # runs x checkpoints x the numbers that the probes give
MAX_PLAY_COUNTS = 1_000_000_000  # entries x periods x K, the counts behind Results.plays
MAX_REVEALED_REWARDS = 200_000_000  # rounds x K, in one call of hidden_rewards
MAX_TABLE_COLUMNS = 100_000  # of a CSV file, Parquet file or DataFrame
MAX_SHEET_CELLS = 50_000_000  # from A1 to the last cell of an Excel sheet
MAX_LOG_CELLS = 200_000_000  # rounds x arms of the table made from a log


def refuse_past(what: str, value: float, limit: int, advice: str = "") -> None:
    """Raise a ValueError that names `what` and its limit if `value` is past that limit."""
    if value > limit:
        shown = f"{int(value):,}" if value < 1e18 else "over 10^18"
        raise ValueError(f"{what} is {shown}, past the limit of {limit:,}. {advice}".rstrip())
