"""Random populations with features that are good, useless or misleading, and the same without.

Change `SEED` after each change to the ladder, so that the problems are ones it has never met.
"""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.feature_problems import FeatureProblem
from benchmarks.harness import across, repeat
from benchmarks.suites.search import FIRST_RUNS, judge

SEED, PROBLEMS = 4, 140


def measure(number: int) -> dict[str, Any]:
    problem = FeatureProblem(f"features {SEED}/{number}")
    plain = repeat(lambda seed: problem(seed, features=False), problem.name, FIRST_RUNS, jobs=1)
    return judge(problem) | {"plain_half_width": np.median([r.high - r.low for r in plain]) / 2}


def run() -> pd.DataFrame:
    return pd.DataFrame(across(measure, zip(range(PROBLEMS))))
