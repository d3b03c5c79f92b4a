"""What a limit on rounds costs: pulls for the same interval, as a multiple of those with none."""

import numpy as np
import pandas as pd

from bandit_functionals import CVaR, Quantile, ShareBelow
from benchmarks.harness import repeat
from benchmarks.problems import Case

RUNS = 50
QUESTIONS = [
    ("normal", Quantile(0.5), 1e5),
    ("gaussian", Quantile(0.9), 1e6),
    ("coins", ShareBelow(0.1), 1e5),
    ("gamma", CVaR(0.9), 1e5),
    ("put", Quantile(0.99), 1e6),
]


def log_width(case: Case) -> tuple[float, float]:
    """The mean log width of the interval, and its Monte Carlo standard error."""

    def trial(seed: int) -> float:
        result = case(seed)
        return float(np.log(result.high - result.low))

    logs = np.array(repeat(trial, str(case.describe()), RUNS))
    return float(logs.mean()), float(logs.std(ddof=1) / RUNS**0.5)


def run() -> pd.DataFrame:
    rows = []
    for name, functional, budget in QUESTIONS:
        # The unlimited run at two budgets says how width converts into pulls.
        free, free_se = log_width(Case(name, functional, {"budget": budget}))
        slope = (log_width(Case(name, functional, {"budget": budget // 3}))[0] - free) / np.log(3)
        for rounds in (3, 5, 10):
            case = Case(name, functional, {"budget": budget, "max_rounds": rounds})
            width, se = log_width(case)
            ratio = np.exp((width - free) / slope)
            rows.append(
                case.describe()
                | {"width_ratio": np.exp(width - free), "pulls_ratio": ratio}
                | {"pulls_ratio_se": ratio * np.hypot(se, free_se) / slope}
            )
    return pd.DataFrame(rows)
