import gzip
import unicodedata
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cocluster.data.formats.text import delimited
from cocluster.data.read import read_tensor
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

VALUES = np.random.default_rng(0).normal(0, 900, (3, 2, 3)).round(2)
LABELS = [["Café", "IL-2", "TNF µ"], ["aspirin", "caffeine"], ["1", "2", "10"]]
HEADER = "gene,drug,dose,value"
ROWS = [f"{','.join(cell)},{value}" for cell, value in zip(product(*LABELS), VALUES.flat, strict=True)]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def numbered(rows):
    return [f"{i},{row}" for i, row in enumerate(rows)]


def with_value(text, position=11):
    return lines(HEADER, *ROWS[:position], f"{ROWS[position].rpartition(',')[0]},{text}", *ROWS[position + 1 :])


def with_values(texts, separator=","):
    rows = [separator.join([*cell, text]) for cell, text in zip(product("ab", "xyz"), texts, strict=True)]
    return lines(separator.join(["row", "column", "value"]), *rows)


CLEAN = lines(HEADER, *ROWS)
QUOTED = lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS]))
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "spaces and quotes": QUOTED.replace(",", " "),
    "padding": CLEAN.replace(",", " , "),
    "padding before quotes": QUOTED.replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": lines("Screen 4, final", "Exported:,today,noon", ",,,", "") + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": lines(HEADER, "", *ROWS[:4], ",,,", "  ", *ROWS[4:], ",,,", ""),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": lines(HEADER, *(f"{row}," for row in ROWS)),
    "header one field short": lines(HEADER, *numbered(ROWS)),
    "unnamed index": lines(f",{HEADER}", *numbered(ROWS)),
    "named row counter": lines(f"line,{HEADER}", *numbered(ROWS)),
    "one accent stored apart": CLEAN.replace("é", "e\u0301", 1),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "rows reversed": lines(HEADER, *ROWS[::-1]),
}


@pytest.fixture(params=["one block", "many blocks"])
def read(request, tmp_path, monkeypatch):
    """Read some content as a small file is read, and as a large one is."""
    if request.param == "many blocks":
        monkeypatch.setattr(delimited, "BLOCK_CHARS", 60)
        monkeypatch.setattr(delimited, "HEAD_LINES", 16)

    def read(content, name="data.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tensor(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_tensor(read, way):
    x = read(SAVED_AS[way], **dict(ReadOptions()))
    assert {name: list(coord.values) for name, coord in x.coords.items()} == dict(
        zip(("gene", "drug", "dose"), LABELS, strict=True)
    )
    np.testing.assert_array_equal(x, VALUES)


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "nan", "None", "007", "7", "1e5", "MARCH1", "null"],
        ["007", "7", "1e5", "7.0"],
        ["a.b", "a b", "基因", "ген", "a,b", 'a "b"', "two\nlines", "=1+1"],
    ],
)
def test_labels_stay_text(read, labels):
    frame = pd.DataFrame(product(labels, "xy"), columns=["gène id", "a.b"]).assign(value=np.arange(2 * len(labels)))
    x = read(frame.to_csv(index=False))
    assert x.dims == ("gène id", "a.b")
    np.testing.assert_array_equal(x.loc[labels].values.ravel(), frame.value)


def test_an_inch_mark_is_part_of_a_label(read):
    assert read(CLEAN.replace("aspirin", '5" disc')).drug.values.tolist() == ['5" disc', "caffeine"]


@pytest.mark.parametrize("text", ["NA", "N/A", "NaN", "#N/A", "#VALUE!", "", " ", '""'])
def test_missing_values(read, text):
    assert np.flatnonzero(np.isnan(read(with_value(text)))).tolist() == [11]


def test_an_absent_combination_is_missing(read):
    x = read(lines(HEADER, *ROWS[1:]))
    assert np.flatnonzero(np.isnan(x)).tolist() == [0]
    assert "1 of the 18 cells" in x.notes[0]


@pytest.mark.parametrize("text", ["high", "<0.1", "inf", "-Infinity", "1e999", '"1,5"', "10²", "1.2.3"])
def test_other_text_and_infinities_are_placed(read, text):
    with pytest.raises(InputError, match=r"^data.txt, row 16, column 'value'"):
        read("Title\n\n" + with_value(text).replace("\nIL-2", "\n\nIL-2", 1))


@pytest.mark.parametrize(
    ("texts", "separator", "options", "first"),
    [
        (['"1,234.5"', "2", "3", "4", "5", "6"], ",", {}, 1234.5),
        (["1.234,5", "2", "3", "4", "5", "6"], ";", {}, 1234.5),
        (["1,234", "0,5", "3", "4", "5", "6"], "\t", {}, 1.234),
        (["1,234", "2", "3", "4", "5", "6"], "\t", {"decimal": "."}, 1234),
    ],
)
def test_thousands_and_decimals(read, texts, separator, options, first):
    assert read(with_values(texts, separator), **options)[0, 0] == first


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (lines(HEADER), "no rows"),
        (lines(*ROWS), "no header"),
        (lines("a", "b"), "not a table"),
        (lines("a,b", "x,1", "y,2"), "2 to 6 modes"),
        (bytes(range(256)) * 9, "text|not a table"),
        (gzip.compress(CLEAN.encode())[:-20], "incomplete gzip"),
        (CLEAN.replace("aspirin", "Aspirin", 1), "row 2, column 'drug': 'Aspirin', 'aspirin' seem to be one"),
        (CLEAN.replace(",2,", ",2.0,", 1), "row 3, column 'dose': '2', '2.0' seem to be one"),
        (with_value("1,5"), "row 13 has 5 fields"),
        (with_value('"1.5'), "row 13 has a quotation mark"),
        (CLEAN + "Total,,,12\n", "row 20, column 'drug': the label is blank"),
        (CLEAN + "Café,aspirin,2,7\n", r"rows 3 and 20 give two values, -118.89 and 7, for gene = 'Café'"),
        (with_values(["1,234", "2", "3", "4", "5", "6"], "\t"), "decimals or thousands"),
        (with_values(["1.234", "2", "3", "4", "5", "6"], ";"), "decimals or thousands"),
        (CLEAN.replace("\n", "%\n"), "row 2, column 'value%'"),
        (lines(f"{HEADER},p", *(f"{row},{1 / (i + 2)}" for i, row in enumerate(ROWS))), "'value', 'p'. Choose"),
    ],
)
def test_refusals_name_the_cause_and_no_folder(read, tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert tmp_path.name not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"modes": ["gene", "Drug"]}, "no column 'Drug'"),
        ({"modes": ["gene", "gene"]}, "twice"),
        ({"value": "drug"}, "'aspirin' is not a number"),
        ({"aggregate": "max"}, "aggregate"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"limits": Limits(max_cells=17)}, "makes 18 cells"),
    ],
)
def test_bad_choices(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN, **options)


@pytest.mark.parametrize("aggregate", ["mean", "median", "sum"])
def test_replicates_are_combined_without_the_missing(read, aggregate):
    x = read(with_value("NA"), modes=["drug", "gene"], aggregate=aggregate)
    values = np.where(np.arange(18).reshape(VALUES.shape) == 11, np.nan, VALUES)
    np.testing.assert_allclose(x, getattr(np, f"nan{aggregate}")(values, axis=2).T)


def test_doubtful_labels_are_pointed_out(read):
    assert "dates: '1-Mar'" in read(CLEAN.replace("IL-2", "1-Mar")).notes[0]
    assert "'Aspirin', 'aspirin'" in read(CLEAN.replace("caffeine", "Aspirin")).notes[-1]


@given(st.text(st.characters(categories=["L"], min_codepoint=128), min_size=1))
@example("Guë Vésô-Duçfäsö")
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, label):
    path = tmp_path_factory.mktemp("utf8") / "data.csv"
    path.write_bytes(CLEAN.replace("Café", label).encode())
    assert unicodedata.normalize("NFC", label) in read_tensor(path).gene.values.tolist()


def test_an_accent_far_down_a_windows_file(read):
    text = lines("a,b,v", *(f"gene{i},{j},0.5" for i in range(3000) for j in "xy"), "5 µg,x,1")
    assert "5 µg" in read(text.encode("cp1252"), modes=["a", "b"]).a


def test_limits_come_from_the_environment(read, monkeypatch):
    assert Limits().max_cells >= 175_000 * 123 * 10
    monkeypatch.setenv("COCLUSTER_MAX_UNPACKED_BYTES", "10000")
    with pytest.raises(InputError, match="10,000 bytes"):
        read(gzip.compress(CLEAN.encode() * 100))


def test_an_id_chosen_as_a_mode_is_refused(read):
    with pytest.raises(InputError, match="1,000,000,000 cells"):
        read(lines("a,b,c,v", *(f"a{i},b{i},c{i},1" for i in range(1000))), modes=["a", "b", "c"])


@given(st.lists(st.integers(2, 4), min_size=2, max_size=5), st.integers(0, 999), st.booleans())
def test_a_shuffled_long_table_gives_back_its_tensor(tmp_path_factory, shape, seed, are_counts):
    rng = np.random.default_rng(seed)
    shape = [9, *shape[1:]]
    values = rng.poisson(3, shape) if are_counts else rng.normal(size=shape)
    frame = pd.DataFrame(np.ndindex(*shape)).add_prefix("mode").assign(value=values.ravel())
    path = tmp_path_factory.mktemp("long") / "data.csv"
    frame.sample(frac=1, random_state=seed).to_csv(path)
    np.testing.assert_array_equal(read_tensor(path), values)


def test_descriptions_become_coordinates_and_sample_names_do_not_become_modes(tmp_path):
    frame = pd.DataFrame(product([30, 4, 100], "ab", [1, 24]), columns=["donor", "drug", "hours"])
    frame = frame.assign(age=frame.donor + 20, sample=frame.drug + frame.hours.astype(str), lab="x", v=frame.index / 7)
    frame.to_csv(tmp_path / "data.csv", index=False)
    x = read_tensor(tmp_path / "data.csv")
    assert x.dims == ("donor", "drug", "hours")
    assert x.age.values.tolist() == [24, 50, 120]
    assert x.notes == ["These columns were not used: 'sample', 'lab'."]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("ra_cytokines/RA_DataFrame.csv", {"Stimulant": 4, "Inhibitor": 6, "Donor": 7, "Cytokine": 51}),
        ("contingency/HairEyeColor.csv", {"Hair": 4, "Eye": 4, "Sex": 2}),
        ("contingency/Titanic.csv", {"Class": 4, "Sex": 2, "Age": 2, "Survived": 2}),
        ("contingency/ratrank.derived.csv", {"rating": 9, "ranking": 9, "country": 5}),
    ],
)
def test_real_files_need_no_options(shared_data, name, sizes):
    x = read_tensor(shared_data / name)
    assert x.sizes == sizes
    frame = pd.read_csv(shared_data / name, dtype=dict.fromkeys(sizes, str))
    expected = frame.set_index(list(sizes)).iloc[:, -1].to_xarray()
    np.testing.assert_allclose(x, expected.reindex_like(x))
    assert ("Status" in x.coords) == ("Donor" in sizes)


def test_an_absent_file(tmp_path):
    with pytest.raises(InputError, match=r"^x\.csv cannot be opened"):
        read_tensor(tmp_path / "x.csv")
