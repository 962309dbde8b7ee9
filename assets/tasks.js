// Uploads and exports go on beside the page, each with a bar and a Cancel of its own.
(() => {
  const POLL_MS = 100;
  const RETRY_MS = [250, 1000, 3000];
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // A request that is safe to repeat gives a `broken` message, and is tried a few times before that is thrown.
  async function ask(address, options, broken) {
    for (const wait of [...(broken ? RETRY_MS : []), null]) {
      const response = await fetch(address, options).catch(() => options.signal.throwIfAborted());
      const answer = await response?.json().catch(() => {});
      if (response?.ok && answer !== undefined) return answer;
      if (answer?.problem) throw new Error(answer.problem);
      if (response?.status === 401) throw new Error("Your session has ended. Reload the page.");
      if (wait) await pause(wait);
    }
    throw new Error(broken ?? "Contact with the server was lost. Please try again.");
  }

  // `work` is given `show`, for its progress, and `request`, which Cancel breaks off. It may name in `undo` what
  // the server should then delete.
  async function task(words, work, lead = "") {
    const [step, bar] = [element("span", { textContent: words }), element("progress", { max: 1, value: 0, ariaLabel: words })];
    const stop = new AbortController();
    const cancel = element("button", { textContent: "Cancel", className: "button", onclick: () => stop.abort() });
    const toast = element("div", { className: "toast task", role: "status" });
    toast.append(step, bar, cancel);
    document.querySelector(".toasts").prepend(toast);
    const running = {
      show: (share, words = step.textContent) => ([bar.value, step.textContent] = [share, words]),
      request: (method, address, body, broken) => {
        const isJson = body && !(body instanceof Blob);
        const content = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
        return ask(address, { method, signal: stop.signal, ...content }, broken);
      },
      undo: null,
    };
    try {
      await work(running);
    } catch (error) {
      if (!stop.signal.aborted) window.cocluster.alert(lead + error.message);
      else if (running.undo) withdraw(running.undo);
    }
    toast.remove();
  }

  const withdraw = (address) => fetch(address, { method: "DELETE", keepalive: true }).catch(() => {});

  // Has the server do a job, and returns the address of its file.
  async function errand(running, path, body) {
    const { address } = await running.request("POST", path, body);
    const leave = () => withdraw(address);
    running.undo = address;
    window.addEventListener("pagehide", leave);
    try {
      for (;;) {
        await pause(POLL_MS);
        const { share, step, problem } = await running.request("GET", address, undefined, "Contact with the server was lost.");
        if (problem) throw new Error(problem);
        if (problem === "") return `${address}/file`;
        running.show(share, step);
      }
    } finally {
      window.removeEventListener("pagehide", leave);
    }
  }

  Object.assign(window.cocluster, { task, errand });
})();
