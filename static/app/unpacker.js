// A worker that downloads packs one after another, and decompresses them as they arrive. So the
// first is being compiled while the next comes, and neither the page nor Python waits on this.
import build from "./build.js";
import { download, findKept, keep } from "./downloads.js";
import { createDecoder } from "./xz.js";

// The next request leaves when this much is left, so that the line is not idle in between.
const OVERLAP_BYTES = 100_000;
const downloaded = new Map(); // A second attempt to start Python asks for some of them again.
const keeping = [];
let turn = Promise.resolve();

async function unpack(name, nearlyDone) {
  const { size, blocks } = build.packs[name];
  const decoder = createDecoder(blocks[0].unpacked);
  const copy = downloaded.get(name) ?? (await findKept(name));
  if (copy) {
    postMessage({ name, count: size });
    decoder.push(copy);
    return decoder.finish();
  }
  const packed = await download(name, (chunk, { length }) => {
    postMessage({ name, count: length });
    if (size - length < OVERLAP_BYTES) nearlyDone();
    decoder.push(chunk);
  });
  downloaded.set(name, packed);
  keeping.push(keep(name, packed));
  return decoder.finish();
}

/** Answers a pack's name with its bytes or an error, and null with what could not be kept. */
onmessage = async ({ data: { name, reply } }) => {
  if (name === null) return reply.postMessage({ value: await Promise.all(keeping) });
  const before = turn;
  let pass;
  turn = new Promise((resolve) => (pass = resolve));
  await before;
  try {
    const value = await unpack(name, pass);
    reply.postMessage({ value }, [value.buffer]);
  } catch (error) {
    reply.postMessage({ error: error.message });
  }
  pass();
};
