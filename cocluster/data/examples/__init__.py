"""The data sets that open in one click. Listing them loads no data and no numerical library."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from cocluster.errors import InputError
from cocluster.prepare.settings import Preparation

if TYPE_CHECKING:
    import xarray as xr

_THESIS = "Tabakovic (2020), Co-clustering of Tensor Data Using Sparse Tensor Factorisation, Chalmers"


@dataclass(frozen=True)
class Example:
    """A data set, its credit, and the settings with which it first opens. `build()` returns it unprepared."""

    title: str
    description: str
    credit: str
    shape: tuple[int, ...]
    build: Callable[[], xr.DataArray]
    simulated: bool = False
    n_layers: int = 3
    preparation: Preparation = field(default_factory=Preparation)
    score: Literal["auto", "msr", "msq"] = "auto"
    screen: Literal["coclusters", "maps"] = "coclusters"


def load_example(name: str) -> xr.DataArray:
    """Return an example's tensor, unprepared.

    Parameters
    ----------
    name : {"covid", "il2", "health", "screen", "constant", "slices", "fibres", "additive"}
    """
    return example_named(name).build()


def example_named(name: str) -> Example:
    """Find an example."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. The examples are: {', '.join(EXAMPLES)}.")
    return EXAMPLES[name]


def _covid() -> xr.DataArray:
    """Label TensorLy's serology, whose samples come with a status but no name."""
    import xarray as xr
    from tensorly.datasets import load_covid19_serology

    data = load_covid19_serology()
    status, antigens, receptors = data.ticks
    samples = [f"{group} {n}" for n, group in enumerate(status, start=1)]
    coords = {"sample": samples, "antigen": antigens, "receptor": receptors, "status": ("sample", list(status))}
    return xr.DataArray(data.tensor, coords=coords, dims=("sample", "antigen", "receptor"), name="binding")


def _il2() -> xr.DataArray:
    """Label TensorLy's IL-2 responses, with times and doses rising."""
    import xarray as xr
    from tensorly.datasets import load_IL2data

    data = load_IL2data()
    ligands, times, doses, cells = data.ticks
    coords = {
        "ligand": ligands,
        "time": [f"{time:g}" for time in times[::-1]],
        "dose": [f"{dose:.3g}" for dose in doses[::-1]],
        "cell type": cells,
    }
    return xr.DataArray(data.tensor[:, ::-1, ::-1].copy(), coords=coords, dims=list(coords), name="response")


def _health() -> xr.DataArray:
    """Build the Spanish National Health Survey of 1997."""
    import xarray as xr

    men = [
        [145, 402, 84, 5, 3],
        [112, 414, 74, 13, 2],
        [80, 331, 82, 24, 4],
        [54, 231, 102, 22, 6],
        [30, 219, 119, 53, 12],
        [18, 125, 110, 35, 4],
        [9, 67, 65, 25, 8],
    ]
    women = [
        [98, 387, 83, 13, 3],
        [108, 395, 90, 22, 4],
        [67, 327, 99, 17, 4],
        [36, 238, 134, 28, 10],
        [23, 195, 187, 53, 18],
        [26, 142, 174, 63, 16],
        [11, 69, 92, 41, 9],
    ]
    coords = {
        "sex": ["Men", "Women"],
        "age": ["16-24", "25-34", "35-44", "45-54", "55-64", "65-74", "75+"],
        "health": ["Very good", "Good", "Regular", "Bad", "Very bad"],
    }
    return xr.DataArray([men, women], coords=coords, dims=list(coords), name="people").astype(float)


def _simulate(kind: str) -> xr.DataArray:
    """Build the screen, or one of the thesis's simulations."""
    from cocluster.data.examples.simulations import simulated_screen, thesis_simulation

    return simulated_screen() if kind == "screen" else thesis_simulation(kind)


def _thesis(kind: str, section: int, title: str, description: str, score: Literal["msr", "msq"] = "msr") -> Example:
    """Describe one simulation of the thesis's section 4.1."""
    credit = f"{_THESIS}, section 4.1.{section}."
    build = partial(_simulate, kind)
    return Example(title, description, credit, (10, 10, 4), build, simulated=True, n_layers=1, score=score)


EXAMPLES: dict[str, Example] = {
    "covid": Example(
        title="COVID-19 serology",
        description="Serum antibodies by sample, antigen and receptor, with each patient's status.",
        credit="Zohar et al. (2020), Cell 183(6); Tan et al. (2021), Molecular Systems Biology 17(9). From TensorLy.",
        shape=(438, 6, 11),
        build=_covid,
    ),
    "il2": Example(
        title="IL-2 responses",
        description="Signalling by ligand, time, dose and cell type: four modes, with missing cells.",
        credit="Orcutt-Jahns et al. (2021), bioRxiv. From TensorLy.",
        shape=(13, 4, 12, 8),
        build=_il2,
    ),
    "health": Example(
        title="Spanish health survey",
        description="How 6,371 people rate their health, by sex and age. Opens on its correspondence map.",
        credit="Spanish National Health Survey (1997), as tabulated by Iannacito, Coulaud and Franc (2022).",
        shape=(2, 7, 5),
        build=_health,
        n_layers=2,
        screen="maps",
    ),
    "screen": Example(
        title="Simulated drug screen",
        description="Genes by drug and cell line at full size: three layers planted in noise.",
        credit="Simulated by cocluster. No gene, drug or cell line in it is real.",
        shape=(17_500, 123, 10),
        build=partial(_simulate, "screen"),
        simulated=True,
    ),
    "constant": _thesis("constant", 1, "Constant blocks", "Eight co-clusters, each of one value.", score="msq"),
    "slices": _thesis("slices", 2, "Constant slices", "One co-cluster with a value of its own on each slice."),
    "fibres": _thesis("fibres", 3, "Constant fibres", "One co-cluster that is constant down each column."),
    "additive": _thesis("additive", 4, "Additive block", "One co-cluster that sums row, column and slice effects."),
}
