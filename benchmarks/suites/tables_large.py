"""`analyze` on tables of 20,000 to a million arms."""

import pandas as pd

from benchmarks.table_problems import LARGE, MEDIUM, judge


def run() -> pd.DataFrame:
    return pd.concat(map(judge, MEDIUM + LARGE))
