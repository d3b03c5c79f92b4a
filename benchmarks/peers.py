"""The known methods, each tuned with the truth.

Every peer averages one score over independent arms, so its mean squared error at any budget is
bias^2 + variance x pulls an arm / budget. We measure those three numbers for each setting on one
large sample of arms. A quantile's error is the error of the share below the true quantile, divided
by the true density; a range mean is scored with its true cut points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from bandit_functionals.core.summaries import Summary
from benchmarks.problems import Problem

DEPTHS = sorted({int(base * 2**k) for base in (1, 1.5) for k in range(13)})
BARRIERS = 2 ** np.arange(0, 6.1, 0.25)


@dataclass(frozen=True)
class Peer:
    """A method's settings, from shallow to deep."""

    bias: Floats
    bias_se: Floats
    variance: Floats
    pulls: Floats

    @property
    def charged(self) -> Floats:
        """The squared bias of each setting or any deeper one, so that a chance zero cannot win.

        The square is corrected for the Monte Carlo error of the bias.
        """
        squared = np.maximum(self.bias**2 - self.bias_se**2, 0)
        return np.maximum.accumulate(squared[::-1])[::-1]

    def rmse(self, budget: float) -> tuple[float, float]:
        """The error of the best setting, and its Monte Carlo standard error."""
        errors = np.sqrt(self.charged + self.variance * self.pulls / budget)
        best = np.argmin(errors)
        se = np.hypot(self.bias[best], self.bias_se[best]) * self.bias_se[best] / errors[best]
        return float(errors[best]), float(se)

    def pulls_for(self, rmse: float) -> float:
        """The budget at which the best setting has this error; infinite if none gets there."""
        room = rmse**2 - self.charged
        return float(
            np.min((self.variance * self.pulls)[room > 0] / room[room > 0], initial=np.inf)
        )


def _score(problem: Problem, functional: Any) -> tuple[Callable[[Floats], Floats], list[float]]:
    """The score whose mean moves as the functional does, and the points where it breaks."""
    if not isinstance(functional, bf.Ranks):
        return functional.payoff, list(functional.jumps)
    ((low, high),) = functional.ranges
    cuts = [
        problem.truth(bf.Quantile(level)) if 0 < level < 1 else np.inf * (level - 0.5)
        for level in (low, high)
    ]
    if low < high:
        return lambda x: np.clip(x, *cuts) / (high - low), [c for c in cuts if np.isfinite(c)]
    step = 0.1 * min(low, 1 - low)
    ends = [problem.truth(bf.Quantile(low + sign * step)) for sign in (-1, 1)]
    return lambda x: (x > cuts[0]) * (ends[1] - ends[0]) / (2 * step), cuts[:1]


def _sample_arms(
    problem: Problem, points: list[float], size: int, rng: Generator
) -> tuple[Any, Floats]:
    """About `size` arms and their weights, with those near `points` over-represented."""
    arms = problem.bandit.new_arms(20 * size, rng)
    means = problem.means(arms)
    ranks = np.argsort(np.argsort(means)) / len(means)
    chance = np.zeros(len(means))
    for point in points:
        level = np.mean(means <= point)
        chance += (np.abs(ranks - level) + 0.3 * min(level, 1 - level)) ** -1
    chance = np.minimum(chance * size / chance.sum(), 1)
    kept = rng.random(len(means)) < chance
    return arms[kept], 1 / chance[kept] / np.sum(1 / chance[kept])


def _pull(problem: Problem, arms: Any, count: int, rng: Generator) -> Summary:
    seen = Summary.empty(len(arms))
    size = len(arms) if problem.bandit.closed_form else max(1, 2**16 // count)
    for start in range(0, len(arms), size):
        some = arms[start : start + size]
        seen.put(
            slice(start, start + size), problem.bandit.sample(some, np.full(len(some), count), rng)
        )
    return seen


def _sequential(
    problem: Problem, arms: Any, sd: Floats, threshold: float, rng: Generator
) -> tuple[Floats, Floats]:
    """For each barrier and arm: the side on which the sum of pulls left, and after how many."""
    side, pulls = np.zeros((2, len(BARRIERS), len(arms)), np.float32)
    passed, total = np.zeros(len(arms), int), np.zeros(len(arms))
    active, count = np.arange(len(arms)), 0
    while active.size:
        count += 1
        total[active] += problem.bandit.pull(arms[active], rng) - threshold
        crossing = active
        while crossing.size:
            crossing = crossing[
                np.abs(total[crossing]) >= BARRIERS[passed[crossing]] * sd[crossing]
            ]
            side[passed[crossing], crossing] = np.sign(total[crossing])
            pulls[passed[crossing], crossing] = count
            passed[crossing] += 1
            crossing = crossing[passed[crossing] < len(BARRIERS)]
        active = active[passed[active] < len(BARRIERS)]
    return side, pulls


def _multilevel(
    score: Callable[[Floats], Floats],
    threshold: float,
    means: Floats,
    sd: Floats,
    weights: Floats,
    rng: Generator,
) -> Peer:
    """Giles and Haji-Ali's adaptive multilevel method, with each arm's averages taken as normal.

    Level l gives an arm from `least` 2^l to `least` 4^l pulls, the more the nearer it looks to the
    threshold. Its term is the mean score of blocks of that size, less the same for the level below.
    """

    def averages(pulls: Floats, rows: Any = slice(None)) -> Floats:
        return means[rows] + sd[rows] * rng.standard_normal(np.shape(pulls)) / np.sqrt(pulls)

    def adapt(least: int, level: int) -> tuple[Floats, Floats]:
        """Each arm's pulls, and those spent on choosing them; r = 1.5 and C = 3."""
        most, pulls, spent = least * 4**level, np.full(len(means), least * 2.0**level), 0 * means
        going = np.ones(len(means), bool)
        while going.any():
            pulls[going & (2 * pulls >= most)] = most
            going &= pulls < most
            spent += going * pulls
            gap = np.abs(averages(pulls) - threshold) / np.maximum(sd, 1e-300)
            going &= pulls * (most**0.5 * gap / 3) ** 1.5 < most
            pulls *= 1 + going
        return pulls, spent

    settings = []
    for least in (1, 4, 16):
        alone, steps, biases = [], [], []
        for level in range(7 - least.bit_length() // 2):
            fine, spent = adapt(least, level)
            scores = score(averages(fine)).astype(float)
            errors = scores - score(means)
            variance = (scores - scores @ weights) ** 2 @ weights
            alone.append(np.sqrt(variance * ((fine + spent) @ weights)))
            biases.append((errors @ weights, np.linalg.norm((errors - errors @ weights) * weights)))
            rough, more = adapt(least, max(level - 1, 0))
            small, large, term = np.minimum(fine, rough), np.maximum(fine, rough), 0 * means
            for ratio in np.unique(large / small):
                rows = np.flatnonzero(large == ratio * small)
                blocks = averages(np.tile(small[rows], (int(ratio), 1)), rows)
                term[rows] = score(blocks.mean(axis=0)) - score(blocks).mean(axis=0)
            steps.append(np.sqrt((term**2 @ weights) * ((large + spent + more) @ weights)))
            effort = min(alone[k] + sum(steps[k + 1 :]) for k in range(level + 1))
            settings.append((least * 4**level, *biases[-1], effort**2))
    _, bias, bias_se, variance = np.array(sorted(settings)).T
    return Peer(bias, bias_se, variance, np.ones(len(bias)))


def regression(problem: Problem, functional: Any, rng: Generator, size: int = 400_000) -> Peer:
    """Least squares on one pull an arm (Broadie, Du and Moallemi), whose arms are the features.

    The settings are polynomials of rising degree: in each feature, and in the best straight line
    through them, with or without the products of pairs. Applying the fit to new arms is free.
    """
    arms = problem.bandit.new_arms(size, rng)
    x, means, y = arms.reshape(size, -1), problem.means(arms), problem.bandit.pull(arms, rng)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    index = x @ np.linalg.lstsq(x, means - means.mean())[0]
    first, second = np.triu_indices(x.shape[1], 1)

    def powers(z: Floats, degree: int) -> Floats:
        return np.polynomial.hermite_e.hermevander(z, degree)[..., 1:].reshape(size, -1)

    bases: list[Callable[[], list[Floats]]] = [lambda d=d: [powers(x, d)] for d in range(1, 9)]
    if x.shape[1] > 1:
        bent = powers(index / index.std(), 4)[:, 1:]
        bases = [
            lambda: [x],
            lambda: [x, bent[:, :1]],
            lambda: [x, bent],
            lambda: [powers(x, 2), bent],
            lambda: [powers(x, 2), x[:, first] * x[:, second]],
            lambda: [powers(x, 4), x[:, first] * x[:, second], bent[:, 1:]],
        ]
    ((low, high),) = functional.ranges
    margin = 0.1 * min(low, 1 - low) * (low == high)
    settings = []
    for basis in bases:
        columns = np.column_stack([np.ones(size), *basis()])
        inverse = np.linalg.pinv(columns.T @ columns / size, hermitian=True)
        fitted = columns @ (inverse @ (means @ columns / size))
        near = np.argsort(fitted)[round((low - margin) * size) : round((high + margin) * size)]
        influence = columns @ (inverse @ columns[near].mean(axis=0)) * (y - fitted)
        bias_se = np.std((fitted - means)[near]) / np.sqrt(len(near))
        settings.append((functional.of(fitted) - functional.of(means), bias_se, influence.var()))
    bias, bias_se, variance = np.array(settings).T
    return Peer(bias, bias_se, variance, np.ones(len(bias)))


def measure(problem: Problem, functional: bf.Functional, rng: Generator) -> dict[str, Peer]:
    """Uniform sampling, the jackknife and, but for a range mean, the two adaptive methods."""
    score, points = _score(problem, functional)
    is_range = isinstance(functional, bf.Ranks) and functional.width > 0
    size = 300_000 if problem.bandit.closed_form else 60_000
    arms, weights = _sample_arms(problem, points, size * (2 if is_range else 1), rng)
    exact = score(problem.means(arms))

    def peer(scores: Any, pulls: Any) -> Peer:
        errors = np.asarray(scores, dtype=float) - exact
        bias = errors @ weights
        bias_se = np.sqrt((errors - bias[:, None]) ** 2 @ weights**2)
        variance = (errors + exact - (bias + exact @ weights)[:, None]) ** 2 @ weights
        return Peer(bias, bias_se, variance, np.asarray(pulls, dtype=float))

    seen, means = Summary.empty(len(arms)), {}
    for more, depth in zip(np.diff(DEPTHS, prepend=0), DEPTHS, strict=True):
        seen += _pull(problem, arms, int(more), rng)
        means[depth] = seen.mean
    even = [m for m in DEPTHS if m % 2 == 0]
    halves = {m: score(means[m // 2]) + score(2 * means[m] - means[m // 2]) for m in even}
    peers = {
        "uniform": peer([score(means[m]) for m in DEPTHS], DEPTHS),
        "jackknife": peer([2 * score(means[m]) - halves[m] / 2 for m in even], even),
    }
    if not is_range:
        side, pulls = _sequential(problem, arms, np.sqrt(seen.variance), points[0], rng)
        peers["sequential"] = peer(score(points[0] + side), pulls @ weights)
        truths, sd = problem.means(arms), np.sqrt(seen.variance)
        peers["multilevel"] = _multilevel(score, points[0], truths, sd, weights, rng)
    return peers
