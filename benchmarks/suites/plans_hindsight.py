"""The cheapest table of equal pulls that reaches each question's eps half the time.

It is found on the true population, with nothing from `plan`. Run it before `tables_plans`.
"""

import zlib

import numpy as np
import pandas as pd

from bandit_functionals import Mean
from benchmarks.harness import across
from benchmarks.plan_problems import CASES, Collection, available

STEPS, CHECKS, SETTLED = 24, 40, 0.06


def hindsight(at: int) -> dict[str, object]:
    """Move towards the design by stochastic approximation, then settle its cost on new tables."""
    case = CASES[at]
    rng, items = np.random.default_rng(zlib.crc32(case.question.encode())), case.target == "items"
    fewest = 1 if case.functional == Mean() else 2
    power = 0.5 if case.functional == Mean() else 0.35  # of the cost, with which the reach falls

    def size(cost: float, depth: float) -> tuple[int, int]:
        if items:
            return case.pilot[0], max(round(np.exp(cost) / case.pilot[0] - case.arm_cost), 2)
        pulls = max(round(np.exp(depth)), fewest)
        return max(round(np.exp(cost) / (pulls + case.arm_cost)), 20), pulls

    def excess(cost: float, depth: float) -> float:
        """The logarithm of a new table's reach over eps."""
        collection = Collection(case, rng)
        found = collection.finding(collection.grow(*size(cost, depth)))
        far = max(found.high - found.value, found.value - found.low)
        return float(np.log(np.clip(far / case.eps, 0.5, 2)))

    cost, depth, tried = np.log(10 * case.cost(case.pilot)), np.log(4 * case.pilot[1]), []
    for step in range(STEPS):
        shallow, deep = (excess(cost, depth + shift) for shift in (-0.6, 0.6))
        gain = min(1, 3 / (step + 1))
        move = gain * (shallow + deep) / 2 / power
        cost += move
        depth += move / 2 * (power < 0.5) + np.clip(3 * gain * (shallow - deep), -0.7, 0.7)
        depth = max(depth, np.log(fewest))
        tried.append((cost, depth))
    cost, depth = np.mean(tried[STEPS // 2 :], axis=0)
    for turn in range(6):
        seen = np.array([excess(cost, depth) for _ in range(CHECKS if turn else CHECKS // 2)])
        cost += np.median(seen) / power
        if turn and abs(np.median(seen)) < SETTLED:
            break
    n_arms, pulls = size(cost, depth)
    return {
        "question": case.question,
        "n_arms": n_arms,
        "pulls_per_arm": pulls,
        "cost": case.cost((n_arms, pulls)),
        "cost_se": np.exp(cost) * 1.25 * seen.std() / np.sqrt(CHECKS) / power,
        "last_step": np.exp(np.median(seen) / power),
        "luck": seen.std(),
    }


def run() -> pd.DataFrame:
    return pd.DataFrame(across(hindsight, [(at,) for at in available()]))
