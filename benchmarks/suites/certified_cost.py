"""The certified method's pulls: for a median within eps, and to decide a clear case."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bandit_functionals as bf
from benchmarks import datasets
from benchmarks.harness import WHOLE_ROUNDS, repeat
from benchmarks.pool_problems import coins, drawn


def row(
    problem: str,
    source: bf.Bandit,
    functional: bf.Functional,
    truth: float,
    runs: int,
    **terms: Any,
) -> dict[str, Any]:
    call = partial(
        bf.estimate, source, functional, method="certified", chunk_size=WHOLE_ROUNDS, **terms
    )
    found = repeat(lambda seed: call(rng=seed), f"certified {problem} {terms.get('eps')}", runs)
    pulls = [each.pulls for each in found]
    return {
        "problem": problem,
        "functional": repr(functional),
        "eps": terms.get("eps"),
        "runs": runs,
        "converged": sum(each.converged for each in found),
        "misses": sum(not each.low <= truth <= each.high for each in found),
        "pulls": np.median(pulls),
        "pulls_90": np.quantile(pulls, 0.9),
        "rounds": np.median([each.summary.rounds for each in found]),
    }


def run() -> pd.DataFrame:
    normal, known = bf.GaussianBandit(stats.norm()), bf.Assumptions(sigma=1)
    rows = [
        row("N(0, 1)", normal, bf.Median(), 0, runs, eps=eps, budget=1e11, assume=known)
        for eps, runs in ((0.02, 11), (0.002, 2))
    ]
    pools = {
        model: datasets.math500(model).mean
        for model in ("llama-3.1-8B-instruct", "qwen2-7b-instruct", "qwen3-8b")
    }
    pools |= {
        "Beta(2, 1)": drawn(stats.beta(2, 1), 500),
        "Beta(4, 2)": drawn(stats.beta(4, 2), 500),
    }
    for name, rates in pools.items():
        share = bf.ShareBelow(round(float(np.sort(rates)[84:86].mean()), 4))  # 85 of the 500
        rows.append(row(name, coins(rates), share, share.of(rates), 40, against=0.4, budget=20_000))
    return pd.DataFrame(rows)
