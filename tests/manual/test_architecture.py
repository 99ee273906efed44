import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_imports_run_down_the_table_in_the_architecture_page():
    rows = re.findall(
        r"^\| (`\w+(?:/|\.py)`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    level = {name: n for n, row in enumerate(rows, 1) for name in re.findall(r"\w+", row)}
    for path in (ROOT / "mset_gym").rglob("*.py"):
        imported = re.findall(
            r"^\s*(?:from|import) (mset_\w+)\.?(\w*)", path.read_text("utf-8"), re.MULTILINE
        )
        assert "mset_agents" not in dict(imported), path
        if not path.name.startswith("__"):
            own = (
                level.get(path.stem, 0)
                if path.parent.name == "mset_gym"
                else level[path.relative_to(ROOT).parts[1]]
            )
            above = [name for _, name in imported if level.get(name, 0) > own]
            assert not above, path


def test_numbas_private_interfaces_are_used_in_one_file():
    public = r"typeof|objmode|njit|import types$|extending import is_jitted$"
    private = rf"^\s*(import|from) llvmlite|\bnumba(\.| (?=import))(?!{public})\w"
    attributes = r"\.(overloads|targetoptions|entry_point|library|_impl_cache)\b"
    sources = [*(ROOT / "mset_gym").rglob("*.py"), *(ROOT / "agents").rglob("*.py")]
    pattern = re.compile(f"{private}|(?<!internals){attributes}", re.MULTILINE)
    using = [path.name for path in sources if pattern.search(path.read_text("utf-8"))]
    assert using == ["internals.py"]
