"""Wall time and peak memory of `estimate` with a very cheap `pull`, each in a fresh process."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats

if TYPE_CHECKING:
    import pandas as pd

CASES = [
    *((bf.Quantile(0.9), budget) for budget in (1e4, 1e5, 1e6, 1e8, 1e9)),
    (bf.Median(), 1e9),
    *((f, budget) for f in (bf.Median(), bf.ShareAbove(2), bf.CVaR(0.9)) for budget in (1e5, 1e8)),
    *((bf.TrimmedMean(0.1), budget) for budget in (1e5, 1e8)),
]


def peak_mb() -> float:
    """This process's peak memory on Linux. `getrusage` would count its parent's too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(functional: bf.Functional, budget: float) -> dict[str, Any]:
    inside: list[float] = []

    def pull(x: Floats, rng: Generator) -> Floats:
        start = time.perf_counter()
        values = x + 5 * rng.standard_normal(len(x))
        inside.append(time.perf_counter() - start)
        return values

    bandit = bf.Bandit(lambda n, rng: rng.standard_normal(n), pull)
    bf.estimate(bandit, functional, budget=2000, rng=0)  # load what loads on first use
    timings = []
    for seed in range(1 if budget > 1e8 else 3):
        inside.clear()
        start = time.perf_counter()
        arms = bf.estimate(bandit, functional, budget=budget, rng=seed, progress=False).n_arms
        timings.append((time.perf_counter() - start, sum(inside), arms))
    seconds, in_pull, arms = sorted(timings)[len(timings) // 2]
    return {
        "functional": repr(functional),
        "budget": budget,
        "arms": arms,
        "seconds": seconds,
        "seconds_range": np.ptp([timing[0] for timing in timings]),
        "over_time_in_pull": seconds / in_pull,
        "peak_mb": peak_mb(),
        "allowed_mb": 300 + 100 * arms / 1e6,
    }


def run() -> "pd.DataFrame":
    import pandas as pd  # here, to keep it out of the processes that are measured

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return pd.DataFrame([pool.submit(measure, *case).result() for case in CASES])
