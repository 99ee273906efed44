"""One self-contained HTML page about a comparison."""

import base64
import io
import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib import rc_context, style
from matplotlib.figure import Figure
from matplotlib.image import imsave
from pandas.api.types import is_numeric_dtype

from mset_gym.arrays import Floats
from mset_gym.parts import Exactly
from mset_gym.results import pairing, pinning, sweeps
from mset_gym.results.export import cells, with_headings
from mset_gym.results.outcome import CAPTIONS, Outcome
from mset_gym.results.panels import MOST_PANELS
from mset_gym.results.records import Entry
from mset_gym.results.results import Results
from mset_gym.results.statistics import has_enough_seeds, percent

# The page stays readable at any size. It says what it leaves out, which the saved results hold.
_MOST_ROWS = 1_000
_MOST_ARMS = 24
_MOST_HEAT_MAPS = 200
_MOST_FAILURES = 50
_MOST_PROBES = 6
_MOST_VALUES = 12
_LARGEST_GROUP = 6
_AS_NUMBERS = ("Ends on best set", "Seeds won")


class _Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]
    total: int


class _HeatMap(NamedTuple):
    caption: str
    arms: list[tuple[str, float]]  # each row's arm, with its share of all rounds
    image: str
    ticks: list[tuple[float, int]]  # rounds, each with how far along the image it is
    is_linear: bool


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
    played = [outcome for outcome in outcomes if len(outcome.period_ends)]
    is_own = all(entry.problem is not None for entry in results.entries.values())
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("mset_gym.results").joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        results=results,
        setup=_setup(results),
        measure=CAPTIONS[kind],
        level=percent(confidence),
        summaries=summaries,
        figures=_figures(results, kind, confidence) if outcomes else {},
        tuning=_table(_tuning(results)),
        caveat=pinning.caveat(results.entries.values()),
        paired=_table(_paired(groups, kind, confidence)),
        n_pairs=pairing.count_pairs(groups),
        largest_group=_LARGEST_GROUP,
        is_abridged=any(len(group) > _LARGEST_GROUP for group in groups),
        plays=[(each.entry, list(_heat_maps(each))) for each in played[:_MOST_HEAT_MAPS]],
        n_played=len(played),
        colour_scale=_image(np.linspace(0, 1, 64)[None]),
        failures=results.failures[:_MOST_FAILURES],
        settings={
            key: _as_text(value)
            for key, value in results.settings.items()
            if key not in ("command", "experiment", "title")
        },
        entries=_table(_entry_table(results)) if is_own else None,
        seeds=_table(seeds),
    )
    Path(path).expanduser().write_text(page, encoding="utf-8", errors="backslashreplace")


def _table(table: pd.DataFrame) -> _Table:
    header, *rows = cells(table.head(_MOST_ROWS), escape=str)  # the template escapes
    is_numeric = [
        is_numeric_dtype(dtype) or key in _AS_NUMBERS for key, dtype in table.dtypes.items()
    ]
    return _Table(header, rows, is_numeric, len(table))


def _setup(results: Results) -> dict[str, str]:
    """What was played, in words. Where entries differ, each fact lists its values."""
    facts: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in results.entries.values():
        for heading, value in _facts(entry):
            facts[heading][f"{value:,}" if type(value) is int else str(value)] = None
    return {
        heading: "; ".join(list(values)[:_MOST_VALUES])
        + f"; and {len(values) - _MOST_VALUES:,} more" * (len(values) > _MOST_VALUES)
        for heading, values in facts.items()
    }


def _facts(entry: Entry) -> Iterator[tuple[str, Any]]:
    options = entry.env_options
    if entry.problem is None:
        yield "Game", "not known: the curves come from a table"
    else:
        yield "Game", entry.env_id
        options = options | {key: getattr(entry.problem, key) for key in sweeps.SIZES}
        if "actions" in options or entry.problem.family != Exactly.name:
            yield "Action set", entry.problem.family
    yield from ((heading, options[key]) for key, heading in sweeps.SIZES.items() if key in options)
    if "adversary" in options:
        own = ", ".join(f"{k}={v}" for k, v in (options.get("adversary_kwargs") or {}).items())
        yield "Adversary", f"{options['adversary']}" + f" ({own})" * bool(own)
    for key, value in entry.swept.items():
        if key not in sweeps.SIZES and not key.startswith("adversary"):
            yield key, value


def _summary(results: Results, kind: str, confidence: float) -> pd.DataFrame:
    """Setting by setting, from the best. Only entries that were paired are ranked together."""
    ranks: dict[str, int] = {}
    groups = pairing.scored_groups(results.outcomes.values(), kind)
    for group in (group for group in groups if len(group) > 1):
        ranked = pairing.ranked(group, kind)
        means = [outcome.values(kind, -1).mean() for outcome in ranked]
        firsts = {mean: place for place, mean in reversed(list(enumerate(means, 1)))}
        ranks |= {each.entry.name: firsts[mean] for each, mean in zip(ranked, means, strict=True)}
    order = [*ranks, *(name for name in results.entries if name not in ranks)]
    table = pinning.spelled_out(results.summary(kind, confidence), results.entries)
    table = table.set_index("name", drop=False).loc[order]
    if "ends_on_best_set" in table:
        table["ends_on_best_set"] = _shares(table["ends_on_best_set"])
    table = with_headings(table, kind, confidence)
    games = [results.entries[name].env_id for name in order]
    if len(set(games)) > 1:
        table.insert(1, "Game", games, allow_duplicates=True)
    table.insert(0, "Rank", [str(ranks.get(name, "")) for name in order], allow_duplicates=True)
    return table


def _shares(shares: Iterable[float]) -> list[str]:
    return ["n/a" if np.isnan(share) else f"{100 * share:.3g}%" for share in shares]


def _tuning(results: Results) -> pd.DataFrame:
    """What was chosen from what, and only once if an agent has it all along a sweep."""
    entries = results.entries
    firsts = {entry.label: entry.tuning for entry in entries.values()}
    varied = {entry.label for entry in entries.values() if entry.tuning != firsts[entry.label]}
    rows = [
        (
            row["name"] if entries[row["name"]].label in varied else entries[row["name"]].label,
            row["option"],
            _as_text(row["chosen"]) + " ⚠ at the edge" * row["at_edge"],
            _as_text(row["grid"]),
            f"{CAPTIONS[row['kind']]} on {len(row['seeds']):,} seeds",
            ", ".join(f"{key}={_as_text(value)}" for key, value in row["tuned_at"].items()),
        )
        for row in results.tuning.to_dict("records")
    ]
    columns = ["Agent", "Option", "Chosen", "From", "By", "Tuned at"]
    table = pd.DataFrame(rows, columns=columns).drop_duplicates()
    return table if any(table["Tuned at"]) else table.drop(columns="Tuned at")


def _paired(groups: list[list[Outcome]], kind: str, confidence: float) -> pd.DataFrame:
    """Each pair's own interval, and a verdict from one that allows for all the page's pairs."""
    pairs, n_pairs = pairing.all_pairs(groups, kind, _LARGEST_GROUP), pairing.count_pairs(groups)
    table = pairing.paired_table(pairs, kind, confidence, chance=True)
    chances = _shares(table["chance"])
    table = table.loc[:, :"high"]
    joint = pairing.paired_table(pairs, kind, confidence, among=n_pairs)
    if n_pairs > 1:
        table["Joint low"], table["Joint high"] = joint["low"], joint["high"]
    table["Seeds won"] = chances
    table["Better"] = [_verdict(pair, kind, confidence) for pair in joint.to_dict("records")]
    return with_headings(table, kind, confidence)


def _verdict(pair: dict[Any, Any], kind: str, confidence: float) -> str:
    """The better of a pair, if its interval leaves out zero."""
    if not has_enough_seeds(pair["seeds"], confidence):
        return "(too few seeds)"
    winner = pairing.winner(pair, kind)
    return "(undecided)" if winner is None else winner


def _entry_table(results: Results) -> pd.DataFrame:
    rows = [
        (e.name, e.env_id, e.agent, _as_text(e.agent_options), _as_text(e.env_options))
        for e in results.entries.values()
    ]
    return pd.DataFrame(rows, columns=["Name", "Env", "Agent", "Agent options", "Env options"])


def _as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _figures(results: Results, kind: str, confidence: float) -> dict[str, str]:
    """The figures by caption, in the suite's own style, which suits the page."""
    # The browser sets the text, and has fonts for scripts that Matplotlib's own font lacks.
    as_text: Any = {"svg.fonttype": "none", "svg.hashsalt": "mset"}
    with warnings.catch_warnings(), style.context("default"), rc_context(as_text):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return {caption: _svg(figure) for caption, figure in _plots(results, kind, confidence)}


def _plots(results: Results, kind: str, confidence: float) -> Iterator[tuple[str, Figure]]:
    outcomes, final = results.outcomes.values(), f"Final {CAPTIONS[kind].lower()}"
    yield f"{CAPTIONS[kind]} over the rounds", results.plot(kind, confidence, title="")
    entries = [outcome.entry for outcome in outcomes if outcome.knows(kind)]
    for key in sweeps.varied_keys(entries):
        yield f"{final} against {key}", results.plot_sweep(key, kind, confidence, title="")
    if len(entries) <= MOST_PANELS and any(len(outcome.seeds) > 1 for outcome in outcomes):
        yield f"{final}, seed by seed", results.plot_distribution(kind, title="")
    probes = list(dict.fromkeys(probe for outcome in outcomes for probe in outcome.probes))
    for number, probe in enumerate(probes[:_MOST_PROBES], 1):
        names = [outcome.entry.name for outcome in outcomes if probe in outcome.probes]
        caption = f"Probe {number} of {len(probes)}: {probe}"
        if len(names) > MOST_PANELS:
            caption += f", for the first {MOST_PANELS} of {len(names):,} entries"
        yield caption, results.plot_probe(probe, confidence, names=names[:MOST_PANELS], title="")


def _svg(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return _data_url("image/svg+xml", image)


def _heat_maps(outcome: Outcome) -> Iterator[_HeatMap]:
    """The plays of the first seed and of all seeds, each for its most played arms."""
    entry, n_runs = outcome.entry, len(outcome.seeds)
    # Periods are drawn equally wide. Between uneven checkpoints, they are not equally long.
    edges = [1, *outcome.period_ends.tolist()]
    marked = sorted({(len(edges) - 1) * part // 3 for part in range(4)})
    ticks = [(edge / (len(edges) - 1), edges[edge]) for edge in marked]
    even = np.linspace(0, edges[-1], len(edges))[1:]
    is_linear = bool(np.abs(outcome.period_ends - even).max() <= max(1, 0.03 * edges[-1]))
    views = {f"Seed {outcome.seeds[0].seed}": outcome.first_plays.astype(float)}
    if n_runs > 1:
        views[f"Mean of {n_runs:,} seeds"] = outcome.plays / n_runs
    for caption, plays in views.items():
        shares = plays.sum(axis=0) / entry.problem.horizon
        arms = np.sort(np.argsort(-shares, kind="stable")[:_MOST_ARMS])
        names = [entry.arm_names[arm] if entry.arm_names else f"Arm {arm}" for arm in arms]
        image = _image(plays[:, arms].T / outcome.period_lengths)
        yield _HeatMap(
            caption, list(zip(names, shares[arms], strict=True)), image, ticks, is_linear
        )


def _image(shares: Floats) -> str:
    """One pixel a cell, which the page stretches."""
    image = io.BytesIO()
    imsave(image, shares, vmin=0, vmax=1, cmap="Blues", origin="upper", format="png")
    return _data_url("image/png", image)


def _data_url(media_type: str, image: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(image.getvalue()).decode()}"
