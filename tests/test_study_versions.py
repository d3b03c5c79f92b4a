"""Files of formats 1 and 2 open whole and carry on, whatever has become of the policies.

The files in `version_1/` were written once, by `make_files` below, and are never made again.
Those in `version_2/` hold two studies of `ITEMS` in mid-round, and a finished `classify`.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import ndtri
from scripted import Meter, assert_finds_the_median, finish, normal

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from bandit_functionals.policies.multilevel import Multilevel
from bandit_functionals.policies.pools import PoolSampler
from bandit_functionals.running.store import Mark, Store

FOLDER = Path(__file__).with_name("version_1")
ITEMS = ["007", "=1+1", "Zoë", *(f"item {k}" for k in range(17))]
TERMS = {"budget": 3000, "max_rounds": 10, "rng": 1}


def scattered(numbers):
    """Standard normal values that depend on no release's random generator."""
    return ndtri((np.asarray(numbers) + 1) ** 2 * 618_031 % 1_000_003 / 1_000_003)


def measure(batch):
    arms = batch["arm"] if batch["arm"].dtype.kind == "i" else batch["arm"].map(ITEMS.index)
    return scattered(arms) + scattered(batch["ticket"] % 1_000_003 + 10_000)


def checkpointed(pull, path, **options):
    bandit = bf.Bandit(normal, pull)
    return bf.estimate(bandit, bf.Median(), checkpoint=path, chunk_size=40, **TERMS | options)


def make_files():
    FOLDER.mkdir()
    study = bf.Study.create(FOLDER / "halfway.db", bf.Median(), **TERMS)
    study.give_up(2)
    while study.status().pulls < 700:
        batch = study.ask()
        study.tell(batch["ticket"], measure(batch))
    batch = study.ask()[::2]
    study.tell(batch["ticket"], measure(batch))
    both = [bf.Quantile(0.25), bf.ShareAbove(0)]
    finish(bf.Study.create(FOLDER / "finished.db", both, 0.01, 600, items=ITEMS, rng=1), measure)
    pull = Meter(fault=OSError())
    for path, call in (None, 5), (FOLDER / "checkpoint.db", 25):
        pull.fails_at = call
        with pytest.raises(bf.PullError):
            checkpointed(pull, path, resume=path and bf.interrupted())
    facts = {path.stem: facts_of(bf.Study.open(path)) for path in sorted(FOLDER.iterdir())}
    (FOLDER / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


def facts_of(study):
    results = np.ravel([study.result()])
    seen = results[0].summary
    return {
        "status": study.status().to_dict(),
        "sums": [seen.count @ np.arange(len(seen)) / 1, seen.mean.sum(), seen.squares.sum()],
        "intervals": [[each.low, each.value, each.high] for each in results],
    }


@pytest.fixture(params=["as they are", "replaced"])
def replaced(request, monkeypatch):
    """Play a later release: other names, and a failure if a state of the old ones is read."""

    def renew(policy):
        def step(self, state, *rest):
            assert not state or state["layout"] == "later"
            inner = {key: value for key, value in state.items() if key != "layout"}
            new, request = old_step(self, inner, *rest)
            return new and new | {"layout": "later"}, request

        old_step = policy.step
        monkeypatch.setattr(policy, "name", "a later policy")
        monkeypatch.setattr(policy, "step", step)

    if request.param == "replaced":
        renew(Multilevel)
        renew(PoolSampler)
    return request.param == "replaced"


@pytest.fixture
def copies(tmp_path, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda limit: 0)  # `measure` reads the tickets
    return shutil.copytree(FOLDER, tmp_path / "copies")


@pytest.fixture
def facts():
    return json.loads((FOLDER / "facts.json").read_text())


def test_the_files_hold_every_kind_of_entry(copies):
    kinds = set()
    for store in map(Store, copies.glob("*.db")):
        with store.transaction():
            kinds |= {kind for kind, _ in store.entries(Mark())}
    assert kinds == {"start", "question", "arms", "step", "told", "lost", "pulled", "ledger"}


@pytest.mark.parametrize("name", ["halfway", "finished", "checkpoint"])
def test_a_file_opens_whole_without_running_a_policy(copies, facts, replaced, name, monkeypatch):
    for policy in Multilevel, PoolSampler:
        monkeypatch.setattr(policy, "step", lambda *_: pytest.fail("a policy was run"))
    study = bf.Study.open(copies / f"{name}.db")
    found = facts_of(study)
    assert found["status"] == facts[name]["status"]
    assert found["sums"] == pytest.approx(facts[name]["sums"])
    if name != "checkpoint":
        seen = study.observations()
        assert len(seen) == found["status"]["pulls"]
        np.testing.assert_allclose(seen["value"], measure(seen), atol=1e-6)
    assert study.path.read_bytes() == (FOLDER / f"{name}.db").read_bytes()


def test_a_study_carries_on_from_the_middle_of_a_round(copies, facts, replaced):
    study = bf.Study.open(copies / "halfway.db")
    seen, waiting = study.observations(), study.ask()
    assert len(waiting) == facts["halfway"]["status"]["outstanding"] > 0
    assert seen["chance"].min() < 1
    result = finish(study, measure)
    assert len(seen) + len(waiting) < result.pulls <= 3000
    assert_finds_the_median(result)
    after = study.observations().set_index("ticket")
    pd.testing.assert_frame_equal(after.loc[seen["ticket"]].reset_index(), seen)
    assert after.loc[waiting["ticket"], "arm"].tolist() == waiting["arm"].tolist()
    assert 2 not in set(after["arm"])
    assert after.index[len(seen) + len(waiting) :].min() >= 10**8  # later rounds are its own


def test_the_open_batch_of_an_old_study_is_good_for_that_study_alone(copies, facts):
    study = bf.Study.open(copies / "halfway.db")
    batch = study.ask()
    assert batch["ticket"].max() < 3000
    batch.assign(value=measure(batch)).drop(columns="arm").to_csv(copies / "batch.csv")
    bf.Study.create(copies / "new.db", bf.Mean(), budget=3000)
    for name, status, text in ("new", 2, "another study"), ("halfway", 0, f"{len(batch)} new"):
        line = ["study", "tell", str(copies / f"{name}.db"), str(copies / "batch.csv")]
        done = CliRunner().invoke(main, line)
        assert done.exit_code == status and text in done.output


def test_a_finished_study_keeps_its_result_and_can_be_extended(copies, facts, replaced):
    study = bf.Study.open(copies / "finished.db")
    if replaced:
        assert facts_of(study)["intervals"] == facts["finished"]["intervals"]
    assert study.ask().empty
    assert study.result()[0].table["arm"].tolist() == ITEMS
    study.extend(budget=1500)
    quartile, _ = finish(study, measure)
    assert 600 < quartile.pulls <= 1500
    truth = bf.Quantile(0.25).of(scattered(range(20)))
    assert abs(quartile.value - truth) < quartile.high - quartile.low < 1


def test_a_wide_cvar_opens_as_the_range_mean_that_it_is(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bf.CVaR, "__post_init__", lambda self: None)  # as format 1 allowed
        both = [bf.CVaR(0.07, "lower"), bf.CVaR(0.25)]
        patch.setattr("bandit_functionals.running.history._migrated", lambda subject: subject)
        study = bf.Study.create(tmp_path / "run.db", both, budget=600, max_rounds=3, rng=1)
        batch = study.ask()
        study.tell(batch["ticket"], measure(batch))
    lower, upper = finish(bf.Study.open(study.path), measure)
    assert (lower.functional, upper.functional) == (bf.RangeMean(0, 0.93), bf.RangeMean(0.25, 1))
    assert lower.value < upper.value


def test_a_checkpoint_carries_on(copies, facts, replaced):
    pull = Meter()
    result = checkpointed(pull, copies / "checkpoint.db")
    assert result.pulls == facts["checkpoint"]["status"]["pulls"] + pull.paid <= 3000
    assert_finds_the_median(result)
    assert bf.Study.open(copies / "checkpoint.db").result() == result


@pytest.fixture
def second(tmp_path):
    return shutil.copytree(FOLDER.with_name("version_2"), tmp_path / "second")


@pytest.mark.parametrize("name", ["pool", "labels", "checkpoint"])
def test_a_file_of_format_2_opens_whole(second, name):
    facts, before = json.loads((second / "facts.json").read_text())[name], second / f"{name}.db"
    study, written = bf.Study.open(before), before.read_bytes()
    seen = study.result().summary
    assert study.status().to_dict() == facts["status"]
    sums = [seen.count @ np.arange(len(seen)), seen.mean.sum(), seen.squares.sum()]
    assert sums == pytest.approx(facts["sums"]) and before.read_bytes() == written


def test_a_checkpoint_of_labels_in_format_2_is_finished(second):
    pool = bf.Pool(np.linspace(0, 1, 20), lambda *_: pytest.fail("it was pulled again"))
    assert bf.classify(pool, budget=200, rng=1, checkpoint=second / "checkpoint.db").pulls == 200


@pytest.mark.parametrize("name", ["version_1/halfway", "version_2/pool", "version_2/labels"])
def test_an_old_study_takes_raters_retractions_and_closed_rounds(tmp_path, name):
    study = bf.Study.open(shutil.copy(FOLDER.parent / f"{name}.db", tmp_path))
    seen, waiting = study.observations(), study.ask()
    assert study.retract(seen["ticket"][:7]) == 7
    batch = study.ask(raters=range(100))
    assert batch["ticket"].tolist() == waiting["ticket"].tolist()
    values = measure(batch[1:]) > 0 if "labels" in name else measure(batch[1:])
    study.tell(batch["ticket"][1:], values, {"seconds": 3})
    assert study.close_round() == 1

    study = bf.Study.open(study.path)
    after = study.observations()
    assert study.result().pulls == len(after) == len(seen) - 7 + len(batch) - 1
    kept = after.set_index("ticket").loc[seen["ticket"][7:]].reset_index()
    pd.testing.assert_frame_equal(kept[list(seen)], seen[7:].reset_index(drop=True))
    with closing(sqlite3.connect(study.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)


if __name__ == "__main__":
    make_files()
