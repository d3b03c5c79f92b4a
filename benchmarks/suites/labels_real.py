"""Does `classify` deliver the accuracy that it predicts? Real pools, and awkward shapes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Bools, Floats
from benchmarks.datasets import math500
from benchmarks.harness import DATA, repeat
from benchmarks.pool_problems import coins

RUNS = 20
Rates = Callable[[Generator], Floats]

# Pools that no Beta describes, or too small to fit one to: (rates, threshold)
SHAPES: dict[str, tuple[Rates, float]] = {
    "two humps": (lambda rng: np.r_[rng.beta(16, 4, 600), rng.beta(4, 16, 400)], 0.5),
    "two spikes and a hump": (lambda rng: np.r_[np.arange(750) % 2, rng.beta(8, 8, 250)], 0.5),
    "flaky tests": (lambda rng: np.r_[np.ones(850), rng.beta(8, 2, 150)], 0.9),
    "packed at the threshold": (lambda rng: rng.beta(100, 100, 1000), 0.5),
    "20 uniform items": (lambda rng: rng.random(20), 0.5),
}


def fixed(rates: Floats) -> Rates:
    return lambda _: rates


def trial(
    draw: Rates, threshold: float, per_item: float, gold: Bools | None, seed: int
) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    rates = draw(rng)
    truth = rates > threshold if gold is None else gold
    result = bf.classify(coins(rates), threshold, round(per_item * len(rates)), rng=rng)
    realised = np.mean(result.labels == truth)
    # The usual way: equal pulls, and the share of ones against the threshold. A tie is a coin toss.
    count = rng.permutation(np.diff(np.arange(len(rates) + 1) * per_item // 1).astype(int))
    lead = rng.binomial(count, rates) - threshold * count + rng.uniform(-1e-9, 1e-9, len(rates))
    return {
        "realised": float(realised),
        "predicted": result.expected_accuracy,
        "excess": float(result.expected_accuracy - realised),
        # The ceiling is slow and hardly varies, so a quarter of the runs serve.
        "ceiling": np.nan if seed % 4 else result.accuracy_ceiling,
        "equal_pulls": float(np.mean((lead > 0) == truth)),
    }


def cases() -> Iterator[tuple[str, str, Rates, float, Bools | None]]:
    """Kind, name, rates, threshold, and the true labels if they are not those of the rates."""
    for model in pd.read_csv(DATA / "math500_pass_counts.csv")["model"].unique():
        for threshold in (0.1, 0.5, 0.9):
            yield "MATH-500", model, fixed(math500(model).mean), threshold, None
    birds = pd.read_csv(DATA / "bluebirds.csv").groupby("image")[["label", "gold"]].mean()
    votes = fixed(birds["label"].to_numpy())
    yield "bluebirds", "against all 39 votes", votes, 0.5, None
    yield "bluebirds", "against gold", votes, 0.5, birds["gold"].to_numpy() == 1
    for name, (draw, threshold) in SHAPES.items():
        yield "simulated", name, draw, threshold, None


def run() -> pd.DataFrame:
    rows = []
    for kind, name, draw, threshold, gold in cases():
        for per_item in (1, 3, 10) if threshold == 0.5 else (3, 10):
            row: dict[str, Any] = {"kind": kind, "pool": name, "threshold": threshold}
            row["pulls_per_item"] = per_item
            runs = RUNS if len(draw(np.random.default_rng(0))) > 200 else 3 * RUNS
            one = partial(trial, draw, threshold, per_item, gold)
            for figure, values in pd.DataFrame(repeat(one, f"labels/{row}", runs)).items():
                row |= {str(figure): values.mean(), f"{figure}_se": values.sem()}
            rows.append(row | {"runs": runs})
    return pd.DataFrame(rows)
