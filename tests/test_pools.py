"""The default policy for a finite pool: coverage, savings, limits, invariance and lost items."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scripted import assert_cover_together

import bandit_functionals as bf
from bandit_functionals.core.bandits import PullError
from bandit_functionals.core.functionals import Payoff, Ranks
from bandit_functionals.core.tasks import Limits, Task
from bandit_functionals.policies.pools import PoolSampler
from bandit_functionals.running.runs import Run, estimates
from benchmarks.harness import repeat, rmse
from benchmarks.pool_problems import coins, counts, drawn, noisy

RATES = drawn(stats.beta(0.6, 0.5), 200)


@dataclass(frozen=True)
class Bonus(Payoff):
    jumps = (0.5,)

    def payoff(self, x):
        return x * x + (x > 0.5)


@dataclass(frozen=True)
class TailSquares(Ranks):
    ranges = ((0.0, 0.1), (0.8, 1.0))

    def transform(self, x):
        return x * x


EVERY_KIND = [
    bf.Mean(),
    bf.Median(),
    bf.ShareBelow(0.3),
    bf.TrimmedMean(0.1),
    bf.CVaR(0.9, tail="lower"),
    bf.Maximum(),
    bf.Minimum(),
    Bonus(),
    TailSquares(),
]


def covers(result, means):
    return result.low <= result.functional.of(means) <= result.high


def test_functionals_of_ones_own_are_covered():
    pool, own = coins(RATES), [Bonus(), TailSquares()]
    runs = repeat(lambda seed: bf.estimate(pool, own, budget=2000, rng=seed), "own", 125, jobs=1)
    errors = {
        f: [np.subtract([run[k].low, run[k].high], f.of(RATES)) for run in runs]
        for k, f in enumerate(own)
    }
    assert_cover_together(errors, {own[0]: 0.2, own[1]: 0.05})


@pytest.mark.parametrize("functional", EVERY_KIND[:7])
def test_the_width_falls_with_the_budget(functional):
    pool = bf.ReplayBandit(bf.Table.from_successes(np.arange(3, 1000, 8), 1000), "items")
    wide, narrow = (bf.estimate(pool, functional, budget=b, rng=0) for b in (1e6, 1e12))
    # The square-root law gives a thousandth. A share becomes exact, but for rounding.
    assert narrow.high - narrow.low < 2e-3 * (wide.high - wide.low) + 1e-11


@pytest.mark.parametrize("shape", [None, "smooth", "any"])
def test_a_share_of_items_far_from_the_threshold_is_exact(shape):
    means, share = np.linspace(0.12, 0.9, 30), bf.ShareBelow(0.3)
    for se in 1e-3, 7e-4, 1e-4, 1e-7:
        fit = bf.analyze(bf.Table.from_estimates(means, se), "items", bf.Assumptions(shape=shape))
        found = fit.finding(share)
        assert found.low == found.high == share.of(means) == 7 / 30


def test_beats_uniform_sampling_with_twice_the_pulls():
    share, rng = bf.ShareBelow(0.5), np.random.default_rng(0)
    ours = repeat(lambda s: bf.estimate(coins(RATES), share, budget=6400, rng=s).value, "2x", 60, 1)
    uniform = [share.of(rng.binomial(64, RATES) / 64) for _ in range(1000)]
    assert (
        rmse(np.subtract(ours, share.of(RATES)))[0] < rmse(np.subtract(uniform, share.of(RATES)))[0]
    )


@pytest.mark.parametrize("size", [1, 2, 30])
@pytest.mark.parametrize("source", [coins, noisy])
def test_every_interval_closes_on_the_items(size, source):
    means = np.linspace(0.12, 0.9, size)
    results = bf.estimate(source(means), EVERY_KIND, eps=0.02, confidence=0.999, rng=0)
    assert all(result.converged and covers(result, means) for result in results)
    assert (results[5].best_index, results[6].best_index) == (size - 1, 0)
    assert results[0].run.ledger.rounds <= 30


@pytest.mark.parametrize("rate", [0.0, 1.0])
def test_items_at_a_bound_are_covered(rate):
    means = np.full(12, rate)
    for result in bf.estimate(coins(means), EVERY_KIND[:7], budget=600, rng=0):
        whole = isinstance(result.functional, bf.ShareBelow)  # a count of items can be certain
        assert covers(result, means) and (whole or result.high > result.low)


def test_a_million_items_on_a_small_budget():
    means = np.linspace(0, 1, 10**6)  # sorted, so the first items would be a poor sample
    mean, median, best = bf.estimate(
        coins(means), [bf.Mean(), bf.Median(), bf.Maximum()], budget=50_000, rng=0, confidence=0.999
    )
    assert covers(mean, means) and covers(median, means)
    # A search for the best that cannot see every item must not thin out the median's pulls.
    assert median.pulls / median.n_arms > 50_000**0.25
    assert best.high == 1 and "could be the best" in best.notes[0]


def test_unseen_items_may_lie_beyond_those_seen():
    means = np.append(np.zeros(9990), np.full(10, 50.0))
    result = bf.estimate(noisy(means), bf.ShareAbove(40), budget=300, max_arms=20, rng=0)
    assert result.high > 0.1


def test_an_interrupted_round_has_seen_a_random_part():
    means, calls = np.linspace(0, 1, 1000), []

    def pull(x, rng):
        calls.append(len(x))
        if len(calls) > 1:
            raise OSError("down")
        return rng.normal(x, 0.1)

    with pytest.raises(PullError) as stop:
        bf.estimate(
            bf.Pool(means, pull), bf.Mean(), budget=4000, chunk_size=400, confidence=0.999, rng=0
        )
    assert covers(stop.value.result, means) and stop.value.result.n_arms <= 100


@settings(max_examples=80)
@given(
    size=st.sampled_from([1, 2, 7, 200]),
    source=st.sampled_from([coins, counts, noisy]),
    functional=st.sampled_from(EVERY_KIND),
    eps=st.sampled_from([None, 0.05]),
    budget=st.sampled_from([12, 101, 5000]),
    arm_cost=st.sampled_from([0, 0.1, 3]),
    max_arms=st.sampled_from([None, 20]),
    max_pulls_per_arm=st.sampled_from([None, 2, 10]),
    max_rounds=st.sampled_from([None, 1, 3]),
)
@pytest.mark.filterwarnings("error")
def test_any_limits_are_kept_and_used(size, source, functional, eps, budget, **limits):
    result = bf.estimate(source(RATES[:size]), functional, eps, budget, rng=0, **limits)
    assert result.low <= result.value <= result.high
    if not (eps or limits["max_pulls_per_arm"]):
        assert budget - 1.01 < result.pulls + limits["arm_cost"] * result.n_arms <= budget


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"budget": 3}, "budget is 3"),
        ({"budget": 999, "max_pulls_per_arm": 1}, "max_pulls_per_arm is 1"),
        ({"eps": 0.1, "max_rounds": 1}, "give a budget"),
    ],
)
def test_hopeless_terms_are_refused_before_any_pull(terms, cause):
    with pytest.raises(ValueError, match=cause):
        bf.estimate(bf.Pool(RATES, lambda x, rng: 1 / 0), bf.Median(), **terms)


@pytest.mark.parametrize("functional", [bf.Mean(), bf.Median(), bf.CVaR(0.9), bf.Maximum()])
@pytest.mark.parametrize("source", [coins, counts, noisy])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(functional, source, scale, shift):
    def run(a, b):
        plain = source(RATES)
        pool = bf.Pool(plain.items, lambda x, rng: a * plain.pull(x, rng) + b)
        result = bf.estimate(pool, functional, budget=3000, max_rounds=1, rng=0)
        return (np.array([result.low, result.value, result.high]) - b) / a

    expected = run(1.0, 0)
    assert run(scale, shift) == pytest.approx(expected, abs=0.02 * np.ptp(expected))


def test_resume_keeps_the_pulls_and_may_change_the_question():
    first = bf.estimate(coins(RATES), bf.Median(), budget=4000, rng=0)
    then = bf.estimate(coins(RATES), bf.Mean(), eps=0.005, resume=first, confidence=0.999)
    assert (then.summary.count >= first.summary.count).all() and first.pulls == 4000
    assert then.converged and covers(then, RATES)


def test_identical_repeats_are_answered_with_a_note():
    cached = bf.estimate(bf.Pool(RATES, lambda x, rng: x), bf.Median(), eps=0.01, rng=0)
    assert cached.converged and covers(cached, RATES) and "cached" in cached.notes[-1]
    constant = bf.estimate(bf.Pool(RATES, lambda x, rng: 0 * x), bf.Median(), budget=999, rng=0)
    assert (constant.value, constant.high) == (0, np.inf) and "bounds" in constant.notes[-1]


def losing(pool, lost, functionals):
    """A run in which the items numbered `lost` are given up at once."""
    policy = PoolSampler(Task(tuple(functionals), limits=Limits(budget=10**5), pool_size=200))
    run, rng = Run.start(0, pool.items), np.random.default_rng(0)
    run.ledger.lost = lost
    while (request := run.advance(policy)) is not None:
        assert not np.isin(request.arms, lost).any()
        run.record(slice(None), pool.sample(pool.items[request.arms], request.count, rng))
    return estimates(run, policy, "auto")


@pytest.mark.parametrize("end", [0.0, 1.0])
def test_lost_items_count_as_their_worst_case(end):
    means = np.where(np.arange(200) < 30, end, 0.2 + 0.6 * RATES)
    for result in losing(coins(means), np.arange(30), EVERY_KIND):
        truth = result.functional.of(means)
        # The truth is at the very end of the range, so allow for the noise on that end too.
        assert result.low - 0.002 <= truth <= result.high + 0.002, result
        assert "30 items were given up" in result.notes[0]


def test_lost_items_with_no_bounds_spoil_only_what_they_reach():
    functionals = [bf.Mean(), bf.CVaR(0.9), bf.Median(), bf.TrimmedMean(0.1), bf.ShareAbove(0.5)]
    results = losing(noisy(RATES), np.arange(5), functionals)
    assert [bool(np.isfinite(r.high)) for r in results] == [False, False, True, True, True]
    assert np.isfinite(results[1].low)


@pytest.mark.parametrize("functional", [bf.Median(), bf.TrimmedMean(0.1)])
@pytest.mark.parametrize("freak", [-2000, 300])
@pytest.mark.parametrize("size", [30, 300])
def test_one_freak_pull_does_not_carry_off_the_answer(functional, freak, size):
    means, pending = drawn(stats.norm(0, 3), size), [freak]

    def pull(x, rng):
        values = rng.normal(x, 3)
        values[0] += pending.pop() if pending else 0
        return values

    result = bf.estimate(bf.Pool(means, pull), functional, budget=6000, rng=0)
    # An item at the cut has a standard error of about 0.3. A freak that sets the trend costs 10.
    assert covers(result, means) and abs(result.value - functional.of(means)) < 1


def test_quiet_items_are_trusted_among_loud_ones():
    means, sd = drawn(stats.expon(), 500), np.exp(drawn(stats.norm(), 500))
    pool, level = noisy(means, sd=sd), bf.Quantile(0.1)
    values = repeat(lambda s: bf.estimate(pool, level, budget=8000, rng=s).value, "quiet", 20, 1)
    averages = np.random.default_rng(0).normal(means, sd / 4, (100, 500))
    uniform = [level.of(run) for run in averages]
    assert (
        rmse(np.subtract(values, level.of(means)))[0]
        < rmse(np.subtract(uniform, level.of(means)))[0]
    )


def test_a_few_items_with_skewed_noise_are_not_overspent_on():
    means, tail = drawn(stats.lognorm(1), 30), bf.CVaR(0.8)
    pool = noisy(means, noise="lognormal")
    runs = repeat(lambda seed: bf.estimate(pool, tail, eps=0.2, rng=seed), "few, skewed", 7, 1)
    # The six best items at 30 pulls each would do, were the noise known to be normal.
    assert all(run.converged for run in runs) and np.median([run.pulls for run in runs]) < 4000


def test_noise_that_grows_with_the_mean_does_not_shrink_the_tail():
    means, tail = drawn(stats.norm(), 500), bf.CVaR(0.9)
    pool = noisy(means, sd=np.exp(1.2 * means))
    values = repeat(lambda s: bf.estimate(pool, tail, budget=5000, rng=s).value, "grows", 8, 1)
    # The bias is within one run's own scatter, give or take three standard errors.
    bias, sd = np.mean(values) - tail.of(means), np.std(values, ddof=1)
    assert sd < 0.3 and abs(bias) < sd * (1 + 3 / len(values) ** 0.5)
