"""Running recorded work, watching it, and choosing where it runs."""

from __future__ import annotations

from typing import Any

from . import _core, _fallback
from ._containers import leaves_of
from ._core import Array, Device
from ._types import DeviceLike

__all__ = [
    "best_device",
    "default_device",
    "devices",
    "eval",
    "explain",
    "release_memory",
    "stats",
    "synchronize",
]


def arrays_in(values: Any) -> list[Array]:
    return [leaf for leaf in leaves_of(values) if isinstance(leaf, Array)]


def eval(*arrays: Any) -> None:
    """Computes the arrays together, and waits. They may be inside tuples, lists and dicts."""
    _core.eval(arrays if len(arrays) == 1 and isinstance(arrays[0], Array) else arrays_in(arrays))


def explain(*arrays: Any) -> str:
    """The kernels that `eval` would run, and why each ends where it does. Runs nothing."""
    return _core.explain(arrays_in(arrays))


def synchronize(device: DeviceLike = None) -> None:
    """Waits for all the work that has been started on a device, or on every device."""
    for each in devices() if device is None else [device]:
        _core.synchronize(each)


def stats() -> dict[str, int]:
    """Totals for the process, over all devices.

    `compiles`, `disk_hits`, `plans` and `launches` count kernels compiled, kernels read from the disk cache,
    graphs planned and kernels run. `allocations` counts buffers handed out. `bytes_in_use` and `bytes_cached`
    are in buffers and in the pools now. `bytes_uploaded` and `bytes_downloaded` have crossed a GPU's link.
    `fallbacks` counts the times that work left Twinfold for NumPy.
    """
    return {**_core.stats(), "fallbacks": _fallback.count}


def release_memory() -> None:
    """Returns the pools' cached memory to the system."""
    _core.release_memory()


def devices() -> list[Device]:
    """The CPU, then every usable GPU."""
    return _core.devices()


def best_device() -> Device:
    """The first GPU, else the CPU."""
    return _core.best_device()


def default_device() -> Device:
    """Where new arrays go when no device is named: TWINFOLD_DEVICE, else the CPU."""
    return _core.default_device()
