// Markup from Python. A click on an element with data-action goes back as a message.
const HEADER_PIXELS = 56;
const LAYOUT_MILLISECONDS = 300;
const LONGEST_PRESS_MILLISECONDS = 5000;

function bringUp(top) {
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  scrollBy({ top: top - HEADER_PIXELS, behavior: still ? "auto" : "smooth" });
}

export function render({ model, el }) {
  const root = el.getRootNode();
  const keyOf = (node) => node?.dataset?.key ?? node?.getAttribute?.("aria-label");
  const scrolled = new Map(); // Noted as it happens: asking at each redraw would force a layout.
  let waiting;

  function show() {
    const focused = keyOf(root.activeElement);
    const hadFocus = el.contains(root.activeElement);
    el.innerHTML = model.text;
    root.host.toggleAttribute("data-empty", model.text === "" && !model.live);
    for (const node of el.querySelectorAll("[aria-label]")) {
      if (scrolled.has(keyOf(node))) node.scrollTo(...scrolled.get(keyOf(node)));
    }
    if (hadFocus) {
      const stops = [...el.querySelectorAll("button:enabled, [tabindex]")];
      const next = el.querySelector("[data-lands]") ?? stops[0];
      (stops.find((node) => keyOf(node) === focused) ?? next)?.focus({ preventScroll: true });
    }
  }

  /** A button that is replaced while it is pressed loses the click, so new markup waits. */
  function showOnRelease(deadline = performance.now() + LONGEST_PRESS_MILLISECONDS) {
    clearTimeout(waiting);
    if (el.querySelector("button:active") && performance.now() < deadline) {
      waiting = setTimeout(showOnRelease, 30, deadline);
    } else show();
  }

  el.addEventListener("click", (event) => {
    if (event.target.closest("[data-scrolls-past]")) bringUp(el.getBoundingClientRect().bottom);
    if (event.target.closest("[data-returns]")) {
      bringUp(el.getBoundingClientRect().top);
      el.querySelector("[tabindex]").focus({ preventScroll: true });
    }
    const source = event.target.closest("[data-action]");
    if (source) model.send_msg({ action: source.dataset.action, value: source.dataset.value });
  });
  el.addEventListener("keydown", (event) => {
    const tabs = [...el.querySelectorAll("[role=tab]")];
    const at = tabs.indexOf(event.target);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    const tab = tabs.at(to % tabs.length);
    tab.focus();
    tab.click();
  });
  const noteScroll = ({ target }) => scrolled.set(keyOf(target), [target.scrollLeft, target.scrollTop]);
  el.addEventListener("scroll", noteScroll, true);
  model.on("text", () => showOnRelease());
  function reveal() {
    const { top } = el.getBoundingClientRect();
    if (top < HEADER_PIXELS || top > innerHeight * 0.6) bringUp(top);
  }

  model.on("reveals", reveal);
  if (model.reveals) setTimeout(reveal, LAYOUT_MILLISECONDS);
  model.on("focuses", () => {
    let active = document.activeElement;
    while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
    if (active?.matches("input, textarea, select")) return; // The user has gone on to something else.
    el.querySelector("[aria-pressed=true], [tabindex]")?.focus({ preventScroll: true });
  });
  if (model.css_classes.includes("guide")) {
    const mark = (entries) => root.host.toggleAttribute("data-away", !entries.at(-1).isIntersecting);
    new IntersectionObserver(mark, { rootMargin: `-${HEADER_PIXELS}px 0px 100% 0px` }).observe(root.host);
  }
  if (model.live) el.setAttribute("aria-live", "polite");
  show();
}
