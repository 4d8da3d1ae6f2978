"""NumPy's `out=`, for the functions that are not rows of the operation table."""

from typing import Any, cast

from ._conversion import NUMBERS, asarray
from ._core import Array, UnsupportedError


def lone(out: Any) -> Any:
    """NumPy takes an output by itself, or in a tuple."""
    if isinstance(out, tuple):
        (out,) = out
    return out


def as_target(out: Any) -> Array:
    """The memory of `out`, to be written to."""
    if isinstance(out, NUMBERS) or getattr(out, "is_scalar", False):
        raise TypeError(f"the output must be an array, not the scalar {out}")
    return asarray(out, copy=False)


def deliver(result: Array, out: Any) -> Array:
    """`result`, or `out` once it holds the result."""
    if out is None:
        return result
    out = lone(out)
    target = as_target(out)
    if (target.shape, target.dtype) != (result.shape, result.dtype):
        # NumPy's functions each have their own rule for a mismatch.
        raise UnsupportedError(f"out= must have the result's shape {result.shape} and dtype {result.dtype}")
    target[...] = result
    return cast(Array, out)
