// What Quarto's pages lack on a small screen, and for a reader with only a keyboard.
(() => {
  const SCROLLERS = "main table, main pre.text, main .katex-display, main .math.inline";

  // A sidebar section has a label and an arrow, and neither is a real link or button.
  function sidebarByKeyboard() {
    for (const toggle of document.querySelectorAll("#quarto-sidebar [data-bs-toggle=collapse]")) {
      toggle.removeAttribute("role");
      if (toggle.matches(".sidebar-item-toggle")) {
        toggle.ariaHidden = "true";
        continue;
      }
      Object.assign(toggle, { role: "button", tabIndex: 0 });
      toggle.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        toggle.click();
      });
    }
  }

  // The margin, which holds the contents, is not shown on a phone.
  function contentsOnAPhone() {
    const list = document.querySelector("#TOC > ul")?.cloneNode(true);
    if (!list) return;
    for (const element of [list, ...list.querySelectorAll("*")]) {
      for (const name of ["id", "class", "data-scroll-target"]) element.removeAttribute(name);
    }
    const fold = Object.assign(document.createElement("details"), { className: "contents" });
    fold.append(Object.assign(document.createElement("summary"), { textContent: "On this page" }), list);
    document.querySelector("#title-block-header").after(fold);
  }

  // Whatever is wider than the page says so, fades where it goes on, and takes the arrow keys.
  function cue(element) {
    const beyond = element.scrollWidth - element.clientWidth;
    const isWide = beyond > 2;
    const hint = element.nextElementSibling?.matches(".scroll-cue") && element.nextElementSibling;
    element.classList.toggle("scrolls", isWide);
    element.classList.toggle("goes-on", isWide && element.scrollLeft < beyond - 2);
    if (isWide && !hint) {
      const words = { className: "scroll-cue", textContent: "scroll sideways for more →", ariaHidden: "true" };
      element.after(Object.assign(document.createElement("span"), words));
      element.tabIndex = 0;
    } else if (!isWide && hint) {
      hint.remove();
      element.removeAttribute("tabindex");
    }
  }

  // A formula in the text breaks between its pieces, and gets a line of its own if one is too long.
  function isTooLong(formula) {
    const room = formula.parentElement.closest("p, li, td, th, div, main").clientWidth;
    const pieces = [...formula.querySelectorAll(".base")];
    return room > 0 && pieces.some((piece) => piece.offsetWidth > room);
  }

  function cueAll() {
    const formulas = [...document.querySelectorAll("main .math.inline")];
    formulas.map(isTooLong).forEach((isLong, place) => formulas[place].classList.toggle("long", isLong));
    document.querySelectorAll(SCROLLERS).forEach(cue);
  }

  addEventListener("DOMContentLoaded", () => {
    sidebarByKeyboard();
    contentsOnAPhone();
  });
  addEventListener("load", async () => {
    await document.fonts.ready;
    cueAll();
    addEventListener("resize", cueAll);
    document.fonts.addEventListener("loadingdone", cueAll);
    document.addEventListener("toggle", cueAll, true);
    document.addEventListener("scroll", ({ target }) => target.matches?.(SCROLLERS) && cue(target), true);
    document.documentElement.dataset.cued = "";
  });
})();
