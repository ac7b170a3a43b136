// Starts the worker, and puts the live page in place of the first paint.
import { linkDocument } from "./link.js";

const NOTEBOOK_KEY = "adaptation-studio-notebook";
const { fail, attempt, course, scripts } = window.studio;
const byId = (id) => document.getElementById(id);
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

function load(src) {
  return new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { src, async: false });
    script.onload = resolve;
    script.onerror = () => fail("missing", src);
    document.head.append(script);
  });
}

/** The service worker keeps a copy, where the browser allows one. The page works without. */
async function keepForOffline() {
  const options = { updateViaCache: "none" };
  const registration = await navigator.serviceWorker.register("service-worker.js", options);
  if (!registration.installing) await registration.update().catch(() => {});
  const keeper = registration.installing ?? registration.waiting ?? registration.active;
  while (keeper.state !== "activated") await new Promise((next) => (keeper.onstatechange = next));
  document.documentElement.dataset.offline = "ready";
}

function start() {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  const send = (kind, text) => worker.postMessage({ kind, text });
  const libraries = Promise.all(scripts.map(load));
  let link, persistence;

  async function show(json) {
    await libraries;
    const linked = linkDocument(json, byId("live"), (patch) => send("patch", patch));
    await linked.drawn;
    byId("first-paint").remove();
    byId("live").removeAttribute("class");
    return linked;
  }

  // The rest of the download waits until the page responds, so that it takes nothing from that.
  new MutationObserver((_, observer) => {
    observer.disconnect();
    send("shown");
  }).observe(document.documentElement, { attributeFilter: ["data-studio"] });

  const actions = {
    progress([done, total]) {
      byId("meter").value = done / total;
      byId("doing").textContent =
        done < total
          ? `Downloading Python: ${megabytes(done)} of ${megabytes(total)} MB`
          : "Starting Python…";
    },
    document(json) {
      link = show(json);
      link.catch((error) => fail("crashed", error.message));
    },
    patch: async (text) => (await link).patch(text),
    idle: async () => (await link).idle(),
    notebook: (name) => attempt(() => sessionStorage.setItem(NOTEBOOK_KEY, name)),
    written: () => (persistence ??= navigator.storage?.persist?.().catch(() => false)),
    complete: () => keepForOffline().catch(() => {}),
    missing: (detail) => fail("missing", detail),
    crashed: (detail) => fail("crashed", detail),
  };
  worker.onmessage = ({ data }) => actions[data.kind](data.text);
  worker.onerror = ({ message }) => fail(message ? "crashed" : "missing", message ?? "worker.js");

  course.then(({ bytes, status }) =>
    worker.postMessage({
      course: Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""),
      course_status: status,
      link: location.search,
      notebook: attempt(() => sessionStorage.getItem(NOTEBOOK_KEY)) ?? "",
    }),
  );
}

try {
  start();
} catch (error) {
  fail("crashed", error.message);
}
