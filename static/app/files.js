// Python's files. Those that the tabs read as they open are here before the studio starts. All
// others are in rest.bin, which comes in the background. A read that comes sooner waits for it,
// since an import cannot yield.
import { downloadNow, findKept, keep } from "./downloads.js";
import { listPack } from "./packs.js";
import { createDecoder } from "./xz.js";

const REST = "rest.bin";

/**
 * The files of some packs and of rest.bin, which `relay` downloads. `failed` is told of a pack that
 * a read cannot have.
 */
export async function createFileSystem(packs, relay, failed) {
  const places = new Map([...packs, REST].flatMap((name) => [...listPack(name)]));
  const unpacked = new Map(); // By a whole pack's name, or by a block of rest.bin.
  const chunks = [];
  let rest = await findKept(REST);
  let keeping = "";

  function completeRest() {
    relay.postMessage(null);
    rest = downloadNow(REST, chunks);
    keeping = keep(REST, rest);
    chunks.length = 0;
  }

  function blockOfRest(block) {
    if (!rest) completeRest();
    if (!unpacked.has(block)) {
      const decoder = createDecoder(block.unpacked);
      decoder.push(rest.subarray(block.offset, block.offset + block.packed));
      unpacked.set(block, decoder.finish());
    }
    return unpacked.get(block);
  }

  function read(path) {
    const { block, start, size } = places.get(path);
    try {
      const bytes = block.pack === REST ? blockOfRest(block) : unpacked.get(block.pack);
      return bytes.subarray(start, start + size);
    } catch (error) {
      failed(block.pack, error);
    }
  }

  /** Promises why rest.bin is not kept for later visits, or an empty text. */
  async function fetchRest() {
    if (rest) return keeping;
    const isWhole = await new Promise((resolve) => {
      relay.onmessage = ({ data }) => {
        if (!data.chunk) resolve(data.isWhole);
        else if (!rest) chunks.push(data.chunk);
      };
      relay.postMessage(REST);
    });
    if (isWhole && !rest) completeRest();
    if (rest) return keeping;
    chunks.length = 0; // They may be those of a wrong file.
    return `${REST} did not load`;
  }

  const sizes = [...places].map(([path, { size }]) => [path, size]);
  return { sizes, read, add: (name, bytes) => unpacked.set(name, bytes), fetchRest };
}
