// Starting Python from a snapshot of its memory. The build runs this in Node, and the worker in
// the browser, so both lay memory out alike. It uses private parts of the pinned Pyodide.
import createModule from "./vendor/pyodide-asm.js";
import { loadPyodide } from "./vendor/pyodide.js";

const LIBRARY = "/lib/python3.14";
const TABLE_ROUNDING = 1024;
const INPUT_OUTPUT_ERROR = 29;

// A snapshot holds addresses in these, so they are linked before Python starts, always in order.
export const LIBRARIES = ["numpy/_core/_multiarray_umath", "numpy/linalg/_umath_linalg"].map(
  (name) => `${LIBRARY}/site-packages/${name}.cpython-314-wasm32-emscripten.so`,
);

/** Every file exists from the start, and its bytes are asked for when it is first read. */
function mount(FS, sizes, read) {
  for (const [path, size] of sizes) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!FS.analyzePath(folder).exists) FS.mkdirTree(folder);
    const node = FS.create(path, 0o555);
    node.usedBytes = size;
    Object.defineProperty(node, "contents", {
      get() {
        const bytes = read(path);
        if (!bytes) throw new FS.ErrnoError(INPUT_OUTPUT_ERROR);
        return bytes;
      },
    });
  }
}

async function link(module) {
  // Some engines have added a function by now and some have not, so ours start at a round number.
  module.wasmTable.grow(TABLE_ROUNDING - (module.wasmTable.length % TABLE_ROUNDING));
  const flags = { loadAsync: true, nodelete: true };
  for (const path of LIBRARIES) {
    const exports = await module.loadWebAssemblyModule(module.FS.readFile(path), flags, path, {});
    module.newDSO(path, undefined, exports).global = false;
  }
}

/** A snapshot is stored as its difference from fresh memory, which the browser has anyway.
 * That also keeps what Pyodide has noted there about this engine. */
export function differ(snapshot, fresh) {
  const start = new DataView(snapshot.buffer, snapshot.byteOffset).getUint32(4, true);
  const words = new Uint32Array(snapshot.buffer, snapshot.byteOffset + start, fresh.length);
  for (let at = 0; at < fresh.length; at++) words[at] ^= fresh[at];
}

/** `files` promises the `sizes` and `read` of the file system. With no snapshot, one can be made. */
export async function startPython({ indexURL, lock, files, snapshot }) {
  let fresh, fail;
  const failure = new Promise((_, reject) => (fail = reject));

  async function prepare(module) {
    const { sizes, read } = await files;
    mount(module.FS, sizes, read);
    await link(module);
    fresh = module.HEAPU32.slice(0, module.HEAPU32[module._emscripten_get_sbrk_ptr() / 4] / 4);
    if (snapshot) {
      const bytes = await snapshot;
      differ(bytes, fresh);
      if (bytes.length > module.HEAPU8.length && !module._emscripten_resize_heap(bytes.length)) {
        throw new Error("There is not enough memory.");
      }
      module.API.restoreSnapshot = module.API.restoreSnapshot.bind(null, bytes);
    }
  }

  const python = loadPyodide({
    indexURL,
    packageBaseUrl: indexURL,
    lockFileContents: lock,
    env: { PYTHONPATH: LIBRARY, PYTHONOPTIMIZE: "2", PYTHONDONTWRITEBYTECODE: "1" },
    _sysExecutable: "python",
    _makeSnapshot: !snapshot,
    // Pyodide would wait for the snapshot before it compiled anything, so it gets that later.
    _loadSnapshot: snapshot && new Uint8Array(),
    createPyodideModule(settings) {
      settings.preRun.push((module) => {
        module.addRunDependency("studio");
        prepare(module).then(() => module.removeRunDependency("studio"), fail);
      });
      return createModule(settings);
    },
  });
  return { python: await Promise.race([python, failure]), fresh };
}
