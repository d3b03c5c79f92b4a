"""The certified half-width on the MATH-500 pools, at 10 to 64 pulls an item."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import repeat
from benchmarks.pool_problems import Case
from benchmarks.suites.pools import math_cases

RUNS = 3


def row(case: Case) -> dict[str, Any]:
    names = {
        "pool": case.pool,
        "functional": repr(case.functional),
        "terms": f"budget={case.terms['budget']}",
    }
    certified, truth = (
        case._replace(terms=case.terms | {"method": "certified"}),
        case.functional.of(case.means),
    )
    runs = repeat(certified.trial, "certified " + "/".join(names.values()), RUNS)
    return names | {
        "runs": RUNS,
        "misses": sum(not each.low <= truth <= each.high for each in runs),
        "half_width": np.median([(each.high - each.low) / 2 for each in runs]),
        "rounds": np.median([each.summary.rounds for each in runs]),
    }


def run() -> pd.DataFrame:
    """The cases of the default's suite, with 10 pulls an item in place of its 128."""
    cases = (
        c._replace(terms={"budget": 5000}) if c.terms["budget"] == 64_000 else c
        for c in math_cases()
    )
    return pd.DataFrame(map(row, cases))
