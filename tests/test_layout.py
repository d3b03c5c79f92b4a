"""Imports go one way: each part of the package uses only the parts beneath it."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("error:invalid escape sequence")

ROOT = Path(__file__).parents[1]
PACKAGE = "bandit_functionals"
POLICIES = {"core", "model", "intervals", "policies", "thresholding"}
LIBRARY = POLICIES | {"reading", "analysis", "running", "estimation", "classification"}
MAY_IMPORT = {
    "core": set(),
    "model": {"core"},
    "intervals": {"core", "model"},
    "policies": {"core", "model", "intervals"},
    "thresholding": {"core", "model", "policies"},
    "analysis": POLICIES | {"running"},
    "reading": {"core"},
    "theory": {"core", "policies", "thresholding"},
    "running": POLICIES,
    "estimation": POLICIES | {"running"},
    "classification": POLICIES | {"running"},
    "early_stopping": POLICIES | {"reading", "running"},
    "plots": LIBRARY,
    "cli": LIBRARY | {"plots"},
    "__init__": {"early_stopping"} | LIBRARY,
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in sorted((ROOT / PACKAGE).rglob("*.py"))
    if path.stem != "_modidx"
}


def imports(module):
    """Each module of the package that `module` imports, and whether it does so on loading."""
    tree = ast.parse(MODULES[module].read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from ((name, node in tree.body) for name in names if name in MODULES)


def part(module):
    return module.split(".")[1]


def test_every_part_has_its_place():
    assert set(map(part, MODULES)) == set(MAY_IMPORT)


@pytest.mark.parametrize("name", MAY_IMPORT)
def test_imports_go_one_way(name):
    wrong = [
        f"{module} imports {target}"
        for module in MODULES
        if part(module) == name
        for target, on_loading in imports(module)
        if part(target) not in {name, *MAY_IMPORT[name]}
        and (on_loading or part(target) != "plots")  # `.plot()` imports plots when it is called
    ]
    assert not wrong


def test_no_modules_load_each_other():
    graph = {module: {to for to, on_loading in imports(module) if on_loading} for module in MODULES}
    assert f"{PACKAGE}.core.checks" in graph[f"{PACKAGE}.core.tasks"]
    TopologicalSorter(graph).prepare()  # raises CycleError


def test_importing_the_package_loads_nothing_heavy():
    script = f"import sys, {PACKAGE}; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"pandas", "matplotlib", "joblib", "pyarrow", "scipy.stats", "scipy.optimize", "nbdev"}
    assert not heavy & set(done.stdout.split())
