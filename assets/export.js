// Downloads, the clipboard, and the menus that offer them.
(() => {
  async function post(path) {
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

  async function saveFigure(name, format) {
    const { figure, filename } = await (await post(`figure/${encodeURIComponent(name)}`)).json();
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
    const button = target.closest("[data-export], [data-figure], [data-copy]");
    if (!button) return;
    if ("copy" in button.dataset) return copy(button);
    button.disabled = true;
    try {
      await (button.dataset.export ? saveFile(button.dataset.export) : saveFigure(button.dataset.figure, button.dataset.format));
    } catch (error) {
      window.cocluster.alert(`The export failed: ${error.message}`);
    }
    button.disabled = false;
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));

  // A one-line box would run a pasted column together.
  document.addEventListener("paste", (event) => {
    const lines = event.clipboardData.getData("text").trim().split(/\r?\n/);
    if (lines.length < 2 || !event.target.matches("input")) return;
    event.preventDefault();
    document.execCommand("insertText", false, lines.join(", "));
  });
})();
