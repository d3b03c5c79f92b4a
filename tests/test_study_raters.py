"""A rating study as it really goes: answers missing, a spammer, columns, and assigned raters."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from scripted import finish

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from benchmarks.harness import most_misses, repeat

HIDDEN = stats.norm.ppf(np.random.default_rng(0).random(20_000))
RATERS = ["ann", "@bo", "007", "dee", "eve"]
KNOWN = bf.Assumptions(sigma=1, min_density=0.3, max_density=0.4, max_slope=0.25, radius=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rate(batch, rng):
    return rng.normal(HIDDEN[batch["arm"]])


def pool(subject=None, name="run.db", **terms):
    terms = {"budget": 400, "max_rounds": 4, "items": range(40), "rng": 0} | terms
    return bf.Study.create(name, subject or bf.Median(), **terms)


def assert_counts_its_observations(study):
    seen, summary = study.observations(), bf.Study.open(study.path).result().summary
    means = seen.groupby("arm")["value"].mean()
    assert summary.count.sum() == len(seen) == study.status().pulls
    np.testing.assert_allclose(summary.mean[means.index], means, atol=1e-12)


@pytest.mark.parametrize(
    ("subject", "terms"),
    [
        (bf.Median(), {"items": range(100)}),
        (bf.Labels(top=5), {"items": range(100)}),
        (bf.Labels(1.0), {"items": range(100)}),
        (bf.Mean(), {}),
        (bf.Median(), {}),
        (bf.Maximum(), {}),
        (bf.Median(), {"method": "elimination", "assume": KNOWN, "budget": 9000}),
    ],
    ids=str,
)
def test_every_policy_ends_though_rounds_are_closed_and_values_retracted(subject, terms):
    terms = {"budget": 2000, "max_rounds": 6} | terms
    study = bf.Study.create("run.db", subject, rng=0, **terms)
    rng, spam = np.random.default_rng(0), []
    while len(batch := study.ask()):
        some = batch[(rng.random(len(batch)) < 0.9) | (batch.index == 0)]
        bad = (rng.random(len(some)) < 0.1) & (study.status().rounds == 0)
        study.tell(some["ticket"], np.where(bad, 50, rate(some, rng)))
        assert study.close_round() == len(batch) - len(some)
        spam += list(some["ticket"][bad])
        study.retract(spam)
    result = study.result()
    assert (
        study.status().given_up == 0
        and result.pulls <= terms["budget"]
        and result.summary.high < 10
    )
    assert_counts_its_observations(study)
    if subject in (bf.Median(), bf.Mean()):
        assert abs(result.value) < result.high - result.low < 4


def test_a_population_is_covered_when_rounds_are_closed():
    def trial(seed):
        rng = np.random.default_rng(seed)
        study = bf.Study.create(f"{seed}.db", bf.Median(), budget=1500, max_rounds=4, rng=rng)
        hidden = rng.normal(5, 1, 2000)  # far from the 0 that an empty average holds
        while len(batch := study.ask()):
            some = batch.sample(frac=0.7, random_state=rng)
            study.tell(some["ticket"], rng.normal(hidden[some["arm"]]))
            study.close_round()
        return study.result().low, study.result().high

    low, high = np.transpose(repeat(trial, "closed rounds", 12, jobs=1))
    assert np.sum((low > 5) | (high < 5)) <= most_misses(12)
    assert np.median(high - low) / 2 < 0.7  # the population's own quartiles are 0.67 away


def test_a_late_answer_counts_and_an_empty_round_stays_open():
    study, rng = pool(), np.random.default_rng(0)
    batch = study.ask()
    assert study.close_round() == 0 and study.ask().equals(batch)
    study.tell(batch["ticket"][10:], rate(batch[10:], rng))
    assert (study.close_round(), study.close_round(), study.status().rounds) == (10, 0, 1)
    assert not study.ask()["ticket"].isin(batch["ticket"]).any()
    assert study.tell(batch["ticket"][:10], rate(batch[:10], rng)) == 10
    assert_counts_its_observations(study)


def test_a_retracted_pull_is_asked_again_and_its_value_cannot_come_back():
    study = pool()
    batch = study.ask()
    study.tell(batch["ticket"][:5], np.arange(5.0))
    with pytest.raises(ValueError, match="no value to retract"):
        study.retract(batch["ticket"][:6])
    assert (study.retract(batch["ticket"][:2]), study.retract(batch["ticket"][:2])) == (2, 0)
    again = study.ask().tail(2)
    assert again["arm"].tolist() == batch["arm"][:2].tolist()
    assert again["ticket"].min() > batch["ticket"].max()
    assert study.tell(batch["ticket"][:5], np.arange(5.0)) == 0
    with pytest.raises(ValueError, match="was retracted"):
        study.tell(batch["ticket"][0], 9)
    finish(study)
    assert_counts_its_observations(study)
    every = study.observations(retracted=True)
    assert every["ticket"][every["retracted"]].tolist() == batch["ticket"][:2].tolist()
    assert set(every["round"][every["ticket"].isin(again["ticket"])]) == {1}


@pytest.mark.parametrize("subject", [bf.Quantile(0.1), bf.Labels(top=3)], ids=str)
@pytest.mark.parametrize("at_the_start", [True, False])
def test_nobody_rates_an_item_twice(subject, at_the_start):
    study = pool(subject, budget=180, max_rounds=None, raters=RATERS if at_the_start else None)
    rng, asked = np.random.default_rng(0), []
    while len(batch := study.ask(None if at_the_start else RATERS)):
        assert batch.equals(bf.Study.open("run.db").ask())
        study.tell(batch["ticket"], rate(batch, rng))
        asked.append(batch)
        if len(asked) == 1:
            assert np.ptp(batch["rater"].value_counts()) <= 1
            assert study.retract(rater="eve") == np.sum(batch["rater"] == "eve")
    assert not pd.concat(asked).duplicated(["arm", "rater"]).any()
    assert "eve" not in set(pd.concat(asked[1:])["rater"]) | set(study.observations()["rater"])
    assert study.status().finished and study.result().summary.count.max() == 4


def test_a_round_that_wants_more_than_the_raters_can_give_goes_on_without():
    study, rng = pool(budget=800), np.random.default_rng(0)
    assert study.ask()["arm"].value_counts().min() > 3
    while len(batch := study.ask([1, 2, 3])):
        study.tell(batch["ticket"], rate(batch, rng))
    assert study.result().summary.count.tolist() == [3] * 40
    assert len(study.ask(range(1, 6)).query("rater > 3")) == len(study.ask()) > 0


def test_the_result_is_that_of_the_export_read_with_its_raters():
    study, rng = pool(bf.Mean(), budget=120, raters=RATERS), np.random.default_rng(0)
    bias = dict(zip(RATERS, [-2, -1, 0, 1, 2], strict=True))
    result = finish(study, lambda batch: rate(batch, rng) + batch["rater"].map(bias).to_numpy())
    table = bf.read_table(study.observations(), arm="arm", value="value", rater="rater")
    again = bf.analyze(table, "items").estimate(bf.Mean())
    assert (result.low, result.high) == pytest.approx((again.low, again.high))
    assert result.high - result.value > 1.5  # t for five raters is 2.8, and their se 0.7
    assert bf.analyze(study).raters.set_index("rater")["bias"].idxmax() == "eve"


def test_columns_are_kept():
    items = pd.DataFrame({"url": ["u", None], "round": [7, 8], "item": ["a", "b"]})
    study = pool(bf.Mean(), items=items, budget=4)
    batch = study.ask().sort_values("arm")
    assert list(batch) == ["ticket", "arm", "url", "item_round"]
    with pytest.raises(ValueError, match="with 4 cells"):
        study.tell(batch["ticket"], [1, 2, 3, 4], {"seconds": [1]})
    with pytest.raises(ValueError, match="different orders"):
        study.tell(batch["ticket"], [1, 2, 3, 4], batch[::-1])
    assert study.status().pulls == 0
    study.tell(batch["ticket"], [1, 2, 3, 4], batch.assign(seconds=[5, 6, np.nan, 8]), rater="ann")
    before = study.path.read_bytes()
    study.tell(batch["ticket"], [1, 2, 3, 4], rater="ann")
    assert study.path.read_bytes() == before
    seen = bf.Study.open("run.db").observations().sort_values("value")
    assert seen["item_round"].tolist() == [7, 7, 8, 8] and set(seen["rater"]) == {"ann"}
    np.testing.assert_equal(seen["seconds"].to_numpy(), [5, 6, np.nan, 8])


def run(line, status=0):
    done = CliRunner().invoke(main, line, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_the_commands_do_the_whole_job():
    rows = [f"{k:03},=HYPERLINK({k}),1.10,{-k}" for k in range(30)]
    Path("items.csv").write_text("\n".join(["item,url,system,size", *rows]))
    Path("raters.csv").write_text("\n".join(["rater", *RATERS]))
    run("study new run.db --top 3 --items items.csv --budget 110 --max-rounds 3 --seed 0")
    run("study ask run.db --raters raters.csv -o batch.csv")
    rng = np.random.default_rng(0)
    for day in range(3):
        run("study ask run.db -o batch.csv")  # over a batch that has no answers, or told ones
        batch = pd.read_csv("batch.csv", dtype=str)
        assert list(batch) == ["ticket", "arm", "url", "system", "size", "rater", "value"]
        assert batch["url"].str.startswith("'=").all() and set(batch["system"]) == {"1.10"}
        batch["value"] = rate(batch.astype({"arm": int}), rng).round(2)
        batch["rater"] = batch["rater"].replace({"007": "7", "ann": "Ann"})  # as a sheet might
        batch[1:].assign(Seconds=-4).rename(columns={"rater": "Worker"}).to_csv("batch.csv")
        assert "would be lost" in run("study ask run.db -o batch.csv", 2)
        run("study tell run.db batch.csv --rater worker")
        assert "closed without" in run("study close-round run.db")
        if not day:
            spam = np.sum(batch["rater"][1:] == "'@bo")
            assert f"{spam} values retracted" in run("study retract run.db --rater @bo")
    assert "has the rater 'zed'" in run("study retract run.db --rater zed", 2)
    assert "another study" in run("study retract run.db 3", 2)
    assert "1 values retracted" in run(f"study retract run.db {batch['ticket'][1]}")
    batch[1:3].to_csv("bad.csv")
    assert "1 values retracted" in run("study retract run.db --file bad.csv")

    run("study export run.db -o all.csv --retracted")
    seen = pd.read_csv("all.csv", dtype={"rater": str})
    assert seen["retracted"].sum() == spam + 2 and set(seen["Seconds"]) == {-4}
    assert set(seen["rater"]) == {"ann", "'@bo", "007", "dee", "eve"}
    assert (seen["size"] == -seen["arm"]).all() and not seen.duplicated(["arm", "rater"]).any()
    assert json.loads(run("study status run.db --json --table top.csv"))["n_above"] == 3
    top = pd.read_csv("top.csv")
    assert top["label"].sum() == 3 and (top["rank_low"][top["label"]] <= 3).all()


def certified(path, raters=False):
    """A certified study of rates of 0.8, run to its end."""
    study = bf.Study.create(path, bf.Mean(), budget=20_000, against=0.5, rng=0)
    rng = np.random.default_rng(0)
    while len(batch := study.ask()):
        who = {"rater": rng.integers(30, size=len(batch))} if raters else None
        study.tell(batch["ticket"], rng.random(len(batch)) < 0.8, who)
    return study


def test_a_retraction_voids_a_proof(tmp_path):
    study = certified(tmp_path / "a.db")
    assert study.result().verdict == "above"
    study.retract(study.observations()["ticket"][:1])
    for found in study.result(), bf.Study.open(study.path).result():
        assert (found.verdict, found.low, found.high) == (None, 0, 1)
    while len(batch := study.ask()):
        study.tell(batch["ticket"], np.ones(len(batch), bool))
    assert (study.result().verdict, study.result().guarantee) == ("above", "finite-sample")


def test_raters_leave_no_proof(tmp_path):
    found = certified(tmp_path / "a.db", raters=True).result()
    assert found.low > 0.5 and (found.verdict, found.guarantee) == (None, "large-sample")
