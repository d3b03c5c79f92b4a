"""Features of a pool or a table: what they save, what bad ones cost, and how they are read."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from scripted import assert_cover_together

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from benchmarks.harness import repeat
from benchmarks.pool_problems import drawn, flip

RATES = np.sort(drawn(stats.beta(0.5, 0.5), 2000))
_rng = np.random.default_rng(0)
GOOD = _rng.binomial(20, RATES) / 20
MISLEADING = np.where(_rng.random(2000) < 0.25, 1 - GOOD, GOOD)
USELESS = _rng.random(2000)


def pool(features, step=1):
    return bf.Pool(RATES[::step], flip, features=None if features is None else features[::step])


def table(features, tries, seed=0):
    passes = np.random.default_rng(seed).binomial(tries, RATES[::4])
    plain = bf.Table.from_successes(passes, tries)
    return plain if features is None else plain.with_features(features[::4])


def errors(features, functional, budget, runs):
    source, truth = pool(features), functional.of(RATES)
    found = repeat(
        lambda s: bf.estimate(source, functional, budget=budget, rng=s), "known", runs, 1
    )
    return np.array([(each.low - truth, each.high - truth) for each in found])


def test_a_sample_of_the_items_is_narrower_with_features_and_still_covers():
    mean, middle = bf.Mean(), bf.TrimmedMean(0.1)
    plain = {
        f: np.median(np.diff(errors(None, f, budget, 10))) / 2
        for f, budget in ((mean, 300), (middle, 3000))
    }
    cases = {  # the runs, and the most that their width may be of that with no features
        (mean, "good"): (errors(GOOD, mean, 300, 100), 0.85),
        (mean, "misleading"): (errors(MISLEADING, mean, 300, 100), 1.15),
        (middle, "good"): (errors(GOOD, middle, 3000, 30), 0.85),
        (middle, "misleading"): (errors(MISLEADING, middle, 3000, 20), 1.15),
    }
    assert_cover_together(
        {case: runs for case, (runs, _) in cases.items()},
        {case: most * plain[case[0]] for case, (_, most) in cases.items()},
    )


def test_useless_features_change_nothing_but_a_note():
    plain, noted = (
        bf.estimate(pool(f, 4), bf.Median(), budget=3000, rng=0) for f in (None, USELESS)
    )
    assert (noted.low, noted.high) == (plain.low, plain.high)
    assert "features" in noted.notes[-1] and not plain.notes


@pytest.mark.parametrize("functional", [bf.Mean(), bf.CVaR(0.75), bf.Maximum()])
def test_analyze_gives_a_runs_own_interval(functional):
    run = bf.estimate(pool(GOOD), functional, budget=1500, rng=0)
    again = bf.analyze(run).estimate(functional)
    assert (again.low, again.high) == (run.low, run.high)


def test_one_try_of_each_item_has_less_noise_to_allow_for():
    plain, known = (bf.analyze(table(f, 1), "items").estimate(bf.Mean()) for f in (None, GOOD))
    assert known.value == pytest.approx(plain.value)
    noise = np.sqrt(np.mean(RATES * (1 - RATES)) / 500)
    assert 0.9 * noise < known.standard_error < 0.85 * plain.standard_error


def test_each_arm_is_shrunk_towards_its_like():
    plain, known = (bf.analyze(table(f, 2)).by_arm() for f in (None, GOOD))
    truth = RATES[::4]
    assert np.std(known.value - truth) < 0.75 * np.std(plain.value - truth)
    assert np.mean((known.low <= truth) & (truth <= known.high)) > 0.92


def test_items_with_no_pulls_are_placed_by_their_features():
    each = bf.estimate(pool(GOOD), bf.Median(), budget=3000, rng=0).by_arm()
    unseen = each.pulls.to_numpy() == 0
    assert unseen.sum() > 1000 and np.corrcoef(each.value[unseen], RATES[unseen])[0, 1] > 0.85


@pytest.mark.parametrize("terms", [{"threshold": 0.5}, {"top": 250}])
def test_features_label_items_on_a_small_budget(terms):
    truth = RATES[::4] > terms.get("threshold", np.median(RATES[::4]))
    plain, known = (
        np.sum(bf.classify(pool(f, 4), budget=450, rng=0, **terms).labels != truth)
        for f in (None, GOOD)
    )
    assert known < 0.7 * plain


FRAME = pd.DataFrame(
    {
        "prompt": list("aabbcc"),
        "score": [1, 0, 1, 1, 0, 0],
        "before": [0.5, 0.5, None, 0.9, None, None],
        "topic": list("xxyyzz"),
        "length": [3, 4, 5, 5, 6, 6],
    }
)


def test_a_feature_is_read_from_any_row_of_its_arm():
    read = bf.read_table(FRAME, arm="prompt", value="score", features="before")
    np.testing.assert_array_equal(read.features, [[0.5], [0.9], [np.nan]])


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("topic", "columns of 0 and 1"),
        ("length", "differs from an earlier row"),
        ("score", "holds the observations"),
        ("befor", "before"),
    ],
)
def test_a_column_that_is_no_feature_is_refused(column, cause):
    with pytest.raises(ValueError, match=cause):
        bf.read_table(FRAME, arm="prompt", value="score", features=[column])


def test_the_command_reads_features(tmp_path):
    known, path = table(np.column_stack([GOOD, USELESS]), 2), tmp_path / "tries.csv"
    columns = {"passes": known.tally[:, 1], "a": known.features[:, 0], "b": known.features[:, 1]}
    pd.DataFrame(columns).to_csv(path, index=False)
    options = "--successes passes --trials 2 --features a --features b --cvar 0.75 --json"
    found = json.loads(CliRunner().invoke(main, ["analyze", str(path), *options.split()]).stdout)
    expected, plain = (bf.analyze(each).finding(bf.CVaR(0.75)) for each in (known, table(None, 2)))
    assert found["low"] == pytest.approx(expected.low) and expected.low > plain.low
