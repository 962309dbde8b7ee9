// Only the browser knows how much room a heatmap has, so it is here that labels which would overlap are thinned.
(() => {
  const AXES = { ".x2tick text": ["left", "width"], ".y2tick text": ["top", "height"] };
  const LEADING = 2; // the pixels of a label's box that hold no ink
  const COUNT = /^(n = [\d,]+|[\d,]+ (more|others))$/; // gives way to a name
  const watched = new WeakSet();

  function thin(plot) {
    // For the dark theme. A `:has` selector there would restyle the whole plot at every redraw.
    plot.classList.toggle("has-scale", plot.querySelector(".colorbar") !== null);
    for (const [selector, [start, size]] of Object.entries(AXES)) {
      const labels = [...plot.querySelectorAll(selector)].map((label) => [label, label.getBoundingClientRect()]);
      const isCount = (label) => COUNT.test(label.textContent);
      const kept = [];
      for (const [label, box] of labels.sort(([x, a], [y, b]) => isCount(x) - isCount(y) || a[start] - b[start])) {
        const fits = kept.every((other) => Math.abs(box[start] - other[start]) + LEADING >= box[size]);
        label.classList.toggle("crowded", !fits);
        if (fits) kept.push(box);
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
