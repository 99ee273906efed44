"""`tune`, and sweeps over listed points."""

import copy
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mset_gym
from mset_gym import AgentError, Frozen, Results
from playing import FBWF, SEMI, bits

MEANS = np.array([0.1, 0.3, 0.9, 0.7, 0.2, 0.4])
ENV = {"adversary": np.tile(MEANS, (8, 1)), "m": 1, "seeds": 2, "workers": 1}


def fixed(problem, seed, first=0, shift=0, name=None):
    """Plays neighbouring arms. On a table of constant rewards, its best options are known."""
    arms = (first + shift + np.arange(problem.m)) % problem.n_arms
    return Frozen(lambda _: 1 / 0 if name == "faulty" else bits(arms, problem.n_arms))


ENTRIES = {"a": (FBWF, fixed, {"first": 5, "name": "kept"}), "b": (SEMI, fixed)}


def tune(grids, **options):
    return mset_gym.tune(ENTRIES, grids, **ENV | options)


@pytest.mark.filterwarnings("ignore:The best of its grid")
@settings(max_examples=5)
@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=3, unique=True)] * 2)
def test_the_best_of_every_combination_is_chosen(firsts, shifts):
    tuned = tune({"a": {"first": firsts, "shift": shifts}})
    options = tuned["a"][2]
    best = max(MEANS[(first + shift) % 6] for first in firsts for shift in shifts)
    assert MEANS[(options["first"] + options["shift"]) % 6] == best
    assert (tuned["a"][:2], options["name"], tuned["b"]) == ((FBWF, fixed), "kept", ENTRIES["b"])


@pytest.mark.parametrize("regrets", [[], ["static"], ["pseudo"]])
def test_it_agrees_with_tuning_by_hand_on_its_own_seeds(regrets):
    entries, etas = {"w": (FBWF, "osma-w")}, [1e-5, 1e-3, 1e-2, 1.0]
    tuned = mset_gym.tune(entries, {"w": {"eta": etas}}, horizon=3_000, regrets=regrets)
    record = mset_gym.compare(tuned, horizon=3_000).entries["w"].tuning
    trials = mset_gym.compare(
        entries, sweep={"agent.eta": etas}, horizon=3_000, seeds=record["seeds"]
    )
    means = trials.summary(*regrets)["mean"]
    assert tuned == {"w": (FBWF, "osma-w", {"eta": etas[means.argmin()]})}
    assert len(record["seeds"]) == 10
    assert min(record["seeds"]) > mset_gym.limits.MAX_RUNS


def test_results_say_what_was_chosen_from_what(tmp_path):
    with pytest.warns(UserWarning, match=r"b \(shift=3\), which is at the edge for shift"):
        tuned = tune({"a": {"first": [1, 2, 3]}, "b": {"shift": np.array([3, 4, 5])}})
    mset_gym.compare(copy.deepcopy(tuned), **ENV).save(tmp_path)
    table = Results.load(tmp_path).tuning
    assert table[["name", "option", "chosen", "at_edge"]].to_numpy().tolist() == [
        ["a", "first", 2, False],
        ["b", "shift", 3, True],
    ]
    assert list(table["grid"][1]) == [3, 4, 5]


def test_options_changed_since_are_not_called_tuned():
    tuned = tune({"a": {"first": [1, 2, 3]}})
    assert mset_gym.compare(tuned, sweep={"agent.first": [0]}, **ENV).tuning.empty
    tuned["a"][2]["first"] = 4
    results = mset_gym.compare(tuned, **ENV)
    assert results.tuning.empty
    assert results.plays["a"].sum().argmax() == 4


def test_reporting_on_the_seeds_that_chose_is_warned_of():
    tuned = tune({"a": {"first": [1, 2, 3]}}, seeds=[1, 7])
    with pytest.warns(UserWarning, match="a was tuned on seed 1"):
        mset_gym.compare(tuned, **ENV)


def test_each_point_of_a_sweep_is_tuned_apart():
    sweep = {"m": [1, 3]}
    tuned = tune({"a": {"first": [0, 1, 2, 3]}}, sweep=sweep)
    entries = mset_gym.compare(tuned, sweep=sweep, **ENV).entries
    assert [entries[f"a (m={m})"].agent_options["first"] for m in (1, 3)] == [2, 1]
    for other in ({"m": [2]}, None):
        with pytest.raises(ValueError, match=r'were tuned at \{"m": 1\}, \{"m": 3\}'):
            mset_gym.compare(tuned, sweep=other, **ENV)


@pytest.mark.parametrize("sweep", [None, {"m": [1.0, 2.0]}])
def test_tuned_options_outlast_copying_and_further_tuning(sweep):
    once = tune({"a": {"first": [0, 2, 5]}}, sweep=sweep)
    twice = mset_gym.tune(once, {"a": {"shift": [-1, 0, 2]}}, sweep=sweep, **ENV)
    twice["b"] = (FBWF, fixed, {**twice["a"][2], "name": "copy"})
    results = mset_gym.compare(twice, sweep=sweep and {"m": [1, 2]}, **ENV)
    assert {
        (e.agent_options["first"], e.agent_options["shift"]) for e in results.entries.values()
    } == {(2, 0)}
    assert results.tuning["option"].tolist()[:2] == ["first", "shift"]


def test_a_tie_with_the_edge_is_no_clean_optimum():
    with pytest.warns(UserWarning, match=r"shift=6\), which ties with a value at the edge"):
        tuned = tune({"a": {"shift": [0, 6, 12]}})
    assert mset_gym.compare(tuned, **ENV).tuning["at_edge"].tolist() == [True]


def test_results_say_when_an_entry_was_tuned_on_another_problem(caplog):
    tuned = tune({"a": {"first": [1, 2, 3]}})
    assert mset_gym.compare(tuned, instance_seed=3, **ENV).entries["a"].tuning["tuned_at"] == {}
    assert not caplog.text
    assert mset_gym.compare(tuned, **ENV | {"m": 2}).entries["a"].tuning["tuned_at"] == {"m": 1}
    assert "a was tuned on another problem, with {'m': 1}" in caplog.text


def test_options_that_fail_are_raised_or_passed_over():
    grids = {"a": {"name": ["faulty", "sound"]}}
    with pytest.raises(AgentError, match=r"name=faulty.*ZeroDivisionError"):
        tune(grids)
    assert tune(grids, on_error="keep")["a"][2]["name"] == "sound"
    with pytest.raises(ValueError, match="failed with all options"):
        tune({"a": {"name": ["faulty"]}}, on_error="keep")


@pytest.mark.parametrize(
    ("grids", "options", "message"),
    [
        ({}, {}, "grids like"),
        ({"first": [1, 2]}, {}, "Unknown entry in the grids 'first'"),
        ({"a": [1, 2]}, {}, "a: a grid lists each option's values"),
        ({"a": {"first": 1}}, {}, "a: the grid of agent.first needs a list"),
        ({"a": {"first": []}}, {}, "needs a list"),
        ({"a": {"frist": [1]}}, {}, "Did you mean 'first'"),
        ({"a": {"first": [1, 1]}}, {}, "comes up twice"),
        ({"a": {"first": [1]}}, {"sweep": {"agent.first": [2]}}, "both in its grid and"),
        ({"a": {"first": [1]}}, {"seed": 3}, "Did you mean 'seeds'"),
        ({"a": {"first": range(10**4), "shift": range(10**4)}}, {}, "past the limit"),
    ],
)
def test_bad_grids_are_refused(grids, options, message):
    with pytest.raises(ValueError, match=message):
        tune(grids, **options)


def test_a_sweep_of_listed_points_runs_those_and_no_others():
    entries = {"w": (FBWF, "osma-w"), "u": (FBWF, "uniform")}
    points = [(4, 2, 0.1), (4, 2, 0.2), (8, 4, 0.1)]
    sweep = [{"n_arms": n_arms, "env.m": m, "agent.eta": eta} for n_arms, m, eta in points]
    results = mset_gym.compare(entries, sweep=sweep, horizon=50, seeds=2)
    swept = [tuple(entry.swept.values()) for entry in results.entries.values()]
    assert swept == [*points, (4, 2), (8, 4)]
    alone = mset_gym.compare(
        {"w": (FBWF, "osma-w", {"eta": 0.1})}, n_arms=8, m=4, horizon=50, seeds=2
    )
    assert results.summary()["mean"][2] == alone.summary()["mean"][0]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ([], "A sweep is a grid"),
        ([2, 4], "A sweep is a grid"),
        ([{"m": 2}, {"n_arms": 8}], "the same keys"),
        ([{"m": 2}, {"m": 2}], "comes up twice"),
    ],
)
def test_bad_points_are_refused(sweep, message):
    with pytest.raises(ValueError, match=message):
        mset_gym.compare({"w": (FBWF, "osma-w")}, sweep=sweep)


@pytest.mark.filterwarnings("ignore:The best of its grid")
def test_the_example_goes_from_an_agent_to_a_figure_and_a_table(tmp_path, monkeypatch):
    def briefly(function, seeds):
        return lambda *given, **options: function(
            *given, **options | {"seeds": seeds, "workers": 1}
        )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mset_gym, "tune", briefly(mset_gym.tune, 1))
    monkeypatch.setattr(mset_gym, "compare", briefly(mset_gym.compare, 2))
    example = Path(__file__).parents[2] / "examples" / "paper_figure.py"
    results = runpy.run_path(str(example), run_name="__main__")["results"]
    assert len(example.read_text().splitlines()) < 60
    assert len(results.tuning) == 9
    assert results.exponents()["exponent"].notna().all()
    assert Path("table.tex").read_text() == results.to_latex()
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
