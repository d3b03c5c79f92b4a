"""How often a run stops for shared noise, when there is some and when there is none."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.bandits import SharedNoise
from bandit_functionals.core.checks import Floats
from benchmarks.harness import across, repeat

BUDGET = 20_000


def mixed(share: float, arms: Floats, rng: Generator) -> Floats:
    """One shock for the whole call is this share of the noise's variance."""
    shared = share**0.5 * rng.standard_normal()
    return arms + shared + ((1 - share) ** 0.5 * rng.standard_normal(len(arms)) if share < 1 else 0)


def same_paths(arms: Floats, rng: Generator) -> Floats:
    """The k-th pull of every arm in a call has the same shock."""
    first = np.flatnonzero(np.append(True, arms[1:] != arms[:-1]))
    k = np.arange(len(arms)) - first.repeat(np.diff(first, append=len(arms)))
    return arms + rng.standard_normal(k.max() + 1)[k]


def spikes(arms: Floats, rng: Generator) -> Floats:
    return arms + 300 * (rng.random(len(arms)) < 1e-3) - 0.3


def seeded(arms: Floats, rng: Generator) -> Floats:
    return np.random.default_rng(rng.integers(2**63)).normal(arms)


def normal(n: int, rng: Generator) -> Floats:
    return rng.standard_normal(n)


def in_order(n: int, rng: Generator) -> Floats:
    return np.sort(rng.standard_normal(n))


def in_strata(n: int, rng: Generator) -> Floats:
    return (np.arange(n) * 8 // n + rng.random(n)) / 2 - 2


SHARED = {
    f"a shock that is {100 * s:g}% of the noise": partial(mixed, s)
    for s in (1, 0.3, 0.1, 0.03, 0.01)
}
PULLS = SHARED | {"the same paths for every arm": same_paths, "independent": partial(mixed, 0)}
PULLS |= {"independent, rare spikes": spikes, "independent, own generator": seeded}  # type: ignore[arg-type]
DRAWS = {"draws": normal, "sorted draws": in_order, "stratified draws": in_strata}
CALLS = {"mean": bf.Mean(), "median": bf.Median()}
ALL, PATHS, HONEST = next(iter(PULLS)), "the same paths for every arm", "independent"
CASES = [
    *((pull, "draws", "mean", None, 400) for pull in PULLS),
    *((HONEST, draw, "mean", None, 400) for draw in list(DRAWS)[1:]),
    *(
        (pull, "draws", "mean", 10**6, 400)
        for pull in (ALL, PATHS, HONEST, "independent, own generator")
    ),
    *(
        (pull, source, "median", None, 50)
        for pull in (ALL, PATHS, HONEST)
        for source in ("draws", "pool")
    ),
]


def measure(pull: str, source: str, call: str, chunk_size: int | None, runs: int) -> dict[str, Any]:
    items = np.linspace(-2, 2, 201)
    bandit = (
        bf.Pool(items, PULLS[pull]) if source == "pool" else bf.Bandit(DRAWS[source], PULLS[pull])
    )

    def trial(seed: int) -> tuple[float, float]:
        try:
            found = bf.estimate(bandit, CALLS[call], budget=BUDGET, chunk_size=chunk_size, rng=seed)
        except SharedNoise:
            return np.nan, np.nan
        return found.low, found.high

    low, high = np.transpose(repeat(trial, f"sharing/{pull}/{source}/{call}/{chunk_size}", runs, 1))
    stopped = np.isnan(low)
    return {
        "noise": pull,
        "source": source,
        "functional": call,
        "calls": "a whole round each" if chunk_size else "default",
        "runs": runs,
        "stopped": stopped.mean(),
        "missed": np.mean((low > 0) | (high < 0)),
        "half_width": np.nan if stopped.all() else np.nanmedian(high - low) / 2,
    }


def run() -> pd.DataFrame:
    return pd.DataFrame(across(measure, CASES))
