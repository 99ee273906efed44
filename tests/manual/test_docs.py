"""The manual says what the code does.

The Python blocks of a page run in order, as one script. Comment lines at the left margin, straight
below a statement that calls `print`, are what that statement prints. They are compared as doctest
compares: `...` stands for any text, and a run of white space for any other.
"""

import ast
import doctest
import re
import sys
from itertools import takewhile
from pathlib import Path
from types import ModuleType

import pytest

from extras import needs
from mset_gym import limits
from mset_gym.runs.experiments.experiment import read_experiment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LIBRARIES = {
    "other-libraries.md": ["torchrl"],
    "rendering.md": ["moviepy"],
    "stable-baselines3.md": ["stable_baselines3"],
}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def statements(page):
    """Each statement of the page's Python blocks, with the output that is shown for it or ""."""
    for block in blocks(page, "python"):
        lines = block.splitlines(keepends=True)
        for statement in ast.parse(block).body:
            below = takewhile(lambda line: line.startswith("#"), lines[statement.end_lineno :])
            prints = "print(" in ast.unparse(statement)
            yield statement, "".join(line[1:] for line in below) if prints else ""


def run(page, capsys):
    """Run the page's blocks in `__main__`, and compare what they print with what is shown."""
    for statement, shown in statements(page):
        exec(compile(ast.Module([statement], []), page.name, "exec"), vars(sys.modules["__main__"]))
        printed = capsys.readouterr().out
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert not shown or doctest.OutputChecker().check_output(shown, printed, flags), (
            f"{ast.unparse(statement)}\nprints\n{printed}but {page.name} shows\n{shown}"
        )


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        yield page.parent / path if path else page, anchor


@pytest.fixture
def script(tmp_path, monkeypatch):
    """An empty `__main__`, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    return sys.modules["__main__"]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_print_what_is_shown(page, script, capsys):
    needs(*LIBRARIES.get(page.name, []))
    run(page, capsys)
    assert {"mset_gym", "mset_agents", "gym"} & set(vars(script))


@pytest.mark.parametrize("shown", ["# 0\n# 2", "# 0", "# 0\n# 1\n# 2", "# 0 ... 2"])
def test_a_wrong_output_is_caught(shown, script, capsys):
    page = Path("page.md")
    page.write_text(f"```python\nfor n in range(2):\n    print(n)\n{shown}\n```")
    with pytest.raises(AssertionError, match=r"page\.md shows"):
        run(page, capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_output_is_shown_where_it_would_not_be_compared(page):
    beside_print = r"print\(.*\)  # [-\d\[({].*"
    in_the_next_block = r"print\(.*\n```\s+```(?:text)?\n.*"
    assert not re.findall(f"{beside_print}|{in_the_next_block}", page.read_text("utf-8"))


def test_the_sample_experiment_file_is_valid(tmp_path):
    (tmp_path / "e.toml").write_text(blocks(ROOT / "docs/command-line.md", "toml")[0])
    assert len(read_experiment(tmp_path / "e.toml").jobs) == 9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_to_every_page():
    readme, *pages = PAGES
    assert not set(pages) - {target for target, _ in links(readme)}


def test_the_limits_page_gives_each_limit_its_value():
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    rows = re.findall(r"^\| (?:`(\w+)` \|)?.* ([\d,]+) \|$", page, re.MULTILINE)
    actual = [(name, f"{n:,}") for name, n in vars(limits).items() if name.startswith("MAX_")]
    assert sorted(rows) == sorted(actual)
