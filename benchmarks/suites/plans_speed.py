"""CPU seconds to plan, beside those to analyse the pilot, in Python and as a command."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.plan_problems import STARS, World, beta, coins, costs, readings
from benchmarks.suites.tables_speed import measure

WORLDS = {
    "0/1": coins(beta(4, 2)),
    "ratings": STARS,
    "measurements": readings(beta(4, 2), 0.5),
    "zero-inflated": costs(0.3, 0.7),
}
QUESTION = ["--arm", "arm", "--value", "score", "--quantile", "0.8"]


def scores(world: World, n_arms: int) -> pd.DataFrame:
    """Ten rows an arm."""
    rng, arm = np.random.default_rng(0), np.arange(n_arms).repeat(10)
    return pd.DataFrame({"arm": arm, "score": 1 * world.pull(world.draw(n_arms, rng)[arm], rng)})


def cpu(work: Callable[..., object], *arguments: object) -> tuple[object, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def timed(kind: str, n_arms: int, path: Path) -> dict[str, object]:
    """The plan is for a third of the pilot's half-width."""
    frame, functional = scores(WORLDS[kind], n_arms), bf.Quantile(0.8)
    table = bf.read_table(frame, arm="arm", value="score")
    frame.to_csv(path, index=False)
    found, analysing = cpu(bf.analyze(table).finding, functional)
    eps = (found.high - found.low) / 6
    advice, planning = cpu(bf.plan, table, functional, eps)
    return {
        "outcomes": kind,
        "arms": n_arms,
        "analyze": analysing,
        "plan": planning,
        "plan_and_text": planning + cpu(repr, advice)[1],
        "analyze_command": measure("analyze", path, *QUESTION)["cpu_seconds"],
        "plan_command": measure("plan", path, *QUESTION, "--eps", eps)["cpu_seconds"],
    }


def run() -> pd.DataFrame:
    bf.analyze(bf.Table.from_successes(np.arange(9), 8)).finding(bf.Median())  # loads SciPy
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pilot.csv")
        return pd.DataFrame(timed(kind, n, path) for kind in WORLDS for n in (300, 100_000))
