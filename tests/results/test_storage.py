import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mset_gym import Results
from mset_gym.results.records import Failure
from synthetic_results import AWKWARD, assert_same, entry, grid, probed, results_of, runs_of


@pytest.mark.parametrize(
    "results",
    [
        results_of([entry(name, arm_names=tuple(AWKWARD)) for name in AWKWARD], unknown=[2]),
        results_of(grid("a", {"n_arms": [5, 9], "agent.eta": [None, 0.1]}), seeds=[2**63, 1]),
        results_of("ab", seeds=[0], failures=[Failure("a", 0, 0, "Error", "é\n")]),
        results_of("a", seeds=[0], failures=[Failure("a", 0, 0, "Error", "")]),
    ],
    ids=["names", "sweep", "one failed", "all failed"],
)
def test_round_trip_is_exact(results, tmp_path):
    results.save(tmp_path / "new" / "out")
    assert_same(results, Results.load(str(tmp_path / "new" / "out")))


@settings(max_examples=15)
@given(
    st.lists(st.text(), min_size=1, max_size=3, unique=True),
    st.lists(st.integers(0, 2**80), min_size=1, max_size=3, unique=True),
)
def test_any_names_and_seeds_come_back(tmp_path_factory, names, seeds):
    folder, results = tmp_path_factory.mktemp("out"), results_of(names, seeds)
    results.save(folder)
    assert_same(results, Results.load(folder))


def test_the_table_opens_without_this_package(tmp_path):
    results = results_of("ab")
    results.save(tmp_path)
    files = json.loads((tmp_path / "results.json").read_text())["files"]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / files["table"]), results.table)


def test_a_stored_sample_of_format_1_opens():
    results = Results.load(Path(__file__).with_name("format-1"))
    assert results.entries["NA, m=1"].arm_names == ("x", "y", "é")
    assert results.table.regret.tolist() == [1, 2, 3, 4, 5, 6]
    assert results.seeds.agent_seed.tolist() == [4, 5, 4]
    assert results.plays["NA, m=1"].loc[2].tolist() == [0.5, 0.5, 0]
    assert str(results.failures[0]) == "'b, m=1' failed on seed 1 in round 3: KeyError: 0"


def test_a_stored_sample_of_format_2_opens():
    results = Results.load(Path(__file__).with_name("format-2"))
    assert results.entries["mnl"].problem.options["revenues"].tolist() == [1, 0.5, 0.25]
    assert results.entries["max"].problem.family == "at-most"
    assert results.final.repairs.tolist() == [0, 0]
    # Each round, the best of the arms that pay 1, 0.5 and 0.25 gives 1 under the max.
    final = results.final.set_index("name").loc["max"]
    assert final.regret == final.single_arm_regret == 4 - final.utility


def test_a_stored_sample_of_format_3_opens():
    results = Results.load(Path(__file__).with_name("format-3"))
    assert results.probes["marginals"][[0, 1]].to_numpy().tolist() == [[0.5, 0.5]] * 4
    assert results.tuning[["name", "option", "grid"]].to_numpy().tolist() == [["b", "eta", [1, 2]]]
    # The first arm alone pays, so a run ends on the best set if its last round earns 1.
    last = results.table.groupby(["name", "seed"]).utility.diff().dropna()
    assert results.final.ends_on_best_set.tolist() == last.tolist()


@pytest.mark.parametrize("sample", ["format-1", "format-2"])
def test_an_older_format_is_saved_again_in_its_own_folder_or_another(sample, tmp_path):
    own = shutil.copytree(Path(__file__).with_name(sample), tmp_path / "own")
    results = Results.load(own)
    assert "ends_on_best_set" not in results.final
    with pytest.raises(FileExistsError):
        results_of("a").save(own)
    for folder in (own, tmp_path / "other"):
        results.save(folder)
        assert_same(results, Results.load(folder))


def test_probes_tuning_and_last_sets_come_back(tmp_path):
    tuning = {"grid": {"eta": [None, 2]}, "chosen": {"eta": 2}, "at_edge": ["eta"]}
    entries = [entry("a"), replace(entry("b", n_arms=5), tuning=tuning), entry("c"), entry("d")]
    widths = {"a": None, "b": None, "d": 0}
    runs = [
        probed(run, widths[run.name]) if run.name in widths else run
        for run in runs_of(entries, [2**70, 1])
    ]
    runs[0].probes["marginals"][0, :2] = float("nan"), float("inf")
    results = Results.from_runs(entries, runs, [], {})
    results.save(tmp_path)
    assert_same(results, Results.load(tmp_path))
    runs[0].probes["eta"][3] += 1e-9
    with pytest.raises(FileExistsError):
        Results.from_runs(entries, runs, [], {}).save(tmp_path)
    results_of("a").save(tmp_path, overwrite=True)
    assert not list(tmp_path.glob("probes-*"))


def test_only_different_results_need_overwrite(tmp_path):
    (tmp_path / "table-mine.parquet").write_text("mine")
    old, new = results_of("ab"), results_of("ab", seeds=range(6))
    old.save(tmp_path)
    slower = [replace(outcome, seconds=[9.0] * 5) for outcome in old.outcomes.values()]
    Results(old.entries.values(), slower, [], {"command": "again"}, {}).save(tmp_path)
    old.save(tmp_path)
    for other in (new, results_of("ab", unknown=[3]), results_of([entry("a"), entry("b", m=3)])):
        with pytest.raises(FileExistsError, match="overwrite=True"):
            other.save(tmp_path)
    assert_same(old, Results.load(tmp_path))
    new.save(tmp_path, overwrite=True)
    assert_same(new, Results.load(tmp_path))
    assert (tmp_path / "table-mine.parquet").read_text() == "mine"
    assert len(list(tmp_path.glob("*.parquet"))) == 3


@pytest.mark.parametrize("text", ['{"accuracy": 0.9}', "[1]", "{"])
def test_another_programs_file_is_kept(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(FileExistsError):
        results_of("a").save(tmp_path)
    assert (tmp_path / "results.json").read_text() == text


def test_of_rival_saves_one_wins(tmp_path):
    rivals = [results_of(name) for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        errors = [job.exception() for job in [pool.submit(r.save, tmp_path) for r in rivals]]
    assert sum(isinstance(error, FileExistsError) for error in errors) == 3
    assert_same(rivals[errors.index(None)], Results.load(tmp_path))


@pytest.mark.parametrize("files_written", range(3))
def test_a_crash_or_full_disk_leaves_the_old_results(tmp_path, monkeypatch, files_written):
    folder, at_crash = tmp_path / "out", tmp_path / "crashed"
    old, new = results_of("ab"), results_of("abc")
    old.save(folder)
    room = iter(range(files_written))

    def fill_up(_):
        if next(room, None) is None:
            shutil.copytree(folder, at_crash)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space"):
            new.save(folder, overwrite=True)
    for each in (folder, at_crash):
        assert_same(old, Results.load(each))
        old.save(each)
        assert len(list(each.glob("[!.]*"))) == 3


def flip_a_number(path):
    table = pd.read_parquet(path)
    table.loc[3, "regret"] += 1e-9
    table.to_parquet(path)


def edit(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("pattern", "harm", "message"),
    [
        ("table-*", Path.unlink, r"table-\w+.parquet is missing"),
        ("plays-*", lambda path: os.truncate(path, 200), r"plays-\w+.parquet is damaged"),
        ("table-*", flip_a_number, "changed after saving"),
        ("results.json", lambda path: os.truncate(path, 200), "results.json is damaged"),
        ("results.json", edit('"m": 4', '"m": 3'), "changed after saving"),
        ("results.json", edit('"runs"', '"nuns"'), "results.json is damaged"),
        ("results.json", edit('"format": 3', '"format": 4'), "format 4.*Upgrade"),
        ("results.json", Path.unlink, "has no results.json"),
    ],
)
def test_damage_is_named(tmp_path, pattern, harm, message):
    results_of("ab").save(tmp_path)
    harm(next(tmp_path.glob(pattern)))
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        Results.load(tmp_path)


def test_a_lack_of_memory_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("pyarrow.parquet.ParquetFile.read", Mock(side_effect=pa.ArrowMemoryError))
    with pytest.raises(MemoryError, match="not enough memory"):
        Results.load(Path(__file__).parent / "format-1")
