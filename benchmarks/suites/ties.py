"""The default on random populations of a few tied values, none of which was seen in tuning.

Each has few runs, so this is a search for populations on which the interval fails badly.
"""

import zlib
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.harness import across, most_misses, repeat
from benchmarks.problems import tied

POPULATIONS, RUNS = 150, 16


def judge(number: int) -> dict[str, Any]:
    name = f"ties/{number}"
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    values = np.sort(rng.choice(21, rng.integers(3, 9), replace=False)) / 20
    dist = tied(dict(zip(values, rng.dirichlet(np.ones(len(values))) + 0.005, strict=True)))
    sigma, budget = rng.choice([0, 0, 0, 0.2, 0.5, 1]), rng.choice([5e3, 2e4, 6e4, 2e5])
    bandit = bf.GaussianBandit(dist, sigma) if sigma else bf.BernoulliBandit(dist)
    functional = [
        bf.ShareAbove(rng.choice(values[1:-1])),  # at a tie, which is the hardest place
        bf.Quantile(rng.uniform(0.05, 0.95)),
        bf.CVaR(rng.uniform(0.5, 0.95)),
    ][number % 3]
    truth = functional.of(dist)

    def missed(seed: int) -> bool:
        result = bf.estimate(bandit, functional, budget=budget, rng=seed)
        return not result.low <= truth <= result.high

    misses = sum(repeat(missed, name, RUNS, jobs=1))
    return {
        "functional": type(functional).__name__,
        "values": len(values),
        "noise": f"sd {sigma:g}" if sigma else "0/1",
        "budget": budget,
        "runs": RUNS,
        "misses": misses,
        "fails": misses > most_misses(RUNS),
    }


def run() -> pd.DataFrame:
    return pd.DataFrame(across(judge, [(number,) for number in range(POPULATIONS)]))
