"""Wall time and memory of the default method for the maximum, with a plain NumPy `pull`."""

import time
from functools import partial
from typing import Any

import pandas as pd
from numpy.random import Generator
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.extremes import law
from benchmarks.harness import peak_mb


def _timed(terms: dict[str, Any], seed: int) -> tuple[float, float, int, int]:
    inside = 0.0

    def pull(arms: Floats, rng: Generator) -> Floats:
        nonlocal inside
        start = time.perf_counter()
        values = arms + 5 * rng.standard_normal(len(arms))
        inside += time.perf_counter() - start
        return values

    bandit = bf.Bandit(lambda n, rng: -(rng.random(n) ** 0.5), pull)
    start = time.perf_counter()
    result = bf.estimate(bandit, bf.Maximum(), rng=seed, progress=False, **terms)
    return time.perf_counter() - start, inside, result.pulls, result.n_arms


def run() -> pd.DataFrame:
    rows = []
    for budget in (1e5, 1e8):
        for name, known in (("one-sided", None), ("two-sided", law(2))):
            terms = {"budget": budget, "assume": known}
            peak = peak_mb(partial(_timed, terms, 0))
            runs = pd.DataFrame(
                [_timed(terms, seed) for seed in (1, 2, 3)],
                columns=["seconds", "seconds_in_pull", "pulls", "arms"],
            )
            errors = {"seconds_se": stats.sem(runs["seconds"]), "peak_mb": peak}
            rows.append({"interval": name, **runs.mean().to_dict(), **errors})
    return pd.DataFrame(rows)
