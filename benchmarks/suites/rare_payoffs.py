"""The expected shortfall of a pool whose paths mostly pay nothing, by `eps` and by `budget`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.harness import across, repeat

RUNS, SHORTFALL = 50, bf.CVaR(0.9)
# A put far out of the money. A scenario is how far, in standard deviations of a path.
DISTANCES = 2.3 + 0.3 * stats.norm.ppf((np.arange(500) + 0.5) / 500)


def payoff(distances: Floats, rng: Generator) -> Floats:
    return np.maximum(rng.standard_normal(len(distances)) - distances, 0)


TRUTH = SHORTFALL.of(stats.norm.pdf(DISTANCES) - DISTANCES * stats.norm.sf(DISTANCES))


def both(eps: float, seed: int) -> list[Any]:
    """A run to `eps`, and then one whose budget is what that cost."""
    pool, rng = bf.Pool(DISTANCES, payoff), np.random.default_rng(seed)
    first = bf.estimate(pool, SHORTFALL, eps=eps, rng=rng)
    return [first, bf.estimate(pool, SHORTFALL, budget=first.pulls, rng=rng)]


def measure(eps: float) -> list[dict[str, Any]]:
    def trial(seed: int) -> list[tuple[float, ...]]:
        return [(each.low, each.high, each.pulls) for each in both(eps, seed)]

    low, high, pulls = np.transpose(repeat(trial, f"rare payoffs/{eps}", RUNS, 1), (2, 1, 0))
    return [
        {
            "eps": eps,
            "stops_by": name,
            "runs": RUNS,
            "pulls": np.median(pulls[k]),
            "coverage": np.mean((low[k] <= TRUTH) & (high[k] >= TRUTH)),
            "half_width": np.median(high[k] - low[k]) / 2,
            "widest": np.max(high[k] - low[k]) / 2,
        }
        for k, name in enumerate(["eps", "budget"])
    ]


def run() -> pd.DataFrame:
    return pd.DataFrame([row for rows in across(measure, [(0.001,), (0.003,)]) for row in rows])
