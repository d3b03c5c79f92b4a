"""`plan`: its promises, followed on the true population; and pilots of every kind."""

import json

import numpy as np
import pytest

import bandit_functionals as bf
from bandit_functionals.core.tables import Table
from benchmarks import table_problems as problems
from benchmarks.harness import most_misses, repeat
from benchmarks.plan_problems import CASES, Collection, passages


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def has_note(advice, words):
    return any(words in note for note in advice.notes)


def follow(case, seed):
    """Whether following the plans reached eps, and their bill."""
    collection = Collection(case, np.random.default_rng(seed))
    table = collection.grow(*case.pilot)
    for _ in range(8):
        advice = bf.plan(table, case.functional, case.eps, arm_cost=case.arm_cost)
        assert advice.stage != (advice.sure_eps <= case.eps)
        before, table = collection.count.sum(), collection.grow(advice.n_arms, advice.pulls_per_arm)
        if np.ptp(table.count) == 0 and len(table) == len(collection.arms):
            assert collection.count.sum() - before == advice.more_pulls
        if (reached := collection.finding(table).within(case.eps)) or not advice.stage:
            break
    return reached, collection.spent


@pytest.mark.parametrize(
    ("question", "runs", "enough"),  # the last is the cost in hindsight, from the benchmark
    [("costs: Mean()", 30, 141_000), ("rates: CVaR(level=0.8, tail='lower')", 6, 106_000)],
)
def test_following_plans_reaches_eps_without_overspending(question, runs, enough):
    (case,) = (each for each in CASES if each.question == question)
    reached, bills = np.transpose(repeat(lambda seed: follow(case, seed), question, runs, jobs=1))
    assert runs - reached.sum() <= most_misses(runs, 0.1)
    assert np.sum(bills > 2 * enough) <= most_misses(runs, 0.3)


def test_a_stage_says_so_and_names_the_cheaper_way(rng):
    pilot = problems.ten_tries(problems.rates(300, rng), rng)
    advice = bf.plan(pilot, bf.Quantile(0.1), eps=0.004, target="items")
    assert advice.stage and advice.n_arms == 300 and advice.pulls <= 100 * 3000
    assert repr(advice).startswith("Next stage") and "plan again" in repr(advice)
    assert f"budget={advice.at_once.cost:.0f}, resume=table)" in dict(advice.rows())["cheaper"]
    plain = json.loads(json.dumps(advice.to_dict()))
    assert plain["stage"] is True and plain["at_once"]["cost"] > plain["cost"]


def test_a_pilot_that_is_enough_needs_no_more(rng):
    advice = bf.plan(problems.ten_tries(problems.rates(2000, rng), rng), bf.Mean(), eps=0.05)
    assert advice.more_pulls == 0 and has_note(advice, "already") and not advice.stage
    # A new table of single tries needs 1.96^2 x 0.24 / 0.05^2 = 369, and a margin.
    assert 369 <= advice.pulls <= 480


@pytest.mark.parametrize("functional", [bf.Mean(), bf.Median()])
def test_clusters_and_weights_cost_arms(functional, rng):
    pilot = Table.from_successes(rng.binomial(200, passages(1000, rng)), 200)
    plain, clustered, weighted = (
        bf.plan(table, functional, budget=10**6, arm_cost=200)
        for table in (
            pilot,
            pilot.sampled(cluster=np.arange(1000) // 5),
            pilot.sampled(weight=rng.lognormal(0, 1, 1000)),
        )
    )
    # Their design effects are 3 and e, which multiply the sampling error by about 1.7.
    assert all(1.2 < each.width / plain.width < 2.6 for each in (clustered, weighted))
    assert has_note(clustered, "whole clusters")


@pytest.mark.parametrize("values", [[True, False] * 4, [3.1, 4.7, 2.2, 5.0, 3.3, 4.1, 2.9, 3.8]])
def test_a_pilot_of_equal_pulls_does_not_prove_there_is_no_noise(values):
    pilot = Table.from_values(np.repeat(np.array(values)[:, None], 2, axis=1))
    advice = bf.plan(pilot, bf.ShareAbove(np.mean(values)), budget=3000)
    assert advice.pulls_per_arm >= 2 and advice.width > 0.02 and has_note(advice, "rough guide")


def test_a_plan_keeps_to_its_budget_and_pays_for_arms(rng):
    pilot = problems.unit_noise(problems.normal(300, rng), rng)
    free, dear = (bf.plan(pilot, bf.Median(), budget=5000, arm_cost=cost) for cost in (0, 100))
    assert free.cost <= 5000 and dear.cost == dear.n_arms * (dear.pulls_per_arm + 100) <= 5000
    assert dear.pulls_per_arm > free.pulls_per_arm and dear.width > free.width


def test_a_plan_for_items_chooses_only_the_pulls(rng):
    pilot = problems.ten_tries(problems.rates(100, rng), rng)
    advice = bf.plan(pilot, bf.Mean(), eps=0.005, target="items")
    # The mean of p(1 - p) is 0.2, so 1.96^2 x 0.2 / (100 x 0.005^2) = 307 pulls are needed.
    assert advice.n_arms == 100 and advice.pulls_per_arm == pytest.approx(307, rel=0.25)


def test_a_plan_out_of_reach_buys_no_useless_pulls(rng):
    advice = bf.plan(problems.ten_tries(problems.rates(2000, rng), rng), bf.Mean(), eps=1e-6)
    # The variance of an average is 0.04 + 0.2 / pulls: within a tenth of the least sd from 24 on.
    assert 12 <= advice.pulls_per_arm <= 64 and has_note(advice, "No design")


def test_bad_plans_are_refused(rng):
    pilot = problems.ten_tries(problems.rates(50, rng), rng)
    for table, terms, words in [
        (pilot, {"eps": 0}, "eps must be above 0"),
        (pilot, {"budget": 5}, "too small"),
        (pilot.sampled(cluster=np.zeros(50)), {"eps": 0.1}, "one cluster"),
        (pilot[:1], {"eps": 0.1}, "several arms"),
        (Table.from_values(rng.normal(size=(50, 1))), {"eps": 0.1}, "repeats"),
    ]:
        with pytest.raises(ValueError, match=words):
            bf.plan(table, bf.Median(), **terms)
