// The worker, where the studio's Python runs. Every message is a kind and a text, except that the
// first says how to start, and those with a `pack` bring its bytes.
import build from "./build.js";
import { createFileSystem } from "./files.js";
import place from "./place.js";
import { release, startPython } from "./runtime.js";
import { openStorage } from "./storage.js";
import { startStudio } from "./studio.js";

const post = (kind, text = "") => postMessage({ kind, text });
const fail = (error) => post("crashed", String(error?.message ?? error));
addEventListener("unhandledrejection", (event) => fail(event.reason));

let call;

/** Pyodide fetches two files by name, and gives no other way to hand them over. */
function supplyInterpreter(interpreter) {
  const realFetch = fetch;
  const isHanded = (url) => /\/(pyodide\.asm\.wasm|python_stdlib\.zip)$/.test(url);
  self.fetch = async (url, options) => (isHanded(url) ? new Response() : realFetch(url, options));
  // It also reports a refusal to compile as a warning only, and would then wait for ever.
  const { instantiate } = WebAssembly;
  WebAssembly.instantiateStreaming = async (_, imports) => {
    const bytes = await interpreter;
    const instance = instantiate(bytes, imports);
    instance.then(() => release(bytes), fail);
    return instance;
  };
}

async function start({ packs, opening, relay }) {
  const storage = openStorage({ changedElsewhere: () => call?.("refresh") });
  const deliver = {};
  const expect = (name) => [name, new Promise((resolve) => (deliver[name] = resolve))];
  const awaited = Object.fromEntries(packs.map(expect));
  onmessage = ({ data }) => deliver[data.pack](data.bytes);

  const { "python.bin": interpreter, "memory.bin": memory, ...ofFiles } = awaited;
  const missing = (name, error) => post("missing", [name, error.message]);
  supplyInterpreter(interpreter);
  const files = await createFileSystem(Object.keys(ofFiles), relay, missing);
  const add = async (name) => files.add(name, await awaited[name]);
  // With no snapshot the libraries are imported here, and those read files of rest.bin too.
  const basics = memory
    ? [add("linked.bin")]
    : [...Object.keys(ofFiles).map(add), files.fetchRest()];
  const { python } = await startPython({
    indexURL: place.folder,
    lock: build.lock,
    files: Promise.all(basics).then(() => files),
    snapshot: memory && { ...build.fit, bytes: memory },
  });
  if (!memory) python.runPython(build.warmUp);
  const [kept] = await Promise.all([storage, add("studio.bin")]);
  call = startStudio(python, { ...opening, ...kept, post, folder: place.folder });
  onmessage = async ({ data: { kind, text } }) =>
    kind === "shown" ? post("complete", await files.fetchRest()) : call(kind, text);
}

onmessage = ({ data }) => start(data).catch(fail);
