"""`by_arm` on the search's random problems, for every population and noise."""

from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.harness import across, repeat
from benchmarks.random_problems import CENSUS, Problem
from benchmarks.suites.items_real import scores

SEED, PROBLEMS = 2, 100
ARMS = 2000  # that a first look pools over its runs; a problem under 93% gets five times as many


def judge(name: str) -> dict[str, Any]:
    problem = Problem(name)
    parts = problem.parts

    def trial(seed: int) -> dict[str, float]:
        rng = np.random.default_rng(seed)
        arms = rng.integers(CENSUS, size=parts["arms"])
        pulls = parts["pull"](arms.repeat(parts["depth"]), rng).reshape(len(arms), -1)
        return scores(bf.Table.from_values(pulls), parts["means"][arms])

    for times in (1, 5):
        runs = times * int(np.clip(ARMS / parts["arms"], 2, 16))
        found = pd.DataFrame(repeat(trial, f"{name}/{times}", runs, jobs=1))
        if found["coverage"].mean() >= 0.93:
            break
    about = {key: parts[key] for key in ("population", "noise", "arms", "depth")}
    error = {"coverage_se": found["coverage"].sem(), "runs": runs}
    return {"problem": name} | about | found.mean().to_dict() | error


def run() -> pd.DataFrame:
    return pd.DataFrame(across(judge, [(f"items {SEED}/{k}",) for k in range(PROBLEMS)]))
