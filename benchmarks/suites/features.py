"""Nested simulations with their risk factors as features: beside none, and beside tuned peers."""

import time
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks import peers
from benchmarks.feature_problems import nested, with_features
from benchmarks.harness import across, repeat, rmse

# (problem, functional, whether it was used in tuning)
QUESTIONS = [
    ("12 stocks", bf.Quantile(0.99), True),
    ("index of 12", bf.CVaR(0.975), False),
    ("4 straddles", bf.Quantile(0.99), False),
    ("put", bf.Quantile(0.99), True),
    ("crepey", bf.CVaR(0.975), True),
    ("giles", bf.Quantile(0.975), False),
]
RUNS = {1e4: 30, 1e5: 40, 1e6: 20}
PLAIN_RUNS = {1e4: 20, 1e5: 30, 1e6: 20, 1e7: 6}


def pulls_for(width: float, budgets: list[float], widths: list[float]) -> float:
    """The budget for this width. Beyond those measured, a width falls as the root of the budget."""
    known = np.isfinite(widths)
    x, y = -np.log(np.array(widths)[known]), np.log(np.array(budgets)[known])
    wanted = -np.log(width)
    return float(np.exp(np.interp(wanted, x, y) + 2 * (wanted - np.clip(wanted, x[0], x[-1]))))


def measure(name: str, functional: Any, tuned: bool) -> list[dict[str, Any]]:
    problem, rng = nested(name), np.random.default_rng(0)
    truth = problem.truth(functional)

    def runs(bandit: bf.Bandit, budget: float, count: int) -> dict[str, float]:
        def trial(seed: int) -> tuple[float, ...]:
            start = time.process_time()
            r = bf.estimate(bandit, functional, budget=budget, rng=seed, chunk_size=2**15)
            return r.value, r.low, r.high, time.process_time() - start

        value, low, high, seconds = np.transpose(repeat(trial, f"{name} {budget}", count, jobs=1))
        error, error_se = rmse(value - truth)
        return {
            "runs": count,
            "coverage": np.mean((low <= truth) & (truth <= high)),
            "half_width": np.median(high - low) / 2,
            "rmse": error,
            "rmse_se": error_se,
            "cpu_seconds": np.median(seconds),
        }

    plain = {budget: runs(problem.bandit, budget, count) for budget, count in PLAIN_RUNS.items()}
    widths = [each["half_width"] for each in plain.values()]
    known = peers.measure(problem, functional, rng)
    known["regression"] = peers.regression(problem, functional, rng)
    rows = []
    for budget, count in RUNS.items():
        row = {"problem": name, "functional": repr(functional), "tuned": tuned, "budget": budget}
        row |= runs(with_features(problem.bandit), budget, count)
        row |= {f"plain_{key}": plain[budget][key] for key in ("half_width", "rmse", "cpu_seconds")}
        if np.isfinite(row["half_width"]):
            row["plain_pulls"] = pulls_for(row["half_width"], list(plain), widths)
        rows.append(row | {f"{key}_rmse": peer.rmse(budget)[0] for key, peer in known.items()})
    return rows


def run() -> pd.DataFrame:
    return pd.DataFrame([row for rows in across(measure, QUESTIONS) for row in rows])
