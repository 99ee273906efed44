import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mset_gym import Results, write_report
from synthetic_results import assert_same, grid, results_of


def curves():
    rows = [
        (name, seed, t, float(t * (1 + seed) + (name == "b")))
        for name in "ab"
        for seed in range(3)
        for t in (1, 10, 100)
    ]
    return pd.DataFrame(rows, columns=["name", "seed", "round", "regret"])


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 1000))
def test_a_table_in_any_order_gives_the_statistics_of_its_runs(order):
    ours = results_of("ab", seeds=[3, 2**70, 1], unknown=[2])
    theirs = Results.from_table(ours.table.sample(frac=1, random_state=order))
    for kind in ("static", "dynamic", "utility"):
        summary = theirs.summary(kind).sort_values("name", ignore_index=True)
        pd.testing.assert_frame_equal(summary, ours.summary(kind))
    pd.testing.assert_frame_equal(theirs.paired("a", "b"), ours.paired("a", "b"))
    assert theirs.kinds == ours.kinds


def test_a_swept_table_goes_through_to_the_files(tmp_path):
    ours = results_of(grid("ab", {"horizon": [100, 400]}), range(6))
    table = ours.table.merge(ours.summary()[["name", "label", "horizon"]])
    table = table.assign(name=table.pop("label").astype("category"), noise="low")
    table["agent.eta"] = np.where(table["name"] == "a", 0.1, np.nan)
    theirs = Results.from_table(table, sweep=["horizon", "noise", "agent.eta"])
    assert list(theirs.entries)[:2] == [
        "a (horizon=100, noise=low, eta=0.1)",
        "b (horizon=100, noise=low)",
    ]
    pd.testing.assert_frame_equal(theirs.exponents(), ours.exponents())
    assert theirs.paired().difference.tolist() == ours.paired().difference.tolist()
    assert r"\textbf" in theirs.to_latex()
    theirs.save(tmp_path)
    assert_same(theirs, Results.load(tmp_path))
    theirs.export(tmp_path)
    write_report(theirs, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<dt>Horizon, T</dt><dd>100; 400</dd>" in html
    assert "Arms" not in html


def test_what_a_table_lacks_is_refused():
    results = Results.from_table(curves())
    with pytest.raises(ValueError, match="table's column 'utility'"):
        results.summary("utility")
    with pytest.raises(ValueError, match="bounds depend on the game"):
        results.plot(bounds=True)


def with_cell(column, value, row=4):
    table = curves().astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "sweep", "message"),
    [
        ("curves.csv", (), "must be a pandas DataFrame"),
        (curves()[:0], (), "no rows"),
        (curves().rename(columns={"round": "t"}), (), "no column 'round'"),
        (curves().assign(m=2), (), "'m' is none of .* list it in `sweep`"),
        (curves()[["name", "seed", "round", "regret", "regret"]], (), "Two columns are named"),
        (curves().drop(columns="regret"), (), "'a' has no value"),
        (curves(), ["m"], "Unknown column in sweep 'm'"),
        (curves().assign(mean=1), ["mean"], "'mean' cannot be swept"),
        (curves().assign(m=np.nan), ["m"], "'m' is empty at position 0"),
        (curves().assign(horizon=50), ["horizon"], "round 100, which is not its horizon"),
        (
            pd.concat([curves(), curves().assign(**{"agent.eta": 1})]),
            ["agent.eta"],
            "'agent.eta' is empty in some rows of 'a'",
        ),
        (with_cell("name", None), (), "'name' is empty at position 4"),
        (with_cell("name", 1), (), "'name' must hold either text or numbers"),
        (with_cell("seed", "1"), (), "A seed of 'a' must be a whole number"),
        (with_cell("round", 0), (), "A round of 'a' must be a whole number from 1"),
        (with_cell("round", 2.5), (), "got 2.5"),
        (with_cell("regret", "1,5"), (), "'regret' must hold numbers"),
        (with_cell("regret", None), (), "regret of 'a' on seed 1 in round 10 is nan"),
        (with_cell("regret", np.inf), (), "regret of 'a' on seed 1 in round 10 is inf"),
        (with_cell("round", 1), (), "several rows for 'a' on seed 1 in round 1"),
        (curves().drop(index=4), (), "no row for 'a' on seed 1 in round 10"),
        (curves().drop(index=8), (), "no row for 'a' on seed 2 in round 100"),
        (curves().drop(index=[2, 5, 8]), (), "'a' ends in round 10 and 'b' ends in round 100"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(table, sweep, message):
    with pytest.raises(ValueError, match=message):
        Results.from_table(table, sweep)
