"""`analyze`: the cases that trip up similar tools, and a slice of the benchmark."""

import json

import numpy as np
import pytest
from scripted import assert_cover_together

import bandit_functionals as bf
from bandit_functionals.core.tables import Table
from benchmarks import table_problems as problems
from benchmarks.harness import most_misses, repeat

EVERY_KIND = [
    bf.Mean(),
    bf.Quantile(0.8),
    bf.TrimmedMean(0.2),
    bf.CVaR(0.8, "lower"),
    bf.Maximum(),
    bf.Minimum(),
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ends(found):
    return np.array([found.value, found.low, found.high])


def has_note(result, words):
    return any(words in note for note in result.notes)


def test_equal_rates_have_no_share_below(rng):
    table = Table.from_successes(rng.binomial(10, 0.9, 1000), 10)
    result = bf.analyze(table).estimate(bf.ShareBelow(0.8))
    assert result.naive > 0.05
    assert result.low == 0 and result.high < result.naive


@pytest.mark.parametrize("kind", ["measurements", "ratings", "passes"])
def test_identical_repeats_get_an_answer_and_a_note(rng, kind):
    values = {
        "measurements": rng.normal(size=101),
        "ratings": rng.integers(1, 6, 101),
        "passes": rng.random(101) < 0.8,
    }[kind]
    result = bf.analyze(Table.from_values(np.repeat(values[:, None], 3, 1))).estimate(bf.Median())
    assert result.value == pytest.approx(np.median(values * 1.0), abs=0.01)
    assert np.isfinite([result.low, result.high]).all() and has_note(result, "cached")


def test_the_mean_has_no_second_noise_term():
    result = bf.analyze(Table.from_values([[1, 1], [0, 0], [1, 0], [1, 0]])).estimate(bf.Mean())
    assert result.value == 0.5
    assert result.standard_error == pytest.approx(0.204, abs=5e-4)


@pytest.mark.parametrize("n_arms", [25, 5000])
def test_all_false_has_the_exact_upper_limit(n_arms):
    result = bf.analyze(Table.from_values(np.zeros((n_arms, 1), bool))).estimate(bf.Mean())
    assert ends(result) == pytest.approx([0, 0, 1 - 0.025 ** (1 / n_arms)])


@pytest.mark.parametrize("target", ["population", "items"])
@pytest.mark.parametrize("functional", [bf.Mean(), bf.Median()])
def test_all_zero_without_bounds_claims_no_zero_width(functional, target):
    result = bf.analyze(Table.from_values(np.zeros((5000, 2))), target).estimate(functional)
    assert result.value == 0 and result.high == np.inf and result.notes


def test_order_does_not_matter(rng):
    values = rng.exponential(np.sort(rng.gamma(5, size=(200, 1)), axis=0), (200, 4))
    tables = map(Table.from_values, [values, rng.permutation(values)[:, ::-1]])
    first, second = (bf.analyze(table).finding(bf.Quantile(0.8)) for table in tables)
    assert ends(first) == pytest.approx(ends(second))


def test_one_try_an_arm_does_not_identify_the_median(rng):
    result = bf.analyze(Table.from_values(rng.random((2000, 1)) < 0.5)).estimate(bf.Median())
    assert result.low < 0.1 and result.high > 0.9 and has_note(result, "Repeats are needed")


def test_one_measurement_an_arm_identifies_only_the_mean(rng):
    fit = bf.analyze(Table.from_values(rng.normal(size=(200, 1))))
    mean, median = fit.estimate([bf.Mean(), bf.Median()])
    assert mean.high - mean.low < 0.4
    assert (median.low, median.high) == (-np.inf, np.inf) and has_note(median, "Repeats")


def test_exact_values_stay_exact_and_infinite_errors_carry_no_weight():
    def answers(last):
        table = Table.from_estimates([1, 2, 3, last], [0, 0, 1, np.inf])
        return bf.analyze(table, "items").estimate([bf.Median(), bf.Mean(), bf.ShareBelow(2)])

    median, mean, _ = first = answers(4)
    assert (median.value, mean.value) == (2, 2) and has_note(median, "no weight")
    assert [each.to_dict() for each in first] == [each.to_dict() for each in answers(4000)]
    exact = bf.analyze(Table.from_estimates([1, 2, 3, 4], 0), "items")
    assert ends(exact.finding(bf.ShareBelow(2))).tolist() == [0.25] * 3
    assert ends(exact.finding(bf.Maximum())).tolist() == [4] * 3


@pytest.mark.parametrize("kind", ["tiny errors", "equal means", "ratings", "measurements"])
@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-6, -1e-3)])
def test_units_and_origin_do_not_matter(rng, kind, scale, shift):
    means, se = rng.normal(0.015, 1e-4, 40), 8e-5
    tally = rng.multinomial(5, rng.dirichlet([3, 2, 2], 100))
    values = rng.normal(rng.normal(size=(100, 1)), size=(100, 3))
    build = {
        "tiny errors": lambda a, b: Table.from_estimates(a * means + b, a * se),
        "equal means": lambda a, b: Table.from_estimates(np.full(20, a * 0.015 + b), a * se),
        "ratings": lambda a, b: Table.from_tally(tally, a * np.arange(3) + b),
        "measurements": lambda a, b: Table.from_values(a * values + b),
    }[kind]
    plain, moved = bf.analyze(build(1, 0)), bf.analyze(build(scale, shift))
    for functional in EVERY_KIND[:4]:
        before, after = ends(plain.finding(functional)), ends(moved.finding(functional))
        assert np.isfinite(before).all()
        # The shift rounds the data, and a search over equal arms magnifies that a thousandfold.
        slack = max(1e-6 * np.ptp(before), 1e4 * np.spacing(abs(shift)) / scale)
        assert (after - shift) / scale == pytest.approx(before, abs=slack)


def test_more_tries_for_better_arms(rng):
    rates = problems.rates(4000, rng)
    result = bf.analyze(problems.more_tries_if_better(rates, rng)).estimate(bf.Median())
    assert result.low < np.median(rates) < result.high and has_note(result, "follow the means")
    assert result.value == pytest.approx(np.median(rates), abs=0.025)


def test_tries_that_follow_early_luck(rng):
    rates = problems.rates(4000, rng)
    passes = rng.binomial(4, rates)
    extra = np.where(passes >= 2, 40, 0)
    table = Table.from_successes(passes + rng.binomial(extra, rates), 4 + extra)
    result = bf.analyze(table).estimate(bf.Mean())
    assert result.low < rates.mean() < result.high and has_note(result, "adaptive")
    assert result.naive < result.low


@pytest.mark.parametrize("target", ["population", "items"])
def test_the_maximum_of_equal_arms_is_not_their_luck(rng, target):
    fit = bf.analyze(Table.from_estimates(rng.normal(size=1000), 1), target)
    top, bottom = fit.estimate([bf.Maximum(), bf.Minimum()])
    assert top.naive > 2.5 and top.value < 1.5
    assert top.low <= 0 <= top.high and bottom.low <= 0 <= bottom.high


def test_the_best_arm_is_a_sure_one_and_not_a_lucky_one(rng):
    passes = [*rng.binomial(40, rng.beta(5, 5, 200)), 2, 180, 0, 20]
    names = [*map(str, range(200)), "lucky", "best", "unlucky", "worst"]
    table = Table.from_successes(passes, [40] * 200 + [2, 200, 2, 200], names)
    top, bottom, median = bf.analyze(table, "items").estimate([*EVERY_KIND[4:], bf.Median()])
    assert (top.best_arm, bottom.to_dict()["best_arm"], median.best_arm) == ("best", "worst", None)


def test_a_wild_average_does_not_blur_the_rest(rng):
    means = rng.normal(size=500)
    clean, wild = (
        bf.analyze(Table.from_estimates(np.append(means, last), 0.5)).finding(bf.Median())
        for last in (3, 1e9)
    )
    assert wild.high - wild.low < 1.5 * (clean.high - clean.low)


def test_a_share_beside_one_of_three_lumps_is_covered(rng):
    def limits():
        hidden = rng.choice([-2, 0, 2], 2000, p=[0.3, 0.4, 0.3])
        found = bf.analyze(Table.from_estimates(rng.normal(hidden), 1)).finding(bf.ShareBelow(0.1))
        return found.low - 0.7, found.high - 0.7

    assert_cover_together({"lumps": [limits() for _ in range(250)]}, {"lumps": 0.35})


def test_the_default_is_narrower_than_any_shape_and_wider_than_smooth(rng):
    table = Table.from_successes(rng.binomial(20, rng.beta(3, 2, 1000)), 20)
    smooth, default, free = (
        bf.analyze(table, assume=bf.Assumptions(shape=shape)).estimate(bf.Median())
        for shape in ("smooth", None, "any")
    )
    assert [each.shape for each in (smooth, default, free)] == ["smooth", "default", "any"]
    assert free.low < default.low < smooth.low < smooth.high < default.high < free.high
    assert default.shape_free == free.shape_free == (free.low, free.high)


def test_says_when_only_repeats_can_help(rng):
    def advised(n_arms, tries):
        table = Table.from_successes(rng.binomial(tries, rng.beta(2, 3, n_arms)), tries)
        return has_note(bf.analyze(table).estimate(bf.Quantile(0.9)), "More arms will hardly help")

    assert advised(100_000, 4) and not advised(200, 1000)


def test_wrong_standard_errors_are_reported(rng):
    table = Table.from_estimates(rng.normal(size=2000), 2)
    assert has_note(bf.analyze(table).estimate(bf.Median()), "No population gives")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target", ["population", "items"])
@pytest.mark.parametrize(
    "table",
    [
        Table.from_successes([3], 5),
        Table.from_values([[1.5, 2], [3, 7]]),
        Table.from_values(np.ones((30, 4), bool)),
        Table.from_estimates([3], 5),
    ],
)
def test_tiny_tables_give_ordered_answers(table, target):
    for result in bf.analyze(table, target).estimate(EVERY_KIND):
        assert result.low <= result.value <= result.high
        json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("problem", problems.REAL[:2], ids=lambda problem: problem.name)
def test_real_tables_beat_the_naive_answer(data, problem):
    functional, truth = problem.functionals[0], problem.truths[0]
    tables = repeat(problem.table, problem.name, 30, jobs=1)
    value, low, high = np.transpose([ends(bf.analyze(t).finding(functional)) for t in tables])
    naive = np.array([functional.of(table.mean) for table in tables])
    assert np.sum((low > truth) | (high < truth)) <= most_misses(30) and np.median(high - low) < 0.5
    assert np.mean((value - truth) ** 2) < np.mean((naive - truth) ** 2) / 2


def test_items_are_covered_and_narrower():
    def trial(seed):
        rng = np.random.default_rng(seed)
        rates = problems.rates(100, rng)
        table = Table.from_successes(rng.binomial(200, rates), 200)
        these, all_like = (
            bf.analyze(table, t).finding(bf.Median()) for t in ("items", "population")
        )
        missed = not these.low <= bf.Median().of(rates) <= these.high
        return missed, (these.high - these.low) / (all_like.high - all_like.low)

    misses, ratio = np.transpose(repeat(trial, "items", 25, jobs=1))
    assert misses.sum() <= most_misses(25) and np.median(ratio) < 0.7


def test_the_interval_for_any_shape_holds_for_a_comb(rng):
    rates = rng.choice([0.2, 0.35, 0.5, 0.65], 20_000)
    fit = bf.analyze(Table.from_successes(rng.binomial(6, rates), 6))
    for functional in (bf.Quantile(0.26), bf.ShareBelow(0.36), bf.CVaR(0.75)):
        low, high = fit.estimate(functional).shape_free
        assert 0 < low <= functional.of(rates) <= high
