import numpy as np
import pytest
import xarray as xr
from scipy.stats import chi2_contingency

import cocluster
from cocluster.analysis.studies.maps import MapsStudy, MapsView


def shown(client):
    workspace, analysis = client.workspace, client.tab.analysis
    return analysis.maps, workspace.context(analysis.recipe), client.tab.results.of(analysis, analysis.maps.study())


@pytest.mark.parametrize(
    ("action", "variable", "table"),
    [
        (("map_setting", "centred", True), "correspondence", "ca-coordinates"),
        (("map_method", "tucker"), "tucker", "tucker-loadings"),
    ],
)
def test_the_script_gives_the_numbers_in_the_tables(client, action, variable, table):
    view, context, result = shown(client.send("example", "health").send(*action))
    names = {"cocluster": cocluster, "x": context.x, "raw": context.raw()}
    exec("\n".join(view.script(repr)), names)
    again = names[variable].factors if variable == "tucker" else names[variable].coordinates
    ages = view.tables(context, result)[table].query("mode == 'age'").filter(regex="axis|component")
    np.testing.assert_allclose(ages.iloc[:, :2], again[1][:, :2])
    assert ("HOOI" if variable == "tucker" else "The centred table (total 6,371)") in view.paragraph(result)


def test_axes_swap_and_need_no_job(client):
    n_jobs = client.send("example", "health").n_jobs
    client.send("map_axis", 0, 2)
    assert (client.tab.analysis.maps.axes, client.n_jobs) == ((2, 1), n_jobs)


def test_a_refused_method_leaves_the_controls_within_reach(client):
    client.send("example", "covid").send("show_screen", "maps").send("map_method", "correspondence")
    assert "never negative values" in client.body
    with pytest.raises(cocluster.InputError, match="negative"):
        MapsStudy().run(shown(client)[1])
    assert shown(client.send("map_method", "tucker").send("map_rank", 1, 2))[2].core.shape == (3, 2, 3)


def test_correspondence_takes_the_counts_of_the_labels_kept(client):
    client.send("example", "health").send("review_import").send("prepare", {"log2": True})
    client.send("pick_labels", "drop", "age", ["75+"]).send("fit").send("show_screen", "maps")
    view, context, result = shown(client.send("map_method", "correspondence"))
    counts = cocluster.load_example("health").drop_sel(age="75+")
    np.testing.assert_allclose(context.x, np.log2(counts + 1))
    names = {"cocluster": cocluster, "x": context.x, "raw": context.raw()}
    exec("\n".join(view.script(repr)), names)
    for found in (result.whole, names["correspondence"]):
        assert found.chi_squared == pytest.approx(chi2_contingency(counts.values).statistic)
    assert "counts are taken as read" in view.paragraph(result)


def test_a_set_stays_on_its_axis_when_a_refit_reorders_the_sets():
    view, sets = MapsView(axes=("c", "a")), {name: [f"gene {name}"] for name in "abc"}
    for sizes in ([3, 2, 1], [1, 3, 2]):
        x = xr.DataArray(np.diag(sizes), {"gene": [f"gene {name}" for name in sets]}, ("gene", "drug"))
        model = cocluster.tucker(x, 3, gene_sets=sets)
        assert model.sets[0] == "abc"[np.argmax(sizes)]
        assert [model.sets[axis] for axis in view.shown_axes(model)] == ["c", "a"]
