// The keyboard's way around the page.
(() => {
  const CONTROLS = "button, input, summary";
  const nameOf = (control) => control.closest("[data-control]")?.dataset.control || control.id || `${control.closest("[id]")?.id} ${control.ariaLabel ?? control.textContent}`;
  const namesakes = (name) => [...document.querySelectorAll(CONTROLS)].filter((control) => nameOf(control) === name);
  let last = null;

  document.addEventListener("focusin", ({ target }) => {
    if (!target.matches(CONTROLS)) return void (last = null);
    const name = nameOf(target);
    last = { target, name, place: namesakes(name).indexOf(target) };
  });
  document.addEventListener("pointerdown", () => (last = null));

  // A control that the server redraws is a new element, so its successor takes the focus.
  function keepPlace() {
    if (!last || last.target.isConnected || document.activeElement !== document.body) return;
    namesakes(last.name)[last.place]?.focus({ preventScroll: true });
  }

  // Dash reaches a menu through a stand-in that screen readers cannot see. That is hidden, and the menu is the tab stop.
  function exposeMenus() {
    for (const menu of document.querySelectorAll('.dash-dropdown[tabindex="-1"]')) {
      menu.tabIndex = 0;
      menu.ariaDescription = menu.closest(".field")?.firstElementChild.textContent;
    }
  }

  // Closing the inspector hands the focus back to the row of its co-cluster, unless it is in use elsewhere on the page.
  const CLOSE = '#inspector:not([hidden]) [aria-label="Close the inspector"]';
  document.addEventListener("click", async ({ target }) => {
    if (!target.closest(CLOSE)) return;
    const table = document.querySelector("#table-box:not([hidden]) .ag-root-wrapper") && window.dash_ag_grid.getApi("cocluster-table");
    let row = null;
    table?.forEachNode(({ data, rowIndex }) => data.selected && (row = rowIndex));
    if (row !== null) table.ensureIndexVisible(row);
    // The table is redrawn at its new width first.
    await window.cocluster.idle();
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    if (document.activeElement !== document.body && !document.activeElement.closest("#inspector")) return;
    if (row === null || table.isDestroyed()) return document.querySelector('#list-tools [aria-pressed="true"]')?.focus();
    table.ensureIndexVisible(row);
    table.setFocusedCell(row, "number");
  });

  // Escape first serves whatever else it can close or take back, so this looks before any of those has acted.
  document.addEventListener(
    "keydown",
    ({ key, target, isComposing }) => {
      if (key !== "Escape" || isComposing || document.querySelector(".popover[open], .dash-dropdown-content")) return;
      if (!target.closest('.box:is([data-state="typed"], [data-state="refused"])')) document.querySelector(CLOSE)?.click();
    },
    true,
  );

  new MutationObserver(() => {
    exposeMenus();
    keepPlace();
  }).observe(document.body, { childList: true, subtree: true });
})();
