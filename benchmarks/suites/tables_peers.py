"""`analyze` beside the naive answer, the NPMLE, and R's deconvolveR and ashr."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.core.functionals import Functional
from bandit_functionals.core.tables import Table
from bandit_functionals.intervals.families import AnyShape
from bandit_functionals.model.choice import candidates
from benchmarks.harness import ROOT, across, repeat, rmse
from benchmarks.table_problems import REAL, SHAPES, Problem, available, describe

RUNS = 25
R_HOME = ROOT / ".tools" / "r"
Answer = tuple[float, float, float]  # value, low, high; NaN where a method has no interval


def find_r() -> Path | None:
    """Rscript with both packages, installed from conda-forge if need be."""
    rscript = R_HOME / "bin" / "Rscript"
    if not rscript.exists() and shutil.which("micromamba"):
        install = ["create", "-qy", "-p", R_HOME, "-c", "conda-forge", "r-ashr", "r-deconvolver"]
        subprocess.run(["micromamba", *install], check=False)
    if rscript.exists():
        return rscript
    print("could not install R, which needs micromamba; leaving out deconvolveR and ashr")
    return None


def fit_in_r(rscript: Path, tables: list[Table], script: str = "table_peers.R") -> pd.DataFrame:
    """What the script makes of each table; by default, both packages' fitted distributions."""
    frames = []
    for number, table in enumerate(tables):
        se = table.se
        if se is None:
            se = np.sqrt(np.mean(table.summary.variance) / table.count)
        coins = table.tally is not None and table.summary.boolean
        counts = {"successes": table.tally[:, 1], "trials": table.count} if coins else {}
        frames.append(pd.DataFrame({"run": number, "mean": table.mean, "se": se, **counts}))
    with tempfile.TemporaryDirectory() as folder:
        given, fits = Path(folder, "tables.csv"), Path(folder, "fits.csv")
        columns = ["run", "mean", "se", "successes", "trials"]
        pd.concat(frames).reindex(columns=columns).to_csv(given, index=False)
        subprocess.run([rscript, ROOT / "benchmarks" / script, given, fits], check=True)
        return pd.read_csv(fits)


def from_r(fit: pd.DataFrame, functional: Functional) -> Answer:
    """The functional of a fitted distribution, and of the two edges of its 95% band."""
    value = functional.of(fit["x"], fit["mass"])
    if fit["cdf_se"].isna().all():
        return value, np.nan, np.nan
    edges = fit["mass"].cumsum().to_numpy() + np.outer([-1.96, 1.96], fit["cdf_se"].fillna(0))
    edges[:, -1] = 1
    masses = np.diff(np.maximum.accumulate(edges.clip(0, 1), axis=1), prepend=0)
    low, high = sorted(functional.of(fit["x"], mass) for mass in masses)
    return value, low, high


def npmle(table: Table) -> tuple[Floats, Floats]:
    """The maximum-likelihood masses on the grid and with the noise law that `analyze` uses."""
    model, none = candidates(table)[-1][0], np.zeros(0)
    return model.grid.points, AnyShape((none, none), model.count).best(model.likelihood, None).mass


def naive(table: Table, functional: Functional) -> Answer:
    """The functional of the averages, with a percentile bootstrap."""
    resampled = np.random.default_rng(0).choice(table.mean, (199, len(table)))
    low, high = np.quantile([functional.of(row) for row in resampled], [0.025, 0.975])
    return functional.of(table.mean), low, high


def answers(
    table: Table, functionals: tuple[Functional, ...], fits: pd.DataFrame
) -> Iterator[tuple[int, str, float, float, float]]:
    fit, grid = bf.analyze(table), npmle(table)
    for at, functional in enumerate(functionals):
        ours = fit.finding(functional)
        yield at, "analyze", ours.value, ours.low, ours.high
        yield at, "naive", *naive(table, functional)
        yield at, "NPMLE", functional.of(*grid), np.nan, np.nan
        for method, rows in fits.groupby("method"):
            yield at, str(method), *from_r(rows, functional)


def compare(rscript: Path | None, problem: Problem) -> list[dict[str, object]]:
    """A row for each question and method."""
    rows = []
    tables = repeat(problem.table, f"{problem.name}/peers", RUNS, jobs=1)
    fits = fit_in_r(rscript, tables) if rscript else pd.DataFrame(columns=["run", "method"])
    found = pd.DataFrame(
        [
            answer
            for number, table in enumerate(tables)
            for answer in answers(table, problem.functionals, fits[fits["run"] == number])
        ],
        columns=["at", "method", "value", "low", "high"],
    )
    for (at, method), part in found.groupby(["at", "method"]):
        value, low, high = (part[["value", "low", "high"]] - problem.truths[at]).to_numpy().T
        covered = np.nan if np.isnan(low).all() else np.mean((low <= 0) & (high >= 0))
        rows.append(
            describe(problem, at)
            | {"method": method, "runs": RUNS}
            | dict(zip(("rmse", "rmse_se"), rmse(value), strict=True))
            | {"coverage": covered, "coverage_se": np.sqrt(covered * (1 - covered) / RUNS)}
            | {"half_width": np.median(high - low) / 2}
        )
    return rows


def run() -> pd.DataFrame:
    rscript = find_r()
    found = across(compare, [(rscript, problem) for problem in available(REAL + SHAPES)])
    return pd.DataFrame(row for rows in found for row in rows)
