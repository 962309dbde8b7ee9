// Sends what a person does to the server, one request at a time. Were each step of a drag to supersede the last,
// nothing would paint over a slow link until the drag ended.
window.cocluster = (() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const tell = (name, detail) => document.dispatchEvent(new CustomEvent(`cocluster:${name}`, { detail }));
  // These are not somebody's edits, so no earlier failure makes them void.
  const isStanding = ({ action }) => ["job_ended", "cancel", "visit"].includes(action[0]);
  const REST_MS = 250;
  let queue = [];
  let inFlight = null;
  let sent = 0;
  let dragging = false;
  let owesRelease = false;
  let alerted = false;
  let resting = null; // the timer that, in a drag, lets the rest of the page catch up
  let run = null; // the job that Dash is following

  function flush(hasRested) {
    if (inFlight || !(queue.length || (owesRelease && (hasRested || !dragging)))) return;
    clearTimeout(resting);
    [inFlight, queue, owesRelease] = [queue, [], dragging];
    document.body.dataset.busy = "";
    const [actions, labels] = ["action", "label"].map((part) => inFlight.map((item) => item[part]));
    setProps("request", { data: { n: ++sent, actions, labels, dragging, alerted, address: location.origin + location.pathname } });
    alerted = false;
  }

  function enqueue(action, label = "") {
    const last = queue.at(-1)?.action;
    if (action[0] === "drag_line" && last?.[0] === "drag_line" && last[1] === action[1]) queue.pop();
    queue.push({ action, label });
  }

  // Text that was typed earlier goes first, whether or not its box has lost the focus yet.
  function send(action, label) {
    tell("sending");
    if (action) enqueue(action, label);
    flush();
  }

  // What was done after a refused action was done without knowing that, so it is refused too.
  function settle(refused) {
    if (refused.length) {
      refused = [...refused, ...queue.filter((item) => !isStanding(item)).map((item) => item.action)];
      queue = queue.filter(isStanding);
    }
    if (dragging && inFlight?.length) resting = setTimeout(flush, REST_MS, true);
    inFlight = null;
    tell("answered", { refused, queued: queue.map((item) => item.action) });
    flush();
    if (inFlight) return;
    delete document.body.dataset.busy;
    tell("idle");
  }

  function alert(words) {
    alerted = true;
    setProps("notice", { children: words });
  }

  function failed(isJob) {
    const outcome = isJob ? "the job was given up" : "the last change was not made";
    alert(`Contact with the server was lost, so ${outcome}. Everything saved is safe. Try again, or reload the page.`);
    const lost = isJob ? [] : [...inFlight, ...queue];
    if (!isJob) [queue, owesRelease] = [[], false];
    if (!isJob || !inFlight) settle(lost.map((item) => item.action));
    if (!isJob && !lost.some(({ action }) => action[0] === "job_ended" || action[0] === "cancel")) return;
    setProps("job-panel", { hidden: true });
    run = null;
    window.cocluster.page.waiting = null;
    tell("answered", { refused: [], queued: [] });
    enqueue(["cancel"]); // it goes with the next action
  }

  function follow(waiting) {
    if ((waiting?.run ?? null) === run) return;
    queue = queue.filter(({ action }) => action[0] !== "job_ended"); // of a job that nothing waits for
    if (!waiting && !inFlight.some(({ action }) => ["job_ended", "cancel"].includes(action[0]))) {
      setProps("cancel", { n_clicks: -sent });
    }
    run = waiting?.run ?? null;
  }

  // Going somewhere adds to the browser's history. Arriving there by that history must not, or Back would be trapped.
  let isVisiting = false;
  function address(query, page) {
    isVisiting ||= inFlight.some(({ action }) => action[0] === "visit");
    const isOvertaken = queue.some(({ action }) => action[0] === "visit");
    if (query !== null && query !== location.search && !isOvertaken) {
      const staysOnData = query && location.search;
      history[staysOnData || isVisiting ? "replaceState" : "pushState"](null, "", location.pathname + query);
    }
    isVisiting = page.waiting?.action[0] === "visit";
  }

  window.dash_clientside = window.dash_clientside || {};
  window.dash_clientside.cocluster = {
    answered(reply) {
      if (!reply) return void setTimeout(() => tell("start"));
      if (!inFlight) return;
      window.cocluster.page = reply.page;
      address(reply.query, reply.page);
      follow(reply.page.waiting);
      setTimeout(() => settle(reply.page.refused));
    },
    jobEnded(result) {
      if (result.run !== run) return;
      enqueue(["job_ended", result.problem]);
      flush();
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (!button || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
    if (button.dataset.submit) tell("submitting", button);
    send(JSON.parse(button.dataset.action));
  });

  return {
    send,
    enqueue,
    alert,
    failed,
    // Resolves once the server has answered all that has been done or typed.
    idle() {
      send();
      return inFlight ? new Promise((done) => document.addEventListener("cocluster:idle", done, { once: true })) : Promise.resolve();
    },
    get isDragging() {
      return dragging;
    },
    setDragging(isDragging) {
      if (isDragging) send();
      dragging = isDragging;
      flush();
    },
  };
})();
