// Streams a file to the server, then sends its key with the action that the pressed button names.
(() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })} MB`;
  let action = "upload";
  let request = null;

  function upload(file) {
    const limit = Number(document.getElementById("app").dataset.maxUpload);
    if (!limit) return window.cocluster.alert("This is a public dashboard, which takes no uploads.");
    if (file.size > limit) {
      return window.cocluster.alert(`${file.name} has ${megabytes(file.size)}; the limit is ${megabytes(limit)}.`);
    }
    const then = action;
    action = "upload";
    request?.abort();
    const xhr = (request = new XMLHttpRequest());
    xhr.open("PUT", `upload?name=${encodeURIComponent(file.name)}`);
    xhr.responseType = "json";
    xhr.upload.onprogress = (event) => setProps("job-bar", { value: String(event.loaded / (event.total || 1)) });
    xhr.onloadend = () => setProps("job-panel", { hidden: true });
    xhr.onload = xhr.onerror = () => {
      if (xhr.status === 200) window.cocluster.send([xhr.response.action ?? then, xhr.response.key]);
      else window.cocluster.alert(xhr.response?.problem ?? `The upload of ${file.name} broke off. Please try again.`);
    };
    setProps("job-step", { children: `Uploading ${file.name}` });
    setProps("job-panel", { hidden: false });
    xhr.send(file);
  }

  document.addEventListener("click", (event) => {
    if (event.target.closest("#cancel")) request?.abort();
    const button = event.target.closest("[data-upload]");
    if (!button) return;
    action = button.dataset.upload;
    document.getElementById("file").click();
  });

  document.addEventListener("change", ({ target }) => {
    if (target.id !== "file" || !target.files.length) return;
    upload(target.files[0]);
    target.value = "";
  });

  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    action = event.target.closest("[data-upload]")?.dataset.upload ?? "upload";
    upload(event.dataTransfer.files[0]);
  });
})();
