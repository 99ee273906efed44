"""The plot methods of `Results`. Matplotlib is imported when one is called."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from mset_gym.options import flag, real
from mset_gym.results.combining import named
from mset_gym.results.outcome import Outcome
from mset_gym.results.palette import Palette
from mset_gym.results.records import Entry
from mset_gym.results.tables import checked_quantiles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class View(NamedTuple):
    """What every plot is told: the `outcomes` to show, of all the `entries`, and how."""

    entries: list[Entry]
    outcomes: list[Outcome]
    palette: Palette
    kind: str
    ax: "Axes | None"
    log: bool | None
    title: str | None
    width: float | None
    maths: bool


class Spread(NamedTuple):
    """What a line shows of the seeds: their mean and its interval, or median and `quantiles`."""

    confidence: float
    quantiles: list[float] | None = None


class Plotting(ABC):
    """Each plot returns a Matplotlib figure, in the style and fonts that are set just then."""

    entries: dict[str, Entry]
    outcomes: dict[str, Outcome]
    settings: dict[str, Any]
    _palette: Palette

    @abstractmethod
    def measure(
        self, kind: str | None = None, confidence: float | None = None
    ) -> tuple[str, float]:
        """The kind and confidence that these arguments come to."""

    def plot(
        self,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        quantiles: Iterable[float] | None = None,
        bounds: bool = False,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        log: bool | None = None,
        title: str | None = None,
        width: float | None = None,
        math: bool = False,
    ) -> "Figure":
        """The mean curves in their pointwise bands. A sweep is split into panels.

        Args:
            quantiles: two, such as (0.1, 0.9), to draw the median run in a band between them.
            bounds: mark the bounds of the paper's Table 1, which hold at the horizon alone.
            names: the entries to show, by name or label. The default is all of them.
            ax: axes to draw in, in place of a new figure.
            log: use log-log axes, which is the default with `bounds`.
            title: by default, the experiment's.
            width: of the new figure, in inches, such as 3.25 for a column of a paper.
            math: typeset what names and the title have between dollar signs.
        """
        from mset_gym.results.plots import plot_curves

        kind, confidence = self.measure(kind, confidence)
        view = self._view(kind, names, ax, log, title, width, math)
        return plot_curves(view, _spread(confidence, quantiles), _has_bounds(view, bounds))

    def plot_sweep(
        self,
        key: str | None = None,
        kind: str | None = None,
        confidence: float | None = None,
        *,
        fit: bool = False,
        quantiles: Iterable[float] | None = None,
        bounds: bool = False,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        log: bool | None = None,
        title: str | None = None,
        width: float | None = None,
        math: bool = False,
    ) -> "Figure":
        """Final regret and its interval against a swept `key`, by default the first.

        Other swept keys get lines or panels of their own, and are never averaged over. By default,
        values that grow by factors get a log axis. `fit` draws the power laws of `exponents` on
        log-log axes, with their slopes in the legend. The other options are those of `plot`.
        """
        from mset_gym.results.sweep_plots import plot_sweep

        kind, confidence = self.measure(kind, confidence)
        view = self._view(kind, names, ax, log, title, width, math)
        spread = _spread(confidence, quantiles)
        return plot_sweep(view, key, spread, _has_bounds(view, bounds), flag("fit", fit))

    def plot_distribution(
        self,
        kind: str | None = None,
        *,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        log: bool | None = None,
        title: str | None = None,
        width: float | None = None,
        math: bool = False,
    ) -> "Figure":
        """The share of runs whose final regret is at most each value, with a step for each seed.

        `log` puts regret on a log axis. The other options are those of `plot`.
        """
        from mset_gym.results.plots import plot_distribution

        kind, _ = self.measure(kind)
        return plot_distribution(self._view(kind, names, ax, log, title, width, math))

    def plot_probe(
        self,
        probe: str | None = None,
        confidence: float | None = None,
        *,
        seed: int | str | None = None,
        names: Iterable[str] | None = None,
        ax: "Axes | None" = None,
        log: bool | None = None,
        title: str | None = None,
        width: float | None = None,
        math: bool = False,
    ) -> "Figure":
        """A probe over the rounds, by default the first. A vector gets a panel for each entry.

        `seed` is the run to show, or "mean" for the mean over seeds. The default is that mean if
        all seeds have one instance, and else the first seed, as other arms are good on each.
        `log` puts the rounds on a log axis. The other options are those of `plot`.
        """
        from mset_gym.results.probe_plots import plot_probe

        view = self._view(None, names, ax, log, title, width, math)
        return plot_probe(view, probe, Spread(self.measure(None, confidence)[1]), seed)

    def _view(
        self,
        kind: str | None,
        names: Iterable[str] | None,
        ax: "Axes | None",
        log: bool | None,
        title: str | None,
        width: float | None,
        math: bool,
    ) -> View:
        entries = list(self.entries.values())
        finished = (self.outcomes.get(entry.name) for entry in named(entries, names))
        shown = [each for each in finished if each and (kind is None or each.knows(kind))]
        if not shown:
            what = f"a {kind!r} curve" if kind else "a probe"
            raise ValueError(f"There is no finished run with {what} to plot.")
        if ax is not None and width is not None:
            raise ValueError("`width` is that of a new figure. With `ax`, size your own figure.")
        return View(
            entries,
            shown,
            self._palette,
            kind or "utility",
            ax,
            None if log is None else flag("log", log),
            self.settings.get("title") if title is None else title,
            None if width is None else real("width, in inches,", width, 1.5, 50),
            flag("math", math),
        )


def _spread(confidence: float, quantiles: Iterable[float] | None) -> Spread:
    if quantiles is None:
        return Spread(confidence)
    levels = checked_quantiles(quantiles)
    if len(levels) != 2 or levels[0] >= levels[1]:
        raise ValueError(f"A band needs two rising quantiles, such as (0.1, 0.9), got {levels}")
    return Spread(confidence, levels)


def _has_bounds(view: View, bounds: bool) -> bool:
    if flag("bounds", bounds) and view.kind not in ("static", "pseudo"):
        raise ValueError(f"The bounds are on regret against a fixed set, not on {view.kind!r}.")
    if bounds and view.entries[0].problem is None:
        raise ValueError("The bounds depend on the game, which a table of curves does not give.")
    return bool(bounds)
