"""An answer for each arm, with and without raters: it covers, beats the raw means, and is whole."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.analysis.compare import compare
from bandit_functionals.cli.main import main
from benchmarks.harness import most_misses, repeat
from benchmarks.item_problems import CROWDS
from benchmarks.random_problems import NOISES, noisy
from benchmarks.suites import items_birds, items_raters, items_top
from benchmarks.suites.items_real import scores

CROWD = {crowd.name: crowd for crowd in CROWDS}


def at_least(shares, wanted):
    """Whether the mean over the runs is not three standard errors below what is wanted."""
    return np.mean(shares) > wanted - 3 * stats.sem(shares)


@pytest.mark.parametrize("noise", NOISES)
def test_the_intervals_cover_and_the_estimates_beat_the_averages(noise):
    def trial(seed):
        rng = np.random.default_rng(seed)
        means, pull = noisy(noise, rng.beta(2, 4, 300), 1800, rng)
        return scores(bf.Table.from_values(pull(np.arange(1800) // 6, rng).reshape(-1, 6)), means)

    found = pd.DataFrame(repeat(trial, f"by_arm/{noise}", 5, jobs=1))
    assert at_least(found["coverage"], 0.94) and at_least(found["rank_coverage"], 0.94)
    assert (found["rmse"] / found["raw_rmse"]).mean() < 1
    assert (found["half_width"] / found["raw_rmse"]).mean() < 2.2  # Student's t would give 2.4


def test_the_chances_are_calibrated():
    rng = np.random.default_rng(0)
    rates = rng.beta(0.5, 1, 20_000)
    chance = bf.analyze(bf.Table.from_successes(rng.binomial(12, rates), 12)).by_arm(0.3)
    for _, part in chance.groupby(pd.cut(chance["chance_above"], [-1, 0.1, 0.5, 0.9, 1])):
        p = part["chance_above"]
        # Counting noise, and as much again for the noise in the fit.
        assert abs(np.sum(rates[part.index] > 0.3) - p.sum()) < 3.3 * 2 * np.sqrt(p @ (1 - p))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [
        bf.Table.from_successes([1], 3),
        bf.Table.from_successes([0, 0, 0], 5),
        bf.Table.from_successes([0, 1, 10**6], 10**6),
        bf.Table.from_values([[1.5, 2.5], [7, 9]]),
        bf.Table.from_values([[2.5] * 3, [7.5] * 3]),
        bf.Table.from_values(1e9 + np.arange(40).reshape(10, 4) * 1e-3),
        bf.Table.from_estimates([1e-30, 2e-30, 9e-30], [0, 1e-31, 1e-20]),
    ],
    ids=range(7),
)
def test_odd_tables_give_ordered_limits(table):
    arms = bf.analyze(table).by_arm(table.mean[0])
    assert arms.notna().all(axis=None) and arms["chance_above"].between(0, 1).all()
    assert arms.eval("low <= value <= high and 1 <= rank_low <= rank_high").all()
    assert arms["value"].is_monotonic_increasing


def test_a_table_too_large_for_one_fit_has_every_arm(monkeypatch):
    for module in ("binned", "posteriors"):
        monkeypatch.setattr(f"bandit_functionals.model.{module}.MOST_TALLIES", 500)
    rng = np.random.default_rng(0)
    means = rng.uniform(1, 5, 900)
    found = scores(bf.Table.from_values(rng.exponential(means[:, None], (900, 5))), means)
    assert found["coverage"] > 0.95 - 3.3 * 0.0073 and found["rmse"] < 0.7 * found["raw_rmse"]


def test_results_of_pools_and_tables_have_it_too():
    rates = np.random.default_rng(0).random(400)
    pool = bf.Pool(rates, lambda items, rng: rng.random(len(items)) < items)
    result = bf.estimate(pool, bf.Median(), budget=1000, max_arms=150, rng=0)
    arms = pickle.loads(pickle.dumps(replace(result, run=None))).by_arm()
    assert arms["arm"].tolist() == rates.tolist() and (arms["pulls"] == 0).sum() >= 250
    assert arms["arm"].between(arms["low"], arms["high"]).mean() > 0.95 - 3.3 * 0.011
    fit = bf.analyze(result)
    pd.testing.assert_frame_equal(fit.estimate(bf.Mean(), 0.8).by_arm(), fit.by_arm(None, 0.8))
    seen = arms.query("pulls > 0")
    np.testing.assert_allclose(fit.by_arm()["value"], seen["value"])


def test_the_top_ten_take_half_the_pulls():
    found = repeat(lambda seed: items_top.trial(items_top.stars, None, 20, seed), "top", 8, jobs=1)
    assert pd.DataFrame(found)["lead_over_x2"].mean() > 0


@pytest.mark.parametrize(
    ("name", "widest"), [("three spammers", 0.9), ("separate teams", 1), ("three votes", 0.36)]
)
def test_raters_are_allowed_for(name, widest):
    found = items_raters.judge(CROWD[name], True, 8, every=1).set_index("question")
    assert (8 * (1 - found["coverage"][:3]) <= most_misses(8)).all()
    each = found.loc["each item"]
    assert each["coverage"] > 0.94 - 3 * each["coverage_se"] and each["half_width"] < widest
    assert each["spammers_named"] >= 0.9 * CROWD[name].spammers and each["others_named"] < 0.4


def test_bluebirds_are_labelled_better_than_by_the_majority(data):
    found = items_birds.trial(pd.read_csv(data / "bluebirds.csv"), 39, 0)
    assert found["with_rater"] > (found["majority"] + found["dawid_skene"]) / 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", ["scores", "votes", "equal"])
@pytest.mark.parametrize(
    "raters", ["a" * 12, "ab" * 6, "aabbccddeeff", "abcdefghijkl", ["a", None, "b"] * 4]
)
@pytest.mark.parametrize("items", [1, 6, 12])
def test_any_layout_of_raters_gives_an_answer(raters, items, values):
    value = {"scores": np.sin(np.arange(12)), "votes": np.arange(12) % 5 < 2, "equal": 3}[values]
    frame = pd.DataFrame({"item": np.arange(12) * items // 12, "who": list(raters), "y": value})
    table = bf.read_table(frame, arm="item", value="y", rater="who")
    found = bf.analyze(table).finding(bf.Mean())
    assert found.low <= found.value <= found.high
    assert frame["y"].min() <= found.value <= frame["y"].max()


def test_an_item_that_only_a_spammer_rated_keeps_its_row():
    _, frame = CROWD["three spammers"].ratings(np.random.default_rng(0))
    frame.loc[frame["item"] == 5, "rater"] = 0
    table = bf.read_table(frame, arm="item", value="value", rater="rater")
    arms = bf.analyze(table, assume=bf.Assumptions(bounds=(1, 5))).by_arm()
    assert len(arms) == 300 and (arms["high"] - arms["low"]).idxmax() == 5
    assert len(bf.classify(table, top=10).labels) == 300
    assert len(bf.analyze(table[100:]).by_arm()) == 200
    with pytest.raises(ValueError, match="cannot allow for raters"):
        compare(table, table)


def test_the_commands(tmp_path, monkeypatch):
    def run(line, status=0):
        reading = " votes.csv --arm item --value value --rater rater "
        done = CliRunner().invoke(main, line.replace(" ", reading, 1), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stdout + done.stderr * status

    monkeypatch.chdir(tmp_path)
    _, frame = CROWD["three spammers"].ratings(np.random.default_rng(0))
    frame.assign(half=frame["item"] % 2).to_csv("votes.csv", index=False)
    assert "left out: '" in run("analyze --table arms.csv --threshold 3 --plot arms.png")
    table = bf.read_table("votes.csv", arm="item", value="value", rater="rater")
    expected = bf.analyze(table).by_arm(3).astype({"arm": int})
    pd.testing.assert_frame_equal(pd.read_csv("arms.csv"), expected)
    run("analyze --median --by half --table arms.csv")
    assert pd.read_csv("arms.csv").groupby("group").size().tolist() == [150, 150]
    assert "would overwrite" in run("analyze --table votes.csv", 2)
    assert "goes with --table" in run("analyze --mean --threshold 3", 2)
    assert json.loads(run("classify --top 10 --json --plot top.png"))["n_above"] == 10
    assert "give a threshold or top" in run("classify --json", 2)
    run("classify --threshold 3 -o labels.csv")
    np.testing.assert_allclose(
        pd.read_csv("labels.csv")["probability"], expected["chance_above"], atol=1e-6
    )
