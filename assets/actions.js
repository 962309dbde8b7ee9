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

  function failed(isJob) {
    const outcome = isJob ? "the job was given up" : "the last change was not made";
    alert(`Contact with the server was lost, so ${outcome}. Everything saved is safe. Try again, or reload the page.`);
    if (isJob) {
      setProps("job-panel", { hidden: true });
      queue.push(["cancel"]); // it goes with the next action
    } else {
      queue = [];
      inFlight = owesRelease = false;
      settle();
    }
  }

  // When a request fails, Dash says nothing to the page, and leaves a job's progress bar standing.
  const plainFetch = window.fetch;
  window.fetch = (url, options) => {
    const answer = plainFetch(url, options);
    if (String(url).includes("_dash-update-component")) {
      const fail = () => failed(!options.body.startsWith('{"output":"page.data"'));
      answer.then((response) => response.ok || fail(), fail);
    }
    return answer;
  };

  window.dash_clientside = window.dash_clientside || {};
  window.dash_clientside.cocluster = {
    answered(reply) {
      if (!reply) return void setTimeout(() => document.dispatchEvent(new Event("cocluster:start")));
      window.cocluster.page = reply.page;
      if (reply.query !== null && reply.query !== location.search) {
        const staysOnData = reply.query && location.search;
        history[staysOnData ? "replaceState" : "pushState"](null, "", location.pathname + reply.query);
      }
      setTimeout(settle);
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
