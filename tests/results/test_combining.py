from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mset_gym import Results, write_report
from mset_gym.results.records import Failure
from synthetic_results import assert_same, entry, grid, probed, results_of, runs_of

ENTRIES = grid("ab", {"m": [2, 3]})
RUNS = [probed(run) for run in runs_of(ENTRIES, range(6))]


def part(seeds=range(6), entries=ENTRIES):
    names = {each.name for each in entries}
    runs = [run for run in RUNS if run.seed in seeds and run.name in names]
    sweep = {"m": list(dict.fromkeys(each.swept["m"] for each in entries))}
    return Results.from_runs(entries, runs, [], {"seeds": list(seeds), "sweep": sweep})


@settings(max_examples=5, deadline=None)
@given(st.integers(1, 5), st.integers(1, 3))
def test_merged_parts_are_the_whole(seed_cut, entry_cut):
    by_seed = part(range(seed_cut)).merge(part(range(seed_cut, 6)))
    assert_same(part(), by_seed)
    # Each part has a point in common with the others, or a point of its own.
    by_entry = part(entries=ENTRIES[:entry_cut]).merge(part(entries=ENTRIES[entry_cut:]))
    assert_same(part(), by_entry)


def test_a_baseline_in_both_parts_counts_once():
    assert_same(part(), part(entries=ENTRIES[:3]).merge(part(entries=ENTRIES[2:])))


def test_selecting_entries_is_as_if_only_they_had_run():
    assert_same(part(entries=ENTRIES[2:3]), part().select("a", where={"m": 3}))
    assert_same(part(entries=ENTRIES[::2]), part().select(["a, m=2", "a, m=3"], seeds=6))
    lacking = results_of([*grid("a", {"agent.eta": [1, 2]}), entry("b")])
    assert list(lacking.select(where={"agent.eta": [2]}).entries) == ["a, agent.eta=2", "b"]


def test_selecting_seeds_keeps_all_but_the_plays(tmp_path):
    chosen, alone = part().select(seeds=[4, 1]), part([1, 4])
    for table in ("table", "final"):
        pd.testing.assert_frame_equal(getattr(chosen, table), getattr(alone, table))
    pd.testing.assert_frame_equal(chosen.probes["marginals"], alone.probes["marginals"])
    assert chosen.plays == chosen.merge(part([0])).plays == {}
    mixed = chosen.select("a").merge(alone.select("b"))
    mixed.save(tmp_path)
    assert_same(mixed, Results.load(tmp_path))
    assert list(mixed.plays) == ["b, m=2", "b, m=3"]


def test_a_failure_goes_with_its_run(tmp_path):
    failed = results_of("ab", failures=[Failure("a", 4, 1, "Error", "")])
    assert failed.select(seeds=[4]).summary().seeds.tolist() == [0, 1]
    write_report(failed.select(seeds=[3, 4]), tmp_path / "report.html")
    assert failed.select("b").failures == failed.select(seeds=4).failures == []
    assert failed.merge(results_of("a", seeds=[4])).failures == []


def test_a_merger_keeps_every_version_and_no_command_that_gives_only_a_part():
    old = results_of("a", settings={"command": "one", "title": "First"})
    new = results_of("b", settings={"command": "two", "title": "Second"})
    old.versions["numpy"], new.versions["numpy"] = "1.26", "2.4"
    merged = old.merge(new)
    assert merged.versions == new.versions | {"numpy": "1.26, 2.4"}
    assert (merged.settings.get("command"), merged.settings["title"]) == (None, "First")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (results_of([entry("b", horizon=400)]), "horizon: 1000 against 400"),
        (results_of([entry("b", adversary="blocks")]), "differ in adversary:"),
        (results_of([entry("b", adversary_kwargs={"gap": 0.2})]), "adversary.gap: null against"),
        (results_of([entry("b", reward_seed=3)]), "reward_seed: null against 3"),
        (results_of(grid("b", {"m": [2, 4]})), "m: 4 against a sweep"),
        (results_of("b", settings={"checkpoints": "log"}), "differ in checkpoints"),
        (results_of([replace(entry("a"), agent_options={"eta": 1})], [9]), "differ in agent.eta"),
        (results_of([replace(entry("a", swept={"agent.x": 1}), agent="z")]), "differ in agent,"),
        (results_of(grid("a", {"agent.eta": [1]})), "named 'a' differ in swept keys"),
        (results_of("a", [9], checkpoints=10), "Runs of 'a' differ in checkpoints"),
        (results_of("a", [9], unknown=[2]), "Runs of 'a' differ in regrets"),
        (results_of("a", [4, 5]), "'a' on seed 4, which would count twice"),
        (results_of("ba"), "'a' on seed 0, which would count twice"),
        (Results.from_table(results_of("b").table), "table of curves"),
        ([results_of("b")], "merge takes Results"),
    ],
)
def test_what_does_not_match_is_refused(other, message):
    with pytest.raises(ValueError, match=message):
        results_of("a").merge(other)


def test_swept_tables_may_differ_in_size_but_one_table_may_not():
    def on(label, path, horizon):
        swept = {"adversary": path}
        return results_of([entry(label, swept=swept, arm_names=("x",) * 10, horizon=horizon)])

    assert len(on("a", "x.csv", 100).merge(on("a", "y.csv", 200)).entries) == 2
    with pytest.raises(ValueError, match="horizon: 100 against 200"):
        on("a", "x.csv", 100).merge(on("b", "x.csv", 200))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["c"]}, "Unknown entry 'c'"),
        ({"names": "a, m=2", "where": {"m": 3}}, "No entry has"),
        ({"where": {"n_arms": [4]}}, "Unknown swept key 'n_arms'"),
        ({"where": {"m": [2, 5]}}, r"swept over \[2, 3\]"),
        ({"where": "m=2"}, "where must map"),
        ({"seeds": 7}, "Seed 6 was not run"),
        ({"seeds": []}, "at least one seed"),
    ],
)
def test_a_bad_selection_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        part().select(**options)
