"""What a page needs so that its visible code runs when it is copied into a script."""

import ast
import re
import sys
import textwrap
import tomllib
from collections import defaultdict
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

from tools.execution import ROOT, Output

COPIED = re.compile(r"index\.|guide/[12]|theory/")
# The API's signatures are fenced as `py`: they are coloured alike, and are not for running.
BLOCK = re.compile(r"^(`{3,})python\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)
NEEDS = "The code from here on also needs `pip install {}`."
INSTALL = re.compile(re.escape(NEEDS).replace(r"\{\}", "([^`]+)"))

# The module that a name comes from, or None for `import x`, and how it is written there.
Import = tuple[str | None, str]


def is_copied(notebook: Path) -> bool:
    return bool(COPIED.match(notebook.as_posix()))


def script_of(text: str) -> str:
    """The Python that a page shows, in order."""
    return "\n\n".join(f"{block[2]}\n" for block in BLOCK.finditer(text))


def installs_of(text: str) -> tuple[str, ...]:
    """What a page says to install."""
    return tuple(sorted(" ".join(INSTALL.findall(text)).split()))


def is_value(output: Output) -> bool:
    """Whether a notebook shows this, where a script would not."""
    is_rich = output.get("data", {}).keys() & {"text/markdown", "image/png"}
    return output["output_type"] == "execute_result" and not is_rich


def printing(code: str) -> str:
    """A cell with `print` around its last expression."""
    last = ast.parse(code).body[-1]
    lines, start = code.encode().splitlines(keepends=True), last.lineno - 1
    lines[last.end_lineno - 1] = (
        lines[last.end_lineno - 1][: last.end_col_offset]
        + b")"
        + lines[last.end_lineno - 1][last.end_col_offset :]
    )
    lines[start] = lines[start][: last.col_offset] + b"print(" + lines[start][last.col_offset :]
    return b"".join(lines).decode()


def importable(code: str, module: str | None = None) -> dict[str, Import]:
    """The names that a cell imports, and those that it defines if it is exported to `module`."""
    found: dict[str, Import] = {}
    for node in ast.parse(code).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = node.module if isinstance(node, ast.ImportFrom) else None
            for alias in node.names:
                found[alias.asname or alias.name.partition(".")[0]] = origin, ast.unparse(alias)
        elif module and isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = module, node.name
        elif module and isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {name: (module, name) for target in targets for name in names_in(target)}
    return found


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def package_of(found: Import) -> str:
    return re.split(r"[. ]", found[0] or found[1])[0]


def statements(imports: set[Import]) -> str:
    """Imports in the usual three groups: Python's own, other people's, and ours."""
    names: dict[tuple[int, bool, str], list[str]] = defaultdict(list)
    for module, alias in imports:
        package = package_of((module, alias))
        group = (package not in sys.stdlib_module_names) + (package == "bandit_functionals")
        names[group, bool(module), module or alias].append(alias)
    groups = defaultdict(list)
    for (group, is_from, module), aliases in sorted(names.items()):
        listed = ", ".join(sorted(aliases))
        if len(module + listed) > 85:
            listed = f"(\n{textwrap.indent(textwrap.fill(listed, 92), '    ')}\n)"
        groups[group].append(f"from {module} import {listed}" if is_from else f"import {module}")
    return "\n\n".join(map("\n".join, groups.values()))


def with_imports(text: str, unseen: dict[str, Import]) -> str:
    """A page whose code begins by importing what it takes from cells that are not shown."""
    script = script_of(text)
    wanted = (names_in(ast.parse(script)) - importable(script, "page").keys()) & unseen.keys()
    if not wanted:
        return text
    start = opening(text, next(BLOCK.finditer(text)).start())
    imports = statements({unseen[name] for name in wanted})
    return f"{text[:start]}```python\n{imports}\n```\n\n{text[start:]}"


def opening(text: str, place: int) -> int:
    """This place, or the start of the fold that it is in."""
    opened = text.rfind("<details", 0, place)
    return (
        text.rfind("\n\n", 0, opened) + 2 if opened > text.rfind("</details>", 0, place) else place
    )


@cache
def lacking() -> dict[str, str]:
    """The distribution of each package here that the wheel does not ask for."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    brought = {project["name"], *(each.partition(">")[0] for each in project["dependencies"])}
    owners = {
        name: of[0].lower().replace("_", "-") for name, of in packages_distributions().items()
    }
    return {name: owner for name, owner in owners.items() if owner not in brought}


def with_installs(text: str) -> str:
    """A page that names each further package, before the first block to import it."""
    named: set[str] = set()

    def precede(block: re.Match[str]) -> str:
        packages = {package_of(each) for each in importable(block[2]).values()}
        new = {lacking()[package] for package in packages & lacking().keys()} - named
        named.update(new)
        return f"{NEEDS.format(' '.join(sorted(new)))}\n\n{block[0]}" if new else block[0]

    return BLOCK.sub(precede, text)
