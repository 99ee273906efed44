"""Fitting a plot's words to its size, by measuring them, so that none is clipped or covers data."""

import re
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import PlaceHolderLayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter
from matplotlib.transforms import Bbox, ScaledTranslation

from mset_gym.results.escaping import MATHS
from mset_gym.results.figures import literal

_CORNERS: dict[str, Any] = {
    "upper left": "NW",
    "upper right": "NE",
    "lower right": "SE",
    "lower left": "SW",
    "center right": "E",
    "center left": "W",
}
_MOST_LINES = 4


class Item(NamedTuple):
    """A line of a legend. Its label is as the user gave it, unless it `is_escaped`."""

    handle: Any
    label: str
    is_escaped: bool = False


class Layout:
    """The captions and legends of one plot. `fit` may be called again when its size changes."""

    def __init__(self, panels: Sequence[Axes], is_own: bool, maths: bool) -> None:
        self._panels, self._is_own, self._maths = list(panels), is_own, maths
        self._figure: Any = panels[0].figure.figure
        self._captions: dict[Text, tuple[str, Any, str]] = {}
        self._items: dict[Any, list[Item]] = {}
        self._legends: dict[Any, Legend] = {}

    def caption(self, text: Text, words: str, along: Any) -> None:
        """Have `text` show `words`, within the length of `along`: an axes or the figure."""
        self._captions[text] = (words, along, text.get_text())

    def legend(self, owner: Any, items: list[Item]) -> None:
        """Have a legend of `items` for `owner`: an axes or the figure."""
        if items:
            self._items[owner] = items

    def fit(self, may_grow: bool = False) -> None:
        """Wrap the captions and place the legends. The figure `may_grow` to hold one below it."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # drawing repeats those that still hold
            for owner, legend in self._legends.items():
                if legend in (*self._figure.legends, *(a.get_legend() for a in self._panels)):
                    legend.remove()
                else:  # the user has put their own in its place
                    self._items.pop(owner, None)
            self._wrap_captions()
            self._arrange()
            has_slanted = any(list(map(_part_ticks, self._panels)))
            self._legends = {owner: self._place(owner, may_grow) for owner in self._items}
            has_moved = has_slanted or any(each.get_in_layout() for each in self._legends.values())
            for _ in range(3):  # wrapping one caption leaves less room for the others
                if has_moved:
                    self._arrange()
                if not (has_moved := self._wrap_captions()):
                    break

    def _arrange(self) -> None:
        figure, engine = self._figure, self._figure.get_layout_engine()
        if engine is not None and not isinstance(engine, PlaceHolderLayoutEngine):
            engine.execute(figure)
        elif all(axes.figure is figure and axes.get_subplotspec() for axes in figure.axes):
            # A user's figure keeps its margins, unless they would cut off or hide our words.
            boxes = {axes: axes.get_tightbbox() for axes in figure.axes}
            ours = boxes.pop(self._panels[0])
            is_inside = figure.bbox.contains(*ours.min) and figure.bbox.contains(*ours.max)
            if not is_inside or ours.count_overlaps([box for box in boxes.values() if box]):
                TightLayoutEngine(pad=0.4).execute(figure)

    def _wrap_captions(self) -> bool:
        """Whether that changed any. One that the user has since replaced is left alone."""
        has_changed = False
        for text, (words, along, shown) in self._captions.items():
            if text.get_text() == shown:
                side = int(text.get_rotation() == 90)
                self._wrap(text, words, 0.98 * along.bbox.size[side], side)
                self._captions[text] = (words, along, text.get_text())
                has_changed |= text.get_text() != shown
        return has_changed

    def _wrap(self, text: Text, words: str, room: float, side: int = 0) -> None:
        def fits(line: str) -> bool:
            text.set_text(literal(line, self._maths))
            return bool(text.get_window_extent().size[side] <= room)

        lines = [part for line in words.split("\n") for part in _broken(line, fits, self._maths)]
        if len(lines) > _MOST_LINES + words.count("\n"):
            lines = [*lines[: _MOST_LINES - 2], "…", lines[-1]]  # names often differ at their end
        text.set_text("\n".join(literal(line, self._maths) for line in lines))

    def _place(self, owner: Any, may_grow: bool) -> Legend:
        """Within the axes if a corner is free, and else below them."""
        items, figure = self._items[owner], self._figure
        # A user's panel shrinks when they draw in the others.
        share = 1 if self._is_own or len(figure.axes) == 1 else 0.88
        if owner is not figure:
            legend = self._build(owner, items)
            size = np.divide(legend.get_window_extent().size, share)
            legend.remove()
            # Among bare points, the legend's own markers would pass for data.
            has_lines = all(line.get_linestyle() != "None" for line in owner.lines[:1])
            if has_lines and (corner := _free_corner(owner, size)):
                legend = self._build(owner, items, loc=corner)
                legend.set_in_layout(False)
                return legend
        if owner is figure or (self._is_own and len(self._panels) == 1):
            legend = self._spread(figure, items, figure.bbox.width, loc="outside lower center")
            rows = 1
        else:
            box = owner.get_tightbbox()
            drop = ScaledTranslation(
                0, (box.y0 - owner.bbox.y0) / figure.dpi, figure.dpi_scale_trans
            )
            below = {"bbox_to_anchor": (1, 0), "bbox_transform": owner.transAxes + drop}
            room = share * (owner.bbox.x1 - box.x0)
            legend = self._spread(owner, items, room, loc="upper right", borderaxespad=0, **below)
            if legend.get_window_extent().width < owner.bbox.width:
                middle = (1 + legend.get_window_extent().width / owner.bbox.width) / 2
                legend.set_bbox_to_anchor((middle, 0), below["bbox_transform"])
            rows = owner.get_subplotspec().get_geometry()[1] if self._is_own else 1
        if may_grow:
            width, height = figure.get_size_inches()
            extra = legend.get_window_extent().height / figure.dpi / rows
            figure.set_size_inches(width, height + extra)
        return legend

    def _spread(self, owner: Any, items: list[Item], room: float, **place: Any) -> Legend:
        """A legend with as many columns as fit in `room`, and wrapped labels if one does not."""
        legend = self._build(owner, items, **place)
        if (excess := legend.get_window_extent().width - 0.97 * room) > 0:
            limit = max(text.get_window_extent().width for text in legend.texts) - excess
            for text, item in zip(legend.texts, items, strict=True):
                if not item.is_escaped:
                    self._wrap(text, item.label, limit)
            return legend
        for columns in sorted({-(-len(items) // rows) for rows in range(1, len(items) + 1)})[::-1]:
            legend.remove()
            legend = self._build(owner, items, ncols=columns, columnspacing=1.2, **place)
            if legend.get_window_extent().width <= 0.97 * room:
                break
        return legend

    def _build(self, owner: Any, items: list[Item], **options: Any) -> Legend:
        labels = [i.label if i.is_escaped else literal(i.label, self._maths) for i in items]
        handles = [item.handle for item in items]
        return owner.legend(handles, labels, **{"loc": "upper left"} | options)


def _broken(line: str, fits: Callable[[str], bool], maths: bool) -> list[str]:
    """`line` in parts that fit, cut before brackets, else at spaces, else anywhere but in maths."""
    if fits(line):
        return [line]
    tokens = re.findall(f"{MATHS}|." if maths else ".", line)
    fitting, failing = 1, len(tokens)
    while failing - fitting > 1:
        middle = (fitting + failing) // 2
        fitting, failing = (
            (middle, failing) if fits("".join(tokens[:middle])) else (fitting, middle)
        )
    if fitting >= len(tokens):
        return [line]
    spaces = [place for place in range(1, fitting + 1) if tokens[place] == " "]
    brackets = [place for place in spaces if tokens[place + 1 : place + 2] in (["("], ["["])]
    cut = (brackets or spaces or [fitting])[-1]
    return ["".join(tokens[:cut]), *_broken("".join(tokens[cut:]).lstrip(" "), fits, maths)]


def _part_ticks(axes: Axes) -> bool:
    """Slant the labels of the x axis if they touch, and say whether they did."""

    def touch(which: Any) -> bool:
        low, high = sorted(axes.get_xlim())
        labels = axes.get_xticklabels(which=which)
        shown = [t for t in labels if t.get_text() and low <= t.get_position()[0] <= high]
        spans = sorted(tuple(label.get_window_extent().intervalx) for label in shown)
        gap = 2 * axes.figure.dpi / 72
        return any(left[1] + gap > right[0] for left, right in pairwise(spans))

    if not touch("both"):
        return False
    axes.xaxis.set_minor_formatter(NullFormatter())
    if touch("major"):
        is_dense = len(axes.get_xticks()) * 0.15 * axes.figure.dpi > axes.bbox.width
        for label in axes.get_xticklabels():
            label.set(rotation=90 if is_dense else 40, rotation_mode="anchor", ha="right")
            label.set(va="center" if is_dense else "top")
    return True


def _free_corner(axes: Axes, size: Any) -> str | None:
    """The first place in which a legend of this size would touch nothing that is drawn."""
    room = axes.bbox.padded(-5 * axes.figure.dpi / 72)
    if (size > room.size).any():
        return None
    strokes = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
    shapes: list[tuple[Path, bool]] = [(path, False) for path in strokes]
    for each in axes.collections:
        is_filled = bool(len(each.get_facecolor()))
        shapes += [(each.get_transform().transform_path(p), is_filled) for p in each.get_paths()]
    boxes = [artist.get_window_extent() for artist in (*axes.texts, *axes.patches)]
    for corner, compass in _CORNERS.items():
        box = Bbox.from_bounds(0, 0, *size).anchored(compass, container=room)
        box = box.padded(3 * axes.figure.dpi / 72)
        if not box.count_overlaps(boxes) and not any(
            box.count_contains(path.vertices) or path.intersects_bbox(box, is_filled)
            for path, is_filled in shapes
        ):
            return corner
    return None
