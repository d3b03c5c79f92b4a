// The manual's search, over the index that tools/search.py writes. An exact name comes first, and
// the internals come last. Formulas are never split, in a snippet or on the page that is opened.
(() => {
  const ROOT = new URL(".", document.currentScript.src);
  const FORMULA = /([\ue000-\uf8ff])/;
  const ENDING = "(?:ing|ed|e?s?)(?![\\p{L}\\p{N}_])";
  const MOST = 50;
  const MOST_OF_A_PAGE = 3;

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  const load = (tag, properties) =>
    new Promise((onload, onerror) =>
      document.head.append(make(tag, { ...properties, onload, onerror })),
    );

  let loading;
  function ready() {
    loading ??= Promise.all([
      load("script", { src: new URL("search-index.js", ROOT) }),
      window.katex || load("script", { src: new URL("katex/katex.min.js", ROOT) }),
      window.katex || load("link", { rel: "stylesheet", href: new URL("katex/katex.min.css", ROOT) }),
    ]).catch((error) => {
      loading = undefined;
      throw error;
    });
    return loading;
  }

  const wordsOf = (query) => query.match(/[\p{L}\p{N}_]+(?:[@^]k)?/giu) ?? [];
  const escaped = (word) => word.replace("^", "\\^");

  // A word matches the start of one in the text, whatever its ending. A number or a letter stands alone.
  function pattern(words, between = "|", end = "") {
    const stem = (word) => word.replace(/(?<=....)(ing|ed|es?|(?<!s)s)$/i, "");
    const alone = (word) => `${word}(?![\\p{L}\\p{N}])`;
    const parts = words.map((word) => (/^(\d+|.)$/.test(word) ? alone(word) : escaped(stem(word))));
    return new RegExp(`(?<![\\p{L}\\p{N}])(?:${parts.join(between)})${end}`, "giu");
  }

  // 0 unless the query names this entry. Case tells `plan` from `Plan`, but need not be right.
  function exactness(name, query) {
    if (!name) return 0;
    const lower = query.toLowerCase();
    if (name === query) return 4;
    if (name.toLowerCase() === lower) return 3;
    if (query.includes("_") && name.endsWith(`.${query}`)) return 2; // `by_arm`, but not `value`
    return name === query.split(".")[0] ? 1 : 0; // a member that the class inherits
  }

  // Every word must be there. One counts most in a title or heading, and if it is there whole.
  function relevance(page, entry, terms, phrase) {
    const count = (text, term, most = 1) => Math.min(text.match(term)?.length ?? 0, most);
    const points = (term) =>
      (entry.anchor ? 2 : 14) * count(page.title, term) +
      6 * count(entry.heading, term) +
      count(entry.text, term, 3) +
      0.5 * count(entry.code, term);
    let total = 0;
    for (const { start, whole } of terms) {
      const begun = points(start);
      if (!begun) return 0;
      total += begun / 4 + points(whole);
    }
    if (terms.length > 1) {
      total += 16 * count(entry.heading || page.title, phrase) + 8 * count(entry.text, phrase);
    }
    const isMember = entry.name?.includes(".");
    return page.tier || isMember ? total / 3 : total;
  }

  function search(typed) {
    const query = typed.trim().replace(/^(bf|bandit_functionals)?\.|(?<=^[\w.]+)\(.*$/g, "");
    const words = wordsOf(query);
    if (!words.length) return [];
    const terms = words.map((word) => ({ start: pattern([word]), whole: pattern([word], "", ENDING) }));
    const phrase = pattern(words, "\\w{0,3}[\\W_]+");
    const hits = window.searchIndex
      .flatMap((page) =>
        page.entries.map((entry) => ({
          page,
          entry,
          words,
          exact: exactness(entry.name, query),
          score: relevance(page, entry, terms, phrase),
        })),
      )
      .filter((hit) => hit.exact || hit.score);
    const inner = (hit) => hit.page.tier === 2;
    hits.sort((a, b) => inner(a) - inner(b) || b.exact - a.exact || b.score - a.score);
    const seen = new Map();
    return hits.filter(({ page, exact }) => {
      seen.set(page, (seen.get(page) ?? 0) + 1);
      return exact || seen.get(page) <= MOST_OF_A_PAGE;
    });
  }

  function marked(text, words) {
    const parts = text.split(new RegExp(`(${pattern(words).source}\\p{L}*)`, "iu"));
    return parts.map((part, place) => (place % 2 ? make("mark", {}, part) : part));
  }

  function snippet({ text, formulas }, words, fromStart) {
    const at = fromStart ? 0 : text.search(pattern(words));
    const start = at > 60 ? text.lastIndexOf(" ", at - 50) + 1 : 0;
    const end = text.indexOf(" ", start + 170);
    const cut = (start ? "… " : "") + (end < 0 ? text.slice(start) : `${text.slice(start, end)} …`);
    return cut.split(FORMULA).flatMap((part, place) => {
      if (place % 2 === 0) return marked(part, words);
      const formula = make("span");
      katex.render(formulas[part.charCodeAt(0) - 0xe000], formula, { output: "html", throwOnError: false });
      return formula;
    });
  }

  function result({ page, entry, words, exact }) {
    const href = new URL(page.address, ROOT);
    if (!exact) href.searchParams.set("q", words.join(" "));
    href.hash = entry.anchor;
    const where = [page.part, entry.heading && page.title].filter(Boolean).join(" › ");
    const link = make(
      "a",
      { href },
      make("small", {}, where),
      make("strong", {}, entry.heading || page.title),
      make("span", { className: "snippet" }, ...snippet(entry, words, exact)),
    );
    return make("li", {}, link);
  }

  function searchBox() {
    const input = make("input", { type: "search", placeholder: "A name or a few words", ariaLabel: "Search" });
    input.autocapitalize = "off";
    const [status, list] = [make("p", { role: "status" }), make("ol")];
    const close = make("button", { type: "button", onclick: () => box.close() }, "Close");
    const box = make("dialog", { id: "search", ariaLabel: "Search" }, make("div", {}, input, close), status, list);

    async function show() {
      try {
        await ready();
      } catch {
        status.textContent = "The index could not be loaded. Type to try again.";
        return;
      }
      const hits = search(input.value);
      list.replaceChildren(...hits.slice(0, MOST).map(result));
      list.dataset.query = input.value;
      const found = hits.length > MOST ? `The first ${MOST} of ${hits.length}` : hits.length || "Nothing";
      status.textContent = input.value.trim() && `${found} found`;
    }

    input.oninput = show;
    box.onclick = (event) => (event.target === box || event.target.closest("a")) && box.close();
    box.onkeydown = async (event) => {
      const stops = [input, ...list.querySelectorAll("a")];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) {
        event.preventDefault();
        stops[stops.indexOf(document.activeElement) + step]?.focus();
      } else if (event.key === "Escape") {
        box.close();
      } else if (event.key === "Enter" && event.target === input) {
        event.preventDefault();
        await show();
        list.querySelector("a")?.click();
      }
    };
    document.body.append(box);
    return () => {
      box.showModal();
      input.select();
      show();
    };
  }

  // Mark the words that were searched for, and open any fold of that section that holds them.
  function highlight(words) {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    for (const node of nodes.filter((node) => !node.parentElement.closest(".math, .downloads"))) {
      const parts = marked(node.data, words);
      if (parts.length > 1) node.replaceWith(...parts);
    }
    const section = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    for (const fold of section?.querySelectorAll("details:has(mark)") ?? []) fold.open = true;
  }

  addEventListener("DOMContentLoaded", () => {
    const open = searchBox();
    const button = () => make("button", { type: "button", className: "search-button", onclick: open }, "Search");
    document.querySelector("#quarto-sidebar .sidebar-header").after(button());
    document.querySelector(".quarto-secondary-nav .container-fluid").append(button());
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target.closest("input")) return;
      event.preventDefault();
      open();
    });
    const words = wordsOf(new URLSearchParams(location.search).get("q") ?? "");
    if (words.length) highlight(words);
  });
})();
