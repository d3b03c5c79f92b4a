"""`analyze` on a million arms. There the error is all bias, so few runs are enough to show it."""

from functools import partial

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.harness import repeat, rmse
from benchmarks.table_problems import LARGE, Problem, describe

RUNS = 60


def trial(problem: Problem, seed: int) -> list[tuple[float, float, float]]:
    found = map(bf.analyze(problem.table(seed)).finding, problem.functionals)
    return [(each.value, each.low, each.high) for each in found]


def run() -> pd.DataFrame:
    rows = []
    for problem in LARGE:
        runs = np.array(repeat(partial(trial, problem), f"{problem.name}/large", RUNS))
        for at, truth in enumerate(problem.truths):
            value, low, high = (runs[:, at] - truth).T
            margin = np.minimum(-low, high)
            rows.append(
                describe(problem, at)
                | {"runs": RUNS, "coverage": np.mean(margin >= 0)}
                | {"half_width": np.median(high - low) / 2}
                | {"margin": margin.mean(), "margin_sd": margin.std(ddof=1)}
                | dict(zip(("rmse", "rmse_se"), rmse(value), strict=True))
            )
    return pd.DataFrame(rows)
