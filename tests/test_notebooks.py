"""The notebooks are the source: their inline tests pass, and the package is their export."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = sorted(
    {path.parent for path in ROOT.glob("nbs/**/*.ipynb") if "/." not in str(path.relative_to(ROOT))}
)


def nbdev(command, *arguments, cwd):
    program = Path(sys.executable).with_name(f"nbdev_{command}")
    done = subprocess.run([program, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def sources(root):
    paths = [*root.glob("bandit_functionals/**/*.py"), *root.glob("nbs/**/[!.]*.ipynb")]
    paths = [path for path in paths if ".ipynb_checkpoints" not in path.parts]
    return {str(p.relative_to(root)): p.read_bytes() for p in [*paths, root / "pyproject.toml"]}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_inline_tests_pass(folder):
    only_here = ["--path", folder, "--skip_folder_re", ".*"]
    nbdev("test", *only_here, "--n_workers", "0", cwd=ROOT)


def test_package_is_a_fresh_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    for name in ("settings.ini", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    nbdev("clean", cwd=tmp_path)
    nbdev("export", cwd=tmp_path)
    fresh, committed = sources(tmp_path), sources(ROOT)
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, f"run `make export`, and delete modules that no notebook makes: {stale}"
