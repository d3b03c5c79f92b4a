"""False discoveries and power of `regressed`, beside Fisher's test with Benjamini and Hochberg."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from benchmarks.harness import across, repeat
from benchmarks.paired_problems import Systems, changed

RUNS = 60
# The pair, how its second system is changed, the tries of each, and `by`.
CASES = [
    ("8B to Qwen2", "none", 10, 0.1),
    ("8B to Qwen2", "none", 40, 0.1),
    ("8B to Qwen2", "none", 40, 0.0),
    ("8B to 1B", "none", 10, 0.1),
    ("8B to 8B", "none", 10, 0.0),
    ("8B to 8B", "none", 40, 0.0),
    ("8B to 8B", "a few break", 10, 0.0),
    ("8B to 8B", "all fall by 0.1", 20, 0.1),
]


def measure(pair: str, change: str, tries: int, by: float) -> dict[str, Any]:
    a, b = Systems.math500(pair, tries).means
    b = (b - 0.1).clip(0) if "0.1" in change else changed(change, b, np.random.default_rng(0))
    systems, true = Systems.of_rates(a, b, 500, tries, "items"), b - a < -by - 1e-12

    def trial(seed: int) -> list[float]:
        tables = systems.tables(seed)
        listed = bf.compare(*tables, "items").regressed(by)["arm"].to_numpy()
        before, after = (np.rint(table.mean * tries) for table in tables)
        p = stats.hypergeom.cdf(after, 2 * tries, before + after, tries).clip(0, 1)
        fisher = stats.false_discovery_control(p) <= 0.05
        return [np.sum(~true[listed]) / max(len(listed), 1), true[listed].sum(), true[fisher].sum()]

    case = {"pair": pair, "change": change, "tries": tries, "by": by}
    false, found, fisher = np.transpose(repeat(trial, str(case), RUNS, jobs=1))
    return case | {
        "runs": RUNS,
        "false_discoveries": false.mean(),
        "false_discoveries_se": stats.sem(false),
        "regressed": true.sum(),
        "found": found.mean(),
        "found_by_Fisher": fisher.mean(),
    }


def run() -> pd.DataFrame:
    return pd.DataFrame(across(measure, CASES))
