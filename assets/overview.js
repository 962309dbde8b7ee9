// A click on a layer's panels is a click on its button, and the arrows lead from one layer to the next.
(() => {
  const layers = () => [...document.querySelectorAll(".glance .layer")];

  document.addEventListener("click", ({ target, clientY }) => {
    if (!target.closest(".glance .plot")) return;
    layers().find((layer) => clientY < layer.getBoundingClientRect().bottom)?.click();
  });
  document.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !event.target.matches(".glance .layer")) return;
    event.preventDefault();
    layers()[layers().indexOf(event.target) + step]?.focus();
  });
})();
