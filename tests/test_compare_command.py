"""`bandit-functionals compare`, from files to text, JSON, CSV and a page."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bandit_functionals as bf
from bandit_functionals.cli.main import main

READ = "--arm prompt --successes passes --trials 20"
COLUMNS = {"arm": "prompt", "successes": "passes", "trials": 20}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rates = np.append([0.99, 0.99], rng.random(118))
    prompts = ["=1+1", "<b>x</b>", *(f"p{k}" for k in range(118))]
    true = {"old": rates, "new": np.append([0, 0], rates[2:] ** 0.6), "tiny": rates**3}
    frames = {
        name: pd.DataFrame(
            {"prompt": prompts, "topic": ["x", "y"] * 60, "passes": rng.binomial(20, x)}
        )
        for name, x in true.items()
    }
    for name, frame in frames.items():
        frame.sample(frac=1, random_state=rng).to_csv(f"{name}.csv", index=False)
    pd.concat(frames, names=["model"]).reset_index(level=0).to_csv("all.csv", index=False)


def run(line, status=0):
    done = CliRunner().invoke(main, ["compare", *shlex.split(f"{line} {READ}")])
    assert done.exit_code == status, done.output
    return json.loads(done.output) if "--json" in line else done.output


def test_two_files_or_one_give_what_the_library_gives():
    c = bf.compare(*(bf.read_table(f"{name}.csv", **COLUMNS) for name in ("old", "new")))
    for source in (
        "old.csv new.csv",
        "all.csv --by model --where model=old --where model=new --baseline old",
    ):
        for flag, call in ("", c.difference), ("--of-change", c.estimate):
            found, wanted = (
                run(f"{source} {flag} --share-above 0.3 --json"),
                call(bf.ShareAbove(0.3)),
            )
            assert (found["a"], found["b"]) == ("old", "new")
            assert (found["low"], found["high"]) == pytest.approx(
                (wanted.low, wanted.high), abs=1e-3
            )


def test_more_systems_are_ranked_or_set_against_a_baseline():
    assert [each["system"] for each in run("all.csv --by model --json")["systems"]] == [
        "new",
        "old",
        "tiny",
    ]
    assert "rank 3" in run("old.csv new.csv tiny.csv --plot ranks.png")
    assert [each["b"] for each in run("old.csv new.csv tiny.csv --baseline new --json")] == [
        "old",
        "tiny",
    ]


def test_two_files_are_compared_in_each_group():
    found = run("old.csv new.csv --by topic --json")
    assert sorted((each["group"], each["n_arms"]) for each in found) == [("x", 60), ("y", 60)]


def test_lists_are_saved_and_names_stay_text(tmp_path):
    text = run("old.csv new.csv --regressed 0.3 --output worse.csv --report page.html")
    assert "prompts that regressed by over 0.3 from old to new: 2 found" in text
    assert sorted(pd.read_csv("worse.csv")["arm"]) == ["'=1+1", "<b>x</b>"]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x" not in page and page.count("<img") == 2
    assert len(run("old.csv new.csv --regressed 0.3 --json")[1]["arms"]) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("old.csv", "give two files"),
        ("old.csv old.csv", "given twice"),
        ("all.csv --by model --regressed 0", "--baseline"),
        ("old.csv new.csv --baseline older", "must be one of"),
        ("old.csv new.csv --output x.csv", "ask for one"),
        ("old.csv new.csv --regressed 0 --output new.csv", "overwrite"),
    ],
)
def test_bad_input_is_one_line(line, message):
    assert message in (text := run(line, status=2)) and text.count("\n") == 1


def test_rows_are_not_paired_by_their_place():
    done = CliRunner().invoke(main, "compare old.csv new.csv --successes passes --trials 20")
    assert done.exit_code == 2 and "give --arm" in done.output
