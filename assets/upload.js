// Sends files to the server in pieces, then their keys with the action that the pressed button names.
(() => {
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })} MB`;
  let action = "upload";

  async function sent(running, file) {
    const broken = `The upload of ${file.name} broke off. Choose the same file again, and it carries on from there.`;
    const facts = { name: file.name, size: file.size, modified: file.lastModified };
    let { address, received, piece } = await running.request("POST", "uploads", facts, broken);
    running.undo = address;
    while (received < file.size) {
      running.show(received / file.size, `Uploading ${file.name}`);
      ({ received } = await running.request("PUT", `${address}/${received}`, file.slice(received, received + piece), broken));
    }
    return running.request("POST", address);
  }

  async function open(running, files, then) {
    const opened = async (keys) => running.request("GET", await window.cocluster.errand(running, "open", keys));
    let actions = [];
    const bundles = [];
    for (const file of files) {
      const { key, kind } = await sent(running, file);
      if (kind === "bundle") bundles.push(...(await opened([key])));
      else actions.push([kind === "gene sets" ? "add_gene_sets" : then, key]);
    }
    if (actions.length > 1 && then === "upload") actions = await opened(actions.map(([, key]) => key));
    for (const one of [...bundles, ...actions]) window.cocluster.send(one);
  }

  function upload(files, then) {
    const limit = Number(document.getElementById("app").dataset.maxUpload);
    if (!limit) return window.cocluster.alert("This is a public dashboard, which takes no uploads.");
    const large = files.find((file) => file.size > limit);
    if (large) return window.cocluster.alert(`${large.name} has ${megabytes(large.size)}; the limit is ${megabytes(limit)}.`);
    window.cocluster.task(`Uploading ${files[0].name}`, (running) => open(running, files, then));
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-upload]");
    if (!button) return;
    action = button.dataset.upload;
    const input = document.getElementById("file");
    input.multiple = ["upload", "add_annotations"].includes(action);
    input.click();
  });

  document.addEventListener("change", ({ target }) => {
    if (target.id !== "file" || !target.files.length) return;
    upload([...target.files], action);
    [target.value, action] = ["", "upload"];
  });

  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    upload([...event.dataTransfer.files], event.target.closest("[data-upload]")?.dataset.upload ?? "upload");
  });
})();
