"""Twinfold's dtypes, which are NumPy's own objects, and questions about them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ._core import Array
from ._types import DTypeLike

__all__ = [
    "bool",
    "can_cast",
    "finfo",
    "float16",
    "float32",
    "float64",
    "iinfo",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

bool = np.dtype(np.bool)
int8 = np.dtype(np.int8)
int16 = np.dtype(np.int16)
int32 = np.dtype(np.int32)
int64 = np.dtype(np.int64)
uint8 = np.dtype(np.uint8)
uint16 = np.dtype(np.uint16)
uint32 = np.dtype(np.uint32)
uint64 = np.dtype(np.uint64)
float16 = np.dtype(np.float16)
float32 = np.dtype(np.float32)
float64 = np.dtype(np.float64)

isdtype = np.isdtype


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, Array) else value


def result_type(*operands: Any) -> np.dtype[Any]:
    """The dtype that arrays, dtypes and numbers promote to."""
    return np.result_type(*map(_dtype_of, operands))


def can_cast(source: Any, to: DTypeLike, /, casting: Any = "safe") -> Any:
    """Whether a dtype, or an array's, converts to another under NumPy's rule `casting`."""
    return np.can_cast(_dtype_of(source), to, casting)


class FloatLimits(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    dtype: np.dtype[Any]


def finfo(dtype: Any, /) -> FloatLimits:
    """The limits of a floating-point dtype, or of an array's, as Python numbers."""
    limits = np.finfo(_dtype_of(dtype))
    return FloatLimits._make(
        [limits.bits, *(float(getattr(limits, name)) for name in FloatLimits._fields[1:-1]), limits.dtype]
    )


def iinfo(dtype: Any, /) -> np.iinfo[Any]:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(dtype))
