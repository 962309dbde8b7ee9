"""Tucker decomposition: by HOSVD or HOOI, on the observed cells, and guided by gene sets."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.tucker.algebra import leading, multiplied, peak_signs, unfolded
from cocluster.decompose.tucker.model import TuckerModel, blank_empty_slices
from cocluster.decompose.tucker.sweeps import Guided, Hooi, Hosvd
from cocluster.errors import ConvergenceWarning, InputError
from cocluster.options import Options
from cocluster.tensor import Floats, Progress, Tensor, indexes_of, values_of

_ROUNDING = 1e-14
_CENTRED = 1e-4


class TuckerSettings(Options):
    ranks: PositiveInt | tuple[PositiveInt, ...]
    method: Literal["hooi", "hosvd"]
    guide: Literal["gift", "silenced"]
    penalty: float = Field(gt=0)
    tol: float = Field(ge=0)
    max_iter: PositiveInt


@dataclass(frozen=True, eq=False)
class Membership:
    """The sets that have a member in one mode, and an (I, n_sets) array that flags the members."""

    mode: int
    names: tuple[str, ...]
    members: NDArray[np.bool_]


def fit_tucker(x: Tensor, settings: TuckerSettings, sets: Membership | None, progress: Progress) -> TuckerModel:
    """Fit the model that `cocluster.tucker` describes."""
    values = values_of(x)
    labels = indexes_of(x)
    names = tuple(str(index.name) for index in labels)
    solver = _solver(values.shape, names, settings, sets)
    with one_thread():
        explained, converged, notices = _fit(values, solver, settings, progress)
        core, factors, energies, order = _canonical(solver)
    if isinstance(solver, Hooi):
        notices += _idle(core.shape, names)
    if not converged:
        notices.append(
            f"The Tucker fit was still improving after {settings.max_iter:,} sweeps. Lower ranks settle sooner."
        )
        warnings.warn(notices[-1], ConvergenceWarning, stacklevel=3)
    shares = tuple(explained * energy / (energy.sum() or 1) for energy in energies)
    model = TuckerModel(
        core, factors, explained, shares, names, converged=converged, notices=tuple(notices), labels=labels
    )
    if sets is None or not isinstance(solver, Guided):
        return model
    means = solver.means[order] @ factors[solver.lead]
    return replace(model, guided_mode=solver.lead, sets=tuple(sets.names[s] for s in order), set_loadings=means)


def _solver(shape: tuple[int, ...], names: Sequence[str], settings: TuckerSettings, sets: Membership | None) -> Hosvd:
    """Check the ranks, and return the solver."""
    ranks = [min(settings.ranks, n) for n in shape] if isinstance(settings.ranks, int) else list(settings.ranks)
    if len(ranks) != len(shape):
        raise InputError(f"Give one rank, or one for each of the {len(shape)} modes; got {len(ranks)}.")
    for name, rank, length in zip(names, ranks, shape, strict=True):
        if rank > length:
            raise InputError(f"The rank of {name} can be at most its length, {length:,}; got {rank:,}.")
    if sets is None:
        return (Hooi if settings.method == "hooi" else Hosvd)(ranks, shape.index(max(shape)))
    return Guided(ranks, sets.mode, sets.members, settings.penalty if settings.guide == "gift" else np.inf)


def _fit(values: Floats, solver: Hosvd, settings: TuckerSettings, progress: Progress) -> tuple[float, bool, list[str]]:
    """Sweep until the loss settles. Missing cells take the model's values after each sweep, so they add no loss."""
    data = Unfolding(values)
    data.check()
    if not data.total:
        raise InputError("Every observed cell is zero, so there is nothing to decompose.")
    x, missing, notices = _started(values) if data.has_missing else (np.ascontiguousarray(values, float), None, [])
    total, loss = data.total if missing is None else float(np.vdot(x, x)), math.inf
    for n in range(settings.max_iter):
        progress(n / (n + 10), f"Fitting Tucker, sweep {n + 1}")
        before, loss = loss, total - solver.sweep(x)
        converged = abs(before - loss) <= settings.tol * loss + _ROUNDING * total
        if missing is not None:
            np.put(x, missing, _expanded(solver).take(missing))
            total = float(np.vdot(x, x))
        elif type(solver) is Hosvd:
            converged = True
        if converged:
            break
    if missing is not None or isinstance(solver, Guided):
        residual = _expanded(solver)
        residual -= x
        loss = float(np.vdot(residual, residual))
    return min(1 - loss / data.total, 1.0), converged, notices


def _started(values: Floats) -> tuple[Floats, np.ndarray, list[str]]:
    """Return a copy with the mean in its missing cells, their flat positions, and any notice."""
    x = np.array(values, float, order="C")
    missing = np.isnan(x)
    positions = np.flatnonzero(missing)
    np.put(x, positions, 0)
    np.put(x, positions, x.sum() / (x.size - len(positions)))
    n_empty = blank_empty_slices(x, missing, 0)
    notice = f"Slices with no observed cell ({n_empty:,}) have zero loadings and cannot be completed."
    return x, positions, [notice] if n_empty else []


def _expanded(solver: Hosvd) -> Floats:
    return multiplied(solver.core, {m: factor.T for m, factor in solver.factors.items()})


def _canonical(solver: Hosvd) -> tuple[Floats, tuple[Floats, ...], list[Floats], list[int]]:
    """Turn each mode to its principal axes, which leaves the model unchanged; a guided mode is only sorted and scaled.

    Returns the core, the factors, each component's sum of squares, and the order of any sets.
    """
    core, factors, lead = solver.core, solver.factors, solver.lead
    is_guided = isinstance(solver, Guided)
    weighted = multiplied(core, {lead: np.linalg.qr(factors[lead]).R.T}) if is_guided else core
    turns, turned, energies, order = {}, [], [], []
    for mode, rank in enumerate(core.shape):
        if is_guided and mode == lead:
            norms = np.linalg.norm(factors[lead], axis=0)
            order = np.argsort(-norms, kind="stable").tolist()
            sizes, turn = norms[order], np.diag(norms)[:, order]
            factor = factors[lead][:, order] / np.where(sizes > 0, sizes, 1)
        else:
            turn, sizes = leading(weighted, mode, rank)
            factor = factors[mode] @ turn
        signs = _set_signs(solver)[order] if isinstance(solver, Guided) and mode == lead else _signs(factor)
        turns[mode] = turn * signs
        turned.append(factor * signs)
        energies.append(sizes**2)
    core = multiplied(core, turns)
    core, loadings = (core, tuple(turned)) if is_guided else _aligned(core, turned, lead)
    return core, loadings, energies, order


def _signs(factor: Floats) -> Floats:
    """Make each column's peak positive, but the first's sum unless it is centred: other modes are read against it."""
    signs, total = peak_signs(factor), factor[:, 0].sum()
    if abs(total) > _CENTRED:
        signs[0] = np.sign(total)
    return signs


def _set_signs(solver: Guided) -> Floats:
    """Return the signs that make each set's slice of the core agree with the model's mean over its members."""
    patterns = unfolded(solver.core, solver.lead)
    means = solver.means @ solver.factors[solver.lead] @ patterns
    return np.where((means * patterns).sum(axis=1) < 0, -1.0, 1.0)


def _aligned(core: Floats, factors: Sequence[Floats], lead: int) -> tuple[Floats, tuple[Floats, ...]]:
    """Make positive the core's links between components of the same number, since a map draws them together.

    The first of `lead` gives way to the other modes' first, and their later ones to those of `lead`.
    """
    signs = [np.ones(rank) for rank in core.shape]
    signs[lead][0] = -1 if core.flat[0] < 0 else 1
    for mode in set(range(core.ndim)) - {lead}:
        links = core[tuple(slice(None) if m in (lead, mode) else 0 for m in range(core.ndim))].diagonal()
        signs[mode][1 : len(links)] = np.where(links[1:] < 0, -1, 1)
    return core * reduce(np.multiply.outer, signs), tuple(f * s for f, s in zip(factors, signs, strict=True))


def _idle(ranks: Sequence[int], names: Sequence[str]) -> list[str]:
    """Name any mode with more components than the others can use."""
    return [
        f"The other modes' ranks leave room for only {room} of the {rank} components of {name}; the rest are arbitrary."
        for name, rank in zip(names, ranks, strict=True)
        if rank > (room := math.prod(ranks) // rank)
    ]
