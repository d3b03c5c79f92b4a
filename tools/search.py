"""Write the index that `nbs/search.js` reads, from the pages of a rendered site."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import click
from bs4 import BeautifulSoup, SoupStrainer, Tag

from tools.layout import Entry, settings, source_of

API = "guide/22_api.html"
# A section of the sidebar with one of these names puts its pages in that tier of the results.
TIERS = {"Benchmarks": 1, "Theory": 1, "The project": 1, "Internals": 2}
# In an entry's text, its n-th formula is the character FORMULA + n, so that no snippet can cut one.
FORMULA = 0xE000
BLOCKS = ["p", "li", "tr", "pre", "summary"]


def pages(entries: list[Entry], part: str = "") -> Iterator[tuple[str, str]]:
    """Each page's address, and the part of the manual that it is in."""
    for entry in entries:
        if "section" in entry:
            yield from pages(entry["contents"], part if part in TIERS else entry["section"])
        else:
            source = source_of(entry)
            path = source.relative_to("nbs") if source.parts[0] == "nbs" else source
            yield path.with_suffix(".html").as_posix().lower(), part


def content(tag: Tag) -> Entry:
    """The prose of an element, less its sections; its formulas; and the words of its code."""
    parts: list[str] = []
    formulas: list[str] = []
    code: list[str] = []

    def walk(parent: Tag) -> None:
        for node in parent.children:
            classes = node.get_attribute_list("class") if isinstance(node, Tag) else []
            if not isinstance(node, Tag):
                parts.append(node.get_text())
            elif "math" in classes:
                code.extend(re.findall(r"\\(?:mathrm|operatorname|text)\{(.+?)\}", node.text))
                parts.append(chr(FORMULA + len(formulas)) if "inline" in classes else " … ")
                formulas.extend([node.text] if "inline" in classes else [])
            elif node.name == "pre":
                code.extend(re.findall(r"[A-Za-z_]\w{2,}", node.text))
            elif not (
                re.fullmatch(r"section|header|h\d|summary", node.name) or "downloads" in classes
            ):
                walk(node)
                parts.append(" " * (node.name in [*BLOCKS, "td", "th"]))

    walk(tag)
    text = " ".join("".join(parts).split())
    return {"text": text, "formulas": formulas, "code": " ".join(dict.fromkeys(code))}


def entries_of(main: Tag, is_api: bool) -> Iterator[Entry]:
    """One for the page's opening, each section, and each member or numbered result."""
    if subtitle := main.select_one(".subtitle"):
        main.insert(0, subtitle)  # out of the header, which is not read
    yield {"anchor": "", "heading": ""} | content(main)
    for section in main.select("section[id]"):
        heading = content(section.select("h2, h3, h4")[0])
        words = re.sub(f"[{chr(FORMULA)}-\uf8ff]", "…", heading["text"])
        name = {"name": words} if is_api and "level3" in section["class"] else {}
        yield {"anchor": section["id"], "heading": words} | name | content(section)
    for anchor in main.select("a[id]:not([href])"):
        label = anchor.find_next_sibling("strong")
        name = str(anchor["id"]) if is_api or not label else re.split(r"\.$| \(", label.text)[0]
        around = anchor.find_parent(BLOCKS)
        if around and (is_api or label):
            yield {"anchor": anchor["id"], "heading": name, "name": name} | content(around)


def index(site: Path) -> list[Entry]:
    found = []
    for address, part in pages(settings()["website"]["sidebar"]["contents"]):
        html = (site / address).read_bytes()
        main = BeautifulSoup(html, "html.parser", parse_only=SoupStrainer("main")).select("main")[0]
        about = {"address": address, "title": main.select("h1")[0].text.strip(), "part": part}
        entries = list(entries_of(main, address == API))
        found.append(about | {"tier": TIERS.get(part, 0), "entries": entries})
    return found


@click.command(help=__doc__)
@click.argument("site", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(site: Path) -> None:
    # A script, unlike JSON, also loads when the site is opened from disk.
    data = json.dumps(index(site), ensure_ascii=False, separators=(",", ":"))
    (site / "search-index.js").write_text(f"window.searchIndex = {data};\n", encoding="utf-8")


if __name__ == "__main__":
    main()
