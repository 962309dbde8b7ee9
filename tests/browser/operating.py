"""Finds whatever can be operated on the page, and operates it, knowing nothing of any one control."""

import json
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

CANDIDATES = "button, input, summary, select, textarea, [role=slider], .ag-row.pressable"
# Parts of a menu or a grid, which are operated through it.
INNER = ".dash-dropdown-content *, .dash-dropdown *, .dash-dropdown-focus-target, .ag-root-wrapper :not(.ag-row)"
WORDS = ["2", "3", "0.5", "g1, g2, g3, g4, g5, g6, g7, g8, g9", "utf-8", ",", "_", "8", "85", "-1 to 3"]

_FIND = """([candidates, inner]) => [...document.querySelectorAll(candidates)].flatMap((element, place) => {
    const control = element.closest(".control"), { dataset } = element;
    const isIdle = element.disabled || element.ariaPressed === "true" || element.matches(".selected");
    const isHidden = element.closest("[hidden], .idle .entry") || getComputedStyle(element).pointerEvents === "none"
        || !(element.checkVisibility() || element.closest("details:not([open])"));
    if (element.matches(inner) || isIdle || isHidden) return [];
    const kind = control?.classList[1] ?? (dataset.line ? "line" : element.matches(".ag-row") ? "row"
        : Object.keys(dataset).find((key) => ["action", "upload", "export", "format", "copy", "history"].includes(key))
        ?? element.localName);
    const what = control?.dataset.control ?? dataset.action ?? dataset.line ?? dataset.upload ?? dataset.export
        ?? dataset.format ?? dataset.history ?? (kind === "row" ? element.closest(".grid").id : "");
    const words = element.ariaLabel ?? element.textContent;
    return [{ place, kind, what: what || (kind === "copy" ? "" : words), asks: "confirm" in dataset }];
})"""

_FAULTS = """() => {
    const faults = [], all = (selector) => [...document.querySelectorAll(selector)];
    for (const names of [all("#app [id]:not(svg *)").map((e) => e.id), all(".control").map((e) => e.dataset.control)]) {
        faults.push(...names.filter((name, n) => names.indexOf(name) !== n).map((name) => `two are ${name}`));
    }
    for (const control of all(".control")) {
        const { control: key, value, state } = control.dataset, held = JSON.parse(value);
        if (state) continue;
        let shown = control.querySelector(":scope > input")?.value, wanted = held;
        if (control.matches(".check")) shown = control.firstChild.ariaChecked === "true";
        if (control.matches(".menu")) {
            const { options } = dash_component_api.getLayout({ action: key }).props;
            wanted = [held ?? []].flat().map((one) => options.find((option) => option.value === one).label).join("|");
            shown = [...control.querySelectorAll(".dash-dropdown-value-item")].map((one) => one.textContent).join("|");
        }
        if (shown !== wanted) faults.push(`${key} shows ${shown}, not ${wanted}`);
    }
    return faults;
}"""


@dataclass(frozen=True)
class Control:
    place: int
    kind: str
    what: str
    asks: bool

    @property
    def sort(self):
        """What it has in common with its like for other modes, layers and labels."""
        return self.kind, re.sub(r"\b([0-9a-f]{20,}|gene|drug|time|[gd]\d+|true|false)\b|\d+", "_", self.what)


def study_files(folder):
    """Write a matrix of counts with two programmes, its sample sheet, the genes' annotations and their sets."""
    rng, genes = np.random.default_rng(0), [f"g{n}" for n in range(520)]
    drugs = ["DMSO", *(f"d{n}" for n in range(1, 8))]
    rates = np.full((520, 8, 14), 20.0) * rng.uniform(1, 2, (520, 1, 1))
    rates[:40, 1:4] *= 30
    rates[60:90, 4:7, :7] *= 8
    names = [f"s{n}" for n in range(8 * 14)]
    matrix = pd.DataFrame(rng.poisson(rates).reshape(520, -1), pd.Index(genes, name="gene"), names)
    matrix.to_csv(folder / "counts.csv")
    design = pd.MultiIndex.from_product([drugs, range(1, 15)], names=["drug", "time"]).to_frame(index=False)
    design.assign(sample=names)[["sample", "drug", "time"]].to_csv(folder / "sheet.csv", index=False)
    families = {"family": np.where(np.arange(520) < 40, "first", "other"), "strand": rng.choice(["up", "down"], 520)}
    pd.DataFrame({"gene": genes} | families).to_csv(folder / "genes.csv", index=False)
    sets = {"FIRST": genes[:40], "SECOND": genes[60:90], "NONE": genes[200:240]}
    (folder / "sets.gmt").write_text("".join("\t".join([name, "na", *found]) + "\n" for name, found in sets.items()))
    files = {"upload": "counts.csv", "add_samples": "sheet.csv", "add_annotations": "genes.csv"}
    return {action: folder / name for action, name in (files | {"add_gene_sets": "sets.gmt"}).items()}


class Operator:
    def __init__(self, analyst, files):
        self.analyst, self.page, self.files = analyst, analyst.page, files
        self.page.on("dialog", lambda dialog: dialog.accept())

    def controls(self):
        return [Control(**found) for found in self.page.evaluate(_FIND, [CANDIDATES, INNER])]

    def faults(self):
        return self.page.evaluate(_FAULTS) + self.analyst.errors

    def held(self):
        return self.page.evaluate("cocluster.page")

    def finish(self):
        """Wait for the answers, and for any job."""
        self.analyst.settle()
        while self.held()["waiting"]:
            self.page.wait_for_function("!cocluster.page.waiting", timeout=60_000)
            self.analyst.settle()

    def send(self, *action):
        self.page.evaluate("action => cocluster.send(action)", action)
        self.finish()

    def element(self, control):
        """Return a control's element, with whatever it is folded away in opened, and other menus of the bar closed."""
        element = self.page.locator(CANDIDATES).nth(control.place).element_handle()
        element.evaluate(
            """(element) => {
                for (const box of document.querySelectorAll("details")) {
                    if (box.contains(element) && box.firstChild !== element) box.open = true;
                    else if (box.matches(".popover")) box.open = false;
                }
            }"""
        )
        return element

    def choose(self, element, pick):
        """Open a menu, and click the entry that `pick` takes from those that it would change to."""
        element.click()
        options = self.page.get_by_role("option")
        options.first.wait_for()
        is_multiple = isinstance(json.loads(element.evaluate("e => e.closest('.control').dataset.value")), list)
        places = options.evaluate_all(
            "(all, any) => all.flatMap((one, n) => any || one.ariaSelected !== 'true' ? [n] : [])", is_multiple
        )
        words = None
        if places:
            words = (option := options.nth(pick(places))).inner_text()
            option.click()
        self.page.keyboard.press("Escape")
        return words

    def upload(self, element, action):
        with self.page.expect_file_chooser() as chooser:
            element.click()
        with self.page.expect_response("**/_dash-update-component*"):
            chooser.value.set_files(self.files[action])
