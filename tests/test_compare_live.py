"""`Paired`: the bill, where the pulls go, and all that a pool's run can do."""

import asyncio

import numpy as np
import pytest

import bandit_functionals as bf

BEFORE = np.random.default_rng(0).uniform(0.4, 1, 100)
AFTER = BEFORE - 0.4 * (np.arange(100) < 10)
NAMES, FELL = [f"p{k}" for k in range(100)], bf.ShareBelow(-0.2)


def pool(rates, calls=None, names=NAMES):
    def pull(items, rng):
        (calls if calls is not None else []).extend(items)
        return rng.random(len(items)) < rates[[int(item[1:]) for item in items]]

    return bf.Pool(names, pull)


def test_the_budget_counts_both_systems_and_goes_where_the_change_is_in_doubt():
    of_a, of_b = [], []
    source = bf.Paired(pool(BEFORE, of_a), pool(AFTER, of_b, NAMES[::-1]))
    r = bf.estimate(source, bf.ShareBelow(-0.3), budget=8001, confidence=0.999, rng=0)
    assert r.pulls == len(of_a) + len(of_b) == 8000 and r.n_arms == 100
    assert sorted(of_a) == sorted(of_b)
    assert r.low <= 0.1 <= r.high < 0.35
    pulls = r.table["pulls_a"]
    assert pulls[:10].mean() > 2 * pulls[10:].mean()


def test_eps_stops_a_run_and_a_list_shares_its_pulls():
    source = bf.Paired(pool(BEFORE), pool(AFTER))
    mean, worst = bf.estimate(source, [bf.Mean(), bf.Minimum()], eps=0.1, confidence=0.999, rng=0)
    assert mean.converged and worst.converged
    assert mean.low <= -0.04 <= mean.high and worst.low <= -0.4 <= worst.high
    assert worst.best_arm in NAMES[:10]


def test_a_plain_pull_is_the_difference():
    source = bf.Paired(pool(np.ones(100)), pool(1.0 * (np.arange(100) % 2)))
    assert source.pull(source.items[:4], np.random.default_rng(0)).tolist() == [-1, 0, -1, 0]


def test_another_method_sees_differences_with_their_bounds():
    class Plain(bf.Estimator):
        def step(self, state, ledger, answer, rng):
            assert self.task.assume.bounds == (-1, 1) and self.limits.budget == 200
            return state, None if ledger.pulls else bf.Request.of(np.arange(100), 2)

        def report(self, state, ledger):
            return [bf.Finding(ledger.mean.mean(), -1, 1)]

    source, known = (
        bf.Paired(pool(np.ones(100)), pool(np.zeros(100))),
        bf.Assumptions(bounds=(0, 1)),
    )
    r = bf.estimate(source, bf.Mean(), budget=400, method=Plain, assume=known)
    assert (r.value, r.pulls) == (-1, 400)


def test_a_checkpoint_repeats_no_pull_and_knows_its_items(tmp_path):
    calls, options = [], {"budget": 1000, "rng": 0, "checkpoint": tmp_path / "run.db"}
    first = bf.estimate(bf.Paired(pool(BEFORE), pool(AFTER)), FELL, **options)
    again = bf.estimate(bf.Paired(pool(BEFORE, calls), pool(AFTER, calls)), FELL, **options)
    assert again == first and not calls
    turned = bf.Paired(pool(BEFORE, names=NAMES[::-1]), pool(AFTER))
    with pytest.raises(ValueError, match="other items"):
        bf.estimate(turned, FELL, **options)


def test_a_failure_loses_nothing():
    calls = []

    def flaky(items, rng):
        if 100 < len(calls) < 1000:
            raise OSError("down")
        return pool(AFTER, calls).pull(items, rng)

    source = bf.Paired(pool(BEFORE), bf.Pool(NAMES, flaky))
    with pytest.raises(bf.PullError, match="down") as caught:
        bf.estimate(source, FELL, budget=2000, rng=0)
    assert caught.value.result.pulls > 200
    calls += range(1000)
    assert bf.estimate(source, FELL, budget=2000, resume=caught.value.result).pulls == 2000


def test_async_calls_and_an_item_given_up():
    async def refusing(name, rng):
        await asyncio.sleep(0)
        return None if name == "p3" else rng.random() < AFTER[int(name[1:])]

    b = bf.Pool(NAMES, bf.one_at_a_time(refusing, give_up=1))
    r = bf.estimate(
        bf.Paired(pool(BEFORE), b), bf.Mean(), budget=800, n_jobs=4, rng=0, confidence=0.999
    )
    assert r.given_up == ["p3"] and r.n_arms == 99 and r.pulls <= 800
    assert r.low <= -0.04 <= r.high


def test_measurements_and_limits():
    pools = (bf.Pool(x, lambda x, rng: rng.normal(x, 0.2)) for x in (BEFORE, AFTER))
    limits = {"max_arms": 60, "max_pulls_per_arm": 12, "arm_cost": 3}
    r = bf.estimate(bf.Paired(*pools), FELL, budget=1200, confidence=0.999, rng=0, **limits)
    assert r.n_arms <= 60 and r.pulls + 3 * r.n_arms <= 1200 and r.table["pulls_b"].max() <= 12
    assert r.low <= 0.1 <= r.high


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.Paired(pool(BEFORE), bf.Table.from_successes([1], 2)), "use compare"),
        (lambda: bf.Paired(pool(BEFORE), pool(AFTER, names=NAMES[1:])), "100 and 99 items"),
        (lambda: bf.Paired(pool(BEFORE), pool(AFTER, names=[*NAMES[1:], "x"])), "share some"),
        (
            lambda: bf.estimate(bf.Paired(*[pool(AFTER)] * 2), bf.PassAtK(2), budget=99),
            "difference",
        ),
        (lambda: bf.estimate(bf.Paired(*[pool(AFTER)] * 2), FELL, budget=1), "each system"),
        (
            lambda: bf.analyze(bf.estimate(bf.Paired(*[pool(AFTER)] * 2), bf.Mean(), budget=99)),
            "tables",
        ),
        (lambda: bf.classify(bf.Paired(*[pool(AFTER)] * 2), budget=500), "regressed"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_features_that_go_unused_are_noted():
    known = bf.Pool(NAMES, pool(BEFORE).pull, features=BEFORE)
    result = bf.estimate(bf.Paired(known, pool(AFTER)), bf.Mean(), budget=400, rng=0)
    assert "features are not used" in result.notes[-1]
