"""The paired mean against the paired t interval, with statsmodels' clustered errors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.api import OLS

import bandit_functionals as bf
from benchmarks.harness import across, repeat
from benchmarks.paired_problems import Systems
from benchmarks.random_problems import Clusters

RUNS = 1000
# The pair, the prompts, the tries of each, and the target or what is special.
CASES = [
    ("8B to Qwen2", 500, 10, "population"),
    ("8B to Qwen2", 500, 10, "items"),
    ("8B to Qwen2", 500, 1, "population"),
    ("8B to Qwen2", 100, 10, "population"),
    ("8B to Qwen2", 30, 10, "population"),
    ("8B to 1B", 500, 10, "population"),
    ("Qwen2 to Qwen3", 500, 10, "population"),
    ("8B to 8B", 500, 10, "population"),
    ("8B to 8B", 500, 10, "items"),
    ("8B to 8B", 100, 10, "population"),
    ("8B to Qwen2", 500, 10, "25 clusters"),
    ("Qwen3 to Qwen3", 200, 100, "2% of prompts break"),
]


def measure(pair: str, prompts: int, tries: int, terms: str) -> dict[str, Any]:
    systems = Systems.math500(pair, tries, "items" if terms == "items" else "population")
    a, b = systems.means
    if "break" in terms:
        b = np.where(np.isin(np.arange(500), np.argsort(a)[-10:]), 0, a)
    systems = Systems.of_rates(a, b, prompts, tries, systems.target)
    if "clusters" in terms:
        systems = replace(systems, clusters=Clusters("normal", 0.5, (20,) * 25))
    truth = systems.truth("change", bf.Mean())

    def trial(seed: int) -> list[float]:
        a, b = systems.tables(seed)
        ours, peer = (
            bf.compare(a, b, systems.target).difference(bf.Mean()),
            OLS(b.mean - a.mean, np.ones(len(a))),
        )
        clustered = {"cov_type": "cluster", "cov_kwds": {"groups": a.cluster}, "use_t": True}
        fit = peer.fit(**{} if a.cluster is None else clustered)
        low, high = fit.conf_int()[0]
        return [
            ours.low <= truth <= ours.high,
            low <= truth <= high,
            (ours.high - ours.low) / 2,
            (ours.high - ours.low) / (high - low),
            ours.standard_error / fit.bse[0],
        ]

    case = {"pair": pair, "prompts": prompts, "tries": tries, "terms": terms}
    found = np.array(repeat(trial, str(case), RUNS, jobs=1))
    names = "coverage", "coverage_of_t", "half_width", "width_over_t", "error_over_statsmodels"
    figures = *found[:, :2].mean(axis=0), *np.median(found[:, 2:], axis=0)
    return case | {"runs": RUNS} | dict(zip(names, figures, strict=True))


def run() -> pd.DataFrame:
    return pd.DataFrame(across(measure, CASES))
