"""The default estimator: a slice of the coverage grid, its bill, and its invariants."""

import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scripted import assert_cover_together

import bandit_functionals as bf
from benchmarks.harness import ROOT, most_misses, repeat
from benchmarks.problems import Case, problem

NORMAL = bf.GaussianBandit(stats.norm())
FUNCTIONALS = [
    bf.Median(),
    bf.Quantile(0.9),
    bf.ShareAbove(0.3),
    bf.ShareBelow(1e3),
    bf.TrimmedMean(0.1),
    bf.RangeMean(0.4, 0.5),
    bf.CVaR(0.8, tail="lower"),
]


def runs_of(case, runs):
    if not case.available:
        pytest.skip(f"the real data for {case.problem} is absent")
    return repeat(case, f"test {case.describe()}", runs, jobs=1)


def assert_covers(results, truth):
    misses = sum(not result.low <= truth <= result.high for result in results)
    assert misses <= most_misses(len(results)) and half_width(results) < np.inf


def half_width(results):
    return np.median([result.high - result.low for result in results]) / 2


@pytest.mark.parametrize(
    ("widest", "runs"),
    [
        (
            [
                (Case("batters", bf.Quantile(0.9), {"budget": 1e5}), 0.03),
                (Case("jump", bf.Median(), {"budget": 1e4}), 0.45),
                (Case("atom", bf.Quantile(0.6), {"budget": 1e4}), 0.25),
                (Case("atom", bf.ShareAbove(0.0), {"budget": 1e4}), 0.35),
                (Case("point", bf.Quantile(0.9), {"eps": 0.1}), 0.1),
                (Case("gap", bf.Median(), {"budget": 2e3}), 1.3),
                (Case("cauchy", bf.TrimmedMean(0.1), {"budget": 5e3}), 0.2),
                (Case("lognormal noise", bf.CVaR(0.9), {"budget": 1e4}), 0.6),
                (Case("rare coins", bf.Median(), {"budget": 2e3}), 0.15),
            ],
            40,
        ),
        (
            [
                (Case("tied rates", bf.ShareBelow(0.55), {"budget": 2e5}), 0.3),
                (Case("tied pairs", bf.Quantile(0.507), {"budget": 2e5}), 0.15),
                (Case("tied pairs", bf.CVaR(0.8, tail="lower"), {"budget": 3e4}), 0.1),
            ],
            84,
        ),
        ([(Case("math500", bf.Median(), {"budget": 1e4}), 0.15)], 250),
    ],
    ids=["rough populations", "neighbouring ties", "real rates"],
)
def test_intervals_cover_and_are_of_use(widest, runs):
    errors = {
        str(case.describe()): [
            (r.low - case.truth, r.high - case.truth) for r in runs_of(case, runs)
        ]
        for case, _ in widest
    }
    assert_cover_together(errors, {str(case.describe()): most for case, most in widest})


def test_a_ladder_too_short_to_resolve_the_spread_does_not_inflate_the_value():
    case = Case("batters", bf.Quantile(0.9), {"budget": 1e4})
    errors = [result.value - case.truth for result in runs_of(case, 30)]
    # The blur alone would put it a whole standard deviation of the population too high.
    assert np.mean(errors) < problem("batters").population.std() / 2


def test_many_shallow_arms_are_no_sign_of_lumps():
    results = runs_of(Case("gamma", bf.TrimmedMean(0.1), {"budget": 1e6}), 6)
    assert not any(result.notes for result in results)


def test_ninetieth_percentile_of_captions():
    case = Case("captions", bf.Quantile(0.9), {"budget": 1e5})
    results = runs_of(case, 100)
    assert_covers(results, case.truth)
    assert half_width(results) < 0.03


def test_bill_for_the_normal_median():
    results = runs_of(Case("normal", bf.Median(), {"eps": 0.02}), 15)
    assert all(result.converged and result.within(0.02) for result in results)
    assert np.mean([result.pulls for result in results]) <= 6e5
    assert_covers(results, 0)


def test_a_list_shares_its_pulls():
    functionals = [bf.Mean(), bf.Quantile(0.1), bf.CVaR(0.9), bf.ShareAbove(1.0)]
    runs = [bf.estimate(NORMAL, functionals, budget=1e4, rng=seed) for seed in range(40)]
    usual = [0.049, 0.297, 0.167, 0.071]  # geometric means of the half-widths of 200 runs
    for functional, half, results in zip(functionals, usual, zip(*runs, strict=True), strict=True):
        assert_covers(results, functional.of(stats.norm()))
        excess = np.log([(result.high - result.low) / 2 / half for result in results])
        assert excess.mean() < 3.1 * stats.sem(excess) + 0.01  # the figures above are rounded
    assert all(len({result.pulls for result in results}) == 1 for results in runs)


@pytest.mark.parametrize(
    ("name", "functional", "published"),
    [
        ("put", bf.Quantile(0.99), 1.220534),
        ("put", bf.CVaR(0.9), 1.031644),
        ("giles", bf.Quantile(0.975), 0.08047772),
        ("giles", bf.CVaR(0.975), 0.11604513),
        ("crepey", bf.CVaR(0.975), 2.90112826),
    ],
)
def test_problems_match_their_reference_values(name, functional, published):
    source, rng = problem(name), np.random.default_rng(0)
    assert source.truth(functional) == pytest.approx(published, rel=1e-4)
    arms = np.array([-1.0, 2.0])
    seen = source.bandit.sample(arms, np.full(2, 200_000), rng)
    assert (np.abs(seen.mean - source.means(arms)) < 4 * np.sqrt(seen.variance / seen.count)).all()


def test_demo_finds_the_value_at_risk(capsys):
    demo = runpy.run_path(str(ROOT / "examples" / "value_at_risk.py"), run_name="__main__")
    assert demo["truth"] == pytest.approx(1.220534, abs=1e-6)
    result = demo["result"]
    assert abs(result.value - demo["truth"]) < result.high - result.low < 0.06
    assert "averaging" in capsys.readouterr().out


def counted(name):
    """A problem's bandit behind plain functions, with the size of every call of `pull`."""
    source, calls = problem(name).bandit, []

    def pull(arms, rng):
        calls.append(len(arms))
        return source.pull(arms, rng)

    return bf.Bandit(source.draw, pull), calls


@settings(max_examples=120)
@given(
    name=st.sampled_from(["normal", "gaussian", "coins", "rare coins", "cauchy", "point", "put"]),
    functionals=st.lists(st.sampled_from(FUNCTIONALS), min_size=1, max_size=2),
    budget=st.integers(200, 20_000),
    eps=st.sampled_from([None, 1e-3, 0.3, 100.0]),
    limits=st.fixed_dictionaries(
        {},
        optional={
            "arm_cost": st.sampled_from([0.5, 30.0]),
            "max_arms": st.integers(40, 500),
            "max_pulls_per_arm": st.integers(4, 100),
            "max_rounds": st.integers(2, 40),
        },
    ),
    seed=st.integers(0, 2**32),
)
def test_limits_hold_and_the_value_is_in_its_interval(name, functionals, budget, eps, limits, seed):
    bandit, calls = counted(name)
    try:
        results = bf.estimate(
            bandit, functionals, eps, budget, rng=seed, chunk_size=2**15, **limits
        )
    except ValueError as error:
        assert "raise that limit" in str(error) and not calls
        return
    for result in results:
        assert result.low <= result.value <= result.high
        assert result.converged == (eps is None or result.within(eps))
    assert result.pulls == sum(calls) == result.table["pulls"].sum()
    assert result.pulls + limits.get("arm_cost", 0) * result.n_arms <= budget
    assert result.n_arms <= limits.get("max_arms", np.inf)
    assert result.table["pulls"].max() <= limits.get("max_pulls_per_arm", np.inf)
    assert result.run.ledger.rounds <= limits.get("max_rounds", np.inf)


@pytest.mark.parametrize("name", ["normal", "coins", "put"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e60, -3e60), (1, 1e6)])
def test_units_and_origin_do_not_matter(name, scale, shift):
    source = problem(name).bandit

    def run(a, b):
        bandit = bf.Bandit(source.draw, lambda arms, rng: a * source.pull(arms, rng) + b)
        functionals = [bf.Quantile(0.8), bf.TrimmedMean(0.2), bf.ShareAbove(a * 0.37 + b)]
        *ranks, share = bf.estimate(bandit, functionals, budget=2e4, rng=7, chunk_size=2**15)
        moved = (np.array([(each.value, each.low, each.high) for each in ranks]) - b) / a
        return [*moved.ravel(), share.value, share.low, share.high, share.pulls]

    assert run(float(scale), shift) == pytest.approx(
        run(1.0, 0), abs=0 if (scale, shift) == (1, 0) else 1e-5, rel=0
    )


def test_resume_keeps_every_pull_and_leaves_the_first_result_alone():
    bandit, calls = counted("normal")
    first = bf.estimate(bandit, bf.Median(), eps=0.15, rng=0)
    before = first.run.ledger.count.copy()
    second = bf.estimate(bandit, bf.Median(), eps=0.07, resume=first)
    assert second.converged and first.pulls < second.pulls == sum(calls)
    assert (second.table["pulls"][: len(before)] >= before).all()
    assert (first.run.ledger.count == before).all()
    assert bf.estimate(bandit, bf.Median(), eps=0.07, resume=first).value == second.value
    assert bf.estimate(bandit, bf.Median(), eps=0.15, resume=second).pulls == second.pulls


def test_resume_to_another_question_covers():
    def trial(seed):
        first = bf.estimate(NORMAL, bf.Median(), budget=5e3, rng=seed)
        return bf.estimate(NORMAL, bf.Quantile(0.9), budget=15e3, resume=first)

    assert_covers([trial(seed) for seed in range(40)], stats.norm.ppf(0.9))


def test_eps_alone_stops_when_it_cannot_be_met():
    # A run may happen to see one side of the gap as the heavier, and converge there.
    gaps = runs_of(Case("gap", bf.Median(), {"eps": 0.05}), 7)
    stopped = [gap for gap in gaps if not gap.converged]
    assert len(gaps) - len(stopped) <= most_misses(7)
    assert all("no longer narrow" in gap.notes[-1] for gap in stopped)
    assert np.median([gap.pulls for gap in gaps]) < 1e7
    tiny = bf.estimate(NORMAL, bf.Median(), eps=1e-9, rng=0)
    assert not tiny.converged and tiny.pulls < 1e6 and "would take" in tiny.notes[-1]


@pytest.mark.parametrize("threshold", [50, 1e300])
def test_a_threshold_beyond_every_arm(threshold):
    result = bf.estimate(NORMAL, bf.ShareAbove(threshold), budget=5000, rng=0)
    assert result.low == 0 <= result.value < 1e-6 and result.high < 0.05 and not result.notes


def test_functionals_that_read_alike_keep_their_own_answers():
    class Power(bf.Payoff):
        def __init__(self, power):
            self.power = power

        def payoff(self, x):
            return x**self.power

        def __repr__(self):
            return "Power"

    first, second = bf.estimate(NORMAL, [Power(1), Power(2)], budget=2e4, rng=0)
    assert first.high < 0.5 < second.low


def test_a_deterministic_source_is_answered_and_noted():
    cached = bf.Bandit(lambda n, rng: rng.exponential(size=n), lambda arms, rng: arms)
    runs = [
        bf.estimate(cached, FUNCTIONALS[:3] + FUNCTIONALS[4:], budget=4000, rng=seed)
        for seed in range(40)
    ]
    for results in zip(*runs, strict=True):
        assert_covers(results, results[0].functional.of(stats.expon()))
        assert half_width(results) < 0.2 and "deterministic" in results[0].notes[0]


def test_pulls_that_never_vary_claim_no_precision():
    def constant(value):
        bandit = bf.Bandit(lambda n, rng: np.zeros(n), lambda arms, rng: np.full(len(arms), value))
        return bf.estimate(bandit, bf.Median(), budget=2000, rng=0)

    assert constant(False).value == constant(False).low == 0 < constant(False).high < 0.1
    assert (constant(3.0).value, constant(3.0).high) == (3, np.inf)
