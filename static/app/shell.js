// Starts the workers, and puts the live page in place of the first paint.
import { keep } from "./downloads.js";
import { handOver } from "./handover.js";
import { installLibraries } from "./libraries.js";
import { linkDocument } from "./link.js";
import { keepForOffline } from "./offline.js";
import { startUnpacker } from "./packs.js";

const NOTEBOOK_KEY = "adaptation-studio-notebook";
// In the order of downloading. Each is in use while the next one comes.
const FROM_SNAPSHOT = ["python.bin", "linked.bin", "memory.bin", "studio.bin"];
const FROM_FILES = ["python.bin", "linked.bin", "imported.bin", "studio.bin"];

const { fail, missing, attempt, course, player, moduleAddress, scripts } = window.studio;
const byId = (id) => document.getElementById(id);
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
const crashed = ({ message }) => fail("crashed", message ?? "A worker was not allowed to start.");

function showProgress(done, total) {
  byId("meter").value = done / total;
  byId("doing").textContent =
    done < total
      ? `Downloading Python: ${megabytes(done)} of ${megabytes(total)} MB`
      : "Starting Python…";
}

const unpacker = startUnpacker(moduleAddress("unpacker.js"), showProgress, crashed);
let libraries;

/** The snapshot only saves time. If a start from it fails in any way, another goes without it. */
async function start(packs) {
  const worker = new Worker(moduleAddress("worker.js"), { type: "module", name: "python" });
  const send = (kind, text) => worker.postMessage({ kind, text });
  const arrivals = packs.map((pack) => [pack, unpacker.get(pack)]);
  let link, isAbandoned, visited;

  function stumble(message) {
    if (link || packs === FROM_FILES) return crashed({ message });
    if (isAbandoned) return;
    isAbandoned = true;
    worker.terminate();
    console.warn(`Python starts without its snapshot. ${message}`);
    start(FROM_FILES).catch(crashed);
  }

  async function show(json) {
    await libraries;
    const linked = linkDocument(json, byId("live"), (patch) => send("patch", patch));
    // The rest of the download waits until the page responds, so that it takes nothing from that.
    new MutationObserver((_, observer) => {
      observer.disconnect();
      send("shown");
    }).observe(document.documentElement, { attributeFilter: ["data-studio"] });
    await linked.drawn;
    return linked;
  }

  function visit(query) {
    send("visit", query);
    return new Promise((resolve) => (visited = resolve));
  }

  const actions = {
    document(json) {
      document.documentElement.dataset.start = packs === FROM_SNAPSHOT ? "snapshot" : "files";
      link = show(json);
      link.then(async () => handOver(await player, opening.link, visit)).catch(crashed);
    },
    patch: async (text) => (await link).patch(text),
    idle: async () => (await link).idle(),
    visited: () => link.then(() => setTimeout(visited)), // Its patch is applied first.
    notebook: (name) => attempt(() => sessionStorage.setItem(NOTEBOOK_KEY, name)),
    async complete(problem) {
      keepForOffline([problem, await keep("scripts.bin", scripts), ...(await unpacker.finish())]);
    },
    missing: ([name, reason]) => missing(name, reason),
    crashed: stumble,
  };
  worker.onmessage = ({ data }) => isAbandoned || actions[data.kind](data.text);
  worker.onerror = ({ message }) => stumble(message);

  // The first paint looks for an earlier visit's notebook, before this visit can make one.
  const [{ bytes, status }] = await Promise.all([course, player]);
  const opening = {
    course: Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""),
    course_status: status,
    link: location.search,
    notebook: attempt(() => sessionStorage.getItem(NOTEBOOK_KEY)) ?? "",
  };
  const relay = unpacker.relay();
  worker.postMessage({ packs, opening, relay }, [relay]);
  for (const [pack, arrival] of arrivals) {
    arrival.then(
      (bytes) => worker.postMessage({ pack, bytes }, [bytes.buffer]),
      ({ message }) =>
        pack === "memory.bin" ? stumble(`${pack}: ${message}`) : missing(pack, message),
    );
  }
}

start(FROM_SNAPSHOT).catch(crashed);
libraries = unpacker
  .get("page.bin")
  .then(installLibraries, ({ message }) => missing("page.bin", message));
