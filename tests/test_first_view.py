"""What real files open on, with default settings and the suggested preparation."""

import numpy as np
import pytest

import cocluster
from cocluster.cluster.describe import describe_coclusters
from cocluster.prepare.suggest import suggest
from tests import noises

FILES = {
    "amino_acids/claus.mat": {"variable": "X"},
    "contact_matrices/MUestimates_all_locations_1.xlsx": {},
    "contingency/HairEyeColor.csv": {},
    "contingency/Titanic.csv": {},
    "contingency/ratrank.derived.csv": {},
    "format_only/10x_pbmc68k_reduced.h5ad": {"aggregate": "mean"},
    "lung200/lung200.derived.csv": {},
    "mcf10a_ligands/MDD_RPPA_Level4.csv": {},
    "meaudret/meaudret_species.derived.csv": {},
    "metro/hangzhou.mat": {},
    "ra_cytokines/RA_DataFrame.csv": {},
    "swimmer/Swimmer.h5": {},
}


def layers_of(x):
    model = cocluster.sparse_cp(x, "auto")
    return [cocluster.find_coclusters(x, model, layer) for layer in range(model.n_layers)]


@pytest.mark.parametrize("name", FILES)
def test_a_layer_opens_with_at_most_six_coclusters(shared_data, name):
    x = cocluster.read_tensor(shared_data / name, **FILES[name])
    x = cocluster.preprocess(x, **{key: value for hint in suggest(x) for key, value in hint.changes.items()})
    assert 1 <= max(len(result.coclusters) for result in layers_of(x)) <= 6


def test_the_plate_opens_on_the_mek_inhibitors_and_the_cell_cycle(shared_data):
    x = noises.plate(shared_data)
    layers = layers_of(x)
    assert max(len(result.coclusters) for result in layers) <= 6
    first = layers[0].coclusters
    drugs = set(x["pert_iname"].values[first[0].indices[1]])
    assert len(drugs) <= 10
    assert drugs >= {"AZD-8330", "PD-0325901", "PD-184352", "trametinib"}
    sets = shared_data / "gene_sets" / "h.all.v7.0.symbols.gmt"
    tables = [cocluster.enrichment(x, 0, c.indices[0], sets) for c in first[:2]]
    assert np.nanmin([table["q"][table["term"].str.contains("G2M|E2F")].min() for table in tables]) < 1e-8


def test_the_sex_layer_of_the_mouse_is_four_coclusters_over_all_times(shared_data, tmp_path):
    x = noises.mouse(shared_data, tmp_path)
    time, sex = layers_of(x)
    assert len(time.coclusters) <= 6
    assert [c.shape for c in sex.coclusters] == [(1, 1, 3), (1, 1, 3), (4, 1, 3), (4, 1, 3)]
    assert set(describe_coclusters(x, sex)[:2]) == {"Xist: up in Female", "Xist: down in Male"}
    assert sex.score == "msq"
