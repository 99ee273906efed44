"""Fitting a plot's words to its size, so that none is clipped or covers data."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.layout_engine import PlaceHolderLayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter

from mset_gym.results.legends import Item, Placer, hang
from mset_gym.results.wrapping import wrap


class Layout:
    """The captions and legends of one plot. `fit` may be called again when its size changes."""

    def __init__(self, panels: Sequence[Axes], is_own: bool, maths: bool) -> None:
        self._panels, self._is_own, self._maths = list(panels), is_own, maths
        self._figure: Any = panels[0].figure.figure
        self._captions: dict[Text, tuple[str, Any, str]] = {}
        self._items: dict[Any, list[Item]] = {}
        self._legends: dict[Any, Legend] = {}
        # In a user's figure, one plot takes room from those drawn before it.
        self._neighbours: list[Layout] = vars(self._figure).setdefault("_mset_gym_layouts", [])
        others = set(self._figure.axes) - set(panels)
        self._neighbours[:] = [*(n for n in self._neighbours if n._panels[0] in others), self]

    def caption(self, text: Text, words: str, along: Any) -> None:
        """Have `text` show `words`, within the length of `along`: an axes or the figure."""
        self._captions[text] = (words, along, text.get_text())

    def legend(self, owner: Any, items: list[Item]) -> None:
        """Have a legend of `items` for `owner`: an axes or the figure."""
        if items:
            self._items[owner] = items

    def fit(self, may_grow: bool = False) -> None:
        """Wrap the captions and place the legends. The figure `may_grow` to make room for them."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # drawing repeats those that still hold
            self._remove_legends()
            self._wrap_captions()
            self._arrange()
            if extra := max(map(_part_ticks, self._panels)):
                self._grow(extra * may_grow)
                self._arrange()
            self._legends = {owner: self._place(owner, may_grow) for owner in self._items}
            has_moved = any(legend.get_in_layout() for legend in self._legends.values())
            for _ in range(3):  # wrapping one caption leaves less room for the others
                if has_moved:
                    self._arrange()
                if not (has_moved := sum(each._wrap_captions() for each in self._neighbours) > 0):
                    break

    def _remove_legends(self) -> None:
        present = [*self._figure.legends, *(axes.get_legend() for axes in self._panels)]
        for owner, legend in self._legends.items():
            if legend in present:
                legend.remove()
            else:  # the user has removed it, or put their own in its place
                del self._items[owner]
        self._legends = {}
        for axes in self._panels:
            if axes in self._items and (earlier := axes.get_legend()):
                earlier.remove()

    def _arrange(self) -> None:
        figure, engine = self._figure, self._figure.get_layout_engine()
        if engine is not None and not isinstance(engine, PlaceHolderLayoutEngine):
            engine.execute(figure)
        elif all(axes.figure is figure and axes.get_subplotspec() for axes in figure.axes):
            # A user's figure keeps its margins, unless they would cut off or hide our words.
            panel: Any = self._panels[0]
            ours = panel.get_tightbbox()
            apart = (axes for axes in figure.axes if not axes.bbox.overlaps(panel.bbox))  # no twins
            is_inside = figure.bbox.contains(*ours.min) and figure.bbox.contains(*ours.max)
            if not is_inside or ours.count_overlaps(
                [*filter(None, map(Axes.get_tightbbox, apart))]
            ):
                TightLayoutEngine(pad=0.4).execute(figure)

    def _wrap_captions(self) -> bool:
        """Whether that changed any. One that the user has since replaced is left alone."""
        has_changed = False
        for text, (words, along, shown) in self._captions.items():
            if text.get_text() == shown:
                is_upright = text.get_rotation() == 90
                room = 0.98 * (along.bbox.height if is_upright else along.bbox.width)
                most = 1 if _is_narrow(along) else 3 + 2 * words.count("\n")
                if wrap(text, words, room, self._maths) > most and is_upright:
                    wrap(text, words.rsplit(" (", 1)[0], room, self._maths)  # without the details
                self._captions[text] = (words, along, text.get_text())
                has_changed |= text.get_text() != shown
        for owner, legend in self._legends.items():
            if has_changed and legend.parent is not self._figure and legend.get_in_layout():
                hang(legend, owner)
        return has_changed

    def _place(self, owner: Any, may_grow: bool) -> Legend:
        figure = self._figure
        # A user's panel shrinks when they draw in the others.
        share = 1 if self._is_own or len(figure.axes) == 1 else 0.92
        placer = Placer(self._items[owner], self._maths, share)
        if owner is not figure and (legend := placer.within(owner, may_stretch=not may_grow)):
            return legend
        if owner is figure or (self._is_own and len(self._panels) == 1):
            legend, abreast = placer.below_figure(figure, is_tight=not may_grow), 1
        else:
            legend, abreast = placer.below_axes(owner), may_grow and owner.get_gridspec().ncols
        if may_grow:
            self._grow(legend.get_window_extent().height / abreast)
        return legend

    def _grow(self, pixels: float) -> None:
        if pixels:
            width, height = self._figure.get_size_inches()
            self._figure.set_size_inches(width, height + pixels / self._figure.dpi)


def _is_narrow(owner: Any) -> bool:
    """Whether these are axes with under two inches of a figure's width."""
    spec = owner.get_subplotspec() if isinstance(owner, Axes) else None
    share = len(spec.colspan) / spec.get_gridspec().ncols if spec else 1
    return bool(share * owner.figure.bbox.width < 2 * owner.figure.dpi)


def _part_ticks(axes: Axes) -> float:
    """Slant the labels of the x axis if they touch, and return their height in pixels if so."""

    def boxes(which: Any) -> list[Any]:
        low, high = sorted(axes.get_xlim())
        labels = axes.get_xticklabels(which=which)
        shown = [t for t in labels if t.get_text() and low <= t.get_position()[0] <= high]
        return [text.get_window_extent() for text in sorted(shown, key=Text.get_position)]

    def touch(which: Any) -> bool:
        gap = 2 * axes.figure.dpi / 72
        return any(left.x1 + gap > right.x0 for left, right in pairwise(boxes(which)))

    if not touch("both"):
        return 0
    axes.xaxis.set_minor_formatter(NullFormatter())
    if not touch("major"):
        return 0
    is_dense = len(boxes("major")) * 0.25 * axes.figure.dpi > axes.bbox.width
    slant = {"rotation": 90, "va": "center"} if is_dense else {"rotation": 40, "va": "top"}
    for label in axes.get_xticklabels():
        label.set(rotation_mode="anchor", ha="right", **slant)
    return max(box.height for box in boxes("major"))
