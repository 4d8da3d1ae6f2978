"""Reductions and running sums, with NumPy's signatures. All reductions use the one pairwise order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._conversion import as_operands, asarray
from ._core import Array, UnsupportedError
from ._manipulation import ravel
from ._operations import FUNCTIONS
from ._output import deliver
from ._types import ArrayLike, Axes, DTypeLike

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def _masked(x: ArrayLike, where: ArrayLike, identity: bool) -> Any:
    """`x` with the reduction's identity where `where` is false. A bool takes the dtype of any array."""
    if where is True:
        return x
    x, where = as_operands((asarray(x), where))
    return _core.broadcast_to(FUNCTIONS["where"](where, x, identity), x.shape)


def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The sum over the given axes, or over all. Integers widen to 64 bits unless `dtype` says otherwise."""
    return deliver(_core.sum(_masked(x, where, False), axis, bool(keepdims), dtype), out)


def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The product over the given axes, or over all. Integers widen to 64 bits unless `dtype` is given."""
    return deliver(_core.prod(_masked(x, where, True), axis, bool(keepdims), dtype), out)


def mean(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False
) -> Array:
    """The sum over the number of elements. Integers give float64."""
    return deliver(_core.mean(x, axis, bool(keepdims), dtype), out)


def min(x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The least element. NaN wins, and -0 is below +0. An empty axis is a ValueError."""
    return deliver(_core.min(x, axis, bool(keepdims), None), out)


def max(x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element. NaN wins, and -0 is below +0. An empty axis is a ValueError."""
    return deliver(_core.max(x, axis, bool(keepdims), None), out)


def argmin(x: ArrayLike, /, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    """The first position of the least element, along one axis or in C order."""
    return deliver(_core.argmin(x, axis, bool(keepdims), None), out)


def argmax(x: ArrayLike, /, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    """The first position of the greatest element, along one axis or in C order."""
    return deliver(_core.argmax(x, axis, bool(keepdims), None), out)


def any(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Whether some element is nonzero."""
    return deliver(_core.any(_masked(x, where, False), axis, bool(keepdims), None), out)


def all(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Whether every element is nonzero."""
    return deliver(_core.all(_masked(x, where, True), axis, bool(keepdims), None), out)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of nonzero elements."""
    return _core.count_nonzero(x, axis, bool(keepdims), None)


def _spread(
    function: Callable[..., Array],
    x: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    keepdims: bool,
    ddof: float,
    correction: float | None,
) -> Array:
    if ddof != 0 and correction is not None:
        raise ValueError("ddof and correction are the same option; give one")
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise UnsupportedError(f"a variance is computed in a float dtype, not {np.dtype(dtype)}")
    return function(
        asarray(x, dtype), axis, bool(keepdims), float(ddof if correction is None else correction)
    )


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The sum of squared distances from the mean, over n - `correction`. `ddof` is NumPy's name for that."""
    return deliver(_spread(_core.var, x, axis, dtype, keepdims, ddof, correction), out)


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The square root of `var`."""
    return deliver(_spread(_core.std, x, axis, dtype, keepdims, ddof, correction), out)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    """Running sums along an axis, which a vector need not name. `include_initial` starts them with 0."""
    return deliver(_core.cumulative_sum(x, axis, dtype, bool(include_initial)), out)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    """Running products along an axis, which a vector need not name. `include_initial` starts them with 1."""
    return deliver(_core.cumulative_prod(x, axis, dtype, bool(include_initial)), out)


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """Running sums along an axis, or over the elements in C order."""
    return cumulative_sum(ravel(x) if axis is None else x, axis=axis, dtype=dtype, out=out)


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """Running products along an axis, or over the elements in C order."""
    return cumulative_prod(ravel(x) if axis is None else x, axis=axis, dtype=dtype, out=out)
