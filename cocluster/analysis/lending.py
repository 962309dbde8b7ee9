"""What a link lends: a tensor of its own, which lacks all that the owner left out, and the analysis restated for it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import xarray as xr

from cocluster.analysis.members import Members
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, HeldResult, Name, Recipe
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.search import LabelIndex
from cocluster.prepare.settings import Preparation
from cocluster.tensor import labels_of, mode_names, noted

# Neither kind removes a label. Any step that is not named here is taken to.
_LAST = {"center_within", "center", "scale", "part", "part_penalty", "part_modes", "ordered", "unordered"}
_TRANSFORMS = {"cpm", "log2", "clr"}
_FIRST = {"keep", "drop"}
_LENT_ATTRS = {"kind", "summed_by"}


@dataclass(frozen=True)
class Loan:
    """The data set `key`, which is the owner's tensor after the last step of `recipe` that removes labels."""

    key: str
    recipe: Recipe

    @cached_property
    def open_steps(self) -> set[str]:
        """The fields of the preparation that are still to be applied, and that a guest may therefore change."""
        taken = self.recipe.preparation.model_dump(exclude_defaults=True).keys()
        return _LAST | _TRANSFORMS if taken <= _FIRST | _TRANSFORMS | _LAST else _LAST

    @property
    def origin(self) -> Recipe:
        """The owner's recipe as far as the tensor that is lent."""
        steps = self.recipe.preparation.model_dump(exclude=self.open_steps)
        return Recipe.of(data=self.recipe.data, reading=self.recipe.reading, preparation=steps)

    @property
    def steps(self) -> list[str]:
        """What has been done to the tensor, in words that name no label."""
        steps = self.origin.preparation
        some = {step: [(mode, "some labels") for mode, _ in getattr(steps, step)] for step in _FIRST}
        return steps.replace(**some, control=steps.control and (steps.control[0], "label")).steps()

    def tensor(self, raw: xr.DataArray) -> xr.DataArray:
        """Make the tensor from the owner's as it was read. The notes stay behind, since they may quote any label."""
        x = preprocess(raw, **dict(self.origin.preparation)).copy(deep=False)
        x.attrs = {name: value for name, value in x.attrs.items() if name in _LENT_ATTRS}
        return noted(x, f"Before it was shared: {'; '.join(self.steps)}.") if self.steps else x

    def restated(self, analysis: Analysis, x: xr.DataArray, owners: Results, guests: Results) -> Analysis:
        """Return an analysis of the owner's data as one of the lent tensor `x`, and copy the results that it holds."""
        recipe = self.guest_recipe(analysis.recipe)
        is_same = Loan(self.key, analysis.recipe).origin == self.origin
        shown = [analysis.held(), analysis.held_stability, *map(analysis.held, analysis.studies.values())]
        results: list[HeldResult] = []
        for held in analysis.results:
            if is_same and held in shown and (content := owners.contents.get(held.digest)):
                guests.contents[held.digest] = content
                results.append(held.replace(recipe=recipe.basis(held.study)))
        names = [self._name(name, x, owners, guests) for name in analysis.names]
        if analysis.focus.search and LabelIndex(x).find(analysis.focus.search).unknown:
            analysis = analysis.with_focus(search="")
        return analysis.replace(recipe=recipe, results=results, names=names, earlier=(), plan=None)

    def guest_recipe(self, recipe: Recipe) -> Recipe:
        """Return what is left to do of one of the owner's recipes."""
        steps = Preparation.of(**recipe.preparation.model_dump(include=self.open_steps))
        return Recipe(data=self.key, preparation=steps, fit=recipe.fit)

    def _name(self, name: Name, x: xr.DataArray, owners: Results, guests: Results) -> Name:
        """Take from a name of an earlier fit the members that are not lent."""
        members: Members | None = owners.get(name.labels)
        if members is None:
            return name.replace(labels=None)
        left = members.among({mode: set(labels_of(x, n).tolist()) for n, mode in enumerate(mode_names(x))})
        if left.labels != members.labels:
            # The sums of the labels' hashes would confirm a guess at the others. No guest knows the owner's key.
            salted = (hashlib.sha256(f"{self.recipe.data}{one}".encode()).hexdigest() for one in members.sums)
            left = replace(left, sums=tuple(int(digits[:16], 16) for digits in salted))
            name = name.replace(members=left.identity)
        return name.replace(labels=guests.add(left))
