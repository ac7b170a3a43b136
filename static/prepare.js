// The build's two steps that need the site's own Python. It runs in Node, beside the app's scripts:
//   node prepare.js snapshot   imports the libraries, and writes memory.raw and snapshot.json
//   node prepare.js rehearse   opens each tab from that, and writes rehearse.json
import fs from "node:fs";
import { LIBRARIES, differ, startPython } from "./runtime.js";
import { forgetful } from "./storage.js";
import { startStudio } from "./studio.js";

const PATIENCE_TURNS = 100;
const job = JSON.parse(fs.readFileSync("job.json", "utf8"));
const pack = fs.readFileSync("files.raw");
const used = new Set();

function read(path) {
  const [size, start] = job.files[path];
  used.add(path);
  return pack.subarray(start, start + size);
}

const sizes = Object.entries(job.files).map(([path, [size]]) => [path, size]);
const options = { indexURL: process.cwd(), lock: job.lock, files: { sizes, read } };

function finish(report) {
  fs.writeFileSync(`${process.argv[2]}.json`, JSON.stringify(report));
  process.exit(0);
}

/** Clears memory that is of no more use, so that it compresses. Returns where the rest ends. */
function scrub(module) {
  // dlopen has left a copy of each library's file, whose place and size its handle gives.
  for (const handle of Object.keys(module.LDSO.loadedLibsByHandle).map(Number).filter(Boolean)) {
    const [at, size] = module.HEAPU32.subarray(handle / 4 + 7);
    const file = read(module.LDSO.loadedLibsByHandle[handle].name);
    if (file.equals(module.HEAPU8.subarray(at, at + size))) module.HEAPU8.fill(0, at, at + size);
  }
  const end = () => module.HEAPU32[module._emscripten_get_sbrk_ptr() / 4];
  const [top, taken] = [end(), []];
  for (let size = 2 ** 20; size >= 16; size /= 2) {
    for (let at; (at = module._malloc(size)) + size <= top || module._free(at);) {
      module.HEAPU8.fill(0, at, at + size);
      taken.push(at);
    }
  }
  taken.forEach((at) => module._free(at));
  return end();
}

async function snapshot() {
  const { python, fresh, slots, layout } = await startPython(options);
  const module = python._module;
  const tableLength = module.wasmTable.length;
  const imported = JSON.parse(python.runPython(job.script));
  const unlinked = imported.filter((path) => path.endsWith(".so") && !LIBRARIES.includes(path));
  for (let at = tableLength; at < module.wasmTable.length; at++) {
    if (module.wasmTable.get(at)) unlinked.push(`function ${at}`);
  }
  if (unlinked.length) throw new Error(`A snapshot cannot hold ${unlinked.join(", ")}.`);
  for (const name in python.loadedPackages) delete python.loadedPackages[name];
  const end = scrub(module);
  const bytes = python.makeMemorySnapshot();
  differ(bytes, fresh);
  fs.writeFileSync("memory.raw", bytes.subarray(0, bytes.length - module.HEAPU8.length + end));
  finish({ imported, fit: { slots, layout } });
}

/** Opens the studio, and waits until it has been silent for some turns of the event loop. */
async function visit(python, opening) {
  let isDrawn = false;
  let silentTurns = 0;
  function post(kind) {
    isDrawn ||= kind === "document";
    silentTurns = 0;
  }
  startStudio(python, { ...forgetful, ...opening, post });
  while (!isDrawn || silentTurns++ < PATIENCE_TURNS) await new Promise(setImmediate);
}

/** Reports the files that each stage is the first to read. */
async function rehearse() {
  const snapshot = { ...job.fit, bytes: fs.readFileSync("memory.raw") };
  const { python } = await startPython({ ...options, snapshot });
  const restored = used.size;
  for (const opening of job.openings) await visit(python, opening);
  const opened = used.size;
  python.runPython(job.script);
  const paths = [...used];
  finish([paths.slice(0, restored), paths.slice(restored, opened), paths.slice(opened)]);
}

// Node would print the line at fault, which in Pyodide is a megabyte long.
process.on("uncaughtException", (error) => {
  console.error(error.stack ?? error);
  process.exit(1);
});
await { snapshot, rehearse }[process.argv[2]]();
