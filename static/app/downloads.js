// Fetching the build's files, and keeping them in the browser's cache, so that none comes twice.
// They are stored compressed, so a host's types and encodings do not matter.
import build from "./build.js";
import place from "./place.js";

const STALL_MILLISECONDS = 30_000;

export const address = (name) => place.folder + name;

/** The copy that an earlier visit kept, if there is one. */
export async function findKept(name) {
  try {
    const response = await caches.match(address(name), { cacheName: place.cache });
    return response && new Uint8Array(await response.arrayBuffer());
  } catch {
    return undefined; // The browser gives this page no cache.
  }
}

/** Keeps a file for later visits. Gives the reason if that fails, and otherwise an empty text. */
export async function keep(name, bytes) {
  try {
    const expected = build.packs[name]?.sha256;
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
    const isIntact = !expected || btoa(String.fromCharCode(...digest)) === expected;
    if (!isIntact) return `${name} is not the file that was built`;
    await (await caches.open(place.cache)).put(address(name), new Response(bytes));
    return "";
  } catch (error) {
    const isFull = error.name === "QuotaExceededError";
    return isFull ? "the browser's storage is full" : "the browser does not let it store files";
  }
}

/**
 * A file from the host. It fails where the file is missing, cut short or has stopped coming.
 * `arrived` gets each chunk, and the count of bytes so far. `stop` can abort it.
 */
export async function download(name, arrived, stop = new AbortController()) {
  const bytes = new Uint8Array(build.packs[name].size);
  let timer;
  let count = 0;

  function watch() {
    clearTimeout(timer);
    timer = setTimeout(() => stop.abort(new Error("it stopped arriving")), STALL_MILLISECONDS);
  }

  try {
    watch();
    // The server is asked whether a stored copy is still right, or a retry would get the same fault.
    const response = await fetch(address(name), { signal: stop.signal, cache: "no-cache" });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const reader = response.body.getReader();
    for (let part; !(part = await reader.read()).done; watch()) {
      if ((count += part.value.length) > bytes.length) break;
      bytes.set(part.value, count - part.value.length);
      arrived(part.value, count);
    }
    if (count !== bytes.length) throw new Error("it is not the file that was built");
    return bytes;
  } finally {
    clearTimeout(timer);
  }
}

/** Blocks until a file is here. Where its first chunks have come, it asks only for the remainder. */
export function downloadNow(name, chunks) {
  const bytes = new Uint8Array(build.packs[name].size);
  let count = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, count);
    count += chunk.length;
  }
  if (count === bytes.length) return bytes;
  const request = new XMLHttpRequest();
  // Under the same address, Chromium's cache would hold this back for the request that it replaces.
  request.open("GET", `${address(name)}?now`, false);
  request.responseType = "arraybuffer";
  if (count) request.setRequestHeader("Range", `bytes=${count}-`);
  request.send();
  if (request.status >= 300) throw new Error(`the server answered ${request.status}`);
  const start = request.status === 206 ? count : 0;
  const received = new Uint8Array(request.response);
  if (start + received.length !== bytes.length)
    throw new Error("it is not the file that was built");
  bytes.set(received, start);
  return bytes;
}
