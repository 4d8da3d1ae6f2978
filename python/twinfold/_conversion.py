"""Making arrays from other libraries' objects, sharing their memory where they have any."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core, _exchange
from ._core import Array
from ._types import ArrayLike, DeviceLike, DTypeLike

__all__ = ["array", "asarray"]

NUMBERS = (int, float, complex, np.generic)

_IMATH_VECTOR = re.compile(r"V[234](c|s|i|i64|f|d)")
_IMATH_DTYPES = {"c": "uint8", "s": "int16", "i": "int32", "i64": "int64", "f": "float32", "d": "float64"}


def _library_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _imath_vector_dtype(kind: type) -> str | None:
    match = _IMATH_VECTOR.fullmatch(kind.__name__) if _library_of(kind) == "imath" else None
    return _IMATH_DTYPES[match[1]] if match else None


def _is_pandas(kind: type) -> bool:
    return hasattr(kind, "__array__") and any(_library_of(base) == "pandas" for base in kind.__mro__)


@functools.lru_cache(maxsize=256)
def holds_elements(kind: type) -> bool:
    """Whether objects of this type are arrays, which `share` either wraps or refuses by name."""
    if issubclass(kind, bytes | bytearray | np.generic):
        return False
    return (
        _core.has_buffer(kind)
        or hasattr(kind, "__dlpack__")
        or hasattr(kind, "__cuda_array_interface__")
        or _is_pandas(kind)
        or (_library_of(kind) == "imath" and "Array" in kind.__name__)
    )


def has_memory(value: object) -> bool:
    """Whether `value` is an array, of any library."""
    kind: type = type(value)
    return holds_elements(kind)


def share(source: Any) -> np.ndarray[Any, Any] | Array:
    """The memory of an object that `holds_elements`: an ndarray if it has a buffer, else an Array."""
    kind = type(source)
    name = f"{_library_of(kind)}.{kind.__name__}"
    if kind is np.ndarray or isinstance(source, np.memmap):
        return np.asarray(source)
    if isinstance(source, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; convert it with .filled(value) or .compressed()")
    if isinstance(source, np.ndarray):
        raise TypeError(f"a {name} means more than its elements; convert it with np.asarray()")
    if _is_pandas(kind):
        raise TypeError(f"a {name} would lose its labels; convert it with .to_numpy()")
    if hasattr(kind, "__dlpack__"):
        return _exchange.from_dlpack(source)
    if hasattr(kind, "__cuda_array_interface__"):
        return _exchange.from_cuda_interface(source)
    try:
        buffer = memoryview(source)
    except (TypeError, ValueError, BufferError) as error:
        raise TypeError(
            f"this {name} does not share its memory ({error}); copy it to a plain array"
        ) from None
    return np.asarray(buffer)


def asarray(
    source: ArrayLike, /, dtype: DTypeLike = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An array with the elements of `source`, sharing its memory if it can.

    NumPy arrays and objects with a buffer, DLPack or the CUDA array interface are wrapped where they are, in
    constant time. Numbers and nested lists are copied, to `default_device()` unless `device` is given.
    `copy=True` always copies, and `copy=False` makes a copy a ValueError.
    """
    if isinstance(source, Array):
        whole: Array = source[...] if source.is_scalar else source
        if dtype is None and device is None and not copy:
            return whole
        source = whole
    elif has_memory(source) or isinstance(source, bytes | bytearray):
        source = share(source)
    elif hasattr(source, "__cuda_array_interface__"):  # The object's own attribute, and not its type's.
        source = _exchange.from_cuda_interface(source)
    elif hasattr(source, "__array__") and not isinstance(source, np.generic):
        source = share(np.asanyarray(source))
    elif copy is False:
        raise ValueError(f"asarray: a {type(source).__name__} has no memory to share, so copy=False fails")
    else:
        source = np.array(source, _imath_vector_dtype(type(source)) if dtype is None else dtype)
        device, copy = device or _core.default_device(), True
    return _core.asarray(source if isinstance(source, Array) else _core.view_of(source), dtype, device, copy)


def array(
    source: ArrayLike, /, dtype: DTypeLike = None, *, device: DeviceLike = None, copy: bool | None = True
) -> Array:
    """Like `asarray`, but copies by default."""
    return asarray(source, dtype, device=device, copy=copy)


def is_operand(value: Any) -> bool:
    """Whether an operator should take `value` on, and not leave the operation to it."""
    kind = type(value)
    if getattr(kind, "__array_ufunc__", True) is None:
        return False
    return (
        isinstance(value, (*NUMBERS, list, tuple, range))
        or has_memory(value)
        or bool(_imath_vector_dtype(kind))
    )


def _are_arrays(values: list[Any]) -> bool:
    return set(map(type, values)) == {Array}


def as_operands(values: Iterable[Any]) -> list[Any]:
    """Arrays and numbers. What has no memory of its own, such as a list, goes to the device of the others."""
    values = list(values)
    if _are_arrays(values):
        return values
    device = next((value.device for value in values if isinstance(value, Array)), "cpu")

    def convert(value: Any) -> Any:
        if isinstance(value, NUMBERS):
            _core.check_dtype(type(value) if isinstance(value, complex | np.generic) else float)
            return value
        if isinstance(value, Array):
            return value
        if not has_memory(value):
            return asarray(value, device=device)
        wrapped = asarray(value)
        return _core.item(wrapped) if isinstance(value, np.ndarray) and value.ndim == 0 else wrapped

    return [convert(value) for value in values]


def as_arrays(values: Iterable[Any]) -> list[Array]:
    """Like `as_operands`, but numbers become arrays too, of their default dtypes."""
    values = list(values)
    if _are_arrays(values):
        return values

    def has_home(value: Any) -> bool:
        return has_memory(value) and not (isinstance(value, np.ndarray) and value.ndim == 0)

    values = [asarray(x) if not isinstance(x, Array) and has_home(x) else x for x in values]
    device = next((x.device for x in values if isinstance(x, Array)), None)
    return [x if isinstance(x, Array) else asarray(x, device=device) for x in values]
