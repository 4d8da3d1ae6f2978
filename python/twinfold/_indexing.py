"""The forms of indexing and assignment that the binding does not take itself."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from . import _core
from ._conversion import NUMBERS, asarray, has_memory
from ._core import Array
from ._fallback import run_in_numpy
from ._operations import FUNCTIONS

_ADVANCED = "indexing by arrays, lists or masks"


def get(x: Array, key: Any) -> Any:
    return run_in_numpy(_ADVANCED, operator.getitem, x, key)


def as_source(x: Array, value: Any) -> Array:
    """`value` as an array that can be assigned to part of `x`."""
    if has_memory(value) and type(value) is not np.ndarray:
        return asarray(value)
    return _core.view_of(np.asarray(value, x.dtype))


def _is_mask_of(x: Array, key: Any) -> bool:
    return isinstance(key, Array | np.ndarray) and key.dtype == bool and key.shape == x.shape[: key.ndim]


def set_advanced(x: Array, key: Any, value: Any) -> None:
    is_single = isinstance(value, NUMBERS) or (isinstance(value, Array) and value.ndim == 0)
    if is_single and _is_mask_of(x, key):
        mask = asarray(key, device=x.device)
        fill = _core.empty((), x.dtype, x.device, "ordinary")
        fill[...] = value
        x[...] = FUNCTIONS["where"](mask[(..., *[None] * (x.ndim - key.ndim))], fill, x)
    else:
        run_in_numpy(_ADVANCED, operator.setitem, x, key, value)
