// Part of index.html, so that it can say what is wrong even where no other file loads.
(() => {
  const built = JSON.parse(document.getElementById("built").textContent);
  const page = document.documentElement;
  const byId = (id) => document.getElementById(id);

  function attempt(action) {
    try {
      return action();
    } catch {
      return undefined;
    }
  }

  function fail(kind, detail = "") {
    if (page.dataset.failure) return;
    page.dataset.failure = kind;
    byId(`failure-${kind}`).hidden = byId("failure").hidden = false;
    byId("detail").textContent = detail.trim().split("\n").pop();
    byId("retry").hidden = !["missing", "crashed"].includes(kind);
    byId("retry").onclick = () => location.reload();
  }

  /** Whether the host sends a file's requests to an origin that does not let this page read it. */
  async function isOutOfReach(url) {
    const ask = (redirect) => fetch(url, { method: "HEAD", redirect }).catch(() => {});
    return (await ask("manual"))?.type === "opaqueredirect" && !(await ask("follow"));
  }

  /** Reports a file that did not load. The promise never settles, so what needs the file waits. */
  async function missing(name, reason) {
    const url = name === "course.toml" ? name : `${built.folder}/${name}`;
    fail((await isOutOfReach(url)) ? "redirected" : "missing", `${name}: ${reason}`);
    return new Promise(() => {});
  }

  /** The first paint shows the course as it was built, and must not pass for an edited one. */
  function fitFirstPaint(text) {
    const phrase = /^(title|introduction)\s*=\s*(?:"""\n?([^]*?)"""|"([^\n]*?)")[ \t]*(#.*)?$/gm;
    const parts = (source) => {
      const [, top, tables] = source.replace(/\r\n?/g, "\n").match(/^([^]*?)(\n\s*\[[^]*)?$/);
      const found = [...top.matchAll(phrase)].map(([, key, long, short]) => [key, long ?? short]);
      const rest = (top.replace(phrase, "") + (tables ?? "")).replace(/^\s*#.*/gm, "");
      return { ...Object.fromEntries(found), rest: rest.replace(/\s+/g, " ").trim() };
    };
    const [now, then] = [parts(text), parts(built.course)];
    const isEdited = now.rest !== then.rest;
    for (const key of ["title", "introduction"]) {
      const isUnread = isEdited && now[key] === undefined && now.rest.includes(key);
      if (isUnread || now[key]?.includes("\\")) byId(key).textContent = "";
      else if (now[key] !== then[key]) byId(key).textContent = now[key] ?? built.standard[key];
    }
    document.title = byId("title").textContent || built.standard.title;
    const isLinked = [...new URLSearchParams(location.search).keys()].length > 0;
    byId("example").hidden = !(isEdited || isLinked);
    byId("tabs").classList.toggle("unsure", isEdited || isLinked);
    // An edit may have made one of the course's own training tasks a held-out one.
    if (isEdited && built.has_own_tasks) for (const id of ["plots", "example"]) byId(id).remove();
    byId("first-paint").classList.remove("unchecked");
  }

  async function fetchCourse() {
    const response = await fetch("course.toml", { cache: "no-cache" });
    const bytes = new Uint8Array(response.ok ? await response.arrayBuffer() : 0);
    if (response.status >= 500) throw new Error(`the server answered ${response.status}`);
    fitFirstPaint(new TextDecoder().decode(bytes));
    return { bytes, status: response.status };
  }

  /** The scripts come as one file. Read, and not imported, it may come through any redirect. */
  async function fetchScripts() {
    const response = await fetch(`${built.folder}/scripts.bin`, { cache: "no-cache" });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const scripts = await response.arrayBuffer();
    const text = new Response(scripts).body.pipeThrough(new DecompressionStream("gzip"));
    const sources = await new Response(text).json().catch(() => {
      throw new Error("it is not the file that was built");
    });
    return { scripts, sources };
  }

  /** Each module gets an address in this page's own origin, where a worker can start from it. */
  function runScripts({ scripts, sources }) {
    const scope = new URL(".", document.baseURI).href;
    const prefix = `adaptation-studio ${scope} `;
    const place = { folder: `${scope}${built.folder}/`, prefix, cache: prefix + built.folder };
    sources["place.js"] = `export default ${JSON.stringify(place)};`;
    const addresses = {};
    function moduleAddress(name) {
      if (addresses[name]) return addresses[name];
      const linked = (_, other) => ` from "${moduleAddress(other)}"`;
      const parts = [sources[name].replace(/ from "\.\/([\w.-]+)"/g, linked), `\n//# sourceURL=${name}`];
      delete sources[name];
      return (addresses[name] = URL.createObjectURL(new Blob(parts, { type: "text/javascript" })));
    }
    window.studio = { fail, missing, attempt, course, moduleAddress, scripts };
    return import(moduleAddress("shell.js"));
  }

  const theme = attempt(() => localStorage.getItem("adaptation-studio-theme"));
  if (theme) page.dataset.theme = theme;
  if (location.protocol === "file:") return fail("file");
  if (self.origin === "null") return fail("sandbox", document.baseURI);
  if (new URL(document.baseURI).origin !== self.origin) return fail("elsewhere");
  if (!self.WebAssembly || !self.DecompressionStream) return fail("browser");

  const course = fetchCourse().catch((error) => missing("course.toml", error.message));
  fetchScripts()
    .catch((error) => missing("scripts.bin", error.message))
    .then(runScripts)
    .catch((error) => fail("crashed", error.message));
})();
