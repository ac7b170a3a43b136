// WebAssembly's table of functions. A snapshot holds slot numbers in it, so each function has to
// land in the slot that it had at build time.
//
// Emscripten gives a new slot to each export that it does not find in the table. WebKit hands out
// one object for a function as an export and another as a table entry, so there it finds none. The
// build therefore records the exports' slots, and the browser puts the exports in them.

/** The slots that hold an instance's exports, as pairs of a slot and the export's position. */
export function findSlots(table, exports) {
  const positions = new Map(Object.values(exports).map((one, position) => [one, position]));
  const slots = Array.from({ length: table.length }, (_, slot) => slot);
  return slots
    .map((slot) => [slot, positions.get(table.get(slot))])
    .filter(([, position]) => position !== undefined);
}

/** Replaces the table's entries by the exports that they stand for. */
export function fillSlots(table, exports, slots) {
  const functions = Object.values(exports);
  for (const [slot, position] of slots) table.set(slot, functions[position]);
}

/** A text that differs where the table's size, the heap's start or any symbol's address does. */
export function describeLayout(module, heapStart) {
  const addresses = Object.keys(module.GOT)
    .sort()
    .map((name) => module.GOT[name].value);
  const checksum = addresses.reduce((sum, address) => (Math.imul(sum, 31) + address) >>> 0, 0);
  return `${module.wasmTable.length} slots, heap at ${heapStart}, symbols ${checksum.toString(16)}`;
}
