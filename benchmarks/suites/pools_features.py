"""MATH-500 pools and tables with features, good and bad, beside the same calls with none."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks import datasets
from benchmarks.harness import across
from benchmarks.width_problems import POOLS, RealPool, depth_for, judged, kind

RUNS = 20
# Whose rates serve as the feature of each pool. Only the first pair was used in tuning.
EARLIER = "qwen2-7b-instruct", "llama-3.1-8B-instruct", "llama-3.1-8B-instruct", "qwen2-7b-instruct"
# For a call and a mean or not: the pulls an item with features, and those tried without.
DEPTHS = {
    ("estimate", True): ((0.25, 0.5), (0.125, 0.25, 0.5, 1)),
    ("estimate", False): ((2, 8), (1, 2, 4, 8, 16)),
    ("analyze", True): ((1,), (1, 2, 4)),
    ("analyze", False): ((2,), (1, 2, 4, 8)),
}


def offered(earlier: Floats, bad: bool) -> dict[str, Floats]:
    """The earlier model's rates; and if `bad`, noise, and those rates with a third reversed."""
    rng = np.random.default_rng(0)
    useless, reverse = rng.random(len(earlier)), rng.random(len(earlier)) < 1 / 3
    others = {"useless": useless, "misleading": np.where(reverse, 1 - earlier, earlier)}
    return {"another model": earlier} | (others if bad else {})


def rows_of(
    pool: RealPool, model: str, bad: bool, call: str, functional: bf.Functional
) -> list[dict[str, Any]]:
    named = {"pool": pool.name, "call": call, "functional": repr(functional)}
    mean, truth = isinstance(functional, bf.Mean), functional.of(pool.table.mean)
    depths, tried = DEPTHS[call, mean]

    def judge(pool: RealPool, depth: float) -> dict[str, Any]:
        trial = partial(pool.trial if call == "estimate" else pool.analysed, functional, depth)
        return judged(trial, truth, f"{named}/{depth}", 100 if mean else RUNS)

    plain, rows = np.array([judge(pool, depth)["width"] for depth in tried]), []
    for name, features in offered(datasets.math500(model).mean, bad).items():
        for depth in depths:
            ours = judge(pool._replace(features=features), depth)
            case = {"kind": kind(functional), "features": name, "depth": depth}
            compared = {
                "width_ratio": ours["width"] / plain[tried.index(depth)],
                "saving": depth_for(ours["width"], tried, plain) / depth,
            }
            rows.append(named | case | {"held_out": pool.held_out} | ours | compared)
    return rows


def run() -> pd.DataFrame:
    cases = [
        (POOLS[k], model, k < 2, call, functional)
        for call in ("estimate", "analyze")
        for k, model in enumerate(EARLIER)
        for functional in [bf.Mean(), *POOLS[k].questions]
    ]
    return pd.DataFrame(row for rows in across(rows_of, cases) for row in rows)
