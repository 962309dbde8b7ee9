// The theme follows the system until somebody presses the switch. Switching back to the system's follows it again.
(() => {
  const KEY = "cocluster-theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  const ofSystem = () => (system.matches ? "dark" : "light");
  const apply = () => (document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? ofSystem());

  document.addEventListener("click", (event) => {
    if (!event.target.closest(".theme")) return;
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    if (other === ofSystem()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    apply();
  });
  system.addEventListener("change", apply);
  window.addEventListener("storage", apply);
  apply();
})();
