"""Two systems on the same arms: real pairs of models, and whole problems drawn from a seed."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats
from benchmarks.datasets import math500
from benchmarks.random_problems import (
    CENSUS,
    NOISES,
    POPULATIONS,
    Clusters,
    census,
    lognormal,
    noisy,
    question,
)

CHANGES = ("none", "shift", "drift", "a few break", "unrelated", "reversed")
CALLS = ("change", "change", "difference", "live")
MODELS = {
    "1B": "llama-3.2-1B-instruct",
    "8B": "llama-3.1-8B-instruct",
    "Qwen2": "qwen2-7b-instruct",
    "Qwen3": "qwen3-8b",
}
MOST_PULLS = 100_000  # of each system


def changed(kind: str, unit: Floats, rng: Generator) -> Floats:
    """The second system's hidden means, on [0, 1], given those of the first."""
    size = rng.random()
    if kind == "shift":
        return (unit + round(0.4 * size - 0.2, 2)).clip(0, 1)
    if kind == "drift":
        odds = logit(unit.clip(1e-3, 1 - 1e-3))
        return np.asarray(expit(odds + rng.normal(rng.normal(0, 0.5), 0.2 + size, len(unit))))
    if kind == "a few break":
        return np.where(rng.random(len(unit)) < 0.02 + 0.2 * size, unit * rng.random() / 2, unit)
    if kind == "unrelated":
        return rng.permutation(unit)
    return 1 - unit if kind == "reversed" else unit


@dataclass(frozen=True)
class Systems:
    """Two systems whose hidden means are known. The first arms serve as the items."""

    means: tuple[Floats, Floats]
    pulls: tuple[Callable[[Any, Generator], Any], ...]
    n_arms: int
    depths: tuple[int, int]
    target: Any = "population"
    clusters: Clusters | None = None  # of arms with a like change
    weight: Floats | None = None

    @classmethod
    def of_rates(cls, a: Floats, b: Floats, n_arms: int, tries: int, target: str) -> "Systems":
        pulls = (lambda i, rng, rate=rate: rng.random(len(i)) < rate[i] for rate in (a, b))
        return cls((a, b), tuple(pulls), n_arms, (tries, tries), target)

    @classmethod
    def math500(cls, pair: str, tries: int, target: str = "population") -> "Systems":
        """Two of the `MODELS`, as in "8B to Qwen2". Rates over 1,100 tries are the truth."""
        a, b = (math500(MODELS[name]).mean for name in pair.split(" to "))
        return cls.of_rates(a, b, 500, tries, target)

    @cached_property
    def order(self) -> Any:
        return np.lexsort([self.means[0], self.means[1] - self.means[0]])

    def tables(self, seed: int) -> list[bf.Table]:
        rng, n, cluster = np.random.default_rng(seed), self.n_arms, None
        arms = np.arange(n) if self.target == "items" else rng.integers(len(self.means[0]), size=n)
        if self.clusters:
            ranks, cluster = self.clusters.draw(rng)
            arms = self.order[ranks * len(self.order) // CENSUS]
        weight = None if self.weight is None else self.weight[arms]
        values = (
            pull(arms.repeat(depth), rng).reshape(-1, depth)
            for pull, depth in zip(self.pulls, self.depths, strict=True)
        )
        return [bf.Table.from_values(each).sampled(cluster, weight) for each in values]

    def truth(self, call: str, functional: bf.Functional) -> float:
        arms = slice(self.n_arms if self.target == "items" else None)
        a, b = (x[arms] for x in self.means)
        of = partial(functional.of, weights=None if self.weight is None else self.weight[arms])
        return of(b) - of(a) if call == "difference" else of(b - a)

    def answer(self, call: str, functional: bf.Functional, seed: int) -> bf.Estimate:
        if call == "live":
            pools = (bf.Pool(np.arange(self.n_arms), pull) for pull in self.pulls)
            budget = self.n_arms * sum(self.depths)
            return bf.estimate(bf.Paired(*pools), functional, budget=budget, rng=seed)
        comparison = bf.compare(*self.tables(seed), self.target)
        return (comparison.estimate if call == "change" else comparison.difference)(functional)


@dataclass(frozen=True)
class PairedProblem:
    """The problem that a name such as "pairs 1/17" stands for."""

    name: str

    @cached_property
    def parts(self) -> tuple[dict[str, Any], Systems]:
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        population, change, call = (str(rng.choice(x)) for x in (POPULATIONS, CHANGES, CALLS))
        noise = "0/1" if rng.random() < 0.4 else str(rng.choice(NOISES))
        n_arms = round(20 * 250 ** rng.random())
        depth = round(2 * (min(200, MOST_PULLS / n_arms) / 2) ** rng.random())
        depths = depth, max(2, depth // int(rng.choice([1, 1, 4])))
        first, laws = census(population, rng), rng.integers(2**32)
        units = first, changed(change, first, rng)
        (a, pull_a), (b, pull_b) = (
            noisy(noise, unit, n_arms * depths[1], np.random.default_rng(laws)) for unit in units
        )
        asked: dict[str, Any] = {"population": population, "change": change, "noise": noise}
        functional = question(a if call == "difference" else b - a, n_arms, rng)
        items = call == "live" or isinstance(functional, bf.Extreme) or rng.random() < 0.5
        target = "items" if items else "population"
        asked |= {"arms": n_arms, "depth_a": depths[0], "depth_b": depths[1], "target": target}
        systems, drawn = Systems((a, b), (pull_a, pull_b), n_arms, depths, target), "alike"
        if call != "live" and not isinstance(functional, bf.Extreme) and rng.random() < 0.3:
            drawn = "weights" if items or n_arms < 60 or rng.random() < 0.3 else "clusters"
        if drawn == "weights":
            systems = replace(systems, weight=lognormal(rng, rng.uniform(0.2, 1), CENSUS))
        elif drawn == "clusters":
            groups = round(20 * (n_arms / 60) ** rng.random())
            clusters = Clusters("normal", rng.uniform(0.1, 0.9), (n_arms // groups,) * groups)
            systems = replace(systems, clusters=clusters)
        return asked | {"call": call, "drawn": drawn, "functional": functional}, systems
