"""A search of random paired problems for any on which the default interval fails.

Change `SEED` after each change to the model, so that the problems are ones it has never met.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import across, coverage, most_misses, repeat
from benchmarks.paired_problems import PairedProblem

SEED, PROBLEMS = 5, 200
FIRST_RUNS, MORE_RUNS = 3, 17


def judge(number: int) -> dict[str, Any]:
    name = f"pairs {SEED}/{number}"
    asked, systems = PairedProblem(name).parts
    question = asked["call"], asked["functional"]
    trial, truth = partial(systems.answer, *question), systems.truth(*question)

    def errors(case: str, runs: int) -> tuple[Any, int]:
        found = (
            np.array([(r.value, r.low, r.high) for r in repeat(trial, case, runs, jobs=1)]) - truth
        )
        return found, int(np.sum((found[:, 1] > 1e-12) | (found[:, 2] < -1e-12)))

    first, misses = errors(name, FIRST_RUNS)
    more = errors(f"{name}/more", MORE_RUNS)[1] if misses else 0
    row = {"problem": name, **asked, "functional": repr(asked["functional"])} | {
        "runs": FIRST_RUNS,
        "misses": misses,
        "half_width": np.median(first[:, 2] - first[:, 1]) / 2,
        "rmse": np.sqrt(np.mean(first[:, 0] ** 2)),
        "suspect": misses + more > most_misses(FIRST_RUNS + MORE_RUNS),
        "coverage": np.nan,
        "fails": False,
    }
    if row["suspect"]:
        verdict = coverage(trial, truth, name, jobs=1)
        row |= {"coverage": verdict["coverage"], "fails": not verdict["meets_standard"]}
    return row


def run() -> pd.DataFrame:
    return pd.DataFrame(across(judge, [(number,) for number in range(PROBLEMS)]))
