// Putting the live page in place of the first paint, with the same view and the same focus.

function* everyElement(root) {
  for (const node of root.querySelectorAll("*")) {
    yield node;
    if (node.shadowRoot) yield* everyElement(node.shadowRoot);
  }
}

/** `opened` is the query that Python started with. `visit` promises that it has followed another. */
export async function handOver(player, opened, visit) {
  // The reader can go on clicking while Python catches up.
  for (let shown = opened; player;) {
    await player.rest();
    if (shown === player.query()) break;
    await visit((shown = player.query()));
  }
  const [firstPaint, live] = ["first-paint", "live"].map((id) => document.getElementById(id));
  const focused = firstPaint.contains(document.activeElement) && document.activeElement;
  live.removeAttribute("class");
  live.inert = false;
  firstPaint.remove();
  if (!focused) return;
  const keyOf = (node) => node.dataset.key ?? node.id;
  const twin = [...everyElement(live)].find((node) => keyOf(node) === keyOf(focused));
  twin?.focus({ preventScroll: true });
}
