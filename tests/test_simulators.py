"""Batches, files of scenarios, weights, shared noise, a list of eps, and repeating a run."""

import json

import numpy as np
import pytest
from joblib import parallel_config
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.core.bandits import SharedNoise
from bandit_functionals.running.paired import Paired
from benchmarks.harness import most_misses, repeat
from benchmarks.portfolios import INDEX, LEVEL, SHIFT
from benchmarks.suites import rare_payoffs, shared_noise

VAR, TRUTH = bf.Quantile(LEVEL), SHIFT
RATES = np.linspace(0.05, 0.95, 40)


def noisy(arms, rng):
    return arms + rng.standard_normal(len(arms))


def coin(rates, rng):
    return rng.random(len(rates)) < rates


def normal(n, rng):
    return rng.standard_normal(n)


def stressed(n, rng):
    return rng.normal(SHIFT, size=n)


def ratio(arms):
    return np.exp(SHIFT**2 / 2 - SHIFT * arms)


def paths(arm, n, rng):
    return rng.normal(arm, 5 / n**0.5), 25.0


def half_width(trial, truth, case, runs):
    """The median over some seeds, whose intervals must cover."""
    found = repeat(trial, case, runs, jobs=1)
    assert sum(not each.low <= truth <= each.high for each in found) <= most_misses(runs)
    return np.median([each.high - each.low for each in found]) / 2


def test_the_books_quadrature_matches_its_closed_form():
    assert INDEX.truth(VAR) == pytest.approx(INDEX.loss(SHIFT * INDEX.worst), abs=1e-4)


def test_batches_adapt_and_weights_narrow_them_further():
    def width(draw, weights):
        bandit = bf.Bandit(draw, bf.batched(paths, least=400), weights=weights)
        return half_width(lambda s: bf.estimate(bandit, VAR, budget=2e6, rng=s), TRUTH, "both", 5)

    # Plain draws could do no better than this with one batch each, even with no noise.
    floor = 1.96 * (0.01 * 0.99 / 5000) ** 0.5 / stats.norm.pdf(TRUTH)
    assert width(stressed, ratio) < min(width(normal, None) / 2, floor)


def test_a_batch_may_be_far_more_precise_than_its_variance_says():
    def stratified(arm, n, rng):
        losses = arm + 30 * ((np.arange(n) + rng.random(n)) / n - 0.5)
        return losses.mean(), losses.var(ddof=1)

    items, tail = stats.norm.ppf(np.arange(0.5, 400) / 400), bf.CVaR(0.9)
    pool = bf.Pool(items, bf.batched(stratified, least=64))
    result = bf.estimate(pool, tail, budget=64 * 600, confidence=0.999, rng=0)
    assert result.n_arms == 400 and result.table["pulls"].sum() == result.pulls <= 64 * 600
    assert result.low <= tail.of(items) <= result.high < result.low + 0.05


def test_limits_count_paths():
    bandit = bf.Bandit(normal, bf.batched(paths, least=100))
    result = bf.estimate(
        bandit, bf.Median(), budget=99_950, arm_cost=30, max_pulls_per_arm=850, rng=0
    )
    assert 90_000 < result.pulls + 30 * result.n_arms <= 99_950
    assert 100 < result.table["pulls"].max() <= 850
    with pytest.raises(ValueError, match="one batch takes 100 pulls, but budget is 99"):
        bf.estimate(bandit, bf.Mean(), budget=99)
    with pytest.raises(bf.PullError, match="mean of its paths and their variance"):
        bf.estimate(bf.Bandit(normal, bf.batched(lambda *_: 1.0)), bf.Mean(), budget=10**4)


def test_a_file_stands_for_its_population():
    def trial(seed):
        rng = np.random.default_rng(seed)
        pool = bf.Pool(normal(100, rng), noisy, target="population")
        return bf.estimate(pool, bf.Mean(), budget=5000, rng=rng)

    assert 0.18 < half_width(trial, 0, "file", 100) < 0.24
    assert bf.analyze(result := trial(0)).estimate(bf.Mean()).high == pytest.approx(result.high)
    assert bf.analyze(result, "items").estimate(bf.Mean()).high < result.value + 0.05


def test_a_file_too_small_for_eps_says_so_early():
    pool = bf.Pool(RATES, coin, target="population")
    result = bf.estimate(pool, bf.Median(), eps=0.01, rng=0)
    assert not result.converged and result.pulls < 50_000
    assert "more items will" in result.notes[0]


@pytest.mark.parametrize("scale", [1, 1000])
def test_weights_may_be_ratios_or_proportions(scale):
    bandit = bf.Bandit(
        lambda n, rng: rng.normal(0.5, size=n),
        noisy,
        weights=lambda x: scale * np.exp(0.125 - x / 2),
    )
    normal_theory = (
        1.96 * (np.exp(0.25) * 2.25 / 2000) ** 0.5
    )  # with no room for a heavy arm unseen
    assert (
        half_width(lambda s: bf.estimate(bandit, bf.Mean(), budget=2000, rng=s), 0, "scale", 100)
        < 1.3 * normal_theory
    )
    result = bf.estimate(bandit, bf.Median(), budget=20_000, confidence=0.999, rng=0)
    again = bf.analyze(result).estimate(bf.Median(), 0.999)
    assert max(result.high, again.high) < 0.5  # the median of the arms as drawn
    assert max(result.low, again.low) < 0 < min(result.high, again.high)
    assert ("ratios" in result.notes[-1]) == (scale == 1)


def test_weights_serve_pulls_without_noise():
    bandit = bf.Bandit(stressed, lambda arms, rng: arms, weights=ratio)
    for functional in VAR, bf.CVaR(LEVEL):
        truth = functional.of(stats.norm())
        assert (
            half_width(
                lambda s, f=functional: bf.estimate(bandit, f, budget=4000, rng=s),
                truth,
                "steady",
                40,
            )
            < 0.04
        )


def test_a_small_budget_does_not_miss_a_heavy_item():
    rates, weights = np.append(np.full(999, 0.2), 0.9), np.append(np.ones(999), 1000)
    pool, truth = bf.Pool(rates, coin, weights=weights), np.average(rates, weights=weights)
    assert (
        half_width(lambda s: bf.estimate(pool, bf.Mean(), budget=400, rng=s), truth, "heavy", 40)
        < 0.6
    )


def test_items_of_no_weight_are_left_out():
    pool = bf.Pool(RATES, coin, weights=lambda rates: (rates < 0.5) * (1 + rates))
    best, median = bf.estimate(
        pool, [bf.Maximum(), bf.Median()], budget=20_000, confidence=0.999, rng=0
    )
    assert not best.summary.count[20:].any() and best.best_arm < 0.5
    assert median.low <= bf.Median().of(RATES, pool.weights) <= median.high < 0.4


def test_a_tables_weights_are_carried_on():
    names, weights = [f"item {k}" for k in range(40)], RATES**3
    table = bf.Table.from_successes(np.rint(4 * RATES), 4, names).sampled(weight=weights)[::-1]

    def pull(items, rng):
        return coin(RATES[[names.index(each) for each in items]], rng)

    result = bf.estimate(
        bf.Pool(names, pull), bf.Mean(), budget=4000, confidence=0.999, resume=table, rng=0
    )
    assert 0.7 < result.low < np.average(RATES, weights=weights) < result.high
    with pytest.raises(ValueError, match="not the pool's"):
        bf.estimate(bf.Pool(names, pull, weights=RATES), bf.Mean(), budget=4000, resume=table)


@pytest.mark.parametrize("pool", [False, True])
def test_a_checkpoint_keeps_the_source(tmp_path, pool):
    def source(weights=ratio, least=100):
        pull, items = bf.batched(paths, least), stressed(150, np.random.default_rng(0))
        return (
            bf.Pool(items, pull, target="population", weights=weights)
            if pool
            else bf.Bandit(stressed, pull, weights=weights)
        )

    asked, path = bf.Quantile(0.9), tmp_path / "run.db"
    first = bf.estimate(source(), asked, budget=60_000, rng=0)
    kept = bf.estimate(source(), asked, budget=90_000, resume=first, checkpoint=path)
    assert (
        kept
        == bf.Study.open(path).result()
        == bf.estimate(source(), asked, budget=90_000, checkpoint=path)
    )
    assert (bf.Study.open(path).result().table["weight"] == ratio(kept.arms)).all()
    for other in source(None), source(np.abs), source(least=50):
        with pytest.raises(ValueError, match="the run to resume had"):
            bf.estimate(other, asked, budget=120_000, checkpoint=path)


class Own(bf.Estimator):
    def step(self, state, ledger, answer, rng):
        return state, None

    def report(self, state, ledger):
        return [bf.Finding()]


def test_what_cannot_honour_weights_refuses_them():
    weighted, known = bf.Bandit(normal, noisy, weights=ratio), bf.Assumptions(sigma=1, variance=1)
    for functional, method in (
        (bf.Maximum(), "auto"),
        (bf.Mean(), "uniform"),
        (bf.Median(), "certified"),
        (bf.Mean(), Own),
    ):
        with pytest.raises(ValueError, match="cannot honour weights"):
            bf.estimate(weighted, functional, budget=1000, method=method, assume=known)
    file = bf.Pool(RATES, coin, target="population")
    with pytest.raises(ValueError, match="cannot honour target"):
        bf.classify(file, budget=100)
    with pytest.raises(ValueError, match="takes no weights"):
        Paired(file, bf.Pool(RATES, coin))


@pytest.mark.parametrize(
    ("weights", "fault"),
    [
        (lambda x: x, "0 or more"),
        (lambda x: 1.0, "one weight for each"),
        (lambda x: ratio(x) / ratio(x).sum(), "its arm alone"),
    ],
)
def test_bad_weights_are_refused_before_any_pull(weights, fault):
    with pytest.raises(bf.PullError, match=fault) as caught:
        bf.estimate(bf.Bandit(normal, noisy, weights=weights), bf.Mean(), budget=100, rng=0)
    assert caught.value.result.pulls == 0


@pytest.mark.parametrize("case", [case[:4] for case in shared_noise.CASES if case[2] == "mean"])
def test_shared_noise_stops_a_run_and_honest_noise_does_not(case):
    stopped = shared_noise.measure(*case, runs=10)["stopped"]
    if "independent" in case[0]:
        assert stopped == 0
    elif not any(faint in case[0] for faint in (" 1%", " 3%")):
        assert stopped == 1


def test_a_run_with_shared_noise_gives_no_interval_by_any_route(tmp_path):
    bandit, call = (
        bf.Bandit(normal, shared_noise.same_paths),
        {"budget": 5000, "checkpoint": tmp_path / "a.db"},
    )
    with parallel_config(backend="threading"), pytest.raises(SharedNoise) as caught:
        bf.estimate(bandit, bf.Mean(), n_jobs=3, rng=0, **call)
    stopped = caught.value.result
    assert stopped.low == bf.Study.open(call["checkpoint"]).result().low == -np.inf
    for again in (
        lambda: bf.estimate(bandit, bf.Mean(), **call),
        lambda: bf.estimate(bandit, bf.Mean(), budget=6000, resume=stopped),
        lambda: bf.analyze(stopped),
    ):
        with pytest.raises(ValueError, match="shared their noise"):
            again()


@pytest.mark.parametrize(
    "source", [bf.Bandit(normal, noisy), bf.Pool(np.linspace(-2, 2, 100), noisy)]
)
def test_each_functional_has_its_own_eps(source):
    asked = [bf.Median(), bf.ShareAbove(1.5)]
    median, share = bf.estimate(source, asked, eps=[0.15, 0.03], rng=0)
    assert median.converged and share.converged and median.within(0.15) and share.within(0.03)
    assert median.pulls < bf.estimate(source, asked, eps=0.03, rng=0)[0].pulls / 2
    with pytest.raises(ValueError, match="3 numbers for 2 functionals"):
        bf.estimate(source, asked, eps=[1, 2, 3])


def test_a_study_takes_a_list_of_eps_and_records_it(tmp_path):
    bf.Study.create(tmp_path / "a.db", [bf.Median(), bf.Mean()], eps=[0.2, 0.1], rng=0)
    study = bf.Study.open(tmp_path / "a.db")
    assert "0.2, 0.1" in repr(study.status()) and study.result()[0].recipe.terms == {
        "eps": [0.2, 0.1]
    }


def test_a_resumed_run_is_repeated_from_its_recipes():
    bandit, known = bf.Bandit(normal, noisy), bf.Assumptions(shape="smooth")
    first = bf.estimate(bandit, [bf.Mean()], budget=500, chunk_size=7, assume=known)
    (last,) = bf.estimate(bandit, [bf.Mean()], eps=np.array([0.05]), resume=first)
    again = None
    for recipe in *last.recipe.after, last.recipe:
        again = bf.estimate(
            bandit, recipe.functional, rng=recipe.seed, resume=again, **recipe.terms
        )
    assert again == [last]
    plain = json.loads(json.dumps(last.to_dict(), allow_nan=False))["recipe"]
    assert plain["versions"]["numpy"] == np.__version__
    assert plain["after"][0]["terms"] == {
        "assume": {"shape": "smooth"},
        "budget": 500,
        "chunk_size": 7,
    }


def test_mostly_zero_payoffs_are_as_narrow_under_a_budget_as_under_eps():
    by_eps, by_budget = rare_payoffs.both(0.003, seed=0)
    assert by_budget.high - by_budget.low < 1.5 * (by_eps.high - by_eps.low)
    assert abs(by_budget.value - rare_payoffs.TRUTH) < by_budget.high - by_budget.low
    # The worst scenarios pay once in 25 paths, and none is given up on after a few dozen zeros.
    assert by_budget.summary.count[:50].min() > 100


def test_sound_means_of_mostly_zero_payoffs_draw_no_warning():
    """An error worked out from a few payments is small whenever the mean is, and may be 0."""
    distances = 3 + 0.3 * stats.norm.ppf(np.arange(0.5, 300) / 300)
    for seed in range(4):
        paid = rare_payoffs.payoff(distances.repeat(1000), np.random.default_rng(seed)).reshape(
            300, -1
        )
        table = bf.Table.from_estimates(paid.mean(axis=1), stats.sem(paid, axis=1))
        assert not any(
            "No population" in note for note in bf.analyze(table).estimate(bf.Quantile(0.9)).notes
        )


def test_a_few_arms_in_fine_bins_do_not_widen_all_but_exact_batches():
    def batch(shock, n, rng):  # a put's loss along stratified paths, in a scenario
        paths = stats.norm.ppf((np.arange(n) + rng.random(n)) / n)
        loss = -np.maximum(95 - 100 * np.exp(0.028 * shock + 0.096 * paths), 0)
        return loss.mean(), loss.var(ddof=1)

    def true_loss(shock):
        d = (np.log(100 / 95) + 0.028 * shock) / 0.096
        forward = 100 * np.exp(0.028 * shock + 0.096**2 / 2)
        return forward * stats.norm.sf(d + 0.096) - 95 * stats.norm.sf(d)

    file, question = stressed(2000, np.random.default_rng(1)), bf.CVaR(0.99)
    pool = bf.Pool(file, bf.batched(batch, least=500), weights=ratio(file))

    def trial(seed):
        return bf.estimate(pool, question, budget=2_000_000, rng=seed)

    # One batch of each item would already place every item to within about 0.004.
    assert half_width(trial, question.of(true_loss(file), ratio(file)), "fine bins", 5) < 0.004
