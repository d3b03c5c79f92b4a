"""Finite pools: the pulls saved over uniform sampling on the MATH-500 prompts."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks import datasets
from benchmarks.harness import rmse
from benchmarks.pool_problems import Case, coins

TUNED_MODEL = "llama-3.1-8B-instruct"
# Levels whose quantile is exactly 0 or 1 are left out: every method finds those without error.
LEVELS = {
    TUNED_MODEL: (0.25, 0.5, 0.75, 0.9),
    "llama-3.2-1B-instruct": (0.25, 0.5, 0.75, 0.9),
    "qwen2-7b-instruct": (0.25, 0.5, 0.75, 0.9),
    "qwen3-8b": (0.05, 0.1, 0.25, 0.5),
}
THRESHOLDS = (0.1, 0.25, 0.5, 0.8)
UNIFORM_DEPTHS = np.round(2 ** np.arange(3, 14.1, 0.5)).astype(int)


def math_cases() -> Iterator[Case]:
    """A Latin square: each model meets each depth, level and threshold once."""
    for shift, (model, levels) in enumerate(LEVELS.items()):
        rates = datasets.math500(model).mean
        for turn, depth in enumerate((16, 32, 64, 128)):
            place = (turn + shift) % 4
            for functional in (bf.Quantile(levels[place]), bf.ShareBelow(THRESHOLDS[place])):
                terms = {"budget": 500 * depth}
                yield Case(model, rates, coins(rates), functional, terms, model != TUNED_MODEL)


@cache
def _uniform_averages(model: str) -> list[Floats]:
    rates, rng = datasets.math500(model).mean, np.random.default_rng(0)
    return [rng.binomial(depth, rates, (400, len(rates))) / depth for depth in UNIFORM_DEPTHS]


def against_uniform(case: Case, row: dict[str, Any]) -> dict[str, float]:
    """Uniform sampling's RMSE for the same pulls, and the fewest pulls at which it matches ours."""
    truth, depth = case.functional.of(case.means), case.terms["budget"] / len(case.means)
    errors, ses = np.transpose(
        [
            rmse([case.functional.of(run) - truth for run in runs])
            for runs in _uniform_averages(case.pool)
        ]
    )
    curve = -np.log(np.maximum(np.minimum.accumulate(errors), 1e-12))
    needed = partial(np.interp, xp=curve, fp=np.log(UNIFORM_DEPTHS))
    ours, noise = -np.log(row["rmse"]), np.hypot(row["rmse_se"] / row["rmse"], 400**-0.5 / 2**0.5)
    saving = np.exp(needed(ours)) / depth
    return {
        "uniform_rmse": np.interp(depth, UNIFORM_DEPTHS, errors),
        "uniform_rmse_se": np.interp(depth, UNIFORM_DEPTHS, ses),
        "saving": saving,
        "saving_se": saving * (needed(ours + noise) - needed(ours - noise)) / 2,
    }


def run() -> pd.DataFrame:
    rows = []
    for case in math_cases():
        row = case.row()
        rows.append(row | against_uniform(case, row))
    return pd.DataFrame(rows)
