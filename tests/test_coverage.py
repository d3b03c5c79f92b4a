"""The likelihood's interval covers, and is no wider than the benchmarks found it to be."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scripted import assert_cover_together

import bandit_functionals as bf
from benchmarks import noise_problems, table_problems
from benchmarks.feature_problems import FeatureProblem
from benchmarks.harness import RESULTS, most_misses, repeat
from benchmarks.pool_problems import coins, counts, drawn, loud_top, noisy
from benchmarks.random_problems import MomentProblem, Problem
from benchmarks.suites.pools_hard import hard_cases

# A median half-width of 20 runs varies by about a tenth.
LEEWAY = 1.4


def limits(trial, name, runs, truth=0):
    return [(each.low - truth, each.high - truth) for each in repeat(trial, name, runs, jobs=1)]


def test_the_pooled_check_can_fail():
    assert stats.binom.cdf(most_misses(250), 250, 0.15) < 0.01
    often = {case: [(1, 2)] * 4 + [(-1, 1)] * 21 for case in range(10)}
    endless = {case: [(-np.inf, np.inf)] * 25 for case in range(10)}
    for errors in often, endless:
        with pytest.raises(AssertionError):
            assert_cover_together(errors, dict.fromkeys(errors, 10))


def test_tables():
    suites = [f"tables{part}.csv" for part in ("", "_noise", "_lumps", "_ranks", "_large")]
    measured = pd.concat(pd.read_csv(RESULTS / name) for name in suites)
    widths = measured.set_index(["table", "arms", "target", "functional"])["half_width"]
    errors = {}
    for problem, at, runs in [
        (table_problems.REAL[2], 0, 40),
        (table_problems.SHAPES[3], 0, 30),
        (table_problems.SHAPES[4], 1, 20),
        (table_problems.NOISES[3], 0, 10),
        (table_problems.SMALL[0], 1, 30),
        (table_problems.LUMPS[0], 1, 40),
        (table_problems.RANKS[1], 0, 30),
        (table_problems.ITEMS[2], 1, 40),
        (table_problems.LARGE[2], 1, 10),
    ]:
        case = problem.name, problem.n_arms, problem.target, repr(problem.functionals[at])

        def trial(seed, problem=problem, at=at):
            found = bf.analyze(problem.table(seed), problem.target).finding(problem.functionals[at])
            return noise_problems.less(found, problem.truths_of(seed)[at])

        errors[case] = limits(trial, f"test {case}", runs)
    assert_cover_together(errors, LEEWAY * widths)


def test_everyday_noise_and_stopped_counts():
    cases = noise_problems.SIMULATED
    errors = {name: limits(trial, f"test {name}", 23) for name, trial in cases.items()}
    widths = pd.read_csv(RESULTS / "everyday.csv", index_col="case")["half_width"]
    assert_cover_together(errors, LEEWAY * widths)


def test_ties_under_noise_that_follows_the_mean():
    """Deep tables, on which a small bias shared by all the arms would outweigh their noise."""
    errors, widest = {}, {"loud in both tails": 0.2}
    for name, runs, widest[name] in [
        ("search 1/41", 50, 0.02),  # ties under lognormal noise
        ("search 1/275", 30, 0.035),  # counts, with piles at both ends
        ("search 1/390", 92, 0.4),  # ratings that tie at the threshold, and far from it
        ("search 1/391", 20, 0.012),  # a tail that is one sharp pile
        ("search 2/195", 12, 0.0008),  # thousands of arms in a lump as narrow as a cell
        ("search 2/277", 6, 0.45),  # close ties, and arms that differ in their noise
        ("search 3/168", 20, 0.04),  # a third of the arms never count anything
        ("search 3/388", 60, 0.45),  # a few arms, half of them tied at the threshold
        ("search 4/386", 10, 0.2),  # ratings piled on the top mark, which is the threshold
        ("search 3/262", 12, 0.08),  # piles whose place rests on their count of spikes
        ("search 3/398", 40, 0.4),  # a ladder that blurs the whole population, for a trimmed mean
        ("search 6/502", 8, 0.3),  # a pile of cheap arms, whose costs lie low in their bins
        ("search 6/98", 24, 12),  # one arm far below the rest, under rare spikes
        ("search 1/81", 4, 0.15),  # rare spikes in a pool
        ("search 1/131", 10, 1.2),  # a ladder whose top rung is skewed
    ]:
        errors[name] = limits(problem := Problem(name), f"test {name}", runs, problem.truth)

    def loud(seed, hidden=(0.4, 0.5) * 100):
        rng = np.random.default_rng(seed)
        pulls = rng.normal(hidden, rng.lognormal(-0.7, 0.9, 200), (25, 200)).T
        return bf.analyze(bf.Table.from_values(pulls), "items").finding(bf.CVaR(0.75))

    errors["loud in both tails"] = limits(loud, "loud in both tails", 26, 0.5)
    assert_cover_together(errors, widest)


def test_alike_arms_under_skewed_noise():
    errors, widest = {}, {}
    for functional, target, uneven, most in [
        (bf.CVaR(0.9), "items", 0, 0.7),
        (bf.CVaR(0.9), "population", 0.4, 0.7),
        (bf.CVaR(0.9, "lower"), "items", 0.4, 0.5),
        (bf.ShareAbove(0.3), "items", 0.4, 0.4),
        (bf.ShareBelow(0), "items", 0, 0.5),  # nothing narrower can hold at a tie
    ]:

        def trial(seed, functional=functional, target=target, uneven=uneven):
            rng = np.random.default_rng(seed)
            pulls = rng.lognormal(0, uneven, (100, 1)) * (rng.exponential(size=(100, 10)) - 1)
            return bf.analyze(bf.Table.from_values(pulls), target).finding(functional)

        case = f"alike {functional} {target} {uneven}"
        errors[case], widest[case] = limits(trial, case, 50), most
    assert_cover_together(errors, widest)


def test_a_pool_that_ties_at_the_threshold_under_skewed_noise():
    floor, errors = np.abs(drawn(stats.norm(), 100)) * (np.arange(100) < 20), {}
    for case, means, functional in [
        ("all tied", 0 * floor, bf.ShareBelow(0)),
        ("tied at the bottom", floor, bf.ShareBelow(0)),
        ("tied at the top", -floor, bf.ShareAbove(0)),
    ]:
        pool = noisy(means, "exponential")

        def trial(seed, terms=(pool, functional)):
            return bf.estimate(*terms, budget=3000, rng=seed)

        errors[case] = limits(trial, case, 85)
    # The tied items could all be just past the threshold, so a half-width is at least 0.4.
    assert_cover_together(errors, dict(zip(errors, [0.5, 0.49, 0.49], strict=True)))


def test_spreads_under_fitted_laws_and_ties_behind_features():
    errors, widest = {}, {}
    for problem, runs, widest[problem] in [
        (MomentProblem("MomentProblem 7/48"), 185, 6),  # two pulls an item, most of them 0
        (MomentProblem("MomentProblem 7/29"), 50, 0.27),  # identical items, with spikes
        (FeatureProblem("features 2/74"), 15, 0.06),  # guesses that are close, and not tied
    ]:
        errors[problem] = limits(problem, f"test {problem.name}", runs, problem.truth)
    assert_cover_together(errors, widest)


@pytest.mark.filterwarnings("error")
def test_a_wild_step_does_not_end_the_fit_of_the_laws():
    case = next(each for each in hard_cases() if each.pool.startswith("300 items"))
    found = case.trial(2033287180582992)  # the optimiser tries a step of 30,000 on these pulls
    assert 0 < found.high - found.low < np.ptp(case.means)


def test_pools():
    rates, normal = drawn(stats.beta(0.6, 0.5), 200), drawn(stats.norm(), 200)
    tied = np.where(np.arange(200) < 60, 0.5, drawn(stats.uniform(), 200))
    beside = np.repeat([0, 0.25, 0.75, 0.8], [900, 440, 535, 125])
    under = np.repeat([0.5, 0.95, 1], [595, 218, 1187])
    walled = np.repeat([0, 0.15, 0.35, 1], [588, 257, 273, 882])
    lone = np.repeat([0.2, 0.55, 0.9], [120, 30, 50])
    loud, loudness = loud_top(100, 1, lift=20, sd=100)
    few, scales = np.array([0, 0.1, 0.2, 0.3, 0.6]), np.array([0.05] * 4 + [1])
    edge = bf.Quantile((np.sum(tied < 0.5) + 1) / 200)
    # The pool, its means, the functional, the budget, the runs, and the widest half-width of use.
    cases = {
        "ties at the threshold": (coins(tied), tied, bf.ShareAbove(0.5), 3000, 30, 0.35),
        "a lump's edge": (coins(tied), tied, edge, 3000, 20, 0.15),
        "a gap": (coins(g := np.repeat([0.2, 0.8], 100)), g, bf.Median(), 3000, 15, 0.4),
        "a lone tie": (coins(lone), lone, bf.ShareBelow(0.55), 3000, 30, 0.15),
        "a tie beside a lump": (coins(beside), beside, bf.ShareBelow(0.8), 40_000, 30, 0.08),
        "a lump near a bound": (coins(under), under, bf.Quantile(813 / 2000), 40_000, 20, 0.05),
        "a tail on a bound": (coins(walled), walled, bf.CVaR(0.9, "lower"), 40_000, 20, 0.02),
        "near a wall": (counts(rates / 4), rates / 4, bf.Quantile(0.1), 3000, 15, 0.08),
        "a loud best item": (noisy(loud, sd=loudness), loud, bf.CVaR(0.9), 1000, 20, 2),
        "rising noise": (noisy(normal, sd=np.exp(1.2 * normal)), normal, bf.CVaR(0.9), 2000, 40, 2),
        "a loud maximum": (noisy(few, sd=scales), few, bf.Maximum(), 50, 40, 1),
    }
    errors = {}
    for name, (pool, means, functional, budget, runs, _) in cases.items():

        def trial(seed, terms=(pool, functional, None, budget)):
            return bf.estimate(*terms, rng=seed)

        errors[name] = limits(trial, name, runs, functional.of(means))
    assert_cover_together(errors, {name: case[-1] for name, case in cases.items()})


def test_the_best_of_a_million_coins():
    """Its few deep items must not stall the fit, and a long run must read all the items."""
    means = drawn(stats.beta(2, 5), 10**6)
    pool = bf.Pool(means, lambda x, rng: 1.0 * (rng.random(len(x)) < x))
    found = bf.estimate(pool, bf.Maximum(), budget=10**7, rng=0)
    assert np.quantile(means, 0.999) < found.low <= means.max() <= found.high <= 1


def test_a_long_run_does_not_name_an_item_for_a_few_lucky_pulls():
    means = drawn(stats.beta(1, 6), 200_000)
    pool = bf.Pool(means, lambda x, rng: x * rng.exponential(size=len(x)))
    found = bf.estimate(pool, bf.Maximum(), budget=2 * 10**6, rng=0)
    assert found.best_arm > np.quantile(means, 0.999)
