"""From a recipe to its fit, doing only the steps that the cache does not hold."""

from collections.abc import Callable
from functools import lru_cache

import xarray as xr

from cocluster.analysis import Analysis, Recipe
from cocluster.config import Config
from cocluster.data.examples import EXAMPLES, load_example
from cocluster.data.read import read_tensor
from cocluster.decompose.settings import FitSettings
from cocluster.decompose.sparse import sparse_cp
from cocluster.errors import InputError
from cocluster.fitted import Fitted
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.settings import Preparation
from cocluster.store.cache import Cache, key_of
from cocluster.store.library import Library
from cocluster.tensor import Progress, labelled


class NotComputedError(Exception):
    """The cache lacks a result that takes too long to compute within a request."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe


class Workspace:
    """An installation's data sets and fits. Jobs call `compute`; requests only look up."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.library = Library(config)
        self.cache = Cache(config)
        self.fitted = lru_cache(8)(self._fitted)

    def title(self, data: str) -> str:
        """Return the name by which people know a data set."""
        return EXAMPLES[data].title if data in EXAMPLES else self.library.upload(data).name

    def compute(self, recipe: Recipe, progress: Progress) -> None:
        """Read, prepare and fit, and store each step."""
        x = self._cached(recipe.replace(preparation=Preparation()), lambda: self._read(recipe, progress))
        progress(0.08, "Preparing the data")
        x = self._cached(recipe, lambda: preprocess(x, **dict(recipe.preparation)))
        if self.cache.get(key_of(recipe)) is None:
            model = sparse_cp(x, **dict(recipe.fit), progress=lambda share, step: progress(0.1 + 0.9 * share, step))
            self.cache.put(key_of(recipe), model, recipe.data)

    def _read(self, recipe: Recipe, progress: Progress) -> xr.DataArray:
        progress(0.02, "Reading the data")
        if recipe.data in EXAMPLES:
            return labelled(load_example(recipe.data))
        return read_tensor(self.library.upload(recipe.data), **dict(recipe.reading))

    def _cached(self, recipe: Recipe, make: Callable[[], xr.DataArray]) -> xr.DataArray:
        x = self.cache.get_tensor(_tensor_key(recipe))
        if x is None:
            self.cache.put_tensor(_tensor_key(recipe), x := make(), recipe.data)
        return x

    def _fitted(self, recipe: Recipe) -> Fitted:
        x, model = self.cache.get_tensor(_tensor_key(recipe)), self.cache.get(key_of(recipe))
        if x is None or model is None:
            raise NotComputedError(recipe)
        return Fitted(x, model)


def example_analysis(name: str) -> Analysis:
    """Return the analysis with which an example opens."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. The examples are: {', '.join(EXAMPLES)}.")
    example = EXAMPLES[name]
    recipe = Recipe(data=name, preparation=example.preparation, fit=FitSettings(n_layers=example.n_layers))
    return Analysis.start(recipe, score=example.score)


def _tensor_key(recipe: Recipe) -> str:
    return key_of(recipe.data, recipe.reading, recipe.preparation)
