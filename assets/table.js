// Functions that the tables' column definitions name, and rows that send an action.
window.dashAgGridFunctions = {
  swatch: ({ data }) => ({ boxShadow: `inset 6px 0 0 ${data.colour}`, paddingLeft: "14px" }),
  // The grid redraws only cells whose own value has changed, but some are drawn from other fields of their row.
  redraw: ({ api }) => api.refreshCells({ force: true, suppressFlash: true }),
  short(value) {
    if (value === null || value === undefined) return "";
    if (Number.isInteger(value) && Math.abs(value) < 1e15) return String(value);
    const size = Math.abs(value);
    return size < 1e-3 || size >= 1e6 ? value.toExponential(1) : String(Number(value.toPrecision(3)));
  },
};

window.dashAgGridComponentFunctions = {
  // Unlike a zero-width space, a <wbr> is not copied with the text.
  Breakable: ({ value }) =>
    String(value ?? "")
      .split(/(?<=_)/)
      .flatMap((part, key) => [part, window.React.createElement("wbr", { key })]),
};

for (const kind of ["click", "keydown"]) {
  document.addEventListener(kind, (event) => {
    const row = event.target.closest(".ag-row.pressable");
    if (!row || (kind === "keydown" && event.key !== "Enter")) return;
    const table = window.dash_ag_grid.getApi(row.closest(".grid").id);
    window.cocluster.send(table.getDisplayedRowAtIndex(Number(row.getAttribute("row-index"))).data.action);
  });
}

// A table is one stop for Tab, and the arrow keys move within it. Left to itself, the grid would stop at every cell and row.
document.addEventListener(
  "keydown",
  (event) => {
    const table = event.key === "Tab" && event.target.closest(".ag-root-wrapper");
    if (!table) return;
    event.stopPropagation();
    // A box that scrolls is a stop too, without saying so.
    const stops = [...table.querySelectorAll('[tabindex="0"], [class*="viewport"]:not([tabindex])')];
    const stated = stops.map((stop) => stop.hasAttribute("tabindex"));
    for (const stop of stops) stop.tabIndex = -1;
    setTimeout(() => stops.forEach((stop, n) => (stated[n] ? (stop.tabIndex = 0) : stop.removeAttribute("tabindex"))));
  },
  true,
);

// A number half scrolled out of view reads as another number, so a spare column shows only if it fits whole.
(() => {
  const SCROLL_BAR = 16;
  const tables = document.getElementsByClassName("ag-root-wrapper");
  const watched = new WeakSet();

  function dropSpare(table, api) {
    const columns = (table.clientWidth && api.getColumns()) || [];
    const spare = columns.filter((column) => column.getColDef().context?.spare);
    if (!spare.length) return;
    let room = table.clientWidth - SCROLL_BAR;
    for (const column of columns) {
      if (column.isVisible() && !spare.includes(column)) room -= column.getColDef().context?.wanted ?? column.getMinWidth();
    }
    api.applyColumnState({ state: spare.map((column) => ({ colId: column.getColId(), hide: (room -= column.getMinWidth()) < 0 })) });
  }

  // The grid's first events pass before Dash adds a layout's listeners, so these are added here.
  async function watch(table) {
    watched.add(table);
    const api = await window.dash_ag_grid.getApiAsync(table.closest(".grid").id).catch(() => null);
    if (!api || api.isDestroyed()) return;
    for (const event of ["gridSizeChanged", "newColumnsLoaded"]) api.addEventListener(event, () => dropSpare(table, api));
    dropSpare(table, api);
  }

  new MutationObserver(() => {
    for (const table of tables) if (!watched.has(table)) watch(table);
  }).observe(document.body, { childList: true, subtree: true });
})();
