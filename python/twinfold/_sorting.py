"""Sorting, searching and sets. Numbers are in their usual order, with -0 equal to +0 and NaN last."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _core, _reduction
from ._conversion import as_operands, asarray
from ._core import Array
from ._types import ArrayLike

__all__ = [
    "argsort",
    "flatnonzero",
    "isin",
    "nonzero",
    "searchsorted",
    "sort",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


def _along(x: ArrayLike, axis: int | None) -> tuple[ArrayLike, int]:
    return (_core.reshape(x, -1, None), 0) if axis is None else (x, axis)


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A sorted copy. The sort is always stable, whatever `kind` and `stable` say."""
    return _core.sort(*_along(x, axis), bool(descending))


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The indices that sort `x`. Equal elements keep their order, whatever `kind` and `stable` say."""
    return _core.argsort(*_along(x, axis), bool(descending))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    return _core.nonzero(x)


def flatnonzero(x: ArrayLike, /) -> Array:
    """The positions in C order of the elements that are not zero."""
    return _core.flatnonzero(x)


def searchsorted(x: ArrayLike, values: ArrayLike, /, side: str = "left", sorter: ArrayLike = None) -> Array:
    """Where each value would go into a vector that is sorted, or that the indices `sorter` sort."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    x, values = as_operands((x, values))
    return _core.searchsorted(x, values, side == "right", sorter)


def isin(
    elements: ArrayLike, candidates: ArrayLike, /, assume_unique: bool = False, invert: bool = False
) -> Array:
    """Whether each element equals one of the candidates, or with `invert` none."""
    found = _core.isin(*as_operands((elements, candidates)))
    return ~found if invert else found


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, in ascending order. Each NaN is distinct."""
    return _core.unique_values(x)


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs."""
    return UniqueCounts(*_core.unique_counts(x))


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """The distinct elements, where each first occurs, each element's place among them, and their counts."""
    return UniqueAll(*_core.unique_all(x))


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """The distinct elements, and each element's place among them."""
    return UniqueInverse(*unique_all(x)[::2])


def unique(
    x: ArrayLike, /, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    """NumPy's spelling of the `unique_*` functions. It treats NaNs as equal, and so leaves those to NumPy."""
    x = asarray(x)
    if x.dtype.kind == "f" and _reduction.any(x != x):
        raise _core.UnsupportedError("unique merges NaNs; unique_values keeps them apart")
    if not (return_index or return_inverse):
        return tuple(unique_counts(x)) if return_counts else unique_values(x)
    wanted = (True, return_index, return_inverse, return_counts)
    return tuple(part for part, is_wanted in zip(unique_all(x), wanted, strict=True) if is_wanted)
