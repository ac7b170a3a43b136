// One answer's box. What is typed is a draft, which outlasts a reload, until the store has it.
const PAUSE_MILLISECONDS = 2000;

function drafts(action) {
  try {
    return action(localStorage);
  } catch {
    return null; // Storage is blocked or full. The draft is still in the box.
  }
}

export function render({ model, el }) {
  el.innerHTML = `<label class="answer"><span></span><textarea rows="3"></textarea></label>`;
  const [title, area] = el.firstChild.children;
  title.textContent = model.title;
  title.dataset.number = model.number;
  area.maxLength = model.longest;
  const key = (which = slot) => `adaptation-studio-draft ${which}`;
  // `seen` has the versions that this draft grew from, so the store can tell another tab's apart.
  let slot, shown, draft, timer;

  function send() {
    clearTimeout(timer);
    if (!draft) return;
    model.send_msg({ slot, text: draft.text, seen: [...draft.seen] });
    draft.seen.push(draft.text);
    drafts((store) => store.setItem(key(), JSON.stringify(draft)));
  }

  function show() {
    if (slot !== model.stored.slot) {
      slot = model.stored.slot;
      draft = drafts((store) => JSON.parse(store.getItem(key())));
      send();
    }
    const text = draft?.text ?? model.stored.text;
    if (area.value !== text) area.value = text;
    shown = text;
  }

  area.addEventListener("input", () => {
    draft = { text: area.value, seen: draft?.seen ?? [shown] };
    drafts((store) => store.setItem(key(), JSON.stringify(draft)));
    clearTimeout(timer);
    timer = setTimeout(send, PAUSE_MILLISECONDS);
  });
  area.addEventListener("blur", send);
  document.addEventListener("visibilitychange", send);

  model.on("msg:custom", (kept) => {
    const name = key(kept.slot);
    drafts((store) => JSON.parse(store.getItem(name))?.text === kept.text && store.removeItem(name));
    if (kept.slot !== slot || kept.text !== draft?.text) return;
    draft = null;
    shown = kept.stored;
    if (area.value !== kept.stored) area.value = kept.stored;
  });
  model.on("stored", show);
  show();
}
