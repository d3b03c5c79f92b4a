"""Real pools and questions about them, and the pulls that reach an interval of a given width."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.core.functionals import Functional, Payoff, Ranks, is_mean
from benchmarks import datasets
from benchmarks.harness import WHOLE_ROUNDS, repeat


class RealPool(NamedTuple):
    """A table to replay, and six questions: two shares, two quantiles and two range means."""

    data: str
    name: str
    thresholds: tuple[float, float]
    levels: tuple[float, float]
    tail: Functional
    held_out: bool = True
    features: Floats | None = None

    @property
    def table(self) -> bf.Table:
        if self.data == "captions":
            return datasets.captions(int(self.name))
        table = (datasets.math500 if self.data == "MATH-500" else datasets.cruxeval)(self.name)
        return table if self.features is None else table.with_features(self.features)

    @property
    def questions(self) -> list[Functional]:
        shares = map(bf.ShareBelow, self.thresholds)
        return [*shares, *map(bf.Quantile, self.levels), self.tail, bf.TrimmedMean(0.25)]

    def trial(self, functional: Functional, depth: float, seed: int) -> bf.Finding:
        """Our run, with a budget of `depth` pulls an item."""
        pool, budget = bf.ReplayBandit(self.table, "items"), round(depth * len(self.table))
        return bf.estimate(pool, functional, budget=budget, rng=seed, chunk_size=WHOLE_ROUNDS)

    def analysed(self, functional: Functional, depth: float, seed: int) -> bf.Finding:
        """The answer from `depth` pulls of every item."""
        return self._equal(int(depth), seed).finding(functional)

    def _equal(self, depth: int, seed: int) -> Any:
        return bf.analyze(bf.ReplayBandit(self.table).record(None, depth, seed), "items")

    def equal_widths(self, depth: int, runs: int) -> Floats:
        """For each run (rows) and question, the width from `depth` pulls of every item."""

        def trial(seed: int) -> list[float]:
            fit = self._equal(depth, seed)
            return [each.high - each.low for each in map(fit.finding, self.questions)]

        return np.array(repeat(trial, f"{self.name}/equal/{depth}", runs, jobs=1))


# No question has an answer at a bound. CRUXEval's rates are tenths, so its thresholds lie between.
WORST, BEST = bf.CVaR(0.75, "lower"), bf.CVaR(0.9)
POOLS = [
    RealPool("MATH-500", "llama-3.1-8B-instruct", (0.1, 0.5), (0.25, 0.75), WORST, held_out=False),
    RealPool("MATH-500", "llama-3.2-1B-instruct", (0.25, 0.8), (0.5, 0.9), BEST),
    RealPool("MATH-500", "qwen2-7b-instruct", (0.25, 0.8), (0.25, 0.5), WORST),
    RealPool("MATH-500", "qwen3-8b", (0.5, 0.9), (0.1, 0.25), WORST),
    RealPool("captions", "651", (1.2, 1.4), (0.5, 0.9), BEST, held_out=False),
    RealPool("captions", "559", (1.15, 1.3), (0.75, 0.95), BEST),
    RealPool("CRUXEval", "input", (0.25, 0.75), (0.6, 0.7), bf.CVaR(0.65)),
]


def kind(functional: Functional) -> str:
    if is_mean(functional):
        return "mean"
    if isinstance(functional, Payoff):
        return "share"
    return "range mean" if isinstance(functional, Ranks) and functional.width else "quantile"


def judged(
    trial: Callable[[int], bf.Finding], truth: float, case: str, runs: int
) -> dict[str, Any]:
    """The coverage and the mean width of some runs."""
    found = repeat(trial, case, runs, jobs=1)
    value, low, high = np.transpose([(each.value, each.low, each.high) for each in found])
    return {
        "runs": runs,
        "coverage": np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high)),
        "width": np.mean(high - low),
        "width_se": stats.sem(high - low),
        "rmse": np.sqrt(np.mean((value - truth) ** 2)),
    }


def depth_for(width: float, depths: Sequence[float], widths: Floats) -> float:
    """The least depth at which a peer's `widths` fall to `width`, interpolated on log scales.

    It is held within the `depths` that were tried.
    """
    falling = np.log(np.maximum(np.minimum.accumulate(widths), 1e-12))
    return float(np.exp(np.interp(-np.log(max(width, 1e-12)), -falling, np.log(depths))))
