"""Books of digital options on twelve correlated stocks, whose losses are known in closed form.

A scenario is the twelve independent shocks of the next week. A path carries the stocks on from
there to expiry. Each option pays its notional if a geometric basket of the stocks ends above its
strike, so its value in a scenario is a normal probability.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.special import ndtr, ndtri

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats

FACTORS, WEEK, REST, LEVEL = 12, 1 / 52, 1 / 12, 0.99
VOLATILITIES = np.linspace(0.15, 0.45, FACTORS)
LOADINGS = VOLATILITIES[:, None] * np.linalg.cholesky(0.3 + 0.7 * np.eye(FACTORS))
SHIFT = float(ndtri(LEVEL))


@dataclass(frozen=True, eq=False)
class Book:
    baskets: Floats  # options x stocks: the power of each stock in the option's basket
    strikes: Floats  # in standard deviations of the basket's log at expiry
    sold: Floats  # the notional of each; negative if it is held

    @cached_property
    def directions(self) -> Floats:
        """Shocks x options: the standard normal variable that each option depends on."""
        exposures = self.baskets @ LOADINGS
        return np.asarray(exposures.T / np.linalg.norm(exposures, axis=1))

    @cached_property
    def worst(self) -> Floats:
        """The direction of the shocks in which the loss first rises fastest."""
        slope = self.directions @ (self.sold * stats.norm.pdf(self.strikes))
        return np.asarray(slope / np.linalg.norm(slope))

    def _in_the_money(self, scenarios: Floats) -> Floats:
        ahead = WEEK**0.5 * scenarios @ self.directions - (WEEK + REST) ** 0.5 * self.strikes
        return np.asarray(ahead / REST**0.5)

    def loss(self, scenarios: Floats) -> Floats:
        return np.asarray((ndtr(self._in_the_money(scenarios)) - ndtr(-self.strikes)) @ self.sold)

    def paths(self, scenarios: Floats, shocks: Floats) -> Floats:
        paid = self._in_the_money(scenarios) + shocks @ self.directions > 0
        return np.asarray((paid - ndtr(-self.strikes)) @ self.sold)

    def pull(self, scenarios: Floats, rng: Generator) -> Floats:
        return self.paths(scenarios, rng.standard_normal(scenarios.shape))

    def antithetic(self, scenario: Floats, n: int, rng: Generator) -> tuple[float, float]:
        shocks = rng.standard_normal((n // 2, FACTORS))
        losses = self.paths(scenario, np.vstack([shocks, -shocks]))
        return losses.mean(), losses.var(ddof=1)

    def draw(self, n: int, rng: Generator) -> Floats:
        return rng.standard_normal((n, FACTORS))

    def draw_stressed(self, n: int, rng: Generator) -> Floats:
        return self.draw(n, rng) + SHIFT * self.worst

    def ratio(self, scenarios: Floats) -> Floats:
        return np.asarray(np.exp(SHIFT**2 / 2 - SHIFT * scenarios @ self.worst))

    def bandit(self, pull: Any = None, stressed: bool = False) -> bf.Bandit:
        if stressed:
            return bf.Bandit(self.draw_stressed, pull or self.pull, weights=self.ratio)
        return bf.Bandit(self.draw, pull or self.pull)

    @cached_property
    def _census(self) -> tuple[Floats, Floats]:
        """Losses and their chances, from a quadrature of a million points."""
        points = stats.qmc.Sobol(FACTORS, seed=0).random_base2(20) + 2.0**-31
        axes = np.linalg.qr(np.column_stack([self.worst, np.eye(FACTORS)]))[0]
        scenarios = ndtri(points) @ axes.T + SHIFT * self.worst
        losses, chances = self.loss(scenarios), self.ratio(scenarios) / len(points)
        # All that matters of the bulk is that it holds the rest of the chance.
        tail = losses > np.quantile(losses, 0.2)
        return np.append(losses[tail], losses.min()), np.append(
            chances[tail], 1 - chances[tail].sum()
        )

    @cache  # noqa: B019
    def truth(self, functional: bf.Functional) -> float:
        """The value at risk or the expected shortfall."""
        return functional.of(*self._census)


# Sold calls on one index: the loss rises with it, so its VaR is the loss at SHIFT * worst.
INDEX = Book(np.ones((6, FACTORS)), np.linspace(-0.5, 2, 6), np.linspace(1, 3, 6))
# An option on each stock, four of them held, and on three sectors of four stocks.
STOCKS = Book(
    np.vstack([np.eye(FACTORS), np.eye(3).repeat(4, axis=1)]),
    np.append(np.tile([-0.5, 0, 0.5, 1.5], 3), [0.5, 1, 2]),
    np.append(np.tile([1, 1, -1], 4) * np.linspace(0.5, 1.5, FACTORS), [2, 2, 3]),
)
