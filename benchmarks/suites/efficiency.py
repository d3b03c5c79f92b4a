"""The default beside the truth-tuned peers: errors at equal pulls, and pulls at equal error."""

from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bandit_functionals import CVaR, Functional, Quantile, ShareAbove, TrimmedMean
from benchmarks import peers
from benchmarks.harness import JOBS, repeat, rmse
from benchmarks.problems import Case, problem

RUNS = {1e4: 100, 1e5: 100, 1e6: 100, 1e7: 40}
# (problem, functional, whether it also runs at the largest budget)
QUESTIONS: dict[str, list[tuple[str, Functional, bool]]] = {
    "smooth": [
        ("gaussian", ShareAbove(1.281552), False),
        ("gaussian", Quantile(0.9), True),
        ("gaussian", Quantile(0.99), True),
        ("gaussian", Quantile(0.999), True),
        ("gaussian", CVaR(0.9), False),
        ("put", Quantile(0.99), True),
        ("put", CVaR(0.99), False),
        ("giles", Quantile(0.975), False),
        ("gamma", Quantile(0.5), False),
        ("gamma", TrimmedMean(0.1), False),
        ("exponential", Quantile(0.25), False),
        ("lognormal", Quantile(0.9), False),
        ("lognormal", CVaR(0.9), False),
        ("student", Quantile(0.05), False),
        ("bimodal", Quantile(0.6), False),
        ("coins", Quantile(0.1), False),
        ("crepey", Quantile(0.975), False),
        ("logistic", Quantile(0.01), False),
        ("weibull", Quantile(0.75), False),
        ("skew normal", ShareAbove(1.5), False),
        ("steep coins", ShareAbove(0.9), False),
        ("waiting times", Quantile(0.9), False),
    ],
    "smooth, not used in tuning": [
        ("gumbel", Quantile(0.95), False),
        ("triangle", TrimmedMean(0.2), False),
        ("middling coins", ShareAbove(0.7), False),
        ("counts", Quantile(0.8), False),
        ("laplace noise", Quantile(0.25), False),
        ("relative noise", CVaR(0.95), False),
    ],
    "real": [
        ("captions", Quantile(0.9), False),
        ("math500", Quantile(0.5), False),
        ("batters", Quantile(0.9), False),
    ],
}


def compare(case: Case, known: dict[str, peers.Peer]) -> dict[str, Any]:
    """One row: the default's error and width, and what each peer does with as many pulls."""
    budget, truth = case.options["budget"], case.truth

    def trial(seed: int) -> tuple[float, float, float]:
        result = case(seed)
        return result.value, result.low, result.high

    value, low, high = np.transpose(repeat(trial, str(case.describe()), RUNS[budget]))
    error, error_se = rmse(value - truth)
    row = {
        "runs": len(value),
        "rmse": error,
        "rmse_se": error_se,
        "half_width": np.median(high - low) / 2,
        "coverage": np.mean((low <= truth) & (truth <= high)),
    }
    for name, peer in known.items():
        row[f"{name}_rmse"], row[f"{name}_rmse_se"] = peer.rmse(budget)
        row[f"{name}_pulls"] = peer.pulls_for(error)
    return case.describe() | row


def measure_peers(case: Case) -> dict[str, peers.Peer]:
    return peers.measure(problem(case.problem), case.functional, np.random.default_rng(0))


def run() -> pd.DataFrame:
    questions = [
        (group, [Case(name, functional, {"budget": b}) for b in RUNS if b < 1e7 or headline])
        for group, listed in QUESTIONS.items()
        for name, functional, headline in listed
        if Case(name, functional, {}).available
    ]
    measured = Parallel(JOBS)(delayed(measure_peers)(cases[0]) for _, cases in questions)
    rows = [
        {"group": group} | compare(case, known)
        for (group, cases), known in zip(questions, measured, strict=True)
        for case in cases
    ]
    return pd.DataFrame(rows)
