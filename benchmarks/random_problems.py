"""Whole problems drawn from a seed: a population, a noise, a size, a call and a functional."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats

POPULATIONS = ("smooth", "skewed", "lumps", "close ties", "gap", "piles at the bounds")
NOISES = ("0/1", "ratings", "counts", "zero-inflated", "spikes", "lognormal", "normal", "unequal")
CALLS = ("table", "table of items", "pool", "bandit")
CENSUS = 400_000  # the members of a population, from which arms are drawn with replacement
MOST_PULLS = 400_000
FEWEST_SPIKES = 10  # expected in a run; no method can allow for an event that it never sees


def census(kind: str, rng: Generator) -> Floats:
    """A population of this kind, on [0, 1]."""
    smooth = rng.beta(*rng.uniform(1.5, 8, 2), CENSUS)
    if kind == "skewed":
        skewed = rng.beta(rng.uniform(0.6, 2), rng.uniform(4, 12), CENSUS)
        return skewed if rng.random() < 0.6 else 1 - skewed
    if kind == "lumps":
        lumps = rng.choice(rng.uniform(0.1, 0.9, rng.integers(1, 3)).round(2), CENSUS)
        return np.where(rng.random(CENSUS) < rng.uniform(0.1, 0.8), lumps, smooth)
    if kind == "close ties":
        values = rng.uniform(0.1, 0.4) + np.cumsum(rng.uniform(0.02, 0.12, rng.integers(1, 6)))
        return rng.choice(values.round(2), CENSUS, p=rng.dirichlet(np.full(len(values), 2)))
    if kind == "gap":
        gap = rng.uniform(0.1, 0.4)
        return (1 - gap) * smooth + gap * (smooth > np.quantile(smooth, rng.uniform(0.2, 0.8)))
    if kind == "piles at the bounds":
        return rng.normal(rng.uniform(0.1, 0.9), rng.uniform(0.2, 0.7), CENSUS).clip(0, 1)
    return smooth


def lognormal(rng: Generator, sigma: float, n: int) -> Floats:
    """Factors of mean 1."""
    return rng.lognormal(-(sigma**2) / 2, sigma, n)


def noisy(
    kind: str, unit: Floats, pulls: int, rng: Generator
) -> tuple[Floats, Callable[[Any, Generator], Any]]:
    """The hidden means of a population on [0, 1] under this noise, and a pull of its members."""
    a, b = rng.random(2)
    positive = 1 + 10 ** (1.5 * a) * unit
    if kind == "0/1":
        return unit, lambda i, rng: rng.random(len(i)) < unit[i]
    if kind == "ratings":

        def rate(i: Any, rng: Generator) -> Floats:
            extreme = rng.random(len(i)) < 0.8 * a
            return 1.0 + np.where(extreme, 4 * rng.binomial(1, unit[i]), rng.binomial(4, unit[i]))

        return 1 + 4 * unit, rate
    if kind == "counts":
        rates = 10 ** (1.5 * a) * unit
        return rates, lambda i, rng: rng.poisson(rates[i])
    if kind == "zero-inflated":
        chance = 0.15 + 0.6 * b
        return (
            positive,
            lambda i, rng: (
                (rng.random(len(i)) < chance) * positive[i] / chance * lognormal(rng, 0.7, len(i))
            ),
        )
    if kind == "spikes":
        chance, size = max(0.005 * 10**b, FEWEST_SPIKES / pulls), 15 * positive.mean()
        return (
            positive + chance * size,
            lambda i, rng: (
                positive[i] * rng.gamma(10, 0.1, len(i)) + size * (rng.random(len(i)) < chance)
            ),
        )
    if kind == "lognormal":
        return positive, lambda i, rng: positive[i] * lognormal(rng, 0.3 + 0.8 * b, len(i))
    sd = 0.05 * 20**a * (lognormal(rng, 0.3 + 0.6 * b, CENSUS) if kind == "unequal" else 1)
    sd = np.broadcast_to(sd, CENSUS)
    return unit, lambda i, rng: rng.normal(unit[i], sd[i])


def question(means: Floats, n_arms: int, rng: Generator) -> bf.Functional:
    """A functional. A threshold is a member's mean, so it falls on a lump as often as arms do."""
    tail = max(0.05, 4 / n_arms)
    level, sign = round(rng.uniform(tail, 1 - tail), 2), rng.random() < 0.5
    threshold = float(np.quantile(means, level, method="lower"))
    share = (bf.ShareAbove if sign else bf.ShareBelow)(threshold)
    options = [bf.Quantile(level)] * 3 + [share] * 3 + [bf.Mean()]
    options += [bf.CVaR(max(level, 1 - level), "upper" if sign else "lower")] * 2
    options += [bf.TrimmedMean(round(min(level, 1 - level, 0.4), 2))]
    options += [bf.Maximum() if sign else bf.Minimum()]
    return options[rng.integers(len(options))]


@dataclass(frozen=True)
class Problem:
    """The problem that a name such as "search 1/17" stands for."""

    name: str

    @cached_property
    def parts(self) -> dict[str, Any]:
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        population, noise, call = (str(rng.choice(each)) for each in (POPULATIONS, NOISES, CALLS))
        n_arms = round(20 * 1000 ** rng.random())
        depth = round(2 * (min(200, MOST_PULLS / n_arms) / 2) ** rng.random())
        if call == "bandit":  # it chooses its own arms, and refuses a budget of a few pulls
            n_arms = max(n_arms, 1000 // depth)
        means, pull = noisy(noise, census(population, rng), n_arms * depth, rng)
        functional = question(means, n_arms, rng)
        named = {"population": population, "noise": noise, "call": call, "arms": n_arms}
        return named | {"depth": depth, "functional": functional, "means": means, "pull": pull}

    @cached_property
    def truth(self) -> float:
        """The members are in random order, so the first of them serve as the items."""
        parts = self.parts
        items = parts["arms"] if parts["call"] in ("table of items", "pool") else CENSUS
        return float(parts["functional"].of(parts["means"][:items]))

    def describe(self) -> dict[str, Any]:
        named = {key: self.parts[key] for key in ("population", "noise", "call", "arms", "depth")}
        return {"problem": self.name, **named, "functional": repr(self.parts["functional"])}

    def table(self, rng: Generator) -> bf.Table:
        n_arms, depth = self.parts["arms"], self.parts["depth"]
        drawn = self.parts["call"] == "table"
        arms = rng.integers(CENSUS, size=n_arms) if drawn else np.arange(n_arms)
        return bf.Table.from_values(self.parts["pull"](arms.repeat(depth), rng).reshape(-1, depth))

    def __call__(self, seed: int) -> bf.Finding:
        call, n_arms, functional, pull = (
            self.parts[key] for key in ("call", "arms", "functional", "pull")
        )
        if call.startswith("table"):
            target = "population" if call == "table" else "items"
            return bf.analyze(self.table(np.random.default_rng(seed)), target).finding(functional)
        source = (
            bf.Pool(np.arange(n_arms), pull)
            if call == "pool"
            else bf.Bandit(lambda n, rng: rng.integers(CENSUS, size=n), pull)
        )
        budget = n_arms * self.parts["depth"]
        return bf.estimate(source, functional, budget=budget, rng=seed, chunk_size=2**20)


class MomentProblem(Problem):
    """A problem that asks for pass@k or pass^k if the pulls pass or fail, or else the spread."""

    @cached_property
    def parts(self) -> dict[str, Any]:
        parts, rng = super().parts, np.random.default_rng(zlib.crc32(self.name.encode()) + 1)
        if rng.random() < 0.5:
            return parts | {"functional": bf.Spread()}
        means, pull = noisy("0/1", census(parts["population"], rng), 0, rng)
        k = max(round(parts["depth"] * 10 ** rng.uniform(-1, 0.7)), 2)
        functional = (bf.PassAtK if rng.random() < 0.5 else bf.PassAllK)(k)
        return parts | {"noise": "0/1", "means": means, "pull": pull, "functional": functional}


EFFECTS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "a few bad": lambda rng, n: ((rng.random(n) < 0.15) - 0.15) / -np.sqrt(0.15 * 0.85),
}


@dataclass(frozen=True)
class Clusters:
    """A way to draw arms in groups from a census, whose ranks are correlated within a group."""

    effect: str
    correlation: float
    sizes: tuple[int, ...]

    def _latent(self, effects: Floats, rng: Generator) -> Floats:
        own = rng.standard_normal(len(effects))
        return np.sqrt(self.correlation) * effects + np.sqrt(1 - self.correlation) * own

    @cached_property
    def _reference(self) -> Floats:
        rng = np.random.default_rng(0)
        return np.sort(self._latent(EFFECTS[self.effect](rng, CENSUS), rng))[1:]

    def draw(self, rng: Generator) -> tuple[Any, Any]:
        """Each arm's rank in the census, and its cluster."""
        cluster = np.arange(len(self.sizes)).repeat(self.sizes)
        latent = self._latent(EFFECTS[self.effect](rng, len(self.sizes))[cluster], rng)
        return self._reference.searchsorted(latent), cluster


class SampledProblem(Problem):
    """A table whose arms have clusters, weights, or both."""

    @cached_property
    def parts(self) -> dict[str, Any]:
        parts, rng = super().parts, np.random.default_rng(zlib.crc32(self.name.encode()) + 1)
        call = str(rng.choice(["clusters"] * 2 + ["weights", "weighted items", "both"]))
        order, n_arms = np.argsort(parts["means"], kind="stable"), max(parts["arms"], 60)
        weight = clusters = None
        if call in ("clusters", "both"):
            groups = round(20 * (n_arms / 40) ** (rng.random() ** 2))
            sizes = n_arms / groups * lognormal(rng, rng.choice([0, 0.7]), groups)
            effect, sizes = str(rng.choice(list(EFFECTS))), np.ceil(sizes).astype(int)
            clusters = Clusters(effect, rng.uniform(0.05, 0.95), tuple(sizes))
            n_arms = int(sizes.sum())
        if call != "clusters":
            lean = rng.choice([0, 1]) * rng.uniform(-3, 3) * order.argsort() / CENSUS
            weight = np.exp(lean) * lognormal(rng, rng.uniform(0.2, 1.2), CENSUS)
        drawn = {"order": order, "clusters": clusters, "weight": weight}
        return parts | drawn | {"call": call, "arms": n_arms}

    @cached_property
    def truth(self) -> float:
        parts = self.parts
        items = slice(parts["arms"] if parts["call"] == "weighted items" else None)
        weight = None if parts["weight"] is None else parts["weight"][items]
        return float(parts["functional"].of(parts["means"][items], weight))

    def __call__(self, seed: int) -> bf.Finding:
        parts, rng, cluster = self.parts, np.random.default_rng(seed), None
        items, depth = parts["call"] == "weighted items", parts["depth"]
        arms = np.arange(parts["arms"]) if items else rng.integers(CENSUS, size=parts["arms"])
        if parts["clusters"]:
            ranks, cluster = parts["clusters"].draw(rng)
            arms = parts["order"][ranks]
        table = bf.Table.from_values(parts["pull"](arms.repeat(depth), rng).reshape(-1, depth))
        table = table.sampled(cluster, None if parts["weight"] is None else parts["weight"][arms])
        return bf.analyze(table, "items" if items else "population").finding(parts["functional"])
