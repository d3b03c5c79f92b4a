"""An executed notebook as a Markdown page.

The directives are nbdev's. `#| hide` drops a cell, `#| echo: false` shows only its output,
`#| exports` shows exported code in place, and `#| export` folds it away. `#| fig-alt:` describes a
cell's figure, and `#| fold:` folds what the cell shows. A Markdown cell that ends with `</details>`
folds away the code cell after it too, and one that starts with `**Figure 1.2.**` is the caption of
the figure before it.
"""

import ast
import base64
import io
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import click
from bs4 import BeautifulSoup, Tag
from execnb.nbio import read_nb
from PIL import Image

from tools.copying import importable, is_copied, is_value, printing, with_imports, with_installs
from tools.execution import DIRECTIVE, NBS, ROOT, Output, outputs
from tools.figures import plain

WIDTH = 88
MOST_ROWS = 12
CAPTION = re.compile(r"\*\*Figure \w+\.\d+\.\*\*")
FOLD_END = "</details>"


@dataclass
class Page:
    """Markdown whose links start from `source`, and the PNG files that it shows, by name."""

    source: Path
    text: str = ""
    figures: dict[str, bytes] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].removeprefix("# ")


def fenced(text: str, language: str) -> str:
    fence = "````" if "```" in text else "```"
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def printed(text: str) -> str:
    """Text output. A long sentence is wrapped, beside its label if it has one, as a note does."""

    def wrap(match: re.Match[str]) -> str:
        indent = " " * len(match[1])
        return textwrap.fill(match[2], WIDTH, initial_indent=match[1], subsequent_indent=indent)

    sentence = r"^(  \w+  +|(?!\$|.*  ))((?:\S+ ){8}.*)"
    return fenced(re.sub(sentence, wrap, text, flags=re.MULTILINE), "text")


def grid(section: Tag) -> list[list[str]]:
    """The rows of part of an HTML table. A merged cell repeats across, and is blank below."""
    cells: dict[tuple[int, int], str] = {}
    for row, line in enumerate(section.select("tr")):
        column = 0
        for cell in line.select("th, td"):
            while (row, column) in cells:
                column += 1
            text = re.sub(r"([|*<\\])", r"\\\1", cell.get_text().strip())
            for down in range(int(str(cell.get("rowspan", "1")))):
                for across in range(int(str(cell.get("colspan", "1")))):
                    cells[row + down, column + across] = "" if down else text
    if not cells:
        return []
    rows, columns = (max(places) + 1 for places in zip(*cells, strict=True))
    return [[cells.get((row, column), "") for column in range(columns)] for row in range(rows)]


def pipe_table(head: Tag, body: Tag) -> str:
    """A DataFrame's HTML as a Markdown table, which has one row of headings."""
    headings = [", ".join(filter(None, column)) for column in zip(*grid(head), strict=True)]
    # The corner of a pivot table names both the rows and the columns.
    *above, names = grid(head)
    corner = max((place for place, name in enumerate(names) if name), default=0)
    if above and not names[-1] and names[corner] and above[-1][corner]:
        headings[corner] = f"{names[corner]} ↓ {above[-1][corner]} →"
    rows = [headings, *grid(body)]
    if [row[0] for row in rows] == ["", *map(str, range(len(rows) - 1))]:
        rows = [row[1:] for row in rows]  # the index only counts the rows
    rules = [
        "---" if re.search(r"[A-Za-z]{2}", re.sub("NaN|inf", "", " ".join(column))) else "--:"
        for _, *column in zip(*rows, strict=True)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rules, *rows[1:]])


def compact(png: bytes) -> bytes:
    """The picture with a palette, at about a third of the size."""
    smaller = io.BytesIO()
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return smaller.getvalue()


def fold(summary: str, *blocks: str) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *blocks, FOLD_END]


def alt_text(markdown: str) -> str:
    """Words that can stand between an image's brackets, or between quotation marks."""
    words = plain(re.sub(r"\[([^\]]+)\]\([^\s()]+\)", r"\1", markdown))
    return words.translate(str.maketrans('[]"', "()'", "*`"))


def shown(output: Output, page: Page, alt: str = "") -> str:
    """One output as Markdown. A figure is added to the page's."""
    if output["output_type"] == "stream":
        return printed("".join(output["text"]))
    data = {kind: "".join(value) for kind, value in output["data"].items()}
    if "image/png" in data:
        name = f"{page.source.stem}_{len(page.figures) + 1}.png"
        page.figures[name] = compact(base64.b64decode(data["image/png"]))
        if not (alt := alt_text(alt or data.get("text/plain", ""))):
            raise click.ClickException(
                f"{page.source}: label the axes of figure {len(page.figures)}, or describe it "
                "on a line of its cell that starts with '#| fig-alt:'"
            )
        return f"![{alt}]({name})"
    if "text/markdown" in data:
        return data["text/markdown"]
    html = BeautifulSoup(data.get("text/html", ""), "html.parser")
    if html.thead and html.tbody:
        return pipe_table(html.thead, html.tbody)
    return printed(data["text/plain"])


def folded_if_long(block: str) -> list[str]:
    is_table = all(line.startswith("| ") for line in block.splitlines())
    rows = block.count("\n") - 1 if is_table else 0
    return fold(f"Table of {rows} rows", block) if rows > MOST_ROWS else [block]


def folded(code: str, module: str, with_code: bool) -> Iterator[str]:
    """An exported cell that the page does not explain. Imports and constants are left out."""
    nodes = ast.parse(code).body
    definitions = {n.name: n for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    if not definitions:
        return
    for name, node in definitions.items():
        summary = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
        if summary and not name.startswith("_"):
            yield f"[`{name}`]({module}): {summary}"
    if with_code:
        names = ", ".join(f"<code>{name}</code>" for name in definitions)
        opening = f"```{{=html}}\n<details><summary>Code of {names}</summary>\n```"
        yield from (opening, fenced(code, "python"), "```{=html}\n</details>\n```")


def directives_of(source: str) -> dict[str, str]:
    """What follows each directive's name. The lines of a repeated one are joined."""
    found: dict[str, str] = {}
    for line in DIRECTIVE.findall(source):
        name, _, rest = line.partition(" ")
        name = name.removesuffix(":")
        found[name] = f"{found.get(name, '')} {rest}".strip()
    return found


def page_of(notebook: Path, folded_code: bool) -> Page:
    """The page of an executed notebook, with or without the code that is folded away."""
    page, results = Page((NBS / notebook).relative_to(ROOT)), iter(outputs(notebook))
    cells = list(read_nb(NBS / notebook).cells)
    blocks, module, unseen = [], "", {}
    for cell, following in zip_longest(cells, [cell.source for cell in cells[1:]], fillvalue=""):
        if cell.cell_type != "code":
            blocks.append(cell.source)
            continue
        made, code = next(results), DIRECTIVE.sub("", cell.source).strip()
        directives, parts = directives_of(cell.source), []
        if "default_exp" in directives:
            module = f"bandit_functionals.{directives['default_exp']}"
        if directives.keys() & {"export", "exporti"}:
            unseen |= importable(code, module)
            file = "../" * len(notebook.parts) + module.replace(".", "/") + ".py"
            parts += folded(code, file, folded_code)
        elif "hide" in directives or directives.get("echo") == "false":
            unseen |= importable(code)
        elif code:
            prints = is_copied(notebook) and any(map(is_value, made))
            parts.append(fenced(printing(code) if prints else code, "python"))
        if "hide" in directives:
            continue
        alt = directives.get("fig-alt") or (following if CAPTION.match(following) else "")
        parts += [shown(output, page, alt) for output in made]
        if blocks and blocks[-1].endswith(f"\n\n{FOLD_END}"):
            blocks[-1] = blocks[-1].removesuffix(f"\n\n{FOLD_END}")
            blocks += [*parts, FOLD_END]
        elif "fold" in directives:
            blocks += fold(directives["fold"], *parts)
        else:
            blocks += [block for part in parts for block in folded_if_long(part)]
    page.text = "\n\n".join(blocks) + "\n"
    if is_copied(notebook):
        page.text = with_installs(with_imports(page.text, unseen))
    return page
