"""Seconds spent by the study file and the workers, each beside a baseline."""

import itertools
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats

REPEATS = 3
MILLION = 10**6
SLEEP = 0.01
Row = tuple[str, str, float, str, float]  # part, case, seconds, baseline, its seconds


def seconds(action: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def normal(n: int, rng: Generator) -> Floats:
    return rng.standard_normal(n)


def plain_table(path: Path, parts: list[tuple[Any, Floats]]) -> tuple[float, float]:
    """The seconds to write and to read the same answers as one SQLite row each."""

    def write() -> None:
        for tickets, values in parts:
            with db:
                rows = zip(tickets.tolist(), values.tolist(), strict=True)
                db.executemany("INSERT INTO told VALUES (?, ?)", rows)

    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE told (ticket INTEGER PRIMARY KEY, value REAL)")
        return seconds(write), seconds(lambda: db.execute("SELECT * FROM told").fetchall())


def store(folder: Path) -> Iterator[Row]:
    rng, baseline = np.random.default_rng(0), "one SQLite row a value"
    for told, calls in (MILLION, 1), (MILLION, 10), (100, 100):
        path = folder / f"{told} in {calls}.db"
        study = bf.Study.create(path, bf.Mean(), budget=MILLION)
        tickets = np.split(rng.permutation(study.ask()["ticket"])[:told], calls)
        parts = [(part, rng.standard_normal(len(part))) for part in tickets]
        writing = seconds(list, itertools.starmap(study.tell, parts))
        plain_write, plain_read = plain_table(path.with_suffix(".plain"), parts)
        case = f"{told:,} shuffled values in {calls} call{'s' * (calls > 1)}"
        yield "file", f"tell {case}", writing, baseline, plain_write
        if told == MILLION:
            reading = seconds(lambda path: bf.Study.open(path).status(), path)
            yield "file", f"reopen after {case}", reading, baseline, plain_read

    path, hidden = folder / "median.db", normal(MILLION, rng)
    study = bf.Study.create(path, bf.Median(), budget=MILLION, rng=0)
    start = time.perf_counter()
    while len(batch := study.ask()):
        study.tell(batch["ticket"], rng.normal(hidden[batch["arm"]]))
    writing = time.perf_counter() - start
    bandit = bf.Bandit(normal, lambda arms, rng: rng.normal(arms))
    in_memory = seconds(bf.estimate, bandit, bf.Median(), budget=MILLION, rng=0)
    kept = seconds(bf.estimate, bandit, bf.Median(), budget=MILLION, rng=0, checkpoint=folder / "c")
    reading = seconds(lambda: bf.Study.open(path).result())
    for case, taken in ("ask and tell", writing), ("reopen, result", reading), ("checkpoint", kept):
        yield "file", f"median of 1,000,000 pulls: {case}", taken, "estimate in memory", in_memory


def compute(arms: Floats, rng: Generator) -> Floats:
    for _ in arms:
        sum(range(80_000))
    return rng.normal(arms)


def wait(arm: float, rng: Generator) -> float:
    time.sleep(SLEEP)
    return rng.normal(arm)


def wait_for_all(arms: Floats, rng: Generator) -> Floats:
    time.sleep(SLEEP * len(arms))
    return rng.normal(arms)


def workers() -> Iterator[Row]:
    call: dict[str, Any] = {"functional": bf.Median(), "budget": 10_000, "rng": 0}
    bandit = bf.Bandit(normal, compute)
    bf.estimate(bandit, bf.Mean(), budget=500, n_jobs=2)  # the processes start only once
    alone, shared = (seconds(bf.estimate, bandit, **call, n_jobs=n) for n in (1, 2))
    yield "workers", "a pull that computes, 2 processes", shared, "1 process", alone
    for case, pull in ("", wait_for_all), (", one_at_a_time", bf.one_at_a_time(wait)):
        start = time.perf_counter()
        with parallel_config(backend="threading"):
            pulls = bf.estimate(bf.Bandit(normal, pull), **call, n_jobs=32).pulls
        shared = time.perf_counter() - start
        yield (
            "workers",
            f"a pull that sleeps{case}, 32 threads",
            shared,
            "the sleeps",
            SLEEP * pulls,
        )


def run() -> pd.DataFrame:
    rows: list[Row] = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            rows += store(Path(folder))
    rows += [*workers(), *workers()]  # these are long and steady, so two repeats serve
    frame = pd.DataFrame(rows, columns=["part", "case", "seconds", "baseline", "baseline_seconds"])
    frame["ratio"] = frame["seconds"] / frame["baseline_seconds"]
    return frame.groupby(["part", "case", "baseline"], sort=False, as_index=False).agg(
        seconds=("seconds", "mean"),
        seconds_se=("seconds", "sem"),
        baseline_seconds=("baseline_seconds", "mean"),
        ratio=("ratio", "mean"),
        ratio_se=("ratio", "sem"),
    )
