"""The random search, for clusters and weights, and for pass@k and the spread."""

import pandas as pd

from benchmarks.harness import across
from benchmarks.random_problems import MomentProblem, SampledProblem
from benchmarks.suites.search import SEED, judge

PROBLEMS = {SampledProblem: 120, MomentProblem: 100}


def run() -> pd.DataFrame:
    cases = [(kind, k) for kind, count in PROBLEMS.items() for k in range(count)]
    return pd.DataFrame(across(lambda kind, k: judge(kind(f"{kind.__name__} {SEED}/{k}")), cases))
