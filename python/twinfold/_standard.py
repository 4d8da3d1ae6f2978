"""The array API's questions about a library, and its names that matter only to complex numbers."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import _core
from ._conversion import asarray
from ._core import Array, Device
from ._types import ArrayLike, DeviceLike

__all__ = ["__array_api_version__", "__array_namespace_info__", "conj", "imag", "real"]

__array_api_version__ = "2025.12"
_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)

#: Parts of the standard that Twinfold lacks.
LATER = {"complex64": "complex dtypes", "complex128": "complex dtypes", "fft": "the fft extension"}


class __array_namespace_info__:
    """What Twinfold can do, and on which devices and dtypes."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _core.max_rank}

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(_core.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, Any]:
        real, whole = np.dtype(np.float64), np.dtype(np.int64)
        return {"real floating": real, "complex floating": None, "integral": whole, "indexing": whole}

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        standard = [dtype for dtype in _core.dtypes if dtype != np.float16]
        return {dtype.name: dtype for dtype in standard if kind is None or np.isdtype(dtype, kind)}


def namespace_of(_: Array, /, *, api_version: str | None = None) -> Any:
    """The module `twinfold`."""
    if api_version not in _VERSIONS:
        raise ValueError(f"Twinfold follows the array API up to {__array_api_version__}, not {api_version!r}")
    return sys.modules["twinfold"]


def real(x: ArrayLike, /) -> Array:
    """`x`, since its elements are real."""
    return asarray(x)


conj = real


def imag(x: ArrayLike, /) -> Array:
    """Zeros, since the elements are real."""
    return _core.zeros_like(x, None, None)
