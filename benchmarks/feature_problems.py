"""Populations whose arms have features: nested simulations, and random ones that may mislead."""

import zlib
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special, stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks import problems, random_problems
from benchmarks.portfolios import INDEX, STOCKS, Book
from benchmarks.problems import Problem
from benchmarks.random_problems import CENSUS


def sobol(factors: int) -> Floats:
    return special.ndtri(stats.qmc.Sobol(factors, seed=0).random_base2(21) + 2.0**-31)


def book(options: Book) -> Problem:
    return Problem(options.bandit(), options.loss(sobol(12)), options.loss)


def straddles() -> Problem:
    """Sold straddles on four correlated prices. The loss rises on both sides of each strike."""
    mixing = np.linalg.cholesky(0.4 + 0.6 * np.eye(4)).T
    strikes, sold, rest = np.array([-1, 0, 0.5, 1]), np.array([1, 2, 1, 0.5]), 2.0

    def pull(z: Floats, rng: Generator) -> Floats:
        return np.abs((z + rest * rng.standard_normal(z.shape)) @ mixing - strikes) @ sold

    def mean(z: Floats) -> Floats:
        d = (z @ mixing - strikes) / rest
        return rest * (2 * stats.norm.pdf(d) + d * (2 * special.ndtr(d) - 1)) @ sold

    bandit = bf.Bandit(lambda n, rng: rng.standard_normal((n, 4)), pull)
    return Problem(bandit, mean(sobol(4)), mean)


BUILDERS: dict[str, Callable[[], Problem]] = {
    "12 stocks": lambda: book(STOCKS),
    "index of 12": lambda: book(INDEX),
    "4 straddles": straddles,
}


@cache
def nested(name: str) -> Problem:
    """A problem whose arms are their risk factors."""
    return BUILDERS[name]() if name in BUILDERS else problems.problem(name)


def with_features(bandit: bf.Bandit, features: Any = np.asarray) -> bf.Bandit:
    return bf.Bandit(bandit.draw, bandit.pull, features=features)


KINDS = ("exact", "rough", "coarse", "useless", "folded", "wrong for a few", "hides the cut")


def features_of(kind: str, means: Floats, cut: float, rng: Generator) -> Floats:
    """Features of this kind for a census, of which the functional depends on those near `cut`."""
    z = (means - means.mean()) / (means.std() or 1)
    other, few = rng.permutation(z), rng.random(len(z)) < 10 ** rng.uniform(-2.5, -0.7)
    match kind:
        case "rough":
            z = z + 10 ** rng.uniform(-1, 0) * rng.standard_normal(len(z))
        case "coarse":
            z = np.round(z * rng.uniform(0.7, 3))
        case "useless":
            z = other
        case "folded":  # the top of the population looks like its middle
            z = -np.abs(z - np.quantile(z, rng.uniform(0.6, 0.95)))
        case "wrong for a few":
            z = np.where(few, other, z)
        case "hides the cut":  # some of the arms beyond the cut look like the farthest from it
            upper = np.mean(means > cut) < 0.5
            beyond = means > cut if upper else means <= cut
            z = np.where(beyond & (rng.random(len(z)) < rng.uniform(0.02, 0.3)), other, z)
    return np.column_stack([z, rng.standard_normal((len(z), rng.integers(4)))])


class FeatureProblem(random_problems.Problem):
    """A population, a noise and a functional at random, and features of a random kind."""

    @cached_property
    def parts(self) -> dict[str, Any]:
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        kinds = random_problems.POPULATIONS, random_problems.NOISES, KINDS
        population, noise, kind = (str(rng.choice(each)) for each in kinds)
        budget = round(3000 * 100 ** rng.random())
        means, pull = random_problems.noisy(
            noise, random_problems.census(population, rng), budget, rng
        )
        functional: Any = bf.Mean()
        while isinstance(functional, bf.Mean | bf.Extreme):
            functional = random_problems.question(means, 400, rng)
        if isinstance(functional, bf.Ranks):
            cut = np.quantile(means, max(functional.ranges[0], key=lambda level: 0 < level < 1))
        else:
            cut = functional.jumps[0]
        features = features_of(kind, means, cut, rng)
        named = {"population": population, "noise": noise, "call": kind, "budget": budget}
        return named | {"functional": functional, "means": means, "pull": pull, "known": features}

    @cached_property
    def truth(self) -> float:
        return float(self.parts["functional"].of(self.parts["means"]))

    def describe(self) -> dict[str, Any]:
        parts = self.parts
        named = {key: parts[key] for key in ("population", "noise", "budget")}
        asked = {"features": parts["call"], "functional": repr(parts["functional"])}
        return {"problem": self.name, **named, **asked}

    def __call__(self, seed: int, features: bool = True) -> bf.Finding:
        parts = self.parts
        bandit = bf.Bandit(
            lambda n, rng: rng.integers(CENSUS, size=n),
            parts["pull"],
            features=parts["known"].__getitem__ if features else None,
        )
        terms = {"budget": parts["budget"], "rng": seed, "chunk_size": 2**20}
        return bf.estimate(bandit, parts["functional"], **terms)
