"""The certified method: its chance of error, its certificates, its refusals, and its gates."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from bandit_functionals.core.summaries import Summary
from bandit_functionals.intervals import accounts
from bandit_functionals.intervals.certificate import best_bets, certify
from bandit_functionals.intervals.claims import claims
from bandit_functionals.intervals.guess import LEVELS, Guess
from bandit_functionals.intervals.lattice import Coins, Gauss, Rule
from bandit_functionals.running import runs
from benchmarks.certified_problems import HARD, ever_misses
from benchmarks.harness import most_misses, repeat
from benchmarks.pool_problems import coins, drawn

RATES = drawn(stats.beta(1.2, 0.3), 200)
SHARE = bf.ShareBelow(0.5)


def certified(source, functional, **terms):
    return bf.estimate(source, functional, method="certified", **{"rng": 0} | terms)


def test_watched_intervals_hold_at_ties_and_gaps():
    found = [(case, *run) for case in HARD for run in repeat(case.trial, f"test {case}", 3, jobs=1)]
    assert sum(ever_misses(looks, case.truth) for case, _, looks in found) <= most_misses(
        len(found)
    )
    # A tie of half the arms, or the gap, must be spanned by any valid interval.
    assert np.median([result.high - result.low for _, result, _ in found]) < 0.5 + 0.25
    for _, _, looks in found:
        assert (np.diff(looks[np.isfinite(looks[:, 0]), 0]) >= 0).all()


@pytest.mark.parametrize("census", [False, True])
def test_the_exact_chance_of_error_when_one_wave_aims_the_next(census):
    """Every arm is at the threshold, so any lower limit above 0 is wrong."""
    share, sizes, allowed = bf.ShareAbove(0.5), (3, 9), 0.25
    rule = Rule.of(Coins(), np.array([2.0]), np.zeros(2), lambda t, x: 0 * x)

    def wrong(account, passes, waves):
        if account.limit(-np.log(allowed)) > 0 or not waves:
            return float(account.limit(-np.log(allowed)) > 0)
        pulls = np.arange(2) < np.array(passes)[:, None]
        guess = Guess.of(Coins(), Summary.of(pulls.ravel(), np.full(len(passes), 2)))
        account, _, caps = account.betting(share, (0, 1), guess, (0.6, np.zeros(0), 0))
        bets, n = accounts.place(rule, guess, caps, 100)[:, :3], waves[0]
        return sum(
            stats.multinomial.pmf(tally, n, [0.25, 0.5, 0.25])
            * wrong(account.paid(bets @ tally, n), np.repeat([0, 1, 2], tally), waves[1:])
            for tally in product(range(n + 1), repeat=3)
            if sum(tally) == n
        )

    assert allowed / 5 < wrong(accounts.Account(1, sum(sizes) * census), [], sizes) <= allowed


@pytest.mark.parametrize("census", [False, True])
@pytest.mark.parametrize(
    ("walk", "functional"),
    [
        *product([Coins()], [SHARE, bf.ShareAbove(0), bf.PassAtK(4), bf.PassAllK(4), bf.CVaR(0.7)]),
        *product([Gauss(0.5, 0.4)], [bf.Median(), bf.TrimmedMean(0.2)]),
    ],
)
def test_a_spoiled_certificate_is_caught(walk, functional, census):
    rng, bounded = np.random.default_rng(0), isinstance(walk, Coins)
    rule = Rule.of(
        walk,
        np.array([3.0, 12, 50]),
        np.array([0.3, 0.7]),
        lambda t, x: 0.7 * (np.abs(x - 0.5) < t**-0.5),
    )
    some = claims(
        functional, 1, np.array([0.3, 0.5]), 0.7, (0, 1) if bounded else (-np.inf, np.inf)
    )
    caps = [claim.cap(Guess(LEVELS, 100), 0.5, census) for claim in some]
    x = np.append(np.linspace(*rule.domain, 3001), np.add.outer([0.3, 0.5], [0, 1e-12]))
    law, room = rule.law(x), np.array([cap(x) for cap in caps])
    bets = best_bets(rule, caps, law.mean(axis=1), 1000)
    spoiled = bets * rng.lognormal(0.02, 0.1, bets.shape)
    assert (spoiled @ law / room).max() > 1.01
    worst = (np.exp(certify(rule, caps, spoiled, 1000))[:, :-1] @ law / room).max(axis=1)
    assert (worst <= 1).all() and (worst > 0.99).all()


def test_a_cheating_optimiser_changes_nothing(monkeypatch):
    honest = certified(coins(RATES), SHARE, budget=3000)
    monkeypatch.setattr(accounts, "best_bets", lambda *given: 2 * best_bets(*given))
    cheated = certified(coins(RATES), SHARE, budget=3000)
    assert (cheated.low, cheated.high) == pytest.approx((honest.low, honest.high), abs=0.01)


def test_against_stops_early_on_the_right_side():
    below, above = (bf.estimate(coins(RATES), SHARE, against=x, rng=0) for x in (0.6, 0.02))
    assert (below.verdict, above.verdict, below.method) == ("below", "above", "certified")
    assert below.converged and below.pulls < 2000 and below.to_dict()["verdict"] == "below"
    close = bf.estimate(coins(RATES), SHARE, budget=1000, against=SHARE.of(RATES), rng=0)
    assert close.verdict is None and not close.converged and "not proved clear of" in repr(close)


def test_several_functionals_reach_eps_together():
    asked = [bf.Quantile(0.2), bf.TrimmedMean(0.1), bf.Mean(), bf.PassAtK(2)]
    population = stats.beta(2, 2)
    for f, found in zip(
        asked, certified(bf.BernoulliBandit(population), asked, eps=0.06), strict=True
    ):
        assert found.converged and found.guarantee == "finite-sample"
        assert found.low <= f.of(population) <= found.high


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize("functional", [SHARE, bf.Mean()])
@pytest.mark.parametrize(
    "limit", [{"max_rounds": 3}, {"max_arms": 150}, {"max_pulls_per_arm": 8}, {"arm_cost": 4}]
)
def test_limits_are_kept(pool, functional, limit):
    """The run raises an error if a request breaks one."""
    source = coins(RATES) if pool else bf.BernoulliBandit(stats.beta(1.2, 0.3))
    found = certified(source, functional, budget=4000, **limit)
    assert found.high - found.low < 0.6


@pytest.mark.parametrize(
    ("pull", "functional", "assume", "words"),
    [
        (lambda x, rng: rng.random(len(x)), bf.Median(), {}, "not all 0 or 1"),
        (lambda x, rng: rng.normal(x), bf.CVaR(0.9), {"sigma": 1}, "must be bounded"),
        (lambda x, rng: rng.normal(x), bf.Mean(), {"sigma": 1}, "must be bounded"),
        (lambda x, rng: rng.normal(x, 0.5), bf.Median(), {"sigma": 1}, "exactly sigma=1"),
        (lambda x, rng: x + rng.choice([-1, 1], len(x)), bf.Median(), {"sigma": 1}, "Gaussian law"),
        (lambda x, rng: x > 0, bf.Maximum(), {}, "nothing can be proved"),
        (lambda x, rng: x > 0, bf.Spread(), {}, "cannot estimate Spread"),
    ],
)
def test_what_cannot_be_proved_is_refused(pull, functional, assume, words):
    source = bf.Bandit(lambda n, rng: rng.normal(size=n), pull)
    with pytest.raises(ValueError, match=words):
        certified(source, functional, budget=100_000, assume=bf.Assumptions(**assume))


def test_bounded_pulls_are_rounded_beyond_the_size_of_the_log(monkeypatch):
    terms = {"budget": 20_000, "assume": bf.Assumptions(bounds=(1, 5))}
    stars = bf.Pool(RATES, lambda x, rng: 1 + rng.binomial(4, x))
    whole = certified(stars, bf.ShareBelow(3), **terms)
    monkeypatch.setattr(runs, "log_step", lambda pulls: 1 if pulls < 1000 else 128)
    assert certified(stars, bf.ShareBelow(3), **terms) == whole
    assert whole.low <= SHARE.of(RATES) <= whole.high < whole.low + 0.15


def test_the_mean_of_a_paired_change():
    found = bf.estimate(bf.Paired(coins(RATES), coins(0.9 * RATES)), bf.Mean(), against=0, rng=0)
    assert found.verdict == "below" and found.low <= -0.1 * RATES.mean() <= found.high
    assert found.pulls < 5000


def test_an_interrupted_run_carries_on_from_its_checkpoint(tmp_path):
    calls = iter(range(10**6))

    def pull(x, rng):
        if next(calls) == 10:
            raise KeyboardInterrupt
        return rng.beta(x + 0.1, 1.1 - x)

    terms = {"budget": 6000, "assume": bf.Assumptions(bounds=(0, 1)), "chunk_size": 500}
    with pytest.raises(KeyboardInterrupt):
        certified(bf.Pool(RATES, pull), SHARE, checkpoint=tmp_path / "run.db", **terms)
    found = certified(bf.Pool(RATES, pull), SHARE, checkpoint=tmp_path / "run.db", **terms)
    assert found.low <= SHARE.of(RATES) <= found.high < found.low + 0.3
    more = certified(bf.Pool(RATES, pull), SHARE, resume=found, **terms | {"budget": 40_000})
    assert found.low <= more.low and more.high - more.low < found.high - found.low


def test_arms_given_up_count_against_every_claim(tmp_path):
    """Only the failing items are lost, which would fool an interval that dropped them."""
    study = bf.Study.create(
        tmp_path / "s.db",
        SHARE,
        budget=4000,
        method="certified",
        items=range(200),
        max_rounds=7,
        rng=0,
    )
    rng = np.random.default_rng(0)
    study.give_up(np.flatnonzero(RATES < 0.5))
    while len(batch := study.ask()):
        study.tell(batch["ticket"], rng.binomial(1, RATES[batch["arm"]]))
    found = study.result()
    assert SHARE.of(RATES) <= found.high < 0.6


def command(line):
    return CliRunner().invoke(main, line.split())


def test_gates_on_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, rates in ("a", RATES), ("b", 0.8 * RATES):
        pd.DataFrame({"id": range(200), "s": rng.binomial(10, rates)}).to_csv(
            f"{name}.csv", index=False
        )
    read, mean = "--arm id --successes s --trials 10", pd.read_csv("a.csv")["s"].mean() / 10
    statuses = {
        "--at-most 0.95": 0,
        "--at-least 0.5 --at-most 0.95 --json": 0,
        "--at-least 0.95": 1,
        f"--at-most {mean}": 3,
        "--at-most 0.5 --share-below 0.1": 1,
        "--at-most nan": 2,
        "--at-least 1 --at-most 0": 2,
    }
    for gate, status in statuses.items():
        assert command(f"analyze a.csv {read} --mean {gate}").exit_code == status, gate
    assert command(f"compare a.csv b.csv {read} --at-least -0.02").exit_code == 1
    assert command(f"compare b.csv a.csv {read} --at-least -0.02").exit_code == 0


@pytest.mark.parametrize(("terms", "finished"), [("--against 0.6", True), ("", False)])
def test_a_gate_on_a_study(tmp_path, monkeypatch, terms, finished):
    monkeypatch.chdir(tmp_path)
    assert (
        command(f"study new s.db --share-below 0.5 --budget 9000 --seed 0 {terms}").exit_code == 0
    )
    assert command("study status s.db --at-most 0.6").exit_code == 3
    rng = np.random.default_rng(0)
    while len(batch := (study := bf.Study.open("s.db")).ask()):
        study.tell(batch["ticket"], rng.binomial(1, RATES[batch["arm"] % 200]))
        if not finished and study.result().high < 0.6:
            break
    assert study.status().finished == finished
    assert command("study status s.db --at-most 0.6").exit_code == (0 if finished else 3)
    assert command("study status s.db --at-least 0.6").exit_code == (1 if finished else 3)


def test_a_table_shows_the_proved_line_where_it_is_narrower(monkeypatch):
    table = bf.Table.from_successes(np.random.default_rng(0).binomial(16, RATES), 16)
    found = bf.analyze(table).estimate(SHARE)
    monkeypatch.setattr(
        "bandit_functionals.intervals.inference.proved_limits", lambda *_: (found.low, found.high)
    )
    assert bf.analyze(table).estimate(SHARE).shape_free == (found.low, found.high)
    monkeypatch.undo()
    assert np.ptp(found.shape_free) > found.high - found.low
