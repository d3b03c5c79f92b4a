"""Problems for the maximum and minimum, and successive halving as their peer."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.harness import WHOLE_ROUNDS


@dataclass(frozen=True)
class Case:
    """A bandit, its true extreme, and the arguments of `estimate`."""

    bandit: bf.Bandit
    truth: float
    terms: dict[str, Any]
    functional: bf.Functional = field(default_factory=bf.Maximum)

    def trial(self, seed: int) -> Any:
        return bf.estimate(
            self.bandit, self.functional, rng=seed, chunk_size=WHOLE_ROUNDS, **self.terms
        )

    def but(self, **terms: Any) -> "Case":
        return replace(self, terms=self.terms | terms)


def law(beta: float = 1, tail_mass: float = 1, **more: Any) -> bf.Assumptions:
    return bf.Assumptions(beta=beta, tail_mass=tail_mass, **more)


def power_law(beta: float, eps: float | None, **terms: Any) -> Case:
    """F = 1 - (1 - x)^beta with noise of sd 1: the tail law holds with equality."""
    bandit = bf.GaussianBandit(stats.beta(1, beta), sigma=1)
    return Case(bandit, 1, {"eps": eps, "assume": law(beta)} | terms)


def _uniform_with(noise: Callable[[Floats, Generator], Floats]) -> Case:
    bandit = bf.Bandit(lambda n, rng: rng.random(n), lambda x, rng: x + noise(x, rng))
    return Case(bandit, 1, {"eps": 0.1, "assume": law()})


def _lognormal(x: Floats, rng: Generator) -> Floats:
    return (rng.lognormal(0, 1.25, len(x)) - np.exp(1.25**2 / 2)) / 4


def _rare(x: Floats, rng: Generator) -> Floats:
    return 10 * (rng.random(len(x)) < 0.01) - 0.1


def _equal_arms(noise: Callable[[Floats, Generator], Floats], **terms: Any) -> Case:
    return Case(bf.Bandit(lambda n, rng: np.zeros(n), noise), 0, terms)


def _gaussian(x: Floats, rng: Generator) -> Floats:
    return rng.standard_normal(len(x))


def _cases() -> dict[str, Case]:
    two_kinds = bf.Bandit(
        lambda n, rng: rng.random((n, 2)),
        lambda arms, rng: rng.normal(arms[:, 0], np.where(arms[:, 1] < 0.1, 3, 0.1)),
    )
    crowd = bf.Bandit(lambda n, rng: np.maximum(rng.random(n), 0.85), lambda x, rng: rng.normal(x))
    counts = bf.Bandit(lambda n, rng: 0.02 * rng.random(n), lambda rate, rng: rng.poisson(rate))
    coins, rare = bf.BernoulliBandit(stats.uniform(0.01, 0.02)), {"assume": law(1, 50)}
    by_budget = {"eps": None, "budget": 2000}
    return {
        "beta 0.5": power_law(0.5, 0.05),
        "sigma given": power_law(1, 0.1, assume=law(sigma=1)),
        "99% confidence": power_law(1, 0.1, confidence=0.99),
        "little noise": _uniform_with(lambda x, rng: 0.01 * _gaussian(x, rng)),
        "little noise, budget 2e3": _uniform_with(lambda x, rng: 0.01 * _gaussian(x, rng)).but(
            **by_budget
        ),
        "budget 2e3": power_law(1, None, budget=2000),
        "beta 2, budget 1e5": power_law(2, None, budget=1e5),
        "one-sided, budget 1e5": power_law(2, None, budget=1e5, assume=None),
        "4 rounds": power_law(1, 0.1, max_rounds=4),
        "10 rounds, budget 1e5": power_law(2, None, budget=1e5, max_rounds=10),
        "40 pulls an arm, budget 2e4": power_law(1, None, budget=2e4, max_pulls_per_arm=40),
        "a crowd just below the top": Case(crowd, 1, {"eps": 0.1, "assume": law()}),
        "equal arms": _equal_arms(_gaussian, eps=0.1, assume=law()),
        "equal arms, one-sided": _equal_arms(_gaussian, budget=2000),
        "equal arms, 99%, one-sided": _equal_arms(_gaussian, budget=2000, confidence=0.99),
        "1000 equal arms, one pull each": _equal_arms(
            _gaussian, budget=2000, max_arms=1000, max_pulls_per_arm=1, max_rounds=1
        ).but(assume=bf.Assumptions(sigma=1)),
        "equal arms, lognormal gains": _equal_arms(_lognormal, budget=2000),
        "equal arms, rare losses": _equal_arms(lambda x, rng: -_rare(x, rng), budget=2000),
        "t3 noise": _uniform_with(lambda x, rng: rng.standard_t(3, len(x)) / 2),
        "lognormal gains": _uniform_with(_lognormal),
        "lognormal losses": _uniform_with(lambda x, rng: -_lognormal(x, rng)),
        "rare gains": _uniform_with(_rare),
        "rare losses": _uniform_with(lambda x, rng: -_rare(x, rng)),
        "rare losses, budget 2e3": _uniform_with(lambda x, rng: -_rare(x, rng)).but(**by_budget),
        "noise only near the top": _uniform_with(lambda x, rng: 2 * x**8 * _gaussian(x, rng)),
        "a tenth of the arms noisy": Case(two_kinds, 1, {"eps": 0.1, "assume": law()}),
        "0/1 at 1% to 3%": Case(coins, 0.03, rare | {"eps": 0.005}),
        "0/1 at 1% to 3%, minimum": Case(coins, 0.01, rare | {"eps": 0.005}, bf.Minimum()),
        "counts up to 0.02": Case(counts, 0.02, rare | {"eps": 0.005}),
        "counts up to 0.02, budget 2e3": Case(counts, 0.02, rare | by_budget),
    }


CASES = _cases()


def halving_errors(beta: float, budget: float, n: int, runs: int, rng: Generator) -> Floats:
    """The errors of successive halving on `power_law(beta)`, from `n` arms, a power of 2.

    Each round spends equally and keeps the better half. A fifth of the budget measures the winner.
    """
    rounds = n.bit_length() - 1
    means = -(rng.random((runs, n)) ** (1 / beta))
    totals = np.zeros((runs, n))
    for _ in range(rounds):
        field_size = means.shape[1]
        pulls = int(0.8 * budget / rounds / field_size)
        totals += rng.normal(pulls * means, np.sqrt(pulls))
        kept = np.argpartition(totals, field_size // 2, axis=1)[:, field_size // 2 :]
        means, totals = (np.take_along_axis(each, kept, axis=1) for each in (means, totals))
    return rng.normal(means[:, 0], np.sqrt(5 / budget))


def tuned_error(beta: float, budget: float, runs: int, rng: Generator) -> float:
    """The error that halving stays within in 95% of runs, at its best number of arms."""
    best, n = np.inf, 16
    while n * np.log2(n) <= 0.8 * budget:
        error = float(np.quantile(np.abs(halving_errors(beta, budget, n, runs, rng)), 0.95))
        if error > 1.1 * best:
            break
        best, n = min(best, error), 2 * n
    return best
