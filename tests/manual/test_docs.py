"""The manual says what the code does."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

import mset_agents
import mset_gym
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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    needs(*LIBRARIES.get(page.name, []))
    monkeypatch.chdir(tmp_path)
    script = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), vars(script))
    assert {"mset_gym", "mset_agents", "gym"} & set(vars(script))


def test_the_sample_experiment_file_is_valid(tmp_path):
    (tmp_path / "e.toml").write_text(blocks(ROOT / "docs/command-line.md", "toml")[0])
    assert len(read_experiment(tmp_path / "e.toml").jobs) == 9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_limits_page_has_every_limit():
    stated = re.findall(r"\| ([\d,]+) \|", (ROOT / "docs/limits.md").read_text("utf-8"))
    actual = [f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert sorted(stated) == sorted(actual)


@pytest.mark.parametrize("package", [mset_gym, mset_agents])
def test_every_public_name_has_help(package):
    for name in package.__all__:
        member = getattr(package, name)
        assert not callable(member) or len(member.__doc__ or "") > 30, name
