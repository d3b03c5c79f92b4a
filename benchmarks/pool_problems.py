"""Fixed pools with known hidden means, for the suites and tests of the pool sampler."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Bools, Floats
from bandit_functionals.core.functionals import Functional
from benchmarks.harness import WHOLE_ROUNDS, coverage

# Each has mean 0 and variance 1.
NOISES: dict[str, Callable[[Generator, int], Floats]] = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t3": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
    "lognormal": lambda rng, n: (rng.lognormal(size=n) - np.exp(0.5)) / np.sqrt(np.e**2 - np.e),
}


def drawn(dist: Any, size: int) -> Floats:
    """A pool of hidden means, the same at every call."""
    return np.asarray(dist.rvs(size, random_state=np.random.default_rng(size)), dtype=float)


def noisy(means: Floats, noise: str = "normal", sd: Floats | float = 1.0) -> bf.Pool:
    """A pool whose pulls add noise, with one standard deviation for all items or one for each."""
    scale = np.broadcast_to(sd, means.shape)
    return bf.Pool(
        np.arange(len(means)), lambda i, rng: means[i] + scale[i] * NOISES[noise](rng, len(i))
    )


def loud_top(size: int, n_loud: int, lift: float, sd: float) -> tuple[Floats, Floats]:
    """Normal hidden means and their noise; the top few are raised by `lift` and have this `sd`."""
    top = np.arange(size) >= size - n_loud
    return np.sort(drawn(stats.norm(), size)) + lift * top, np.where(top, sd, 1.0)


def flip(rates: Floats, rng: Generator) -> Bools:
    """True with each rate."""
    return rng.random(len(rates)) < rates


def coins(rates: Floats) -> bf.Pool:
    """A pool whose pulls are True with each item's rate."""
    return bf.Pool(rates, flip)


def counts(rates: Floats) -> bf.Pool:
    """A pool whose pulls are Poisson counts."""
    return bf.Pool(rates, lambda rate, rng: rng.poisson(rate))


class Case(NamedTuple):
    """One question about one pool. A `held_out` pool played no part in tuning the sampler."""

    pool: str
    means: Floats
    bandit: bf.Bandit
    functional: Functional
    terms: dict[str, Any]
    held_out: bool = False

    def trial(self, seed: int) -> Any:
        return bf.estimate(
            self.bandit, self.functional, rng=seed, chunk_size=WHOLE_ROUNDS, **self.terms
        )

    def row(self) -> dict[str, Any]:
        terms = ", ".join(f"{name}={value}" for name, value in self.terms.items())
        names = {"pool": self.pool, "functional": repr(self.functional), "terms": terms}
        truth, confidence = self.functional.of(self.means), self.terms.get("confidence", 0.95)
        judged = coverage(self.trial, truth, "/".join(names.values()), confidence)
        return {**names, "held_out": self.held_out, "confidence": confidence, **judged}
