// Part of index.html. The first paint is of the course as it was built, with no settings in the
// link. This fits it to the course file and the link that are here now, or leaves parts out.

/** A course file's title and introduction, and the `rest` that can bear on the Adapt tab's plots. */
function readCourse(source) {
  const phrase = /^(title|introduction)\s*=\s*(?:"""\n?([^]*?)"""|"([^\n]*?)")[ \t]*(#.*)?$/gm;
  const [top, ...tables] = `\n${source}`.replace(/\r\n?/g, "\n").split(/\n(?=[ \t]*\[)/);
  const found = [...top.matchAll(phrase)].map(([, key, long, short]) => [key, long ?? short]);
  const settings = top.replace(phrase, "").replace(/^(controls|built_in_lessons)\s*=.*/gm, "");
  const bearing = tables.filter((table) => !/^\s*\[+(drift|lessons)[\].]/.test(table));
  const rest = [settings, ...bearing].join("\n").replace(/^\s*#.*/gm, "");
  return { ...Object.fromEntries(found), rest: rest.replace(/\s+/g, " ").trim() };
}

/** Whether a key of the link leaves the Adapt tab's results alone, and lets them be seen. */
function isHarmless(key, built) {
  const isOfView = /^(tab|task|updates|technical|preset|show|example|utm_.*|fbclid|gclid)$/.test(key);
  return isOfView || built.prefixes.some((prefix) => key.startsWith(`${prefix}.`));
}

/** A student who has been here before may have frozen other settings. */
async function mayHaveNotebook() {
  try {
    return (await indexedDB.databases()).some(({ name }) => name.startsWith("adaptation-studio"));
  } catch {
    return true;
  }
}

/** Promises whether the frames that the build drew are what Python will show. */
async function fitFirstPaint(built, courseText) {
  const byId = (id) => document.getElementById(id);
  const [now, then] = [readCourse(courseText), readCourse(built.course)];
  const isEdited = now.rest !== then.rest;
  for (const key of ["title", "introduction"]) {
    const isUnread = isEdited && now[key] === undefined && now.rest.includes(key);
    if (!isUnread && now[key] === then[key]) continue;
    const isLegible = !isUnread && !now[key]?.includes("\\");
    byId(key).textContent = isLegible ? (now[key] ?? built.standard[key]) : "";
  }
  document.title = byId("title").textContent || built.standard.title;

  const link = new Map(new URLSearchParams(location.search));
  const tabsOf = ({ rest }) => rest.match(/\btabs\b[^\]]*/)?.[0];
  const hasSameTabs = tabsOf(now) === tabsOf(then);
  const tab = hasSameTabs ? (link.get("tab") ?? built.tabs[0]) : undefined;
  const isOnAdapt = tab === "adapt" && built.tabs.includes(tab) && !link.has("lesson");
  byId("tabs").classList.toggle("unsure", !hasSameTabs);
  byId("tabs").children[built.tabs.indexOf(tab)]?.classList.add("current-tab");
  byId("introduction").hidden = !isOnAdapt;
  byId("first-paint").classList.toggle("elsewhere", !isOnAdapt);
  const hasOtherSettings = isEdited || ![...link.keys()].every((key) => isHarmless(key, built));
  return isOnAdapt && !hasOtherSettings && !(built.has_assignment && (await mayHaveNotebook()));
}
