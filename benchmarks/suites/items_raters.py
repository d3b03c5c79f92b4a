"""Intervals when raters have habits: with `rater=`, and with the raters ignored."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bandit_functionals as bf
from benchmarks.harness import repeat
from benchmarks.item_problems import CROWDS, Crowd

RUNS, IGNORED_RUNS = 400, 60
EVERY = 5  # only the mean is quick, so the other questions are asked of one run in so many


def trial(crowd: Crowd, known: bool, every: int, seed: int) -> list[dict[str, Any]]:
    truth, frame = crowd.ratings(np.random.default_rng(seed))
    frame = frame if known else frame.drop(columns="rater")
    table = bf.read_table(frame, arm="item", value="value", rater="rater" if known else None)
    fit, rows = bf.analyze(table, "items"), []
    noisy = fit.raters.query("noisy")["rater"].astype(int) if known else pd.Series([], dtype=int)
    named = {
        "spammers_named": (noisy < crowd.spammers).sum(),
        "others_named": (noisy >= crowd.spammers).sum(),
    }
    cut = {"scores": 0.7, "stars": 3.5, "votes": 0.65}[crowd.kind]
    asked = {"mean": bf.Mean(), "10th percentile": bf.Quantile(0.1), "share": bf.ShareAbove(cut)}
    found: dict[str, Any] = {
        name: (fit.finding(f), f.of(truth))
        for name, f in asked.items()
        if name == "mean" or not seed % every
    }
    if not seed % every:
        found["each item"] = fit.by_arm(), truth
    for name, (each, true) in found.items():
        rows.append(
            {
                "question": name,
                "coverage": np.mean((each.low <= true + 1e-9) & (true - 1e-9 <= each.high)),
                "half_width": np.median(each.high - each.low) / 2,
                "square": np.mean(np.square(each.value - true)),
            }
            | named
        )
    return rows


def judge(crowd: Crowd, known: bool, runs: int, every: int = EVERY) -> pd.DataFrame:
    trials = repeat(partial(trial, crowd, known, every), f"raters/{crowd.name}", runs)
    groups = pd.DataFrame(row for rows in trials for row in rows).groupby("question", sort=False)
    frame = groups.mean().assign(
        coverage_se=groups["coverage"].sem(), half_width=groups["half_width"].median()
    )
    frame["rmse"], frame["runs"] = np.sqrt(frame.pop("square")), groups.size()
    about = {"crowd": crowd.name, "kind": crowd.kind, "raters": crowd.raters, "each": crowd.each}
    return frame.reset_index().assign(**about, rater_given=known)


def run() -> pd.DataFrame:
    ways = (True, RUNS), (False, IGNORED_RUNS)
    return pd.concat(judge(crowd, *way) for crowd in CROWDS for way in ways)
