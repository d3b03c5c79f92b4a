"""Logs of promptfoo and lm-eval, in the shapes that their source writes; clusters and weights."""

import json
import sys

import pandas as pd
import pytest

import bandit_functionals as bf


def result(index, question, outcome, provider="small", column=0, **test):
    """A row of promptfoo's output. `outcome` is pass, fail, error, or grader for a broken one."""
    passed = outcome == "pass"
    part = {"pass": passed, "score": float(passed), "reason": outcome}
    part |= {"metadata": {"graderError": True}} if outcome == "grader" else {}
    grading = {"pass": passed, "score": float(passed), "componentResults": [part]}
    variables = {"question": question}
    return {
        **({} if passed else {"error": f"reason: {outcome}"}),
        "gradingResult": None if outcome == "error" else grading,
        "namedScores": {} if outcome == "error" else {"tone": 0.25 + passed / 2},
        "prompt": {"raw": question, "label": "Answer {{question}}"},
        "promptIdx": column,
        "provider": {"id": f"vendor:{provider}", "label": ""},
        "score": float(passed),
        "success": passed,
        "testCase": {"vars": variables, "assert": [{"type": "equals", "value": "4"}], **test},
        "testIdx": index,
        "vars": variables,
        "failureReason": {"pass": 0, "error": 2}.get(outcome, 1),
    }


def sample(doc, value, kind="strict-match", task="gsm8k"):
    """A line of lm-eval's samples."""
    return {
        "doc_id": doc,
        "doc": {"question": f"{task} {doc}", "topic": doc // 2},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": "Q", "arg_1": {"until": ["\n"]}}},
        "resps": [["4"]],
        "filtered_resps": ["4"],
        "filter": kind,
        "metrics": ["bleu", "exact_match", "f1"],
        "doc_hash": f"{task}{doc}",
        "bleu": ["4", "4"],
        "exact_match": value,
        "f1": 0.5,
    }


@pytest.fixture
def read(tmp_path):
    def read(rows, name="log.jsonl", /, **options):
        document = {"evalId": "e", "results": {"version": 3, "results": rows}, "config": {}}
        lines = rows if name.endswith(".jsonl") else [document]
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)))
        return bf.read_table(tmp_path / name, **options)

    return read


def means(table):
    return dict(zip(table.arms, table.mean, strict=True))


OUTCOMES = {"a": "pass fail error", "b": "pass grader pass", "c": "error error error"}
TRIES = [(question, outcome) for question, text in OUTCOMES.items() for outcome in text.split()]
RESULTS = [result(index, *each) for index, each in enumerate(TRIES)]


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_promptfoo_repeats_are_joined_and_errors_are_counted_not_scored(read, name):
    table = read(RESULTS, name)
    assert means(table) == {"question=a": 0.5, "question=b": 1}
    assert table.count.tolist() == [2, 2] and table.summary.boolean
    assert "5 of 9 tries ended in an error" in table.notes[-1]
    assert "1 of the tests" in table.notes[-1]
    assert means(read(RESULTS, name, arm="vars.question", value="score")) == {"a": 0.5, "b": 1}
    assert read(RESULTS, name, value="namedScores.tone").mean.tolist() == [0.5, 0.75]
    parts = read(RESULTS, name, value="gradingResult.componentResults.score")
    assert parts.mean.tolist() == [0.5, 1]


def test_promptfoo_before_it_had_a_failure_reason(read):
    old = [{k: v for k, v in row.items() if k != "failureReason"} for row in RESULTS]
    assert read(old).mean.tolist() == [0.5, 1]
    with pytest.raises(ValueError, match="every try ended in an error"):
        read(old[-3:])


@pytest.mark.parametrize(("other", "name"), [("large", "large"), ("small", "small (2)")])
def test_providers_are_never_pooled_unasked(read, other, name):
    rows = RESULTS + [result(index, "a", "pass", other, 1) for index in range(3)]
    with pytest.raises(ValueError, match=r"row 10, column 'provider'.* with by"):
        read(rows)
    tables = read(rows, by="provider")
    assert means(tables[f"vendor:{name}"]) == {"question=a": 1}
    assert not any("error" in note for note in tables[f"vendor:{name}"].notes)
    assert read(rows, pool="provider").count.tolist() == [5, 2]
    assert len(read(rows, by="promptIdx")) == 2


def test_tests_that_differ_only_in_their_assertions_are_two_arms(read):
    rows = [result(1, "a", "fail", **{"assert": []}), result(0, "a", "pass")]
    assert means(read(rows)) == {"question=a": 1, "question=a (2)": 0}


def test_lm_eval_takes_its_first_filter_and_metric_and_says_so(read):
    rows = [sample(doc, doc % 2) for doc in range(4)]
    rows += [sample(doc, 1.0, "flexible-extract") for doc in range(4)]
    table = read(rows, cluster="doc.topic")
    assert table.mean.tolist() == [0, 1, 0, 1] and table.cluster.tolist() == [0, 0, 1, 1]
    assert all(name in " ".join(table.notes) for name in ("'flexible-extract'", "'f1'"))
    assert read(rows, where={"filter": "flexible-extract"}).mean.tolist() == [1] * 4
    assert len(read(rows, by="filter")) == 2
    assert read(rows + rows, value="f1").count.tolist() == [2] * 4
    with pytest.raises(ValueError, match="doc_hash"):
        read([*rows, sample(0, 1, task="arc")])


def test_a_log_of_another_shape_can_be_read_as_plain_json(read):
    rows = [row | {"provider": "small"} for row in RESULTS]
    with pytest.raises(ValueError, match="read it as plain JSON"):
        read(rows)
    assert read(rows, arm="vars.question", value="score", rows=".").count.tolist() == [3] * 3


def test_any_other_file_still_needs_its_columns(read):
    with pytest.raises(ValueError, match="say where the observations are"):
        read([{"doc_id": 1, "score": 1}] * 2)


def test_an_eval_file_without_the_extra_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    with pytest.raises(ImportError, match="pip install inspect-ai"):
        bf.read_table(tmp_path / "run.eval")


ROWS = pd.DataFrame(
    {
        "q": ["x", "y", "x", "z", "y", "w"],
        "passage": ["p", "q", "p", "p", "q", None],
        "traffic": ["2", "0,5", "2", "0", "0,5", None],
        "score": [1, 0, 0, 1, 1, None],
    }
)
COLUMNS = {"arm": "q", "value": "score", "cluster": "passage", "weight": "traffic", "decimal": ","}


def test_each_arm_gets_its_cluster_and_weight():
    table = bf.read_table(ROWS, **COLUMNS)
    assert (table.cluster.tolist(), table.weight.tolist()) == ([0, 1, 0], [2, 0.5, 0])
    both = pd.concat([ROWS.assign(model="a"), ROWS[::-1].assign(model="b")])
    table = bf.read_table(both, by="model", **COLUMNS)["b"]
    assert dict(zip(table.arms, table.weight, strict=True)) == {"x": 2, "y": 0.5, "z": 0}
    counts = pd.DataFrame({"k": [1, 2], "n": [3, 4]})
    assert bf.read_table(counts, successes="k", trials="n", weight="n").weight.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("passage", "q", "differs from an earlier row.*add the column to arm"),
        ("passage", None, "names no cluster"),
        ("traffic", "3", "differs from an earlier row.*one weight"),
        ("traffic", "-1", "is not a weight"),
        ("traffic", None, "is not a weight"),
    ],
)
def test_a_bad_cluster_or_weight_names_its_row(column, cell, message):
    rows = ROWS.copy()
    rows.loc[2, column] = cell
    with pytest.raises(ValueError, match=f"row 2, column '{column}'.*{message}"):
        bf.read_table(rows, **COLUMNS)
