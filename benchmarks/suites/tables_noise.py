"""Coverage, width and error of `analyze` when the noise is unequal, skewed or tied to the mean."""

import pandas as pd

from benchmarks.table_problems import NOISES, judge


def run() -> pd.DataFrame:
    return pd.concat(map(judge, NOISES))
