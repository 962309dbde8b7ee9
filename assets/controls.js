// A control shows the value that the server holds for it, or else is marked. Each lies in a `.control` that carries its
// action and that value; `edits` holds whatever differs, by action, so that it outlasts a redraw.
(() => {
  const { send, enqueue } = window.cocluster;
  const controls = document.getElementsByClassName("control");
  const controlOf = (key) => [...controls].find((control) => control.dataset.control === key);
  const labelOf = (control) => control.closest(".field")?.firstElementChild.textContent;
  const among = (actions, action) => actions.some((other) => JSON.stringify(other) === JSON.stringify(action));
  // An edit's state goes from typed to sent, then perhaps to waiting. It ends applied, and is dropped, or refused.
  const edits = new Map();
  let isPressing = false;

  function record(control, value, state) {
    const { control: key, value: over } = control.dataset;
    const edit = { action: [...JSON.parse(key), value], label: labelOf(control), isBox: control.matches(".box"), value, over, state };
    edits.set(key, edit);
    return edit;
  }

  function commit(isDue) {
    for (const [key, edit] of edits) {
      if (!isDue(edit, controlOf(key))) continue;
      edit.state = "sent";
      enqueue(edit.action, edit.label);
    }
  }

  function show() {
    for (const control of controls) {
      const { control: key, value, placeholder } = control.dataset;
      if (edits.get(key)?.state === "refused" && edits.get(key).over !== value) edits.delete(key);
      const edit = edits.get(key);
      if ((control.dataset.state ?? "") !== (edit?.state ?? "")) control.dataset.state = edit?.state ?? "";
      if (!control.matches(".box")) continue;
      // Dash's own box keeps a second copy of its text, and reports it too late to come before a click.
      const box = control.firstChild ?? control.appendChild(Object.assign(document.createElement("input"), { autocomplete: "off" }));
      const isRefused = edit?.state === "refused";
      const wanted = { value: edit?.value ?? JSON.parse(value), placeholder, ariaInvalid: String(isRefused) };
      wanted.title = isRefused ? "Not applied. Enter tries again, and Escape puts back the value in use." : "";
      for (const [name, to] of Object.entries(wanted)) if (box[name] !== to) box[name] = to;
    }
  }

  // A press on a button must reach the server together with the text, and the button must not be redrawn under it.
  function commitLeft() {
    setTimeout(() => {
      const isLeft = ([key, { state }]) => state === "typed" && !controlOf(key)?.contains(document.activeElement);
      if (!isPressing && [...edits].some(isLeft)) send();
    });
  }

  document.addEventListener("input", ({ target }) => {
    if (!target.matches(".box > input")) return;
    record(target.parentElement, target.value, "typed").caret = target.selectionStart;
    show();
  });
  document.addEventListener("keydown", ({ target, key, isComposing }) => {
    if (!target.matches(".box > input") || isComposing) return;
    const control = target.parentElement;
    if (key === "Escape") edits.delete(control.dataset.control);
    if (key === "Enter") {
      commit((edit, other) => other === control && edit.state === "refused");
      send();
    }
    show();
  });
  document.addEventListener("focusin", ({ target }) => {
    const edit = target.matches(".box > input") && edits.get(target.parentElement.dataset.control);
    if (edit?.state === "typed") target.setSelectionRange(edit.caret, edit.caret);
  });
  document.addEventListener("focusout", commitLeft);
  document.addEventListener("pointerdown", () => (isPressing = true), true);
  for (const ending of ["pointerup", "pointercancel"]) {
    document.addEventListener(ending, () => ((isPressing = false), commitLeft()), true);
  }

  document.addEventListener("cocluster:sending", () => commit(({ state }) => state === "typed"));
  document.addEventListener("cocluster:submitting", ({ detail: button }) => {
    const form = button.closest(":has(.control)");
    commit(({ state }, control) => state === "refused" && form?.contains(control ?? null));
  });

  let query = location.search;
  document.addEventListener("cocluster:answered", ({ detail: { refused, queued } }) => {
    const { waiting } = window.cocluster.page ?? {};
    const held = waiting ? [waiting.action, ...waiting.then] : [];
    const isElsewhere = query !== location.search && !(query && location.search);
    query = location.search;
    for (const [key, edit] of edits) {
      if (edit.state === "typed" || among(queued, edit.action)) continue;
      if (among(held, edit.action)) edit.state = "waiting";
      else if (edit.isBox && !isElsewhere && (edit.state === "refused" || among(refused, edit.action))) edit.state = "refused";
      else {
        edits.delete(key);
        const control = !edit.isBox && controlOf(key);
        if (control) window.dash_clientside.set_props({ action: key }, { value: JSON.parse(control.dataset.value) });
      }
    }
    show();
  });

  window.dash_clientside.cocluster.changed = (value, { action: key }) => {
    const control = controlOf(key);
    const isEcho = !edits.has(key) && JSON.stringify(value ?? null) === JSON.stringify(JSON.parse(control?.dataset.value ?? "null"));
    if (control && !isEcho) {
      const { action, label } = record(control, value ?? "", "sent");
      send(action, label);
    }
    return window.dash_clientside.no_update;
  };

  const redrawn = { childList: true, subtree: true, attributeFilter: ["data-control", "data-value"] };
  new MutationObserver(() => (show(), edits.size && commitLeft())).observe(document.body, redrawn);
})();
