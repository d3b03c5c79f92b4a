"""A slow run shows a moving bar on a terminal and in a notebook, and is silent elsewhere."""

import os
import re
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import nbformat
import pyte
import pytest
from nbclient import NotebookClient

import bandit_functionals as bf

ROOT = Path(__file__).parents[1]
SLOW_RUN = """
import time
import bandit_functionals as bf

def pull(arms, rng):
    time.sleep(0.003 * len(arms))
    return arms

print(bf.estimate(bf.Bandit(lambda n, rng: rng.random(n), pull), bf.Mean(), budget=1000).pulls)
"""


def assert_moving(text):
    counts = [int(n.replace(",", "")) for n in re.findall(r"\| ([\d,]+)/1,000 pulls \[", text)]
    assert len(set(counts)) >= 3
    assert counts == sorted(counts)
    value, low, high = map(float, re.findall(r"\], ([\d.]+) \[([\d.]+), ([\d.]+)\]", text)[-1])
    assert 0.3 < low < value < high < 0.7  # the mean is 0.5, and its error about 0.01


def test_a_terminal_shows_the_bar_and_is_left_clean():
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    shown = b""
    with subprocess.Popen([sys.executable, "-c", SLOW_RUN], stdout=theirs, stderr=theirs, cwd=ROOT):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert_moving(shown.decode())
    screen = pyte.Screen(80, 24)
    pyte.ByteStream(screen).feed(shown)
    assert "".join(screen.display).strip() == "1000"


def test_a_notebook_shows_the_bar():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SLOW_RUN)])
    NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute()
    errors = "".join(out.text for out in notebook.cells[0].outputs if out.name == "stderr")
    assert_moving(errors)
    assert "Warning" not in errors


def test_a_log_file_gets_no_bar():
    done = subprocess.run([sys.executable, "-c", SLOW_RUN], capture_output=True, cwd=ROOT)
    assert (done.stdout.strip(), done.stderr) == (b"1000", b"")


@pytest.mark.parametrize("pool", [False, True])
def test_looking_at_the_interval_changes_no_bit_of_the_result(pool, monkeypatch):
    def pull(arms, rng):
        return arms + rng.standard_normal(len(arms))

    def run():
        bandit = bf.Bandit(lambda n, rng: rng.random(n), pull)
        source = bf.Pool([0.1, 0.4, 0.5, 0.9] * 5, pull) if pool else bandit
        return bf.estimate(source, bf.Median(), budget=2000, max_rounds=3, rng=0)

    unwatched, shown = run(), []
    watcher = nullcontext(lambda pulls, interval: shown.append(interval()))
    monkeypatch.setattr("bandit_functionals.running.driver._progress_bar", lambda *_: watcher)
    assert run() == unwatched
    assert len(set(shown)) > 1
