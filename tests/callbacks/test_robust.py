import numpy as np
import pytest
from click.testing import CliRunner
from plotly.graph_objects import Figure

import cocluster
from cocluster.analysis.studies.base import Context
from cocluster.analysis.studies.robust import RobustView
from cocluster.cli import main
from cocluster.hosting.store.workspace import example_analysis
from cocluster.tensor import labelled
from layouts import robust


def opened(client, name):
    page = client.send("dismiss").tab.opening(example_analysis(name)).page
    client.held = {"page": page.model_dump(mode="json")}
    return client.send("show_screen", "robust")


def test_a_part_goes_to_co_clustering_and_back(client):
    x = opened(client, "covid").tab.findings.fitted.x
    assert client.tab.analysis.robust.study() is None
    client.send("robust_penalty", "2").send("robust_mode", 1, 1).send("run_robust")
    before, model = client.tab.analysis, cocluster.robust_pca(x, 2, (0, 1))
    for part in ("sparse", "low_rank"):
        client.send("robust_send", part)
        np.testing.assert_allclose(client.tab.findings.fitted.x, getattr(model, part), atol=1e-5)
        n_jobs = client.n_jobs
        assert "robust-facts" in client.send("show_screen", "robust").body
    after = client.send("robust_whole").tab.analysis
    assert (after.recipe, after.robust, client.n_jobs) == (before.recipe, before.robust, n_jobs)


@pytest.mark.parametrize("action", [("robust_penalty", "0"), ("robust_top", "none"), ("robust_mode", 0, 7)])
def test_a_bad_entry_changes_nothing(client, action):
    before = opened(client, "covid").tab.analysis
    assert client.send(*action).tab.analysis == before
    assert client.notice
    assert "log" not in client.notice


@pytest.mark.parametrize(("name", "number"), [("covid", 0), ("il2", 5)])
def test_the_exports_agree_with_the_script(client, name, number):
    analysis = opened(client, name).send("run_robust").send("robust_slice", number).tab.analysis
    view, context = analysis.robust, client.workspace.context(analysis.recipe)
    result, names = client.workspace.require(analysis.recipe, view.study()), {"cocluster": cocluster, "x": context.x}
    exec("\n".join(view.script(str)), names)
    model, picture = names["robust"], result.pictures[number]
    assert view.tables(context, result)["robust-pca-ranking"].equals(model.ranking().reset_index())
    assert f"tubal rank was {model.rank}" in view.paragraph(result)
    assert [Figure(draw()).data[0].type for _, draw in view.figures(context, result).values()] == ["heatmap"] * 3
    drawn = np.nansum(np.abs(picture.cells["sparse"]), axis=1)
    np.testing.assert_allclose(drawn, model.ranking().iloc[:, 1 + number].nlargest(len(drawn)), rtol=1e-5)


def test_a_matrix_has_no_slices_and_rows_without_outliers_are_not_listed():
    cells = np.ones((400, 200))
    cells[4, 133] = 9
    context, view = Context(labelled(cells), None, None, None, lambda *_: None), RobustView(asked=True, slice=3)
    result = view.study().run(context)
    assert view.top(result, "robust").tolist() == [4]
    assert list(view.tables(context, result)["robust-pca-ranking"]) == ["mode 1", "rank", "score"]
    assert result.pictures[0].cells["sparse"].max() == pytest.approx(8)
    assert len(robust.parts(context.x, result, view.shown_slice(result), None)) == 3


def test_the_command_line_takes_a_part(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(20, 10, 3)))
    result = CliRunner().invoke(main, ["inspect", str(tmp_path / "x.npy"), "--part", "sparse", "--part-penalty", "1.5"])
    assert "Keep the sparse part of a robust PCA, penalty 1.5" in result.output
