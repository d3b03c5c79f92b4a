"""Plan from a pilot, follow the plans on the true population, and compare the bill with hindsight.

Stages are collected in turn until one reaches eps, or until a plan is not a stage. That plan gets
one try, which succeeds or fails. The cost in hindsight is read from the suite `plans_hindsight`.
"""

import time
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.analysis.planning import Plan
from bandit_functionals.core.results import Finding
from bandit_functionals.core.tables import Table
from benchmarks.harness import RESULTS, across, repeat
from benchmarks.plan_problems import CASES, Case, Collection, available

PILOTS, MOST_PLANS = 12, 8
ASIDE = 3  # one pilot in so many also tries the other ways on


@cache
def hindsight(case: Case) -> float:
    costs = pd.read_csv(RESULTS / "plans_hindsight.csv", index_col="question")["cost"]
    return float(costs[case.question])


@cache
def truth(case: Case) -> float:
    return Collection(case, np.random.default_rng(0)).truth()


def advise(case: Case, table: Table, **terms: float) -> Plan:
    return bf.plan(table, case.functional, arm_cost=case.arm_cost, target=case.target, **terms)


def in_range(advice: Plan, found: Finding) -> bool:
    return advice.width_range[0] <= found.high - found.low <= advice.width_range[1]


def other_ways(collection: Collection, pilot: Table, advice: Plan, seed: int) -> dict[str, object]:
    """From the same pilot: the table `at_once`, a plan for a budget, and a live run."""
    case, world = collection.case, collection.case.world

    def collect(n_arms: int, pulls: int) -> Finding:
        other = deepcopy(collection, {id(case): case})
        other.rng = np.random.default_rng([seed, n_arms, pulls])
        return other.finding(other.grow(n_arms, pulls))

    budgeted = advise(case, pilot, budget=int(hindsight(case)))
    found = collect(budgeted.n_arms, budgeted.pulls_per_arm)
    row = {
        "at_once_reached": collect(*advice.at_once[:2]).within(case.eps),
        "budget_reach_over_eps": max(found.high - found.value, found.value - found.low) / case.eps,
        "budget_in_range": in_range(budgeted, found),
        "budget_within_sure": found.within(budgeted.sure_eps),
    }
    if "cheaper" in dict(advice.rows()):
        terms, items = {"eps": case.eps, "arm_cost": case.arm_cost, "rng": seed}, collection.arms
        terms["budget"] = int(advice.at_once.cost)
        if case.target == "items":
            pool = bf.Pool(np.arange(len(items)), lambda at, rng: world.pull(items[at], rng))
            run, spent = bf.estimate(pool, case.functional, resume=pilot, **terms), 0.0
        else:
            bandit, spent = bf.Bandit(world.draw, world.pull), collection.spent
            run = bf.estimate(bandit, case.functional, **terms)
        row["live_cost"] = spent + run.pulls + case.arm_cost * run.n_arms
        row["live_reached"] = run.within(case.eps)
    return row


def trial(at: int, seed: int) -> dict[str, object]:
    case, plans, seconds, first = CASES[at], [], [], {}
    collection = Collection(case, np.random.default_rng(seed))
    table = collection.grow(*case.pilot)
    while len(plans) < MOST_PLANS:
        start = time.process_time()
        advice = advise(case, table, eps=case.eps)
        seconds.append(time.process_time() - start)
        if not plans:
            first["at_once_over_hindsight"] = advice.at_once.cost / hindsight(case)
            if seed % ASIDE == 0:
                first["says_adapt"] = "cheaper" in dict(advice.rows())
                first["seconds_with_text"] = time.process_time() - start
                first |= other_ways(collection, table, advice, seed)
        table = collection.grow(advice.n_arms, advice.pulls_per_arm)
        found = collection.finding(table)
        plans.append((advice.stage, in_range(advice, found)))
        if found.within(case.eps) or not advice.stage:
            break
    return {
        "question": case.question,
        "kind": case.kind,
        "held_out": case.held_out,
        "pilot": "{} x {}".format(*case.pilot),
        "eps": case.eps,
        "plans": len(plans),
        "first_is_stage": plans[0][0],
        "last_is_stage": plans[-1][0],
        "plans_in_range": sum(each[1] for each in plans),
        "reached": found.within(case.eps),
        "covered": found.low <= truth(case) <= found.high,
        "cost": collection.spent,
        "over_hindsight": collection.spent / hindsight(case),
        "first_seconds": seconds[0],
        "most_seconds": max(seconds),
        **first,
    }


def trials(at: int) -> list[dict[str, object]]:
    return repeat(lambda seed: trial(at, seed), f"plan/{CASES[at].question}", PILOTS, jobs=1)


def run() -> pd.DataFrame:
    return pd.DataFrame(
        row for rows in across(trials, [(at,) for at in available()]) for row in rows
    )
