"""A MkDocs hook that gives the site a page for each file outside docs/ that the manual links to.

So a link such as `../examples/routing.py` works both on a Git host and on the site.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
# Code is matched too, so that what looks like a link inside it is passed over.
LINK = re.compile(r"```.*?```|`[^`\n]*`|\]\((?P<path>[^)#:]+)(?=[)#])", re.DOTALL)

_sources: dict[str, Path] = {}  # of the pages that this hook adds


def uri_of(path: Path) -> str:
    """Where a file or folder of the repository is on the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"repository/{path.relative_to(ROOT).as_posix().removesuffix('.md')}.md"


def markdown_of(path: Path) -> str:
    """A page as it is, a list of a folder's files, or any other file as a block of code."""
    title = f"---\nsearch: {{exclude: true}}\n---\n# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.glob("[!._]*") if each.is_file())
        return title + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
    text = path.read_text("utf-8")
    return text if path.suffix == ".md" else f"{title}````{path.suffix[1:]}\n{text}````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Follow every link that leaves docs/. One that leads nowhere is left for MkDocs to report."""
    _sources.clear()
    unread = [(DOCS / file.src_uri, file.content_string) for file in files.documentation_pages()]
    while unread:
        source, markdown = unread.pop()
        for link in filter(None, LINK.findall(markdown)):
            path = (source.parent / link).resolve()
            if path.exists() and not path.is_relative_to(DOCS) and uri_of(path) not in _sources:
                _sources[uri_of(path)], content = path, markdown_of(path)
                options = {"content": content, "inclusion": InclusionLevel.NOT_IN_NAV}
                files.append(File.generated(config, uri_of(path), **options))
                unread.append((path, content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Point each link at its target's place on the site."""
    uri = page.file.src_uri
    folder = _sources.get(uri, DOCS / uri).parent

    def moved(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        target = DOCS / uri_of((folder / link["path"]).resolve())
        return "](" + Path(os.path.relpath(target, (DOCS / uri).parent)).as_posix()

    return LINK.sub(moved, markdown)
