"""Features of a population's arms: they save pulls, and a bad one costs only width."""

import numpy as np
import pytest
from scipy import stats

import bandit_functionals as bf
from benchmarks.harness import most_misses, repeat

Q90, TRUTH = bf.Quantile(0.9), stats.norm.ppf(0.9)


def draw(n, rng):
    return rng.standard_normal(n)


def pull(z, rng):
    return z + 2 * rng.standard_normal(len(z))


def runs(bandit, functional, truth, case, count, budget=30_000):
    """The misses and the typical half-width."""

    def trial(seed):
        return bf.estimate(bandit, functional, budget=budget, rng=seed, chunk_size=2**15)

    found = repeat(trial, case, count, jobs=1)
    widths = np.log([each.high - each.low for each in found])
    return sum(not each.low <= truth <= each.high for each in found), np.exp(widths.mean()) / 2


def test_good_features_narrow_the_interval_and_useless_ones_do_little_harm():
    kinds = {"none": None, "good": np.exp, "useless": lambda z: np.sin(1e6 * z)}
    (_, plain), (missed, good), (also, useless) = (
        runs(bf.Bandit(draw, pull, features=features), Q90, TRUTH, kind, 10)
        for kind, features in kinds.items()
    )
    assert missed + also <= most_misses(20)
    # A run's log width has a standard deviation of about 0.3, so a ratio's error is 13%.
    assert good < plain and useless < 1.5 * plain


def test_arms_that_the_features_hide_are_allowed_for():
    """One arm in 1,500 is over the threshold though its feature says not; few are ever pulled."""

    def draw_some_hidden(n, rng):
        z = draw(n, rng)
        return np.column_stack([z, np.where(rng.random(n) < 1 / 1500, 4, z)])

    bandit = bf.Bandit(
        draw_some_hidden,
        lambda arms, rng: arms[:, 1] + 0.3 * rng.standard_normal(len(arms)),
        features=lambda arms: arms[:, 0],
    )
    truth = 1 / 1500 + (1 - 1 / 1500) * stats.norm.sf(3)
    missed, half_width = runs(bandit, bf.ShareAbove(3), truth, "hidden", 30, budget=4000)
    assert missed <= most_misses(30) and half_width < 3 * truth


def test_no_interval_claims_more_than_the_arms_pulled_can_show():
    """With none hidden among n arms pulled, a share of 3 / n may still be: the rule of three."""
    bandit = bf.Bandit(draw, lambda z, rng: z + 0.3 * draw(len(z), rng), features=lambda z: z)
    found = bf.estimate(bandit, bf.ShareAbove(3.5), budget=4000, rng=0)
    assert 3 / found.n_arms < found.high - found.value < 12 / found.n_arms


@pytest.fixture(scope="module")
def informed():
    return bf.Bandit(draw, pull, features=lambda z: z)


@pytest.fixture(scope="module")
def result(informed):
    return bf.estimate(informed, Q90, budget=20_000, rng=0)


def test_a_finished_run_answers_another_question_only_through_its_ladder(informed, result):
    assert result.n_arms < len(result.summary) / 5
    for read in lambda: bf.analyze(result), result.by_arm:
        with pytest.raises(ValueError, match="cannot be read as a table"):
            read()
    again = bf.estimate(informed, bf.CVaR(0.9), budget=result.pulls, resume=result)
    assert again.pulls == result.pulls
    assert abs(again.value - stats.norm.pdf(TRUTH) / 0.1) < again.high - again.low < 1


def test_a_checkpoint_gives_the_same_run_after_a_failure(informed, result, tmp_path):
    calls = iter(range(10**6))

    def failing(z, rng):
        if next(calls) == 700:
            raise OSError("the pricer went away")
        return pull(z, rng)

    terms = {"budget": 20_000, "rng": 0, "checkpoint": tmp_path / "run.study"}
    whole = bf.estimate(informed, Q90, **terms | {"checkpoint": tmp_path / "whole.study"})
    assert (whole.value, whole.low, whole.high) == (result.value, result.low, result.high)
    with pytest.raises(bf.PullError):
        bf.estimate(bf.Bandit(draw, failing, features=lambda z: z), Q90, **terms)
    again = bf.estimate(informed, Q90, **terms)
    assert 0.97 * 20_000 <= again.pulls <= 20_000
    assert abs(again.value - TRUTH) < again.high - again.low < 1
    with pytest.raises(ValueError, match="cannot be read as a table"):
        bf.analyze(bf.Study.open(terms["checkpoint"]))


def test_a_run_that_chose_by_features_goes_on_only_with_them(informed, result):
    for bandit, functional in (bf.Bandit(draw, pull), Q90), (informed, bf.Spread()):
        with pytest.raises(ValueError, match="chose its arms by their features"):
            bf.estimate(bandit, functional, budget=40_000, resume=result)
    assert bf.estimate(informed, bf.CVaR(0.9), budget=30_000, resume=result).pulls > 29_000


def test_arms_that_are_only_drawn_count_against_the_limits(informed):
    priced = bf.estimate(informed, Q90, budget=10_000, arm_cost=1, rng=0)
    assert priced.pulls + len(priced.summary) <= 10_000
    assert len(bf.estimate(informed, Q90, budget=10_000, max_arms=400, rng=0).summary) <= 400


@pytest.mark.parametrize(
    ("functional", "terms"),
    [(bf.Mean(), {}), (Q90, {"max_rounds": 5}), (Q90, {"assume": bf.Assumptions(shape="any")})],
)
def test_features_that_go_unused_are_not_called_and_the_result_says_so(functional, terms):
    bandit = bf.Bandit(draw, pull, features=lambda z: 1 / 0)
    found = bf.estimate(bandit, functional, budget=2000, rng=0, **terms)
    assert any("features were not used" in note for note in found.notes)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda z: z[1:], "one row for each"),
        (lambda z: z.astype(str), "get_dummies"),
        (lambda z: z + np.inf, "NaN if it is not known"),
        (lambda z: np.zeros((len(z), 3000)), "principal components"),
        (lambda z: np.zeros((len(z), 1 + (len(z) > 1000))), "the same ones"),
    ],
)
def test_bad_features_are_named_and_no_pull_is_lost(informed, features, message):
    with pytest.raises(bf.PullError, match=message) as caught:
        bf.estimate(bf.Bandit(draw, pull, features=features), Q90, budget=2000, rng=0)
    assert bf.estimate(informed, Q90, budget=2000, resume=caught.value.result).pulls > 1900


def test_too_many_features_are_refused_before_they_are_copied():
    wide = np.broadcast_to(np.float32(0), (100, 10**14))  # no machine could hold a copy
    with pytest.raises(ValueError, match="principal components"):
        bf.Pool(np.arange(100), pull, features=wide)
