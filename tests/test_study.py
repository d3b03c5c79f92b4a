"""A study takes answers as they really come, and agrees with `estimate`."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scripted import Scripted, assert_same_pulls, finish, value_of

import bandit_functionals as bf
from benchmarks.harness import most_misses, repeat

RATES = pd.Series(np.linspace(0.05, 0.95, 31), [f"item {k}" for k in range(31)])
KNOWN = bf.Assumptions(sigma=1, min_density=0.3, max_density=0.4, max_slope=0.25, radius=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def study(path):
    return bf.Study.create(path, bf.Mean(), budget=200, method=Scripted, rng=0)


class World:
    """Arms whose k-th pull is fixed in advance, so that any two ways of asking can be compared."""

    def __init__(self, binary=False):
        self.binary, self.drawn, self.used = binary, 0, np.zeros(10**5, int)
        self.noise = np.random.default_rng(0).standard_normal(100_003)

    def draw(self, n, rng):
        self.drawn += n
        return np.arange(self.drawn - n, self.drawn)

    def pull(self, arms, rng=None):
        arms = np.asarray(arms)
        nth = self.used[arms] + pd.Series(arms).groupby(arms).cumcount().to_numpy()
        np.add.at(self.used, arms, 1)
        values = self.noise[arms] + self.noise[(arms * 7919 + nth * 104_729 + 5000) % 100_003]
        return values > 0 if self.binary else values


@pytest.mark.parametrize(
    ("functional", "options"),
    [
        (bf.Mean(), {"eps": 0.1}),
        (bf.Median(), {"budget": 5000}),
        ([bf.CVaR(0.8), bf.ShareBelow(0)], {"budget": 5000, "max_rounds": 5, "arm_cost": 2}),
        (bf.Median(), {"eps": 0.9, "method": "elimination", "assume": KNOWN}),
        (bf.Maximum(), {"budget": 2000}),
        (bf.Quantile(0.3), {"budget": 2000, "items": np.arange(50)}),
        (bf.Labels(0.5), {"budget": 400, "items": np.arange(50)}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_study_reopened_at_every_call_is_the_run_of_estimate(
    path, functional, options, monkeypatch
):
    # The driver spends streams on pulls too; give both policies the same ones.
    monkeypatch.setattr("bandit_functionals.running.runs.Run.reserve", lambda run, n=1: 0)
    labels = isinstance(functional, bf.Labels)
    bf.Study.create(path, functional, rng=0, **options)
    world = World(labels)
    while len(batch := bf.Study.open(path).ask()):
        bf.Study.open(path).tell(batch["ticket"], world.pull(batch["arm"]))
    by_hand = bf.Study.open(path).result()

    world, options = World(labels), options | {"rng": 0, "chunk_size": 10**9}
    items = options.pop("items", None)
    bandit = bf.Bandit(world.draw, world.pull) if items is None else bf.Pool(items, world.pull)
    driven = (
        bf.classify(bandit, **options) if labels else bf.estimate(bandit, functional, **options)
    )
    for first, second in zip(np.ravel([by_hand]), np.ravel([driven]), strict=True):
        assert_same_pulls(first, second)
        assert first.to_dict() | {"recipe": None} == second.to_dict() | {"recipe": None}


def test_a_study_by_hand_covers(tmp_path):
    def trial(seed):
        rng = np.random.default_rng(seed)
        hidden = rng.standard_normal(3000)
        study = bf.Study.create(
            tmp_path / str(seed), bf.Median(), budget=3000, max_rounds=3, rng=rng
        )
        result = finish(study, lambda batch: rng.normal(hidden[batch["arm"]]))
        return result.low, result.high

    low, high = np.transpose(repeat(trial, "study by hand", 40, jobs=1))
    assert np.sum((low > 0) | (high < 0)) <= most_misses(40)
    assert np.median(high - low) < 1  # the population's own standard deviation


def test_order_parts_and_repeats_change_no_bit(study, tmp_path):
    tidy = finish(bf.Study.create(tmp_path / "tidy", bf.Mean(), budget=200, method=Scripted, rng=0))
    rng, told = np.random.default_rng(0), set()
    while len(batch := study.ask()):
        pd.testing.assert_frame_equal(study.ask(), batch)
        assert told.isdisjoint(batch["ticket"])
        part = rng.choice([*batch["ticket"], *sorted(told)[-5:]], 25)
        assert study.tell(part, value_of(part)) == len(set(part) - told)
        told |= set(part)
        assert study.result().pulls == study.status().pulls == len(told)
    assert_same_pulls(study.result(), tidy)
    assert study.result() == tidy
    assert study.tell(0, value_of(0)) == 0
    assert list(study.ask().columns) == ["ticket", "arm"]


@pytest.mark.parametrize(
    ("tickets", "values", "message"),
    [
        ([5, 0], [1, 2.5], "000 was told as 2.0 and now as 2.5"),
        ([5, 6, 5], [1, 2, 3], "005 was told as 1.0 and now as 3"),
        ([5, 20], [1, 2], "ticket 20 is unknown"),
        ([5, -1], [1, 2], "ticket -1 is unknown"),
        ([5, np.nan], [1, 2], "ticket nan is unknown"),
        ([5, 6], [1, np.nan], "006 is nan; leave out"),
        ([5, 6], [1, -np.inf], "006 is -inf"),
        ([5, 6], pd.array([True, None]), "none missing"),
        ([5, 6], ["1", "2"], "numbers or booleans"),
        ([5, 6], 1, "for 2 tickets"),
        ([5, 6], [1, 11], "outside the assumed bounds"),
    ],
)
def test_a_bad_tell_changes_nothing(path, tickets, values, message):
    known = bf.Assumptions(bounds=(0, 10))
    study = bf.Study.create(path, bf.Mean(), budget=200, method=Scripted, assume=known)
    study.tell(0, 2)
    before = path.read_bytes()
    with pytest.raises((ValueError, TypeError), match=message):
        study.tell(tickets, values)
    assert path.read_bytes() == before
    assert len(study.ask()) == 19


@pytest.mark.parametrize("items", [None, RATES.index], ids=["population", "pool"])
def test_the_result_works_at_every_stage_and_writes_nothing(path, items):
    study = bf.Study.create(path, bf.Median(), budget=3000, max_rounds=4, items=items, rng=0)
    rng = np.random.default_rng(0)
    while len(batch := study.ask()):
        for part in np.array_split(batch["ticket"].to_numpy(), 2):
            before = path.read_bytes()
            result = study.result()
            assert path.read_bytes() == before
            assert not result.converged
            assert result.low <= result.high
            study.tell(part, rng.random(len(part)))
    assert study.result().converged
    assert study.status().rounds <= 4


@pytest.mark.parametrize("items", [None, RATES.index], ids=["population", "pool"])
def test_arms_given_up_are_not_asked_for_and_the_interval_allows_for_them(path, items):
    """The arms that drop out are the best ones, so that ignoring them would be far off."""
    rng = np.random.default_rng(0)
    rates = pd.Series(rng.random(5000)) if items is None else RATES
    study = bf.Study.create(path, bf.Median(), budget=5000, max_rounds=5, items=items, rng=0)
    lost = set()
    while len(batch := study.ask()):
        assert lost.isdisjoint(batch["arm"])
        gone = rates[batch["arm"]].to_numpy() > 0.7
        study.give_up(batch["arm"][gone])
        lost |= set(batch["arm"][gone])
        kept = batch[~gone]
        study.tell(kept["ticket"], rng.random(len(kept)) < rates[kept["arm"]].to_numpy())
    result = study.result()
    assert result.low <= 0.5 <= result.high
    assert study.status().given_up == len(lost) > 0
    with pytest.raises(ValueError, match=r"unknown|not one of"):
        study.give_up(10**6)


def test_a_late_answer_for_an_arm_given_up_is_kept_but_not_used(study):
    batch = study.ask()
    study.give_up(0)
    result = finish(study)
    assert study.tell(batch["ticket"][0], 99.0) == 1
    assert study.result() == result
    assert study.observations()["value"][0] == 99


def test_a_finished_study_goes_on_and_keeps_its_pulls(path):
    def measure(batch):
        return rng.normal(hidden[batch["arm"]])

    rng = np.random.default_rng(0)
    hidden = rng.standard_normal(10**5)
    study = bf.Study.create(path, bf.Median(), budget=2000, max_rounds=4, rng=0)
    first, seen = finish(study, measure), study.observations()
    rounds = study.status().rounds
    with pytest.raises(ValueError, match="raise max_rounds"):
        study.extend(budget=8000, max_rounds=rounds)
    with pytest.raises(ValueError, match="already spent"):
        study.extend(budget=1000, max_rounds=8)
    with pytest.raises(TypeError, match="one or more of eps, against, budget"):
        study.extend(confidence=0.9)
    with pytest.raises(ValueError, match="no room to reach eps"):
        study.extend(eps=0.001, max_rounds=8)
    assert study.result() == first

    study.extend(budget=8000, max_rounds=8)
    second = finish(bf.Study.open(path), measure)
    assert first.pulls < second.pulls <= 8000
    eps = (second.high - second.low) / 3
    study.extend(eps=eps, budget=None, max_rounds=None)
    assert finish(study, measure).within(eps)
    pd.testing.assert_frame_equal(study.observations()[: len(seen)], seen)


def test_the_last_tell_stores_the_result_for_any_later_release(path, monkeypatch):
    study = bf.Study.create(path, bf.Mean(), budget=20, method=Scripted)
    study.tell(range(20), value_of(range(20)))
    result = study.result()
    monkeypatch.setattr(Scripted, "name", "a later policy")
    later = bf.Study.open(path, method=Scripted).result()
    assert (later.low, later.value, later.high) == (result.low, result.value, result.high)


def test_a_policy_that_fails_loses_no_answer(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Scripted, "step", lambda *arguments: 1 / 0)
        assert study.tell(range(20), value_of(range(20))) == 20
        with pytest.raises(ZeroDivisionError):
            study.ask()
    assert study.status().outstanding == len(study.ask()) == 60
    assert finish(study).pulls == 200


def test_the_limits_of_a_real_study_hold(path):
    limits = {"arm_cost": 3, "max_arms": 300, "max_pulls_per_arm": 25, "max_rounds": 5}
    study = bf.Study.create(path, bf.Quantile(0.8), budget=4000, rng=0, **limits)
    finish(study, lambda batch: value_of(batch["ticket"]) + value_of(batch["arm"] + 0.5))
    seen = study.observations()
    assert seen["arm"].nunique() <= 300
    assert seen["arm"].value_counts().max() <= 25
    assert seen["round"].max() <= 5
    assert 2000 < len(seen) + 3 * seen["arm"].nunique() <= 4000


def test_observations_are_every_value_told(study):
    result, seen = finish(study), study.observations()
    assert (seen["ticket"] - seen["ticket"][0]).tolist() == list(range(200))
    np.testing.assert_array_equal(seen["value"], value_of(seen["ticket"]))
    assert seen["round"].value_counts(sort=False).to_dict() == {1: 20, 2: 60, 3: 60, 4: 60}
    assert seen["chance"][15:65].tolist() == [1] * 5 + [0.4] * 40 + [1] * 5
    np.testing.assert_allclose(seen.groupby("arm")["value"].mean(), result.table["mean"])


@pytest.mark.parametrize("items", [["007", "7", "NA", "=1+1", ""], [3, 1, 2], np.array(["a", "b"])])
def test_items_keep_their_names(path, items):
    bf.Study.create(path, bf.Mean(), budget=40, items=items)
    study = bf.Study.open(path)
    study.give_up(items[0])
    assert set(study.ask()["arm"]) == set(items[1:])
    assert finish(study).table["arm"].tolist() == list(items)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": ["a", "b", "a"]}, "'a' is listed twice"),
        ({"items": [{"id": 1}]}, "name or a number"),
        ({"items": ["a", np.nan]}, "name or a number"),
        ({"items": "abc"}, "array or a list"),
        ({"items": []}, "empty"),
        ({"budget": None}, "give eps"),
        ({"budget": 1}, "budget"),
        ({"budget": 1e12}, "at most 50,000,000 pulls"),
        ({"budget": None, "eps": 0.02, "method": "uniform", "assume": KNOWN}, "at most 50,000,000"),
        ({"functional": bf.Labels()}, "items="),
        ({"functional": stats.norm()}, "instance such as Median"),
    ],
)
def test_a_study_that_is_refused_leaves_no_file(path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bf.Study.create(path, **{"functional": bf.Median(), "budget": 5000} | options)
    assert not path.exists()


def test_threads_and_pickled_handles_share_a_study(study):
    tickets = study.ask()["ticket"].tolist()
    handles = [study, pickle.loads(pickle.dumps(study))] * len(tickets)
    with ThreadPoolExecutor(8) as threads:
        new = threads.map(lambda s, t: s.tell(t, value_of(t)), handles, np.repeat(tickets, 2))
        assert sum(new) == 20
    assert study.status().rounds == 1


def test_a_study_refuses_the_batch_of_its_twin(study, tmp_path):
    twin = bf.Study.create(tmp_path / "twin", bf.Mean(), budget=200, method=Scripted, rng=0)
    batch = twin.ask()
    assert batch["arm"].equals(study.ask()["arm"])
    with pytest.raises(ValueError, match="meant for another study"):
        study.tell(batch["ticket"], value_of(batch["ticket"]))
    with pytest.raises(TypeError, match="lose digits as float32"):
        twin.tell(batch["ticket"].astype("float32"), value_of(batch["ticket"]))
    assert study.status().pulls == twin.status().pulls == 0


def test_a_method_of_your_own_is_passed_again(study):
    with pytest.raises(ValueError, match=r"method Scripted.*Study.open\(path, method="):
        bf.Study.open(study.path)
    assert len(bf.Study.open(study.path, method=Scripted).ask()) == 20
