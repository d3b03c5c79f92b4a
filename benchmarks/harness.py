"""What every suite and statistical test shares: seeds, Monte Carlo error, coverage, timing."""

import os
import time
import tracemalloc
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import stats

T = TypeVar("T")
ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
DATA = Path(os.environ.get("BANDIT_FUNCTIONALS_DATA", ROOT.parent / "shared" / "data"))
JOBS = int(os.environ.get("BENCH_JOBS", "-1"))
# A `chunk_size` that saves the overhead of many small calls. It changes only the random streams.
WHOLE_ROUNDS = 2**20

# confidence: the coverage that passes on 100 seeds, or else on 400, or else on 2,000 fresh ones
STANDARD = {0.95: (0.97, 0.93, 0.92), 0.99: (1.0, 0.975, 0.975)}


def repeat(
    trial: Callable[[int], T], case: str, runs: int, jobs: int = JOBS, done: int = 0
) -> list[T]:
    """Call `trial(seed)` on `runs` seeds that the name of the case fixes, so nobody picks them.

    The first `done` of them are skipped.
    """
    first = zlib.crc32(case.encode()) << 20
    results: list[T] = Parallel(jobs)(delayed(trial)(first + i) for i in range(done, runs))
    return results


def across(work: Callable[..., T], cases: Iterable[tuple[Any, ...]]) -> list[T]:
    """Call `work(*case)` for each case, on all the cores. List the slowest case first."""
    results: list[T] = Parallel(JOBS, batch_size=1)(delayed(work)(*case) for case in cases)
    return results


def peak_mb(work: Callable[[], object]) -> float:
    """The most memory that `work()` holds at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def measure(work: Callable[[], object], *, memory: bool) -> dict[str, float]:
    """The mean wall time of three calls of `work`, and with `memory` the peak of a fourth."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    peak = peak_mb(work) if memory else np.nan
    return {"seconds": np.mean(seconds), "seconds_se": stats.sem(seconds), "peak_mb": peak}


def rmse(errors: ArrayLike) -> tuple[float, float]:
    """Root mean squared error, and its Monte Carlo standard error."""
    squares = np.square(errors)
    root = float(np.sqrt(squares.mean()))
    return root, float(stats.sem(squares) / (2 * root)) if root else 0.0


def coverage(
    trial: Callable[[int], Any],
    truth: float,
    case: str,
    confidence: float = 0.95,
    jobs: int = JOBS,
) -> dict[str, Any]:
    """Judge one case by the coverage standard. `trial(seed)` returns an `Estimate`."""

    def brief(seed: int) -> tuple[float, float, float, float]:
        result = trial(seed)
        return result.value, result.low, result.high, getattr(result, "pulls", np.nan)

    found: list[tuple[float, ...]] = []
    for runs, needed in zip((100, 400, 2000), STANDARD[confidence], strict=True):
        found = found if runs == 400 else []
        found += repeat(brief, f"{case}/{max(runs, 400)}", runs, jobs, len(found))
        value, low, high, pulls = np.transpose(found)
        covered = float(np.mean((low <= truth) & (truth <= high)))
        if covered >= needed or (runs == 400 and covered < needed - 0.06):
            break
    error, error_se = rmse(value - truth)
    return {
        "runs": runs,
        "coverage": covered,
        "coverage_se": np.sqrt(covered * (1 - covered) / runs),
        "meets_standard": covered >= needed,
        "half_width": np.median(high - low) / 2,
        "rmse": error,
        "rmse_se": error_se,
        "pulls": pulls.mean(),
    }


def most_misses(runs: int, miss_rate: float = 0.05) -> int:
    """The misses that a method with this miss rate exceeds in under one test run in a thousand."""
    return int(stats.binom.isf(1e-3, runs, miss_rate))
