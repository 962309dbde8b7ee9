"""The last step of reading: the modes get the names and the order that the analyst wants."""

import numpy as np
import xarray as xr

from cocluster.data.settings import ReadOptions
from cocluster.decompose.algebra.samples import samples_of, with_samples
from cocluster.errors import InputError
from cocluster.tensor import is_in_memory, mode_index, mode_names


def in_order(modes: tuple[str, ...], options: ReadOptions) -> tuple[str, ...]:
    """Put first the modes that `order` lists.

    >>> in_order(("gene", "drug", "dose"), ReadOptions(order=("dose",)))
    ('dose', 'gene', 'drug')
    """
    return tuple(dict.fromkeys([*(mode for mode in options.order if mode in modes), *modes]))


def arranged(x: xr.DataArray, options: ReadOptions) -> xr.DataArray:
    """Reorder and rename the modes. Labels and annotations move with their mode."""
    new = dict(options.rename)
    for mode in (*new, *options.order):
        mode_index(x, mode)
    names = {name: new.get(name, name) for name in (*mode_names(x), *map(str, x.coords))}
    for mode, name in new.items():
        if rivals := [other for other in names if other != mode and names[other] == name]:
            rival = "another mode" if rivals[0] in x.dims else f"an annotation of {x[rivals[0]].dims[0]!r}"
            raise InputError(f"The mode {mode!r} cannot be called {name!r}: {rival} has that name.")
    if (order := in_order(mode_names(x), options)) != x.dims:
        x = x.transpose(*order)
        x = x.copy(deep=False, data=np.ascontiguousarray(x.values)) if is_in_memory(x.values) else x
    coords = {names[str(name)]: (names[str(coord.dims[0])], coord.values) for name, coord in x.coords.items()}
    renamed = xr.DataArray(x.values, coords, [names[mode] for mode in order], attrs=x.attrs) if new else x
    return with_samples(renamed, samples_of(x))
