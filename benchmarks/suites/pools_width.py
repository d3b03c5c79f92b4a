"""Real pools: the pulls that equal sampling needs for an interval as narrow as ours."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import across
from benchmarks.width_problems import POOLS, RealPool, depth_for, judged, kind

DEPTHS = 8, 16, 32, 64
EQUAL_DEPTHS = [2**power for power in range(2, 13)]


def rows_of(pool: RealPool) -> list[dict[str, Any]]:
    runs, equal_runs = (10, 6) if pool.data == "captions" else (30, 20)
    equal = np.array([pool.equal_widths(depth, equal_runs) for depth in EQUAL_DEPTHS])
    rows = []
    for functional, widths in zip(pool.questions, equal.mean(axis=1).T, strict=True):
        for depth in DEPTHS:
            named = {"data": pool.data, "pool": pool.name, "functional": repr(functional)}
            trial, truth = partial(pool.trial, functional, depth), functional.of(pool.table.mean)
            ours = judged(trial, truth, f"{named}/{depth}", runs)
            saving = depth_for(ours["width"], EQUAL_DEPTHS, widths) / depth
            peer = {"equal_width": widths[EQUAL_DEPTHS.index(depth)], "saving": saving}
            case = {"kind": kind(functional), "depth": depth, "held_out": pool.held_out}
            rows.append(named | case | ours | peer)
    return rows


def run() -> pd.DataFrame:
    return pd.DataFrame(row for rows in across(rows_of, zip(POOLS)) for row in rows)
