"""Table 1, measured: pulls against eps for each functional and method, with the lower bounds.

Noise has sd 1 and confidence is 95%. A row's `source` says how its pulls were found: by
`simulation`, by the method's cost `formula`, or as a lower `bound`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.functionals import Ranks
from bandit_functionals.theory.assumptions import assumptions_for
from bandit_functionals.theory.bisection import Bisection
from bandit_functionals.theory.bumps import legendre_bump
from bandit_functionals.theory.expected_cost import expected_cost
from bandit_functionals.theory.hard_pairs import median_pair
from bandit_functionals.theory.hinges import HingeLadder
from bandit_functionals.theory.lower_bounds import lower_bound
from bandit_functionals.theory.tail_pairs import maximum_pair
from benchmarks.harness import repeat

SIMULATED = (0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002)
COMPUTED = (*SIMULATED, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
BUDGET = 1e15  # in effect none: it lifts the default cap on pulls
ARMS = 2e6  # a method with a formula is simulated while one run needs fewer arms than this
BRACKET = (-1.0, 1.0)
LADDERS = {"bisection": Bisection, "hinge ladder": HingeLadder}


@dataclass(frozen=True)
class Problem:
    name: str
    functional: Ranks
    dist: Any
    beta: float = 1.0
    ladder: str | None = None  # the book's own estimator, if it has one
    default_eps: tuple[float, ...] = SIMULATED


PROBLEMS = (
    Problem("mean", bf.Mean(), stats.norm()),
    Problem("median", bf.Median(), stats.norm(), ladder="bisection"),
    Problem(
        "trimmed mean",
        bf.TrimmedMean(0.25),
        stats.norm(),
        ladder="hinge ladder",
        default_eps=(0.5, *SIMULATED[:-1]),
    ),
    *(Problem("maximum", bf.Maximum(), stats.beta(1, beta), beta) for beta in (1, 2)),
    # At eps = 0.002 this one needs 2e8 arms, so its two decades start higher.
    Problem("maximum", bf.Maximum(), stats.beta(1, 3), 3, default_eps=(1, 0.5, *SIMULATED[:-2])),
)


def formula(
    problem: Problem, method: str, eps: float, known: bf.Assumptions
) -> tuple[float, float]:
    """The arms and the expected pulls of a method that is sized in advance."""
    if method == "uniform":
        quote = bf.cost(problem.functional, eps, method=method, assume=known)
        return quote.n_arms, quote.pulls
    if method == "elimination":
        forecast = expected_cost(problem.dist, problem.functional, eps, assume=known)
        return forecast.n_arms, forecast.pulls
    ladder = LADDERS[method](bf.Task((problem.functional,), eps, assume=known), BRACKET).ladder
    return ladder.repeats * ladder.arms.sum(), ladder.pulls


def simulate(problem: Problem, eps: float, case: str, **options: Any) -> dict[str, Any]:
    """The mean bill of 2 to 20 runs, fewer the more arms they draw, and how they ended."""
    bandit, truth = bf.GaussianBandit(problem.dist), problem.functional.of(problem.dist)

    def trial(seed: int) -> tuple[int, int, bool, bool]:
        found = bf.estimate(bandit, problem.functional, eps, BUDGET, rng=seed, **options)
        return found.n_arms, found.pulls, found.converged, abs(found.value - truth) > eps

    name = f"rates/{problem.name}/{problem.beta}/{case}/{eps}"
    first = repeat(trial, name, 2, jobs=1)
    more = repeat(trial, f"{name}/more", min(18, 300_000 // first[0][0]), jobs=1)
    _, pulls, converged, missed = np.transpose(first + more)
    return {
        "source": "simulation",
        "pulls": pulls.mean(),
        "pulls_se": stats.sem(pulls),
        "runs": len(pulls),
        "converged": converged.sum(),
        "misses": missed.sum(),
    }


def hard_pairs(problem: Problem, eps: float, known: bf.Assumptions) -> Iterator[tuple[Any, Any]]:
    """Pairs that are 2 eps apart."""
    if problem.name == "maximum":
        yield maximum_pair(2 * eps, problem.beta)
        return
    yield stats.norm(), stats.norm(2 * eps)
    if problem.name == "median" and eps <= 0.01 and known.max_slope:
        yield median_pair(2 * eps, legendre_bump(0), known.max_slope)


def measure(problem: Problem) -> Iterator[dict[str, Any]]:
    known = assumptions_for(problem.dist, problem.functional)
    everywhere = replace(known, radius=None)  # a Gaussian's density peaks at its median
    for eps in COMPUTED:
        for method in filter(None, ("uniform", "elimination", problem.ladder)):
            assume = everywhere if method == "bisection" else known
            arms, pulls = formula(problem, method, eps, assume)
            row = {"method": method, "eps": eps}
            yield row | {"source": "formula", "pulls": pulls}
            if arms < ARMS and eps in SIMULATED:
                how: str | Callable[..., Any] = method
                if method in LADDERS:
                    how = partial(LADDERS[method], bracket=BRACKET)
                yield row | simulate(problem, eps, method, method=how, assume=assume)
        if eps >= 1e-4:  # below this, the rarest arms are lost in rounding
            pairs = hard_pairs(problem, eps, known)
            bounds = [lower_bound(*pair, problem.functional) for pair in pairs]
            for design in ("fixed", "adaptive"):
                pulls = max(getattr(bound, design) for bound in bounds)
                yield {"method": design, "eps": eps, "source": "bound", "pulls": pulls}
    # The default is told only what no data can show: how thin the top is.
    told = bf.Assumptions(beta=known.beta, tail_mass=known.tail_mass)
    for eps in problem.default_eps:
        yield {"method": "default", "eps": eps} | simulate(problem, eps, "auto", assume=told)


def run() -> pd.DataFrame:
    return pd.DataFrame(
        {"functional": problem.name, "beta": problem.beta} | row
        for problem in PROBLEMS
        for row in measure(problem)
    )
