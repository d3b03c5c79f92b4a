"""The Quarto project from which the HTML site is rendered."""

import os
import re
import shutil
from pathlib import Path

import yaml
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from tools.copying import is_copied, script_of
from tools.execution import BUILD, NBS, ROOT, notebooks
from tools.layout import leaves, placed, settings, source_of, write
from tools.pages import Page, page_of

PROJECT = BUILD / "site"
ASSETS = ["styles.css", "site.js", "search.js"]
# Quarto would make a caption of the words in an image's brackets, and leave it no alt text.
IMAGE = re.compile(r"^!\[(.+)\](\(\S+\.png\))$", re.MULTILINE)
# A git host has no wheel to link to, so the front page keeps a place for it.
DOWNLOADS = "<!-- downloads -->"


def download(file: Path, text: str, page: Path) -> str:
    return f'<a href="{Path(os.path.relpath(file, page.parent)).as_posix()}" download>{text}</a>'


def releases(folder: Path) -> tuple[Path, Path]:
    """Build the wheel and the source archive of the checkout."""
    wheel, source = (
        Path(next(iter(builder(str(ROOT)).build(directory=str(folder)))))
        for builder in (WheelBuilder, SdistBuilder)
    )
    return wheel, source


def offer(wheel: Path, source: Path) -> str:
    home = Path("index.qmd")
    return (
        f"Download {download(wheel, 'the wheel', home)}, and install it:\n\n"
        f"```sh\npip install {wheel.name}\n```\n\n"
        f"Or download {download(source, 'the source', home)}, with its notebooks and tests."
    )


def own_files(notebook: Path) -> dict[str, tuple[Path, bytes]]:
    """What a page offers of itself, by the words of the link."""
    found = {"notebook": (Path("files", notebook), (NBS / notebook).read_bytes())}
    if is_copied(notebook) and (script := script_of(page_of(notebook, folded_code=False).text)):
        found["script"] = Path("files", notebook.with_suffix(".py")), script.encode()
    return found


def sources(wheel: Path, source: Path) -> dict[Path, bytes]:
    """Every file of the Quarto project, but for KaTeX and those two."""
    config = settings()
    entries = list(leaves(config["website"]["sidebar"]["contents"]))
    pages = [page_of(notebook, folded_code=True) for notebook in notebooks()]
    plain = [path for path in map(source_of, entries) if path.suffix == ".md"]
    pages += [Page(path, (ROOT / path).read_text(encoding="utf-8")) for path in plain]
    files = {Path(name): (NBS / name).read_bytes() for name in ASSETS}

    def place(path: Path) -> Path:
        if path.parts[0] == "nbs" and path.suffix in {".ipynb", ".png"}:
            return Path(path.relative_to("nbs").as_posix().replace(".ipynb", ".qmd"))
        if path in plain:
            return Path(path.stem.lower() + ".qmd")
        if path in (Path("README.md"), Path("docs/README.md")):
            return Path("index.qmd")
        copy = Path("files", f"{path}.txt")  # which a browser shows, and does not download
        if (ROOT / path).is_file():
            files[copy] = (ROOT / path).read_bytes()
        return copy

    for page in pages:
        body = page.text.partition("\n")[2].lstrip()
        front = {"title": page.title}
        if body.startswith("> "):
            front["subtitle"], _, body = body.removeprefix("> ").partition("\n")
        body = IMAGE.sub(r'![]\2{fig-alt="\1"}', body).replace(DOWNLOADS, offer(wheel, source))
        if page.source not in plain:
            own, home = own_files(page.source.relative_to("nbs")), place(page.source)
            files.update(own.values())
            links = " or a ".join(download(file, text, home) for text, (file, _) in own.items())
            body = f"::: {{.downloads}}\nDownload this page as a {links}.\n:::\n\n{body}"
        page.text = f"---\n{yaml.safe_dump(front, width=1000)}---\n\n{body}"
        made = placed(page, place)
        files |= made
    for entry in entries:
        entry["href"] = place(source_of(entry)).as_posix()
    return files | {Path("_quarto.yml"): yaml.safe_dump(config).encode()}


def build() -> None:
    shutil.rmtree(PROJECT, ignore_errors=True)
    wheel, source = (file.relative_to(PROJECT) for file in releases(PROJECT / "files"))
    write(sources(wheel, source), PROJECT)
