"""Wall time and peak memory of estimating a pool, with pulls that cost almost nothing."""

from functools import partial
from typing import Any

import pandas as pd
from scipy import stats

import bandit_functionals as bf
from benchmarks.harness import measure
from benchmarks.pool_problems import coins, drawn, noisy

SOURCES = {
    "0/1": coins,
    "Gaussian": partial(noisy, sd=0.3),
    "t3": partial(noisy, noise="t3", sd=0.3),
}
CASES: list[tuple[str, int, Any, int]] = [
    ("0/1", 500, bf.Median(), 30_000),
    ("Gaussian", 500, bf.Median(), 30_000),
    ("t3", 500, bf.TrimmedMean(0.1), 30_000),
    ("0/1", 500, bf.ShareAbove(0.5), 10**7),
    ("0/1", 10**6, bf.Quantile(0.9), 10**5),
    ("0/1", 10**6, bf.Mean(), 10**7),
    ("Gaussian", 10**6, bf.Quantile(0.9), 10**7),
    ("0/1", 10**6, bf.Maximum(), 10**7),
]


def run() -> pd.DataFrame:
    rows = []
    for kind, items, functional, budget in CASES:
        pool = SOURCES[kind](drawn(stats.beta(2, 5), items))
        work = partial(bf.estimate, pool, functional, budget=budget, rng=0)
        about = {"kind": kind, "items": items, "functional": repr(functional), "pulls": budget}
        rows.append(about | measure(work, memory=True))
    return pd.DataFrame(rows)
