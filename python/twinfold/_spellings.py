"""NumPy's names for short expressions over the other functions."""

from __future__ import annotations

import operator
from typing import Any, cast

import numpy as np

from . import _core, _reduction
from ._conversion import NUMBERS, as_arrays, as_operands, asarray
from ._core import Array, UnsupportedError
from ._operations import FUNCTIONS
from ._output import as_target, deliver
from ._types import ArrayLike, Axes

__all__ = ["allclose", "around", "array_equal", "clip", "copyto", "isclose", "nan_to_num", "ptp"]

_isnan = FUNCTIONS["isnan"]


def clip(x: ArrayLike, /, min: ArrayLike = None, max: ArrayLike = None, out: Any = None) -> Array:
    """`minimum(maximum(x, min), max)`, with either bound optional."""
    x, low, high = as_operands((x, 0 if min is None else min, 0 if max is None else max))
    if not isinstance(x, Array):
        x = as_arrays((x, low, high))[0]
    return deliver(_core.clip(x, None if min is None else low, None if max is None else high), out)


def around(x: ArrayLike, /, decimals: int = 0, out: Any = None) -> Array:
    """NumPy's `round`: scales by a power of ten, rounds to the nearest integer, and scales back."""
    x, nearest = asarray(x), FUNCTIONS["round"]
    if x.dtype.kind == "b" or (x.dtype.kind != "f" and decimals < 0):
        raise UnsupportedError(f"{x.dtype} cannot be rounded to {decimals} decimals")
    if decimals == 0 or x.dtype.kind != "f":
        return deliver(nearest(x), out)
    scale = 10.0 ** abs(operator.index(decimals))
    return deliver(nearest(x * scale) / scale if decimals > 0 else nearest(x / scale) * scale, out)


def ptp(x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element less the least."""
    x = asarray(x)
    return deliver(
        _reduction.max(x, axis, keepdims=keepdims) - _reduction.min(x, axis, keepdims=keepdims), out
    )


def nan_to_num(
    x: ArrayLike, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    """A copy of `x` with numbers in place of NaN and the infinities, which default to the finite extremes."""
    x, where = asarray(x), FUNCTIONS["where"]
    if x.dtype.kind != "f":
        return _core.copy(x)
    largest = np.finfo(x.dtype).max

    def like_x(value: Any) -> Any:
        return x.dtype.type(value) if isinstance(value, NUMBERS) else asarray(value, x.dtype, device=x.device)

    result = where(x == np.inf, largest if posinf is None else like_x(posinf), x)
    result = where(x == -np.inf, -largest if neginf is None else like_x(neginf), result)
    return cast(Array, where(_isnan(x), like_x(nan), result))


def isclose(
    a: ArrayLike, b: ArrayLike, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, element by element. Equal infinities are close."""
    a, b, rtol, atol = as_operands((a, b, rtol, atol))
    if not isinstance(a, Array) and not isinstance(b, Array):
        a = asarray(a)
    b = b * 1.0
    is_finite = abs(b) < np.inf
    close: Array = ((abs(a - b) <= atol + rtol * abs(b)) & is_finite) | (a == b)
    return close | ((a != a) & (b != b)) if equal_nan else close


def allclose(
    a: ArrayLike, b: ArrayLike, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every element."""
    return bool(_reduction.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a: ArrayLike, b: ArrayLike, /, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and equal elements."""
    a, b = as_arrays((a, b))
    if a.shape != b.shape:
        return False
    equal = (a == b) | (_isnan(a) & _isnan(b)) if equal_nan else a == b
    return bool(_reduction.all(equal))


def copyto(
    destination: ArrayLike, source: ArrayLike, /, casting: Any = "same_kind", where: ArrayLike = True
) -> None:
    """`destination[...] = source`, under NumPy's rule `casting` and only where `where` is true."""
    target, source, mask = as_operands((as_target(destination), source, where))
    source_type = getattr(source, "dtype", None) or np.result_type(target.dtype, source)
    if not np.can_cast(source_type, target.dtype, casting):
        raise TypeError(f"copyto: cannot cast from {source_type} to {target.dtype} by the rule {casting!r}")
    if where is not True:
        whole = _core.empty_like(target, None, None)
        whole[...] = source
        source = FUNCTIONS["where"](mask, whole, target)
    target[...] = source
