"""Problems on which a proved interval is nearest to failing, and a way to watch every round."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.policies.methods import make_policy
from benchmarks.harness import WHOLE_ROUNDS
from benchmarks.pool_problems import flip


def watch(source: bf.Bandit, functional: bf.Functional, **terms: Any) -> tuple[Any, Floats]:
    """A certified run's result, and the interval that it showed after each round."""
    looks = []

    def watched(task: bf.Task) -> bf.Estimator:
        policy = make_policy("certified", task)
        step = policy.step

        def looking(state: Any, ledger: Any, *rest: Any) -> Any:
            state, request = step(state, ledger, *rest)
            (found,) = policy.findings(state, ledger)
            looks.append((found.low, found.high))
            return state, request

        policy.step = looking  # type: ignore[assignment,method-assign]
        return policy

    result = bf.estimate(source, functional, method=watched, chunk_size=WHOLE_ROUNDS, **terms)
    return result, np.array(looks)


def ever_misses(looks: Floats, truth: float) -> bool:
    return bool(looks[:, 0].max() > truth + 1e-12 or looks[:, 1].min() < truth - 1e-12)


def gaussian(means: Floats, rng: Generator) -> Floats:
    return rng.normal(means, 0.5)


def fractions(means: Floats, rng: Generator) -> Floats:
    return rng.beta(means, 1 - means)


NOISES = {
    "0/1": (flip, bf.Assumptions()),
    "Gaussian": (gaussian, bf.Assumptions(sigma=0.5)),
    "bounded": (fractions, bf.Assumptions(bounds=(0, 1))),
}
POPULATIONS = {
    "tie": np.repeat([0.1, 0.5, 0.9], [50, 100, 50]),
    "two ties": np.repeat([0.5, 0.8], 100),
    "gap": np.append(np.linspace(0.05, 0.3, 100), np.linspace(0.7, 0.95, 100)),
}


class Hard(NamedTuple):
    """A population with a tie or a gap right where the functional cuts it."""

    population: str
    noise: str
    pool: bool
    functional: bf.Functional

    @property
    def truth(self) -> float:
        return self.functional.of(POPULATIONS[self.population])

    def trial(self, seed: int, budget: int = 5000) -> tuple[Any, Floats]:
        means, (pull, assume) = POPULATIONS[self.population], NOISES[self.noise]
        source = (
            bf.Pool(means, pull)
            if self.pool
            else bf.Bandit(lambda n, rng: rng.choice(means, n), pull)
        )
        return watch(source, self.functional, budget=budget, assume=assume, rng=seed)


HARD = [
    Hard("tie", "0/1", False, bf.ShareAbove(0.5)),
    Hard("two ties", "0/1", True, bf.ShareAbove(0.5)),
    Hard("two ties", "Gaussian", False, bf.ShareAbove(0.5)),
    Hard("tie", "bounded", True, bf.ShareBelow(0.5)),
    Hard("gap", "0/1", False, bf.Median()),
    Hard("tie", "0/1", True, bf.Quantile(0.75)),
    Hard("two ties", "0/1", False, bf.CVaR(0.75, "lower")),
    Hard("gap", "0/1", True, bf.PassAtK(3)),
    Hard("gap", "bounded", False, bf.Mean()),
    Hard("gap", "0/1", True, bf.Mean()),
]
