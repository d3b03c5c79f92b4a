"""The populations that the benchmarks and the statistical tests draw on."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special, stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks import datasets
from benchmarks.harness import DATA

# A population with no closed form is this many of its quantiles.
LEVELS = (np.arange(2_000_000) + 0.5) / 2_000_000


@dataclass(frozen=True)
class Problem:
    """A source of pulls, and the distribution (or all the values) of its hidden means."""

    bandit: bf.Bandit
    population: Any
    means: Callable[[Any], Floats] = np.asarray  # the hidden means of some arms

    def truth(self, functional: bf.Functional) -> float:
        return float(functional.of(self.population))


class Blend:
    """A mixture of (weight, SciPy distribution or constant) parts."""

    def __init__(self, *parts: tuple[float, Any]) -> None:
        pieces = []
        for weight, part in parts:
            size = round(weight * len(LEVELS))
            levels = (np.arange(size) + 0.5) / size
            pieces.append(part.ppf(levels) if hasattr(part, "ppf") else np.full(size, part))
        self.values = np.sort(np.concatenate(pieces))

    def rvs(self, size: int, random_state: Generator) -> Floats:
        return random_state.choice(self.values, size)


def tied(weights: dict[float, float]) -> Any:
    """The distribution that takes a few values, with chances in proportion to these weights."""
    chances = np.array(list(weights.values())) / sum(weights.values())
    return stats.rv_discrete(values=(list(weights), chances))()


def gaussian(dist: Any, sigma: float) -> Problem:
    return Problem(bf.GaussianBandit(dist, sigma), getattr(dist, "values", dist))


def coins(dist: Any) -> Problem:
    return Problem(bf.BernoulliBandit(dist), dist)


def noisy(dist: Any, pull: Callable[[Floats, Generator], Any]) -> Problem:
    return Problem(bf.Bandit(lambda n, rng: dist.rvs(size=n, random_state=rng), pull), dist)


def replay(table: bf.Table) -> Problem:
    return Problem(bf.ReplayBandit(table), table.mean, table.mean.take)


def nested(
    pull: Callable[[Floats, Generator], Floats], mean: Callable[[Floats], Floats]
) -> Problem:
    """A nested simulation whose outer scenario is one standard normal."""
    bandit = bf.Bandit(lambda n, rng: rng.standard_normal(n), pull)
    return Problem(bandit, mean(special.ndtri(LEVELS)), mean)


def put() -> Problem:
    """The week's loss on a put option (Broadie, Du and Moallemi, 2011)."""
    week, rest, price = 1 / 52, 0.25 - 1 / 52, 1.6691197

    def stock(w: Floats) -> Floats:
        return 100 * np.exp(0.06 * week + 0.2 * week**0.5 * w)

    def pull(w: Floats, rng: Generator) -> Floats:
        final = stock(w) * np.exp(0.01 * rest + 0.2 * rest**0.5 * rng.standard_normal(len(w)))
        return price - np.exp(-0.03 * rest) * np.maximum(95 - final, 0)

    def mean(w: Floats) -> Floats:
        d = (np.log(stock(w) / 95) + 0.01 * rest) / (0.2 * rest**0.5)
        owed = 95 * np.exp(-0.03 * rest) * special.ndtr(-d)
        return price - owed + stock(w) * special.ndtr(-d - 0.2 * rest**0.5)

    return nested(pull, mean)


def giles(t: float = 0.02) -> Problem:
    """The model problem of Giles and Haji-Ali (2019)."""

    def pull(y: Floats, rng: Generator) -> Floats:
        z, other = rng.standard_normal((2, len(y)))
        return (t**0.5 * y + (1 - t) ** 0.5 * z) ** 2 - (t**0.5 * other + (1 - t) ** 0.5 * z) ** 2

    return nested(pull, lambda y: t * (y**2 - 1))


def crepey(t: float = 0.5) -> Problem:
    """The option of Crepey, Frikha and Louzi."""

    def pull(y: Floats, rng: Generator) -> Floats:
        return (t**0.5 * y + (1 - t) ** 0.5 * rng.standard_normal(len(y))) ** 2 - 1

    return nested(pull, lambda y: t * (y**2 - 1))


NORMAL = stats.norm()
BUILDERS: dict[str, Callable[[], Problem]] = {
    # Published
    "gaussian": lambda: gaussian(NORMAL, 5),
    "put": put,
    "giles": giles,
    "crepey": crepey,
    # Smooth
    "normal": lambda: gaussian(NORMAL, 1),
    "gamma": lambda: gaussian(stats.gamma(2), 2),
    "exponential": lambda: gaussian(stats.expon(), 1),
    "lognormal": lambda: gaussian(stats.lognorm(0.8), 2),
    "student": lambda: gaussian(stats.t(4), 4),
    "bimodal": lambda: gaussian(Blend((0.7, stats.norm(-1, 0.5)), (0.3, stats.norm(2, 0.5))), 3),
    "coins": lambda: coins(stats.beta(2, 5)),
    # Rough
    "jump": lambda: gaussian(Blend((0.5, stats.uniform(-2, 2)), (0.5, stats.uniform(0, 0.5))), 1),
    "atom": lambda: gaussian(Blend((0.7, NORMAL), (0.3, 0.0)), 1),
    "spike": lambda: gaussian(Blend((0.9, NORMAL), (0.1, stats.norm(0, 0.02))), 1),
    "point": lambda: gaussian(Blend((1, 0.0)), 1),
    "gap": lambda: gaussian(Blend((0.5, stats.uniform(-1.5, 1)), (0.5, stats.uniform(0.5, 1))), 1),
    "five levels": lambda: gaussian(stats.binom(4, 0.4), 2),
    "capped": lambda: gaussian(Blend((0.9, stats.truncnorm(-9, 1.28)), (0.1, 1.28)), 1),
    "cauchy": lambda: gaussian(stats.cauchy(), 1),
    "tied rates": lambda: coins(tied({0.3: 4, 0.35: 62, 0.45: 14, 0.55: 6, 0.85: 14})),
    "tied pairs": lambda: gaussian(tied({0.2: 30, 0.55: 22, 0.65: 23, 0.85: 25}), 1),
    # Hard noise
    "t3 noise": lambda: noisy(NORMAL, lambda x, rng: x + rng.standard_t(3, len(x))),
    "lognormal noise": lambda: noisy(
        NORMAL, lambda x, rng: x + rng.lognormal(size=len(x)) - np.exp(0.5)
    ),
    "unequal noise": lambda: Problem(
        bf.Bandit(
            lambda n, rng: np.column_stack([rng.standard_normal(n), rng.lognormal(0, 0.8, n)]),
            lambda arms, rng: arms[:, 0] + arms[:, 1] * rng.standard_normal(len(arms)),
        ),
        NORMAL,
        lambda arms: arms[:, 0],
    ),
    "rare coins": lambda: coins(stats.beta(2, 198)),
    "rare counts": lambda: noisy(stats.gamma(2, scale=0.05), lambda x, rng: rng.poisson(x)),
    # More smooth ones
    "logistic": lambda: gaussian(stats.logistic(), 6),
    "weibull": lambda: gaussian(stats.weibull_min(1.5), 1.5),
    "skew normal": lambda: gaussian(stats.skewnorm(4), 3),
    "steep coins": lambda: coins(stats.beta(8, 2)),
    "waiting times": lambda: noisy(stats.gamma(5), lambda x, rng: rng.exponential(x)),
    # Not used in tuning the interval
    "laplace": lambda: gaussian(stats.laplace(), 2),
    "uniform": lambda: gaussian(stats.uniform(), 0.5),
    "rare jumps": lambda: noisy(
        NORMAL, lambda x, rng: x + 10 * ((rng.random(len(x)) < 0.01) - 0.01)
    ),
    "math500 b": lambda: replay(datasets.math500("qwen3-8b")),
    # Not used in any tuning
    "gumbel": lambda: gaussian(stats.gumbel_r(), 4),
    "triangle": lambda: gaussian(stats.triang(0.3, scale=4), 2),
    "middling coins": lambda: coins(stats.beta(3, 3)),
    "counts": lambda: noisy(stats.gamma(3), lambda x, rng: rng.poisson(x)),
    "laplace noise": lambda: noisy(NORMAL, lambda x, rng: rng.laplace(x, 2)),
    "relative noise": lambda: noisy(
        stats.lognorm(0.5), lambda x, rng: x * rng.lognormal(-0.5, size=len(x))
    ),
    # Real
    "captions": lambda: replay(datasets.captions()),
    "math500": lambda: replay(datasets.math500()),
    "batters": lambda: replay(datasets.batters()),
}


NEEDS_DATA = {"captions", "math500", "math500 b"}


@cache
def problem(name: str) -> Problem:
    return BUILDERS[name]()


@dataclass(frozen=True)
class Case:
    """One question put to the default estimator. Called with a seed, it gives an estimate."""

    problem: str
    functional: bf.Functional
    options: dict[str, Any]

    def __call__(self, seed: int) -> bf.Estimate:
        bandit = problem(self.problem).bandit
        return bf.estimate(bandit, self.functional, rng=seed, chunk_size=2**15, **self.options)

    @property
    def available(self) -> bool:
        return self.problem not in NEEDS_DATA or DATA.is_dir()

    @property
    def truth(self) -> float:
        return problem(self.problem).truth(self.functional)

    def describe(self) -> dict[str, Any]:
        """The columns that name this case in a table of results."""
        values = ", ".join(
            f"{v:g}" if isinstance(v, float) else str(v) for v in astuple(self.functional)
        )
        return {
            "problem": self.problem,
            "functional": f"{type(self.functional).__name__}({values})",
            **self.options,
        }
