// Keeps the page for use offline. The page itself puts the build's files in the same cache as it
// downloads them. They are in a folder named by their hash, so two builds cannot mix. The page and
// the course file come from the network where there is one.
const { folder } = $built;
const PATIENCE_MILLISECONDS = 4000;
const { scope } = registration;
const CACHE = `adaptation-studio ${scope} ${folder}`;
const [PAGE, COURSE] = ["index.html", "course.toml"].map((name) => scope + name);

function nameOf(url) {
  const [address] = url.split(/[?#]/);
  return address === scope ? PAGE : address;
}

async function install() {
  // Asked for by the address that it came from, the page only has to be confirmed, not sent again.
  const open = await clients.matchAll({ includeUncontrolled: true });
  const address = open.find(({ url }) => nameOf(url) === PAGE)?.url ?? PAGE;
  const page = await fetch(address, { cache: "no-cache" });
  const text = await page.text();
  if (!text.includes(folder)) throw new Error("The site is being replaced.");
  const cache = await caches.open(CACHE);
  await cache.put(COURSE, await fetch(COURSE, { cache: "no-cache" }));
  // A new response, since a host may have redirected, and a page cannot be opened with such a one.
  await cache.put(PAGE, new Response(text, { headers: page.headers }));
  await skipWaiting();
}

/** The build before this one stays too, for a tab that still has it open. */
async function activate() {
  const ours = (await caches.keys()).filter((key) => key.startsWith(`adaptation-studio ${scope} `));
  const older = ours.filter((key) => key !== CACHE).slice(0, -1);
  await Promise.all(older.map((key) => caches.delete(key)));
  await clients.claim();
}

async function networkFirst(request, name) {
  const cache = await caches.open(CACHE);
  const fresh = fetch(request, { cache: "no-cache" }).then(async (response) => {
    if (name === COURSE && response.status < 500) {
      await cache.put(name, response.clone()).catch(() => {});
    }
    return response;
  });
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MILLISECONDS));
  const response = await Promise.race([fresh.catch(() => {}), late]);
  return response?.status < 500 ? response : ((await cache.match(name)) ?? fresh);
}

async function cacheFirst(request) {
  return (await caches.match(request, { ignoreSearch: true, ignoreVary: true })) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(activate()));
addEventListener("fetch", (event) => {
  const { request } = event;
  const name = nameOf(request.url);
  if (request.method !== "GET") return;
  if (name === PAGE || name === COURSE) event.respondWith(networkFirst(request, name));
  else if (name.startsWith(`${scope}app-`)) event.respondWith(cacheFirst(request));
});
