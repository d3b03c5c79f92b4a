"""Plan from a pilot, follow the plan on the true population, and compare the widths."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.functionals import Functional
from bandit_functionals.core.tables import Table
from benchmarks import datasets
from benchmarks.harness import DATA, repeat

PILOTS, FOLLOWERS = 2, 15
Collect = Callable[[int, int, int], Table]  # arms, pulls an arm, seed


def replay(load: Callable[[], Table]) -> Collect:
    return lambda n_arms, pulls, seed: bf.ReplayBandit(load()).record(n_arms, pulls, seed)


def readings(n_arms: int, pulls: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    return Table.from_values(rng.normal(rng.gamma(4, size=(n_arms, 1)), 3, (n_arms, pulls)))


CASES: list[tuple[str, Collect, tuple[int, int], Functional, dict[str, float]]] = [
    ("batters", replay(datasets.batters), (500, 200), bf.Quantile(0.9), {"eps": 0.005}),
    ("readings", readings, (300, 4), bf.CVaR(0.9), {"budget": 20_000, "arm_cost": 5}),
    ("captions", replay(datasets.captions), (500, 20), bf.ShareAbove(1.4), {"budget": 200_000}),
    ("MATH-500", replay(datasets.math500), (200, 8), bf.Median(), {"eps": 0.05}),
]


def trial(at: int, seed: int) -> dict[str, object]:
    name, collect, size, functional, terms = CASES[at]
    advice = bf.plan(collect(*size, seed), functional, **terms)
    follow = partial(collect, advice.n_arms, advice.pulls_per_arm)
    tables = repeat(follow, f"{name}/{seed}", FOLLOWERS, jobs=1)
    found = [bf.analyze(table).finding(functional) for table in tables]
    widths = np.array([each.high - each.low for each in found]) / advice.width
    return {
        "table": name,
        "pilot": "{} x {}".format(*size),
        "functional": repr(functional),
        "terms": ", ".join(f"{key}={value:g}" for key, value in terms.items()),
        "plan": f"{advice.n_arms} x {advice.pulls_per_arm}",
        "cost": advice.cost,
        "forecast_width": advice.width,
        "found_over_forecast": widths.mean(),
        "found_over_forecast_se": stats.sem(widths),
        "adaptive_cost": advice.adaptive_cost,
        "adaptive_width": advice.adaptive_width,
    }


def run() -> pd.DataFrame:
    cases = range(len(CASES) if DATA.is_dir() else 2)
    runs = [repeat(partial(trial, at), f"plan/{CASES[at][0]}", PILOTS) for at in cases]
    return pd.DataFrame(row for rows in runs for row in rows)
