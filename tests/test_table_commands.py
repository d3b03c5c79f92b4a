"""The analyze and plan commands, as a user runs them."""

import json
import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from benchmarks.harness import ROOT

LONG = "--arm prompt --value score"
COUNTED = "--successes correct --trials samples"
FILES = shlex.quote(str(ROOT / "tests" / "files"))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rates = rng.beta(2, 3, 200)
    scores = {"prompt": np.arange(200).repeat(8), "score": rng.binomial(1, rates.repeat(8))}
    pd.DataFrame(scores).to_csv("scores.csv", index=False)
    counts = {"model": ["$a_", "b$^$"] * 100, "correct": rng.binomial(8, rates), "samples": 8}
    pd.DataFrame(counts).to_csv("counts.csv", index=False)


def run(line):
    return CliRunner().invoke(main, shlex.split(line))


def run_json(line):
    done = run(f"{line} --json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_the_command_gives_the_librarys_answer():
    table = bf.read_table("scores.csv", arm="prompt", value="score")
    expected = bf.analyze(table).estimate(bf.Quantile(0.1), 0.9)
    line = f"analyze scores.csv {LONG} --quantile 0.1 --confidence 0.9"
    assert run_json(line) == expected.to_dict()
    assert run(line).stdout == f"{expected}\n"


def test_groups_and_their_plot(tmp_path):
    line = "analyze counts.csv --successes correct --trials samples --share-below 0.2 --by model"
    found = run_json(f"{line} --plot out.svg")
    assert [each["group"] for each in found] == ["$a_", "b$^$"]
    assert all(each["low"] < each["value"] < each["high"] for each in found)
    assert "b$^$" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("line", "n_arms"),
    [
        ("two_models.jsonl --arm task_id --arm model --value score", 120),
        ("judge_minus_one.jsonl --arm question_id --value score --missing -1", 40),
        ("league_table.csv --estimate rate --low lower --high upper {gaps}", 14),
        ("meta_variances.csv --estimate yi --variance vi", 60),
        ("survey_three_headers.csv --arm-columns Q1..Q6", 6),
        ("survey_three_headers.csv --arm-columns Q1 --arm-columns Q2..Q3 --header 3", 3),
        ("ratings_no_header.csv --no-header", 12),
        ("ratings_no_header.csv --header false --value 0..3", 12),
        ("prompt_tests.json --arm vars.q --value success --rows results.results", 5),
        ("timings_wrapped.json --arm command --value times", 4),
    ],
)
def test_the_options_for_reading(line, n_arms):
    line = line.format(gaps="--missing SUPP --missing 'Not Available'")
    assert run_json(f"analyze {FILES}/{line} --mean")["n_arms"] == n_arms


def test_groups_of_two_columns():
    line = f"counts.csv {COUNTED} --by model --by samples"
    assert [each["group"] for each in run_json(f"analyze {line} --mean")] == [
        ["$a_", "8"],
        ["b$^$", "8"],
    ]
    assert run(f"classify {line}").stdout.splitlines()[1].startswith("$a_ / 8,2,")


def test_any_name_prints_where_the_code_page_lacks_it():
    pd.read_csv("scores.csv").assign(model="模型A").to_csv("named.csv")
    program = [sys.executable, "-c", "from bandit_functionals.cli.main import main; main()"]
    line = f"analyze named.csv {LONG} --by model --mean".split()
    printed = subprocess.check_output(
        program + line, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert printed.decode().startswith("[模型A]")


def test_windows_leaves_stars_and_dollars_in_arguments(monkeypatch, capsys):
    pd.read_csv("scores.csv").rename(columns={"score": "$PATH", "prompt": "*"}).to_csv("odd.csv")
    line = ["analyze", "odd.csv", "--arm", "*", "--value", "$PATH", "--mean", "--json"]
    monkeypatch.setattr(sys, "argv", ["bandit-functionals", *line])
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    main(standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["n_arms"] == 200


def test_plan(tmp_path):
    found = run_json(f"plan scores.csv {LONG} --median --eps 0.06 --plot plan.png")
    assert found["at_once"]["eps"] <= 0.06 and found["stage"] == (found["sure_eps"] > 0.06)
    assert found["pulls"] == found["n_arms"] * found["pulls_per_arm"]
    assert found["adaptive_cost"] > 0 and (tmp_path / "plan.png").stat().st_size


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"analyze absent.csv {LONG} --median", "does not exist"),
        (f"analyze scores.csv {LONG}", "say what to estimate"),
        ("analyze scores.csv --median", "say where the observations are"),
        ("analyze scores.csv --value scor --median", "did you mean 'score'"),
        (f"analyze scores.csv {LONG} --quantile 90", "for 90% write 0.9"),
        (f"analyze scores.csv {LONG} --median --confidence 95", "confidence"),
        (f"analyze scores.csv {LONG} --median --scores C", "NAME=NUMBER"),
        (f"analyze scores.csv {LONG} --median --where model", "COLUMN=VALUE"),
        (f"analyze scores.csv {LONG} --mean --plot absent/a.png", "absent"),
        ("analyze counts.csv --successes correct --trials 2 --median", "more than the number"),
        (f"plan scores.csv {LONG} --median", "give eps"),
        ("analyse", "No such command"),
        (
            f"analyze scores.csv {LONG} --lower-cvar 0.1",
            "level 0.9; for the bottom 90% use RangeMean",
        ),
        (f"analyze counts.csv {COUNTED} --trials 8 --mean", "--trials is given 2 times"),
        (f"plan scores.csv {LONG} --mean --eps 1 --eps 2", "--eps is given 2 times"),
        (f"classify scores.csv {LONG} -o a.csv --out b.csv", "--output is given 2 times"),
        ("study new a.db --mean --budget 10 --budget 20", "--budget is given 2 times"),
        (f"analyze scores.csv {LONG} --mean --scores C=1 --scores C=0", "names 'C' twice"),
        (f"analyze scores.csv {LONG} --mean --header 2 --no-header", "not both"),
        (
            f"analyze {FILES}/two_models.jsonl --arm task_id --value score --median",
            "'model' splits",
        ),
    ],
)
def test_bad_input_is_one_line_and_status_2(line, words):
    done = run(line)
    assert done.exit_code == 2 and not done.stdout
    assert words in done.stderr and done.stderr.count("\n") == 1


def test_help_has_examples_and_loads_nothing_heavy():
    assert all("Examples:" in run(f"{name} --help").stdout for name in ("analyze", "plan"))
    check = "import sys, bandit_functionals.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True, cwd=ROOT).split()
    assert not {"pandas", "matplotlib", "pyarrow", "scipy.stats"} & set(loaded)


@pytest.mark.parametrize(
    ("line", "n_arms"),
    [
        ("bluebirds.csv --arm image --value label", 108),
        ("caption_ratings.csv --counts n1=1,n2=2,n3=3 --where contest=559", 5012),
        ("cruxeval_codellama7b.csv --successes correct --trials samples --where task=input", 800),
        ("framingham_sbp.csv --value exam2_a --value exam2_b --value exam3_a", 1615),
        ("math500_as_published.head.csv --arm example_id --successes correct --trials count", 40),
        (f"math500_pass_counts.csv {COUNTED} --arm problem --where model=qwen3-8b", 500),
        (f"math500_pass_counts.csv {COUNTED} --arm problem --pool model", 500),
        ("surg.csv --arm patient --successes malignant --trials removed", 844),
    ],
)
def test_real_files(data, line, n_arms):
    found = run_json(f"analyze {shlex.quote(str(data))}/{line} --median")
    assert found["n_arms"] == n_arms and found["low"] <= found["value"] <= found["high"]
