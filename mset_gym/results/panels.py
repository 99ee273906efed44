"""Sharing a sweep's entries among panels and lines, so that a plot of any size stays readable."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from math import ceil
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mset_gym.results.figures import COLOURS, line_style, literal, new_figure
from mset_gym.results.outcome import Outcome, swept_keys
from mset_gym.results.records import Entry

_Settings = tuple[tuple[str, str], ...]  # swept keys, each with its value as text

_MOST_PANELS = 12
_FEW_LINES = len(COLOURS)
_MOST_NAMED = 16
GREY: dict[str, Any] = {"color": "#BBBBBB", "linewidth": 0.7, "zorder": 1.5}


class Line(NamedTuple):
    """The outcomes that one line shows. Without a label, it is one of a grey crowd."""

    outcomes: list[Outcome]
    label: str | None
    number: int

    def style(self, marker: bool = False) -> dict[str, Any]:
        """Its keywords for `Axes.plot`."""
        return GREY if self.label is None else line_style(self.number, marker)


class Panels:
    """A figure with a list of lines for each of its axes.

    Args:
        along: the swept key on the x axis, whose values share a line.
        ax: axes that take every line, in place of a new figure. Lines already there keep
            their styles and their places in the legend.
    """

    def __init__(
        self,
        outcomes: Sequence[Outcome],
        kind: str,
        along: str | None,
        ax: Axes | None,
        by_entry: bool = False,
    ) -> None:
        entries = [outcome.entry for outcome in outcomes]
        keys = [key for key in swept_keys(entries) if key != along]
        split = _panel_keys(entries, keys) if ax is None else []
        rest = [key for key in keys if key not in split]
        grouped: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for panel in _panel_settings(entries, split):
            for outcome, entry in zip(outcomes, entries, strict=True):
                # An agent without a swept option belongs in the panel of each of its values.
                if set(_settings(entry, split)) <= set(panel):
                    label = _line_label(entry, rest) if along or split else entry.name
                    grouped[_in_words(panel)][label].append(outcome)
        if by_entry:
            if len(outcomes) > (most := _MOST_PANELS if ax is None else 1):
                raise ValueError(f"Each entry needs a panel: choose up to {most} with `names`.")
            grouped = {outcome.entry.name: {"": [outcome]} for outcome in outcomes}

        labels = list(dict.fromkeys(label for lines in grouped.values() for label in lines))
        named = labels if len(labels) <= _MOST_NAMED else _leaders(grouped, kind)
        self.n_grey = len(labels) - len(named)
        self._is_own = ax is None
        self._earlier = ax.get_legend_handles_labels() if ax else ([], [])
        numbers = {label: number for number, label in enumerate(named, len(self._earlier[0]))}
        self.figure, all_axes = _grid(len(grouped)) if ax is None else (_root(ax), [ax])
        self.lines = {
            axes: [
                Line(its, label, numbers[label]) if label in numbers else Line(its, None, 0)
                for label, its in lines.items()
            ]
            for axes, lines in zip(all_axes, grouped.values(), strict=True)
        }
        for axes, title in zip(all_axes, grouped, strict=True):
            if title:
                axes.set_title(_fitted(title, 40), fontsize=9)

    def finish(
        self, x_label: str, y_label: str, title: str | None, legend: dict[str, Any]
    ) -> Figure:
        """Label the figure. `legend` maps each label to its line."""
        first, *others = self.lines
        if self.n_grey:
            legend = legend | {f"{self.n_grey:,} others": first.plot([], [], **GREY)[0]}
        handles, labels = list(legend.values()), [_fitted(label, 70) for label in legend]
        longest = min(70, max(map(len, legend), default=0))
        if others:
            self.figure.supylabel(y_label, multialignment="center")
            for axes in self.lines:
                axes.set_xlabel(literal(x_label))
        else:
            first.set_xlabel(literal(x_label))
            fits = len(y_label.splitlines()[0]) <= 40
            first.set_ylabel(y_label if fits else y_label.replace(" (", "\n("))
        if title:
            (self.figure.suptitle if others else first.set_title)(_fitted(title, 60))
        # Among bare points, the legend's own markers would pass for data.
        has_lines = all(handle.get_linestyle() != "None" for handle in handles)
        if not self._is_own or (not others and has_lines and len(labels) <= 5 and longest <= 24):
            first.legend(self._earlier[0] + handles, self._earlier[1] + labels)
        else:
            width, height = self.figure.get_size_inches()
            columns = max(1, int(width / (0.65 + 0.066 * longest)))
            rows = ceil(sum(label.count("\n") + 1 for label in labels) / columns)
            self.figure.set_size_inches(width, height + 0.19 * rows)
            self.figure.legend(handles, labels, loc="outside lower center", ncols=columns)
        return self.figure


def _panel_keys(entries: list[Entry], keys: list[str]) -> list[str]:
    """The keys that get a panel for each value: enough to leave few lines, the env's first."""
    split: list[str] = []
    for key in sorted(keys, key=lambda key: key.startswith("agent.")):
        rest = [other for other in keys if other not in split]
        if len({_line_label(entry, rest) for entry in entries}) <= _FEW_LINES:
            break
        if len(_panel_settings(entries, [*split, key])) <= _MOST_PANELS:
            split.append(key)
    return split


def _panel_settings(entries: list[Entry], keys: list[str]) -> list[_Settings]:
    found = dict.fromkeys(_settings(entry, keys) for entry in entries)
    parts = {part for full in found for n in range(len(full)) for part in combinations(full, n)}
    return [settings for settings in found if settings not in parts]


def _settings(entry: Entry, keys: list[str]) -> _Settings:
    return tuple((key, str(entry.swept[key])) for key in keys if key in entry.swept)


def _in_words(settings: _Settings) -> str:
    return ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings)


def _line_label(entry: Entry, keys: list[str]) -> str:
    settings = _settings(entry, keys)
    return f"{entry.label} ({_in_words(settings)})" if settings else entry.label


def _leaders(grouped: dict[str, dict[str, list[Outcome]]], kind: str) -> list[str]:
    """The labels of the few lines that end best on average."""
    finals: dict[str, list[float]] = defaultdict(list)
    for lines in grouped.values():
        for label, outcomes in lines.items():
            finals[label] += [outcome.values(kind, -1).mean() for outcome in outcomes]
    ranked = sorted(finals, key=lambda label: sum(finals[label]) / len(finals[label]))
    return (ranked[::-1] if kind == "utility" else ranked)[:_FEW_LINES]


def _grid(n_panels: int) -> tuple[Figure, list[Axes]]:
    columns = n_panels if n_panels <= 3 else {4: 2, 5: 3, 6: 3, 9: 3}.get(n_panels, 4)
    figure, grid = new_figure(ceil(n_panels / columns), columns)
    for spare in grid.flat[n_panels:]:
        spare.remove()
    return figure, list(grid.flat[:n_panels])


def _root(ax: Any) -> Figure:
    return ax.figure.figure  # the axes may be in a subfigure


def _fitted(text: str, width: int) -> str:
    return literal("\n".join(textwrap.wrap(text, width, max_lines=3, placeholder="…")))
