"""Small matrices, a sheet for their samples, and ways to save them."""

import gzip
from itertools import product

import numpy as np
import pandas as pd

GENES = ["TP53", "Café", "IL-2", "TNF µ", "MYC", "EGFR"]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def matrix(n_columns, genes=GENES):
    values = np.random.default_rng(1).normal(0, 900, (len(genes), n_columns)).round(2)
    return pd.DataFrame(values, pd.Index(genes, name="gene"), [f"s{n + 1}" for n in range(n_columns)])


def with_cell(frame, text, row=4, column=-2):
    frame = frame.astype(object)
    frame.iloc[row, column] = text
    return frame.to_csv()


SAVED_AS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "titles": lambda text: "Screen 4, final\n\n" + text,
    "empty rows": lambda text: text.replace("\nMYC", "\n\n,,\nMYC") + "\n",
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "remark below": lambda text: text + "\nSource: the second screen\n",
    "header one field short": lambda text: text.removeprefix("gene,"),
    "unnamed labels": lambda text: text.removeprefix("gene"),
    "unnamed index": lambda text: lines(*(f"{n or ''},{row}" for n, row in enumerate(text.splitlines()))),
}


DESIGN = pd.DataFrame(product(["NA", "007"], ["10 uM", "500 nM", "2 uM"], "12"), columns=["drug", "dose", "rep"])
SHEET = DESIGN.assign(id=[f"s{n + 1}" for n in range(12)], cost=DESIGN.drug.map({"NA": 1.5, "007": 2}))[::-1]
