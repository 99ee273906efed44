"""One self-contained HTML page about a comparison."""

import base64
import io
import json
import warnings
from collections.abc import Iterator
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.image import imsave
from pandas.api.types import is_numeric_dtype

from mset_gym.arrays import Floats
from mset_gym.results import pairing, pinning
from mset_gym.results.export import cells, with_headings
from mset_gym.results.outcome import CAPTIONS, Outcome, swept_keys
from mset_gym.results.results import Results
from mset_gym.results.statistics import has_enough_seeds

# The page stays readable at any size. It says what it leaves out, which the saved results hold.
_MOST_ROWS = 1_000
_MOST_ARMS = 24
_MOST_HEAT_MAPS = 200
_MOST_FAILURES = 50
_LARGEST_GROUP = 6


class _Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]
    total: int


class _HeatMap(NamedTuple):
    caption: str
    arms: list[tuple[str, float]]  # each row's arm, with its share of all rounds
    image: str


def write_report(
    results: Results,
    path: str | PathLike[str],
    kind: str | None = None,
    confidence: float | None = None,
) -> None:
    """Write the page, which loads nothing from elsewhere and runs no script.

    `kind` and `confidence` are as for the methods of `Results`.
    """
    kind, confidence = results.measure(kind, confidence)
    outcomes = list(results.outcomes.values())
    groups = pairing.scored_groups(outcomes, kind)
    others = [other for other in results.kinds if other != kind]
    summaries = {CAPTIONS[k]: _table(_summary(results, k, confidence)) for k in [kind, *others]}
    seeds = results.seeds.drop(columns="name").drop_duplicates().astype(str)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("mset_gym.results").joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        results=results,
        measure=CAPTIONS[kind],
        level=f"{100 * confidence:g}%",
        summaries=summaries,
        figures=_figures(results, kind, confidence) if outcomes else {},
        tuning=_table(_tuning(results)),
        caveat=pinning.caveat(results.entries.values()),
        paired=_table(_paired(groups, kind, confidence)),
        n_pairs=pairing.count_pairs(groups),
        largest_group=_LARGEST_GROUP,
        is_abridged=any(len(group) > _LARGEST_GROUP for group in groups),
        plays=[(each.entry, list(_heat_maps(each))) for each in outcomes[:_MOST_HEAT_MAPS]],
        colour_scale=_image(np.linspace(0, 1, 64)[None]),
        failures=results.failures[:_MOST_FAILURES],
        settings={
            key: _as_text(value)
            for key, value in results.settings.items()
            if key not in ("command", "experiment", "title")
        },
        entries=_table(_entry_table(results)),
        seeds=_table(seeds),
    )
    Path(path).expanduser().write_text(page, encoding="utf-8", errors="backslashreplace")


def _table(table: pd.DataFrame) -> _Table:
    header, *rows = cells(table.head(_MOST_ROWS), escape=str)  # the template escapes
    return _Table(header, rows, [is_numeric_dtype(dtype) for dtype in table.dtypes], len(table))


def _summary(results: Results, kind: str, confidence: float) -> pd.DataFrame:
    table = pinning.spelled_out(results.summary(kind, confidence), results.entries)
    return with_headings(table, kind, confidence)


def _tuning(results: Results) -> pd.DataFrame:
    """What was chosen from what, once for all the points of a sweep that share it."""
    rows = [
        (
            results.entries[row["name"]].label,
            row["option"],
            _as_text(row["chosen"]) + " ⚠ at the edge" * row["at_edge"],
            _as_text(row["grid"]),
            f"{CAPTIONS[row['kind']]} on {len(row['seeds']):,} seeds",
        )
        for row in results.tuning.to_dict("records")
    ]
    columns = ["Agent", "Option", "Chosen", "From", "By"]
    return pd.DataFrame(rows, columns=columns).drop_duplicates()


def _paired(groups: list[list[Outcome]], kind: str, confidence: float) -> pd.DataFrame:
    """Each pair's own interval, and a verdict from one that allows for all the page's pairs."""
    pairs, n_pairs = pairing.all_pairs(groups, kind, _LARGEST_GROUP), pairing.count_pairs(groups)
    table = pairing.paired_table(pairs, kind, confidence)
    joint = pairing.paired_table(pairs, kind, confidence, among=n_pairs)
    if n_pairs > 1:
        table["Joint low"], table["Joint high"] = joint["low"], joint["high"]
    table["Better"] = [_verdict(pair, kind, confidence) for pair in joint.to_dict("records")]
    return with_headings(table, kind, confidence)


def _verdict(pair: dict[Any, Any], kind: str, confidence: float) -> str:
    """The better of a pair, if its interval leaves out zero."""
    if not has_enough_seeds(pair["seeds"], confidence):
        return "(too few seeds)"
    lower, higher = ("versus", "name") if kind == "utility" else ("name", "versus")
    return pair[lower] if pair["high"] < 0 else pair[higher] if pair["low"] > 0 else "(undecided)"


def _entry_table(results: Results) -> pd.DataFrame:
    rows = [
        (e.name, e.env_id, e.agent, _as_text(e.agent_options), _as_text(e.env_options))
        for e in results.entries.values()
    ]
    return pd.DataFrame(rows, columns=["Name", "Env", "Agent", "Agent options", "Env options"])


def _as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _figures(results: Results, kind: str, confidence: float) -> dict[str, str]:
    """The curves, and a plot for each swept key with more than one value, by caption."""
    figures = {f"{CAPTIONS[kind]} over the rounds": results.plot(kind, confidence, title="")}
    entries = [outcome.entry for outcome in results.outcomes.values() if outcome.knows(kind)]
    for key in swept_keys(entries):
        if len({str(entry.swept[key]) for entry in entries if key in entry.swept}) > 1:
            caption = f"Final {CAPTIONS[kind].lower()} against {key}"
            figures[caption] = results.plot_sweep(key, kind, confidence, title="")
    return {caption: _svg(figure) for caption, figure in figures.items()}


def _svg(figure: Figure) -> str:
    image = io.BytesIO()
    # The browser sets the text, and has fonts for scripts that Matplotlib's own font lacks.
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "svg.hashsalt": "mset"}):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None})
    return _data_url("image/svg+xml", image)


def _heat_maps(outcome: Outcome) -> Iterator[_HeatMap]:
    """The plays of the first seed and of all seeds, each for its most played arms."""
    entry, n_runs = outcome.entry, len(outcome.seeds)
    views = {f"Seed {outcome.seeds[0].seed}": outcome.first_plays.astype(float)}
    if n_runs > 1:
        views[f"Mean of {n_runs:,} seeds"] = outcome.plays / n_runs
    for caption, plays in views.items():
        shares = plays.sum(axis=0) / entry.problem.horizon
        arms = np.sort(np.argsort(-shares, kind="stable")[:_MOST_ARMS])
        names = [entry.arm_names[arm] if entry.arm_names else f"Arm {arm}" for arm in arms]
        image = _image(plays[:, arms].T / outcome.period_lengths)
        yield _HeatMap(caption, list(zip(names, shares[arms], strict=True)), image)


def _image(shares: Floats) -> str:
    """One pixel a cell, which the page stretches."""
    image = io.BytesIO()
    imsave(image, shares, vmin=0, vmax=1, cmap="Blues", origin="upper", format="png")
    return _data_url("image/png", image)


def _data_url(media_type: str, image: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(image.getvalue()).decode()}"
