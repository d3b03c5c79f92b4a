"""Logs that inspect_ai really writes, and early stopping in real evaluations of its mock model."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from bandit_functionals.early_stopping import Epochs

inspect_ai = pytest.importorskip("inspect_ai")

from mock_task import RATES, make_task, mock_model  # noqa: E402


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return lambda task, **options: inspect_ai.eval(task, display="none", **options)


@pytest.mark.parametrize(("kind", "score_on_error"), [("eval", False), ("json", True)])
def test_a_log_is_read_with_no_names_and_errors_are_not_scored(evaluate, kind, score_on_error):
    calls = []
    model = mock_model(RATES[3:], refused={5}, calls=calls)
    options = {"log_format": kind, "score_on_error": score_on_error}
    (log,) = evaluate(make_task(6, epochs=3), model=model, **options)
    table = bf.read_table(log.location, cluster="metadata.passage")
    passed = {f"q{item}": np.mean([ok for i, ok in calls if i == item]) for item in range(5)}
    assert dict(zip(table.arms, table.mean, strict=True)) == pytest.approx(passed)
    assert table.count.tolist() == [3] * 5 and table.summary.boolean
    assert sorted(np.bincount(table.cluster)) == [2, 3]
    notes = " ".join(table.notes)
    assert "3 of 18 tries ended in an error" in notes and "1 of the samples" in notes
    assert "'shape.length'" in notes
    lengths = bf.read_table(log.location, value="shape.length")
    assert lengths.mean == pytest.approx(2 + table.mean)
    done = CliRunner().invoke(main, ["analyze", log.location, "--mean", "--json"])
    assert json.loads(done.stdout)["value"] == pytest.approx(table.mean.mean())


def test_a_broken_log_says_so(tmp_path):
    (path := tmp_path / "run.eval").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(ValueError, match=r"run\.eval: inspect_ai cannot read"):
        bf.read_table(path)


def test_the_command_skips_epochs_and_logs_the_result(evaluate, tmp_path):
    shutil.copy(Path(__file__).with_name("mock_task.py"), tmp_path)
    command = [Path(sys.executable).with_name("inspect"), "eval", "mock_task.py@stopping"]
    done = subprocess.run([*command, "--display", "none"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (path,) = (tmp_path / "logs").glob("*.eval")
    stopping = inspect_ai.log.read_eval_log(path, header_only=True).results.early_stopping
    (result,), table = stopping.metadata["results"], bf.read_table(path)
    assert result["pulls"] == table.count.sum() == 12 * 24 - len(stopping.early_stops)
    assert result["pulls"] < 12 * 24 / 2 and table.adaptive
    assert result["low"] <= np.mean(RATES < 0.5) <= result["high"] <= result["low"] + 0.4
    assert result["description"] == "share of samples below 0.5 in mean match"


def test_one_object_serves_two_models_at_once_with_errors_and_a_budget(evaluate):
    rule = bf.EarlyStopping(bf.Mean(), budget=20, rng=0)
    models = [mock_model(np.zeros(6), "bad"), mock_model(np.ones(6), "good", refused={2})]
    logs = evaluate(make_task(6, epochs=6, early_stopping=rule), model=models, max_tasks=2)
    found = {log.eval.model: log.results.early_stopping.metadata["results"][0] for log in logs}
    bad, good = found["mockllm/bad"], found["mockllm/good"]
    assert (bad["value"], bad["pulls"], bad["failed"]) == (0, 20, 0)
    assert (good["value"], good["n_given_up"], good["pulls"] + good["failed"]) == (1, 1, 20)
    assert good["low"] <= 5 / 6


@pytest.mark.parametrize("lag", [0, 30, 400])
def test_scores_may_arrive_late(lag):
    rng, rates = np.random.default_rng(lag), np.linspace(0, 1, 40) ** 3
    epochs, waiting = Epochs(bf.Task((bf.ShareBelow(0.5),), eps=0.15), 40, 80, rng=lag), []
    for epoch in range(1, 81):
        for item in range(40):
            if epochs.wanted(item, epoch):
                waiting.append((item, epoch, bool(rng.random() < rates[item])))
            if len(waiting) > lag or (waiting and rng.random() < 0.1):
                epochs.record(*waiting.pop(0))
    for late in waiting:
        epochs.record(*late)
    (result,) = epochs.results()
    assert result.pulls < 40 * 80 / 2 and result.failed == 0
    assert result.high - result.low <= 0.3
