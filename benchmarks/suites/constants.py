"""Each calibrated constant switched off, on a case that it was set for."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.model import calibration
from benchmarks import noise_problems, table_problems
from benchmarks.harness import across, repeat
from benchmarks.problems import Case
from benchmarks.random_problems import Problem
from benchmarks.suites.pools import math_cases
from benchmarks.suites.pools_hard import hard_cases

RUNS = 40
LADDERS = {
    "a point": Case("point", bf.CVaR(0.9), {"budget": 3e4}),
    "a lump": Case("atom", bf.Quantile(0.6), {"budget": 1e5}),
    "five levels": Case("five levels", bf.ShareBelow(2.0), {"budget": 2e3}),
    "tied pairs": Case("tied pairs", bf.Quantile(0.507), {"budget": 2e5}),
    "a gap, with eps": Case("gap", bf.Median(), {"eps": 0.1}),
}
# The constants changed, and the case: a pool, table, ladder, everyday data or random problem.
CHANGES: list[tuple[dict[str, Any], str]] = [
    ({"SCALES": (0.125, 0.25, 0.5)}, "table: 50% lump"),
    ({"PLAUSIBLE": 0, "LEAST_SCALE": 0}, "table: 50% lump"),
    ({"FINE_ODDS": 1e9}, "pool: six uneven steps"),
    ({"ROUGH": np.inf}, "table: three lumps"),
    ({"LUMP_SCORE": np.inf}, "pool: five tied grades"),
    ({"NEARBY": 0}, "pool: CRUXEval"),
    ({"NEIGHBOURS": 0}, "pool: five tied grades"),
    ({"BLURRED": 1}, "random: search 1/390"),
    ({"EDGE": 0}, "random: tuning/307"),
    ({"TIE_BAR": 0}, "pool: a small lump under 1"),
    ({"MISFIT": np.inf}, "random: tuning/106"),
    ({"PLAY": 0}, "random: tuning/31"),
    (dict.fromkeys(["POSSIBLE", "LIKELY", "SURE"], np.inf), "everyday: time-outs, 300"),
    ({"LOUD": np.inf}, "pool: 300 items, the best five loud"),
    ({"SKEW_DEPTH": 0}, "random: tuning/19"),
    ({"LAW_FREEDOM": 0.2}, "random: tuning/31"),
    ({"STRETCH": 1e-6}, "random: search 3/262"),
    ({"PLACED": np.inf}, "pool: 30 skewed items"),
    ({"WIDE": 0}, "ladder: a point"),
    ({"LUMP": (0, 0)}, "ladder: a lump"),
    ({"UNSEEN": (0, 0)}, "ladder: five levels"),
    ({"LUMPY": (0, 0)}, "ladder: tied pairs"),
    ({"LOOKS": 1}, "ladder: a gap, with eps"),
    ({"UNRESOLVED": np.inf}, "random: search 3/398"),
    ({"LADDER_SKEW": np.inf}, "everyday: time-outs, a bandit"),
    ({"LOOK_AHEAD": 1.8}, "pool: llama-3.1"),
    ({"FAVOURED": np.inf}, "pool: llama-3.1"),
]


def trial_of(case: str) -> Callable[[int], bf.Finding]:
    """A trial whose value and limits are less the truth."""
    kind, name = case.split(": ")
    if kind == "everyday":
        return next(each for key, each in noise_problems.SIMULATED.items() if key.startswith(name))
    if kind == "table":
        table = next(each for each in table_problems.LUMPS if each.name == name)
        return lambda seed: bf.Finding(*table_problems.errors(table, seed)[0, :3])
    if kind == "ladder":
        return lambda seed: noise_problems.less(LADDERS[name](seed), LADDERS[name].truth)
    if kind == "random":
        problem = Problem(name)
        return lambda seed: noise_problems.less(problem(seed), problem.truth)
    pool = next(each for each in [*hard_cases(), *math_cases()] if each.pool.startswith(name))
    return lambda seed: noise_problems.less(pool.trial(seed), pool.functional.of(pool.means))


def measure(changes: dict[str, Any], case: str) -> tuple[float, float]:
    with patch.dict(vars(calibration), changes):
        found = repeat(trial_of(case), case, RUNS, jobs=1)
    low, high = np.transpose([(each.low, each.high) for each in found])
    return float(np.mean((low <= 1e-12) & (high >= -1e-12))), float(np.median(high - low))


def run() -> pd.DataFrame:
    cases = list(dict.fromkeys(case for _, case in CHANGES))
    usual = dict(zip(cases, across(measure, [({}, case) for case in cases]), strict=True))
    return pd.DataFrame(
        {
            "change": ", ".join(f"{name}={value}" for name, value in changes.items()),
            "case": case,
            "runs": RUNS,
            "coverage": usual[case][0],
            "coverage_changed": covered,
            "width_ratio": width / usual[case][1],
        }
        for (changes, case), (covered, width) in zip(CHANGES, across(measure, CHANGES), strict=True)
    )
