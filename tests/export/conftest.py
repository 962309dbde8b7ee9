import numpy as np
import pandas as pd
import pytest

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.settings import Analysis, Name, Recipe
from cocluster.export.catalogue import EXPORTS
from cocluster.export.subject import ExportSubject
from cocluster.hosting.config import Config
from cocluster.hosting.store.workspace import Job, Workspace

HOSTILE = [
    *("007", "MARCH1", "=1+1", "-1", "+2.5", "CD8+", "@SUM(A1)", "<b>x</b>", "<r>y</r>", "é'\"\\{x}"),
    "</script><script>window.hacked=1</script>",
]


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def opened():
    def subject_of(workspace, analysis, title="A <i>title</i>"):
        workspace.compute(Job(task="fit", recipe=analysis.recipe), lambda *_: None)
        files = {key: workspace.uploads.path(key) for key in analysis.files if len(key) == 32}
        return ExportSubject(LayerFindings(workspace.fitted(analysis.recipe), analysis), title, files)

    return subject_of


@pytest.fixture(scope="session")
def subject(tmp_path_factory, opened):
    """Two planted blocks, the first on hostile labels, with side files, moved lines and a named co-cluster."""
    folder = tmp_path_factory.mktemp("subject")
    genes = [*HOSTILE, *(f"g{n}" for n in range(29))]
    x = np.random.default_rng(0).normal(size=(40, 8, 3))
    x[:11, :4] += 9
    x[20:30, 4:] -= 5
    index = pd.MultiIndex.from_product([genes, list("abcdefgh"), ["t1", "t2", "t3"]], names=["gene", "drug/dose", "t"])
    pd.Series(x.ravel().round(3), index, name="value").to_csv(folder / "it's {a} é.csv")
    pd.DataFrame({"gene": genes, "name": ["=up"] * 11 + ["other"] * 29}).to_csv(folder / "genes.csv", index=False)
    (folder / "sets.gmt").write_text("<i>PLANTED</i>\tna\t" + "\t".join(HOSTILE) + "\nREST\tna\tg1\tg2\tg3\tg4\tg5\n")
    workspace, keys = Workspace(Config(home=folder / "home")), []
    for name in ("it's {a} é.csv", "genes.csv", "sets.gmt"):
        with (folder / name).open("rb") as file:
            keys.append(workspace.uploads.add(name, file))
    recipe = Recipe.of(
        data=keys[0], reading={"annotations": [keys[1]]}, preparation={"drop": {"gene": "g28"}}, fit={"n_layers": 3}
    )
    analysis = Analysis.start(recipe, n_clusters=(1, 1, 1)).replace(gene_sets=keys[2]).with_view(layer=1)
    analysis = analysis.with_lines(score="msq", n_clusters=(3, 2, 1), msq_filter=1.05, msq_merge=None)
    first = opened(workspace, analysis).layers[0]
    name = Name(members=first.identities[0], name="=<u>named</u>", note="two\tparts\nhere", layer=0, lines=first.lines)
    return opened(workspace, analysis.replace(names=[name]))


@pytest.fixture(scope="session")
def exported(subject, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for name, export in EXPORTS.items():
        export.write(subject, folder / name)
    return folder
