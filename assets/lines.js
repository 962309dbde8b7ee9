// Draggable lines. A line follows the pointer at once; the server is told its share of the track.
(() => {
  const STEPS = { ArrowUp: 1, ArrowDown: -1, ArrowRight: 1, ArrowLeft: -1, PageUp: 5, PageDown: -5 };
  let held = null;

  function shareAt(track, y) {
    const box = track.getBoundingClientRect();
    return Math.min(1, Math.max(0, (box.bottom - y) / box.height));
  }

  document.addEventListener("pointerdown", (event) => {
    const line = event.target.closest(".slider");
    if (!line || event.button !== 0) return;
    const box = line.getBoundingClientRect();
    held = { line, offset: event.clientY - (box.top + box.height / 2) };
    line.setPointerCapture(event.pointerId);
    window.cocluster.setDragging(true);
  });

  document.addEventListener("pointermove", (event) => {
    if (!held) return;
    const track = held.line.parentElement;
    const share = shareAt(track, event.clientY - held.offset);
    track.style.setProperty("--held", share);
    track.dataset.held = "";
    window.cocluster.send(["drag_line", held.line.dataset.line, share]);
  });

  // Despite `touch-action: none`, Chromium takes a quick drag for a fling, and swallows the next tap to stop it.
  document.addEventListener("touchmove", (event) => held && event.preventDefault(), { passive: false });

  function letGo() {
    if (held) return;
    for (const track of document.querySelectorAll(".track[data-held]")) delete track.dataset.held;
  }

  for (const ending of ["pointerup", "pointercancel"]) {
    document.addEventListener(ending, () => {
      if (!held) return;
      held = null;
      window.cocluster.setDragging(false);
      if (!("busy" in document.body.dataset)) letGo();
    });
  }
  document.addEventListener("cocluster:idle", letGo);

  document.addEventListener("keydown", (event) => {
    const line = event.target.closest(".slider");
    if (!line || !(event.key in STEPS)) return;
    event.preventDefault();
    window.cocluster.send(["nudge_line", line.dataset.line, STEPS[event.key]]);
  });

  document.addEventListener("dblclick", (event) => {
    const line = event.target.closest(".slider");
    if (line) window.cocluster.send(["reset_line", line.dataset.line]);
  });
})();
