import re
import shutil
import subprocess

import numpy as np
import pytest

from mset_gym.results.records import Failure
from synthetic_results import AWKWARD, entry, grid, results_of, with_finals

NOISE = np.array([3, -3] * 5)  # its mean has a standard error of 1


def rows_of(latex):
    return [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if " & " in line]


def bold(latex):
    return [name for name, first, *_ in rows_of(latex) if first.startswith(r"\textbf")]


def test_agents_by_settings_with_mean_and_half_interval():
    results = results_of([*grid("a", {"m": [2, 3], "agent.eta": [1, 2]}), entry("u")], range(8))
    header, *rows = rows_of(results.to_latex("pseudo", 0.9))
    assert re.findall(r"\$.*?\$", "".join(header)) == ["$m=2$", "$m=3$"]
    assert [row[0] for row in rows] == ["a (eta=1)", "a (eta=2)", "u"]
    summary = results.summary("pseudo", 0.9).set_index("name").loc["a, m=3, agent.eta=2"]
    half = (summary.high - summary.low) / 2
    assert rows[1][3:] == [f"{summary['mean']:.1f}", rf"$\,\pm\,${half:.1f}"]


@pytest.mark.parametrize(("lead", "expected"), [(2.6, ["tied", "best"]), (2.8, ["best"])])
def test_bold_is_the_best_and_its_ties_under_the_paired_test(lead, expected):
    # With two rivals, t is 2.69. The seeds' luck is far larger than any gap, and cancels.
    luck = 100 * np.arange(10)
    results = with_finals({"tied": luck + lead + NOISE, "best": luck, "worse": luck + 9 + NOISE})
    assert bold(results.to_latex()) == bold(results.to_latex("utility")) == expected


def test_nothing_is_bold_without_a_test():
    unpaired = results_of([entry("a"), entry("b", "MSet-WinnerUtility-FBWF-v0")], range(8))
    for results in (results_of("ab", range(5)), results_of("ab", [0]), unpaired):
        assert "% Nothing is bold" in results.to_latex()
        assert bold(results.to_latex()) == []


def test_small_numbers_and_missing_runs_show():
    rows = rows_of(with_finals({"a": -0.002 + NOISE / 1e4, "b": [0] * 10}).to_latex())
    assert rows[1][1:] == [r"\textbf{$-$0.00200}", r"$\,\pm\,$0.00023"]
    failures = [Failure(name, seed, 1, "", "") for name, seed in [("a", 0), ("b", 0), ("b", 1)]]
    _, a, b, _ = rows_of(results_of("abc", range(2), failures).to_latex())
    assert (a[2], b[1]) == (r"$^\dagger$", "n/a")


def test_maths_is_an_option():
    results = results_of([r"a_b $\eta_t$ 5%"])
    assert rows_of(results.to_latex())[1][0] == r"a\_b \$\textbackslash{}eta\_t\$ 5\%"
    assert rows_of(results.to_latex(math=True))[1][0] == r"a\_b $\eta_t$ 5\%"


def test_tables_compile_and_fit_their_width(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX tables are compiled with pdflatex, which is not on PATH.")
    long = ["W" * 60, "a long name with many words, which will not fit on one line", "ε-λ-Ω"]
    sweeps = [{"horizon": [10**n for n in range(2, 9)]}, {"adversary": long, "m": [2, 3]}]
    tables = [
        (width, results_of(grid(names, sweep), range(6)).to_latex("utility", width=width))
        for names in (["OSMA-W", "K-Metaplayer"], [*AWKWARD, *long, r"\input{x}", "[1]"])
        for sweep in sweeps
        for width in (3.15, 6.5)
    ]
    tables.append((3.15, results_of([r"$\sqrt{K/T}$ & $"]).to_latex(math=True)))
    body = "".join(
        rf"\sbox0{{{table.rstrip()}}}\typeout{{WIDTH \the\wd0}}" + "\n" for _, table in tables
    )
    start = r"\documentclass[twocolumn,11pt]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout
    widths = [float(points) / 72.27 for points in re.findall(r"WIDTH ([\d.]+)pt", done.stdout)]
    for found, (asked, table) in zip(widths, tables, strict=True):
        assert found <= asked, table
