"""The processor time of a comparison: each call from new tables, and then all on one comparison."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

import bandit_functionals as bf
from benchmarks.paired_problems import Systems
from benchmarks.random_problems import lognormal

CALLS: dict[str, Callable[[Any], object]] = {
    "mean": lambda c: c.difference(bf.Mean()),
    "difference of CVaR": lambda c: c.difference(bf.CVaR(0.5, "lower")),
    "share that fell": lambda c: c.estimate(bf.ShareBelow(-0.1)),
    "quantile of changes": lambda c: c.estimate(bf.Quantile(0.1)),
    "regressed": lambda c: c.regressed(0.1),
}


def seconds(tables: list[bf.Table], *calls: Callable[[Any], object]) -> float:
    start, comparison = time.process_time(), bf.compare(*tables)
    for call in calls:
        call(comparison)
    return time.process_time() - start


def run() -> pd.DataFrame:
    rows, rates = [], Systems.math500("8B to Qwen2", 10)
    skewed = [lambda i, rng, x=x: (0.2 + x[i]) * lognormal(rng, 0.6, len(i)) for x in rates.means]
    kinds = {
        "0/1, 10 tries": rates,
        "0/1, 100 tries": replace(rates, depths=(100, 100)),
        "lognormal, 6 pulls": replace(rates, pulls=tuple(skewed), depths=(6, 6)),
    }
    seconds(rates.tables(0), *CALLS.values())  # so that nothing remains to be imported
    for prompts in 500, 50_000:
        for kind, systems in kinds.items():
            tables = replace(systems, n_arms=prompts).tables(0)
            times = {name: seconds(tables, call) for name, call in CALLS.items()}
            times["all five"] = seconds(tables, *CALLS.values())
            rows.append({"prompts": prompts, "pulls": kind, **times})
    return pd.DataFrame(rows)
