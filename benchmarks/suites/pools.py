"""Finite pools: the pulls saved over uniform sampling, and coverage on hard pools.

Rows marked `held_out` use pools that played no part in tuning the sampler.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.core.functionals import Functional
from benchmarks import datasets
from benchmarks.harness import coverage, rmse
from benchmarks.pool_problems import coins, counts, drawn, noisy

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


class Case(NamedTuple):
    pool: str
    means: Floats
    bandit: bf.Bandit
    functional: Functional
    terms: dict[str, Any]
    held_out: bool = False

    def trial(self, seed: int) -> Any:
        return bf.estimate(self.bandit, self.functional, rng=seed, **self.terms)

    def row(self) -> dict[str, Any]:
        terms = ", ".join(f"{name}={value}" for name, value in self.terms.items())
        names = {"pool": self.pool, "functional": repr(self.functional), "terms": terms}
        truth, confidence = self.functional.of(self.means), self.terms.get("confidence", 0.95)
        judged = coverage(self.trial, truth, "/".join(names.values()), confidence)
        return {**names, "held_out": self.held_out, "confidence": confidence, **judged}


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
    yield case("a fifth tied", tied, coins, bf.Quantile((np.sum(tied < 0.5) + 1) / 500))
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
    grades = np.repeat(np.linspace(0.1, 0.9, 5), 40)
    yield fresh("batters", batters, coins, bf.ShareAbove(0.3), budget=10**6)
    yield fresh("batters", batters[:200], coins, bf.Maximum(), budget=10**5)
    yield fresh("five tied grades", grades, coins, bf.Quantile(0.6), budget=6000)
    yield fresh("five tied grades", grades, coins, bf.CVaR(0.8), budget=6000, confidence=0.99)
    yield fresh("two humps, t3 noise", humps, partial(t3, sd=3), bf.Median(), budget=6000)
    yield fresh("30 skewed items", drawn(stats.lognorm(1), 30), lognormal, bf.CVaR(0.8), eps=0.2)


def run() -> pd.DataFrame:
    rows = []
    for case in math_cases():
        row = case.row()
        rows.append({"part": "savings", **row, **against_uniform(case, row)})
    return pd.DataFrame(rows + [{"part": "hard", **case.row()} for case in hard_cases()])
