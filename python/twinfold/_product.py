"""Products of vectors and matrices: pairwise sums of the rounded products, in the promoted dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, SupportsIndex, cast

from . import _core
from ._conversion import as_arrays, as_operands
from ._core import Array
from ._manipulation import ravel
from ._output import deliver
from ._types import ArrayLike, ShapeLike

__all__ = ["dot", "inner", "matmul", "outer", "tensordot", "vdot", "vecdot"]


def _arrays(a: ArrayLike, b: ArrayLike) -> list[Any]:
    """Products take Python's numbers at their default dtypes, as NumPy's do."""
    if isinstance(a, Array) and isinstance(b, Array):
        return [a, b]
    return as_arrays(as_operands((a, b)))


def matmul(a: ArrayLike, b: ArrayLike, /, out: Any = None) -> Array:
    """`a @ b`."""
    return deliver(_core.matmul(*_arrays(a, b)), out)


def vecdot(a: ArrayLike, b: ArrayLike, /, out: Any = None, *, axis: int = -1) -> Array:
    """Dot products along `axis`, with the other axes broadcast."""
    a, b = _arrays(a, b)
    return deliver(_core.vecdot(a, b, axis), out)


def tensordot(a: ArrayLike, b: ArrayLike, /, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> Array:
    """Sums over pairs of axes: the last `axes` of `a` with the first of `b`, or those that two lists name."""
    a, b = _arrays(a, b)
    if not isinstance(axes, Sequence) and getattr(axes, "ndim", 0) == 0:
        return _core.tensordot_count(a, b, axes)
    a_axes, b_axes = cast(Sequence[ShapeLike], axes)
    return _core.tensordot(a, b, a_axes, b_axes)


def dot(a: ArrayLike, b: ArrayLike, /, out: Any = None) -> Array:
    """Sums over the last axis of `a` and the next to last of `b`, or its only one. A number multiplies."""
    a, b = _arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return deliver(a * b, out)
    return matmul(a, b, out) if b.ndim <= 2 else deliver(_core.tensordot(a, b, -1, -2), out)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums over the last axes of `a` and `b`. A number multiplies."""
    a, b = _arrays(a, b)
    return dot(a, b) if a.ndim == 0 or b.ndim == 0 else _core.tensordot(a, b, -1, -1)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of the elements in C order."""
    return _core.matmul(*map(ravel, _arrays(a, b)))


def outer(a: ArrayLike, b: ArrayLike, /, out: Any = None) -> Array:
    """The matrix of the products of each element of `a` with each of `b`."""
    a, b = _arrays(a, b)
    return deliver(ravel(a)[:, None] * ravel(b), out)
