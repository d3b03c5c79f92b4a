"""`by_arm` on replays of real tables, beside the raw means and R's ashr."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.harness import repeat
from benchmarks.item_problems import replays
from benchmarks.suites.tables_peers import find_r, fit_in_r

RUNS, PEER_RUNS = 50, 12


def scores(table: bf.Table, truth: Floats) -> dict[str, float]:
    """How `by_arm` fares on one table. A tie in rank is covered if any of its places is."""
    arms = bf.analyze(table).by_arm()
    best, worst = rankdata(-truth, "min"), rankdata(-truth, "max")
    return {
        "rmse": np.sqrt(np.mean((arms["value"] - truth) ** 2)),
        "raw_rmse": np.sqrt(np.mean((table.mean - truth) ** 2)),
        "coverage": np.mean((arms["low"] <= truth + 1e-9) & (truth - 1e-9 <= arms["high"])),
        "half_width": np.mean(arms["high"] - arms["low"]) / 2,
        "rank_coverage": np.mean((arms["rank_low"] <= worst) & (best <= arms["rank_high"])),
        "rank_width": np.mean(arms["rank_high"] - arms["rank_low"]) / len(arms),
    }


def run() -> pd.DataFrame:
    rscript, rows = find_r(), []
    for name, full, n_arms, pulls in replays():
        record = partial(bf.ReplayBandit(full).record, n_arms, pulls)
        tables = repeat(record, f"items/{name}/{pulls}", RUNS, jobs=1)
        found = pd.DataFrame([scores(table, full.mean[table.arms]) for table in tables])
        if rscript:
            for run, fit in fit_in_r(rscript, tables[:PEER_RUNS], "item_peers.R").groupby("run"):
                errors = fit["value"].to_numpy() - full.mean[tables[run].arms]
                found.loc[run, "over_ashr"] = found["rmse"][run] / np.sqrt(np.mean(errors**2))
        found["over_raw"] = found["rmse"] / found["raw_rmse"]
        figures = found.mean().to_dict() | found.sem().add_suffix("_se").to_dict()
        rows.append({"table": name, "arms": n_arms, "pulls": pulls, "runs": RUNS} | figures)
    return pd.DataFrame(rows)
