"""Pulls for the maximum beside truth-tuned halving and Algorithm 1, and coverage on hard cases."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.extremes import CASES, Case, law, power_law, tuned_error
from benchmarks.harness import coverage, repeat

TARGETS = [(1, 0.05), (1, 0.02), (2, 0.05), (2, 0.02), (3, 0.1)]  # beta, eps


def _brief(case: Case, seed: int) -> tuple[float, ...]:
    result = case.trial(seed)
    return result.pulls, result.summary.rounds, result.converged, abs(case.truth - result.low)


def _means(case: Case, name: str, runs: int) -> dict[str, float]:
    """Means over runs, with their standard errors."""
    outcomes = np.array(repeat(partial(_brief, case), f"extremes/{name}/means", runs), float)
    row = {}
    for column, values in zip(("pulls", "rounds", "converged", "gap"), outcomes.T, strict=True):
        row |= {column: values.mean(), f"{column}_se": values.std(ddof=1) / np.sqrt(runs)}
    return row


def _judged(case: Case, name: str) -> dict[str, Any]:
    confidence = case.terms.get("confidence", 0.95)
    return coverage(case.trial, case.truth, f"extremes/{name}", confidence)


def _halving(beta: float, eps: float, guess: float, seed: int) -> float:
    """The budget at which tuned halving is within `eps` in 95% of runs."""
    rng, power = np.random.default_rng(seed), max(2, beta)
    budget = guess * (tuned_error(beta, guess, 300, rng) / eps) ** power
    budgets = budget * 1.4 ** np.array([-1, 0, 1])
    errors = np.array([tuned_error(beta, each, 300, rng) for each in budgets])
    return float(stats.gmean(budgets * (errors / eps) ** power))


def run() -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for beta, eps in TARGETS:
        name, case = f"beta {beta}, eps {eps}", power_law(beta, eps)
        label = {"part": "pulls", "case": name}
        ours = _judged(case, name) | _means(case, name, 200)
        rows.append(label | {"method": "default"} | ours)
        budgets = repeat(partial(_halving, beta, eps, ours["pulls"]), f"halving/{name}", 3)
        pulls = {"pulls": np.mean(budgets), "pulls_se": stats.sem(budgets)}
        rows.append(label | {"method": "truth-tuned halving"} | pulls)
        for method, aim in (("elimination", eps), ("Algorithm 1", eps / 2)):
            paper = case.but(method="elimination", eps=aim, assume=law(beta, sigma=1), budget=1e12)
            rows.append(label | {"method": method} | _means(paper, f"{name}/{method}", 20))
    for name, case in CASES.items():
        rows.append({"part": "coverage", "case": name, "method": "default"} | _judged(case, name))
    for limit in (2, 4, 6, 10, 20, 40):
        name, case = f"{limit} rounds", power_law(2, 0.05, max_rounds=limit)
        rows.append({"part": "rounds", "case": name, "method": "default"} | _means(case, name, 100))
    for beta in (1, 2, 3):
        label = {"part": "one-sided", "case": f"beta {beta}"}
        case = power_law(beta, None, budget=1e5, assume=None)
        rows.append(label | {"method": "default"} | _means(case, f"one-sided {beta}", 100))
    return pd.DataFrame(rows)
