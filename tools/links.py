"""Check every link between the project's own pages. Nothing is fetched."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
from bs4 import BeautifulSoup

from tools.layout import LINK


@cache
def parsed(page: Path) -> tuple[set[str], set[str]]:
    """The addresses that an HTML page uses, and the anchors that it offers."""
    html = BeautifulSoup(page.read_bytes(), "html.parser")
    addresses = {str(tag.get("href") or tag.get("src", "")) for tag in html.select("[href], [src]")}
    return addresses, {str(tag["id"]) for tag in html.select("[id]")}


def dead_in_site(site: Path) -> Iterator[str]:
    for page in sorted(site.resolve().rglob("*.html")):
        for address in sorted(parsed(page)[0]):
            scheme, host, path, _, anchor = urlsplit(address)
            if scheme or host:
                continue
            target = (page.parent / unquote(path or page.name)).resolve()
            if target.is_dir():
                target /= "index.html"
            found = target.is_file() and target.is_relative_to(site.resolve())
            if not found or (anchor and unquote(anchor) not in parsed(target)[1]):
                yield f"{page.relative_to(site.resolve())}: {address}"


def dead_in_markdown(root: Path) -> Iterator[str]:
    """Anchors are the same as in the site, and are checked there."""
    for page in sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")]):
        for match in LINK.finditer(page.read_text(encoding="utf-8")):
            target = match["target"]
            if target and not urlsplit(target).scheme and not (page.parent / target).exists():
                yield f"{page.relative_to(root)}: {target}"


@click.command(help=__doc__)
@click.argument("site", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(site: Path) -> None:
    if dead := [*dead_in_markdown(Path()), *dead_in_site(site)]:
        raise click.ClickException("\n".join(["these links lead nowhere", *dead]))
    click.echo(f"No dead links. To read the site, open {site / 'index.html'}")


if __name__ == "__main__":
    main()
