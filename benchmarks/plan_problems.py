"""Questions to plan for, on populations from which a table can be collected a stage at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

import bandit_functionals as bf
from bandit_functionals.core.checks import Floats, Ints
from bandit_functionals.core.functionals import Functional
from bandit_functionals.core.results import Finding
from bandit_functionals.core.tables import Table, Target
from benchmarks import datasets
from benchmarks import table_problems as problems
from benchmarks.harness import DATA

Size = tuple[int, int]  # arms, and pulls an arm


@dataclass(frozen=True)
class World:
    """Arms are hidden means from `draw`. With `levels`, `law` gives each arm's chance of each;
    otherwise it makes one pull of each."""

    draw: problems.Draw
    law: Callable[..., Floats]
    levels: tuple[float, ...] = ()
    cluster: int = 1  # so many arms in a row are one
    weigh: Callable[[Floats, Generator], Floats] | None = None

    def means(self, arms: Floats) -> Floats:
        return self.law(arms) @ self.levels if self.levels else arms

    def pull(self, arms: Floats, rng: Generator) -> Floats:
        if not self.levels:
            return self.law(arms, rng)
        passed = self.law(arms).cumsum(axis=1)[:, :-1] < rng.random((len(arms), 1))
        values = np.take(self.levels, passed.sum(axis=1))
        return values.astype(bool) if self.levels == (0, 1) else values


def coins(draw: problems.Draw, **more: object) -> World:
    return World(draw, lambda x: np.column_stack([1 - x, x]), (0, 1), **more)


def readings(draw: problems.Draw, sd: float, **more: object) -> World:
    return World(draw, lambda x, rng: rng.normal(x, sd), **more)


def replayed(load: Callable[[], Table], levels: tuple[float, ...]) -> World:
    """An arm is a row of a real table."""
    return World(
        lambda n, rng: rng.integers(len(load()), size=n),
        lambda rows: load().tally[rows] / load().count[rows, None],
        levels,
    )


def stars(x: Floats) -> Floats:
    """One star, and each of four more with the chance x."""
    k = np.arange(5)
    return np.array([1, 4, 6, 4, 1]) * x[:, None] ** k * (1 - x[:, None]) ** (4 - k)


def passages(n: int, rng: Generator) -> Floats:
    """Pass rates in fives, which share half the variance of their log-odds."""
    shared = rng.standard_normal(n // 5 + 1).repeat(5)[:n]
    return 1 / (1 + np.exp(-0.5 - 0.8 * (shared + rng.standard_normal(n))))


def costs(chance: float, spread: float) -> World:
    """A pull costs nothing, but for this chance of an exponential amount."""
    return World(
        lambda n, rng: rng.lognormal(2, spread, n),
        lambda x, rng: rng.exponential(x / chance) * (rng.random(len(x)) < chance),
    )


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    world: World
    pilot: Size
    functional: Functional
    eps: float
    arm_cost: float = 0
    target: Target = "population"
    held_out: bool = False  # not run while the planner was designed

    @property
    def question(self) -> str:
        items = ", items" * (self.target == "items")
        return f"{self.name}: {self.functional!r}{items}"

    def cost(self, size: Size) -> float:
        return size[0] * (size[1] + self.arm_cost)


@dataclass
class Collection:
    """The pulls made so far. Of finitely many items, every collection has the same ones."""

    case: Case
    rng: Generator
    arms: Floats = field(init=False)
    count: Ints = field(init=False)

    def __post_init__(self) -> None:
        world, items = self.case.world, self.case.target == "items"
        self.arms = world.draw(self.case.pilot[0] * items, np.random.default_rng(0))
        self.count, self.weight = np.zeros(len(self.arms), np.int64), np.zeros(0)
        self.tally = np.zeros((len(self.arms), len(world.levels)), np.int64)
        self.owner, self.values = np.zeros(0, np.int64), np.zeros(0)

    @property
    def spent(self) -> float:
        return float(self.count.sum() + self.case.arm_cost * len(self.arms))

    def grow(self, n_arms: int, pulls: int) -> Table:
        """Bring the first `n_arms` arms, in whole clusters, up to so many pulls; their table."""
        world, n = self.case.world, -(-n_arms // self.case.world.cluster) * self.case.world.cluster
        new = max(n - len(self.arms), 0)
        self.arms = np.append(self.arms, world.draw(new, self.rng))
        self.count = np.pad(self.count, (0, new))
        more = np.maximum(pulls - self.count[:n], 0)
        self.count[:n] += more
        if world.levels:
            self.tally = np.pad(self.tally, ((0, new), (0, 0)))
            self.tally[:n] += self.rng.multinomial(more, world.law(self.arms[:n]))
            table = Table.from_tally(self.tally[:n], world.levels)
        else:
            owner = np.arange(n).repeat(more)
            self.owner = np.append(self.owner, owner)
            self.values = np.append(self.values, world.pull(self.arms[owner], self.rng))
            table = Table.from_values(self.values[self.owner < n], self.owner[self.owner < n])
        if world.weigh:
            unweighed = world.means(self.arms[len(self.weight) :])
            self.weight = np.append(self.weight, world.weigh(unweighed, self.rng))
            table = table.sampled(weight=self.weight[:n])
        return table.sampled(cluster=np.arange(n) // world.cluster) if world.cluster > 1 else table

    def finding(self, table: Table) -> Finding:
        return bf.analyze(table, self.case.target).finding(self.case.functional)

    def truth(self) -> float:
        world, rng = self.case.world, np.random.default_rng(0)
        x = world.means(self.arms if self.case.target == "items" else world.draw(10**6, rng))
        return self.case.functional.of(x, world.weigh(x, rng) if world.weigh else None)


def beta(a: float, b: float) -> problems.Draw:
    return lambda n, rng: rng.beta(a, b, n)


def traffic(x: Floats, rng: Generator) -> Floats:
    return rng.lognormal(x, 0.7)


Q, Above, Below, Mean = bf.Quantile, bf.ShareAbove, bf.ShareBelow, bf.Mean()
Lower, Held = partial(bf.CVaR, tail="lower"), partial(Case, held_out=True)
WAITS = World(problems.positive, lambda x, rng: rng.exponential(x))
STARS = World(beta(5, 3), stars, (1, 2, 3, 4, 5))
CAPTIONS, MATH = replayed(datasets.captions, (1, 2, 3)), replayed(datasets.math500, (0, 1))
CLUSTERED, WEIGHTED = coins(passages, cluster=5), coins(problems.rates, weigh=traffic)
CASES = [
    Case("the tutorial's prompts", "0/1", coins(beta(8, 2)), (400, 6), Q(0.1), 0.02, 20),
    Case("rates", "0/1", coins(problems.rates), (400, 10), Lower(0.8), 0.015, 10),
    Case("rates", "0/1", coins(problems.rates), (300, 8), Above(0.5), 0.02, target="items"),
    Case("rates", "0/1", coins(problems.rates), (200, 5), Mean, 0.01, 3),
    Case("skewed", "smooth", readings(problems.skewed, 1.5), (300, 4), bf.CVaR(0.9), 0.2),
    Case("bimodal", "smooth", readings(problems.bimodal, 2), (400, 4), Above(1), 0.04),
    Case("30% lump", "lumpy", readings(problems.hidden_lump, 1.5), (400, 5), Q(0.9), 0.25),
    Case("35% lump of rates", "lumpy", coins(problems.lump_in_rates), (300, 10), Below(0.4), 0.04),
    Case("costs", "zero-inflated", costs(0.2, 0.6), (300, 8), Mean, 0.3, 5),
    Case("costs", "zero-inflated", costs(0.2, 0.6), (300, 8), bf.Median(), 1.5),
    Case("stars", "ratings", STARS, (300, 5), Q(0.25), 0.1),
    Case("captions", "real", CAPTIONS, (500, 20), Above(1.4), 0.06),
    Case("MATH-500", "real", MATH, (200, 8), bf.Median(), 0.08),
    Case("passages", "clusters or weights", CLUSTERED, (300, 8), Below(0.5), 0.05),
    Held("normal", "smooth", readings(problems.normal, 1), (150, 3), bf.Median(), 0.15, 5),
    Held("waits", "smooth", WAITS, (300, 5), bf.TrimmedMean(0.2), 0.03),
    Held("piles at 0 and 1", "lumpy", coins(problems.boundary_heavy), (200, 6), Q(0.3), 0.06),
    Held("80% lump", "lumpy", readings(problems.mostly_null, 1), (500, 4), bf.CVaR(0.9), 0.2),
    Held("rare failures", "0/1", coins(beta(1, 12)), (500, 10), Above(0.2), 0.025),
    Held("rarer costs", "zero-inflated", costs(0.1, 0.8), (200, 10), Mean, 0.5),
    Held("commoner costs", "zero-inflated", costs(0.4, 0.5), (200, 10), bf.CVaR(0.8), 1.5),
    Held("stars", "ratings", STARS, (200, 5), Lower(0.8), 0.03, target="items"),
    Held("captions", "real", CAPTIONS, (300, 10), Q(0.9), 0.04),
    Held("MATH-500", "real", MATH, (300, 8), Below(0.1), 0.02, target="items"),
    Held("passages", "clusters or weights", CLUSTERED, (200, 4), Mean, 0.015, 2),
    Held("traffic", "clusters or weights", WEIGHTED, (300, 8), bf.Median(), 0.04),
]


def available() -> list[int]:
    """The places in `CASES` of those whose data this machine has."""
    return [at for at, case in enumerate(CASES) if case.kind != "real" or DATA.is_dir()]
