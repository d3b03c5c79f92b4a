"""Run the Python that each built page shows, as a reader would.

Each script gets an empty folder, and a new venv with the wheel and what its page says to install.
ONLY keeps the pages whose paths hold one of those words.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tools.copying import installs_of, is_copied, script_of
from tools.execution import ROOT, notebooks
from tools.markdown import place
from tools.website import releases


def inside(environment: Path, part: str) -> Path:
    folders = {"base": str(environment), "platbase": str(environment)}
    return Path(sysconfig.get_path(part, "venv", folders))


def install(environment: Path, packages: tuple[str, ...], upon: Path | None = None) -> Path:
    """Make a venv, which also sees the packages of `upon`, and return its Python."""
    venv.create(environment, symlinks=os.name != "nt")
    if upon:
        (inside(environment, "purelib") / "upon.pth").write_text(str(inside(upon, "purelib")))
    pip = [sys.executable, "-m", "pip", "--python", environment, "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "-q", "--no-compile", *packages], check=True, env=variables())
    return inside(environment, "scripts") / "python"


def variables() -> dict[str, str]:
    """Nothing may lead to the checkout, and no figure may wait for its window to be closed."""
    return {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {"MPLBACKEND": "agg"}


def fault(page: str, python: Path) -> str:
    """What goes wrong with a page's script. Empty if nothing does."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.py").write_text(script_of(page), encoding="utf-8")
        own = variables() | dict.fromkeys(("TMPDIR", "TEMP"), folder)
        done = subprocess.run(
            [python, "page.py"], cwd=folder, env=own, capture_output=True, encoding="utf-8"
        )
    if done.returncode:
        return done.stderr or f"exit status {done.returncode}"
    shows_text = "\n```\n\n```text\n" in page
    return "the page shows output, and its script prints none" * (shows_text and not done.stdout)


@click.command(help=__doc__)
@click.option("--jobs", type=click.IntRange(1), help="Scripts at once. By default, one a core.")
@click.argument("only", nargs=-1)
def main(jobs: int | None, only: tuple[str, ...]) -> None:
    paths = [place(Path("nbs", notebook)) for notebook in notebooks() if is_copied(notebook)]
    paths = [path for path in paths if any(word in path.as_posix() for word in only or [""])]
    pages = {path: (ROOT / path).read_text(encoding="utf-8") for path in paths}
    pages = {path: page for path, page in pages.items() if script_of(page)}
    if not pages:
        raise click.ClickException(f"no page with code has any of {only} in its path")
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(jobs or os.cpu_count()) as pool,
    ):
        base = Path(folder, "wheel")
        pythons = {(): install(base, (str(releases(Path(folder))[0]),))}
        for number, extra in enumerate({*map(installs_of, pages.values())} - {()}):
            pythons[extra] = install(Path(folder, str(number)), extra, upon=base)

        def check(path: Path) -> str:
            start, found = (
                time.perf_counter(),
                fault(pages[path], pythons[installs_of(pages[path])]),
            )
            click.echo(f"{path}  {'FAILED' if found else f'{time.perf_counter() - start:.1f} s'}")
            return found and f"the code of {path} fails when copied:\n{found}"

        faults = list(filter(None, pool.map(check, pages)))
    if faults:
        raise click.ClickException("\n".join(faults))
    click.echo(f"The code of all {len(pages)} pages runs against the wheel.")


if __name__ == "__main__":
    main()
