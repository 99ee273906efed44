import re
import shutil

import numpy as np
import pytest

from extras import needs
from mset_gym import Results
from mset_gym.results.records import Failure
from mset_gym.results.report import write_report
from synthetic_results import AWKWARD, entry, grid, results_of, run, runs_of

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CLIPPED = """[...document.querySelectorAll("*")].filter(e =>
    e.getBoundingClientRect().right > innerWidth || getComputedStyle(e).overflow != "visible"
    && (e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1)
).map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture
def page():
    needs("playwright")
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("The report is tested in Chromium, which is not on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(offline=True, viewport={"width": 1200, "height": 900})
        browser.close()


def test_the_page_in_a_browser(page, tmp_path):
    script, labels = AWKWARD[0], [*AWKWARD[:4], "王", "long_" * 20]
    arms = ('"><img src=x>', "wide_" * 20, *AWKWARD[2:])
    entries = grid(labels, {"m": [2, 3]}, arm_names=arms, adversary=script)
    failure = Failure(entries[0].name, 1, 7, script, script)
    settings = dict.fromkeys(["title", "command", "experiment"], f"</title></pre>{script}" * 5)
    results = results_of(entries, range(8), failures=[failure], settings=settings)
    path = tmp_path / "report.html"
    write_report(results, path)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(path.as_uri())

    def texts(selector):
        return page.locator(selector).all_text_contents()

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert (messages, texts("script")) == ([], [])
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate(CLIPPED) == []
    assert texts(".setup dd") == ["MSet-FBWF-v0", "10", "2; 3", "1,000", script]
    assert page.title() == settings["title"]
    assert texts("#summary > .table td:nth-child(2)") == labels * 2
    means = [f"{mean:.1f}" for mean in results.summary()["mean"]]
    assert texts("#summary > .table td:nth-child(5)") == means
    captions = ["Regret over the rounds", "Final regret against m", "Final regret, seed by seed"]
    assert texts("#curves figcaption") == captions
    assert texts("#paired td:last-child") == results.paired().name.tolist()
    assert texts("#plays .rows div")[:10] == list(arms)
    assert texts("#rerun pre") == [settings["command"], settings["experiment"]]
    assert results.versions["numpy"] in texts("#rerun dd")
    page.click("#failures summary")
    assert page.inner_text("#failures pre") == script


def report_of(results, tmp_path, **options):
    write_report(results, tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_summary_is_ranked_within_each_setting(tmp_path):
    entries = grid("abc", {"m": [2, 3]})
    runs = [run(e, 0, x) for e, x in zip(entries, [9.0, 2.0, 9.0, 1.0, 3.0, 2.0], strict=True)]
    html = report_of(Results.from_runs(entries, runs, [], {}), tmp_path)
    rows = re.findall(r"<td>(\d)</td><td>(\w)</td>", html.split("<details>")[0])
    assert ["".join(row) for row in rows] == ["1b", "2a", "2c", "1a", "2c", "3b"]


def test_uneven_checkpoints_keep_their_rounds(tmp_path):
    only, ends = entry("a"), np.array([1, 10, 100, 1000])
    plays = np.outer(np.diff(ends, prepend=0), np.arange(10) < 4)
    uneven = run(only, 0, 5.0, checkpoints=4)._replace(rounds=ends, period_ends=ends, plays=plays)
    Results.from_runs([only], [uneven], [], {"checkpoints": "log"}).save(tmp_path)
    results = Results.load(tmp_path)
    assert results.curves()["round"].tolist() == ends.tolist()
    assert results.plays["a"].sum(axis=1).tolist() == [4] * 4
    assert results.plot(log=True).axes[0].lines[0].get_xdata().tolist() == ends.tolist()
    html = report_of(results, tmp_path)
    assert '<span style="left: 50.0%">10</span>' in html
    assert "Round (not to scale" in html


def test_many_arms_show_the_most_played(tmp_path):
    html = report_of(results_of([entry("a", n_arms=100_000)], seeds=[77_000]), tmp_path)
    assert "24 most played of 100,000 arms" in html
    assert ">Arm 77003<" in html
    assert "not to scale" not in html
    assert len(html) < 100_000


def test_more_utility_is_better(tmp_path):
    html = report_of(results_of(["good", "bad"], range(6), unknown=[1, 2, 3]), tmp_path)
    assert "Utility difference" in html
    assert "<td>good</td></tr>" in html


def test_no_winner_is_named_on_a_few_seeds(tmp_path):
    assert "<td>(too few seeds)</td>" in report_of(results_of("ab", range(5)), tmp_path)


def verdicts(html):
    section = html.split('id="paired"')[1].split("</section>")[0]
    return re.findall("<td>([^<]*)</td></tr>", section)


@pytest.mark.parametrize(
    ("n_agents", "n_pairs", "lead", "verdict"),
    # The standard error is 1. At 9 degrees of freedom, t is 2.26, 3.95 and 4.18 for these pairs.
    [
        (2, 1, 2.3, "a"),
        (6, 15, 3.9, "(undecided)"),
        (6, 15, 4.0, "a"),
        (7, 21, 4.1, "(undecided)"),
        (7, 21, 4.2, "a"),
    ],
)
def test_a_winner_must_clear_the_correction_for_all_pairs(
    tmp_path, n_agents, n_pairs, lead, verdict
):
    entries = [entry(label) for label in "abcdefg"[:n_agents]]
    runs = [
        run(each, seed, 100 - (each.name == "a") * (lead + noise))
        for each in entries
        for seed, noise in enumerate([3, -3] * 5)
    ]
    html = report_of(Results.from_runs(entries, runs, [], {}), tmp_path)
    assert verdicts(html)[: n_agents - 1] == [verdict] * (n_agents - 1)
    assert (f"corrected for all {n_pairs} pairs" in html) == (n_pairs > 1)


def test_entries_whose_regret_is_unknown_are_not_ranked_or_drawn(tmp_path):
    entries = grid("ab", {"m": [2, 3]})
    runs = runs_of(entries[:2], range(6)) + runs_of(entries[2:], range(6), unknown=[3])
    results = Results.from_runs(entries, runs, [], {"regret": "dynamic"})
    assert np.isnan(results.summary()["high"]).tolist() == [False, False, True, True]
    (axes,) = results.plot().axes
    assert (axes.get_title(), [line.get_label() for line in axes.lines]) == ("m=2", ["a", "b"])
    html = report_of(results, tmp_path)
    assert verdicts(html) == ["a, m=2"]
    assert "Joint low" not in html


def test_a_regret_that_no_entry_knows_gives_way_or_is_refused(tmp_path):
    results = results_of("ab", unknown=[3], settings={"regret": "dynamic"})
    assert "Dynamic regret" not in report_of(results, tmp_path)
    with pytest.raises(ValueError, match="declare no `blocks`"):
        report_of(results, tmp_path, kind="dynamic")


def test_results_with_no_finished_run_still_export_and_report(tmp_path):
    results = results_of("a", seeds=[0], failures=[Failure("a", 0, 0, "Oops", "")])
    results.export(tmp_path)
    assert "| a | 0 | n/a | n/a | n/a |" in (tmp_path / "summary.md").read_text()
    assert "before its first round: Oops" in report_of(results, tmp_path)
