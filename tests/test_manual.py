"""The tools that turn notebooks into pages, and the check of their links."""

import base64
import io
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from PIL import Image

from tools.copying import installs_of, script_of
from tools.figures import describe
from tools.layout import placed, settings, write
from tools.links import dead_in_markdown, dead_in_site
from tools.markdown import place, protect_maths
from tools.pages import Page, page_of, shown
from tools.scripts import fault
from tools.search import entries_of


def test_the_sidebar_has_every_notebook_once(monkeypatch):
    settings()
    monkeypatch.setattr("tools.layout.notebooks", lambda: [Path("guide/99_stray.ipynb")])
    with pytest.raises(Exception, match="99_stray"):
        settings()


def test_links_follow_a_page_to_its_place():
    text = "[a](guide/x.ipynb#part) [b](../LICENSE) ![c](index_1.png) `f[0](x)` $[0,1](y)$"
    files = placed(Page(Path("nbs/index.ipynb"), text, {"index_1.png": b"png"}), place)
    assert files == {
        Path("README.md"): b"[a](docs/guide/x.md#part) [b](LICENSE) "
        b"![c](docs/figures/index_1.png) `f[0](x)` $[0,1](y)$",
        Path("docs/figures/index_1.png"): b"png",
    }


@pytest.mark.parametrize(
    ("written", "protected"),
    [
        ("$x_i$ and $a\\,b$", "$x_i$ and $`a\\,b`$"),
        ("> $$a\n> b$$\n", "> ```math\n> a\n> b\n> ```\n"),
        ("$$a \\tag{1.2}$$\n", "```math\na \\qquad (1.2)\n```\n"),
        ("$5 * 2 or $6, `$a*b$`", "$5 * 2 or $6, `$a*b$`"),
    ],
)
def test_maths_is_kept_from_markdown(written, protected):
    assert protect_maths(written) == protected


def test_a_frame_keeps_every_heading_and_its_text():
    columns = pd.MultiIndex.from_product([["error"], ["ours", "naive"]])
    frame = pd.DataFrame([[1, 2]], pd.Index(["<b>|*"], name="case"), columns)
    output = {"output_type": "execute_result", "data": {"text/html": frame.to_html()}}
    heading, _, row = shown(output, Page(Path("page"))).splitlines()
    assert heading == "| case | error, ours | error, naive |"
    assert row == r"| \<b>\|\* | 1 | 2 |"


@pytest.fixture
def page(monkeypatch):
    """Makes the page of some cells: a text is Markdown, and a tuple is code and its outputs."""

    def make(name, *cells, folded_code=False):
        made = [
            SimpleNamespace(cell_type="markdown", source=cell)
            if isinstance(cell, str)
            else SimpleNamespace(cell_type="code", source=cell[0])
            for cell in cells
        ]
        outputs = [list(cell[1:]) for cell in cells if isinstance(cell, tuple)]
        monkeypatch.setattr("tools.pages.read_nb", lambda _: SimpleNamespace(cells=made))
        monkeypatch.setattr("tools.pages.outputs", lambda _: outputs)
        return page_of(Path(name), folded_code).text

    return make


def picture(figure):
    png = io.BytesIO()
    Image.new("RGB", (1, 1)).save(png, "png")
    data = {"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": describe(figure)}
    return {"output_type": "display_data", "data": data}


def value(kind, text):
    return {"output_type": "execute_result", "data": {kind: text}}


def test_a_solution_folds_its_code_and_a_caption_describes_its_figure(page):
    caption = r"**Figure 4.2.** The [bill](b.ipynb) in $\varepsilon$ on $[0, 1]$."
    drawn = ("#| echo: false\ndraw", picture(Figure()))
    text = page("a.ipynb", "<details>\n\nWhy.\n\n</details>", ("inside",), drawn, caption)
    assert text.split("\n\n") == [
        "<details>",
        "Why.",
        "```python\ninside\n```",
        "</details>",
        "![Figure 4.2. The bill in epsilon on (0, 1).](a_1.png)",
        f"{caption}\n",
    ]


def test_a_figure_is_described_by_its_cell_or_its_labels_or_is_refused(page):
    figure = Figure()
    ax = figure.subplots()
    with pytest.raises(Exception, match="fig-alt"):
        page("a.ipynb", ("draw", picture(figure)))
    ax.plot([1], label="ours")
    ax.set(xlabel="pulls", ylabel="error")
    ax.legend()
    assert "![Error against pulls, showing ours.]" in page("a.ipynb", ("draw", picture(figure)))
    described = "#| fig-alt: It falls\n#| fig-alt: fast.\ndraw"
    assert "![It falls fast.]" in page("a.ipynb", (described, picture(figure)))


@pytest.mark.parametrize(
    ("rows", "directive", "summary"),
    [(12, "", None), (13, "", "Table of 13 rows"), (13, "#| fold: All of it\n", "All of it")],
)
def test_long_tables_are_folded_once(page, rows, directive, summary):
    table = value("text/html", pd.DataFrame({"x": range(1, rows + 1)}).to_html())
    text = page("a.ipynb", (f"#| echo: false\n{directive}frame", table))
    assert re.findall("<summary>(.*)</summary>", text) == [summary] * bool(summary)
    more = value("text/markdown", "| a |\n|---|\n" + "\nWords.\n" * 20)
    assert "<details>" not in page("a.ipynb", ("text", more))


def test_a_chapter_shows_what_its_code_needs(page):
    cells = [
        "# Title",
        ("#| default_exp theory.x",),
        ("#| export\nimport math\nLIMIT = 2\ndef helper(): return math.pi",),
        ("#| hide\nimport os\nimport numpy as np\nfrom fastcore.test import test_eq, test_ne",),
        ("test_eq(helper(), LIMIT)\nnp.array(\n    ['é'])  # why", value("text/plain", "array")),
    ]
    text = page("theory/x.ipynb", *cells)
    assert installs_of(text) == ("fastcore",)
    assert script_of(text) == (
        "import numpy as np\nfrom fastcore.test import test_eq\n\n"
        "from bandit_functionals.theory.x import LIMIT, helper\n\n\n"
        "test_eq(helper(), LIMIT)\nprint(np.array(\n    ['é']))  # why\n"
    )
    with_folds = script_of(page("theory/x.ipynb", *cells, folded_code=True))
    assert with_folds.startswith("import numpy as np") and "theory.x" not in with_folds


def test_a_script_fails_if_it_leans_on_a_hidden_cell_or_prints_nothing(page):
    def run(*cells):
        return fault(page("guide/10_x.ipynb", *cells), Path(sys.executable))

    assert run(("#| hide\nimport math",), ("math.pi", value("text/plain", "3.14"))) == ""
    assert "NameError" in run(("#| hide\nshell = print",), ("shell(1)",))
    assert "NameError" in run("```python\nTask(dataset)\n```")
    assert "prints none" in run(("x = 1", {"output_type": "stream", "text": "1"}))


def test_the_index_keeps_formulas_whole_and_names_results():
    html = r"""<main><section id="s" class="level2"><h2>Bounds</h2>
    <p><a id="lemma-1"></a><strong>Lemma 1.</strong> If <span class="math inline">\mathrm{KL}</span>
    is <em>small</em>, <span class="math display">\frac12</span></p><pre>x = gauss(1)</pre>
    <section id="t" class="level3"><h3>Proof</h3><p>Later.</p></section></section></main>"""
    _, section, _, lemma = entries_of(BeautifulSoup(html, "html.parser").main, is_api=False)
    assert section["text"] == "Lemma 1. If \ue000 is small, …"
    assert (section["formulas"], section["code"]) == ([r"\mathrm{KL}"], "KL gauss")
    assert (lemma["name"], lemma["anchor"]) == ("Lemma 1", "lemma-1")


def test_dead_links_are_found(tmp_path):
    files = {
        "README.md": "[good](docs/a.md) [bad](docs/b.md)",
        "docs/a.md": "[good](../README.md)",
        "site/index.html": '<a href="a.html#yes"></a><a href="a.html#no"></a><img src="x.png">',
        "site/a.html": '<p id="yes"><a href="./"></a><a href="../README.md"></a></p>',
    }
    write({Path(name): text.encode() for name, text in files.items()}, tmp_path)
    assert list(dead_in_markdown(tmp_path)) == ["README.md: docs/b.md"]
    assert list(dead_in_site(tmp_path / "site")) == [
        "a.html: ../README.md",
        "index.html: a.html#no",
        "index.html: x.png",
    ]


def test_a_table_without_rows_keeps_its_headings():
    html = pd.DataFrame(columns=["arms", "coverage"]).to_html()
    output = {"output_type": "execute_result", "data": {"text/html": html}}
    assert shown(output, Page(Path("page"))) == "| arms | coverage |\n| --: | --: |"
