// Sends what a person does to the server, one request at a time. Were each step of a drag to supersede the last,
// nothing would paint over a slow link until the drag ended.
window.cocluster = (() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  let queue = [];
  let sent = 0;
  let inFlight = false;
  let dragging = false;
  let owesRelease = false;
  let alerted = false;

  function flush() {
    if (inFlight || !(queue.length || (owesRelease && !dragging))) return;
    inFlight = true;
    owesRelease = dragging;
    document.body.dataset.busy = "";
    setProps("request", { data: { n: ++sent, actions: queue, dragging, alerted, address: location.origin + location.pathname } });
    queue = [];
    alerted = false;
  }

  function send(action) {
    const last = queue.at(-1);
    if (action[0] === "drag_line" && last?.[0] === "drag_line" && last[1] === action[1]) queue.pop();
    queue.push(action);
    flush();
  }

  function settle() {
    inFlight = false;
    flush();
    if (inFlight) return;
    delete document.body.dataset.busy;
    document.dispatchEvent(new Event("cocluster:idle"));
  }

  function alert(words) {
    alerted = true;
    setProps("notice", { children: words });
  }

  let answeredUpTo = 0;
  window.dash_clientside = window.dash_clientside || {};
  window.dash_clientside.cocluster = {
    answered(reply) {
      if (!reply) return void setTimeout(() => document.dispatchEvent(new Event("cocluster:start")));
      answeredUpTo = reply.n;
      window.cocluster.page = reply.page;
      if (reply.query !== null && reply.query !== location.search) {
        const staysOnData = reply.query && location.search;
        history[staysOnData ? "replaceState" : "pushState"](null, "", location.pathname + reply.query);
      }
      setTimeout(settle);
    },
    // Dash tells of a failed request only by ending it without an answer.
    busy(isBusy) {
      const n = sent;
      if (isBusy) return;
      setTimeout(() => {
        if (answeredUpTo >= n || sent !== n) return;
        alert("The server did not answer, so the last change was not made. Check that it is running, and try again.");
        queue = [];
        owesRelease = false;
        settle();
      }, 1500);
    },
    changed(value, id) {
      send([...JSON.parse(id.action), value ?? ""]);
      return window.dash_clientside.no_update;
    },
    zoomed(relayout) {
      if (Object.keys(relayout ?? {}).some((key) => key.includes("range"))) send(["zoom", relayout]);
    },
    picked(click) {
      const point = click?.points[0];
      if (point?.curveNumber === 0) send(["pick", point.x, point.y]);
    },
    jobEnded(result) {
      send(["job_ended", result.problem]);
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (!button || button.matches("[open] > summary")) return;
    if (!button.dataset.confirm || confirm(button.dataset.confirm)) send(JSON.parse(button.dataset.action));
  });
  window.addEventListener("popstate", () => send(["visit", location.search]));

  return {
    send,
    alert,
    get isDragging() {
      return dragging;
    },
    setDragging(isDragging) {
      dragging = isDragging;
      flush();
    },
  };
})();
