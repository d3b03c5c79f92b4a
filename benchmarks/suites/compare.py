"""Coverage and width of comparisons between pairs of models on MATH-500."""

from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.model import calibration
from benchmarks.harness import across, coverage
from benchmarks.paired_problems import Systems
from benchmarks.random_problems import Clusters

FELL, WORST = bf.ShareBelow(-0.1), bf.CVaR(0.9, "lower")
# The pair, the tries of each, the target or what is special, the call, and the functional.
CASES: list[tuple[str, int, str, str, bf.Functional]] = [
    ("8B to Qwen2", 10, "population", "change", FELL),
    ("8B to Qwen2", 10, "population", "change", bf.Median()),
    ("8B to Qwen2", 10, "items", "change", FELL),
    ("8B to Qwen2", 10, "items", "change", WORST),
    ("8B to Qwen2", 40, "items", "change", FELL),
    ("8B to Qwen2", 40, "items", "live", FELL),
    ("8B to 1B", 10, "population", "change", FELL),
    ("8B to 1B", 4, "population", "change", bf.Spread()),
    ("Qwen2 to Qwen3", 10, "population", "change", FELL),
    ("Qwen2 to Qwen3", 10, "items", "change", bf.Minimum()),
    ("8B to 8B", 10, "population", "change", FELL),
    ("8B to 8B", 10, "items", "change", bf.ShareAbove(0)),
    ("8B to 8B", 10, "items, BAND_BAR=0", "change", bf.ShareAbove(0)),
    ("8B to Qwen2", 10, "population", "difference", bf.CVaR(0.5, "lower")),
    ("8B to Qwen2", 10, "population", "difference", bf.ShareAbove(0.5)),
    ("8B to Qwen2", 10, "population", "difference", bf.PassAtK(5)),
    ("8B to 1B", 40, "population", "difference", bf.Median()),
    ("Qwen2 to Qwen3", 10, "items", "difference", bf.ShareBelow(0.2)),
    ("8B to 8B", 10, "population", "difference", bf.TrimmedMean(0.2)),
    ("8B to Qwen2", 10, "25 clusters", "change", FELL),
    ("8B to Qwen2", 10, "25 clusters", "difference", bf.ShareAbove(0.5)),
    ("8B to Qwen2", 10, "weights", "change", FELL),
]


def measure(pair: str, tries: int, terms: str, call: str, f: bf.Functional) -> dict[str, Any]:
    systems = Systems.math500(pair, tries, "items" if "items" in terms else "population")
    if "clusters" in terms:
        systems = replace(systems, clusters=Clusters("normal", 0.5, (20,) * 25))
    if "weights" in terms:
        systems = replace(systems, weight=np.random.default_rng(0).lognormal(0, 0.7, 500))
    case = {"pair": pair, "tries": tries, "terms": terms, "call": call, "functional": repr(f)}
    truth = systems.truth(call, f)
    with patch.dict(vars(calibration), {"BAND_BAR": 0} if "BAND_BAR" in terms else {}):
        found = coverage(partial(systems.answer, call, f), truth, str(case), jobs=1)
    return case | {"truth": truth} | found


def run() -> pd.DataFrame:
    return pd.DataFrame(across(measure, CASES))
