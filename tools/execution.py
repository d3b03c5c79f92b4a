"""Run the notebooks, which are stored without outputs, and keep the executed copies."""

import atexit
import hashlib
import json
import multiprocessing
import os
import re
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from pathlib import Path
from typing import Any

import click
import pandas as pd
from execnb.nbio import read_nb
from execnb.shell import CaptureShell
from joblib.externals.loky import get_reusable_executor
from matplotlib.figure import Figure

from tools.figures import describe

ROOT = Path(__file__).parents[1]
NBS = ROOT / "nbs"
BUILD = ROOT / "build"
LIBRARY = ["bandit_functionals/**/*.py", "benchmarks/*.py", "nbs/**/*.py", "tools/execution.py"]
# Each notebook gets a new process, forked from one that has imported these already.
PRELOAD = ["execnb.shell", "matplotlib.pyplot", "pandas", "scipy.stats"]
DIRECTIVE = re.compile(r"^#\| *(.*?) *(?:\n|\Z)", re.MULTILINE)

Output = dict[str, Any]


def notebooks() -> list[Path]:
    """Every notebook, relative to `nbs/`."""
    paths = (path.relative_to(NBS) for path in NBS.rglob("*.ipynb"))
    return sorted(path for path in paths if not any(part[0] == "." for part in path.parts))


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


@cache
def contents(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def record(notebook: Path) -> Path:
    return BUILD / "executed" / notebook.with_suffix(".json")


def code_cells(notebook: Path) -> list[str]:
    return [cell.source for cell in read_nb(NBS / notebook).cells if cell.cell_type == "code"]


def inputs(notebook: Path) -> dict[str, str]:
    """What a notebook's outputs depend on. Its prose and directives are no part of that."""
    code = "\0".join(DIRECTIVE.sub("", cell) for cell in code_cells(notebook)).encode()
    results = contents("benchmarks/results/*") if b"results" in code else []
    return {"own": digest([code, *results]), "library": digest(contents(*LIBRARY))}


def is_current(notebook: Path, quick: bool) -> bool:
    if not record(notebook).exists():
        return False
    then, now = json.loads(record(notebook).read_text())["inputs"], inputs(notebook)
    return bool(then["own"] == now["own"] if quick else then == now)


def execute(notebook: Path) -> float:
    """Run one notebook in this process, store its outputs, and return the seconds taken."""
    start, used = time.perf_counter(), inputs(notebook)
    os.chdir((NBS / notebook).parent)
    shell = CaptureShell(Path.cwd(), mpl_format="png")
    pd.set_option("display.precision", 4, "display.max_rows", None, "display.max_columns", None)
    pd.set_option("display.max_colwidth", None)
    Figure.__repr__ = describe  # IPython stores this beside each picture
    cells = []
    try:
        for source in code_cells(notebook):
            cells.append(shell.run(source))
            if shell.exc:
                raise RuntimeError(f"{shell.exc!r}, in the cell\n\n{source}")
    finally:
        # joblib keeps idle workers for five minutes, and this process would wait for them.
        if multiprocessing.active_children():
            get_reusable_executor(reuse=True).shutdown()
        atexit._run_exitfuncs()  # a forked process would skip them, and leave temporary files
    record(notebook).parent.mkdir(parents=True, exist_ok=True)
    record(notebook).write_text(json.dumps({"inputs": used, "outputs": cells}))
    return time.perf_counter() - start


def execute_all(jobs: int | None, quick: bool) -> None:
    """Run every notebook whose stored outputs are out of date."""
    context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(PRELOAD)
    failed = []
    with ProcessPoolExecutor(jobs, context, max_tasks_per_child=1) as pool:
        runs = {pool.submit(execute, nb): nb for nb in notebooks() if not is_current(nb, quick)}
        for count, run in enumerate(as_completed(runs), start=1):
            if error := run.exception():
                failed.append(f"nbs/{runs[run]} failed: {error}")
            outcome = "FAILED" if error else f"{run.result():.1f} s"
            click.echo(f"[{count}/{len(runs)}] {runs[run]}  {outcome}")
    if failed:
        raise click.ClickException("\n\n".join(failed))


def outputs(notebook: Path) -> list[list[Output]]:
    """The stored outputs of each code cell."""
    cells: list[list[Output]] = json.loads(record(notebook).read_text())["outputs"]
    return cells
