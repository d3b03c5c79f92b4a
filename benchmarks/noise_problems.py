"""Everyday data whose noise, or whose counts, no variance describes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks import datasets
from benchmarks.pool_problems import flip
from benchmarks.random_problems import lognormal

Source = tuple[Callable[[int, Generator], Floats], Callable[[Floats, Generator], Any]]
Trial = Callable[[int], bf.Finding]  # its value and limits are less the truth


def polarised(x: Floats, rng: Generator) -> Floats:
    liking = (x - 1) / 4
    extreme = rng.random(len(x)) < 0.7
    return 1.0 + np.where(extreme, 4 * flip(liking, rng), rng.binomial(4, liking))


TIMEOUTS: Source = (
    lambda n, rng: 30 + rng.lognormal(5, 0.3, n),
    lambda x, rng: (x - 30) * rng.gamma(10, 0.1, len(x)) + 3000 * (rng.random(len(x)) < 0.01),
)
COSTS: Source = (
    lambda n, rng: rng.lognormal(2, 0.6, n),
    lambda x, rng: (rng.random(len(x)) < 0.2) * 5 * x * lognormal(rng, 0.8, len(x)),
)
SKEWED: Source = (
    lambda n, rng: rng.lognormal(5, 0.5, n),
    lambda x, rng: x * lognormal(rng, 1, len(x)),
)
STARS: Source = (lambda n, rng: 1 + 4 * rng.beta(9, 2.5, n), polarised)
IDENTICAL: Source = (lambda n, rng: np.full(n, 100.0), SKEWED[1])
TIES: Source = (lambda n, rng: np.repeat([0.75, 0.8], [4 * n // 5, n // 5]), flip)
FLAKY: Source = (
    lambda n, rng: np.where(np.arange(n) < 0.95 * n, 0, 10 ** rng.uniform(-2, -0.3, n)),
    flip,
)


def less(found: bf.Finding, truth: float) -> bf.Finding:
    return bf.Finding(found.value - truth, found.low - truth, found.high - truth)


@cache
def of_population(source: Source, functional: bf.Functional) -> float:
    return functional.of(source[0](500_000, np.random.default_rng(0)))


def table(
    source: Source, n: int, depth: int, functional: bf.Functional, items: bool = False
) -> Trial:
    def trial(seed: int) -> bf.Finding:
        rng = np.random.default_rng(seed)
        means = source[0](n, rng)
        pulls = bf.Table.from_values(source[1](means.repeat(depth), rng).reshape(n, depth))
        found = bf.analyze(pulls, "items" if items else "population").finding(functional)
        return less(found, functional.of(means) if items else of_population(source, functional))

    return trial


def live(source: Source, budget: int, functional: bf.Functional, items: int = 0) -> Trial:
    def trial(seed: int) -> bf.Finding:
        rng = np.random.default_rng(seed)
        means = source[0](items, rng)
        bandit = bf.Pool(means, source[1]) if items else bf.Bandit(*source)
        found = bf.estimate(bandit, functional, budget=budget, rng=rng)
        return less(found, functional.of(means) if items else of_population(source, functional))

    return trial


def differences(pool: bool) -> Trial:
    """The share of MATH-500 on which one model is over 10 points below another."""

    def trial(seed: int) -> bf.Finding:
        a, b = (datasets.math500(m).mean for m in ("llama-3.1-8B-instruct", "qwen2-7b-instruct"))
        share, items = bf.ShareBelow(-0.1), np.arange(500)

        def pull(i: Any, rng: Generator) -> Floats:
            return 1.0 * flip(b[i], rng) - flip(a[i], rng)

        if pool:
            known = bf.Assumptions(bounds=(-1, 1))
            found = bf.estimate(bf.Pool(items, pull), share, budget=5000, rng=seed, assume=known)
            return less(found, share.of(b - a))
        pulls = pull(items.repeat(10), np.random.default_rng(seed)).reshape(500, 10)
        return less(
            bf.analyze(bf.Table.from_values(pulls), "items").finding(share), share.of(b - a)
        )

    return trial


def adaptive_counts(seed: int) -> bf.Finding:
    """The mean, from the counts of a run that was after a share, with no word of how they arose."""
    rates = datasets.math500("qwen3-8b").mean
    run = bf.estimate(bf.Pool(rates, flip), bf.ShareBelow(0.8), budget=5000, rng=seed)
    counts = replace(bf.analyze(run).table, adaptive=False)
    return less(bf.analyze(counts, "items").finding(bf.Mean()), rates.mean())


def until_it_passes(seed: int) -> bf.Finding:
    needed = np.random.default_rng(seed).geometric(0.7, 300)
    retried = bf.Table.from_successes(needed <= 3, np.minimum(needed, 3))
    return less(bf.analyze(retried).finding(bf.Mean()), 0.7)


LOWER_TAIL = bf.CVaR(0.9, "lower")
SIMULATED: dict[str, Trial] = {
    "costs with many zeros, 300 x 5, median": table(COSTS, 300, 5, bf.Median()),
    "costs with many zeros, 1,000 x 20, lower CVaR": table(COSTS, 1000, 20, LOWER_TAIL),
    "lognormal noise, 300 x 2, quantile 0.1": table(SKEWED, 300, 2, bf.Quantile(0.1)),
    "time-outs, 300 x 5, share above 250": table(TIMEOUTS, 300, 5, bf.ShareAbove(250)),
    "time-outs, a bandit, lower CVaR": live(TIMEOUTS, 5000, LOWER_TAIL),
    "time-outs, a pool, minimum": live(TIMEOUTS, 2000, bf.Minimum(), items=200),
    "polarised stars, 2,000 x 3, CVaR": table(STARS, 2000, 3, bf.CVaR(0.9)),
    "identical items, 100 x 5, quantile 0.1": table(IDENTICAL, 100, 5, bf.Quantile(0.1), True),
    "identical items, 100 x 10, CVaR": table(IDENTICAL, 100, 10, bf.CVaR(0.9), True),
    "identical items, 100 x 10, share": table(IDENTICAL, 100, 10, bf.ShareAbove(100), True),
    "two close ties, 500 x 16, share": table(TIES, 500, 16, bf.ShareBelow(0.8), True),
    "flaky tests, 1,000 x 100, share that ever fail": table(
        FLAKY, 1000, 100, bf.ShareAbove(0), True
    ),
    "retried until it passes, mean": until_it_passes,
}
REAL: dict[str, Trial] = {
    "differences of two models, a table": differences(pool=False),
    "differences of two models, a pool": differences(pool=True),
    "the counts of an adaptive run, mean": adaptive_counts,
}
