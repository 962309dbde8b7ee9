"""The analysis that a command asks for: a bundle's or saved settings or the defaults, with the flags over them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.cli.flags import given_for
from cocluster.cluster.settings import LayerSettings
from cocluster.data.formats import is_store
from cocluster.data.formats.archive import packed
from cocluster.errors import InputError
from cocluster.export import bundle, saved
from cocluster.export.catalogue import BUNDLE_ENDING
from cocluster.figures.paper import Paper
from cocluster.hosting.config import Config
from cocluster.hosting.store.uploads import Uploads
from cocluster.limits import Limits


@contextmanager
def requested(file: Path, flags: dict[str, Any]) -> Iterator[tuple[Analysis, dict[str, Path], Results]]:
    """Yield the analysis, the file behind each of its keys, and its results. A bundle's files end with the context."""
    results = Results()
    with TemporaryDirectory() as folder:
        if file.suffix.lower() == BUNDLE_ENDING:
            uploads = Uploads(Config.of(home=Path(folder)))
            analysis = bundle.unpack(file, uploads.add, Limits(), results_of=lambda _: results)
            files = {key: uploads.path(key) for key in saved.roles(analysis)}
        else:
            is_several = file.is_dir() and not is_store(file)
            data = packed(file.resolve(), Path(folder), Limits()) if is_several else file
            analysis, files = Analysis.start(Recipe.start("data")), {"data": data}
        analysis = analysis.replace(title=analysis.title or file.name[:200])
        sides = _side_files(flags)
        files |= {key: Path(key) for key in (sides["samples"], *sides["annotations"], sides["gene_sets"]) if key}
        sides = {name: keys or _sides_of(analysis)[name] for name, keys in sides.items()}
        if flags.get("settings"):
            settings = saved.read(flags["settings"])
            _check_given(_sides_of(settings), sides)
            recipe = settings.recipe.replace(
                data=analysis.recipe.data, reading=settings.recipe.reading.replace(plan=None)
            )
            analysis = settings.replace(recipe=recipe, title=analysis.title, plan=None)  # the data may be others
        yield _overridden(analysis, flags | sides), files, results


def _side_files(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of the side files that flags name: their absolute paths, which no other key can equal."""

    def key(path: str | Path | None) -> str | None:
        return str(Path(path).absolute()) if path else None

    tables = tuple(map(key, flags["annotations"]))
    return {"samples": key(flags["samples"]), "annotations": tables, "gene_sets": key(flags.get("gene_sets"))}


def _sides_of(analysis: Analysis) -> dict[str, Any]:
    reading = analysis.recipe.reading
    return {"samples": reading.samples, "annotations": reading.annotations, "gene_sets": analysis.gene_sets}


def _check_given(needed: dict[str, Any], given: dict[str, Any]) -> None:
    if needed["samples"] and not given["samples"]:
        raise InputError("These settings need a sample sheet. Give it with --samples.")
    if needed["gene_sets"] and not given["gene_sets"]:
        raise InputError("These settings need a GMT file of gene sets. Give it with --gene-sets.")
    if len(given["annotations"]) < (n := len(needed["annotations"])):
        raise InputError(f"These settings need annotation tables, {n} in all. Give each with --annotations.")


def _overridden(analysis: Analysis, flags: dict[str, Any]) -> Analysis:
    parts = {name: part for name, part in analysis.recipe if name != "data"}
    recipe = analysis.recipe.replace(**{n: part.replace(**given_for(type(part), flags)) for n, part in parts.items()})
    if recipe.basis().reading != analysis.recipe.basis().reading:
        analysis, recipe = analysis.replace(plan=None), recipe.replace(reading=recipe.reading.replace(plan=None))
    lines = given_for(LayerSettings, flags)
    return analysis.replace(
        recipe=recipe,
        layers=[layer.replace(lines=layer.lines.replace(**lines)) for layer in analysis.layers],
        view=analysis.view.replace(paper=analysis.view.paper.replace(**given_for(Paper, flags))),
        **_methods(analysis, flags),
    ).with_gene_sets(flags["gene_sets"])


def _methods(analysis: Analysis, flags: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of the other methods that flags ask for."""
    asked: dict[str, Any] = {}
    if flags.get("tucker") and flags["correspondence"]:
        raise InputError("One run makes one kind of map. Choose --tucker or --correspondence.")
    if ranks := flags.get("tucker"):
        study = {"method": "tucker", "ranks": ranks if len(ranks) > 1 else ranks[0], "solver": flags["tucker_solver"]}
        asked["maps"] = {"asked": study}
    if form := flags.get("correspondence"):
        asked["maps"] = {"asked": {"centred": form == "centred", "missing_as_zero": flags["missing_as_zero"]}}
    if flags.get("robust_pca"):
        asked["robust"] = analysis.robust.replace(asked=True)
    if flags.get("stability"):
        asked["stability"] = analysis.stability or {}
    return asked
