"""The built site, in a real browser. `make browser` runs these, after `make docs`."""

import functools
import inspect
import io
import json
import os
import shutil
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import bandit_functionals as bf
from bandit_functionals.cli.main import main
from tools.layout import settings
from tools.search import API, TIERS, pages

ROOT = Path(__file__).parents[1]
SITE = ROOT / "docs" / "_site"
PAGES = dict(pages(settings()["website"]["sidebar"]["contents"]))
BROWSERS = ["chromium", "chromium-browser", "google-chrome", "chrome"]
PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}

# What reaches past the edge of the text, unless it is in a box that scrolls and says so.
CUT_OFF = """() => {
  const main = document.querySelector("main"), edge = main.getBoundingClientRect().right + 3;
  const cut = document.documentElement.scrollWidth > innerWidth ? ["the whole page"] : [];
  (function visit(element) {
    if (element.matches(".katex-mathml, .anchorjs-link, svg") || !element.checkVisibility()) return;
    const style = getComputedStyle(element), name = element.outerHTML.slice(0, 200);
    if (element.getBoundingClientRect().right > edge) return cut.push(name);
    if (style.overflowX === "visible" || element.scrollWidth <= element.clientWidth + 2) {
      return [...element.children].forEach(visit);
    }
    if (element.closest(".katex")) return; // it draws a root's bar by clipping a longer one
    const cue = element.nextElementSibling;
    const says = cue?.matches(".scroll-cue") && cue.checkVisibility() && style.maskImage !== "none";
    if (!(says && style.overflowX === "auto" && element.tabIndex === 0)) cut.push(name);
  })(main);
  return cut;
}"""
FORMULAS = """() => [...document.querySelectorAll("main .math")].map(
  (formula) => formula.querySelector("annotation")?.textContent ?? null)"""
RESULTS = """() => [...document.querySelectorAll("#search li a")].map((link) => ({
  page: link.pathname.slice(1), anchor: link.hash.slice(1), text: link.innerText,
  heading: link.querySelector("strong").innerText}))"""
SETTLED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def address():
    assert SITE.is_dir(), "build the site first: make docs"
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session")
def tab(address):
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, "install Chromium or Chrome, or set CHROMIUM to its program"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser.new_page(base_url=address, reduced_motion="reduce")
        browser.close()


@pytest.fixture
def visit(tab, address):
    """Opens a page. The test fails if a script does, or a file is missing or from elsewhere."""
    faults = []

    def check(response):
        is_ours = response.url.startswith((address, "file:"))
        if (response.status >= 400 or not is_ours) and "favicon" not in response.url:
            faults.append(response.url)

    def open_page(path, size=LAPTOP):
        tab.set_viewport_size(size)
        tab.goto(path)
        tab.wait_for_selector("html[data-cued]")
        return tab

    listeners = {
        "pageerror": lambda error: faults.append(error.message),
        "response": check,
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def search(page, query):
    if not page.locator("#search").is_visible():
        page.locator(".search-button:visible").click()
    page.locator("#search input").fill(query)
    page.wait_for_function(
        "q => document.querySelector('#search ol').dataset.query === q", arg=query
    )
    return page.evaluate(RESULTS)


@pytest.mark.parametrize("path", PAGES)
def test_a_page_is_whole_on_a_phone_and_a_laptop(visit, path):
    page = visit(path, PHONE)
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    for size in PHONE, LAPTOP:
        page.set_viewport_size(size)
        page.evaluate(SETTLED)
        page.evaluate("document.fonts.ready.then(() => {})")
        page.evaluate(SETTLED)
        assert page.evaluate(CUT_OFF) == [], size
    assert None not in page.evaluate(FORMULAS)
    alts = page.evaluate("[...document.images].map((image) => image.naturalWidth ? image.alt : '')")
    assert all(len(alt.split()) >= 3 and "\\" not in alt for alt in alts), alts


def test_the_check_sees_a_formula_cut_off_without_its_cue(visit):
    page = visit("theory/04_elimination.html", PHONE)
    page.evaluate("document.querySelector('.katex-display + .scroll-cue').remove()")
    assert len(page.evaluate(CUT_OFF)) == 1


@pytest.mark.parametrize(
    ("query", "path"), [("KL", "theory/06_le_cam.html"), ("eps", "theory/12_trimmed_mean.html")]
)
def test_formulas_survive_a_search_link(visit, query, path):
    whole = visit(path).evaluate(FORMULAS)
    assert any(query in formula for formula in whole)
    page = visit("index.html")
    search(page, f"{query} {'lower bounds' if query == 'KL' else 'trimmed mean median'}")
    page.locator(f"#search a[href*='{path}?q={query}']").first.click()
    page.wait_for_url(f"**/{path}?*")
    page.wait_for_selector("html[data-cued]")
    assert page.evaluate(FORMULAS) == whole
    assert page.locator("main mark").count() and not page.locator(".math mark").count()


def test_snippets_show_formulas_and_no_latex(visit):
    page, formulas = visit("index.html"), 0
    for query in "KL", "eps", "Wasserstein", "Lemma 1", "variance", "hinge":
        found = search(page, query)
        assert found and not [each for each in found if {"\\", "$"} & set(each["text"])]
        assert not page.locator("#search .katex-error").count()
        formulas += page.locator("#search .katex").count()
    assert formulas > 20


def test_every_public_name_finds_its_own_entry_first(visit):
    page = visit(API)
    headings = page.locator("main h3").all_inner_texts()
    members = page.evaluate("[...document.querySelectorAll('main a[id]')].map((a) => a.id)")
    calls = [f"Study.{name}" for name, _ in inspect.getmembers(bf.Study, inspect.isroutine)]
    assert {*bf.__all__} <= {*headings} and {c for c in calls if "._" not in c} <= {*members}
    spelt = {"bf.analyze()": "analyze", "study.tell": "Study.tell", "Quantile.of": "Quantile"}
    for query, name in ({name: name for name in headings + members} | spelt).items():
        first = search(page, query)[0]
        assert (first["page"], first["heading"]) == (API, name)
    search(page, "Study.tell")
    page.keyboard.press("Enter")
    expect(page.locator("li:has(:target)")).to_contain_text("Study.tell(")
    expect(page.locator("li:has(:target)")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("LLM", "guide/12_llm_evaluation.html#"),
        ("value at risk", "guide/11_value_at_risk.html#"),
        ("install", "index.html#install"),
        ("study tell", "guide/23_command_line.html#bandit-functionals-study-tell"),
        ("lump", "guide/26_glossary.html#lump"),
        ("Theorem 2", "theory/04_elimination.html#theorem-2"),
    ],
)
def test_a_newcomers_words_find_their_page(visit, query, place):
    first = search(visit("theory/01_model.html", PHONE), query)[0]
    assert f"{first['page']}#{first['anchor']}" == place


@pytest.mark.parametrize("query", ["checkpoint", "tilting", "parquet", "raters"])
def test_internals_come_last(visit, query):
    inner = [TIERS.get(PAGES[each["page"]]) == 2 for each in search(visit("index.html"), query)]
    assert any(inner) and inner == sorted(inner)


def test_search_works_from_disk_and_says_when_it_finds_nothing(visit):
    page = visit((SITE / "guide/10_first_steps.html").as_uri())
    assert search(page, "read_table")[0]["heading"] == "read_table"
    for query in "zzzqqq", "<b>(zzzqqq[", "\\":
        assert search(page, query) == []
        expect(page.locator("#search [role=status]")).to_have_text("Nothing found")


def test_the_options_of_every_study_command_are_listed(visit):
    page = visit("guide/23_command_line.html")
    shared = page.locator("#what-to-estimate").inner_text()
    for name, command in main.commands["study"].commands.items():
        listed = shared + page.locator(f"#bandit-functionals-study-{name}").inner_text()
        options = [each for param in command.params for each in param.opts if each[:2] == "--"]
        assert not [each for each in options if each not in listed]


def test_the_api_has_contents_on_a_phone(visit):
    page = visit(API, PHONE)
    page.locator("details.contents summary").click()
    page.locator("details.contents").get_by_text("read_table", exact=True).click()
    expect(page.locator("#read_table h3")).to_be_in_viewport()


def test_the_sidebar_opens_by_keyboard(visit):
    page = visit("index.html")
    sidebar = page.locator("#quarto-sidebar")
    expect(sidebar.get_by_text("Glossary")).to_be_visible()
    assert sidebar.locator("a[href]:visible").count() < 25
    for key, section, inside in ("Enter", "Theory", "Appendices"), ("Space", "Internals", "Core"):
        expect(sidebar.get_by_text(inside, exact=True)).to_be_hidden()
        stops = (page.keyboard.press("Tab") or focused(page) for _ in range(60))
        assert section in stops
        page.keyboard.press(key)
        expect(sidebar.get_by_text(inside, exact=True)).to_be_visible()


def focused(page):
    return page.evaluate("document.activeElement.innerText.trim()")


def fetch(page, words):
    link = page.locator("main a[download]", has_text=words)
    return page.request.get(link.evaluate("(link) => link.href")).body()


def test_the_site_carries_the_wheel_the_source_and_the_notebooks(visit):
    page, module = visit("index.html"), "bandit_functionals/estimation.py"
    assert (
        zipfile.ZipFile(io.BytesIO(fetch(page, "wheel"))).read(module)
        == (ROOT / module).read_bytes()
    )
    with tarfile.open(fileobj=io.BytesIO(fetch(page, "source"))) as source:
        names = {name.partition("/")[2] for name in source.getnames()}
    assert {module, "Makefile", "nbs/index.ipynb"} <= names
    assert not [name for name in names if name.startswith((".venv", ".tools", "docs/_site"))]
    page = visit("theory/01_model.html")
    notebook = json.loads((ROOT / "nbs/theory/01_model.ipynb").read_bytes())
    assert json.loads(fetch(page, "notebook")) == notebook
    assert b"import numpy as np" in fetch(page, "script")
