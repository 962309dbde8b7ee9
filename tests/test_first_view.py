"""What real files open on, with default settings and the suggested preparation."""

from contextlib import chdir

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
    "infant_gut/table.biom": {"samples": "metadata.derived.tsv", "aggregate": "sum", "where": {"mom_child": "C"}},
    "lung200/lung200.derived.csv": {},
    "mcf10a_ligands/MDD_RPPA_Level4.csv": {},
    "meaudret/meaudret_species.derived.csv": {},
    "metro/hangzhou.mat": {},
    "ra_cytokines/RA_DataFrame.csv": {},
    "swimmer/Swimmer.h5": {},
}


def suggested(folder, name):
    with chdir((folder / name).parent):
        x = cocluster.read_tensor(folder / name, **FILES[name])
    return cocluster.preprocess(x, **{key: value for hint in suggest(x) for key, value in hint.changes.items()})


def layers_of(x):
    model = cocluster.sparse_cp(x, "auto")
    return [cocluster.find_coclusters(x, model, layer) for layer in range(model.n_layers)]


@pytest.mark.parametrize("name", FILES)
def test_a_layer_opens_with_at_most_six_coclusters(shared_data, name):
    assert 1 <= max(len(result.coclusters) for result in layers_of(suggested(shared_data, name))) <= 6


def test_one_strong_antibody_is_not_the_whole_core(shared_data):
    x = cocluster.read_tensor(shared_data / "mcf10a_ligands" / "MDD_RPPA_Level4.csv")
    x = cocluster.preprocess(x, control={1: "ctrl"})
    found = {name for c in layers_of(x)[0].coclusters for name in x["antibody"].values[c.indices[0]]}
    assert found > {"Myosin-IIa_pS1943", "YAP", "p21"}


def test_sites_that_go_opposite_ways_are_not_merged(shared_data):
    for result in layers_of(suggested(shared_data, "meaudret/meaudret_species.derived.csv")):
        assert result.coclusters
        assert all(np.ptp(np.sign(result.blocks.loadings[1][c.indices[1]])) == 0 for c in result.coclusters)


@pytest.mark.parametrize("seed", range(1, 4))
def test_no_mek_inhibitor_drops_out_from_another_start(shared_data, seed):
    x = noises.plate(shared_data)
    first = cocluster.find_coclusters(x, cocluster.sparse_cp(x, "auto", random_state=seed)).coclusters[0]
    drugs, known = set(x["pert_iname"].values[first.indices[1]]), noises.MECHANISMS["MEK/RAF"]
    assert drugs >= known
    assert len(drugs) < 2 * len(known)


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
