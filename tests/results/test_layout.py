"""In a user's own figure, however small, all is readable or else one warning says what to do."""

import io
import pickle
import re
from functools import partial
from itertools import combinations, pairwise

import matplotlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from mset_gym import Results
from mset_gym.results.wrapping import wrap
from synthetic_results import grid, probed, run, runs_of

LABELS = ["Plain", "Fast", "OSMA-W", "uniform"]
ENTRIES = grid(LABELS, {"horizon": [250, 500, 1000]}, n_arms=6)
RESULTS = Results.from_runs(ENTRIES, map(probed, runs_of(ENTRIES)), [], {})
LONGEST = RESULTS.select(where={"horizon": 1000})
PLOTS = {
    "curves": partial(LONGEST.plot, quantiles=(0.1, 0.9)),
    "fit": partial(RESULTS.plot_sweep, fit=True),
    "probe": partial(LONGEST.plot_probe, "marginals", names="Fast"),
    "steps": LONGEST.plot_distribution,
}


def drawn(plots, size, layout="constrained", rows=1, font=8):
    with matplotlib.rc_context({"font.size": font}):
        figure = Figure(size, layout=layout)
        panels = figure.subplots(rows, len(plots.split()) // rows, squeeze=False)
        for plot, ax in zip(plots.split(), panels.flat, strict=True):
            PLOTS[plot](ax=ax)
        figure.savefig(io.BytesIO(), format="raw", dpi=figure.dpi)
    return figure


def legends_of(figure):
    return [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]


def assert_readable(figure):
    legends, texts = legends_of(figure), []
    for axes in figure.axes:
        assert min(axes.bbox.size) > 0.68 * figure.dpi
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label]
        for side, axis in enumerate([axes.xaxis, axes.yaxis]):
            low, high = axis.get_view_interval()
            ticks = [t for t in axis.get_ticklabels(which="both") if t.get_text()]
            ticks = [t for t in ticks if low <= t.get_position()[side] <= high]
            ticks.sort(key=lambda tick: tick.get_position()[side])
            upright = [t.get_window_extent() for t in ticks if not t.get_rotation()]
            assert not any(one.overlaps(other) for one, other in pairwise(upright))
    boxes = [each.get_window_extent() for each in legends + [t for t in texts if t.get_text()]]
    page = figure.bbox.padded(1)
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    listed = [text.get_text() for legend in legends for text in legend.texts]
    for line in (line for axes in figure.axes for line in axes.lines):
        path = line.get_transform().transform_path(line.get_path()).interpolated(20)
        assert not any(box.count_contains(path.vertices) for box in boxes[: len(legends)])
        name = line.get_label().split(":")[0]
        assert name.startswith("_") or any(
            text.replace("\n", " ").startswith(name) for text in listed
        )


@pytest.mark.parametrize(
    ("plots", "layout", "height"),
    [("curves fit", "constrained", 1.8), ("curves fit", None, 1.8), ("fit steps", "tight", 2.3)],
)
def test_two_panels_in_a_column_share_one_legend(plots, layout, height):
    figure = drawn(plots, (3.25, height), layout)
    assert_readable(figure)
    (legend,) = legends_of(pickle.loads(pickle.dumps(figure)))
    assert [text.get_text().split(": slope")[0] for text in legend.texts] == LABELS
    assert min(text.get_fontsize() for text in legend.texts) >= 7


def test_without_room_one_warning_names_a_height_that_has_it():
    with pytest.warns(UserWarning, match="no room for readable axes") as caught:
        figure = drawn("curves probe", (3.25, 2), font=10)
    (warning,) = caught
    assert warning.filename == __file__
    assert_readable(figure)  # in smaller type
    assert len(legends_of(figure)) == 2  # as one colour means two things
    height = float(re.search(r"about (\S+) inches high", str(warning.message))[1])
    assert_readable(drawn("curves probe", (3.25, height), font=10))


def test_with_no_room_at_all_the_axes_keep_their_size():
    with pytest.warns(UserWarning, match="no room") as caught:
        figure = drawn("fit fit", (3.25, 1.3))
    assert len(caught) == 1
    assert all(axes.bbox.height > 0.7 * figure.dpi for axes in figure.axes)


def test_a_short_log_axis_keeps_some_labels():
    ax = Figure((3.25, 1.3), layout="constrained").subplots()
    entries = grid("a", {"horizon": [1000, 2000]})
    runs = [run(entries[0], 0, 1100.0), run(entries[1], 0, 1900.0)]
    Results.from_runs(entries, runs, [], {}).plot_sweep(ax=ax, log=True)
    low, high = ax.get_ylim()
    labels = [text for text in ax.get_yticklabels(which="both") if text.get_text()]
    assert sum(low <= text.get_position()[1] <= high for text in labels) >= 2
    assert_readable(ax.figure)


def test_margins_that_cannot_be_moved_are_named():
    with pytest.warns(UserWarning, match='give it layout="constrained"'):
        LONGEST.plot(ax=Figure().add_axes((0, 0, 1, 1)))


def test_a_legend_that_the_user_changed_outlasts_the_next_panel():
    left, middle, right = Figure((12, 3), layout="constrained").subplots(1, 3)
    for ax in (left, middle):
        LONGEST.plot(ax=ax)
    left.get_legend().texts[0].set_text("Mine")
    middle.get_legend().remove()
    LONGEST.plot(ax=right)
    assert (left.get_legend().texts[0].get_text(), middle.get_legend()) == ("Mine", None)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.text("aW-._/0", min_size=1, max_size=30), min_size=1, max_size=5),
    st.integers(1, 200),
)
def test_a_word_is_never_broken(words, room):
    text = Figure().text(0, 0, "")
    wrap(text, " ".join(words), room, maths=False)
    assert text.get_text().replace("\u200b", "").split() == words


def test_a_name_that_is_no_word_is_broken_to_fit():
    text = Figure().text(0, 0, "")
    wrap(text, "x" * 60, 150, maths=False)
    assert text.get_window_extent().width <= 150


def test_a_swept_value_that_all_lines_share_is_not_in_their_labels():
    longest = [entry.name for entry in LONGEST.entries.values()]
    for figure in (LONGEST.plot(), RESULTS.plot(names=longest)):
        assert [line.get_label() for line in figure.axes[0].lines] == LABELS
    assert [axes.get_title() for axes in LONGEST.plot_probe("marginals").axes] == LABELS
    ax = Figure().subplots()
    for names in (["Fast, horizon=250", "Plain, horizon=500"], longest[0], "Plain, horizon=250"):
        RESULTS.plot(ax=ax, names=names)
    labels = ["Fast (horizon=250)", "Plain (horizon=500)", "Plain", "Plain (horizon=250)"]
    assert [text.get_text() for text in ax.get_legend().texts] == labels
