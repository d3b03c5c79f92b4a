"""`analyze` where many arms are identical, with questions at or beside that lump."""

import pandas as pd

from benchmarks.table_problems import LUMPS, judge


def run() -> pd.DataFrame:
    return pd.concat(map(judge, LUMPS))
