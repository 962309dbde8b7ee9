import numpy as np
import pytest

import cocluster
from cocluster.studies.maps import MapsStudy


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
    names = {"cocluster": cocluster, "x": context.x}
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
