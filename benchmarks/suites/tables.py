"""Coverage, width and error of `analyze` on real tables and on populations of many shapes."""

import pandas as pd

from benchmarks.table_problems import REAL, SHAPES, SMALL, available, judge


def run() -> pd.DataFrame:
    return pd.concat(map(judge, available(REAL + SHAPES + SMALL)))
