// Only the browser knows how much room a heatmap has, so it is here that labels which would overlap are thinned.
(() => {
  const AXES = { ".x2tick text": ["left", "width"], ".y2tick text": ["top", "height"] };
  const LEADING = 2; // the pixels of a label's box that hold no ink
  const watched = new WeakSet();

  function thin(plot) {
    // For the dark theme. A `:has` selector there would restyle the whole plot at every redraw.
    plot.classList.toggle("has-scale", plot.querySelector(".colorbar") !== null);
    for (const [selector, [start, size]] of Object.entries(AXES)) {
      const labels = [...plot.querySelectorAll(selector)].map((label) => [label, label.getBoundingClientRect()]);
      let end = -Infinity;
      for (const [label, box] of labels.sort(([, a], [, b]) => a[start] - b[start])) {
        const fits = box[start] + LEADING >= end;
        label.classList.toggle("crowded", !fits);
        if (fits) end = box[start] + box[size];
      }
    }
  }

  const plots = document.getElementsByClassName("js-plotly-plot");
  new MutationObserver(() => {
    for (const plot of plots) {
      if (watched.has(plot) || !plot.on) continue;
      watched.add(plot);
      plot.on("plotly_afterplot", () => requestAnimationFrame(() => thin(plot)));
      thin(plot);
    }
  }).observe(document.body, { childList: true, subtree: true });
})();
