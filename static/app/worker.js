// The worker, where the studio's Python runs. Every message is a kind and a text.
import build from "./build.js";
import { DownloadError, fileSystem, firstDownloads } from "./downloads.js";
import { startPython } from "./runtime.js";
import { openStorage } from "./storage.js";
import { startStudio } from "./studio.js";

const post = (kind, text = "") => postMessage({ kind, text });
const fail = (error) =>
  post(error instanceof DownloadError ? "missing" : "crashed", String(error?.message ?? error));
addEventListener("unhandledrejection", (event) => fail(event.reason));

const [interpreter, first, bytes] = firstDownloads((...counts) => post("progress", counts));
const files = first.then((bytes) => fileSystem(bytes, fail));
const opening = new Promise((resolve) => (onmessage = ({ data }) => resolve(data)));
let call;
const storage = openStorage({
  written: () => post("written"),
  changedElsewhere: () => call?.("refresh"),
});

// Pyodide fetches these two by name, and gives no other way to hand them over.
const handed = {
  "pyodide.asm.wasm": async () =>
    new Response(await interpreter, { headers: { "Content-Type": "application/wasm" } }),
  "python_stdlib.zip": async () => new Response(),
};
const realFetch = fetch;
self.fetch = (url, options) => handed[String(url).split("/").pop()]?.() ?? realFetch(url, options);

// It also reports a refusal to compile as a warning only, and would then wait for ever.
const instantiate = WebAssembly.instantiateStreaming;
WebAssembly.instantiateStreaming = (...given) => {
  const instance = instantiate(...given);
  instance.catch(fail);
  return instance;
};

async function start() {
  const indexURL = new URL(".", import.meta.url).href;
  const snapshot = { ...build.fit, bytes };
  const { python } = await startPython({ indexURL, lock: build.lock, files, snapshot });
  const [given, kept, { fetchRest }] = await Promise.all([opening, storage, files]);
  call = startStudio(python, { ...given, ...kept, post, folder: indexURL });
  onmessage = ({ data: { kind, text } }) =>
    kind === "shown" ? fetchRest().then((isHere) => isHere && post("complete")) : call(kind, text);
}

start().catch(fail);
