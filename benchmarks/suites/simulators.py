"""Value at risk and expected shortfall of books of digital options: weights, batches and files."""

from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.harness import STANDARD, across, repeat
from benchmarks.portfolios import INDEX, LEVEL, STOCKS

BOOKS = {"stocks": STOCKS, "index": INDEX}
FUNCTIONALS = bf.Quantile(LEVEL), bf.CVaR(LEVEL)
FILE = 2000  # scenarios
# The book, the source, whether it is importance sampled, the paths in a batch, and the budget.
CASES = [
    ("stocks", "file", True, 1, 200_000),
    ("stocks", "file's items", True, 200, 1_000_000),
    ("stocks", "file", False, 1, 200_000),
    ("stocks", "file's items", False, 200, 600_000),
    ("stocks", "draws", False, 1, 200_000),
    ("stocks", "draws", True, 1, 200_000),
    ("stocks", "draws", False, 200, 1_000_000),
    ("stocks", "draws", True, 200, 1_000_000),
    ("index", "draws", False, 1, 200_000),
    ("index", "draws", True, 1, 200_000),
]


def errors(name: str, source: str, stressed: bool, batch: int, budget: int, seed: int) -> Any:
    """For each functional: the value and the two limits, less the truth."""
    book, rng = BOOKS[name], np.random.default_rng(seed)
    bandit = book.bandit(bf.batched(book.antithetic, batch) if batch > 1 else None, stressed)
    truth = [book.truth(each) for each in FUNCTIONALS]
    if source != "draws":
        file = bandit.draw(FILE, rng)
        target: Any = "population" if source == "file" else "items"
        bandit = bf.Pool(file, bandit.pull, target=target, weights=bandit.weights)
        if target == "items":
            truth = [each.of(book.loss(file), bandit.weights) for each in FUNCTIONALS]
    found = bf.estimate(bandit, FUNCTIONALS, budget=budget, rng=rng)
    return np.array([(each.value, each.low, each.high) for each in found]) - np.c_[truth]


def even_rmse(name: str, stressed: bool, batch: int, budget: int) -> Any:
    """Of plain nested simulation, with the paths for each scenario that hindsight would choose."""
    book, best = BOOKS[name], np.full(2, np.inf)
    bandit, truth = book.bandit(None, stressed), [book.truth(each) for each in FUNCTIONALS]
    for paths in max(batch, 100) * np.array([1, 2, 4]):

        def trial(seed: int, paths: int = paths) -> list[float]:
            rng = np.random.default_rng(seed)
            arms = bandit.draw(budget // paths, rng)
            if batch > 1:
                means = np.array([book.antithetic(arm, paths, rng)[0] for arm in arms])
            else:
                means = book.pull(arms.repeat(paths, axis=0), rng).reshape(-1, paths).mean(axis=1)
            weight = bandit.weigh(arms)
            if weight is not None:  # as is usual, the tail's chance is not divided by their sum
                order = np.argsort(-means)
                means, weight = (
                    means[order],
                    np.diff(np.minimum(weight[order].cumsum(), len(arms)), prepend=0),
                )
                weight[-1] += max(len(arms) - weight.sum(), 0)
            return [each.of(means, weight) for each in FUNCTIONALS]

        found = repeat(trial, f"even/{name}/{stressed}/{batch}/{paths}", 25, 1)
        best = np.minimum(best, np.sqrt(np.mean(np.subtract(found, truth) ** 2, axis=0)))
    return best


def measure(
    name: str, source: str, stressed: bool, batch: int, budget: int
) -> list[dict[str, Any]]:
    case, found = (name, source, stressed, batch, budget), list[Any]()
    for runs, needed in zip((100, 400), STANDARD[0.95], strict=False):
        found += repeat(lambda seed: errors(*case, seed), f"{case}/{runs}", runs - len(found), 1)
        value, low, high = np.transpose(found, (2, 1, 0))
        if ((covered := np.mean((low <= 0) & (high >= 0), axis=1)) >= needed).all():
            break
    even = even_rmse(name, stressed, batch, budget) if source == "draws" else [np.nan] * 2
    return [
        dict(zip(("book", "source", "weighted", "batch", "budget"), case, strict=True))
        | {
            "functional": repr(functional),
            "runs": runs,
            "coverage": covered[k],
            "meets_standard": covered[k] >= needed,
            "half_width": np.median(high[k] - low[k]) / 2,
            "rmse": np.sqrt(np.mean(value[k] ** 2)),
            "even_rmse": even[k],
        }
        for k, functional in enumerate(FUNCTIONALS)
    ]


def run() -> pd.DataFrame:
    return pd.DataFrame([row for rows in across(measure, CASES) for row in rows])
