"""How often a certified interval ever excludes the truth, when it is read after every round."""

from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.certified_problems import HARD, Hard, ever_misses, watch
from benchmarks.harness import repeat
from benchmarks.random_problems import CENSUS, Problem

RUNS, PROBLEMS = 40, 100


def hard_row(case: Hard) -> dict[str, Any]:
    runs = repeat(case.trial, f"watched {case}", RUNS)
    return {
        "problem": f"{case.population}, {case.noise}, {'pool' if case.pool else 'population'}",
        "functional": repr(case.functional),
        "runs": RUNS,
        "looks": np.median([len(looks) for _, looks in runs]),
        "misses": sum(ever_misses(looks, case.truth) for _, looks in runs),
        "half_width": np.median([(found.high - found.low) / 2 for found, _ in runs]),
    }


def provable(problem: Problem) -> bool:
    parts = problem.parts
    return parts["noise"] in ("0/1", "ratings") and not isinstance(parts["functional"], bf.Extreme)


def searched(problem: Problem) -> tuple[int, bool, float]:
    """One run of a random problem, live even if it was drawn as a table."""
    parts, ratings = problem.parts, problem.parts["noise"] == "ratings"
    source = (
        bf.Pool(np.arange(parts["arms"]), parts["pull"])
        if parts["call"] in ("table of items", "pool")
        else bf.Bandit(lambda n, rng: rng.integers(CENSUS, size=n), parts["pull"])
    )
    terms = {
        "budget": parts["arms"] * parts["depth"],
        "assume": bf.Assumptions(bounds=(1, 5) if ratings else None),
    }
    ((found, looks),) = repeat(
        lambda seed: watch(source, parts["functional"], rng=seed, **terms), problem.name, 1, jobs=1
    )
    scale = 4 if ratings and isinstance(parts["functional"], bf.Ranks) else 1
    return len(looks), ever_misses(looks, problem.truth), (found.high - found.low) / 2 / scale


def run() -> pd.DataFrame:
    problems = filter(provable, (Problem(f"certified search/{number}") for number in count()))
    looks, misses, widths = zip(*map(searched, islice(problems, PROBLEMS)), strict=True)
    search = {
        "problem": "random problems",
        "functional": "any",
        "runs": PROBLEMS,
        "looks": np.median(looks),
    }
    return pd.DataFrame(
        [*map(hard_row, HARD), search | {"misses": sum(misses), "half_width": np.median(widths)}]
    )
