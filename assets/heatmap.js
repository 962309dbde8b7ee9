// Zooming the heatmap, marking it, and picking a co-cluster on it.
(() => {
  const DOUBLE_CLICK_MS = 350;
  const { send } = window.cocluster;
  const isZoomed = () => ["x_range", "y_range"].some((name) => window.cocluster.page.analysis.view[name]);
  let pick = null;
  let isSecond = false;

  document.addEventListener(
    "mousedown",
    ({ target, detail }) => {
      isSecond = detail > 1;
      if (!isSecond || !target.closest("#slice-heatmaps") || !isZoomed()) return;
      clearTimeout(pick);
      send(["zoom", { "xaxis.autorange": true }]);
    },
    true,
  );

  // A new figure would have Plotly paint every cell again, so the server sends new shapes alone, and null with a figure.
  // Dash's copy of the figure keeps the old ones, and a zoom draws that copy.
  const marks = new WeakMap();
  function mark({ shapes }) {
    const graph = document.getElementById("slice-heatmaps");
    const plot = graph.querySelector(".js-plotly-plot"); // none until Plotly has loaded; it then reports its size
    if (shapes !== undefined) marks.set(graph, shapes);
    if (plot && marks.get(graph)) window.Plotly.update(plot, {}, { shapes: structuredClone(marks.get(graph)) });
  }

  Object.assign(window.dash_clientside.cocluster, {
    zoomed(relayout) {
      mark(relayout ?? {});
      if (Object.keys(relayout ?? {}).some((key) => key.includes("range"))) send(["zoom", relayout]);
    },
    // Only a zoomed heatmap has to wait and see whether a click is the first of two.
    picked(click) {
      const point = click?.points[0];
      if (point?.curveNumber !== 0 || isSecond) return;
      if (isZoomed()) pick = setTimeout(() => send(["pick", point.x, point.y]), DOUBLE_CLICK_MS);
      else send(["pick", point.x, point.y]);
    },
  });
})();
