// Keeps the page's Bokeh document in step with the worker's.

/** Makes a change, and tells whether any view asked the root for that method. None gets it. */
function asksFor(root, method, change) {
  let isAsked = false;
  root[method] = () => void (isAsked = true);
  try {
    change();
  } finally {
    delete root[method];
  }
  return isAsked;
}

/**
 * Bokeh would lay out the whole page at each change, and here does so once. It would also rewrite
 * every view's size rules for a new CSS class, though they do not depend on it.
 */
function applyPatch(model, root, { events }) {
  const apply = (isClass) => () =>
    model.apply_json_patch({ events: events.filter((one) => isClass === (one.attr === "css_classes")) });
  let needsRules, hasClasses;
  const needsMeasuring = asksFor(root, "compute_layout", () => {
    needsRules = asksFor(root, "invalidate_layout", apply(false));
    hasClasses = asksFor(root, "invalidate_layout", apply(true));
  });
  if (needsRules) root.invalidate_layout();
  else if (needsMeasuring || hasClasses) root.compute_layout();
}

/**
 * Listens before anything is drawn, so what a component says as it appears is not lost. One patch
 * is with the worker at a time; meanwhile only a property's latest value is kept, and every message.
 */
export function linkDocument(json, element, send) {
  const model = Bokeh.require("document").Document.from_json(JSON.parse(json));
  let waiting = [];
  let isBusy = false;

  function flush() {
    if (isBusy || !waiting.length) return;
    const patch = JSON.stringify(model.create_json_patch(waiting));
    [waiting, isBusy] = [[], true];
    send(patch);
  }

  model.on_change((event) => {
    if (!event.sync) return;
    const isReplaced = (old) => event.attr && old.model === event.model && old.attr === event.attr;
    waiting = [...waiting.filter((old) => !isReplaced(old)), event];
    queueMicrotask(flush);
  }, false);

  const drawn = Bokeh.require("embed/standalone").add_document_standalone(model, element);
  return {
    drawn,
    patch: (text) => drawn.then(({ roots }) => applyPatch(model, roots[0], JSON.parse(text))),
    idle() {
      isBusy = false;
      flush();
    },
  };
}
