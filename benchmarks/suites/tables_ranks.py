"""`analyze` for CVaR and trimmed means, and with the items themselves as the target."""

import pandas as pd

from benchmarks.table_problems import ITEMS, RANKS, judge


def run() -> pd.DataFrame:
    return pd.concat(map(judge, RANKS + ITEMS))
