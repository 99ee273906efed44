from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from mset_gym import Results, write_report
from synthetic_results import entry, probed, results_of, runs_of


def gathered(entries, runs):
    return Results.from_runs(entries, runs, [], {})


def test_a_probe_is_a_tidy_table():
    entries = [entry("a", n_arms=6), entry("lacks"), entry("b", n_arms=5)]
    runs = [run if run.name == "lacks" else probed(run) for run in runs_of(entries, [7, 2])]
    probes = gathered(entries, runs).probes
    assert probes["eta"].to_dict("records") == [
        {"name": run.name, "seed": run.seed, "round": t, "value": value}
        for run in runs
        for t, value in zip(run.rounds, run.probes.get("eta", ()), strict=False)
    ]
    table = probes["marginals"]
    assert list(table) == ["name", "seed", "round", *range(6)]
    last = table.query("name == 'b' and seed == 2")
    np.testing.assert_array_equal(last[list(range(5))], runs[-1].probes["marginals"])
    assert last[5].isna().all()
    assert results_of("a").probes == {}


def test_a_shorter_vector_on_one_seed_is_padded():
    entries = [entry("a")]
    runs = [probed(run, n=1 + run.seed) for run in runs_of(entries, [0, 1])]
    table = gathered(entries, runs).probes["marginals"]
    assert table[1].isna().tolist() == (table.seed == 0).tolist()


def test_the_share_of_runs_that_end_on_the_best_set():
    entries = [entry("a"), entry("unknown")]
    runs = [probed(run) if run.name == "a" else run for run in runs_of(entries)]
    results = gathered(entries, runs)
    assert " ".join(results.summary()) == "name seeds mean low high ends_on_best_set"
    np.testing.assert_array_equal(results.summary().ends_on_best_set, [0.4, np.nan])
    np.testing.assert_array_equal(results.final.ends_on_best_set, [0, 1, 0, 1, 0] + [np.nan] * 5)


def test_tuning_is_a_table_and_in_the_report(tmp_path):
    tuning = {
        "grid": {"eta": [0.1, 0.2, 0.4], "batch": [1, 2]},
        "chosen": {"eta": 0.2, "batch": 2},
        "at_edge": ["batch"],
        "seeds": [100, 101],
        "kind": "pseudo",
    }
    results = results_of([replace(entry("a"), tuning=tuning), entry("b")])
    assert results.tuning.to_numpy().tolist() == [
        ["a", "eta", 0.2, [0.1, 0.2, 0.4], False, [100, 101], "pseudo", {}],
        ["a", "batch", 2, [1, 2], True, [100, 101], "pseudo", {}],
    ]
    assert results_of("a").tuning.empty
    write_report(results, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<td>0.2</td><td>[0.1, 0.2, 0.4]</td>" in html
    assert "<td>2 ⚠ at the edge</td><td>[1, 2]</td>" in html
    assert "Tuned at" not in html

    tuned_at = {"n_arms": 4, "horizon": 500}
    results = results_of([replace(entry("a"), tuning=tuning | {"tuned_at": tuned_at})])
    assert results.tuning.tuned_at.tolist() == [tuned_at] * 2
    write_report(results, tmp_path / "report.html")
    assert "<td>n_arms=4, horizon=500</td>" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arm_names", "seed", "rows"),
    [(None, None, [0]), (None, 3, [3]), (None, "mean", range(5)), (tuple("vwxyz"), None, range(5))],
)
def test_seeds_are_averaged_only_on_one_instance_or_when_asked(arm_names, seed, rows):
    entries = [entry("a", n_arms=5, arm_names=arm_names)]
    runs = [probed(run) for run in runs_of(entries)]
    results = gathered(entries, runs)
    for probe in ("marginals", "eta"):
        (axes,) = results.plot_probe(probe, seed=seed).axes
        drawn = np.transpose([line.get_ydata() for line in axes.lines]).squeeze()
        np.testing.assert_allclose(drawn, np.mean([runs[row].probes[probe] for row in rows], 0))


def test_of_many_arms_those_that_stand_out_are_named():
    entries = [entry("a", n_arms=1000, arm_names=tuple(f"item {arm}" for arm in range(1000)))]
    marginals = np.full((20, 1000), 0.001)
    marginals[:10, 700], marginals[5:, 30] = 1, 1
    runs = [run._replace(probes={"marginals": marginals}) for run in runs_of(entries, [0])]
    figure = gathered(entries, runs).plot_probe()
    legend = figure.axes[0].get_legend() or figure.legends[0]
    assert [text.get_text() for text in legend.texts] == ["item 30", "item 700", "others"]


def test_probes_that_are_not_finite_or_are_empty_reach_the_report(tmp_path):
    entries = [entry("a")]
    odd = {"nan": np.full(20, np.nan), "inf": np.full((20, 12), np.inf), "none": np.ones((20, 0))}
    runs = [run._replace(probes=odd) for run in runs_of(entries)]
    write_report(gathered(entries, runs), tmp_path / "report.html")
    assert "Probe 3 of 3: none" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probe": "marginal"}, "Did you mean 'marginals'.*gave only None"),
        ({"seed": 9}, "no finished run on seed 9"),
        ({"seed": "all"}, 'unless it is "mean"'),
        ({"ax": Figure().subplots()}, "Choose one with `names`"),
    ],
)
def test_mistakes_are_named(options, message):
    entries = [entry("a"), entry("b")]
    with pytest.raises(ValueError, match=message):
        gathered(entries, map(probed, runs_of(entries))).plot_probe(**options)
