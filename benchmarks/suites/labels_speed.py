"""Wall time and peak memory of labelling, with pulls that cost nothing."""

import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

import bandit_functionals as bf
from bandit_functionals.thresholding.index import Index, auction
from bandit_functionals.thresholding.posterior import BetaPrior
from benchmarks.harness import measure
from benchmarks.pool_problems import coins, flip
from benchmarks.suites.labels import scores


def in_python(rates: np.ndarray, budget: int, sequential: bool = False) -> object:
    return bf.classify(coins(rates), 0.5, budget, sequential=sequential).to_dict()


def decisions(rates: list[float], budget: int) -> object:
    score = scores(BetaPrior(0.5), budget // len(rates), tuned=False)["index"]
    luck = iter(np.random.default_rng(0).random(budget).tolist())
    return deque(islice(auction(score, len(rates), lambda i: next(luck) < rates[i]), budget), 0)


def run() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rates = rng.beta(0.7, 0.9, 10**6)
    in_python(rates[:10], 50)  # the first call pays for imports
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "results.csv")
        frame = pd.DataFrame({"item": np.arange(10**5).repeat(10)})
        frame.assign(passed=flip(rates[frame["item"]], rng).astype(int)).to_csv(file, index=False)
        program = "from bandit_functionals.cli.classify import classify; classify()"
        command = [sys.executable, "-c", program, str(file), "--arm", "item", "--value", "passed"]
        command += ["--output", str(file.with_name("labels.csv"))]
        sizes = [(100, 10**3), (10**3, 10**6), (10**5, 10**6), (10**6, 10**7)]
        cases = [("rounds", n, pulls, partial(in_python, rates[:n], pulls)) for n, pulls in sizes]
        cases += [
            ("sequential", 10**3, 10**4, partial(in_python, rates[: 10**3], 10**4, True)),
            ("index table", 1, 50, partial(Index, BetaPrior(0.5), 50)),
            (
                "bare index auction",
                10**5,
                10**6,
                partial(decisions, rates[: 10**5].tolist(), 10**6),
            ),
            ("command line", 10**5, 10**6, partial(subprocess.check_output, command)),
        ]
        return pd.DataFrame(
            {"what": what, "items": n, "pulls": pulls} | measure(work, memory=what == "rounds")
            for what, n, pulls, work in cases
        )
