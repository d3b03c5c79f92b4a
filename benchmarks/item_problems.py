"""Real tables to replay item by item, and simulated crowds of raters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats, Ints
from benchmarks.datasets import batters, captions, math500


def replays() -> Iterator[tuple[str, bf.Table, int, int]]:
    """A name, the full table, and the arms and pulls of each replay."""
    yield "captions", captions(), 2000, 10
    yield "captions", captions(), 300, 30
    yield "MATH-500", math500(), 500, 4
    yield "MATH-500", math500(), 100, 16
    yield "batters", batters(), 1000, 100
    yield "batters", batters(), 200, 500


@dataclass(frozen=True)
class Crowd:
    """Raters with habits. An item's truth is what the honest ones would say on average."""

    name: str
    raters: int
    each: int  # ratings of an item
    items: int = 300
    kind: str = "scores"  # or "stars" or "votes"
    bias: float = 0.5  # standard deviations over the raters
    slope: float = 0.0
    uneven: float = 0.0  # of the log of the noise
    spammers: int = 0
    teams: int = 1  # which share no items

    def _habits(self, n: int, rng: Generator) -> Floats:
        bias, slope, noise = rng.standard_normal((3, n))
        return np.array([self.bias * bias, 1 + self.slope * slope, np.exp(self.uneven * noise)])

    def _expected(self, level: Floats) -> Floats:
        chance = 1 / (1 + np.exp(-level))
        return {"scores": level, "stars": 1 + 4 * chance, "votes": chance}[self.kind]

    def world(self, rng: Generator) -> tuple[Floats, "partial[Floats]"]:
        """The items' truths, and a function of (items, raters) that rates."""
        quality, habits = rng.standard_normal(self.items), self._habits(self.raters, rng)
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        levels = quality + np.outer(nodes, np.hypot(self.bias, self.slope * quality))
        truth = weights / weights.sum() @ self._expected(levels)
        return truth, partial(self._rate, quality, habits, rng)

    def _rate(
        self, quality: Floats, habits: Floats, rng: Generator, item: Ints, rater: Ints
    ) -> Floats:
        bias, slope, noise = habits[:, rater]
        looked_at = np.where(rater < self.spammers, rng.standard_normal(len(item)), quality[item])
        mean = self._expected(bias + slope * looked_at)
        if self.kind == "scores":
            return np.asarray(rng.normal(mean, 0.8 * noise))
        return (
            1.0 + rng.binomial(4, (mean - 1) / 4)
            if self.kind == "stars"
            else 1.0 * rng.binomial(1, mean)
        )

    def ratings(self, rng: Generator) -> tuple[Floats, pd.DataFrame]:
        """The truths, and one row a rating."""
        truth, rate = self.world(rng)
        item, size = np.arange(self.items).repeat(self.each), self.raters // self.teams
        seats = rng.random((self.items, size)).argsort()[:, : self.each].ravel()
        rater = item % self.teams * size + seats
        return truth, pd.DataFrame({"item": item, "rater": rater, "value": rate(item, rater)})


CROWDS = (
    Crowd("three rate everything", 3, 3),
    Crowd("eight rate everything", 8, 8, slope=0.2, uneven=0.3),
    Crowd("a small panel", 12, 4, kind="stars"),
    Crowd("uneven raters", 20, 5, slope=0.25, uneven=0.5),
    Crowd("three spammers", 20, 6, kind="stars", spammers=3),
    Crowd("separate teams", 15, 3, teams=5),
    Crowd("a large crowd", 400, 4),
    Crowd("raters all alike", 12, 4, kind="stars", bias=0),
    Crowd("votes", 15, 9, kind="votes", bias=0.8),
    Crowd("three votes", 30, 3, kind="votes"),
    Crowd("two star ratings", 10, 2, kind="stars"),
    Crowd("five vote on everything", 5, 5, kind="votes", bias=1),
    Crowd("few items", 6, 4, items=40),
)
