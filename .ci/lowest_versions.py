"""Print pip constraints that hold each dependency at the lowest version pyproject.toml allows."""

import re
from pathlib import Path

import tomllib

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for dependency in project["dependencies"]:
    if not (parts := re.fullmatch(r"([\w-]+)>=([\d.]+)[^;]*(;.*)?", dependency)):
        raise SystemExit(f"The dependency {dependency} must begin with its lower bound")
    name, version, marker = parts.groups("")
    print(f"{name}=={version}{marker}")
