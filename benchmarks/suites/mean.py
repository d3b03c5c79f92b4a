"""Coverage and width of the default interval for the mean, on skewed and rare values."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from benchmarks.harness import coverage


def _noisy(dist: Any, sigma: float) -> tuple[bf.Bandit, float, float]:
    return bf.GaussianBandit(dist, sigma), dist.mean(), np.hypot(dist.std(), sigma)


# name: the bandit, its mean, and the standard deviation of one pull of a new arm
PROBLEMS: dict[str, tuple[bf.Bandit, float, float]] = {
    "normal": _noisy(stats.norm(), 1),
    "exponential": _noisy(stats.expon(), 0.1),
    "lognormal(1)": _noisy(stats.lognorm(1), 0.1),
    "lognormal(1.5)": _noisy(stats.lognorm(1.5), 0.1),
    "Pareto(2.5)": _noisy(stats.pareto(2.5), 0.1),
    "t3": _noisy(stats.t(3), 0.1),
    "0/1 at 1%": (bf.BernoulliBandit(stats.beta(1, 99)), 0.01, np.sqrt(0.0099)),
    "counts at 0.02": (
        bf.Bandit(lambda n, rng: rng.exponential(0.02, n), lambda rate, rng: rng.poisson(rate)),
        0.02,
        np.sqrt(0.0204),
    ),
}


def _trial(bandit: bf.Bandit, terms: dict[str, Any], seed: int) -> Any:
    return bf.estimate(bandit, bf.Mean(), rng=seed, **terms)


def run() -> pd.DataFrame:
    rows = []
    for name, (bandit, truth, sd) in PROBLEMS.items():
        settings: dict[str, dict[str, Any]] = {
            "budget 25": {"budget": 25},
            "budget 200": {"budget": 200},
            "budget 2000": {"budget": 2000},
            "eps sd/5": {"eps": sd / 5},
            "eps sd/30": {"eps": sd / 30},
            "budget 200, 99%": {"budget": 200, "confidence": 0.99},
        }
        for setting, terms in settings.items():
            confidence = terms.get("confidence", 0.95)
            row = coverage(partial(_trial, bandit, terms), truth, f"{name}/{setting}", confidence)
            oracle = stats.norm.isf((1 - confidence) / 2) * sd / np.sqrt(row["pulls"])
            rows.append({"problem": name, "setting": setting, **row, "oracle_half_width": oracle})
    return pd.DataFrame(rows)
