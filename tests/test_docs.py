"""Runs the manual's examples on generated files, and follows its links."""

import dataclasses
import inspect
import re
import shlex
import urllib.request
from itertools import product, takewhile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from click.testing import CliRunner

import cocluster
from cocluster.cli import main
from cocluster.data.examples import EXAMPLES
from tests import biom
from tests import cells as single_cells
from tests.browser.driving import COCLUSTER, Program, free_port

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
GENES, DRUGS = [f"G{n}" for n in range(40)], ["DMSO", *(f"drug{n}" for n in range(7))]
REFERENCE = (ROOT / "docs/python.md").read_text("utf-8")


def blocks(page, language):
    return [code for kind, code in FENCE.findall(page.read_text("utf-8")) if kind == language]


def commands(page):
    """Return the environment and the arguments of each `cocluster` command on a page."""
    found = []
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        environment = dict(word.split("=", 1) for word in takewhile(lambda word: "=" in word, words))
        if words[len(environment) :][:1] == ["cocluster"]:
            found.append((environment, words[len(environment) + 1 :]))
    return found


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def planted(*shape):
    values = np.random.default_rng(0).normal(size=shape)
    values[:10, 1:4] += 6
    return values


def write_gct(path):
    wells = list(product(DRUGS, ["1 uM", "3 uM", "10 uM"], range(2)))
    table = pd.DataFrame(planted(40, 8, 6).reshape(40, -1), GENES, [f"well{n}" for n in range(len(wells))])
    metadata = pd.DataFrame([well[:2] for well in wells], table.columns, ["pert_iname", "pert_idose"]).T
    table = pd.concat([metadata, table])
    table.insert(0, "pr_gene_symbol", ["-666", "-666", *GENES])
    path.write_text("#1.3\n40\t48\t1\t2\n" + table.to_csv(sep="\t", index_label="id"))


def write_counts(folder):
    sheet = pd.DataFrame([s[:2] for s in product("FM", ["Day0", "Day4", "Day8"], range(2))], columns=["sex", "time"])
    sheet.index = pd.Index([f"s{n}" for n in sheet.index], name="sample")
    counts = np.exp(5 + planted(40, 12) / 3).round()
    pd.DataFrame(counts, pd.Index(GENES, name="gene"), sheet.index).to_csv(folder / "counts.csv")
    sheet.to_csv(folder / "sheet.csv")


def write_h5ad(path):
    cells = list(product(["B", "NK", "T"], ["G1", "S"], range(2)))
    obs = {"_index": [f"c{n}" for n in range(12)], "bulk_labels": [c[0] for c in cells], "phase": [c[1] for c in cells]}
    with h5py.File(path, "w") as file:
        file["X"] = planted(12, 40)
        for name, columns in {"obs": obs, "var": {"_index": GENES}}.items():
            group = file.create_group(name)
            group.attrs.update({"encoding-type": "dataframe", "_index": "_index", "column-order": list(columns)[1:]})
            group.update(columns)


def write_studies(folder):
    rng = np.random.default_rng(0)
    obs = {"cell_type": rng.choice(["B", "NK", "T"], 600), "donor": rng.choice([*"abcd"], 600)}
    single_cells.write_h5ad(folder / "study.h5ad", rng.poisson(2, (600, 40)), obs)
    sheet = pd.DataFrame(product("abcd", range(3)), [f"s{n}" for n in range(12)], ["subject", "month"])
    sheet.to_csv(folder / "metadata.tsv", sep="\t", index_label="sample-id")
    lineages = {name: ["k__Bacteria", f"g__Genus{n % 9}"] for n, name in enumerate(GENES)}
    biom.write_artifacts(folder, pd.DataFrame(rng.poisson(2, (40, 12)), GENES, sheet.index), lineages)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in a folder with every file that the manual names."""
    values = planted(40, 8, 3)
    x = xr.DataArray(values, {"gene": GENES, "drug": DRUGS, "line": ["A549", "MCF7", "PC3"]})
    x.to_dataframe("value").to_csv(tmp_path / "screen.csv")
    for name in ("plate.gct", "next-plate.gct", "test_l1000.gct"):
        write_gct(tmp_path / name)
    write_counts(tmp_path)
    write_studies(tmp_path)
    write_h5ad(tmp_path / "pbmc.h5ad")
    scipy.io.savemat(tmp_path / "claus.mat", {"X": values})
    with h5py.File(tmp_path / "runs.h5", "w") as file:
        file["day2/counts"] = values
    sets = ["\t".join([f"set{n}", "", *GENES[n : n + 10]]) for n in (0, 10, 20)]
    (tmp_path / "hallmark.gmt").write_text("\n".join(sets))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@each([page for page in PAGES if blocks(page, "python")])
def test_python_examples(page, folder):
    names = {"cocluster": cocluster}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)


@each([page for page in PAGES if commands(page)])
def test_commands(page, folder):
    for environment, (command, *arguments) in commands(page):
        if command == "serve":
            # The last --host wins, so an example that serves the network stays on this machine.
            local = ["--host", "127.0.0.1", "--port", port := free_port(), "--no-browser"]
            with Program(COCLUSTER, command, *arguments, *local, COCLUSTER_HOME="home", **environment) as server:
                assert server.process.stdout.readline().startswith("cocluster is at"), server.logged
                assert urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz").status == 200
        else:
            # Drawing the figures takes a browser, and tests/export covers it.
            done = CliRunner(env=environment).invoke(main, [command, *arguments, *["--no-images"] * (command == "run")])
            assert done.exit_code == 0, done.output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text("utf-8"))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page for page in PAGES[1:] if f"]({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_reference_has_every_name_and_example():
    assert [name for name in [*cocluster.__all__, *EXAMPLES] if not re.search(rf"`{name}[`(]", REFERENCE)] == []


def test_the_reference_gives_the_real_arguments_and_attributes():
    for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", REFERENCE):
        if name in cocluster.__all__:
            real = inspect.signature(getattr(cocluster, name)).parameters.values()
            for (word, default), parameter in zip(
                re.findall(r"(\w+)(?:=(\(.*?\)|[^,]+))?", arguments), real, strict=False
            ):
                assert word == parameter.name, name
                assert not default or eval(default) == parameter.default, name
    for name, held in re.findall(r"^\| `([A-Z]\w+)` \| ([^|]*) \|$", REFERENCE, re.MULTILINE):
        kind = getattr(cocluster, name)
        assert set(re.findall(r"`(\w+)[`(]", held)) <= {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
