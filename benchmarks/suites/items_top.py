"""Finding the best ten of 300, and ratings against a threshold: chosen pulls against equal ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Bools, Floats
from benchmarks.datasets import captions
from benchmarks.harness import repeat

RUNS, ITEMS, TOP = 40, 300, 10
Source = Callable[[Generator], bf.Table]  # the items, each with the law of its pulls


def stars(rng: Generator) -> bf.Table:
    return bf.Table.from_tally(
        [np.bincount(rng.binomial(4, p, 2000), minlength=5) for p in rng.beta(5, 3, ITEMS)],
        [1, 2, 3, 4, 5],
    )


def some_of(full: Callable[[], bf.Table], rng: Generator) -> bf.Table:
    return full()[rng.choice(len(full()), ITEMS, replace=False)]


SOURCES: dict[str, tuple[Source, float]] = {  # each with its threshold
    "simulated stars": (stars, 3),
    "captions": (partial(some_of, captions), 1.4),
}


def trial(source: Source, threshold: float | None, each: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    table = source(rng)
    pool, top = bf.ReplayBandit(table, "items"), TOP if threshold is None else None

    def chosen(means: Floats) -> Bools:
        if threshold is None:
            return np.isin(np.arange(ITEMS), np.lexsort([rng.random(ITEMS), means])[-TOP:])
        return np.asarray(means > threshold)

    truth = chosen(table.mean)

    def wrong(labels: Bools) -> float:
        """For the top ten, how many of those chosen do not belong."""
        return float(np.sum(labels != truth) / (2 if top else 1))

    ours = bf.classify(pool, threshold, each * ITEMS, top=top, rng=rng)
    predicted = (1 - ours.expected_accuracy) * ITEMS / (2 if top else 1)
    row = {"wrong": wrong(ours.labels), "predicted": predicted}
    for times in (1, 2, 3, 4):
        equal = [pool.record(None, times * each, rng).mean for _ in range(10)]
        row[f"equal_x{times}"] = float(np.mean([wrong(chosen(means)) for means in equal]))
    return row | {"lead_over_x2": row["equal_x2"] - row["wrong"]}


def run() -> pd.DataFrame:
    rows = []
    for name, (source, cut) in SOURCES.items():
        for threshold, each in (None, 10), (None, 20), (None, 50), (cut, 20):
            question = f"top {TOP}" if threshold is None else f"above {threshold:g}"
            row: dict[str, Any] = {"items": name, "question": question, "pulls_per_item": each}
            found = repeat(partial(trial, source, threshold, each), f"items/{row}", RUNS)
            for figure, values in pd.DataFrame(found).items():
                row |= {str(figure): values.mean(), f"{figure}_se": values.sem()}
            rows.append(row | {"runs": RUNS})
    return pd.DataFrame(rows)
