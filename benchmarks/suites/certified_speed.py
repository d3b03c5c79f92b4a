"""The certified method's own work, beside the time in a very cheap `pull`."""

import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.certified_problems import NOISES

CASES = [
    *(
        (noise, pool, f, 1e5)
        for noise, pool in (("0/1", True), ("0/1", False), ("Gaussian", False))
        for f in (bf.ShareAbove(0.5), bf.Median(), bf.TrimmedMean(0.1))
    ),
    *(
        (noise, False, f, 1e8)
        for noise in ("0/1", "Gaussian")
        for f in (bf.ShareAbove(0.5), bf.Median())
    ),
]


def measure(noise: str, pool: bool, functional: bf.Functional, budget: float) -> dict[str, Any]:
    (cheap, assume), inside = NOISES[noise], []

    def pull(x: Floats, rng: Generator) -> Any:
        start = time.process_time()
        values = cheap(x, rng)
        inside.append(time.process_time() - start)
        return values

    items = np.random.default_rng(0).beta(2, 2, 500)
    source = bf.Pool(items, pull) if pool else bf.Bandit(lambda n, rng: rng.beta(2, 2, n), pull)
    start = time.process_time()
    bf.estimate(
        source, functional, budget=budget, method="certified", assume=assume, rng=0, progress=False
    )
    own = time.process_time() - start - sum(inside)
    problem = f"{noise}, {'pool' if pool else 'population'}"
    return {
        "problem": problem,
        "functional": repr(functional),
        "budget": budget,
        "cpu_seconds": own,
        "over_time_in_pull": own / sum(inside),
    }


def run() -> pd.DataFrame:
    measure("0/1", True, bf.Median(), 2000)  # load what loads on first use
    return pd.DataFrame([measure(*case) for case in CASES])
