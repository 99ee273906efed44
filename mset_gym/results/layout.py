"""Fitting a figure's words to its size, so that none is clipped or covers data."""

import math
import warnings
from collections.abc import Sequence
from inspect import currentframe
from itertools import combinations, takewhile
from traceback import walk_stack
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.layout_engine import PlaceHolderLayoutEngine, TightLayoutEngine
from matplotlib.text import Text

from mset_gym.results.legends import Key, row_of
from mset_gym.results.ticks import part_x_ticks, part_y_ticks
from mset_gym.results.wrapping import wrap

_LEAST_SIDE = 0.7  # of readable axes, in inches
_LAST_FONTS = (6, 5)  # in points, for legends that have no room at a size fit for print


class _Caption(NamedTuple):
    words: str
    along: Any
    maths: bool
    shown: str


class Layout:
    """The captions and legends of all the plots in a figure, as each takes room from the others."""

    def __init__(self, figure: Any) -> None:
        self._figure = figure
        self._panels: list[Axes] = []
        self._captions: dict[Text, _Caption] = {}
        self._keys: dict[Any, Key] = {}
        self._our_margins: dict[str, float] = {}
        self._warned_at: list[float] = []

    @classmethod
    def of(cls, panels: Sequence[Axes]) -> "Layout":
        """That of the figure of `panels`, in which a plot is about to be drawn."""
        figure: Any = panels[0].figure.figure
        self: Layout = vars(figure).setdefault("_mset_gym_layout", cls(figure))
        earlier = [axes for axes in self._panels if axes in figure.axes and axes.lines]
        self._panels = list(dict.fromkeys([*earlier, *panels]))
        kept = [*earlier, figure] if earlier else []
        self._captions = {text: its for text, its in self._captions.items() if its.along in kept}
        self._keys = {owner: key for owner, key in self._keys.items() if owner in kept}
        return self

    def caption(self, text: Text, words: str, along: Any, maths: bool) -> None:
        """Have `text` show `words`, within the length of `along`: an axes or the figure."""
        self._captions[text] = _Caption(words, along, maths, text.get_text())

    def legend(self, key: Key) -> None:
        """Have this legend, in place of any that its owner has."""
        if key.owner in self._keys and self._keys[key.owner].is_ours():
            self._keys[key.owner].remove()
        if key.owner is not self._figure and (earlier := key.owner.get_legend()):
            earlier.remove()
        self._keys[key.owner] = key

    def fit(self, may_grow: bool = False) -> None:
        """Wrap the captions and place the legends. The figure `may_grow` to make room for them."""
        self._keys = {owner: key for owner, key in self._keys.items() if key.is_ours()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # drawing repeats those that still hold
            self._clear()
            if extra := max(map(part_x_ticks, self._panels)):
                self._grow(extra * may_grow)
                self._settle()
            lacking = self._place_legends(may_grow)
            if lacking and may_grow:
                self._grow(lacking)
                self._settle()
                lacking = 0
            if lacking:
                self._squeeze_legends()
            is_slanted = max(map(part_x_ticks, self._panels))  # the axes may now be narrower
            if is_slanted or any(key.is_stretched for key in self._keys.values()):
                self._settle()  # for the labels of new ticks
            for axes in self._panels:
                part_y_ticks(axes)
            is_cramped = lacking or self._is_cramped()
        size = self._figure.get_size_inches().tolist()
        if is_cramped and size != self._warned_at:
            self._warned_at = size
            height = math.ceil(10 * (size[1] + lacking / self._figure.dpi)) / 10
            larger = f"about {height:g} inches high" if lacking else "larger"
            if self._figure.get_layout_engine() is None and not self._our_margins:
                larger += ', give it layout="constrained"'
            _warn(
                f"A figure of {size[0]:.3g} x {size[1]:.3g} inches has no room for readable axes"
                f" with their labels and legends. Make it {larger}, use fewer panels or a smaller"
                " font.size, or show fewer lines with `names`."
            )

    def _clear(self) -> None:
        """Lay the figure out without the legends that take room from the axes."""
        for key in self._keys.values():
            if not key.is_within:
                key.remove()
        self._settle()

    def _settle(self) -> None:
        self._wrap_captions()
        for _ in range(4):  # wrapping one caption leaves less room for the others
            self._arrange()
            has_changed = self._wrap_captions()
            for key in self._keys.values():
                key.follow_axes()
            if not has_changed:
                break

    def _arrange(self) -> None:
        figure, engine = self._figure, self._figure.get_layout_engine()
        if engine is not None and not isinstance(engine, PlaceHolderLayoutEngine):
            engine.execute(figure)
        elif all(axes.figure is figure and axes.get_subplotspec() for axes in figure.axes):
            # A user's figure keeps its margins, unless they would cut off or hide our words.
            are_ours = vars(figure.subplotpars) == self._our_margins
            if are_ours or any(map(self._lacks_margins, self._panels)):
                TightLayoutEngine(pad=0.4).execute(figure)
                self._our_margins = dict(vars(figure.subplotpars))

    def _lacks_margins(self, panel: Any) -> bool:
        ours = panel.get_tightbbox()
        apart = (a for a in self._figure.axes if not a.bbox.overlaps(panel.bbox))  # no twins
        others = [*filter(None, map(Axes.get_tightbbox, apart))]
        return self._is_clipped(ours) or bool(ours.count_overlaps(others))

    def _wrap_captions(self) -> bool:
        """Whether that changed any. One that the user has since replaced is left alone."""
        has_changed = False
        for text, caption in self._captions.items():
            words, along, maths, shown = caption
            if text.get_text() == shown:
                is_upright = text.get_rotation() == 90
                # More lines would take yet more room from axes that are too small.
                room = 0.98 * max(along.bbox.size[int(is_upright)], _LEAST_SIDE * self._figure.dpi)
                most = 1 if _is_narrow(along) else 3 + 2 * words.count("\n")
                if wrap(text, words, room, maths) > most and is_upright:
                    wrap(text, words.rsplit(" (", 1)[0], room, maths)  # without the details
                self._captions[text] = caption._replace(shown=text.get_text())
                has_changed |= text.get_text() != shown
        return has_changed

    def _place_legends(self, may_grow: bool, font: float | None = None) -> float:
        """Place each within its axes or else below, and return the height that the figure lacks."""
        keys, grown, needed = list(self._keys.values()), 0.0, 0.0
        below: list[Key] = []
        gridded = [axes for axes in self._panels if axes.get_subplotspec()]
        least = _LEAST_SIDE * self._figure.dpi

        def spare() -> float:
            shares = ((axes.bbox.height - least) / _share(axes, "row") for axes in gridded)
            return min(shares, default=math.inf)

        room = spare()
        # A legend below shrinks the axes, in which others may then cover data.
        while outside := [k for k in keys if k not in below and not k.stay_within(not may_grow)]:
            below = self._put_below([*below, *outside], may_grow, font)
            rows: dict[Any, float] = {}
            for key in below:
                row = frozenset(row_of(key.owner))
                rows[row] = max(rows.get(row, 0), key.height)
            needed = sum(rows.values())
            if may_grow:
                self._grow(needed - grown)
                grown = needed
            self._settle()
        # A layout engine that finds no room leaves the axes as they were.
        is_cut = any(
            key.legend and self._is_clipped(key.legend.get_window_extent()) for key in below
        )
        if spare() >= 0 and not (is_cut and needed - grown > room):
            return 0
        return max(needed - grown - room, -spare()) + 0.1 * self._figure.dpi

    def _put_below(self, keys: list[Key], may_grow: bool, font: float | None) -> list[Key]:
        """Return all that are then below. One serves its whole row if it explains every line."""
        below: list[Key] = []
        for key in keys:
            key.remove()
        for key in keys:
            if key in below:
                continue
            row = [self._keys.get(axes) for axes in row_of(key.owner) if axes.has_data()]
            ours = [each for each in row if each]
            full = [one for one in ours if all(map(one.explains, ours))] if row == ours else []
            group = ours if full else [key]
            for each in group:
                each.remove()
            (full or group)[0].put_below(bool(full), not may_grow, font)
            below += group
        return below

    def _squeeze_legends(self) -> None:
        """The axes keep their size: legends get smaller type, and at last lie over the data."""
        for font in _LAST_FONTS:
            self._clear()
            if not self._place_legends(False, font):
                return
        self._clear()
        for key in self._keys.values():
            if not key.stay_within(may_stretch=True):
                key.put_over(self._panels[0], font)

    def _is_cramped(self) -> bool:
        """Whether some axes are too narrow, or our words are cut off or run into a neighbour's."""
        for axes in self._panels:
            axes.get_tightbbox()  # which moves its labels to where they will be drawn
        hidden = [a.xaxis.label for a in self._panels if not a.xaxis.get_visible()]  # as a twin's
        hidden += [a.yaxis.label for a in self._panels if not a.yaxis.get_visible()]
        ours = ((text, its) for text, its in self._captions.items() if text.get_text() == its.shown)
        words = [(text, its.along) for text, its in ours if text not in hidden]
        legends = [(key.legend, owner) for owner, key in self._keys.items() if key.legend]
        boxes = [(each.get_window_extent(), owner.bbox) for each, owner in [*words, *legends]]
        widths = (axes.bbox.width for axes in self._panels if axes.get_subplotspec())
        return (
            any(width < _LEAST_SIDE * self._figure.dpi for width in widths)
            or any(self._is_clipped(box) for box, _ in boxes)
            or any(a.overlaps(b) > p.overlaps(q) for (a, p), (b, q) in combinations(boxes, 2))
        )

    def _is_clipped(self, box: Any) -> bool:
        page = self._figure.bbox.padded(1)
        return not (page.contains(*box.min) and page.contains(*box.max))

    def _grow(self, pixels: float) -> None:
        if pixels:
            width, height = self._figure.get_size_inches()
            self._figure.set_size_inches(width, height + pixels / self._figure.dpi)


def _share(owner: Any, of: str) -> float:
    """The share of its grid's "row"s or "col"umns that an axes spans. A figure spans all."""
    spec = owner.get_subplotspec() if isinstance(owner, Axes) else None
    return len(getattr(spec, f"{of}span")) / getattr(spec.get_gridspec(), f"n{of}s") if spec else 1


def _is_narrow(owner: Any) -> bool:
    """Whether these are axes with under two inches of a figure's width."""
    return bool(_share(owner, "col") * owner.figure.bbox.width < 2 * owner.figure.dpi)


def _warn(message: str) -> None:
    """Blame the user's own line, which is at a different depth for each plot."""
    packages = (frame.f_globals.get("__package__") for frame, _ in walk_stack(currentframe()))
    ours = list(takewhile(lambda package: package == __package__, packages))
    warnings.warn(message, stacklevel=len(ours) + 1)
