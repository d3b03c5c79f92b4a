"""Two systems from tables: coverage, invariants, lists, rankings and bad input."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bandit_functionals as bf
from benchmarks.harness import most_misses, repeat
from benchmarks.paired_problems import PairedProblem, Systems
from benchmarks.random_problems import Clusters

RATES = np.random.default_rng(0).beta(0.5, 0.5, 4000)
DRIFTED = stats.norm.cdf(stats.norm.ppf(RATES) + np.random.default_rng(1).normal(0.1, 0.5, 4000))
PAIR = Systems.of_rates(RATES, DRIFTED, 400, 10, "population")
SAME = Systems.of_rates(RATES, RATES, 400, 10, "items")
NORMAL = replace(
    PAIR, pulls=[lambda i, rng, x=x: rng.normal(x[i], 0.1) for x in PAIR.means], depths=(3, 6)
)
STARS = replace(
    PAIR,
    means=tuple(1 + 4 * x for x in PAIR.means),
    pulls=[lambda i, rng, x=x: 1 + rng.binomial(4, x[i]) for x in PAIR.means],
    n_arms=150,
)
GROUPED = replace(PAIR, clusters=Clusters("normal", 0.6, (16,) * 25))
WEIGHTED = replace(PAIR, weight=np.exp(3 * (DRIFTED - RATES)))
# The systems, the call, the functional, and the most that the median width may be.
CASES = {
    "share that fell": (PAIR, "change", bf.ShareBelow(-0.1), 0.35),
    "none improved": (SAME, "change", bf.ShareAbove(0), 1),
    "none fell": (SAME, "change", bf.ShareBelow(-0.2), 0.1),
    "spread": (PAIR, "change", bf.Spread(), 0.09),
    "normal": (NORMAL, "change", bf.Quantile(0.1), 0.22),
    "stars": (STARS, "change", bf.ShareBelow(-0.5), 0.3),
    "tail mean": (PAIR, "difference", bf.CVaR(0.5, "lower"), 0.12),
    "pass@5": (PAIR, "difference", bf.PassAtK(5), 0.06),
    "clusters": (GROUPED, "difference", bf.Mean(), 0.12),
    "weights": (WEIGHTED, "change", bf.ShareAbove(0.2), 0.5),
}


def test_intervals_cover_and_are_not_too_wide():
    runs, misses = 8, {}
    for name, (systems, call, functional, widest) in CASES.items():
        truth = systems.truth(call, functional)
        found = repeat(lambda seed: systems.answer(call, functional, seed), name, runs, jobs=1)  # noqa: B023
        misses[name] = sum(not r.low <= truth <= r.high for r in found)
        assert np.median([r.high - r.low for r in found]) <= widest, name
    assert max(misses.values()) <= most_misses(runs), misses
    assert sum(misses.values()) <= most_misses(runs * len(CASES)), misses


def test_the_mean_is_the_paired_t_interval():
    a, b = PAIR.tables(0)
    c, peer = bf.compare(a, b), stats.ttest_rel(b.mean, a.mean).confidence_interval()
    ours = c.difference(bf.Mean())
    assert ours.value == pytest.approx(np.mean(b.mean - a.mean))
    assert 1 <= (ours.high - ours.low) / (peer.high - peer.low) < 1.1
    assert c.estimate(bf.Mean()) == ours


def test_the_clustered_error_is_that_of_statsmodels():
    from statsmodels.api import WLS

    a, b = replace(WEIGHTED, clusters=Clusters("normal", 0.6, (10, 30) * 12)).tables(0)
    fit = WLS(b.mean - a.mean, np.ones(len(a)), a.weight).fit(
        cov_type="cluster", cov_kwds={"groups": a.cluster}
    )
    ours = bf.compare(a, replace(b, cluster=None, weight=None)).difference(bf.Mean())
    assert (ours.value, ours.standard_error) == pytest.approx((fit.params[0], fit.bse[0]))


def test_clusters_widen_every_answer():
    tables = GROUPED.tables(0)
    plain = bf.compare(
        *(replace(table, cluster=None) for table in tables), assume=bf.Assumptions(shape="smooth")
    )
    grouped = bf.compare(*tables, assume=bf.Assumptions(shape="smooth"))
    for call in "estimate", "difference":
        narrow, wide = (getattr(c, call)(bf.TrimmedMean(0.1)) for c in (plain, grouped))
        assert wide.high - wide.low > 1.3 * (narrow.high - narrow.low)


def test_swapping_the_systems_turns_the_answers_round():
    a, b = PAIR.tables(1)
    forth, back = bf.compare(a, b), bf.compare(b, a)
    one, other = (c.difference(bf.ShareAbove(0.5)) for c in (forth, back))
    assert (one.low, one.high) == pytest.approx((-other.high, -other.low))
    fell, rose = forth.estimate(bf.ShareBelow(-0.2)), back.estimate(bf.ShareAbove(0.2))
    assert (fell.value, fell.low, fell.high) == pytest.approx(
        (rose.value, rose.low, rose.high), abs=0.01
    )


def test_shapes_are_nested():
    tables, f = PAIR.tables(2), bf.ShareBelow(-0.1)
    smooth, usual = (
        bf.compare(*tables, assume=bf.Assumptions(shape=shape)).estimate(f)
        for shape in ("smooth", None)
    )
    assert usual.shape_free[0] <= usual.low < smooth.low < smooth.high < usual.high
    assert usual.high <= usual.shape_free[1]


def test_exact_means_give_exact_changes():
    a, b = (bf.Table.from_estimates(x[:200], 0) for x in PAIR.means)
    c, changes = bf.compare(a, b, "items"), b.mean - a.mean
    found = c.estimate(bf.ShareBelow(-0.1))
    assert found.low == found.high == pytest.approx(np.mean(changes < -0.1))
    assert sorted(c.regressed(0.1)["arm"]) == np.flatnonzero(changes < -0.1).tolist()


def test_a_deep_baseline_serves_beside_a_shallow_candidate():
    rng, f = np.random.default_rng(0), bf.ShareBelow(-0.2)
    a = bf.Table.from_successes(rng.binomial(10**6, RATES[:400]), 10**6)
    tries = rng.integers(1, 30, 400)
    b = bf.Table.from_successes(rng.binomial(tries, DRIFTED[:400]), tries)
    found = bf.compare(a, b, "items").estimate(f, 0.999)
    assert found.low <= f.of(DRIFTED[:400] - RATES[:400]) <= found.high < 0.25


@pytest.mark.parametrize(
    "tables",
    [
        [bf.Table.from_successes([k], 5) for k in (1, 4)],
        [bf.Table.from_successes([k] * 30, 5) for k in (0, 5)],
        [bf.Table.from_successes([5] * 30, 5)] * 2,
        [bf.Table.from_successes([0, 1] * 15, 1), bf.Table.from_successes([1, 1, 0] * 10, 1)],
        [bf.Table.from_values(np.arange(30.0).repeat(3).reshape(30, 3) + k) for k in (0, 1)],
        [bf.Table.from_values(np.arange(30.0)[:, None] ** k) for k in (1, 1.1)],
        [bf.Table.from_values(np.full((30, 3), 5)), bf.Table.from_values([[1, 3, 5]] * 30)],
        [bf.Table.from_estimates(np.linspace(0, 1, 30), 0.1), bf.Table.from_successes([2] * 30, 5)],
    ],
    ids=[
        "one-arm",
        "all-flip",
        "all-pass",
        "one-try",
        "no-noise",
        "no-repeats",
        "one-rating",
        "mixed",
    ],
)
def test_thin_tables_give_ordered_intervals(tables):
    c = bf.compare(*tables)
    asked = [bf.Mean(), bf.Median(), bf.ShareAbove(0.5), bf.Maximum()]
    for found in c.estimate(asked) + c.difference(asked):
        assert found.low <= found.value <= found.high, found


def test_lists_hold_few_false_discoveries_and_find_what_broke():
    after = np.where((np.arange(4000) % 8 == 0) & (RATES > 0.6), 0.1, RATES)
    systems = Systems.of_rates(RATES, after, 400, 15, "items")
    true = np.flatnonzero(after[:400] < RATES[:400])

    def trial(seed):
        c = bf.compare(*systems.tables(seed), "items")
        real = c.regressed()["arm"].isin(true)
        return (~real).sum() / max(len(real), 1), real.sum() / len(true), len(c.improved()) > 0

    false, power, improved = np.transpose(repeat(trial, "lists", 20, jobs=1))
    assert false.mean() < 0.05 + 3 * stats.sem(false)
    assert power.mean() > 0.6
    assert improved.sum() <= most_misses(20)


def test_arms_are_paired_by_name_and_the_rest_reported():
    a, b = PAIR.tables(3)
    order = np.random.default_rng(0).permutation(np.arange(2, 400))
    c = bf.compare(a[:-1], replace(b, arms=b.arms.astype(str))[order])
    assert c.unmatched == {"a": [0, 1], "b": ["399"]}
    found = c.difference(bf.Mean())
    assert found.value == pytest.approx(np.mean((b.mean - a.mean)[2:-1]))
    assert found.n_arms == 397 and "2 of its arms could not be paired" in found.notes[0]


def test_ranks_hold_together():
    true = {name: RATES[:300] for name in "abcd"} | {"worse": RATES[:300] ** 1.5}

    def trial(seed):
        rng = np.random.default_rng(seed)
        tables = {k: bf.Table.from_successes(rng.binomial(8, x), 8) for k, x in true.items()}
        table = bf.rank(tables).table.set_index("system")
        assert table.loc["worse", "rank_low"] == 5
        return (table["rank_low"].drop("worse") > 1).any()

    assert sum(repeat(trial, "ranks", 100, jobs=1)) <= most_misses(100)


def test_a_ranking_holds_the_differences_of_compare():
    tables = dict(zip("abc", [*PAIR.tables(0), PAIR.tables(1)[0]], strict=True))
    first = bf.rank(tables, bf.ShareAbove(0.5), 0.94).differences[0]
    alone = bf.compare(*map(tables.get, first.names)).difference(bf.ShareAbove(0.5), 0.98)
    assert (first.low, first.high) == pytest.approx((alone.low, alone.high))


TABLE = bf.Table.from_successes([1, 2, 3, 4], 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.compare(TABLE, TABLE, TABLE), "use rank"),
        (lambda: bf.compare(TABLE, [1, 2]), "read_table"),
        (lambda: bf.compare(TABLE, TABLE, "all"), "target must be"),
        (lambda: bf.compare(TABLE, TABLE, names=("x", "x")), "two different names"),
        (lambda: bf.compare(TABLE, TABLE[[0, 0, 1]]), "two arms named 0"),
        (lambda: bf.compare(TABLE, TABLE).estimate(bf.PassAtK(2)), "difference"),
        (lambda: bf.compare(TABLE, TABLE).regressed(-0.1), "by must be 0 or more"),
        (lambda: bf.compare(TABLE.sampled([0, 0, 1, 1]), TABLE.sampled([0, 1, 0, 1])), "clusters"),
        (lambda: bf.compare(*(TABLE.sampled(weight=[1, 1, 1, k]) for k in (1, 2))), "weights"),
        (
            lambda: bf.compare(*[bf.Table.from_values([[0.1], [0.7], [2]])] * 2).improved(),
            "Repeats",
        ),
        (lambda: bf.rank({"only": TABLE}), "two or more"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_range_within_the_unchanged_arms_still_has_width():
    found = bf.compare(*SAME.tables(0), "items").estimate(bf.TrimmedMean(0.45))
    assert found.low < found.value == 0 < found.high < 0.25


def test_a_shift_of_rates_that_pile_up_at_the_bounds():
    """All but the piles move alike, so the tail's mean is barely above the tie."""
    asked, systems = PairedProblem("pairs 2/122").parts
    functional, runs = asked["functional"], 8
    found = repeat(lambda seed: systems.answer("change", functional, seed), "piles", runs, jobs=1)
    lows = np.array([each.low for each in found]) - systems.truth("change", functional)
    # A limit that misses a quarter of the time lies within a standard deviation of the truth.
    assert lows.mean() + 1.64 * lows.std(ddof=1) < 0
    assert np.median([each.high - each.low for each in found]) < 0.1
