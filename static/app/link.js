// Keeps the page's Bokeh document in step with the worker's.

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
    patch: (text) => drawn.then(() => model.apply_json_patch(JSON.parse(text))),
    idle() {
      isBusy = false;
      flush();
    },
  };
}
