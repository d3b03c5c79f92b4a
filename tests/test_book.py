"""The book's numbering and links hold together, and its checks catch broken results."""

import json
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest

NBS = Path(__file__).parents[1] / "nbs"
PAGES = sorted((NBS / "theory").glob("*.ipynb"))
ANCHOR = re.compile(r'<a id="(.+?)"></a>')
PRINTED = [
    *(f"{kind} {i}" for kind in ("Assumption", "Proposition", "Theorem") for i in range(1, 5)),
    *(f"Lemma {i}" for i in (*range(1, 8), 19, 20, 21, 22)),
    *(f"Corollary {i}" for i in (2.1, 2.2, 2.3, 2.4, 3.1)),
    *(f"Lemma P{i}" for i in (5, 7, 8, 9, 10, 19, 20)),
    *("Definition 1", "Algorithm 1", "Table 1"),
]


def cells(path: Path) -> list[tuple[str, str]]:
    return [(c["cell_type"], "".join(c["source"])) for c in json.loads(path.read_bytes())["cells"]]


def prose(path: Path) -> str:
    return "\n\n".join(text for kind, text in cells(path) if kind == "markdown")


def slug(name: str) -> str:
    return re.sub(r"[ .]", "-", name.lower())


def chapters() -> dict[str, list[Path]]:
    """The pages of each numbered chapter and appendix."""
    found = defaultdict(list)
    for page in PAGES:
        if number := re.match(r"# (\d+|[A-Z])\.", prose(page)):
            found[number[1]].append(page)
    return found


def test_the_contents_link_each_result_to_its_own_anchor() -> None:
    links = re.findall(r"\[([^\]]+)\]\((\w+\.ipynb)#([\w-]+)\)", prose(PAGES[0]))
    anchors = [(page.name, name) for page in PAGES for name in ANCHOR.findall(prose(page))]
    assert len({name for _, name in anchors}) == len(anchors)
    assert set(anchors) == {(page, name) for _, page, name in links}
    assert all(name.endswith(slug(text)) for text, _, name in links)
    assert set(PRINTED) <= {text for text, _, _ in links}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page: Path) -> None:
    for target, anchor in re.findall(r"\]\(([\w./]+\.ipynb)?(?:#([\w-]+))?\)", prose(page)):
        text = prose(page.parent / (target or page.name))
        headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
        places = [slug(re.sub(r"[^\w -]", "", heading)) for heading in headings]
        assert not anchor or anchor in places + ANCHOR.findall(text), f"{target}#{anchor}"


@pytest.mark.parametrize(("number", "pages"), chapters().items())
def test_a_chapter_is_numbered_captioned_and_has_exercises(number: str, pages: list[Path]) -> None:
    text = "\n\n".join(map(prose, pages))
    for pattern in (r"\\tag\{(.+?)\}", r"\*\*Figure (\S+)\.\*\*", r"\*\*Exercise (\S+)\.\*\*"):
        labels = re.findall(pattern, text)
        assert labels == [f"{number}.{i + 1}" for i in range(len(labels))]
    assert number.isalpha() or 3 <= text.count("**Exercise") <= 5
    for page in pages:
        for (_, first), (kind, second) in pairwise([*cells(page), ("", "")]):
            assert ("plt.subplots" in first) == second.startswith("**Figure")
            if "**Exercise" in first:
                assert first.endswith("</details>") and kind == "code"
                assert re.search("assert|test_", second)


# The notebook, the text replaced, its replacement, and part of the check that must then fail.
MUTATIONS = {
    "Proposition 2, no reach": (
        "policies/02",
        "8 * (sigma / radius) ** 2 * math.log(32 / (c1 * eps))",
        "0",
        "heaped =",
    ),
    "Proposition 3, few pulls": ("policies/02", "n, 4 * (noise", "n, 2 * (noise", "(60, 2837)"),
    "Proposition 4, few pulls": ("policies/02", "smooth = 8 *", "smooth = 0.8 *", "0 < bias"),
    "elimination, loose choice": ("policies/05", "nu = eps / 8", "nu = 8 * eps", "swapped ="),
    "elimination, hasty drops": ("policies/05", "<= 2 * room", "<= 0.7 * room", "room=0.5"),
    "Proposition 5": ("theory/01", "r) / (2 * m)", "r) / (4 * m)", "the density jumps"),
    "Theorem 2, hasty drops": ("theory/04", "cut) <= 2 * drift", "cut) <= 1.5 * drift", "def safe"),
    "Theorem 2, slow drops": ("theory/04", "cut) <= 2 * drift", "cut) <= 9 * drift", "behind ="),
    "Theorem 2, small bill": ("theory/04", "1, 256 * big_log", "1, 8 * big_log", "crowded, made"),
    "Le Cam": ("theory/06", "return (2 * confidence - 1)", "return (2 * confidence)", "the puzzle"),
    "Lemma 1": ("theory/06", "return m / 2 *", "return m / 3 *", "cannot be improved"),
    "Lemma 2": ("theory/06", "cap = wasserstein_inf", "cap = wasserstein_2", "per_pull ="),
    "Lemma 3": ("theory/07", "self.squeeze * (self.b - x)", "2 * (self.b - x)", "ratio.min()"),
    "Lemma 21": ("theory/08", "least=0) + 1", "least=0) + 3", "def check_lemma_21"),
    "Lemma 20": ("theory/08", "noise) ** (2 * k + 2)", "noise) ** (2 * k + 6)", "traces = {}"),
    "Lemma 5": ("theory/09", "width, mass / width)", "width, mass / width / 9)", "reference ="),
    "Lemma 4": ("theory/09", "x, s)) ** 2", "x, s))", "one_test"),
    "Theorem 11.1, short ladder": (
        "theory/11",
        "top = max(1, math.ceil(2 * math.log2(3.2 * steepness / margin)))",
        "top = 3",
        "def chance_of_change",
    ),
    "Theorem 11.1, few arms": ("theory/11", "maximum(best,", "maximum(best / 10,", "heaped ="),
    "Theorem 11.1, hasty stops": (
        "theory/11",
        "-float(ndtri(margin / (8 * top)))",
        "1",
        "heaped =",
    ),
    "Theorem 11.1, no radius": ("theory/11", "max(c3, 1 / (radius - self.span))", "c3", "heaped ="),
    "Theorem 12.1": ("theory/12", "2 * bias[1:] -", "1.9 * bias[1:] -", "cornered ="),
    "Theorem 13.1, short ladder": (
        "theory/13",
        "top = max(1, math.ceil(2 * math.log2(4 * self.sigma / allowed)))",
        "top = 4",
        "squared_scale",
    ),
    "Theorem 13.1, few arms": ("theory/13", "precision = 2 *", "precision = 1 *", "squared_scale"),
    "Theorem 14.1, short ladder": ("theory/14", "while c2 *", "while top < 3 and c2 *", "bills ="),
    "Theorem 14.1, few arms": (
        "theory/14",
        "margin, log_term)",
        "margin, log_term / 9)",
        "bills =",
    ),
    "Theorem 15.1": ("theory/15", "expm1((6 * r) ** 2)", "expm1((6 * r) ** 3)", "histories ="),
    "Theorem 16.1": ("theory/16", "x / (x**2 + mu)", "x / (x**2 + mu) ** 0.6", "0.24 <"),
    "Theorem 17.1, short ladder": (
        "theory/17",
        "log2(2 * steepness / (0.5 * eps))",
        "log2(8)",
        "rough",
    ),
    "Theorem 17.1, few arms": ("theory/17", "eps) ** 2 / 8", "eps) ** 2 / 4", "rough"),
    "Theorem 17.1, variance": ("theory/17", "steepness * s**3", "steepness * s**4", "d2 ="),
    "Theorem 18.1, bias": ("theory/18", "return s ** (1 + p)", "return s**2", "def cusp_bias"),
    "Theorem 18.1, pair": (
        "theory/18",
        "** (1 / (1 + p))",
        "** (1 / (0.9 + p * 0.9))",
        "rises, runs",
    ),
    "Lemma P5": ("theory/34", "shown.invent(arm, coin)", "coin(Fraction(1, 2))", "stand_in ="),
    "Lemma P9": ("theory/35", "floor((1 - eps) * budget)", "floor(budget)", "def with_dummies"),
    "Theorem 21.1, overspends": ("theory/38", "while left and", "while", "found, ideal"),
    "Theorem 21.1, no mixing": ("theory/38", "if coin(Fraction(chance))", "if False", "ideal"),
    "Theorem 22.1, low bar": ("theory/25", "toll, np.log(40)", "toll, np.log(30)", "exact chance"),
    "Theorem 22.1, unchecked": (
        "theory/25",
        "overshoot(rule, [cap], spoiled, 1e-4)",
        "1",
        "fair again",
    ),
}


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_broken_result_fails_its_check(name: str) -> None:
    page, old, new, check = MUTATIONS[name]
    (path,) = NBS.glob(f"{page}_*.ipynb")
    code = [text for kind, text in cells(path) if kind == "code" and "plt.subplots" not in text]
    assert sum(text.count(old) for text in code) == 1
    last = next(
        i for i, text in enumerate(code) if check in text and re.search("assert|test_", text)
    )
    *before, checking = (text.replace(old, new) for text in code[: last + 1])
    names = {"__name__": __name__}
    exec("\n".join(before), names)
    with pytest.raises(AssertionError):
        exec(checking, names)
