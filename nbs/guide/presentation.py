"""Benchmark results as tables for people to read. The benchmark pages import it."""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

RESULTS = Path(__file__).parents[2] / "benchmarks" / "results"
HEADINGS = {
    "half_width": "half-width",
    "width_ratio": "width over baseline",
    "rmse": "RMSE",
    "even_rmse": "even RMSE",
    "peak_mb": "peak MB",
    "cpu_seconds": "CPU seconds",
}


def results(suite: str, folder: Path = RESULTS) -> pd.DataFrame:
    """A suite's results, with short names for the functionals."""
    frame = pd.read_csv(folder / f"{suite}.csv")
    if "functional" in frame:
        names = frame["functional"].str.replace(r", tail='upper'|\w+=", "", regex=True)
        frame["functional"] = names.str.replace(
            r"\d+\.\d{7,}", lambda number: f"{float(number[0]):g}", regex=True
        )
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


def caution(cases: pd.DataFrame) -> pd.Series:
    """Each half-width over its RMSE, unless the interval is open or the answer exact."""
    usable = cases["half_width"].between(0, math.inf, "neither") & (cases["rmse"] > 1e-12)
    return (cases["half_width"] / cases["rmse"]).where(usable)


def coverage_and_width(cases: pd.DataFrame) -> str:
    """The end of a sentence about some 95% intervals."""
    return (
        f"the 95% interval covers {cases['coverage'].mean():.1%} on average, and its half-width "
        f"is typically {caution(cases).median():.1f} times the RMSE"
    )


def plot_coverage(cases: pd.DataFrame, by: str) -> None:
    """A dot for each case's coverage and one for its width, in a row for each value of `by`."""
    rows, names = pd.factorize(cases[by])
    rows = rows + 0.08 * ((cases.groupby(by).cumcount().to_numpy() + 3) % 7 - 3)
    size = (8, 1.2 + 0.36 * len(names))
    _, (left, right) = plt.subplots(1, 2, figsize=size, sharey=True, layout="constrained")
    for ax, values, ideal in (left, cases["coverage"], 0.95), (right, caution(cases), 1.96):
        ax.plot(values, rows, "o", markersize=4, alpha=0.6)
        for row in range(1, len(names), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        ax.axvline(ideal, color="k", linestyle="--", linewidth=1)
    left.set(xlabel="coverage of the 95% interval", yticks=range(len(names)), yticklabels=names)
    left.set_ylim(len(names) - 0.5, -0.5)
    right.set_xlabel("half-width / RMSE (1.96 is exact)")
    log_axis(right)


def log_axis(ax: plt.Axes) -> None:
    """Put x on a log scale, with ticks that are plain numbers."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    steps = [1, 2, 3, 5] if high < 20 * low else [1, 3] if high < 1000 * low else [1]
    ticks = [t for t in np.outer(10.0 ** np.arange(-3, 10), steps).flat if low <= t <= high]
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.minorticks_off()


def plot_rows(table: pd.DataFrame, label: str, line: float | None = None) -> plt.Axes:
    """A row of marks for each row of a table, with a kind of mark for each column."""
    figure, ax = plt.subplots(figsize=(8, 1.3 + 0.3 * len(table)), layout="constrained")
    for (name, column), marker in zip(table.items(), "oxs^", strict=False):
        ax.plot(column, range(len(table)), marker, label=name)
    if line is not None:
        ax.axvline(line, color="k", linestyle="--", linewidth=1)
    names = [", ".join(map(str, row)) if isinstance(row, tuple) else row for row in table.index]
    ax.set(xlabel=label, yticks=range(len(table)), yticklabels=names, ylim=(len(table) - 0.5, -0.5))
    ax.grid(axis="y", alpha=0.3)
    if table.shape[1] > 1:
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return ax


def search_results(suite: str) -> pd.DataFrame:
    """A random search, with the coverage of each problem's first runs."""
    search = results(suite)
    search["at last"] = search.get("coverage")
    search["coverage"] = 1 - search["misses"] / search["runs"]
    return search.assign(ratio=caution(search))


def search_verdict(search: pd.DataFrame) -> str:
    return (
        f"On {len(search)} random problems, {coverage_and_width(search)}. "
        f"It fails on {search['fails'].sum() or 'none'} of them."
    )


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
