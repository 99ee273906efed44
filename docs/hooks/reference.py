"""A MkDocs hook that writes the reference: a page for each module that has an `__all__`."""

import re
from collections.abc import Iterator
from importlib import import_module
from inspect import ismodule

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from mset_agents import AGENTS

PACKAGES = ("mset_gym", "mset_agents")
OVERVIEW = "reference.md"


def public_names() -> dict[str, dict[str, str]]:
    """For each public module, the names in its `__all__` and where the source defines each.

    The two packages build their `__all__` when they are imported. Their submodules are only read,
    so that the site builds without the extras that some of them need.
    """
    modules = {}
    for package in map(import_module, PACKAGES):
        source = griffe.load(package.__name__)
        modules[source.path] = {
            name: f"{source.path if name in source.members else member.__module__}.{name}"
            for name in package.__all__
            if not ismodule(member := getattr(package, name))
        }
        for module in sorted(source.modules.values(), key=lambda module: module.name):
            names = {str(name): f"{module.path}.{name}" for name in module.exports or ()}
            if not (module.is_alias or names.keys() <= modules[source.path].keys()):
                modules[module.path] = names
    return modules


def page(module: str, names: dict[str, str]) -> Iterator[str]:
    """The Markdown of one module's page, which mkdocstrings fills from the docstrings."""
    yield f"# {module}"
    yield f"::: {module}\n    options: {{members: false, show_root_heading: false}}"
    agents = {f"{agent.__module__}.{agent.__name__}": name for name, agent in AGENTS.items()}
    for path in (names[name] for name in sorted(names, key=str.lower)):
        # The packages fill their tables on import, so the source does not show what they hold.
        options = f"show_attribute_values: {module not in PACKAGES}"
        inherits = ", inherited_members: true" * path.endswith(".Results")  # its plots
        yield f"::: {path}\n    options: {{{options}{inherits}}}"
        if name := agents.get(path):
            yield f"**Name:** `{name}`. **Guarantee:** {AGENTS[name].guarantee}"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages, link the overview to them, and list them after it in the navigation."""
    overview = files.src_uris[OVERVIEW]
    sections = (
        items for entry in config.nav if isinstance(entry, dict) for items in entry.values()
    )
    section = next(items for items in sections if isinstance(items, list) and OVERVIEW in items)
    for place, (module, names) in enumerate(public_names().items(), section.index(OVERVIEW) + 1):
        uri = f"reference/{module}.md"
        files.append(File.generated(config, uri, content="\n\n".join(page(module, names))))
        section.insert(place, {module: uri})
        link = rf"(\[`{re.escape(module)}`\])\(.*?\)"
        overview.content_string = re.sub(link, rf"\1({uri})", overview.content_string)
    return files
