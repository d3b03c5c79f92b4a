"""Results in words, as a DataFrame, and as a page."""

import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from matplotlib.figure import Figure

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from bandit_functionals.core.words import Wording

MARKUP = '<script>alert("$x^$")</script>'


def scores(arm="prompt_id", value="score"):
    rng = np.random.default_rng(0)
    passed = rng.binomial(1, rng.beta(3, 2, 40).repeat(6))
    return pd.DataFrame({arm: np.arange(40).repeat(6), value: passed})


def test_every_functional_of_the_package_has_its_own_words():
    examples = {"Quantile": [0.1], "RangeMean": [0.1, 0.3], "TrimmedMean": [0.1], "CVaR": [0.9]}
    examples |= {"ShareAbove": [0.8], "ShareBelow": [0.8], "PassAtK": [5], "PassAllK": [5]}
    kinds = [getattr(bf, name) for name in bf.__all__]
    kinds = [k for k in kinds if isinstance(k, type) and issubclass(k, bf.Functional)]
    kinds = [k for k in kinds if k not in (bf.Functional, bf.Payoff, bf.Ranks, bf.Extreme)]
    said = {k: Wording().describe(k(*examples.get(k.__name__, ()))) for k in kinds}
    assert len(set(said.values())) == len(kinds)
    assert not [words for kind, words in said.items() if kind.__name__ in words]


def test_a_subclass_does_not_inherit_words_that_may_be_false():
    class ShareBelow(bf.ShareBelow):
        def payoff(self, x):
            return abs(x) < self.threshold

    assert Wording("task").describe(ShareBelow(1)).endswith("(threshold=1) across tasks")


def test_text_and_axes_use_the_columns_names():
    table = bf.read_table(scores(), arm="prompt_id", value="score")
    result = bf.analyze(table).estimate(bf.ShareBelow(0.8))
    assert repr(result).startswith("share of prompts below 0.8 in mean score: ")
    assert "over 40 prompts" in repr(result)
    ax = result.plot(Figure().add_subplot())
    assert ax.get_xlabel() == "mean score of each prompt"
    assert ax.get_title().startswith(result.description)


def test_results_make_a_frame():
    fit = bf.analyze(bf.Table.from_values(np.random.default_rng(0).normal(size=(30, 3))))
    results = fit.estimate([bf.Mean(), bf.Maximum()])
    frame = bf.to_frame({"a": results, "b": results[0]})
    assert frame["group"].tolist() == ["a", "a", "b"]
    assert frame["high"].tolist() == [results[0].high, np.inf, results[0].high]
    assert "group" not in bf.to_frame(results)
    with pytest.raises(TypeError, match="estimate"):
        bf.to_frame([fit])


def test_the_command_writes_a_page_in_which_text_stays_text(tmp_path):
    source, out = tmp_path / "a&b.csv", tmp_path / "out.html"
    scores(MARKUP, f"{MARKUP}!").assign(model=MARKUP, passage=np.arange(240) // 12, w=2).to_csv(
        source, index=False
    )
    line = ["analyze", str(source), "--arm", MARKUP, "--value", f"{MARKUP}!", "--by", "model"]
    line += ["--mean", "--pass-at", "2", "--pass-all", "2", "--spread", "--weight", "w", "--json"]
    done = CliRunner().invoke(main, [*line, "--cluster", "passage", "--report", str(out)])
    assert done.exit_code == 0, done.output
    page, answers = BeautifulSoup(out.read_bytes(), "html.parser"), json.loads(done.stdout)
    assert [each["functional"] for each in answers][1:] == [
        "PassAtK(k=2)",
        "PassAllK(k=2)",
        "Spread()",
    ]
    assert not page.find_all("script") and page.h1.text == "Results from a&b.csv"
    assert [image["src"][:14] for image in page.find_all("img")] == ["data:image/png"] * 4
    for answer, row, section in zip(answers, page.table("tr")[1:], page("section"), strict=True):
        group, question, value, _ = (cell.text for cell in row("td"))
        assert (group, question) == (MARKUP, answer["description"])
        assert float(value) == pytest.approx(answer["value"], abs=1e-3)
        assert "clusters" in section.p.text and "weights" in section.p.text
    refused = CliRunner().invoke(main, [*line, "--report", str(source)])
    assert refused.exit_code == 2 and ".html" in refused.output


def test_a_page_takes_live_results_and_tables(tmp_path):
    pool = bf.Pool(np.linspace(0, 1, 9), lambda rates, rng: rng.random(len(rates)) < rates)
    result = bf.estimate(pool, bf.Mean(), budget=90, rng=0)
    parts = {"live": result, "worst": pd.DataFrame({"arm": [MARKUP * 9]})}
    page = BeautifulSoup(bf.report(parts, tmp_path / "r.html").read_bytes(), "html.parser")
    assert "these arms only" in page.p.text
    assert page("td")[-1].text == MARKUP * 9
