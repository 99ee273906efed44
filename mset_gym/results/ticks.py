"""Keeping the labels of an axis's ticks apart."""

from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullFormatter


def part_x_ticks(axes: Axes) -> float:
    """Label fewer values if they touch, or else slant them and return their height in pixels."""
    axis, gap = axes.xaxis, 2 * axes.figure.dpi / 72
    if not _touch(axis, gap):
        return 0
    _drop_minor_labels(axis)
    locator = axis.get_major_locator()
    for bins in (3, 2, 1):
        if isinstance(locator, MaxNLocator) and _touch(axis, gap):
            locator.set_params(nbins=bins, steps=[1, 2, 3, 4, 5])
    if not _touch(axis, gap):
        return 0
    is_dense = len(_boxes(axis)) * 0.25 * axes.figure.dpi > axes.bbox.width
    slant = {"rotation": 90, "va": "center"} if is_dense else {"rotation": 40, "va": "top"}
    for label in axes.get_xticklabels():
        label.set(rotation_mode="anchor", ha="right", **slant)
    return max(box.height for box in _boxes(axis))


def part_y_ticks(axes: Axes) -> None:
    """Label fewer values while they touch."""
    axis = axes.yaxis
    for subs in [(1, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)]:
        if not _touch(axis, 0):
            return
        _drop_minor_labels(axis)
        if isinstance(axis.get_major_locator(), LogLocator):
            axis.set_major_locator(LogLocator(subs=subs))
        elif isinstance(axis.get_major_locator(), FixedLocator):
            axes.set_yticks(axes.get_yticks()[::2])


def _drop_minor_labels(axis: Any) -> None:
    axis.set_minor_formatter(NullFormatter())
    low, high = sorted(axis.get_view_interval())
    # A short log axis may have had no others.
    if isinstance(axis.get_major_locator(), LogLocator) and high < 5 * low:
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5]))


def _touch(axis: Any, gap: float) -> bool:
    side = int(axis.axis_name == "y")
    return any(one.max[side] + gap > other.min[side] for one, other in pairwise(_boxes(axis)))


def _boxes(axis: Any) -> list[Any]:
    """Those of the labels that show, from the left or the bottom."""
    low, high = sorted(axis.get_view_interval())
    side = int(axis.axis_name == "y")
    labels = (text for text in axis.get_ticklabels(which="both") if text.get_text())
    shown = (t.get_window_extent() for t in labels if low <= t.get_position()[side] <= high)
    return sorted(shown, key=lambda box: box.min[side])
