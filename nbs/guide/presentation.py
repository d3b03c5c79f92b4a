"""Benchmark results as tables for people to read. The benchmark pages import it."""

import math
from pathlib import Path

import pandas as pd
from IPython.display import Markdown

RESULTS = Path(__file__).parents[2] / "benchmarks" / "results"
HEADINGS = {
    "half_width": "half-width",
    "width_ratio": "width over baseline",
    "rmse": "RMSE",
    "peak_mb": "peak MB",
    "cpu_seconds": "CPU seconds",
}


def results(suite: str, folder: Path = RESULTS) -> pd.DataFrame:
    """A suite's results, with short names for the functionals."""
    frame = pd.read_csv(folder / f"{suite}.csv")
    if "functional" in frame:
        frame["functional"] = frame["functional"].replace(r", tail='upper'|\w+=", "", regex=True)
    return frame


def with_baseline(suite: str, key: list[str]) -> pd.DataFrame:
    """A suite's results, with each half-width over that of the last release."""
    now, then = results(suite), results(suite, RESULTS.with_name("baseline"))
    key = key + ["target"] * ("target" in now)
    before = now[key].merge(then, "left", key)["half_width"]
    return now.assign(width_ratio=now["half_width"] / before)


def figures(column: pd.Series, errors: pd.Series | None) -> pd.Series:
    """Numbers with the decimals that give a typical one three digits, or none if all are whole."""
    sizes = column.abs()[lambda size: size.between(0, math.inf, inclusive="neither")]
    whole = errors is None and (sizes % 1 == 0).all()
    decimals = 0 if whole or sizes.empty else 2 - math.floor(math.log10(0.999 * sizes.median()))
    text = f"{{:,.{max(decimals, 0)}f}}".format
    shown = column.map(text) if errors is None else column.map(text) + " ± " + errors.map(text)
    return shown.where(column.notna(), "")


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """Round the numbers, write `x` and `x_se` as one column, and spell out the headings."""
    columns = {}
    for name, column in frame.items():
        if str(name).endswith("_se") and str(name).removesuffix("_se") in frame:
            continue
        heading = HEADINGS.get(str(name), str(name).replace("_", " "))
        if pd.api.types.is_bool_dtype(column):
            columns[heading] = column.map({True: "yes", False: "no"})
        elif pd.api.types.is_numeric_dtype(column):
            columns[heading] = figures(column, frame.get(f"{name}_se"))
        else:
            columns[heading] = column.fillna("")
    return pd.DataFrame(columns)


def summary(*findings: str) -> Markdown:
    """The list with which a benchmark page opens."""
    return Markdown("\n".join(f"- {finding}" for finding in findings))


def search_results(suite: str) -> pd.DataFrame:
    """A random search, with the coverage of each problem's first runs. Prints its verdict."""
    search = results(suite)
    search["at last"] = search.get("coverage")
    search["coverage"] = 1 - search["misses"] / search["runs"]
    usable = search["half_width"].between(0, math.inf, "neither") & (search["rmse"] > 0)
    search["ratio"] = (search["half_width"] / search["rmse"]).where(usable)
    print(f"{len(search)} problems cover {search['coverage'].mean():.1%} on average.")
    print(f"{search['suspect'].sum()} are suspect, and {search['fails'].sum()} fail.")
    return search


def search_summary(search: pd.DataFrame, by: str) -> pd.DataFrame:
    """A row for each kind of problem."""
    columns = {
        "problems": ("fails", "size"),
        "coverage": ("coverage", "mean"),
        "coverage_se": ("coverage", "sem"),
        "median half-width over RMSE": ("ratio", "median"),
        "fail": ("fails", "sum"),
    }
    return readable(search.groupby(by).agg(**columns))
