"""Accuracy of labelling policies against the ceiling, on pools drawn from a known Beta."""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Bools, Floats, Ints
from bandit_functionals.thresholding.ceiling import LOWEST_PRICE, Lattice, best_price, ceiling
from bandit_functionals.thresholding.index import Index, auction
from bandit_functionals.thresholding.labels import tally
from bandit_functionals.thresholding.posterior import BetaPrior
from benchmarks.harness import across, repeat

ARMS = 20_000  # in all the runs of one case
OVERRUN = 1.5  # peers run to this multiple of the budget, to see when they catch up
Score = Callable[[int, int], float]


class Judge:
    """Expected accuracy after each query of a run, with most of the luck taken out.

    Let G be an arm's gain from querying at the ceiling's price, and A the advantage of one query.
    Then err - G + price * queries - (the sum of max(0, -A) over its queries) is a martingale under
    any policy. So the expected error is that martingale's start, plus terms that hardly vary.
    """

    def __init__(self, prior: BetaPrior, per_arm: float) -> None:
        self.prior, self.depth = prior, int(min(3000, 100 * per_arm))
        lattice = Lattice(prior, self.depth)
        prices, _ = best_price(
            lambda prices: lattice.gain(prices, reveal=True) + prices * per_arm, LOWEST_PRICE, 5
        )
        self.price = prices[1]
        self.advantage = np.full((self.depth + 1, self.depth + 1), -self.price, np.float32)
        for depth, ones, advantage in lattice.advantages(prices[1:2], reveal=True):
            self.advantage[depth, ones] = advantage[:, 0]
        self.blind = equal_pulls(prior, 0)

    def curve(self, arms: Ints, answers: Bools, n: int) -> Floats:
        by_arm = pd.Series(answers.astype(int)).groupby(arms)
        depth, ones = by_arm.cumcount().to_numpy() + 1, by_arm.cumsum().to_numpy()
        before = self.advantage[depth - 1, ones - answers].astype(float)
        steps = self.price + before - self.advantage[depth, ones].clip(0)
        return np.asarray(self.blind + np.cumsum(steps) / n)


def equal_pulls(prior: BetaPrior, count: int) -> float:
    """The exact accuracy when every arm has `count` queries."""
    ones = np.arange(count + 1)
    chance = stats.betabinom.pmf(ones, count, prior.u, prior.v)
    return float(1 - chance @ prior.posterior(ones, count - ones).error)


def opt_kg(prior: BetaPrior, a: int, b: int) -> float:
    """Chen, Lin and Zhou (2013): the larger fall in the error, of the two outcomes."""
    error = prior.posterior(np.array([a, a + 1, a]), np.array([b, b, b + 1])).error
    return float(error[0] - error[1:].min())


def apt(threshold: float, slack: float, a: int, b: int) -> float:
    """Locatelli, Gutzeit and Carpentier (2016)."""
    return -math.sqrt(a + b) * (abs(a / (a + b) - threshold) + slack) if a + b else math.inf


def lsa(threshold: float, alpha: float, a: int, b: int) -> float:
    """Tao, Blanco, Peng and Zhou (2019)."""
    t = a + b
    return -alpha * t * (a / t - threshold) ** 2 - math.log(t) / 2 if t else math.inf


def scores(prior: BetaPrior, per_arm: int, *, tuned: bool) -> dict[str, Score]:
    index, threshold = Index(prior, per_arm), prior.threshold
    slacks, alphas = (
        ((0.025, 0.05, 0.1, 0.2, 0.4), (1, 1.35, 2, 3, 4)) if tuned else ([0.1], [1.35])
    )
    return {
        "index": lambda a, b: float(index(np.array([a]), np.array([b]))[0]),
        "Opt-KG": partial(opt_kg, prior),
        **{f"APT {slack}": partial(apt, threshold, slack) for slack in slacks},
        **{f"LSA {alpha}": partial(lsa, threshold, alpha) for alpha in alphas},
    }


def by_score(judge: Judge, score: Score, n: int, queries: int, seed: int) -> Floats:
    """The accuracy after each query, when the arm of highest score is always queried."""
    rng = np.random.default_rng(seed)
    rates, luck = rng.beta(judge.prior.u, judge.prior.v, n), rng.random(queries)
    listed, draws = rates.tolist(), iter(luck.tolist())
    steps = auction(
        lambda a, b: score(a, b) if a + b < judge.depth else -math.inf,
        n,
        lambda arm: next(draws) < listed[arm],
    )
    arms = np.array([step[0] for step in islice(steps, queries)])
    return judge.curve(arms, luck < rates[arms], n)


def by_classify(judge: Judge, n: int, budget: int, options: dict[str, Any], seed: int) -> float:
    """The accuracy of `classify`, whose labels may differ from those of the true prior."""
    rng, log = np.random.default_rng(seed), []
    rates = rng.beta(judge.prior.u, judge.prior.v, n)

    def pull(arms: Ints, rng: Generator) -> Bools:
        log.append((arms, rng.random(len(arms)) < rates[arms]))
        return log[-1][1]

    result = bf.classify(
        bf.Pool(np.arange(n), pull), judge.prior.threshold, budget, rng=rng, **options
    )
    true = judge.prior.posterior(*tally(result.summary))
    mislabelled = np.where(result.labels, 1 - true.above, true.above) - true.error
    arms, answers = map(np.concatenate, zip(*log, strict=True))
    return float(judge.curve(arms, answers, n)[-1] - mislabelled.mean())


def variants(prior: BetaPrior, n: int, per_arm: int) -> dict[str, dict[str, Any]]:
    """The ways of calling `classify` to try in this case."""
    given = {"prior": (prior.u, prior.v)}
    ways = {"8 rounds": given, "8 rounds, fitted prior": {}} if n >= 100 else {}
    if (prior, n, per_arm) == (BetaPrior(0.5), 1000, 10):
        ways |= {f"{k} round" + "s" * (k > 1): given | {"max_rounds": k} for k in (1, 2, 3, 5)}
        ways["sequential"] = given | {"sequential": True}
        ways["sequential, fitted prior"] = {"sequential": True}
    return ways


def compare(judge: Judge, n: int, per_arm: int) -> list[dict[str, Any]]:
    prior, budget = judge.prior, n * per_arm
    case = {"prior": str(prior), "threshold": prior.threshold, "n": n, "pulls_per_item": per_arm}
    rows: dict[str, dict[str, float]] = {}

    def record(method: str, accuracies: Floats | list[float]) -> None:
        rows[method] = {"accuracy": np.mean(accuracies), "se": stats.sem(accuracies)}

    def catch_up(method: str, pulls: Floats, curve: Floats) -> None:
        """The multiple of the budget at which this method's curve reaches the index."""
        level = rows["index"]["accuracy"]
        error = math.hypot(rows["index"]["se"], rows[method]["se"])
        rising = np.maximum.accumulate(curve)
        low, mid, high = np.interp(level + error * np.arange(-1, 2), rising, pulls, right=np.nan)
        rows[method] |= {"multiple": mid / budget, "multiple_se": (high - low) / 2 / budget}

    tuned = n == 1000 and prior == BetaPrior(0.5)
    for method, score in scores(prior, per_arm, tuned=tuned).items():
        queries = round(OVERRUN * budget) if n == 1000 and method != "index" else budget
        trial = partial(by_score, judge, cache(score), n, queries)
        curves = np.array(repeat(trial, f"{case}/{method}", min(ARMS // n, 500), jobs=1))
        record(method, curves[:, budget - 1])
        if queries > budget:
            catch_up(method, np.arange(1.0, queries + 1), curves.mean(axis=0))
    counts = np.arange(8 * per_arm + 1)
    curve = np.array([equal_pulls(prior, count) for count in counts.tolist()])
    rows["uniform"] = {"accuracy": curve[per_arm], "se": 0}
    catch_up("uniform", n * counts.astype(float), curve)
    for method, options in variants(prior, n, per_arm).items():
        trial = partial(by_classify, judge, n, budget, options)
        runs = 10 if "sequential" in options else 20
        record(method, repeat(trial, f"{case}/{method}", runs, jobs=1))
    top = ceiling(prior, per_arm)
    return [
        case | {"method": method, "ceiling": top, "gap": top - row["accuracy"]} | row
        for method, row in rows.items()
    ]


def _at_sizes(prior: BetaPrior, per_arm: int, sizes: tuple[int, ...]) -> list[dict[str, Any]]:
    judge = Judge(prior, per_arm)
    return [row for n in sizes for row in compare(judge, n, per_arm)]


def run() -> pd.DataFrame:
    budgets, others = (50, 20, 10, 5, 2), [(0.8, 1, 1), (0.5, 0.5, 0.5), (0.7, 8, 2), (0.5, 2, 5)]
    cases: list[tuple[Any, ...]] = [(BetaPrior(0.5), each, (10, 100, 1000)) for each in budgets]
    parts = across(_at_sizes, cases + [(BetaPrior(*each), 10, (1000,)) for each in others])
    ordered = [*reversed(parts[: len(budgets)]), *parts[len(budgets) :]]
    return pd.DataFrame(row for part in ordered for row in part)
