// Decompressing xz, with the WebAssembly module of the xz-decompress package. That package's own
// wrapper only gives streams, and an import in Python has to have its file at once.
import encoded from "./xz-wasm.js";

const [MORE_TO_COME, FINISHED] = [0, 1];
let wasm;

/** Decompresses one xz stream of `size` bytes. `push` takes each chunk, `finish` gives the whole. */
export function createDecoder(size) {
  wasm ??= new WebAssembly.Instance(
    new WebAssembly.Module(Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0))),
  ).exports;
  const context = wasm.create_context();
  const whole = new Uint8Array(size);
  let written = 0;
  let status = MORE_TO_COME;

  // The buffers' size; the input's address, position and length; the output's address and position.
  const fields = () => new Uint32Array(wasm.memory.buffer, context, 6);
  const [room, inputAt, , , outputAt] = fields();

  function drain() {
    for (let hasMore = true; hasMore && status === MORE_TO_COME;) {
      status = wasm.get_next_output(context);
      const [, , consumed, supplied, , produced] = fields();
      if (status > FINISHED || written + produced > size) throw new Error("it is damaged");
      whole.set(new Uint8Array(wasm.memory.buffer, outputAt, produced), written);
      written += produced;
      fields()[5] = 0;
      hasMore = consumed < supplied || produced === room;
    }
  }

  return {
    push(chunk) {
      for (let at = 0; at < chunk.length; at += room) {
        const part = chunk.subarray(at, at + room);
        new Uint8Array(wasm.memory.buffer, inputAt).set(part);
        wasm.supply_input(context, part.length);
        drain();
      }
    },
    finish() {
      wasm.supply_input(context, 0); // This says that no other stream follows.
      drain();
      wasm.destroy_context(context);
      if (status !== FINISHED || written !== size) throw new Error("it is damaged");
      return whole;
    },
  };
}
