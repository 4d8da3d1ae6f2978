"""Norms and products, under the names that NumPy and the array API give them."""

from __future__ import annotations

from . import _core
from ._conversion import asarray
from ._core import Array, UnsupportedError
from ._manipulation import matrix_transpose
from ._product import matmul, tensordot, vecdot
from ._types import ArrayLike, Axes

__all__ = ["matmul", "matrix_transpose", "norm", "tensordot", "vecdot", "vector_norm"]


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The `ord`-norm of the elements along the given axes, or of all. `ord` may be 0 or infinite."""
    return _core.vector_norm(x, axis, bool(keepdims), float(ord))


def norm(x: ArrayLike, /, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """NumPy's `norm`: any norm of vectors, and the Frobenius norm of matrices."""
    x = asarray(x)
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if (ord is None and (axis is None or count <= 2)) or (ord == "fro" and count == 2):
        return vector_norm(x, axis=axis, keepdims=keepdims)
    if ord is None or isinstance(ord, str) or count != 1:
        raise UnsupportedError(f"norm has no order {ord!r} over {count} axes")
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"twinfold.linalg has no {name!r}: of the linalg extension it has only {', '.join(__all__)}"
    )
