"""Clusters and weights; pass@k and the spread."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scripted import assert_cover_together

import bandit_functionals as bf
from benchmarks.harness import RESULTS, repeat
from benchmarks.suites import sampling

EVERY = [*sampling.FUNCTIONALS, bf.PassAllK(20), bf.Minimum()]


def numbers(table, target="population"):
    fit = bf.analyze(table, target)
    return np.array([(each.value, each.low, each.high) for each in fit.estimate(EVERY)])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return bf.Table.from_successes(rng.binomial(12, rng.beta(2, 2, 200)), 12)


def test_clusters_and_weights_cover():
    widths = pd.read_csv(RESULTS / "sampling.csv", index_col=["design", "functional"])["half_width"]
    errors = {}
    for k, design in enumerate(sampling.DESIGNS):
        for functional in sampling.FUNCTIONALS[k % 3], sampling.FUNCTIONALS[3 + k % 3]:
            truth = functional.of(sampling.RATES, sampling.weights(design))

            def trial(seed, design=design, functional=functional, truth=truth):
                found = bf.analyze(sampling.table(design, seed)).finding(functional)
                return found.low - truth, found.high - truth

            errors[design, repr(functional)] = repeat(trial, f"test {design} {functional}", 18, 1)
    assert_cover_together(errors, 1.4 * widths)


def test_equal_weights_and_lone_arms_change_nothing(table):
    same = table.sampled(cluster=np.arange(200), weight=np.full(200, 7.0))
    assert numbers(same) == pytest.approx(numbers(table))


def test_items_ignore_clusters(table):
    grouped = table.sampled(cluster=np.argsort(table.mean).argsort() // 10)
    assert numbers(grouped, "items") == pytest.approx(numbers(table, "items"))
    assert (np.ptp(numbers(grouped)[:6], axis=1) > np.ptp(numbers(table)[:6], axis=1)).all()


def test_weights_have_no_unit_and_0_leaves_an_arm_out(table):
    weight = np.random.default_rng(1).lognormal(size=200) * (np.arange(200) >= 50)
    rest = table[50:].sampled(weight=1e-9 * weight[50:])
    assert numbers(table.sampled(weight=weight)) == pytest.approx(numbers(rest), abs=1e-3)
    mean = bf.analyze(rest).estimate(bf.Mean())
    assert mean.value == pytest.approx(np.average(table.mean, weights=weight))


def test_one_cluster_says_nothing_of_the_population(table):
    mean, median = bf.analyze(table.sampled(cluster=np.zeros(200))).estimate(
        [bf.Mean(), bf.Median()]
    )
    assert mean.low < 0.05 and mean.high > 0.95 and median.low < 0.05 and median.high > 0.95
    assert any("from 20 clusters up" in note for note in mean.notes)


@pytest.mark.parametrize("target", ["population", "items"])
def test_pass_at_k_is_the_usual_estimate(table, target):
    usual = np.mean([1 - comb(12 - c, 5) / comb(12, 5) for c in table.tally[:, 1].tolist()])
    assert bf.analyze(table, target).estimate(bf.PassAtK(5)).value == pytest.approx(usual)


def test_past_the_tries_an_arm_that_always_failed_may_or_may_not_pass():
    table = bf.Table.from_successes(np.repeat([0, 5], [400, 600]), 5)
    found = bf.analyze(table, "items").estimate(bf.PassAtK(10_000))
    assert found.low <= 0.6 and found.high > 0.95 and "extrapolation" in found.notes[-1]


def test_scores_are_not_tries():
    scores = bf.Table.from_values(np.random.default_rng(0).random((50, 4)))
    with pytest.raises(ValueError, match="pass or fail"):
        bf.analyze(scores).estimate(bf.PassAtK(2))
    with pytest.raises(ValueError, match="pass or fail"):
        bf.estimate(bf.GaussianBandit(stats.norm()), bf.PassAtK(2), budget=1000)


def test_live_moments_cover():
    rates, normal = stats.beta(0.7, 1.5), stats.norm()
    items = rates.ppf(np.arange(0.5, 200) / 200)
    coins, pool = bf.BernoulliBandit(rates), bf.Pool(items, lambda x, rng: rng.random(len(x)) < x)
    gap, loud = np.repeat([0.0, 1.0], 1000), stats.lognorm(0.8).rvs(2000, random_state=0)
    error = np.sqrt(np.mean(loud**2 / 10 + 4 * (loud**2 / 10) ** 2) / 2000)  # as estimated
    many = bf.Pool(np.arange(2000), lambda i, rng: rng.normal(gap[i], loud[i]))
    cases = {  # the source, its means, the functional, the terms, and the widest half-width of use
        "pass@5": (coins, rates, bf.PassAtK(5), {"eps": 0.03}, 0.03),
        "pass^3": (coins, rates, bf.PassAllK(3), {"budget": 3000}, 0.025),
        "too few tries": (
            coins,
            rates,
            bf.PassAtK(20),
            {"budget": 4000, "max_pulls_per_arm": 4},
            0.2,
        ),
        "spread": (bf.GaussianBandit(normal, 2), normal, bf.Spread(), {"eps": 0.1}, 0.1),
        "pass@5 of a pool": (pool, items, bf.PassAtK(5), {"budget": 3000}, 0.04),
        "spread of many items": (many, gap, bf.Spread(), {"budget": 20_000}, 3 * error),
        "spread of a pool": (pool, items, bf.Spread(), {"budget": 3000}, 0.025),
    }
    errors = {}
    for name, (source, means, functional, terms, _) in cases.items():

        def trial(seed, call=(source, functional), terms=terms):
            return bf.estimate(*call, rng=seed, chunk_size=2**20, **terms)

        truth = functional.of(means)
        errors[name] = [(r.low - truth, r.high - truth) for r in repeat(trial, name, 42, jobs=1)]
    assert_cover_together(errors, {name: case[-1] for name, case in cases.items()})


@pytest.mark.parametrize("functional", [bf.PassAtK(6), bf.Spread()])
@pytest.mark.parametrize(
    "limits",
    [{}, {"arm_cost": 2.3}, {"max_arms": 30}, {"max_rounds": 1}, {"max_pulls_per_arm": 2}],
    ids=str,
)
@pytest.mark.parametrize("budget", [40, 5000])
def test_a_run_spends_its_budget_and_no_more(functional, limits, budget):
    found = bf.estimate(
        bf.BernoulliBandit(stats.uniform()), functional, budget=budget, rng=0, **limits
    )
    assert 0.7 * budget <= found.pulls + limits.get("arm_cost", 0) * found.n_arms <= budget
    assert found.low <= found.value <= found.high


def test_the_spread_cannot_share_a_ladder():
    with pytest.raises(ValueError, match="estimate the spread in a call of its own"):
        bf.estimate(bf.GaussianBandit(stats.norm()), [bf.Spread(), bf.Median()], budget=5000)


@pytest.mark.parametrize("target", ["population", "items"])
def test_a_replay_keeps_the_weights(table, target):
    heavy = table.sampled(weight=np.exp(3 * table.mean))
    replay, truth = bf.ReplayBandit(heavy, target), bf.Mean().of(table.mean, heavy.weight)
    live = bf.estimate(replay, bf.Mean(), budget=20_000, confidence=0.999, rng=0)
    recorded = bf.analyze(replay.record(2000, 10, rng=0)).estimate(bf.Mean(), 0.999)
    for found in live, recorded:
        assert table.mean.mean() < found.low < truth < found.high


def test_a_weighted_quantile_is_limited_beyond_the_last_arm():
    rng = np.random.default_rng(0)
    sharp = bf.Table.from_estimates(rng.random(100), 0.001).sampled(weight=rng.lognormal(size=100))
    found = bf.analyze(sharp).estimate(bf.Quantile(0.97))
    assert found.low < found.value < found.high and found.high >= sharp.mean.max()
