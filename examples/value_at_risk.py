"""The 99% value at risk of a put option, by nested simulation.

An arm is a scenario for the stock price a week from now. Its hidden mean is the option's loss in
that scenario, and a pull is one simulated path from there to expiry. The problem follows Broadie,
Du and Moallemi (2011). Black and Scholes give the true loss, so the answer can be checked.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

import bandit_functionals as bf

Floats = NDArray[np.float64]
SPOT, STRIKE, VOLATILITY, DRIFT, RATE = 100, 95, 0.2, 0.08, 0.03
WEEK, EXPIRY = 1 / 52, 0.25
LEVEL, BUDGET = 0.99, 4_000_000


def grow(price: Floats | float, rate: float, years: float, shock: Floats) -> Floats:
    return price * np.exp((rate - VOLATILITY**2 / 2) * years + VOLATILITY * years**0.5 * shock)


def black_scholes(price: Floats | float, years: float) -> Floats:
    spread = VOLATILITY * years**0.5
    d = (np.log(price / STRIKE) + RATE * years) / spread - spread / 2
    return STRIKE * np.exp(-RATE * years) * ndtr(-d) - price * ndtr(-d - spread)


PAID = black_scholes(SPOT, EXPIRY)


def draw(n: int, rng: Generator) -> Floats:
    return grow(SPOT, DRIFT, WEEK, rng.standard_normal(n))


def pull(prices: Floats, rng: Generator) -> Floats:
    final = grow(prices, RATE, EXPIRY - WEEK, rng.standard_normal(len(prices)))
    return PAID - np.exp(-RATE * (EXPIRY - WEEK)) * np.maximum(STRIKE - final, 0)


def quantile_of_averages(pulls_each: int, rng: Generator) -> float:
    prices = np.repeat(draw(BUDGET // pulls_each, rng), pulls_each)
    return bf.Quantile(LEVEL).of(pull(prices, rng).reshape(-1, pulls_each).mean(axis=1))


if __name__ == "__main__":
    result = bf.estimate(bf.Bandit(draw, pull), bf.Quantile(LEVEL), budget=BUDGET, rng=0)
    # The loss rises with the stock price, so its quantile is the loss at the price's quantile.
    truth = PAID - black_scholes(grow(SPOT, DRIFT, WEEK, ndtri(LEVEL)), EXPIRY - WEEK)
    answers = {"closed-form truth": truth, "bandit-functionals": result.value}
    for pulls_each in (20, 200, 2000):
        name = f"averaging {BUDGET // pulls_each:,} scenarios x {pulls_each:,}"
        answers[name] = quantile_of_averages(pulls_each, np.random.default_rng(0))
    print(result, f"\n\n99% value at risk, from {BUDGET:,} pulls each:")
    for name, value in answers.items():
        print(f"  {name:<36}{value:.4f}   error {value - truth:+.4f}")
