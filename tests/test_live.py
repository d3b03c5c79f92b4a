"""Async pulls, failed calls, and items that are given up."""

import asyncio
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bandit_functionals as bf

ROOT = Path(__file__).parents[1]
RATES = np.linspace(0.05, 0.95, 30)


def plain(rate, rng):
    return rng.random() < rate


async def awaited(rate, rng):
    await asyncio.sleep(0.001 * rate)
    return plain(rate, rng)


class Client:
    async def __call__(self, rate, rng):
        return await awaited(rate, rng)


def median(pull, **options):
    return bf.estimate(bf.Pool(RATES, pull), bf.Median(), 1e-9, 150, rng=0, max_rounds=2, **options)


@pytest.mark.parametrize("n_jobs", [None, 7])
@pytest.mark.parametrize(
    "score", [awaited, partial(awaited), Client(), lambda rate, rng: awaited(rate, rng)]
)
def test_an_async_score_gives_the_result_of_a_plain_one(score, n_jobs):
    assert median(bf.one_at_a_time(score), n_jobs=n_jobs) == median(bf.one_at_a_time(plain))


def test_an_async_pull_gives_the_result_of_a_plain_one():
    async def pull(rates, rng):
        await asyncio.sleep(0)
        return rng.random(len(rates)) < rates

    expected = median(lambda rates, rng: rng.random(len(rates)) < rates)
    assert median(pull, n_jobs=5) == median(lambda *given: pull(*given)) == expected


def test_n_jobs_calls_are_in_flight_and_a_semaphore_serves_two_runs():
    gate, inside, most = asyncio.Semaphore(3), Counter(), Counter()

    async def score(rate):
        inside["calls"] += 1
        most["calls"] = max(most["calls"], inside["calls"])
        async with gate:
            await asyncio.sleep(0)
        inside["calls"] -= 1
        return rate

    pool = bf.Pool(RATES, bf.one_at_a_time(score))
    first = bf.estimate(pool, bf.Mean(), budget=60, n_jobs=12)
    assert bf.estimate(pool, bf.Mean(), budget=120, n_jobs=12, resume=first).pulls == 120
    assert most["calls"] == 12


USED_BEFORE = """
import asyncio
import bandit_functionals as bf

async def main():
    gate, replies = asyncio.Semaphore(2), asyncio.Queue()

    async def server():  # stands for a client's connection, which lives on this loop
        while True:
            item, reply = await replies.get()
            reply.set_result(item % 2 == 0)

    async def score(item):
        async with gate, asyncio.timeout(20):
            replies.put_nowait((item, reply := asyncio.get_running_loop().create_future()))
            return await reply

    serving = asyncio.create_task(server())
    await asyncio.gather(*map(score, range(9)))
    pool = bf.Pool(range(20), bf.one_at_a_time(score))
    print(bf.estimate(pool, bf.Mean(), budget=100, n_jobs=8).value, await score(0))
    serving.cancel()
"""


def test_a_running_loop_keeps_its_semaphore_and_client():
    script = [sys.executable, "-c", USED_BEFORE + "asyncio.run(main())"]
    done = subprocess.run(script, capture_output=True, text=True, cwd=ROOT, timeout=120)
    assert (done.stdout, done.stderr) == ("0.5 True\n", "")


def test_so_does_jupyter():
    nbformat, nbclient = map(pytest.importorskip, ("nbformat", "nbclient"))
    cells = map(nbformat.v4.new_code_cell, [USED_BEFORE + "await main()", "await main()"])
    notebook = nbformat.v4.new_notebook(cells=list(cells))
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT}}).execute()
    for cell in notebook.cells:
        assert "".join(out.text for out in cell.outputs if out.name == "stdout") == "0.5 True\n"


@pytest.mark.parametrize("fault", [ConnectionError, KeyboardInterrupt])
def test_a_stopped_async_run_keeps_its_answers_and_frees_its_semaphore(fault):
    gate, answered, faults = asyncio.Semaphore(2), [], [fault]

    async def score(rate):
        async with gate:
            await asyncio.sleep(0)
            if len(answered) == 40 and faults:
                raise faults.pop()
            answered.append(rate)
            return rate

    pool = bf.Pool(RATES, bf.one_at_a_time(score))
    with pytest.raises((bf.PullError, KeyboardInterrupt)) as caught:
        bf.estimate(pool, bf.Mean(), budget=90, n_jobs=6)
    unrecorded = len(answered) - caught.value.result.pulls
    assert unrecorded <= (6 if fault is KeyboardInterrupt else 0)
    assert not gate.locked()
    assert bf.estimate(pool, bf.Mean(), budget=90, n_jobs=6, resume=caught.value.result).pulls == 90


class Service:
    """Always refuses some items, and fails every fifth call of the others."""

    def __init__(self, refused=(), flaky=False):
        self.refused, self.flaky, self.calls, self.errors = refused, flaky, Counter(), []

    def plain(self, item, rng):
        self.calls[item] += 1
        if item in self.refused or (self.flaky and self.calls[item] % 5 == 1):
            self.errors.append(item)
            raise PermissionError("refused")
        return rng.random() < RATES[item % 30]

    async def awaited(self, item, rng):
        await asyncio.sleep(0)
        return self.plain(item, rng)

    def none(self, item, rng):
        try:
            return self.plain(item, rng)
        except PermissionError:
            return None


@pytest.mark.parametrize(("kind", "n_jobs"), [("plain", 1), ("none", 1), ("awaited", 8)])
def test_failed_calls_are_counted_and_a_refused_item_is_given_up(kind, n_jobs, tmp_path):
    service, path = Service(refused={4}, flaky=True), tmp_path / "run.db"
    pull = bf.one_at_a_time(getattr(service, kind), retries=9, wait=0, give_up=1)
    ask = partial(bf.estimate, bf.Pool(range(30), pull), bf.ShareBelow(0.5), checkpoint=path)
    result = ask(budget=300, n_jobs=n_jobs, max_rounds=3, rng=0)
    assert (result.given_up, result.failed) == ([4], len(service.errors))
    assert result.pulls == service.calls.total() - result.failed == 300
    assert service.calls[4] <= 10 * n_jobs
    assert dict(result.rows())["given up"] == "1: 4"
    stored, asked = bf.Study.open(path).result(), service.calls[4]
    assert (stored.failed, stored.given_up, stored.low) == (result.failed, [4], result.low)
    assert ask(budget=330, max_rounds=4).failed == len(service.errors)
    assert service.calls[4] == asked


def test_an_item_given_up_counts_as_its_worst_case():
    pull = bf.one_at_a_time(lambda item: None if item < 3 else True, give_up=3)
    result = bf.estimate(bf.Pool(range(30), pull), bf.Mean(), budget=3000, n_jobs=4)
    assert 0.88 < result.low <= 27 / 30 and result.high == 1


@pytest.mark.parametrize("functional", [bf.Mean(), bf.Median(), bf.Maximum()])
def test_arms_of_a_population_are_given_up(functional):
    pull = bf.one_at_a_time(lambda x, rng: None if x > 0.97 else x + rng.normal(), give_up=100)
    bandit = bf.Bandit(lambda n, rng: rng.random(n), pull)
    result = bf.estimate(bandit, functional, budget=1500, rng=0)
    assert result.converged and len(result.given_up) == result.failed > 0
    assert result.given_up == [x for x in result.arms if x > 0.97]


def test_labelling_gives_up_too():
    pull = bf.one_at_a_time(Service(refused={4}).plain, give_up=1)
    result = bf.classify(bf.Pool(range(30), pull), budget=120, rng=0)
    assert result.summary.lost.tolist() == [4] and result.run.failed == 1


@pytest.mark.parametrize("give_up", [0, 3])
def test_an_outage_ends_the_run_and_gives_up_nothing(give_up):
    service = Service(refused=range(30))
    pool = bf.Pool(range(30), bf.one_at_a_time(service.plain, give_up=give_up))
    with pytest.raises(bf.PullError) as caught:
        bf.estimate(pool, bf.Mean(), budget=60)
    assert f"give_up={give_up}" in " ".join(caught.value.__notes__)
    service.refused = ()
    result = bf.estimate(pool, bf.Mean(), budget=60, resume=caught.value.result)
    assert (result.n_arms, result.given_up, result.failed) == (30, [], give_up + 1)


def test_failed_calls_on_other_processes_are_counted():
    def score(rate, rng):
        return None if rng.random() < 0.3 else rate

    pull = bf.one_at_a_time(score, retries=30, wait=0, prefer="processes")
    ask = partial(bf.estimate, bf.Pool(RATES, pull), bf.Mean(), budget=60, rng=0)
    assert ask(n_jobs=2).failed == ask().failed > 0
