"""The reading order, and putting pages in their places with links that still lead somewhere."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import yaml

from tools.execution import NBS, notebooks
from tools.pages import Page

# Fenced code, inline code and maths, in which nothing is a link.
CODE = r"(?P<fence>`{3,})(?s:.*?)(?P=fence)|`[^`\n]+`"
MATHS = r"\$\$(?P<display>(?s:.+?))\$\$|(?<![\\\w])\$(?P<inline>[^\s$](?:[^$\n]*[^\s$])?)\$(?!\d)"
LINK = re.compile(rf"{CODE}|{MATHS}|\]\((?P<target>[^\s()#]+)(?P<anchor>#[^\s()]*)?\)")

Entry = dict[str, Any]


def settings() -> dict[str, Any]:
    """`nbs/_quarto.yml`, with each pattern in the sidebar replaced by the notebooks left for it."""
    taken: set[Path] = set()

    def expand(entries: list[Entry | str]) -> Iterator[Entry]:
        for entry in entries:
            if isinstance(entry, str):
                paths = sorted(
                    {path for path in NBS.glob(entry) if path.suffix == ".ipynb"} - taken
                )
                taken.update(paths)
                yield from ({"href": path.relative_to(NBS).as_posix()} for path in paths)
            elif "section" in entry:
                yield entry | {"contents": list(expand(entry["contents"]))}
            else:
                yield entry

    config: dict[str, Any] = yaml.safe_load((NBS / "_quarto.yml").read_text(encoding="utf-8"))
    sidebar = config["website"]["sidebar"]
    sidebar["contents"] = list(expand(sidebar["contents"]))
    listed = [Path(entry["href"]) for entry in leaves(sidebar["contents"])]
    if wrong := [str(path) for path in notebooks() if listed.count(path) != 1]:
        raise click.ClickException(f"put these in the sidebar of nbs/_quarto.yml, once: {wrong}")
    return config


def leaves(entries: list[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield from leaves(entry["contents"]) if "section" in entry else [entry]


def source_of(entry: Entry) -> Path:
    return Path(os.path.normpath(Path("nbs", entry["href"])))


def placed(page: Page, place: Callable[[Path], Path]) -> dict[Path, bytes]:
    """A page's files. `place` says where each file of the repository is to be found."""
    home = place(page.source)

    def relink(match: re.Match[str]) -> str:
        if not match["target"] or urlsplit(match["target"]).scheme:
            return match[0]
        target = place(Path(os.path.normpath(page.source.parent / match["target"])))
        return f"]({Path(os.path.relpath(target, home.parent)).as_posix()}{match['anchor'] or ''})"

    figures = {place(page.source.with_name(name)): png for name, png in page.figures.items()}
    return {home: LINK.sub(relink, page.text).encode()} | figures


def write(files: dict[Path, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
