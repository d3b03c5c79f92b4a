"""Our peers against reference values: truth-tuned MSE of a tail share at 4e6 pulls.

The references were computed separately for the two problems of Broadie, Du and Moallemi (2011).
Those for the put are approximate.
"""

import numpy as np
import pandas as pd

from bandit_functionals import Quantile, ShareAbove
from benchmarks import peers
from benchmarks.problems import problem

REFERENCE = {
    ("gaussian", 0.1): {"uniform": 3.0e-5, "jackknife": 9.6e-6, "sequential": 8.6e-6},
    ("gaussian", 0.01): {"uniform": 3.2e-6, "sequential": 4.6e-7},
    ("gaussian", 0.001): {"uniform": 2.4e-7, "sequential": 2.5e-8},
    ("put", 0.1): {"uniform": 3.7e-5, "sequential": 8.2e-6},
    ("put", 0.01): {"uniform": 4.7e-6, "sequential": 7.9e-7},
    ("put", 0.001): {"uniform": 4.4e-7, "sequential": 5.1e-8},
}


def run() -> pd.DataFrame:
    rows = []
    for (name, tail), references in REFERENCE.items():
        share = ShareAbove(problem(name).truth(Quantile(1 - tail)))
        known = peers.measure(problem(name), share, np.random.default_rng(0))
        for peer, reference in references.items():
            error, se = known[peer].rmse(4e6)
            rows.append((name, tail, peer, error**2, 2 * error * se, reference))
    return pd.DataFrame(rows, columns=["problem", "tail", "peer", "mse", "mse_se", "reference"])
