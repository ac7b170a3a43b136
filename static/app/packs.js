// The page's side of unpacker.js, and where each file lies in a pack.
import build from "./build.js";

/** A pack's files as [path, place]. A place has the file's `block`, and its `start` and `size` there. */
export function* listPack(name) {
  let offset = 0;
  for (const { size: packed, unpacked, files } of build.packs[name].blocks) {
    const block = { pack: name, offset, packed, unpacked };
    let start = 0;
    for (const [path, size] of files) {
      yield [path, { block, start, size }];
      start += size;
    }
    offset += packed;
  }
}

/** `report` gets the bytes so far and in all, of the packs that have been asked for. */
export function startUnpacker(script, report, crashed) {
  const worker = new Worker(script, { type: "module", name: "unpacker" });
  const counts = {};
  const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);
  worker.onerror = crashed;
  worker.onmessage = ({ data: { name, count } }) => {
    counts[name] = count;
    report(
      sum(Object.values(counts)),
      sum(Object.keys(counts).map((one) => build.packs[one].size)),
    );
  };

  function connect(kind, name) {
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ kind, name, port: port2 }, [port2]);
    return port1;
  }

  function ask(kind, name) {
    const port = connect(kind, name);
    return new Promise((resolve, reject) => {
      port.onmessage = ({ data: { value, error } }) => {
        port.close();
        if (value) resolve(value);
        else reject(new Error(error));
      };
    });
  }

  return {
    /** Promises a pack's bytes, decompressed. */
    get(name) {
      counts[name] ??= 0;
      return ask("get", name).catch((error) => {
        delete counts[name];
        throw error;
      });
    },
    /** A port through which another worker can download. */
    relay: () => connect("relay"),
    /** Frees the worker's memory. Promises, for each download, why it could not be kept, or "". */
    finish: () => ask("finish").finally(() => worker.terminate()),
  };
}
