/** Run the studio. Returns the function by which JavaScript calls into it, with texts only. */
export function startStudio(python, { post, transact, ...opening }) {
  const call = (kind, text = "") => handle(kind, text);
  const turns = new MessageChannel(); // setTimeout would wait 4 ms, and far longer out of view.
  turns.port1.onmessage = ({ data }) => call("wake", data);

  function wake(ticket, seconds) {
    if (seconds) setTimeout(() => call("wake", ticket), 1000 * seconds);
    else turns.port2.postMessage(ticket);
  }

  const port = { post, wake, transact: () => transact(call) };
  const start = python.pyimport("adaptation_studio.site.browser.start").start;
  const handle = start(port, JSON.stringify(opening));
  return call;
}
