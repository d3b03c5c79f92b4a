"""Finite pools: coverage and width with ties, gaps, heavy tails and awkward noise."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.core.functionals import Functional
from benchmarks import datasets
from benchmarks.pool_problems import Case, coins, counts, drawn, flip, loud_top, noisy


def hard_cases() -> Iterator[Case]:
    def case(pool: str, means: Floats, source: Any, functional: Functional, **terms: Any) -> Case:
        held_out = terms.pop("held_out", False)
        return Case(pool, means, source(means), functional, terms or {"budget": 8000}, held_out)

    normal, equal, math = drawn(stats.norm(), 500), np.zeros(500), datasets.math500().mean
    tied = np.where(np.arange(500) < 100, 0.5, drawn(stats.uniform(), 500))
    ends = np.concatenate([np.zeros(150), np.ones(150), drawn(stats.uniform(), 200)])
    t3, lognormal = partial(noisy, noise="t3"), partial(noisy, noise="lognormal")
    yield case("all equal", equal, noisy, bf.Quantile(0.9))
    yield case("all equal, t3 noise", equal, t3, bf.Maximum())
    yield case("a fifth tied", tied, coins, bf.ShareAbove(0.5))
    yield case("a fifth tied", tied, coins, bf.Quantile((int(np.sum(tied < 0.5)) + 1) / 500))
    yield case("gap", np.repeat([0.2, 0.8], 250), coins, bf.Median())
    yield case("mass at 0 and 1", ends, coins, bf.Quantile(0.32))
    yield case("Cauchy", drawn(stats.cauchy(), 500), noisy, bf.CVaR(0.9))
    yield case("lognormal noise", normal, partial(lognormal, sd=2), bf.TrimmedMean(0.1))
    yield case(
        "unequal noise",
        drawn(stats.expon(), 500),
        partial(noisy, sd=np.exp(normal)),
        bf.Quantile(0.1),
    )
    for pool, (means, sd), functional in (
        ("100 items, the best one loud", loud_top(100, 1, 8, 30), bf.CVaR(0.9)),
        ("100 items, the best one loud", loud_top(100, 1, 8, 30), bf.Maximum()),
        ("300 items, the best five loud", loud_top(300, 5, 3, 20), bf.CVaR(0.95)),
        ("100 items, the best twelve loud", loud_top(100, 12, 3, 20), bf.Quantile(0.9)),
        ("noise that grows with the mean", (normal, np.exp(1.2 * normal)), bf.CVaR(0.9)),
    ):
        yield case(pool, means, partial(noisy, sd=sd), functional, budget=10 * len(means))
    floor, edged = np.abs(normal[:100]) * (np.arange(100) < 20), partial(noisy, noise="exponential")
    for means, functional in (floor, bf.ShareBelow(0)), (-floor, bf.ShareAbove(0)):
        yield case("most tied, exponential noise", means, edged, functional, budget=3000)
    yield case("rare counts", drawn(stats.expon(0, 0.2), 500), counts, bf.ShareAbove(0.4))
    yield case("one item", normal[:1], lognormal, bf.Median(), eps=0.2)
    yield case("two items", np.array([0.0, 0.1]), noisy, bf.Maximum(), budget=400)
    yield case(
        "a sample of 20,000", drawn(stats.beta(2, 5), 20_000), coins, bf.Quantile(0.9), budget=5000
    )
    yield case("MATH-500", math, coins, bf.Mean(), eps=0.01)
    yield case("MATH-500", math, coins, bf.TrimmedMean(0.1))
    yield case("MATH-500", math, coins, bf.ShareBelow(0.2), eps=0.03)
    yield case("MATH-500", math, coins, bf.Median(), budget=16_000, max_rounds=3)
    yield case("MATH-500", math, coins, bf.ShareAbove(0.9), budget=8000, confidence=0.99)
    grades = np.repeat(np.linspace(0.1, 0.9, 5), 40)
    yield case("five tied grades", grades, coins, bf.Quantile(0.6), budget=6000)
    yield case("five tied grades", grades, coins, bf.CVaR(0.8), budget=6000, confidence=0.99)
    beside = np.repeat([0, 0.25, 0.75, 0.8], [900, 440, 535, 125])
    yield case("a small lump at the threshold", beside, coins, bf.ShareBelow(0.8), budget=40_000)
    under = np.repeat([0.5, 0.95, 1], [595, 218, 1187])
    yield case("a small lump under 1", under, coins, bf.Quantile(813 / 2000), budget=40_000)
    tenths = datasets.cruxeval().mean
    for depth in 16, 32:
        yield case("CRUXEval, in tenths", tenths, coins, bf.Quantile(0.7), budget=800 * depth)
    captions = datasets.captions()
    yield case(
        "captions",
        captions.mean,
        lambda _: bf.ReplayBandit(captions, "items"),
        bf.Quantile(0.1),
        budget=50_000,
    )

    fresh = partial(case, held_out=True)
    batters, humps = datasets.batters().mean, drawn(stats.dgamma(4), 300)
    steps = np.repeat([0.05, 0.2, 0.3, 0.55, 0.7, 0.95], [90, 30, 60, 45, 15, 60])
    yield fresh("batters", batters, coins, bf.ShareAbove(0.3), budget=10**6)
    yield fresh("batters", batters[:200], coins, bf.Maximum(), budget=10**5)
    yield case("six uneven steps", steps, coins, bf.Quantile(0.4), budget=12_000)
    yield case("six uneven steps", steps, coins, bf.ShareBelow(0.55), budget=12_000)
    yield fresh("two humps, t3 noise", humps, partial(t3, sd=3), bf.Median(), budget=6000)
    yield fresh("30 skewed items", drawn(stats.lognorm(1), 30), lognormal, bf.CVaR(0.8), eps=0.2)

    yield from _with_features(math, grades, tied)


def _with_features(math: Floats, grades: Floats, tied: Floats) -> Iterator[Case]:
    def case(pool: str, means: Floats, known: Any, functional: Functional, budget: int) -> Case:
        source = bf.Pool(means, flip, features=known)
        return Case(f"{pool} (features)", means, source, functional, {"budget": budget}, True)

    rng, earlier = np.random.default_rng(0), datasets.math500("qwen2-7b-instruct").mean
    wide = earlier[:, None] + rng.normal(size=(500, 60))
    yield case("MATH-500, 60 noisy columns", math, wide, bf.CVaR(0.75, "lower"), 1500)
    yield case("MATH-500, 60 noisy columns", math, wide, bf.Mean(), 300)
    hidden = np.where(math < 0.02, np.where(rng.random(500) < 0.3, 1, math), math)
    yield case("MATH-500, hard items that look easy", math, hidden, bf.ShareBelow(0.1), 3000)
    yield case("a fifth tied", tied, tied, bf.ShareAbove(0.5), 6000)
    blurred = grades + 0.15 * rng.normal(size=len(grades))
    yield case("five tied grades", grades, blurred, bf.Quantile(0.6), 6000)
    many = drawn(stats.beta(0.7, 0.7), 20_000)
    yield case("a sample of 20,000", many, many, bf.TrimmedMean(0.1), 20_000)


def run() -> pd.DataFrame:
    return pd.DataFrame(case.row() for case in hard_cases())
