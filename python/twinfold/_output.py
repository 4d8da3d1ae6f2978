"""NumPy's `out=`, for the functions that are not rows of the operation table."""

from typing import Any, cast

from ._conversion import asarray
from ._core import Array, UnsupportedError


def deliver(result: Array, out: Any) -> Array:
    """`result`, or `out` once it holds the result."""
    if out is None:
        return result
    target = asarray(out, copy=False)
    if (target.shape, target.dtype) != (result.shape, result.dtype):
        # NumPy's functions each have their own rule for a mismatch.
        raise UnsupportedError(f"out= must have the result's shape {result.shape} and dtype {result.dtype}")
    target[...] = result
    return cast(Array, out)
