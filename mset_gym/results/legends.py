"""Placing a legend where it covers nothing: in a free corner, above the data, or below the axes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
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


class Placer:
    """Makes the legend of `items`. It may take only this `share` of any room that it finds."""

    def __init__(self, items: Sequence[Item], maths: bool, share: float) -> None:
        self._items, self._maths, self._share = items, maths, share

    def within(self, axes: Axes, may_stretch: bool) -> Legend | None:
        """In a free corner, if need be in tight form. Else above the data, if it `may_stretch`."""
        # Among bare points, the legend's own markers would pass for data.
        if all(line.get_linestyle() == "None" for line in axes.lines):
            return None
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
                    legend = self._build(axes, loc=corner, **form)
                    legend.set_in_layout(False)
                    return legend
        axes.set_ylim(limits, auto=None)
        return None

    def below_figure(self, figure: Any, is_tight: bool) -> Legend:
        """Under all the panels."""
        form = _tight() if is_tight else {}
        return self._spread(figure, figure.bbox.width, loc="outside lower center", **form)

    def below_axes(self, axes: Any) -> Legend:
        """Under the label of the x axis."""
        room = self._share * (axes.bbox.x1 - axes.get_tightbbox().x0)
        legend = self._spread(axes, room, loc="upper right", **_tight())
        hang(legend, axes)
        return legend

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


def hang(legend: Legend, axes: Any) -> None:
    """Move `legend` under the label of the x axis: to its middle, or leftward if it is wide."""
    figure, bottom = axes.figure, (axes.xaxis.get_tightbbox() or axes.bbox).y0
    drop = ScaledTranslation(0, min(0, bottom - axes.bbox.y0) / figure.dpi, figure.dpi_scale_trans)
    right = min(1, (1 + legend.get_window_extent().width / axes.bbox.width) / 2)
    legend.set_bbox_to_anchor((right, 0), axes.transAxes + drop)


def _tight() -> dict[str, Any]:
    """The options of a small legend, less any that the user has set."""
    size = FontProperties(size=rcParams["legend.fontsize"]).get_size_in_points()
    options = _TIGHT | {"fontsize": min(size, max(0.8 * size, _SMALLEST_FONT))}
    options |= {"columnspacing": 1, "borderaxespad": 0.3}
    return {name: value for name, value in options.items() if is_left_to_us(f"legend.{name}")}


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
    corners = (each.get_window_extent().corners() for each in (*axes.texts, *axes.patches))
    return shapes + [(Path(points[[0, 1, 3, 2, 0]]), True) for points in corners]


def _free_corner(axes: Axes, size: Any, drawn: list[tuple[Path, bool]]) -> str | None:
    """The first place in which a legend of this size would touch nothing."""
    point = axes.figure.dpi / 72
    room = axes.bbox.padded(-4 * point)
    if (size > room.size).any():
        return None
    for corner, compass in _CORNERS.items():
        box = Bbox.from_bounds(0, 0, *size).anchored(compass, container=room).padded(3 * point)
        touched = (box.count_contains(p.vertices) or p.intersects_bbox(box, f) for p, f in drawn)
        if not any(touched):
            return corner
    return None
