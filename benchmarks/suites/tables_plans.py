"""Plan from a pilot, follow the plan on the true population, and compare with the forecast."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.core.functionals import Functional
from bandit_functionals.core.tables import Table
from benchmarks import datasets
from benchmarks import table_problems as problems
from benchmarks.harness import DATA, repeat

PILOTS, FOLLOWERS = 8, 10
Collect = Callable[[int, int, int], Table]  # arms, pulls an arm, seed


class Case(NamedTuple):
    name: str
    collect: Collect
    pilot: tuple[int, int]
    functional: Functional
    terms: dict[str, float]
    held_out: bool = False  # not looked at while the forecast was designed


def replay(load: Callable[[], Table]) -> Collect:
    return lambda n_arms, pulls, seed: bf.ReplayBandit(load()).record(n_arms, pulls, seed)


def readings(draw: problems.Draw, sd: float, n_arms: int, pulls: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    return Table.from_values(rng.normal(draw(n_arms, rng)[:, None], sd, (n_arms, pulls)))


def tries(draw: problems.Draw, n_arms: int, pulls: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    return Table.from_successes(rng.binomial(pulls, draw(n_arms, rng)), pulls)


def waits(n_arms: int, pulls: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    hidden = problems.positive(n_arms, rng)
    return Table.from_values(rng.exponential(hidden[:, None], (n_arms, pulls)))


Q = bf.Quantile
CASES = [
    Case(
        "30% lump",
        partial(readings, problems.hidden_lump, 1.5),
        (400, 5),
        Q(0.9),
        {"eps": 0.25},
        True,
    ),
    Case(
        "35% lump of rates",
        partial(tries, problems.lump_in_rates),
        (300, 10),
        bf.ShareBelow(0.4),
        {"budget": 40_000},
        True,
    ),
    Case(
        "rates",
        partial(tries, problems.rates),
        (400, 10),
        bf.CVaR(0.8, "lower"),
        {"eps": 0.025, "arm_cost": 10},
        True,
    ),
    Case("batters", replay(datasets.batters), (500, 200), Q(0.9), {"eps": 0.008}),
    Case(
        "skewed",
        partial(readings, problems.skewed, 1.5),
        (300, 4),
        bf.CVaR(0.9),
        {"budget": 20_000, "arm_cost": 5},
    ),
    Case(
        "bimodal", partial(readings, problems.bimodal, 2), (400, 4), bf.ShareAbove(1), {"eps": 0.08}
    ),
    Case(
        "boundary-heavy", partial(tries, problems.boundary_heavy), (200, 6), Q(0.3), {"eps": 0.08}
    ),
    Case(
        "rates", partial(tries, problems.rates), (100, 5), bf.TrimmedMean(0.2), {"budget": 30_000}
    ),
    Case("exponential noise", waits, (300, 5), bf.Median(), {"budget": 30_000}),
    Case("exponential noise", waits, (100, 3), bf.Mean(), {"eps": 0.02, "arm_cost": 10}),
    Case("captions", replay(datasets.captions), (500, 20), bf.ShareAbove(1.4), {"budget": 200_000}),
    Case("MATH-500", replay(datasets.math500), (200, 8), bf.Median(), {"eps": 0.08}),
]


def trial(at: int, seed: int) -> dict[str, object]:
    name, collect, size, functional, terms, held_out = CASES[at]
    pilot, start = collect(*size, seed), time.process_time()
    advice = bf.plan(pilot, functional, **terms)
    spent = time.process_time() - start
    follow = partial(collect, advice.n_arms, advice.pulls_per_arm)
    tables = repeat(follow, f"{name}/{seed}", FOLLOWERS, jobs=1)
    found = [bf.analyze(table).finding(functional) for table in tables]
    widths, (least, most) = np.array([each.high - each.low for each in found]), advice.width_range
    return {
        "table": name,
        "pilot": "{} x {}".format(*size),
        "functional": repr(functional),
        "terms": ", ".join(f"{key}={value:g}" for key, value in terms.items()),
        "held_out": held_out,
        "plan": f"{advice.n_arms} x {advice.pulls_per_arm}",
        "cost": advice.cost,
        "forecast_width": advice.width,
        "range_factor": most / advice.width,
        "found_over_forecast": widths.mean() / advice.width,
        "found_over_forecast_se": widths.std(ddof=1) / advice.width / np.sqrt(FOLLOWERS),
        "in_range": np.mean((least <= widths) & (widths <= most)),
        "reached_eps": np.mean([each.within(terms.get("eps", advice.sure_eps)) for each in found]),
        "adaptive_cost": advice.adaptive_cost,
        "adaptive_width": advice.adaptive_width,
        "cpu_seconds": spent,
    }


def run() -> pd.DataFrame:
    cases = range(len(CASES) - (0 if DATA.is_dir() else 2))
    runs = [
        repeat(partial(trial, at), f"plan/{CASES[at][0]}/{CASES[at].functional}", PILOTS)
        for at in cases
    ]
    return pd.DataFrame(row for rows in runs for row in rows)
