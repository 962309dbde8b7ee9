// Undo and redo, and what a reload, Back or Forward would otherwise lose: the form, and a fit in progress.
// Both live in the tab's session storage, so that no request has to carry them.
(() => {
  const DEPTH = 100;
  const N_PLACES = 10;
  const held = JSON.parse(sessionStorage.getItem("cocluster")) ?? { states: [], at: -1 };
  const places = new Map(held.places); // what is not saved, by address
  let here = location.search;

  function record(page) {
    const state = JSON.stringify(page.analysis);
    const isOther = held.key ? page.key !== held.key : page.origin !== held.origin;
    if (isOther) Object.assign(held, { states: [], at: -1 });
    Object.assign(held, { key: page.key, origin: page.origin });
    if (state === held.states[held.at]) return;
    held.states = [...held.states.slice(0, held.at + 1), state].slice(-DEPTH);
    held.at = held.states.length - 1;
  }

  async function travel(step) {
    await window.cocluster.idle();
    if (!held.states[held.at + step] || !window.cocluster.page?.analysis) return;
    held.at += step;
    window.cocluster.send(["restore", JSON.parse(held.states[held.at])]);
  }

  document.addEventListener("cocluster:idle", () => {
    const { page, isDragging } = window.cocluster;
    if (!page || isDragging) return;
    if (page.analysis && !page.waiting) record(page);
    // Only Back and Forward leave a job unfinished; any other way out of a place has ended it, or given it up.
    if (here !== location.search) delete places.get(here)?.actions;
    here = location.search;
    const actions = page.waiting ? [page.waiting.action, ...page.waiting.then] : [];
    if (actions[0]?.[0] !== "visit") {
      places.delete(location.search);
      places.set(location.search, { state: [page.draft, page.importing, page.key ? null : page.analysis], actions });
    }
    held.places = [...places].slice(-N_PLACES);
    document.body.toggleAttribute("data-can-undo", held.at > 0);
    document.body.toggleAttribute("data-can-redo", held.at < held.states.length - 1);
  });
  window.addEventListener("pagehide", () => sessionStorage.setItem("cocluster", JSON.stringify(held)));

  function visit(isReturn) {
    here = location.search;
    const { state = [], actions = [] } = (isReturn && places.get(location.search)) || {};
    for (const action of [["visit", location.search, ...state], ...actions]) window.cocluster.send(action);
  }
  document.addEventListener("cocluster:start", () => visit(performance.getEntriesByType("navigation")[0]?.type !== "navigate"));
  window.addEventListener("popstate", () => visit(true));

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-history]");
    if (button) travel(Number(button.dataset.history));
  });
  document.addEventListener("keydown", (event) => {
    const step = { z: event.shiftKey ? 1 : -1, y: 1 }[event.key?.toLowerCase()];
    if (!step || !(event.ctrlKey || event.metaKey) || event.target.matches("input")) return;
    event.preventDefault();
    travel(step);
  });
})();
