// The large files. They are stored compressed, so a host's types and encodings do not matter.
import { inflateSync } from "./vendor/fflate.js";
import build from "./build.js";

const STALL_MILLISECONDS = 30_000;
const address = (name) => new URL(name, import.meta.url);

export class DownloadError extends Error {}

/** A file as a stream. It fails where the file is missing, cut short or has stopped coming. */
async function stream(name, arrived) {
  const stop = new AbortController();
  let timer;
  let count = 0;

  function watch() {
    clearTimeout(timer);
    timer = setTimeout(() => stop.abort(new Error("it stopped arriving")), STALL_MILLISECONDS);
  }

  watch();
  // The server is asked whether a stored copy is still right, or a retry would get the same fault.
  const response = await fetch(address(name), { signal: stop.signal, cache: "no-cache" });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, controller) {
      watch();
      count += chunk.length;
      arrived(chunk.length);
      controller.enqueue(chunk);
    },
    flush() {
      clearTimeout(timer);
      if (count !== build.sizes[name]) throw new Error("it is not the file that was built");
    },
  });
  return response.body.pipeThrough(counter);
}

async function whole(name, body) {
  try {
    const reader = (await body).getReader();
    const bytes = new Uint8Array(build.unpacked[name]);
    for (let at = 0, part; !(part = await reader.read()).done; at += part.value.length) {
      bytes.set(part.value, at);
    }
    return bytes;
  } catch (error) {
    throw new DownloadError(`${name}: ${error.message}`);
  }
}

/** All that the first screen needs, side by side. `report` gets the bytes so far and in all. */
export function firstDownloads(report) {
  const names = ["python.bin", "first.bin", "memory.bin"];
  const total = names.reduce((sum, name) => sum + build.sizes[name], 0);
  let done = 0;
  const unzipped = async (name) =>
    (await stream(name, (count) => report((done += count), total))).pipeThrough(
      new DecompressionStream("gzip"),
    );
  return names.map((name) => whole(name, unzipped(name)));
}

/**
 * Python's files. Those that the first screen does not read are in rest.bin, which `fetchRest`
 * gets in the background. A read that comes sooner waits for it, since an import cannot yield.
 */
export function fileSystem(first, failed) {
  let rest;

  function restNow() {
    const request = new XMLHttpRequest();
    request.open("GET", address("rest.bin"), false);
    request.responseType = "arraybuffer";
    try {
      request.send();
      if (request.response.byteLength !== build.sizes["rest.bin"]) throw new Error();
      return new Uint8Array(request.response);
    } catch {
      failed(new DownloadError("rest.bin: it could not be fetched"));
    }
  }

  let latest = {};
  function read(path) {
    if (path in build.first) {
      const [size, start] = build.first[path];
      return first.subarray(start, start + size);
    }
    const [, start, end] = build.rest[path];
    if (latest.path !== path && (rest ??= restNow())) {
      latest = { path, bytes: inflateSync(rest.subarray(start, end)) };
    }
    return rest && latest.bytes;
  }

  async function fetchRest() {
    rest ??= await whole("rest.bin", stream("rest.bin", () => {})).catch(() => rest);
    return Boolean(rest);
  }

  const places = Object.entries({ ...build.first, ...build.rest });
  return { sizes: places.map(([path, [size]]) => [path, size]), read, fetchRest };
}
