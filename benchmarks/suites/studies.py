"""The coverage and width of a study driven by hand, beside `estimate` on the same problem."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from benchmarks.harness import coverage

TERMS: dict[str, Any] = {"budget": 10_000, "max_rounds": 5}
NOISE = 1.0
POOL = stats.norm.ppf((np.arange(200) + 0.5) / 200)
CASES = {
    "median of a population": (bf.Median(), False),
    "90th percentile of a pool": (bf.Quantile(0.9), True),
}


def driven(functional: bf.Functional, pool: bool, seed: int) -> bf.Estimate:
    bandit = bf.GaussianBandit(stats.norm(), NOISE)
    return bf.estimate(
        bf.Pool(POOL, bandit.pull) if pool else bandit, functional, **TERMS, rng=seed
    )


def by_hand(functional: bf.Functional, pool: bool, drop_out: float, seed: int) -> Any:
    """Each round comes back shuffled and in two parts. Arms in the top `drop_out` never answer."""
    rng = np.random.default_rng(seed)
    hidden = POOL if pool else rng.standard_normal(TERMS["budget"])
    with tempfile.TemporaryDirectory() as folder:
        path, items = Path(folder, "run.db"), range(len(POOL)) if pool else None
        study = bf.Study.create(path, functional, **TERMS, items=items, rng=rng)
        while len(batch := study.ask()):
            tickets, arms = rng.permutation(batch.to_numpy()).T
            gone = hidden[arms] > stats.norm.isf(drop_out)
            study.give_up(arms[gone])
            for part in np.array_split(np.flatnonzero(~gone), 2):
                study.tell(tickets[part], rng.normal(hidden[arms[part]], NOISE))
        return bf.Study.open(path).result()


def run() -> pd.DataFrame:
    rows = []
    for case, (functional, pool) in CASES.items():
        truth = functional.of(POOL if pool else stats.norm())
        ways = {
            "estimate": partial(driven, functional, pool),
            "study": partial(by_hand, functional, pool, 0.0),
        }
        if not pool:
            ways["study, top 3% given up"] = partial(by_hand, functional, pool, 0.03)
        for way, trial in ways.items():
            rows.append({"case": case, "way": way} | coverage(trial, truth, f"{case}/{way}"))
    return pd.DataFrame(rows)
