"""New arrays that are put together from the elements of others."""

from __future__ import annotations

from collections.abc import Iterable

from . import _core
from ._conversion import as_arrays, as_operands, asarray
from ._core import Array
from ._dtypes import result_type
from ._indexing import as_index
from ._types import ArrayLike, Axes, ShapeLike

__all__ = [
    "append",
    "column_stack",
    "concat",
    "concatenate",
    "diff",
    "hstack",
    "meshgrid",
    "repeat",
    "roll",
    "stack",
    "take",
    "take_along_axis",
    "tile",
    "tril",
    "triu",
    "unstack",
    "vstack",
]


def concat(arrays: Iterable[ArrayLike], /, axis: int | None = 0) -> Array:
    """The arrays joined along an axis that they have, or flattened and joined if that is None."""
    if axis is None and (arrays := as_operands(arrays)):
        # Only here can there be Python numbers, which are weak.
        dtype = result_type(*arrays)
        arrays = [x if isinstance(x, Array) else dtype.type(x) for x in arrays]
    return _core.concat(as_arrays(arrays), axis)


concatenate = concat


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis."""
    return _core.stack(as_arrays(arrays), axis)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Views of `x` at each position along an axis."""
    return _core.unstack(x, axis)


def _at_least(rank: int, arrays: Iterable[ArrayLike]) -> list[Array]:
    return [x[(*[None] * (rank - x.ndim), ...)] for x in as_arrays(arrays)]


def hstack(arrays: Iterable[ArrayLike], /) -> Array:
    """Vectors end to end, or matrices side by side."""
    pieces = _at_least(1, arrays)
    return _core.concat(pieces, int(bool(pieces) and pieces[0].ndim > 1))


def vstack(arrays: Iterable[ArrayLike], /) -> Array:
    """Rows or matrices, one below another."""
    return _core.concat(_at_least(2, arrays), 0)


def column_stack(arrays: Iterable[ArrayLike], /) -> Array:
    """Columns or matrices, side by side."""
    return _core.concat([x[:, None] if x.ndim == 1 else x for x in _at_least(1, arrays)], 1)


def append(x: ArrayLike, values: ArrayLike, /, axis: int | None = None) -> Array:
    """`concat([x, values], axis)`, which flattens both by default."""
    return concat(as_arrays((x, values)), axis)


def roll(x: ArrayLike, /, shift: ShapeLike, axis: Axes = None) -> Array:
    """The elements moved on by `shift`, those at the end coming round. Without an axis, in C order."""
    return _core.roll(x, shift, axis)


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Array:
    """Each element `repeats` times in a row, or as often as its count says. Without an axis, flattened."""
    return _core.repeat(x, repeats, axis)


def tile(x: ArrayLike, repetitions: ShapeLike, /) -> Array:
    """The whole of `x`, repeated so many times along each axis."""
    return _core.tile(x, repetitions)


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> Array:
    """The elements at `indices` along an axis, or among all. One out of range is an IndexError."""
    return _core.take(x, as_index(indices), axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """For each line along an axis, the elements at its own line of `indices`, such as `argsort` gives."""
    return take(x, indices) if axis is None else _core.take_along_axis(x, indices, axis)


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """`x` with zeros above diagonal `k` of its last two axes."""
    return _core.tril(x, k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """`x` with zeros below diagonal `k` of its last two axes."""
    return _core.triu(x, k)


def meshgrid(*vectors: ArrayLike, indexing: str = "xy") -> tuple[Array, ...]:
    """Each vector spread over the grid of them all. "xy" swaps the first two axes, and "ij" does not."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    return _core.meshgrid(as_arrays(vectors), indexing == "xy")


def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    """Differences between neighbours along an axis, taken `n` times, after any ends have been joined on."""
    x = asarray(x)
    before, after = (None if end is None else as_arrays((x, end))[1] for end in (prepend, append))
    return _core.diff(x, axis, n, before, after)
