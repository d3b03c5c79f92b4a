"""Clusters, weights, pass@k and the spread, on 500 prompts with 8 tries each."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from benchmarks import datasets
from benchmarks.harness import across, repeat
from benchmarks.random_problems import CENSUS, Clusters, lognormal

RUNS, TRIES = 400, 8
RATES = stats.beta(2, 1.2).ppf((np.arange(CENSUS) + 0.5) / CENSUS)
FUNCTIONALS = (
    bf.Mean(),
    bf.PassAtK(4),
    bf.Spread(),
    bf.Median(),
    bf.ShareBelow(0.3),
    bf.CVaR(0.8, "lower"),
)
MOMENTS = bf.PassAtK(4), bf.PassAllK(4), bf.PassAtK(64), bf.Spread()
UNEQUAL = tuple(
    np.ceil(25 * stats.lognorm(0.8, scale=0.7).ppf(np.arange(0.025, 1, 0.05))).astype(int)
)
# The clusters; and how the log of a weight rises with rank, and its standard deviation besides.
DESIGNS: dict[str, tuple[Clusters | None, tuple[float, float] | None]] = {
    "25 clusters of 20": (Clusters("normal", 0.5, (20,) * 25), None),
    "20 clusters, nearly alike within": (Clusters("normal", 0.95, (25,) * 20), None),
    "20 clusters, a few bad": (Clusters("a few bad", 0.6, (25,) * 20), None),
    "20 unequal clusters": (Clusters("skewed", 0.5, UNEQUAL), None),
    "25 clusters that do not matter": (Clusters("normal", 0, (20,) * 25), None),
    "skewed weights": (None, (0, 1.2)),
    "hard prompts weigh most": (None, (-3, 0.5)),
}


@cache
def weights(design: str) -> Any:
    if (terms := DESIGNS[design][1]) is None:
        return None
    return np.exp(terms[0] * np.linspace(0, 1, CENSUS)) * lognormal(
        np.random.default_rng(0), terms[1], CENSUS
    )


def table(design: str, seed: int) -> bf.Table:
    rng, clusters, weight = np.random.default_rng(seed), DESIGNS[design][0], weights(design)
    arms, cluster = clusters.draw(rng) if clusters else (rng.integers(CENSUS, size=500), None)
    tries = bf.Table.from_successes(rng.binomial(TRIES, RATES[arms]), TRIES)
    return tries.sampled(cluster, None if weight is None else weight[arms])


def judge(design: str, fit: Any, functionals: Any, truth: list[float]) -> list[dict[str, Any]]:
    """A row for each functional, which are all read from the analysis `fit(seed)`."""

    def trial(seed: int) -> list[tuple[float, ...]]:
        return [(each.value, each.low, each.high) for each in map(fit(seed).finding, functionals)]

    value, low, high = np.transpose(repeat(trial, design, RUNS, jobs=1), (2, 0, 1)) - truth
    return [
        {
            "design": design,
            "functional": repr(functional),
            "runs": RUNS,
            "coverage": np.mean((low[:, k] <= 0) & (high[:, k] >= 0)),
            "half_width": np.median(high[:, k] - low[:, k]) / 2,
            "rmse": np.sqrt(np.mean(value[:, k] ** 2)),
        }
        for k, functional in enumerate(functionals)
    ]


def simulated(design: str) -> list[dict[str, Any]]:
    truth = [each.of(RATES, weights(design)) for each in FUNCTIONALS]
    return judge(design, lambda seed: bf.analyze(table(design, seed)), FUNCTIONALS, truth)


def real(target: str) -> list[dict[str, Any]]:
    rates = datasets.math500().mean

    def fit(seed: int) -> Any:
        rng = np.random.default_rng(seed)
        drawn = rates if target == "items" else rng.choice(rates, len(rates))
        return bf.analyze(bf.Table.from_successes(rng.binomial(TRIES, drawn), TRIES), target)

    return judge(f"MATH-500, {target}", fit, MOMENTS, [each.of(rates) for each in MOMENTS])


def run() -> pd.DataFrame:
    parts = across(simulated, zip(DESIGNS)) + across(real, zip(["population", "items"]))
    return pd.DataFrame([row for rows in parts for row in rows])
