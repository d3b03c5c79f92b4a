"""A search of random problems for any on which the default interval fails.

Change `SEED` after each change to the model, so that the problems are ones it has never met.
"""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import across, coverage, most_misses, repeat
from benchmarks.random_problems import Problem

SEED, PROBLEMS = 10, 600
FIRST_RUNS, MORE_RUNS = 8, 32


def judge(problem: Problem) -> dict[str, Any]:
    def errors(seed: int) -> tuple[float, ...]:
        found = problem(seed)
        return tuple(np.array([found.value, found.low, found.high]) - problem.truth)

    def misses(runs: Any) -> int:
        slack = 1e-12 * abs(problem.truth)
        return sum(not (low <= slack and -slack <= high) for _, low, high in runs)

    first = np.array(repeat(errors, problem.name, FIRST_RUNS, jobs=1))
    row = problem.describe() | {
        "runs": FIRST_RUNS,
        "misses": misses(first),
        "half_width": np.median(first[:, 2] - first[:, 1]) / 2,
        "rmse": np.sqrt(np.mean(first[:, 0] ** 2)),
        "suspect": False,
        "fails": False,
    }
    if row["misses"]:
        more = misses(repeat(errors, f"{problem.name}/more", MORE_RUNS, jobs=1))
        row["suspect"] = row["misses"] + more > most_misses(FIRST_RUNS + MORE_RUNS)
    if row["suspect"]:
        verdict = coverage(problem, problem.truth, problem.name, jobs=1)
        row |= {"coverage": verdict["coverage"], "fails": not verdict["meets_standard"]}
    return row


def run() -> pd.DataFrame:
    return pd.DataFrame(
        across(lambda k: judge(Problem(f"search {SEED}/{k}")), zip(range(PROBLEMS)))
    )
