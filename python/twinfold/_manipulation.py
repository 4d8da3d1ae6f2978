"""Other arrangements of an array's elements. All are views unless they say otherwise."""

from __future__ import annotations

import functools

from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._conversion import as_arrays, asarray
from ._core import Array
from ._types import ArrayLike, Axes, DTypeLike, ShapeLike

__all__ = [
    "ascontiguousarray",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "ravel",
    "reshape",
    "squeeze",
    "swapaxes",
    "transpose",
]


def reshape(x: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """The same elements in C order with another shape, one extent of which may be -1.

    It copies only where NumPy would, unless `copy` insists either way.
    """
    return _core.reshape(x, shape, copy)


def ravel(x: ArrayLike, /) -> Array:
    """The elements in C order as a dense vector, which is a copy unless they already lie that way."""
    return _core.reshape(_core.ascontiguousarray(x), -1, None)


def ascontiguousarray(x: ArrayLike, /, dtype: DTypeLike = None) -> Array:
    """`x` if its elements are dense and in C order, else such a copy."""
    return _core.ascontiguousarray(asarray(x, dtype))


def permute_dims(x: ArrayLike, /, axes: Axes = None) -> Array:
    """`x` with its axes in the order `axes`, or reversed."""
    return asarray(x).T if axes is None else _core.permute_dims(x, axes)


transpose = permute_dims


def matrix_transpose(x: ArrayLike, /) -> Array:
    """`x` with its last two axes swapped."""
    return asarray(x).mT


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """`x` with two axes swapped."""
    x = asarray(x)
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    return _core.permute_dims(x, [{first: second, second: first}.get(axis, axis) for axis in range(x.ndim)])


def moveaxis(x: ArrayLike, /, source: ShapeLike, destination: ShapeLike) -> Array:
    """`x` with the axes `source` moved to the positions `destination`."""
    return _core.moveaxis(x, source, destination)


def expand_dims(x: ArrayLike, /, axis: ShapeLike = 0) -> Array:
    """`x` with new axes of length 1, at the positions `axis` of the result."""
    return _core.expand_dims(x, axis)


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    """`x` without the given axes of length 1, or without all of them."""
    return _core.squeeze(x, axis)


def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    """`x` reversed along the given axes, or along all."""
    return _core.flip(x, axis)


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Array:
    """A read-only view of `x`, repeated to fill `shape`."""
    return _core.broadcast_to(x, shape)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    nothing: tuple[int, ...] = ()
    return functools.reduce(_core.broadcast_shapes, shapes, nothing)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """The arrays with one common shape. Those that had to be stretched are read-only views."""
    return _core.broadcast_arrays(as_arrays(arrays))
