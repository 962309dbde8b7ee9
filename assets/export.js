// Downloads, the clipboard, and the menus that offer them.
(() => {
  const [MM_PER_INCH, DPI] = [25.4, 300];

  async function made(running, path) {
    await window.cocluster.idle();
    return window.cocluster.errand(running, path, window.cocluster.page.analysis);
  }

  const download = (href, name = "") => Object.assign(document.createElement("a"), { href, download: name }).click();

  function save(blob, name) {
    const href = URL.createObjectURL(blob);
    download(href, name);
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // A figure that the server does not export is taken from the page, and given a title and a background.
  function onPage({ plot, title }) {
    const { data, layout } = document.getElementById(plot).querySelector(".js-plotly-plot");
    const margin = { ...layout.margin, t: layout.margin.t + 44, b: layout.margin.b + 10 };
    // The size is that of cocluster/figures/paper.py.
    const { width_mm, font_size } = window.cocluster.page.analysis.view.paper;
    const width = Math.round(((width_mm / MM_PER_INCH) * 72 * 10) / font_size);
    const size = { width, height: Math.max(300, Math.round(0.65 * width)), meta: { width_mm } };
    const frame = { title: { text: title, font: { size: 13 }, y: 0.97 }, margin, paper_bgcolor: "#fff", ...size };
    return { figure: structuredClone({ data, layout: { ...layout, ...frame } }), filename: plot };
  }

  async function saveFigure(running, { figure: name, format, ...shown }) {
    const address = name && (await made(running, `figure/${encodeURIComponent(name)}`));
    const { figure, filename } = address ? await running.request("GET", address) : onPage(shown);
    const { width, height, meta } = figure.layout;
    const mm = meta.width_mm / width;
    if (format === "png") return window.Plotly.downloadImage(figure, { format, filename, width, height, scale: (mm / MM_PER_INCH) * DPI });
    const drawn = await window.Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
    const svg = new DOMParser().parseFromString(drawn, "image/svg+xml").documentElement;
    const size = [width, height].map((pixels) => `${+(pixels * mm).toFixed(3)}mm`);
    svg.setAttribute("width", size[0]);
    svg.setAttribute("height", size[1]);
    if (format === "pdf") return print(svg, size, filename);
    save(new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }), `${filename}.svg`);
  }

  // The browser's own "Save as PDF" keeps text as text, on a page of the figure's size.
  function print(svg, size, title) {
    document.getElementById("printed")?.remove();
    const frame = Object.assign(document.createElement("iframe"), { id: "printed", title, tabIndex: -1, ariaHidden: "true" });
    frame.style.cssText = "position: fixed; width: 0; height: 0; border: 0";
    const { contentDocument: sheet, contentWindow } = document.body.appendChild(frame);
    const rules = `@page { size: ${size.join(" ")}; margin: 0 } body { margin: 0 } body > svg { position: fixed }`;
    sheet.title = title;
    sheet.head.append(Object.assign(sheet.createElement("style"), { textContent: rules }));
    sheet.body.append(svg);
    setTimeout(() => contentWindow.print(), 100); // its embedded pictures load first
  }

  // `navigator.clipboard` is absent on plain HTTP, which a lab's own server often is.
  function copy(button) {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", button.dataset.copy);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { once: true });
    button.classList.toggle("copied", document.execCommand("copy"));
    setTimeout(() => button.classList.remove("copied"), 1500);
  }

  function closeMenus(except) {
    for (const menu of document.querySelectorAll(".popover[open]")) if (!menu.contains(except)) menu.open = false;
  }

  document.addEventListener("click", async ({ target }) => {
    closeMenus(target);
    const button = target.closest("[data-export], [data-format], [data-copy]");
    if (!button) return;
    if ("copy" in button.dataset) return copy(button);
    button.disabled = true;
    const name = button.dataset.export;
    const work = async (running) => (name ? download(await made(running, `export/${name}`)) : saveFigure(running, button.dataset));
    await window.cocluster.task("Exporting", work, "The export failed. ");
    button.disabled = false;
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.target.closest(".popover")?.querySelector("summary").focus();
    closeMenus(null);
  });

  // A one-line box would run a pasted column together.
  document.addEventListener("paste", (event) => {
    const lines = event.clipboardData.getData("text").trim().split(/\r?\n/);
    if (lines.length < 2 || !event.target.matches("input")) return;
    event.preventDefault();
    document.execCommand("insertText", false, lines.join(", "));
  });
})();
