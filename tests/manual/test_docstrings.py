"""Every public name has a docstring that someone wrote for it, for `help` and the reference."""

import ast
import inspect
import re
import textwrap
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest

import mset_agents
import mset_gym
from extras import needs

SHORTEST = 15
LIBRARIES = {"mset_gym.sb3": ["stable_baselines3"], "mset_gym.torch": ["torch"]}


def public_modules():
    for package in (mset_gym, mset_agents):
        folder = Path(package.__file__).parent
        for path in sorted(folder.rglob("*.py")):
            if re.search(r"^__all__", path.read_text("utf-8"), re.MULTILINE):
                name = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
                yield name.removesuffix(".__init__")


def written_docstring(member):
    """The docstring in its own source. `__doc__` may be made up by a decorator, or inherited."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(member))).body
    return ast.get_docstring(definition) or ""


@pytest.mark.parametrize("module", list(public_modules()))
def test_every_public_class_and_function_has_a_written_docstring(module):
    needs(*LIBRARIES.get(module, []))
    module = import_module(module)
    members = {name: inspect.unwrap(getattr(module, name)) for name in module.__all__}
    undocumented = [
        name
        for name, member in members.items()
        if inspect.isclass(member) or inspect.isfunction(member)
        if len(written_docstring(member)) < SHORTEST
    ]
    assert not undocumented


@dataclass
class Generated:
    a_field_with_a_long_name: int


class GeneratedTuple(NamedTuple):
    a_field_with_a_long_name: int


class Inheriting(mset_gym.Adversary):
    pass


@pytest.mark.parametrize("member", [Generated, GeneratedTuple, Inheriting])
def test_a_generated_or_inherited_docstring_does_not_count(member):
    assert len(inspect.getdoc(member)) > SHORTEST
    assert not written_docstring(member)
