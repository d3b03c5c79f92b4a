"""The calls that `EarlyStopping` saves over running every epoch, at equal width."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.early_stopping import Epochs
from benchmarks import datasets
from benchmarks.harness import across, repeat

EPOCHS, IN_FLIGHT, RUNS = 64, 10, 25
DEPTHS = (4, 8, 16, 32, 48, 64)
CASES = [
    ("llama-3.1-8B-instruct", bf.ShareBelow(0.5)),
    ("llama-3.1-8B-instruct", bf.Median()),
    ("llama-3.2-1B-instruct", bf.ShareBelow(0.1)),
    ("llama-3.2-1B-instruct", bf.Quantile(0.75)),
    ("qwen2-7b-instruct", bf.ShareBelow(0.8)),
    ("qwen2-7b-instruct", bf.Mean()),
    ("qwen3-8b", bf.ShareBelow(0.8)),
    ("qwen3-8b", bf.CVaR(0.9, "lower")),
]


def every_epoch(rates: Floats, functional: bf.Functional, depth: int, seed: int) -> list[float]:
    """The width, and the distance to the further end, from `depth` epochs of every sample."""
    table = bf.Table.from_successes(np.random.default_rng(seed).binomial(depth, rates), depth)
    found = bf.analyze(table, "items").finding(functional)
    return [found.high - found.low, max(found.high - found.value, found.value - found.low)]


def stopped(rates: Floats, task: bf.Task, seed: int) -> list[float]:
    """One evaluation, with the tries offered in inspect_ai's order and their scores delayed."""
    rng = np.random.default_rng(seed)
    epochs, waiting = Epochs(task, len(rates), EPOCHS, rng), deque[tuple[int, int, bool]]()
    for epoch in range(1, EPOCHS + 1):
        started = len(epochs.started)
        for item, rate in enumerate(rates):
            if epochs.wanted(item, epoch):
                waiting.append((item, epoch, bool(rng.random() < rate)))
            if len(waiting) == IN_FLIGHT:
                epochs.record(*waiting.popleft())
        while waiting and len(epochs.started) == started:  # calls end while an epoch is skipped
            epochs.record(*waiting.popleft())
    for late in waiting:
        epochs.record(*late)
    (found,) = epochs.results()
    covered = found.low <= found.functional.of(rates) <= found.high
    return [found.pulls, found.high - found.low, covered, found.converged]


def case(model: str, functional: bf.Functional) -> dict[str, Any]:
    rates, name = datasets.math500(model).mean, f"early stopping/{model}/{functional!r}"
    even = [
        repeat(partial(every_epoch, rates, functional, d), f"{name}/{d}", 15, 1) for d in DEPTHS
    ]
    widths, reaches = np.median(even, axis=1).T
    eps = float(reaches[DEPTHS.index(EPOCHS // 2)])
    runs = repeat(partial(stopped, rates, bf.Task((functional,), eps)), name, RUNS, 1)
    calls, width, covered, converged = np.transpose(runs)
    falling = np.minimum.accumulate(widths)
    depth = np.exp(np.interp(-np.log(np.median(width)), -np.log(falling), np.log(DEPTHS)))
    return {
        "model": model,
        "functional": repr(functional),
        "eps": eps,
        "runs": RUNS,
        "calls": calls.mean(),
        "calls_se": calls.std(ddof=1) / np.sqrt(RUNS),
        "even_calls": depth * len(rates),
        "saving": depth * len(rates) / calls.mean(),
        "half_width": np.median(width) / 2,
        "coverage": covered.mean(),
        "reached_eps": converged.mean(),
    }


def run() -> pd.DataFrame:
    return pd.DataFrame(across(case, CASES))
