"""New arrays. Those with given elements, in ordinary memory, take none of it until they must be stored."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core
from ._conversion import NUMBERS, asarray
from ._core import Array, UnsupportedError
from ._types import ArrayLike, DeviceLike, DTypeLike, ShapeLike

__all__ = [
    "arange",
    "astype",
    "copy",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def empty(
    shape: ShapeLike, dtype: DTypeLike = None, *, device: DeviceLike = None, memory: str = "ordinary"
) -> Array:
    """An array whose elements are unspecified. The dtype defaults to float64.

    On a GPU, `memory` may be "pitched" (rows are aligned to 512 bytes), or "managed" or "pinned", which
    `np.asarray` can share. On the CPU all are ordinary memory.
    """
    return _core.empty(shape, dtype, device, memory)


def zeros(
    shape: ShapeLike, dtype: DTypeLike = None, *, device: DeviceLike = None, memory: str = "ordinary"
) -> Array:
    """An array of zeros. The dtype defaults to float64."""
    return _core.zeros(shape, dtype, device, memory)


def ones(
    shape: ShapeLike, dtype: DTypeLike = None, *, device: DeviceLike = None, memory: str = "ordinary"
) -> Array:
    """An array of ones. The dtype defaults to float64."""
    return _core.ones(shape, dtype, device, memory)


def _filled(x: Array, value: Array) -> Array:
    x[...] = value
    return x


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
    memory: str = "ordinary",
) -> Array:
    """An array filled with a number, or with an array that broadcasts. The dtype defaults to the value's."""
    if isinstance(fill_value, NUMBERS):
        return _core.full(shape, fill_value, dtype, device, memory)
    value = asarray(fill_value, dtype, device=device)
    return _filled(empty(shape, value.dtype, device=value.device, memory=memory), value)


def _like(x: ArrayLike, shape: ShapeLike | None, device: DeviceLike) -> Array:
    x = asarray(x)
    return x if shape is None else zeros(shape, x.dtype, device=device or x.device)


def empty_like(
    x: ArrayLike, /, dtype: DTypeLike = None, *, shape: ShapeLike | None = None, device: DeviceLike = None
) -> Array:
    """Like `empty`, with the shape, order in memory, dtype and device of `x` unless they are given."""
    return _core.empty_like(_like(x, shape, device), dtype, device)


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike = None, *, shape: ShapeLike | None = None, device: DeviceLike = None
) -> Array:
    """Like `zeros`, with the shape, order in memory, dtype and device of `x` unless they are given."""
    return _core.zeros_like(_like(x, shape, device), dtype, device)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike = None, *, shape: ShapeLike | None = None, device: DeviceLike = None
) -> Array:
    """Like `ones`, with the shape, order in memory, dtype and device of `x` unless they are given."""
    return _core.ones_like(_like(x, shape, device), dtype, device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> Array:
    """Like `full`, with the shape, order in memory, dtype and device of `x` unless they are given."""
    if isinstance(fill_value, NUMBERS):
        return _core.full_like(_like(x, shape, device), fill_value, dtype, device)
    return _filled(empty_like(x, dtype, shape=shape, device=device), fill_value)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, dtype: DTypeLike = None, *, device: DeviceLike = None
) -> Array:
    """`start`, `start + step`, ... up to but not including `stop`. With one argument, from 0 up to it."""
    if stop is None:
        start, stop = 0, start
    return _core.arange(start, stop, 1 if step is None else step, dtype, device)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike = None,
    device: DeviceLike = None,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`."""
    if any(getattr(end, "ndim", 0) or isinstance(end, list | tuple | complex) for end in (start, stop)):
        raise UnsupportedError("linspace takes real numbers as its ends")
    start, stop = (
        end if getattr(end, "dtype", object) in _core.dtypes else float(end) for end in (start, stop)
    )
    return _core.linspace(start, stop, num, dtype, device, bool(endpoint))


def eye(
    rows: int,
    columns: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """A matrix with ones on diagonal `k`, which is above the main one if positive."""
    columns = rows if columns is None else columns
    return _core.eye(rows, columns, max(-int(rows), min(k, columns)), dtype, device)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """`x` converted to `dtype`. Float to integer saturates, and NaN gives 0."""
    if isinstance(x, np.generic):
        x = asarray(x)[()]
    if copy and device is None:
        return _core.astype(x, dtype)
    return _core.asarray(x, dtype, device, True if copy else None)


def copy(x: ArrayLike, /, order: str = "K") -> Array:
    """A new array with the same elements, in C order ("C") or in the order of `x` ("K")."""
    if order not in ("C", "K"):
        raise UnsupportedError(f"copy takes the order 'C' or 'K', not {order!r}")
    return _core.copy(_core.ascontiguousarray(x) if order == "C" else x)
