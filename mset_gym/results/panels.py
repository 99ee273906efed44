"""Sharing a sweep's entries among panels and lines, so that a plot of any size stays readable."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import count
from math import ceil
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mset_gym.results import sweeps
from mset_gym.results.figures import (
    COLOURS,
    MARKERS,
    PaperFigure,
    line_style,
    literal,
    users_settings,
)
from mset_gym.results.layout import Layout
from mset_gym.results.legends import Item, Key
from mset_gym.results.outcome import Outcome
from mset_gym.results.plotting import View
from mset_gym.results.records import Entry

Legends = dict[Axes, dict[str, Any]]  # each panel's lines, by label

GREY: dict[str, Any] = {"color": "#BBBBBB", "linestyle": "-", "linewidth": 0.7, "zorder": 1.5}
MOST_PANELS = 12
_MOST_NAMED = 16
_FILLS = ("full", "none", "left")

# What earlier calls drew in a user's figure: each agent's style, and how often each axes has it.
_NUMBERS: WeakKeyDictionary[Figure, dict[str, int]] = WeakKeyDictionary()
_STROKES: WeakKeyDictionary[Axes, Counter[str]] = WeakKeyDictionary()


class Line(NamedTuple):
    """The outcomes that one line shows. Without a label, it is one of a grey crowd.

    Attributes:
        look: its keywords for `Axes.plot`.
        has_twin: whether only its marker tells it from another line.
    """

    outcomes: list[Outcome]
    label: str | None
    look: dict[str, Any]
    has_twin: bool = False

    def curve_look(self, n_points: int) -> dict[str, Any]:
        """Its keywords as a curve, which has markers only where they are needed."""
        if n_points == 1 or self.label is None:
            return self.look
        return self.look | ({"markevery": (0.1, 0.2)} if self.has_twin else {"marker": ""})


class Canvas:
    """A new figure with a panel for each of `titles`, or else the user's axes.

    A legend lists the lines that were already in those axes, then `legends`, then `notes`.
    """

    def __init__(self, view: View, titles: Sequence[str], share_y: bool = False) -> None:
        self._view = view
        self.axes = _grid(len(titles), view.width, share_y) if view.ax is None else [view.ax]
        self.figure: Any = self.axes[0].figure.figure
        self._layout = Layout.of(self.axes)
        earlier = zip(*self.axes[0].get_legend_handles_labels(), strict=True)
        self._earlier = [Item(handle, label, is_escaped=True) for handle, label in earlier]
        self._titles = titles
        self.legends: Legends = {axes: {} for axes in self.axes}
        self.notes: Legends = {}
        self._crowds: Legends = {}

    def finish(self, x_label: str, y_label: str, is_shared: bool = True) -> Figure:
        """Label the figure. Its panels have one legend if that `is_shared`."""
        figure, layout, (first, *others) = self.figure, self._layout, self.axes
        caption = partial(layout.caption, maths=self._view.maths)
        columns = first.get_gridspec().ncols if others else 1  # type: ignore[union-attr]
        for axes in self.axes[-columns:]:
            caption(axes.xaxis.label, x_label, axes)
        if others:
            caption(figure.supylabel("", multialignment="center"), y_label, figure)
            for axes, title in zip(self.axes, self._titles, strict=True):
                caption(axes.set_title("", fontsize="medium"), title, axes)
            if self._view.title:
                caption(figure.suptitle(""), self._view.title, figure)
        else:
            caption(first.yaxis.label, y_label, first)
            if title := "\n".join(filter(None, [self._view.title, *self._titles])):
                caption(first.set_title(""), title, first)
        owned: dict[Any, dict[str, Any]] = defaultdict(dict)
        for part in (self.legends, self._crowds, self.notes):
            for axes, handles in part.items():
                owned[figure if others and is_shared else axes] |= handles
        for owner, handles in owned.items():
            if items := self._earlier + [Item(handle, label) for label, handle in handles.items()]:
                layout.legend(Key(owner, items, self._view.maths, is_own=self._view.ax is None))
        layout.fit(may_grow=self._view.ax is None and (bool(others) or not _has_users_size()))
        if self._view.ax is None:
            figure.refit = layout.fit
        return figure


class Panels(Canvas):
    """A canvas with a list of lines for each axes. Values of the swept key `along` share a line."""

    def __init__(self, view: View, along: str | None = None) -> None:
        entries = [outcome.entry for outcome in view.outcomes]
        on_axis = [entry for entry in view.entries if along is None or along in entry.swept]
        keys = sweeps.free_keys(on_axis, [along] if along else [])
        styled = [key for key in view.palette.keys if key in keys]
        split = [] if view.ax else _panel_keys(entries, [k for k in keys if k not in styled])
        varied = sweeps.varied_keys(entries)
        rest = [key for key in keys if key not in split] if along or split else varied
        earlier = view.ax.get_legend_handles_labels()[1] if view.ax else []
        level_keys = [key for key in sweeps.free_keys(view.entries, split) if key != along]

        def label_of(entry: Entry) -> str:
            its = level_keys if along and along not in entry.swept else rest
            label = sweeps.label_with(entry, [key for key in its if key in varied])
            if literal(label, view.maths) in earlier:  # another part of the sweep is in these axes
                return sweeps.label_with(entry, [key for key in entry.swept if key != along])
            return label

        grouped: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for panel in sweeps.settings_of(entries, split):
            for outcome in view.outcomes:
                if sweeps.belongs(outcome.entry, panel):
                    grouped[sweeps.in_words(panel)][label_of(outcome.entry)].append(outcome)
        # What sets the shown entries apart from the others is said once, in the title.
        shared = [key for key in keys if key not in varied and view.ax is None]
        setting = max((sweeps.setting_of(entry, shared) for entry in entries), key=len)
        super().__init__(view, list(grouped) if split else [sweeps.in_words(setting)])

        firsts = {label: its[0].entry for lines in grouped.values() for label, its in lines.items()}
        named = list(firsts) if len(firsts) <= _MOST_NAMED else _leaders(grouped, view.kind)
        if n_grey := len(firsts) - len(named):
            self._crowds = {a: {f"{n_grey:,} others": Line2D([], [], **GREY)} for a in self.axes}
        styled = styled if along else view.palette.keys
        agents = {label: sweeps.label_with(firsts[label], styled) for label in named}
        if not any(axes.lines for axes in self.figure.axes):  # it may have been cleared
            _NUMBERS.pop(self.figure, None)
        numbers = _numbers(self.figure, agents.values(), view.palette.numbers(styled))
        looks = _looks({label: numbers[agent] for label, agent in agents.items()}, self.axes[0])
        self.lines = {
            axes: [
                Line(its, label, *looks[label]) if label in looks else Line(its, None, GREY)
                for label, its in lines.items()
            ]
            for axes, lines in zip(self.axes, grouped.values(), strict=True)
        }


def _panel_keys(entries: list[Entry], keys: list[str]) -> list[str]:
    """Those of `keys` that get a panel for each value: as many as fit, the env's first."""
    split: list[str] = []
    for key in sorted(keys, key=lambda key: key.startswith("agent.")):
        if len(sweeps.settings_of(entries, [*split, key])) <= MOST_PANELS:
            split.append(key)
    return split if len(sweeps.settings_of(entries, split)) > 1 else []


def _leaders(grouped: dict[str, dict[str, list[Outcome]]], kind: str) -> list[str]:
    """The labels of the few lines that end best on average."""
    finals: dict[str, list[float]] = defaultdict(list)
    for lines in grouped.values():
        for label, outcomes in lines.items():
            finals[label] += [outcome.values(kind, -1).mean() for outcome in outcomes]
    ranked = sorted(finals, key=lambda label: sum(finals[label]) / len(finals[label]))
    return (ranked[::-1] if kind == "utility" else ranked)[: len(COLOURS)]


def _numbers(figure: Figure, agents: Iterable[str], own: Mapping[str, int]) -> dict[str, int]:
    """Each agent's `own` number, unless other results in the figure gave it one or took that."""
    numbers = _NUMBERS.setdefault(figure, {})
    for agent in agents:
        if agent not in numbers:
            taken = set(numbers.values())
            spare = (n for n in count() if n not in taken and n not in own.values())
            numbers[agent] = next(spare) if own[agent] in taken else own[agent]
    return numbers


def _looks(numbers: Mapping[str, int], axes: Axes) -> dict[str, tuple[dict[str, Any], bool]]:
    """Each label's look, and whether it has a twin: a line of the same colour and dashes."""
    looks = {label: line_style(number, marker=True) for label, number in numbers.items()}
    strokes = {label: repr([look["color"], look["linestyle"]]) for label, look in looks.items()}
    seen = _STROKES[axes] = _STROKES.get(axes, Counter()) if axes.lines else Counter()
    total = seen + Counter(strokes.values())
    for label, stroke in strokes.items():
        if total[stroke] > 1:
            fill, shape = divmod(seen[stroke], len(MARKERS))
            looks[label] |= {"marker": MARKERS[shape], "fillstyle": _FILLS[fill % len(_FILLS)]}
        seen[stroke] += 1
    return {label: (look, total[strokes[label]] > 1) for label, look in looks.items()}


def _has_users_size() -> bool:
    return "figure.figsize" in users_settings()


def _grid(n_panels: int, width: float | None, share_y: bool) -> list[Axes]:
    columns = n_panels if n_panels <= 3 else {4: 2, 5: 3, 6: 3, 9: 3}.get(n_panels, 4)
    users_width, users_height = matplotlib.rcParams["figure.figsize"]
    if width is None:
        width = users_width if _has_users_size() else 5.2 if n_panels == 1 else 0.4 + 3.2 * columns
    columns = max(1, min(columns, int(width / (2 if n_panels <= 3 else 1.6))))
    rows = ceil(n_panels / columns)
    if n_panels > 1:
        height = 0.5 + rows * min(2.5, 0.45 + 0.55 * width / columns)
    else:
        height = width * users_height / users_width if _has_users_size() else 0.7 + 0.54 * width
    figure = PaperFigure(figsize=(width, height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=share_y)
    for spare in grid.flat[n_panels:]:
        spare.remove()
    return list(grid.flat[:n_panels])
