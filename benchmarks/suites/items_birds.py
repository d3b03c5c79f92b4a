"""Crowd votes on bluebirds against the gold labels: the majority, `rater=`, Dawid and Skene."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.harness import DATA, repeat

RUNS = 40


def dawid_skene(votes: Floats) -> Floats:
    """Each image's chance of class 1, by EM from the majority. A missing vote is NaN."""
    yes, no, chance = 1.0 * (votes == 1), 1.0 * (votes == 0), np.nanmean(votes, axis=1)
    for _ in range(100):
        one, zero = ((c @ yes + 0.5) / (c @ (yes + no) + 1) for c in (chance, 1 - chance))
        odds = yes @ np.log(one / zero) + no @ np.log((1 - one) / (1 - zero))
        chance = expit(logit(chance.mean()) + odds)
    return np.asarray(chance)


def trial(birds: pd.DataFrame, each: int, seed: int) -> dict[str, float]:
    some = birds.groupby("image").sample(each, random_state=np.random.default_rng(seed))
    votes = some.pivot(index="image", columns="worker", values="label").to_numpy(float)
    gold = some.groupby("image")["gold"].first().to_numpy() == 1
    table = bf.read_table(some.drop(columns="gold"), arm="image", value="label", rater="worker")
    return {
        "majority": np.mean((np.nanmean(votes, axis=1) > 0.5) == gold),
        "with_rater": np.mean(bf.classify(table).labels == gold),
        "dawid_skene": np.mean((dawid_skene(votes) > 0.5) == gold),
        "named": bf.analyze(table).raters["noisy"].sum(),
    }


def run() -> pd.DataFrame:
    birds, rows = pd.read_csv(DATA / "bluebirds.csv"), []
    for each, runs in (5, RUNS), (11, RUNS), (21, RUNS), (39, 1):
        found = pd.DataFrame(repeat(partial(trial, birds, each), f"birds/{each}", runs))
        errors = found.sem().fillna(0).add_suffix("_se")
        rows.append({"votes": each, "runs": runs} | found.mean().to_dict() | errors.to_dict())
    return pd.DataFrame(rows)
