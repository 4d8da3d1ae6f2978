"""Hand-written CUDA kernels, which run on a GPU or, from the same source, on the CPU."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core, _futures
from ._conversion import asarray, has_memory
from ._core import Array
from ._types import ArrayLike, DeviceLike, ShapeLike

__all__ = ["In", "InOut", "Out", "RawFunction", "RawModule"]


def as_argument(value: Any) -> Array:
    """The memory of an argument. A copy would lose what the kernel writes."""
    if not isinstance(value, Array) and not has_memory(value):
        raise TypeError(f"a kernel takes arrays and numbers, not a {type(value).__name__}")
    if type(value) is np.ndarray and value.dtype.names:
        value = value[..., None].view(np.uint8)
    return asarray(value)


def In(array: ArrayLike, /) -> _core.Directed:
    """An argument that the kernel only reads, even if its pointer is not const."""
    return _core.as_in(as_argument(array))


def Out(array: ArrayLike, /) -> _core.Directed:
    """An argument that the kernel writes whole and does not read, so that it need not be uploaded."""
    return _core.as_out(as_argument(array))


def InOut(array: ArrayLike, /) -> _core.Directed:
    """An argument that the kernel reads and writes, as is assumed of any pointer that is not const."""
    return _core.as_in_out(as_argument(array))


class RawFunction:
    """A kernel of a `RawModule`."""

    def __init__(self, function: _core.RawFunction) -> None:
        self._function = function

    def __call__(
        self,
        *arguments: Any,
        block: ShapeLike,
        grid: ShapeLike = 1,
        shared: int = 0,
        device: DeviceLike = None,
        check: bool = False,
    ) -> None:
        """Launches the kernel, in order with recorded work, on `device` or else where its arrays are.

        The arguments are checked against its signature. Host arrays travel to a GPU and back by themselves.
        `shared` is the bytes of dynamic shared memory. With `check`, on the CPU, an access out of bounds or a
        data race is a `KernelError`.
        """
        _core.launch(self._function, arguments, grid, block, shared, device, check, None)

    def submit(
        self,
        *arguments: Any,
        block: ShapeLike,
        grid: ShapeLike = 1,
        shared: int = 0,
        device: DeviceLike = None,
        check: bool = False,
    ) -> _futures.Future[None]:
        """Launches the kernel in the background."""
        return _futures.start(
            functools.partial(_core.launch, self._function, arguments, grid, block, shared, device, check)
        )


class RawModule:
    """CUDA source, with NVRTC's options. It is compiled for a device at the first launch there."""

    def __init__(self, source: str, options: Iterable[str] = ()) -> None:
        if isinstance(options, str):
            raise TypeError(f"RawModule: options is a list of strings, such as {options.split()}")
        self._module = _core.RawModule(source, list(options))

    def get_function(self, name: str) -> RawFunction:
        """The kernel with a name such as "scale" or "physics::step<float, 3>"."""
        return RawFunction(self._module.get_function(name))
