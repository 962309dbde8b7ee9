// Downloads, the clipboard, and the menus that offer them.
(() => {
  async function post(path) {
    await window.cocluster.idle();
    const body = JSON.stringify(window.cocluster.page.analysis);
    const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (response.ok) return response;
    throw new Error((await response.json().catch(() => ({}))).problem ?? "the server could not make it.");
  }

  async function saveFile(name) {
    const response = await post(`export/${name}`);
    const header = response.headers.get("Content-Disposition");
    const encoded = header.match(/filename\*=UTF-8''(.*)/);
    const download = encoded ? decodeURIComponent(encoded[1]) : header.match(/filename="?([^"]*)/)[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // A figure that the server does not export is taken from the page, and given a title and a background.
  function onPage({ plot, title }) {
    const { data, layout } = document.getElementById(plot).querySelector(".js-plotly-plot");
    const margin = { ...layout.margin, t: layout.margin.t + 44, b: layout.margin.b + 10 };
    const frame = { title: { text: title, font: { size: 13 }, y: 0.97 }, margin, paper_bgcolor: "#fff", width: 640, height: 440 };
    return { figure: structuredClone({ data, layout: { ...layout, ...frame } }), filename: plot };
  }

  async function saveFigure({ figure: name, format, ...shown }) {
    const { figure, filename } = name ? await (await post(`figure/${encodeURIComponent(name)}`)).json() : onPage(shown);
    const { width, height } = figure.layout;
    await window.Plotly.downloadImage(figure, { format, filename, width, height, scale: format === "png" ? 3 : 1 });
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
    try {
      await (button.dataset.export ? saveFile(button.dataset.export) : saveFigure(button.dataset));
    } catch (error) {
      window.cocluster.alert(`The export failed: ${error.message}`);
    }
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
