// Starting Python from a snapshot of its memory. The build runs this in Node, and the worker in
// the browser, so both lay memory out alike. It uses private parts of the pinned Pyodide.
import createModule from "./pyodide-asm.js";
import { loadPyodide } from "./pyodide.js";
import { describeLayout, fillSlots, findSlots } from "./table.js";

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

/** `arrange` gets the table and each library's exports, before Emscripten looks at them. */
async function link(module, arrange) {
  // Some engines have added a function by now and some have not, so ours start at a round number.
  module.wasmTable.grow(TABLE_ROUNDING - (module.wasmTable.length % TABLE_ROUNDING));
  const flags = { loadAsync: true, nodelete: true };
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...given) => {
    const made = await instantiate(...given);
    arrange(module.wasmTable, made.instance.exports);
    return made;
  };
  for (const path of LIBRARIES) {
    const exports = await module.loadWebAssemblyModule(module.FS.readFile(path), flags, path, {});
    module.newDSO(path, undefined, exports).global = false;
  }
  WebAssembly.instantiate = instantiate;
}

/** Frees an array's memory now, where the browser can. A worker may not collect it for minutes. */
export const release = (array) => array.buffer.transfer?.(0);

/** A snapshot is stored as its difference from fresh memory, which the browser has anyway.
 * That also keeps what Pyodide has noted there about this engine. */
export function differ(snapshot, fresh) {
  const start = new DataView(snapshot.buffer, snapshot.byteOffset).getUint32(4, true);
  const words = new Uint32Array(snapshot.buffer, snapshot.byteOffset + start, fresh.length);
  for (let at = 0; at < fresh.length; at++) words[at] ^= fresh[at];
}

/**
 * `files` promises the `sizes` and `read` of the file system. `snapshot` has the `slots` and `layout`
 * that it was made with, and promises its `bytes`. Without one, the result has those two and the
 * `fresh` memory, from which one can be made.
 */
export async function startPython({ indexURL, lock, files, snapshot }) {
  const slots = [];
  let fresh, layout, fail;
  const failure = new Promise((_, reject) => (fail = reject));

  function arrange(table, exports) {
    const known = snapshot?.slots[slots.length];
    if (known) fillSlots(table, exports, known);
    slots.push(known ?? findSlots(table, exports));
  }

  async function prepare(module) {
    const { sizes, read } = await files;
    mount(module.FS, sizes, read);
    await link(module, arrange);
    const heapStart = module.HEAPU32[module._emscripten_get_sbrk_ptr() / 4];
    layout = describeLayout(module, heapStart);
    const memory = () => module.HEAPU32.subarray(0, heapStart / 4);
    if (!snapshot) return void (fresh = memory().slice());
    if (layout !== snapshot.layout) {
      throw new Error(`The snapshot has ${snapshot.layout}, and this engine ${layout}.`);
    }
    const bytes = await snapshot.bytes;
    differ(bytes, memory());
    if (bytes.length > module.HEAPU8.length && !module._emscripten_resize_heap(bytes.length)) {
      throw new Error("There is not enough memory.");
    }
    const { restoreSnapshot } = module.API;
    module.API.restoreSnapshot = () => {
      const references = restoreSnapshot(bytes);
      release(bytes);
      return references;
    };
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
      const { instantiateWasm } = settings;
      settings.instantiateWasm = (imports, receive) =>
        instantiateWasm(imports, (instance, compiled) => {
          arrange(instance.exports.__indirect_function_table, instance.exports);
          receive(instance, compiled);
        });
      settings.preRun.push((module) => {
        module.addRunDependency("studio");
        prepare(module).then(() => module.removeRunDependency("studio"), fail);
      });
      return createModule(settings);
    },
  });
  return { python: await Promise.race([python, failure]), fresh, slots, layout };
}
