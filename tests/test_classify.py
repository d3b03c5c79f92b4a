"""`classify` keeps its limits, loses no pulls, and predicts its own accuracy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandit_functionals as bf
from benchmarks.datasets import math500
from benchmarks.harness import repeat
from benchmarks.pool_problems import flip
from benchmarks.suites.labels_real import SHAPES, fixed

RATES = np.random.default_rng(0).random(200)
POOL = bf.Pool(RATES, flip)


@pytest.mark.filterwarnings("error")
@given(
    n=st.integers(1, 60),
    budget=st.integers(1, 400),
    threshold=st.sampled_from([1e-9, 0.01, 0.3, 0.5, 0.999]),
    prior=st.sampled_from([None, (1, 1), (0.01, 0.01), (500, 300)]),
    sequential=st.booleans(),
    rounds=st.sampled_from([None, 1, 2, 40]),
    most=st.sampled_from([None, 1, 4]),
    power=st.sampled_from([0, 1, 1000]),
)
def test_limits_hold(n, budget, threshold, prior, sequential, rounds, most, power):
    made = []

    def pull(rates, rng):
        made.append(len(rates))
        return flip(rates, rng)

    limits = {"sequential": sequential, "max_rounds": None if sequential else rounds}
    pool = bf.Pool(RATES[:n] ** power, pull)
    result = bf.classify(pool, threshold, budget, prior, 0, max_pulls_per_arm=most, **limits)
    assert sum(made) == result.pulls <= budget
    assert result.table["pulls"].max() <= (most or budget)
    assert result.rounds <= (budget if sequential else rounds or 8)
    assert 0.5 <= result.expected_accuracy <= 1 and 0.5 <= result.accuracy_ceiling <= 1


@pytest.mark.filterwarnings("error")
@given(
    n=st.integers(2, 40),
    budget=st.integers(1, 300),
    question=st.sampled_from([{"top": 1}, {"threshold": 0.5}, {"threshold": 3}]),
    rounds=st.sampled_from([None, 1, 2]),
    most=st.sampled_from([None, 1, 4]),
    noise=st.sampled_from([0, 0.1, 100]),
)
def test_limits_hold_for_any_pulls(n, budget, question, rounds, most, noise):
    pool = bf.Pool(5 * RATES[:n], lambda items, rng: rng.normal(items, noise))
    limits = {"budget": budget, "max_rounds": rounds, "max_pulls_per_arm": most}
    result = bf.classify(pool, rng=0, **question, **limits)
    assert 0 < result.pulls <= budget and result.rounds <= (rounds or 8)
    assert result.table["pulls"].max() <= (most or budget) and repr(result)
    assert result.labels.sum() == question.get("top", result.labels.sum())
    assert (result.probabilities >= 0).all() and (result.probabilities <= 1).all()


def excess(draw, threshold, per_item, case, runs):
    """Predicted minus realised accuracy, and its standard error."""

    def trial(seed):
        rates = draw(np.random.default_rng(seed))
        result = bf.classify(bf.Pool(rates, flip), threshold, per_item * len(rates), rng=seed + 1)
        return result.expected_accuracy - np.mean(result.labels == (rates > threshold))

    gaps = repeat(trial, case, runs, jobs=1)
    return np.mean(gaps), np.std(gaps, ddof=1) / np.sqrt(runs)


@pytest.mark.parametrize("shape", ["two humps", "two spikes and a hump", "flaky tests"])
def test_prediction_holds_on_pools_that_are_no_beta(shape):
    mean, error = excess(*SHAPES[shape], 10, shape, runs=8)
    assert abs(mean) < 0.005 + 3 * error  # the promise is half a point


def test_prediction_holds_on_math500(data):
    mean, error = excess(fixed(math500().mean), 0.5, 10, "math500", runs=10)
    assert abs(mean) < 0.005 + 3 * error


def test_probabilities_are_calibrated():
    rates = np.random.default_rng(1).beta(0.3, 0.5, 100_000)
    result = bf.classify(bf.Pool(rates, flip), 0.3, 800_000, rng=2)
    bins = np.digitize(result.probabilities, [0.02, 0.1, 0.3, 0.7, 0.9, 0.98])
    for each in np.unique(bins):
        chances, above = result.probabilities[bins == each], rates[bins == each] > 0.3
        spread = np.sqrt(np.sum(chances * (1 - chances)))
        # Counting noise, and as much again for the noise in the fitted prior.
        assert abs(above.sum() - chances.sum()) < 3.3 * 2 * spread


@pytest.mark.parametrize("sequential", [False, True])
def test_a_sorted_pool_is_sampled_evenly(sequential):
    rates = np.linspace(0, 1, 2000)
    table = bf.classify(bf.Pool(rates, flip), 0.5, 500, rng=0, sequential=sequential).table
    pulled = table["item"][table["pulls"] > 0]
    assert abs(pulled.mean() - 0.5) < 3.3 * np.sqrt(1 / 12 / len(pulled))


def test_a_thin_budget_still_learns_the_spread():
    rates = np.random.default_rng(0).beta(0.1, 0.1, 100_000)
    result = bf.classify(bf.Pool(rates, flip), 0.5, 100_000, rng=1)
    # The uniform prior would predict 0.75, against a truth of 0.94. The pilot's 250 items put a
    # standard error of about 0.01 on the prediction.
    assert result.expected_accuracy == pytest.approx(
        np.mean(result.labels == (rates > 0.5)), abs=0.033
    )


def test_one_pull_an_item_is_as_good_as_trusting_each_answer():
    def trial(seed):
        rates = np.random.default_rng(seed).beta(0.4, 0.1, 1000)
        result = bf.classify(bf.Pool(rates, flip), 0.5, 1000, rng=seed + 1)
        trusting = np.maximum(rates, 1 - rates).mean()
        return np.mean(result.labels == (rates > 0.5)) - trusting

    # Labelling by the majority of the pool, as a prior fitted to single answers can, loses 0.1.
    assert np.mean(repeat(trial, "one each", 10, jobs=1)) > -0.03


@pytest.mark.parametrize("seed", range(3))
def test_a_large_budget_goes_to_close_calls_until_it_is_no_use(seed):
    result = bf.classify(bf.Pool(np.array([0.1, 0.498, 0.502, 0.9]), flip), 0.5, 10**6, rng=seed)
    pulls, left = result.summary.count, 10**6 - result.pulls
    assert pulls[[1, 2]].sum() > 0.99 * result.pulls
    # Were every pull that is left to go to one item, this is the chance that its label changes.
    lead = stats.norm.isf(np.minimum(result.probabilities, 1 - result.probabilities))
    chance = stats.norm.sf(lead * np.sqrt(1 + pulls / max(left, 1)))
    assert chance[[1, 2]].max() < 1e-3


def test_a_seed_fixes_the_result_whatever_the_workers():
    first, second = (bf.classify(POOL, 0.5, 1500, rng=3, n_jobs=jobs) for jobs in (None, 2))
    pd.testing.assert_frame_equal(first.table, second.table)


@pytest.mark.parametrize("sequential", [False, True])
def test_a_failure_keeps_its_pulls(sequential, tmp_path):
    made = []

    def pull(rates, rng):
        if sum(made) > 300 and not made.count(0):
            made.append(0)
            raise ConnectionError("the raters went home")
        made.append(len(rates))
        return flip(rates, rng)

    pool, terms = bf.Pool(RATES[:50], pull), {"budget": 400, "sequential": sequential}
    with pytest.raises(bf.PullError) as caught:
        bf.classify(pool, rng=0, checkpoint=tmp_path / "run.db", **terms)
    partial = caught.value.result
    assert partial.pulls == sum(made) and not partial.converged
    assert (
        bf.classify(pool, rng=0, checkpoint=tmp_path / "run.db", **terms).pulls == sum(made) == 400
    )
    assert bf.classify(pool, resume=partial, **terms).pulls == 400
    assert sum(made) == 800 - partial.pulls


def test_resume_with_another_threshold_or_from_an_estimate():
    for earlier in (
        bf.classify(POOL, 0.5, 1000, rng=0),
        bf.estimate(POOL, bf.Mean(), budget=1000, rng=0),
    ):
        result = bf.classify(POOL, 0.8, 3000, resume=earlier)
        assert result.pulls == 3000 and (result.summary.count >= earlier.summary.count).all()
        assert np.mean(result.labels == (RATES > 0.8)) > 0.88  # 0.95 expected, with sd 0.015


@pytest.mark.parametrize("sequential", [False, True])
def test_through_a_study(sequential, tmp_path):
    items, rng = {"sure": 1.0, "never": 0.0, "close": 0.5, "likely": 0.9}, np.random.default_rng(0)
    bf.Study.create(
        tmp_path / "run.db", bf.Labels(sequential=sequential), budget=60, items=list(items)
    )
    while len(batch := (study := bf.Study.open(tmp_path / "run.db")).ask()):
        with pytest.raises(ValueError, match="0 or 1"):
            study.tell(batch["ticket"], np.full(len(batch), 0.5))
        study.tell(batch["ticket"], flip(batch["arm"].map(items).to_numpy(), rng).astype(float))
    table = study.result().table.set_index("item")
    assert table["pulls"].sum() == 60 and table["pulls"].idxmax() == "close"
    assert table["label"][["sure", "never"]].tolist() == [True, False]


def test_a_table_gives_the_labels_of_the_run_that_made_it():
    run = bf.classify(POOL, 0.4, 2000, rng=0)
    table = bf.read_table(run.table, successes="successes", trials="pulls")
    np.testing.assert_allclose(bf.classify(table, 0.4).probabilities, run.probabilities)
