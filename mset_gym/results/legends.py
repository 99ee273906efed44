"""Placing a legend where it covers nothing: in a free corner, above the data, or below the axes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Bbox, ScaledTranslation

from mset_gym.results.figures import is_left_to_us, literal
from mset_gym.results.wrapping import wrap

_CORNERS: dict[str, Any] = {
    "upper left": "NW",
    "upper right": "NE",
    "lower right": "SE",
    "lower left": "SW",
    "center right": "E",
    "center left": "W",
}
_TIGHT = {"handlelength": 2.4, "handletextpad": 0.5, "labelspacing": 0.25, "borderpad": 0.2}
_SMALLEST_FONT = 7
_STRETCHES = (1.15, 1.3, 1.5, 1.75, 2, 2.4)  # of the y axis, to make room above the data


class Item(NamedTuple):
    """A line of a legend. Its label is as the user gave it, unless it `is_escaped`."""

    handle: Any
    label: str
    is_escaped: bool = False


class Key:
    """The legend of an axes or a figure, its `owner`, and the places that it can take.

    Attributes:
        legend: None until it is placed, and while that of a neighbour serves for it.
        is_within: whether it has a free place in its axes.
    """

    def __init__(self, owner: Any, items: Sequence[Item], maths: bool, is_own: bool) -> None:
        self.owner, self._items, self._maths = owner, items, maths
        self._figure = owner.figure.figure
        is_alone = len(self._figure.axes) == 1
        self._goes_below_figure = owner is self._figure or (is_own and is_alone)
        # Of any room that it finds. A user's panel shrinks when they draw in the others.
        self._share = 1 if is_own or is_alone else 0.92
        self.legend: Legend | None = None
        self.is_within = False
        self._hangs_from: list[Any] = []
        self._stretch: tuple[Any, Any] | None = None  # the y limits before and after

    @property
    def height(self) -> float:
        """In pixels."""
        return self.legend.get_window_extent().height if self.legend else 0

    @property
    def is_stretched(self) -> bool:
        """Whether the y axis was extended to make room for it."""
        return self._stretch is not None

    def is_ours(self) -> bool:
        """False once the user has removed the legend, or put their own in its place."""
        if self.legend is None:
            return self.owner is self._figure or self.owner.get_legend() is None
        return self.legend in self.legend.parent.get_children()

    def explains(self, other: "Key") -> bool:
        """Whether this lists all the lines of `other`, perhaps with their slopes."""
        return all(any(_stands_for(ours, its) for ours in self._items) for its in other._items)

    def remove(self) -> None:
        """Take the legend away, with any room that was made for it."""
        if self.legend:
            self.legend.remove()
        if self._stretch and self.owner.get_ylim() == self._stretch[1]:
            self.owner.set_ylim(self._stretch[0], auto=None)
        self.legend, self.is_within, self._hangs_from, self._stretch = None, False, [], None

    def stay_within(self, may_stretch: bool) -> bool:
        """Keep or find a free corner, in tight form if need be, or room above the data."""
        axes = self.owner
        # Among bare points, the legend's own markers would pass for data.
        if axes is self._figure or all(line.get_linestyle() == "None" for line in axes.lines):
            return False
        if self.legend and self.is_within and _is_clear(self.legend, axes):
            return True
        self.remove()
        sizes = []
        for form in [{}, *(_tight() | {"ncols": n} for n in self._columns()[::-1][:3])]:
            legend = self._build(axes, **form)
            sizes.append((form, np.divide(legend.get_window_extent().size, self._share)))
            legend.remove()
        limits = axes.get_ylim()
        for _ in _stretches(axes, may_stretch and axes.get_autoscaley_on()):
            drawn = _drawn(axes)
            for form, size in sizes:
                if corner := _free_corner(axes, size, drawn):
                    self.legend = self._build(axes, loc=corner, **form)
                    self.legend.set_in_layout(False)
                    self.is_within = True
                    if axes.get_ylim() != limits:
                        self._stretch = limits, axes.get_ylim()
                    return True
        axes.set_ylim(limits, auto=None)
        return False

    def put_below(self, spans_row: bool, is_tight: bool, font: float | None) -> None:
        """Under the label of the x axis, or under all the panels of its row or figure."""
        if self._goes_below_figure:
            form = (_tight(font) if is_tight else {}) | {"loc": "outside lower center"}
            self.legend = self._spread(self._figure, self._figure.bbox.width, **form)
            return
        self._hangs_from = row_of(self.owner) if spans_row else [self.owner]
        room = _frame(self._hangs_from).width
        self.legend = self._spread(self.owner, room, loc="upper center", **_tight(font))
        # A layout engine would take its overhang for a margin, and narrow the axes without end.
        vars(self.legend)["get_tightbbox"] = partial(_height_alone, self.legend)
        self.follow_axes()

    def put_over(self, panel: Axes, font: float) -> None:
        """Where it hides least of its axes or, for a figure's legend, of `panel`."""
        axes = panel if self.owner is self._figure else self.owner
        form = _tight(font) | {"loc": "best", "frameon": True, "edgecolor": "none"}
        self.legend = self._build(axes, **form)
        self.legend.set_in_layout(False)

    def follow_axes(self) -> None:
        """Keep a legend that hangs below axes under their labels, and as central as it can be."""
        if not (self.legend and self._hangs_from):
            return
        axes, frame = self.owner.bbox, _frame(self._hangs_from)
        middle = Bbox.union([each.bbox for each in self._hangs_from]).intervalx.mean()
        half = self.legend.get_window_extent().width / 2
        x = (max(min(middle, frame.x1 - half), frame.x0 + half) - axes.x0) / axes.width
        inches = (frame.y0 - axes.y0) / self._figure.dpi
        drop = ScaledTranslation(0, inches, self._figure.dpi_scale_trans)
        self.legend.set_bbox_to_anchor((x, 0), self.owner.transAxes + drop)

    def _spread(self, owner: Any, room: float, **options: Any) -> Legend:
        """With as many columns as fit in `room`, and wrapped labels if one does not."""
        for columns in self._columns():
            legend = self._build(owner, ncols=columns, **options)
            if (excess := legend.get_window_extent().width - 0.96 * room) <= 0:
                return legend
            if columns > 1:
                legend.remove()
        limit = max(text.get_window_extent().width for text in legend.texts) - excess
        for text, item in zip(legend.texts, self._items, strict=True):
            if not item.is_escaped:
                wrap(text, item.label, limit, self._maths)
        return legend

    def _columns(self) -> list[int]:
        """The numbers of columns that save a row, from the most."""
        count = len(self._items)
        return sorted({-(-count // rows) for rows in range(1, count + 1)}, reverse=True)

    def _build(self, owner: Any, **options: Any) -> Legend:
        labels = [i.label if i.is_escaped else literal(i.label, self._maths) for i in self._items]
        handles = [item.handle for item in self._items]
        return owner.legend(handles, labels, **{"loc": "upper left"} | options)


def row_of(owner: Any) -> list[Any]:
    """The axes of one grid that end at the same height as `owner`, which is among them."""
    if not isinstance(owner, Axes):
        return []

    def place(axes: Axes) -> Any:
        spec = axes.get_subplotspec()
        return (spec.get_gridspec(), spec.rowspan.stop) if spec else axes

    return [owner, *(a for a in owner.figure.axes if a is not owner and place(a) == place(owner))]


def _frame(panels: list[Any]) -> Bbox:
    """Around these axes with their ticks and labels."""
    boxes = (axes.get_tightbbox(bbox_extra_artists=[], for_layout_only=True) for axes in panels)
    return Bbox.union([*filter(None, boxes)])


def _height_alone(legend: Any, renderer: Any = None) -> Bbox:
    box, axes = legend.get_window_extent(renderer), legend.axes.bbox
    return Bbox.from_extents(axes.x0, box.y0, axes.x1, box.y1)


def _stands_for(ours: Item, other: Item) -> bool:
    one, two = ours.handle, other.handle
    return (
        isinstance(one, Line2D)
        and isinstance(two, Line2D)
        and other.label in (ours.label, ours.label.rpartition(": ")[0])
        and (one.get_color(), one.get_linestyle()) == (two.get_color(), two.get_linestyle())
        and two.get_marker() in ("", one.get_marker())
    )


def _tight(font: float | None = None) -> dict[str, Any]:
    """The options of a small legend, less any that the user has set, in type of up to `font`."""
    size = FontProperties(size=rcParams["legend.fontsize"]).get_size_in_points()
    options = _TIGHT | {"fontsize": min(size, max(0.8 * size, _SMALLEST_FONT))}
    options |= {"columnspacing": 1, "borderaxespad": 0.3}
    options = {name: value for name, value in options.items() if is_left_to_us(f"legend.{name}")}
    return options | {"fontsize": min(size, font)} if font else options


def _stretches(axes: Axes, may_stretch: bool) -> Iterator[None]:
    """Pause at the present limits, and then each time that the top of the y axis has risen."""
    yield
    scale = axes.yaxis.get_transform()
    low, high = scale.transform(np.array(axes.get_ylim()))
    for stretch in _STRETCHES if may_stretch else ():
        limits = scale.inverted().transform(np.array([low, low + stretch * (high - low)]))
        axes.set_ylim(*limits, auto=None)
        yield


def _drawn(axes: Axes) -> list[tuple[Path, bool]]:
    """The outline in pixels of all that is in the axes, and whether each is filled."""
    shapes = [(line.get_transform().transform_path(line.get_path()), False) for line in axes.lines]
    for each in axes.collections:
        is_filled = bool(len(each.get_facecolor()))
        shapes += [(each.get_transform().transform_path(p), is_filled) for p in each.get_paths()]
    twins = (other.get_legend() for other in row_of(axes)[1:] if other.bbox.overlaps(axes.bbox))
    boxes = (*axes.texts, *axes.patches, *filter(None, twins))
    corners = (each.get_window_extent().corners() for each in boxes)
    return shapes + [(Path(points[[0, 1, 3, 2, 0]]), True) for points in corners]


def _free_corner(axes: Axes, size: Any, drawn: list[tuple[Path, bool]]) -> str | None:
    """The first place in which a legend of this size would touch nothing."""
    point = axes.figure.dpi / 72
    room = axes.bbox.padded(-4 * point)
    if (size > room.size).any():
        return None
    for corner, compass in _CORNERS.items():
        box = Bbox.from_bounds(0, 0, *size).anchored(compass, container=room).padded(3 * point)
        if not _touches(box, drawn):
            return corner
    return None


def _is_clear(legend: Legend, axes: Axes) -> bool:
    box = legend.get_window_extent()
    return all(np.less(box.size, axes.bbox.size)) and not _touches(box, _drawn(axes))


def _touches(box: Bbox, drawn: list[tuple[Path, bool]]) -> bool:
    return any(box.count_contains(p.vertices) or p.intersects_bbox(box, f) for p, f in drawn)
