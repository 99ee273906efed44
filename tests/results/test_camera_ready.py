"""Figures keep each agent's look, follow the user's style, and fit a column."""

import io
import pickle
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import cycler
from matplotlib.figure import Figure

from mset_gym import Results
from mset_gym.results.figures import literal
from synthetic_results import entry, grid, probed, results_of, runs_of

LABELS = ["OSMA-W", "K-Metaplayer", "An agent with a long name, and a tuned learning rate"]
ENTRIES = grid(LABELS, {"horizon": [1000, 4000]})
TITLE = {"title": "A title that is too long for one line of a narrow column"}
RESULTS = Results.from_runs(ENTRIES, map(probed, runs_of(ENTRIES)), [], TITLE)
ONE_POINT = RESULTS.select(where={"horizon": 1000})


def strokes(figure, label):
    lines = [line for axes in figure.axes for line in axes.lines]
    return {
        (line.get_color(), line._unscaled_dash_pattern[1] and tuple(line._unscaled_dash_pattern[1]))
        for line in lines
        if line.get_label().startswith(label)
    }


def test_an_agent_has_one_colour_and_dash_in_every_figure():
    label, own = LABELS[1], Figure()
    RESULTS.plot(ax=own.subplots(), names=label)
    figures = [
        RESULTS.plot(),
        RESULTS.plot_sweep(names=LABELS[:0:-1], fit=True),
        RESULTS.plot_probe("eta", names=f"{label}, horizon=4000"),
        ONE_POINT.select(label).plot_distribution(),
        own,
    ]
    (stroke,) = set.union(*(strokes(figure, label) for figure in figures))
    assert stroke not in strokes(figures[0], LABELS[0])
    assert len({line.get_marker() for line in own.axes[0].lines}) == 2  # its two horizons


def test_an_agent_has_one_colour_in_a_figure_of_several_results():
    figure = Figure()
    for labels, ax in zip(["ab", "bc"], figure.subplots(1, 2), strict=True):
        results_of(labels).plot(ax=ax)
    colours = [strokes(figure, label) for label in "abc"]
    assert list(map(len, [*colours, set.union(*colours)])) == [1, 1, 1, 3]


def test_figures_follow_the_users_style():
    settings = {
        "font.family": "serif",
        "font.size": 7,
        "lines.linewidth": 0.8,
        "figure.figsize": (3.3, 2.2),
        "axes.facecolor": "ivory",
        "axes.prop_cycle": cycler(color=["red", "blue"]),
    }
    with matplotlib.rc_context(settings):
        figure = results_of("ab").plot()
    (axes,) = pickle.loads(pickle.dumps(figure)).axes
    for text in (axes.yaxis.label, axes.get_xticklabels()[0], axes.get_legend().texts[0]):
        assert (text.get_fontfamily(), text.get_fontsize()) == (["serif"], 7)
    assert [(line.get_color(), line.get_lw()) for line in axes.lines] == [
        ("red", 0.8),
        ("blue", 0.8),
    ]
    assert figure.get_size_inches().tolist() == [3.3, 2.2]
    assert axes.spines["top"].get_visible()


def test_maths_is_an_option():
    results = results_of([r"$\eta_t$ for $5"])
    assert results.plot().axes[0].lines[0].get_label() == r"\$\eta_t\$ for \$5"
    assert results.plot(math=True).axes[0].lines[0].get_label() == r"$\eta_t$ for \$5"
    with matplotlib.rc_context({"text.usetex": True}):
        assert literal("a_b $x_t$\n95%", maths=True) == "a\\_b $x_t$\n95\\%"
    with pytest.raises(ValueError, match="cannot typeset the maths"):
        results_of([r"$\nonsense$"]).plot(math=True)


def resized():
    figure = ONE_POINT.plot()
    figure.set_size_inches(3.25, 2.8)
    return figure


def in_own_axes(layout, width, *plots):
    figure = Figure((width, 2.5), layout=layout)
    for plot, ax in zip(plots, figure.subplots(1, len(plots), squeeze=False).flat, strict=True):
        plot(ax=ax, names=LABELS[:2], title="")
    return figure


def fitted(**options):
    return RESULTS.plot_sweep(fit=True, **options)


NAMED = grid("ab", {"adversary": ["correlated", "bernoulli", "blocks", "data/clicks-2024.csv"]})
NARROW = {
    "panels": lambda: RESULTS.plot(width=3.25, quantiles=(0.1, 0.9)),
    "bounds": lambda: ONE_POINT.plot(width=3.25, bounds=True),
    "fit": lambda: fitted(width=3.25),
    "names on the axis": lambda: results_of(NAMED).plot_sweep(width=3.25),
    "distribution": lambda: ONE_POINT.plot_distribution(width=3.25),
    "marginals": lambda: ONE_POINT.plot_probe("marginals", width=3.25),
    "pinned": lambda: results_of([entry("a", reward_seed=0)]).plot(width=3.25),
    "resized": resized,
    "own axes": lambda: in_own_axes(None, 3.25, fitted),
    "two own axes": lambda: in_own_axes("constrained", 6.75, ONE_POINT.plot, fitted),
}


@pytest.mark.parametrize("name", NARROW)
def test_nothing_is_clipped_or_covered_in_a_column(name):
    figure = NARROW[name]()
    figure.savefig(io.BytesIO(), format="raw", dpi=figure.dpi)
    assert figure.get_figwidth() in (3.25, 6.75)
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    texts = list(figure.texts)
    for axes in figure.axes:
        assert min(axes.bbox.size) > 0.9 * figure.dpi
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
    boxes = [each.get_window_extent() for each in legends + [t for t in texts if t.get_text()]]
    assert legends
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    for line in (line for axes in figure.axes for line in axes.lines):
        path = line.get_transform().transform_path(line.get_path()).interpolated(20)
        assert not any(box.count_contains(path.vertices) for box in boxes[: len(legends)])


def test_resizing_keeps_what_the_user_changed():
    figure = results_of("ab").plot()
    (axes,) = figure.axes
    axes.set_ylabel("Mine")
    axes.get_legend().remove()
    figure.set_size_inches(3.25, 2)
    assert (axes.get_ylabel(), axes.get_legend(), figure.legends) == ("Mine", None, [])


def test_a_cleared_figure_starts_afresh():
    figure = Figure()
    for label in "ab":
        figure.clear()
        results_of(label).plot(ax=figure.subplots())
    assert strokes(figure, "b") == strokes(results_of("b").plot(), "b")


def test_a_users_margins_stay_where_they_leave_room():
    figure = Figure((8, 6))
    before = np.array((ax := figure.subplots()).get_position())
    for axes in (ax, ax.twinx(), ax.inset_axes((0.5, 0.2, 0.4, 0.4))):
        results_of("ab").plot(ax=axes)
    np.testing.assert_array_equal(ax.get_position(), before)
