// Part of index.html. Play, Step and the choice of training task, over frames that the build drew.
// They do what the Adapt tab's controls do, until those take over.

/** Gives null where the link asks for a view that has no frame. */
function startPlayer({ tasks, budgets, figures }) {
  const PLAY_MILLISECONDS = 700;
  const LONGEST_WAIT_MILLISECONDS = 4000;
  const byId = (id) => document.getElementById(id);
  const link = new URLSearchParams(location.search);
  const [wanted, updates] = [link.getAll("task").pop(), link.getAll("updates").pop() ?? "1"];
  let task = wanted ? tasks.indexOf(wanted) : tasks.length - 1;
  let budget = budgets.findLastIndex((one) => one <= updates);
  let query = location.search;
  let timer, stopped;
  if (task < 0 || !/^\d{1,6}$/.test(updates)) return null;

  const chips = tasks.map((name, place) => {
    const chip = Object.assign(document.createElement("button"), {
      type: "button",
      className: "chip",
    });
    chip.textContent = name;
    chip.dataset.key = `show ${name}`;
    chip.onclick = () => {
      task = place;
      look("task", name);
    };
    return chip;
  });

  function draw() {
    byId("plots").innerHTML = figures[task][budget];
    chips.forEach((chip, place) => chip.setAttribute("aria-pressed", place === task));
    byId("range").value = budget;
    byId("range").setAttribute("aria-valuetext", (byId("exact").value = budgets[budget]));
  }

  /** The view goes in the link, which is how a reload and Python come to know it. */
  function look(key, value) {
    if (value === null) link.delete(key);
    else link.set(key, value);
    query = String(link) && `?${link}`;
    try {
      history.replaceState(null, "", location.pathname + query);
    } catch {
      // A srcdoc frame has no address to change.
    }
    draw();
  }

  function showBudget(place) {
    budget = place;
    look("updates", budgets[place] === 1 ? null : budgets[place]);
  }

  function setTimer(next) {
    clearTimeout(timer);
    timer = next;
    byId("play").textContent = timer ? "Pause" : "Play";
    byId("play").className = `primary ${timer ? "pause" : "play"}`;
    if (!timer) stopped?.();
  }

  function playFrom(place) {
    showBudget(place);
    setTimer(place + 1 < budgets.length && setTimeout(playFrom, PLAY_MILLISECONDS, place + 1));
  }

  function stopAt(place) {
    setTimer(null);
    showBudget(place);
  }

  byId("play").onclick = () => (timer ? setTimer(null) : playFrom(0));
  byId("step").onclick = () => stopAt((budget + 1) % budgets.length);
  byId("range").oninput = ({ target }) => stopAt(Number(target.value));
  byId("range").max = budgets.length - 1;
  byId("picker").firstElementChild.after(...chips);
  draw();
  return {
    query: () => query,
    /** Promises that it is not playing. A run that is under way gets some seconds to end. */
    async rest() {
      if (!timer) return;
      const deadline = setTimeout(setTimer, LONGEST_WAIT_MILLISECONDS, null);
      await new Promise((resolve) => (stopped = resolve));
      clearTimeout(deadline);
    },
  };
}
