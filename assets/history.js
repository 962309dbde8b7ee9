// Undo and redo, and what a reload would otherwise lose: the form, and a fit in progress.
// Both live in the tab's session storage, so that no request has to carry them.
(() => {
  const DEPTH = 100;
  const held = JSON.parse(sessionStorage.getItem("cocluster")) ?? { states: [], at: -1 };

  function record(page) {
    const state = JSON.stringify(page.analysis);
    const isOther = held.key ? page.key !== held.key : page.origin !== held.origin;
    if (isOther) Object.assign(held, { states: [], at: -1 });
    Object.assign(held, { key: page.key, origin: page.origin });
    if (state === held.states[held.at]) return;
    held.states = [...held.states.slice(0, held.at + 1), state].slice(-DEPTH);
    held.at = held.states.length - 1;
  }

  function travel(step) {
    if (!held.states[held.at + step] || !window.cocluster.page?.analysis) return;
    held.at += step;
    window.cocluster.send(["restore", JSON.parse(held.states[held.at])]);
  }

  document.addEventListener("cocluster:idle", () => {
    const { page, isDragging } = window.cocluster;
    if (!page || isDragging) return;
    if (page.analysis && !page.waiting) record(page);
    held.unsaved = { query: location.search, draft: page.draft, importing: page.importing, action: page.waiting?.action };
    document.body.toggleAttribute("data-can-undo", held.at > 0);
    document.body.toggleAttribute("data-can-redo", held.at < held.states.length - 1);
  });
  window.addEventListener("pagehide", () => sessionStorage.setItem("cocluster", JSON.stringify(held)));

  document.addEventListener("cocluster:start", () => {
    const { query, draft, importing, action } = held.unsaved ?? {};
    const isReload = query === location.search && performance.getEntriesByType("navigation")[0]?.type === "reload";
    window.cocluster.send(["visit", location.search, ...(isReload ? [draft, importing] : [])]);
    if (isReload && action && action[0] !== "visit") window.cocluster.send(action);
  });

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
