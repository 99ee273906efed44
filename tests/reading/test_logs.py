"""Long logs, with one row per event."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mset_gym import Results
from mset_gym.reading import read_rewards
from mset_gym.runs.experiments.experiment import read_experiment

KEYS = {"round": "user", "arm": "item", "value": "rating"}
LOG = "user,item,rating\n10,tea,1\n2,tea,5\n2,cocoa,3\n1,tea,4\n10,cocoa,4\n1,cocoa,2\n"
TABLE = {"cocoa": [0.4, 0.6, 0.8], "tea": [0.8, 1, 0.2]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


def log_of(rounds):
    """A log whose rewards rise in the order of `rounds`, written backwards."""
    events = [f"{key};{arm};{t / 8}" for t, key in enumerate(rounds) for arm in "xy"]
    return "\n".join(["user;item;rating", *events[::-1]])


@given(
    st.lists(st.tuples(st.integers(-3, 12), st.integers(8, 11), st.integers(0, 5)), min_size=1),
    st.sampled_from(["sum", "mean", "max", "min", "first", "last"]),
    st.booleans(),
)
def test_a_log_gives_pandas_pivot(folder, events, combine, as_file):
    log = pd.DataFrame(events, columns=list(KEYS.values()))
    expected = log.pivot_table("rating", "user", "item", combine, fill_value=0)
    log.to_csv(folder / "log.csv", index=False)
    options = {"combine": combine, "missing": 0, "scale": 1000, "columns": list(expected)}
    result = read_rewards(folder / "log.csv" if as_file else log, **KEYS, **options)
    np.testing.assert_allclose(result, expected / 1000)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "zip", "parquet", "xlsx"])
def test_every_kind_of_file(tmp_path, suffix):
    log = pd.DataFrame([row.split(",") for row in LOG.split()[1:]], columns=list(KEYS.values()))
    save = {"parquet": log.to_parquet, "xlsx": log.to_excel}.get(suffix, log.to_csv)
    save(tmp_path / f"log.{suffix}")
    assert read_rewards(tmp_path / f"log.{suffix}", scale=5, **KEYS).to_dict("list") == TABLE


def test_a_saved_index_and_two_encodings_of_one_accent(read):
    text = ",user,item,rating\n0,al,th\u00e9,1\n1,al,cola,0\n2,bo,the\u0301,0\n3,bo,cola,1\n"
    assert read(text, order="text", **KEYS).to_dict("list") == {"cola": [0, 1], "th\u00e9": [1, 0]}


def test_keys_in_an_index_or_by_position(read):
    log = pd.DataFrame([row.split(",") for row in LOG.split()[1:]], columns=list(KEYS.values()))
    by_position = {"round": 0, "arm": 1, "value": 2, "scale": 5}
    assert read_rewards(log.set_index(["user", "item"]), scale=5, **KEYS).to_dict("list") == TABLE
    assert read_rewards(log.to_numpy(), **by_position).to_dict("list") == TABLE
    assert read(LOG.partition("\n")[2], **by_position).to_dict("list") == TABLE


@pytest.mark.parametrize(
    "rounds",
    [
        ["-1", "2", "10"],
        ["9007199254740992", "9007199254740993", "10007199254740993"],
        ["day 2", "day 9", "day 10"],
        ["2024-W9", "2024-W10", "2024-W11"],
        ["2023-12-31", "2024-01-02", "2024-01-10T08:00"],
        ["2024-01-01 09:00+09:00", "2024-01-01 01:00+00:00", "2023-12-31 23:00-05:00"],
        ["2023.1", "2023.9", "2023.10"],
        ["2024/1/9", "2024/1/10", "2024/2/1"],
    ],
    ids=lambda rounds: rounds[0],
)
def test_rounds_come_in_their_own_order(read, rounds):
    assert read(log_of(rounds), **KEYS)["x"].tolist() == [0, 0.125, 0.25]


@pytest.mark.parametrize(
    "rounds",
    [
        ["ann", "bo", "cy"],
        ["1a", "9f", "all"],
        ["al2", "al10", "bob1"],
        ["10.0.0.2", "10.0.0.10", "10.0.1.1"],
        ["user-01", "user-1", "user-10"],
    ],
    ids=lambda rounds: rounds[0],
)
def test_names_are_sorted_as_text_only_when_asked(read, follow, rounds):
    assert follow(read, log_of(rounds), "order", **KEYS)["x"].tolist() == [0, 0.125, 0.25]


@pytest.mark.parametrize(
    "rounds",
    [
        ["Mo", "Di", "Mi"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["T-3", "T-2", "T-1"],
        ["t=0.25", "t=0.5", "t=0.75"],
        ["3 days ago", "2 days ago", "1 days ago"],
    ],
    ids=lambda rounds: rounds[0],
)
def test_times_that_text_would_misplace_can_follow_the_log(read, rounds):
    with pytest.raises(ValueError, match='order="log"'):
        read(log_of(rounds), **KEYS)
    assert read(log_of(rounds), order="log", **KEYS)["x"].tolist() == [0.25, 0.125, 0]


@pytest.mark.parametrize(
    "times", [pd.to_datetime(["2024-02-01", "2024-01-02"]), pd.to_timedelta([10, 2], "D")]
)
def test_typed_keys_keep_their_order(times):
    sizes = pd.Categorical(["small", "large"] * 2, ["small", "large"], ordered=True)
    log = pd.DataFrame(
        {"user": times.repeat(2), "item": sizes, "rating": [True, False, False, False]}
    )
    assert [*read_rewards(log, **KEYS).to_dict("list").items()] == [
        ("small", [0, 1]),
        ("large", [0, 0]),
    ]


@pytest.mark.parametrize(
    ("spelling", "rounds"),
    [
        ("%d.%m.%Y", ["31.12.2023", "02.01.2024", "01.02.2024"]),
        ("%m/%d/%Y", ["12/31/2023", "1/2/2024", "2/1/2024"]),
        ("%d/%m/%Y", ["02/01/2024", "01/02/2024", "02/02/2024"]),
        ("%m/%d/%Y", ["01/02/2024", "02/01/2024", "02/02/2024"]),
        ("%d/%m/%y", ["31/12/23", "02/01/24", "01/02/24"]),
        ("%d %b %Y", ["31 Dec 2023", "2 Jan 2024", "1 Feb 2024"]),
        ("%d-%b-%y", ["31-Dec-23", "02-Jan-24", "01-Feb-24"]),
        ("%B %d, %Y", ["December 31, 2023", "January 2, 2024", "February 1, 2024"]),
        ("%b %Y", ["Dec 2023", "Jan 2024", "Feb 2024"]),
        ("%m/%d/%Y %I:%M %p", ["1/13/2024 9:00 AM", "1/13/2024 11:00 AM", "1/13/2024 1:00 PM"]),
        ("%m.%Y", ["12.2023", "01.2024", "02.2024"]),
        ("%b", ["Jan", "Feb", "Mar"]),
        ("%B", ["January", "February", "March"]),
        ("%H:%M", ["9:30", "10:00", "21:00"]),
    ],
)
def test_other_dates_need_their_format(read, spelling, rounds):
    with pytest.raises(ValueError, match="date_format="):
        read(log_of(rounds), **KEYS)
    assert read(log_of(rounds), date_format=spelling, **KEYS)["x"].tolist() == [0, 0.125, 0.25]


def test_a_date_format_outranks_the_order_of_text(read):
    log = log_of(["31/12/2023", "01/01/2024"])
    assert read(log, date_format="%d/%m/%Y", order="text", **KEYS)["x"].tolist() == [0, 0.125]


def test_repeated_pairs_need_a_way_to_combine(read, follow):
    with pytest.raises(ValueError, match="rows 3 and 8 have the same"):
        read(LOG + "2,tea,1\n", scale=5, **KEYS)
    assert follow(read, LOG + "2,tea,1\n", "combine", scale=10, **KEYS)["tea"][1] == 0.6
    gap = read(LOG + "2,tea,NA\n", scale=5, combine="sum", missing="drop", **KEYS)
    assert gap["tea"].tolist() == [0.8, 0.2]


def test_absent_pairs_follow_missing(read):
    log = LOG + "5,tea,5\n"
    with pytest.raises(ValueError, match=r"round 5, column 'cocoa'.*not shown"):
        read(log, scale=5, **KEYS)
    assert read(log, scale=5, missing="drop", **KEYS).to_dict("list") == TABLE
    assert read(log, scale=5, missing=1, **KEYS)["cocoa"].tolist() == [0.4, 0.6, 0.2, 0.8]


def test_totals_in_a_log(read, follow):
    assert follow(read, LOG + "Total,,19\n", "skip_rows", scale=5, **KEYS).to_dict("list") == TABLE
    log = LOG + "1,Total,6\n2,Total,8\n10,Total,5\n"
    assert read(log, scale="max", **KEYS).to_dict("list") == TABLE


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG, {"value": None}, "all three"),
        (LOG, {"arm": "itme"}, "Did you mean 'item'"),
        (LOG, {"combine": "add"}, "Unknown combine 'add'"),
        (LOG, {"order": "time"}, "Unknown order 'time'"),
        (log_of(["Mon", "Tue"]), {"date_format": "%a"}, 'order="log"'),
        (log_of(["9:30", "9:45"]), {"date_format": "%m:%m"}, "'m'"),
        (LOG + "3,,1\n", {}, "row 8, column 'item'"),
        (LOG + "NA,tea,1\n", {}, "row 8, column 'user'"),
        (LOG + "3,tea,good\n", {}, "row 8, column 'rating': 'good' is not a number"),
        ("user,item,rating\nal,tea,good\nal,cola,1\nbo,tea,1\n", {}, "row 2, .*'good' is not"),
        (LOG + "3,Tea,1\n", {}, "letter case"),
        (log_of(["13/01/2024", "01/14/2024"]), {}, "date_format="),
        (log_of(["2024-01-13", "14.01.2024"]), {}, "date_format="),
    ],
)
def test_a_faulty_log_is_refused(read, log, options, message):
    with pytest.raises(ValueError, match=message):
        read(log, scale=5, **KEYS | options)


PAIRS = np.random.default_rng(0).permutation(900)[:400]


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (LOG, {}),
        (LOG.replace("user", "user_id"), {}),
        ("ad_id,slot,click,odds\n5,1,0,.2\n3,2,1,.2\n8,3,0,.2\n3,1,1,.2\n", {}),
        ("ad_id,slot,click,odds\n5,1,0,.2\n3,2,1,.2\n8,3,0,.2\n3,1,1,.2\n", {"exclude": "ad_id"}),
        ("Tag,Ware,Klicks,Kosten\nMo,Tee,1,4\nMo,Eis,0,2\nDi,Tee,3,1\nDi,Eis,2,7\n", {}),
        ("".join(f"{n // 30}\t{n % 30}\t{n % 7}\n" for n in PAIRS), {}),
    ],
    ids=["ratings", "user_id", "clicks", "item excluded", "German", "no header"],
)
def test_a_log_is_refused_as_a_wide_table(read, log, options):
    with pytest.raises(ValueError, match="round=, arm= and value="):
        read(log, scale="max", **options)


def test_a_wide_table_by_day_and_hour_is_no_log(read):
    assert read("date,hour,a,b\nMo,9h,1,0\nMo,10h,0,0\nTu,9h,1,1\nTu,10h,0,1\n").shape == (4, 2)


def test_too_large_a_table_is_refused_before_it_is_built():
    log = pd.DataFrame({"user": range(20_000), "item": range(20_000), "rating": 1})
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"400,000,000, past the limit.*columns="):
        read_rewards(log, missing=0, **KEYS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    assert read_rewards(log, missing=0, columns=[7, 3], **KEYS).sum().to_dict() == {"7": 1, "3": 1}


def test_a_log_from_an_experiment_file(tmp_path):
    (tmp_path / "log.csv").write_text(LOG + "1,tea,99\n")
    (tmp_path / "e.toml").write_text("""
        [env]
        m = 1
        adversary = "log.csv"
        [env.adversary_kwargs]
        round = "user"
        arm = "item"
        value = "rating"
        combine = "max"
        na_values = [99]
        missing = "drop"
        scale = 5
        [agents.a]
        env = "MSet-FBWF-v0"
        agent = "uniform"
    """)
    entry = read_experiment(tmp_path / "e.toml").jobs[0].entry
    assert (entry.problem.horizon, list(entry.arm_names)) == (2, ["cocoa", "tea"])


def test_a_log_from_the_command_line(tmp_path):
    (tmp_path / "log.data").write_text(LOG)
    pairs = [f"-a{key}={value}" for key, value in (KEYS | {"scale": 5}).items()]
    command = ["compare", "uniform", "--adversary", "log.data", "-m", "1", "--out", "out", *pairs]
    main = "from mset_gym.cli.commands import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", main, *command], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"'cocoa', 'tea'" in done.stderr
    assert list(Results.load(tmp_path / "out").plays["uniform"]) == ["cocoa", "tea"]
