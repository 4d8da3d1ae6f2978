"""Making arrays of the indices and sources that the binding does not take itself."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core
from ._conversion import asarray, has_memory
from ._core import Array


def as_index(key: Any) -> Array:
    """A list, a bool or another library's array as an index."""
    if has_memory(key):
        return asarray(key)
    index = np.asarray(key)
    if index.size == 0:
        index = index.astype(np.int64)
    if index.dtype.kind not in "biu":
        raise IndexError(
            f"an index must be an integer, a slice, ..., None, or integers or bools, not {key!r}"
        )
    return _core.view_of(index)


def as_source(x: Array, value: Any) -> Array:
    """`value` as an array that can be assigned to part of `x`."""
    if has_memory(value) and type(value) is not np.ndarray:
        return asarray(value)
    return _core.view_of(np.asarray(value, x.dtype))
