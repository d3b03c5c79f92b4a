"""Time and memory of the `analyze` command, from process start to answer, as files grow."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import bandit_functionals as bf

PROGRAM = [sys.executable, "-c", "from bandit_functionals.cli.main import main; main()"]
QUESTION = ["--arm", "arm", "--value", "score", "--quantile", "0.1"]


def scores(n_arms: int, kind: str) -> pd.DataFrame:
    """Ten rows an arm, shuffled."""
    rng = np.random.default_rng(0)
    arm = rng.permutation(np.arange(n_arms).repeat(10))
    hidden = rng.beta(4, 2, n_arms)[arm]
    score = rng.random(len(arm)) < hidden if kind == "0/1" else rng.normal(hidden, 0.5).round(4)
    return pd.DataFrame({"arm": "p" + pd.Series(arm).astype("str"), "score": score * 1})


def measure(*arguments: object) -> dict[str, float]:
    """Run the program once, in a process of its own."""
    start = time.perf_counter()
    # A fresh interpreter in between keeps this process's memory out of the child's peak.
    report = "import resource as r; u = r.getrusage(r.RUSAGE_CHILDREN); print(*u[:3])"
    launch = f"import subprocess as s, sys; s.run(sys.argv[1:], check=True); {report}"
    command = [sys.executable, "-c", launch, *PROGRAM, *map(str, arguments)]
    user, system, peak = map(float, subprocess.check_output(command, text=True).split()[-3:])
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": user + system,
        "peak_mb": peak_mb,
    }


def run() -> pd.DataFrame:
    rows = [{"call": "--help", **measure("--help")}]
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("0/1", "measurements"):
            for n_arms in (10**3, 10**5, 10**6):
                frame, path = scores(n_arms, kind), Path(folder, "scores.csv")
                pyarrow.csv.write_csv(pa.table(frame), path)
                case = {"outcomes": kind, "arms": n_arms, "rows": len(frame)}
                rows.append({"call": "command, CSV", **case, **measure("analyze", path, *QUESTION)})
                start, cpu = time.perf_counter(), time.process_time()
                bf.analyze(bf.read_table(frame, arm="arm", value="score")).estimate(
                    bf.Quantile(0.1)
                )
                spent = {
                    "seconds": time.perf_counter() - start,
                    "cpu_seconds": time.process_time() - cpu,
                }
                rows.append({"call": "Python, DataFrame", **case, **spent})
        frame, case = scores(10**5, "0/1"), {"outcomes": "0/1", "arms": 10**5, "rows": 10**6}
        frame.to_parquet(parquet := Path(folder, "scores.parquet"))
        frame.to_json(lines := Path(folder, "scores.jsonl"), orient="records", lines=True)
        for name, path in (("Parquet", parquet), ("JSON Lines", lines)):
            rows.append({"call": f"command, {name}", **case, **measure("analyze", path, *QUESTION)})
    return pd.DataFrame(rows)[
        ["call", "outcomes", "arms", "rows", "seconds", "cpu_seconds", "peak_mb"]
    ]
