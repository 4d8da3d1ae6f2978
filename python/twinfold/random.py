"""Random arrays. Each is a formula that fuses into the kernel that uses it, alike on every device."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from . import _core
from ._conversion import asarray
from ._core import Array
from ._pickling import check_version
from ._types import ArrayLike, DeviceLike, DTypeLike, ShapeLike

__all__ = ["Generator", "default_rng"]

_PICKLE_VERSION = 1


class Generator:
    """A Philox stream, with the methods of NumPy's generator but not its values. `default_rng` makes one.

    Each call is one draw. Its element i, in C order, depends only on the seed, on how many draws came before,
    and on i. Without a `size` the result is a scalar.
    """

    def __init__(self, state: _core.Generator) -> None:
        self._state = state

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (_PICKLE_VERSION, *self._state.state())

    def random(
        self, size: ShapeLike | None = None, dtype: DTypeLike = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats in [0, 1)."""
        return _core.random(self._state, _shape(size), dtype, device)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike = None,
        device: DeviceLike = None,
    ) -> Array:
        """Floats in [low, high). The bounds may be arrays, which give NaN where numbers would raise."""
        low, high = _parameters((low, high), device)
        return _core.uniform(self._state, low, high, size, dtype, device)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = "int64",
        endpoint: bool = False,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Integers in [low, high), or in [0, low), each exactly as likely as any other."""
        if np.ndim(low) or (high is not None and np.ndim(high)):
            raise _core.UnsupportedError("integers takes numbers as its bounds, not arrays")
        if high is None:
            low, high = 0, low
        return _core.integers(self._state, low, high, _shape(size), dtype, device, bool(endpoint))

    def standard_normal(
        self, size: ShapeLike | None = None, dtype: DTypeLike = None, *, device: DeviceLike = None
    ) -> Array:
        """Normal, with mean 0 and standard deviation 1."""
        return _core.standard_normal(self._state, _shape(size), dtype, device)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike = None,
        device: DeviceLike = None,
    ) -> Array:
        """Normal, with mean `loc` and standard deviation `scale`, which may be arrays as for `uniform`."""
        loc, scale = _parameters((loc, scale), device)
        return _core.normal(self._state, loc, scale, size, dtype, device)

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators, independent of this one, of each other and of its earlier children."""
        return [Generator(child) for child in self._state.spawn(n_children)]


def _parameters(values: tuple[Any, Any], device: DeviceLike) -> list[Any]:
    """A list goes to the device that is named, or else to the other parameter's."""
    device = device or next((x.device for x in values if isinstance(x, Array)), None)
    return [asarray(x, device=device) if isinstance(x, list | tuple) else x for x in values]


def _shape(size: ShapeLike | None) -> ShapeLike:
    return () if size is None else size


def _restore(version: int, *state: int) -> Generator:
    check_version("generator", version, _PICKLE_VERSION)
    return Generator(_core.Generator(*state))


def default_rng(seed: int | Generator | None = None) -> Generator:
    """A generator for a seed from 0 to 2**64 - 1. Without one, it takes a seed from the operating system."""
    if isinstance(seed, Generator):
        return seed
    if seed is not None and not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"default_rng: the seed {seed} is not from 0 to 2**64 - 1")
    return Generator(_core.default_rng(None if seed is None else operator.index(seed)))
