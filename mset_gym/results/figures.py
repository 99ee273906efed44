"""The style of the figures, how it gives way to the user's, and saving figures as PNG and PDF.

    with style():
        figure, axes = new_figure()
        axes[0, 0].plot(x, y, label=literal(name), **line_style(0))
        axes[0, 0].legend()
    save_figure(figure, out / "regret")

Nothing here touches pyplot, needs TeX or leaves Matplotlib's settings changed.
"""

import io
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.texmanager import TexManager

from mset_gym.results.escaping import for_latex, on_one_line, split_maths

# Okabe and Ito's colours for colour-blind readers, without the yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# These tell lines apart in grey. Their numbers are coprime to 7, so styles repeat only after 210.
DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1.2)), (0, (2.5, 2.5)))
MARKERS = ("o", "s", "^", "D", "v", "P")

_DEFAULTS = matplotlib.rcParamsDefault
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#444444",
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelsize": 10,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "figure.labelsize": 10,
    "font.family": "sans-serif",
    "font.size": 9,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "legend.columnspacing": 1.5,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Matplotlib's default, Type 3
    "ps.fonttype": 42,
    "savefig.dpi": 200,
    "text.parse_math": True,
    "text.usetex": False,
}


def style() -> AbstractContextManager[None]:
    """A context in which to draw in this style. It ends with Matplotlib's settings as they were."""
    return matplotlib.rc_context(_STYLE | {"axes.prop_cycle": _DEFAULTS["axes.prop_cycle"]})


def users_style(ax: Axes | None) -> AbstractContextManager[None]:
    """Like `style`, but it only fills in what the user has left at Matplotlib's defaults.

    Settings that belong together give way together. In the user's own `ax`, their sizes hold.
    """
    changed = users_settings()
    theirs = set(map(_family, changed)) | ({"sizes"} if ax is not None else set())
    ours = {name: value for name, value in _STYLE.items() if _family(name) not in theirs}
    uses_tex = "text.usetex" in changed and bool(shutil.which("dvipng")) and _tex_works()
    return matplotlib.rc_context(ours | {"text.usetex": uses_tex, "text.parse_math": True})


def users_settings() -> dict[str, Any]:
    """Those of Matplotlib's settings that are not at their defaults."""
    names = (name for name in _DEFAULTS if not name.startswith(("backend", "interactive", "_")))
    settings = matplotlib.rcParams
    return {name: settings[name] for name in names if settings[name] != _DEFAULTS[name]}


def is_left_to_us(setting: Any) -> bool:
    """Whether this one of Matplotlib's settings has its default value, or the suite's."""
    return matplotlib.rcParams[setting] in (_DEFAULTS[setting], _STYLE.get(setting))


def _family(setting: str) -> str:
    if setting.endswith(("font.size", "labelsize", "titlesize", "fontsize")):
        return "sizes"
    is_frame = setting.startswith(("axes.spines", "axes.grid", "grid."))
    return "frame" if is_frame or setting in ("axes.edgecolor", "axes.facecolor") else setting


@cache
def _tex_works() -> bool:
    try:
        TexManager().get_text_width_height_descent("x", 10)
    except (RuntimeError, OSError):
        return False
    return True


class PaperFigure(Figure):
    """A Figure that keeps the style it was made in, and shows in a notebook without pyplot.

    Attributes:
        refit: what fits its words to a new size, if anything does.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.refit: Callable[[], None] | None = None
        self.settings: Any = users_settings() | {"text.usetex": matplotlib.rcParams["text.usetex"]}
        super().__init__(*args, **kwargs)

    def set_size_inches(self, *args: Any, **kwargs: Any) -> None:
        before = self.get_size_inches()
        super().set_size_inches(*args, **kwargs)
        if self.refit and (before != self.get_size_inches()).any():
            with matplotlib.rc_context(self.settings):
                self.refit()

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with matplotlib.rc_context(self.settings):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **subplots: Any
) -> tuple[Figure, Any]:
    """A figure and its rows x columns array of axes. `size` is in inches, for the whole figure."""
    if size is None:
        size = (5.2, 3.5) if rows == columns == 1 else (0.4 + 3.2 * columns, 0.4 + 2.5 * rows)
    with style():
        figure = PaperFigure(figsize=size, layout="constrained")
        return figure, figure.subplots(rows, columns, squeeze=False, **subplots)


def line_style(index: int, marker: bool = False) -> dict[str, Any]:
    """The keywords of `Axes.plot` for the line with this index, from the user's cycle if set."""
    look = {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
    }
    if (cycle := matplotlib.rcParams["axes.prop_cycle"]) != _DEFAULTS["axes.prop_cycle"]:
        look |= {key: its for key, its in list(cycle)[index % len(cycle)].items() if key in look}
    return look if marker else look | {"marker": ""}


def literal(text: object, maths: bool = False) -> str:
    """`text`, escaped so that a title, label or legend shows it as it is, but for `maths`."""
    lines = str(text).split("\n")
    if matplotlib.rcParams["text.usetex"]:
        return "\n".join(for_latex(line, maths) or "{}" for line in lines)
    shown = "\n".join(_for_mathtext(on_one_line(line), maths) for line in lines)
    # Legends skip a label that is empty or starts with "_". A space of no width hides both cases.
    return "\u200b" + shown if shown[:1] in ("", "_") else shown


def _for_mathtext(line: str, maths: bool) -> str:
    parts = split_maths(line, maths)
    parts[::2] = [part.replace("$", r"\$") for part in parts[::2]]
    for formula in parts[1::2]:
        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            raise ValueError(f"Matplotlib cannot typeset the maths in {line!r}: {error}") from None
    return "".join(parts)


def save_figure(figure: Figure, stem: Path) -> None:
    """Write `figure` to `stem` + ".png" and `stem` + ".pdf"."""
    engine = figure.get_layout_engine()
    with matplotlib.rc_context(getattr(figure, "settings", _STYLE)):
        # Saving would otherwise lay out and draw the figure an extra time for each file.
        if engine:
            engine.execute(figure)
        figure.set_layout_engine(None)
        try:
            figure.savefig(f"{stem}.png")
            figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
        finally:
            figure.set_layout_engine(engine)
