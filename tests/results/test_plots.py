import io
import math
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from mset_gym import Results
from mset_gym.results.figures import save_figure
from synthetic_results import AWKWARD, entry, grid, results_of, run, with_finals


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def legend_of(figure):
    legend = figure.legends[0] if figure.legends else figure.axes[0].get_legend()
    return {t.get_text(): h for t, h in zip(legend.texts, legend.legend_handles, strict=True)}


def test_curves_and_bands_are_those_of_the_table():
    results = results_of("ab")
    (axes,) = results.plot("dynamic", 0.99).axes
    table = results.curves("dynamic", 0.99).query("name == 'b'")
    np.testing.assert_allclose(lines_of(axes)["b"].get_xydata()[1:], table[["round", "mean"]])
    band = axes.collections[1].get_paths()[0].vertices
    at_end = band[band[:, 0] == 1000, 1]
    np.testing.assert_allclose(
        [at_end.min(), at_end.max()], table.iloc[-1][["low", "high"]].tolist()
    )
    assert "99%" in axes.get_ylabel()
    assert not results_of("a", seeds=[0]).plot().axes[0].collections


def test_a_quantile_band_holds_the_median_run():
    results = results_of("a", range(9))
    (axes,) = results.plot(quantiles=(0.25, 1)).axes
    finals = results.final.regret
    band = axes.collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == 1000, 1]) == {finals.quantile(0.25), finals.max()}
    assert axes.lines[0].get_ydata()[-1] == finals.median()
    assert axes.get_ylabel() == "Median regret (9 seeds, 25% to 100%)"


def test_the_distribution_has_a_step_for_each_seed():
    (line,) = with_finals({"a": [7, -1, 7, 2]}).plot_distribution().axes[0].lines
    assert line.get_xdata().tolist() == [-1, -1, 2, 2, 7, 7, 7, 7]
    assert (4 * line.get_ydata()).tolist() == [0, 1, 1, 2, 2, 3, 3, 4]


def test_a_fit_is_that_of_the_table():
    results = results_of(grid("ab", {"horizon": [100, 200, 800]}))
    (axes,) = results.plot_sweep(fit=True, confidence=0.8).axes
    law = results.exponents(confidence=0.8).iloc[1]
    x, y = lines_of(axes)[f"b: slope {law.exponent:.2f} [{law.low:.2f}, {law.high:.2f}]"].get_data()
    means = results.summary().query("label == 'b'")["mean"]
    np.testing.assert_allclose(
        np.log(y), np.polyval(np.polyfit(np.log(x), np.log(means), 1), np.log(x))
    )
    np.testing.assert_allclose(y, law.factor * x**law.exponent)
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")


def test_a_list_of_points_is_one_line_for_each_label():
    points = [
        {"n_arms": ratio * m, "m": m, "adversary": adversary}
        for ratio, adversary in [(2, "x"), (3, "y")]
        for m in (2, 4, 8)
    ]
    results = results_of([entry(label, swept=point) for point in points for label in "ab"])
    panels = results.plot_sweep("m").axes
    assert [axes.get_title() for axes in panels] == ["adversary=x", "adversary=y"]
    (alone,) = results.select(where={"adversary": "x"}).plot_sweep("m").axes
    for axes in (*panels, alone):
        lines = {label: line.get_xdata().tolist() for label, line in lines_of(axes).items()}
        assert lines == {"a": [2, 4, 8], "b": [2, 4, 8]}
        assert axes.get_xlabel() == "Set size, m (along with K)"
    assert results.exponents("m").points.tolist() == [3] * 4


def test_figures_need_no_tex_and_leave_settings_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        before = matplotlib.rcParams.copy()
        figure = results_of("a").plot()
        save_figure(figure, tmp_path / "eta-0.1")
        figure.savefig(tmp_path / "own.pdf")
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert figure.canvas.manager is None
    assert figure.get_constrained_layout()
    assert (tmp_path / "eta-0.1.png").read_bytes().startswith(b"\x89PNG")
    for name in ("eta-0.1.pdf", "own.pdf"):
        assert b"/FontFile2" in (tmp_path / name).read_bytes()


def test_names_are_drawn_as_they_are():
    names = [*AWKWARD, r"\$y$", r"$\nonsense$"]
    results = results_of(grid(names, {"adversary": ["$p$", "_q"]}), settings={"title": "$t$"})
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        results.plot_sweep().savefig(image, format="svg")
    texts = ElementTree.fromstring(image.getvalue()).findall(".//{*}text")
    assert {text.text.lstrip("\u200b") for text in texts} >= {*names, "$p$", "_q", "$t$"}


def test_plots_add_to_given_axes():
    figure = Figure(layout="constrained")
    ax = figure.subfigures(1, 2)[0].subplots()
    assert results_of("ab").plot(ax=ax, names="a") is figure
    results_of("c").plot(ax=ax)
    assert list(legend_of(figure)) == ["a", "c"]
    assert len({line.get_color() for line in ax.lines}) == 2


@pytest.mark.parametrize(
    ("values", "scale", "x"),
    [
        ([0.1, 0.001, 0.01], "log", [0.001, 0.01, 0.1]),
        ([1, 2**70], "log", [1, 2.0**70]),
        ([1, 5, 9], "linear", [1, 5, 9]),
        ([0, 0.01, 1], "linear", [0, 0.01, 1]),
        ([0.3], "linear", [0.3]),
        ([None, 0.1, [1, 2], True], "linear", [0, 1, 2, 3]),
    ],
)
def test_the_sweep_axis_suits_its_values(values, scale, x):
    (axes,) = results_of(grid("a", {"agent.eta": values})).plot_sweep().axes
    assert (axes.get_xscale(), axes.lines[0].get_xdata().tolist()) == (scale, x)


def test_other_swept_keys_get_panels_and_are_never_averaged():
    entries = grid("abcd", {"m": [2, 3], "agent.eta": [0.1, 0.2]}) + grid("u", {"m": [2, 3]})
    results = results_of(entries)
    means = results.summary().set_index("name")["mean"]
    by_eta, by_m = results.plot_sweep("agent.eta").axes, results.plot_sweep("m").axes
    assert [axes.get_title() for axes in by_eta + by_m] == ["m=2", "m=3", "eta=0.1", "eta=0.2"]
    expected = means[["b, m=3, agent.eta=0.1", "b, m=3, agent.eta=0.2"]].tolist()
    assert list(lines_of(by_eta[1])["b"].get_ydata()) == expected
    assert set(lines_of(by_eta[1])["u"].get_ydata()) == {means["u, m=3"]}
    assert all("u" in lines_of(axes) for axes in by_m)


def test_a_crowd_of_lines_names_its_leaders():
    figure = results_of(grid("a", {"agent.eta": range(40, 0, -1)})).plot()
    leaders = [f"a (eta={eta})" for eta in range(40, 33, -1)]
    assert list(legend_of(figure)) == [*leaders, "33 others"]


def test_bounds_are_marked_at_the_horizon_alone():
    (axes,) = results_of("a").plot(bounds=True).axes
    theorem_1 = 2 * 4 * math.sqrt(2 * 10 * 1000 * math.log(10 / 4))
    theorem_2 = 4 * math.sqrt(10 * 1000) / 1728
    marks = [line.get_xydata() for line in axes.lines[1:]]
    np.testing.assert_allclose(marks, [[[1000, theorem_1]], [[1000, theorem_2]]])


def test_a_bound_without_a_constant_is_only_a_slope():
    results = results_of(grid("a", {"horizon": [100, 1600]}, env_id="MSet-SemiBandit-v0"))
    for figure in (results.plot(bounds=True), results.plot_sweep(bounds=True)):
        (axes,) = figure.axes
        assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
        run_, rise = np.diff(np.log(axes.lines[-1].get_xydata()), axis=0)[0]
        assert rise / run_ == pytest.approx(0.5)
        assert list(legend_of(figure))[-1].endswith("slope only")


def test_negative_regret_stays_on_log_axes():
    only = entry("a")
    (axes,) = Results.from_runs([only], [run(only, 0, -50.0)], [], {}).plot(bounds=True).axes
    assert axes.get_ylim()[0] < -50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda results: results.plot_sweep("eta"), "Did you mean 'agent.eta'"),
        (lambda results: results.plot(names=["c"]), "Unknown entry 'c'"),
        (lambda results: results.plot("dynamic", bounds=True), "fixed set"),
        (lambda results: results.plot(bounds=True, log=False), "needs log axes"),
        (lambda results: results.plot(quantiles=(0.9, 0.1)), "two rising quantiles"),
        (lambda results: results.plot_sweep(fit=True, quantiles=(0, 1)), "slopes of means"),
        (lambda results: results.plot(ax=Figure().subplots(), width=3), "size your own figure"),
        (lambda results: results.plot(width=325), "in inches"),
        (lambda results: results.plot_probe(), "no probe.*no `probes`.*gave None"),
        (lambda _: results_of("a").plot_sweep(), "sweep nothing"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(results_of(grid("a", {"agent.eta": [1, 2]})))
