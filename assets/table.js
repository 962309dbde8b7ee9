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

for (const kind of ["click", "keydown"]) {
  document.addEventListener(kind, (event) => {
    const row = event.target.closest(".ag-row.pressable");
    if (!row || (kind === "keydown" && event.key !== "Enter")) return;
    const table = window.dash_ag_grid.getApi(row.closest(".grid").id);
    window.cocluster.send(table.getDisplayedRowAtIndex(Number(row.getAttribute("row-index"))).data.action);
  });
}
