"""DLPack and the CUDA array interface, in both directions.

Outside a `StreamScope`, an operation on shared GPU memory waits for the device before and after it, as an
export does, so the other party may use any stream. Inside one, a stream that the other party names is put in
order with the scope's.
"""

from __future__ import annotations

import operator
import threading
from typing import Any

import numpy as np

from . import _core, _fallback
from ._core import Array, Device
from ._types import DeviceLike

__all__ = ["StreamScope", "from_dlpack"]

# DLPack's device types.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
# Both protocols' number for the legacy default stream, and DLPack's for no ordering at all.
_LEGACY_STREAM, _NO_STREAM = 1, -1


class _OpenScopes(threading.local):
    def __init__(self) -> None:
        #: The device, the stream and the C++ scope of each, the innermost last.
        self.stack: list[tuple[Device, int, object]] = []


_scopes = _OpenScopes()


class StreamScope:
    """Within `with StreamScope(stream):` this thread's GPU work goes on that CUDA stream, and nothing waits.

    `stream` is a handle, or a PyTorch or CuPy stream. The other party must use shared memory on it alone.
    """

    def __init__(self, stream: Any, device: DeviceLike = "cuda") -> None:
        self._handle = operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
        self._device = device

    def __enter__(self) -> None:
        scope = _core.stream_scope(self._handle, self._device)
        _scopes.stack.append((Device(self._device), self._handle or _LEGACY_STREAM, scope))

    def __exit__(self, *_: object) -> None:
        _scopes.stack.pop()


def _scoped_stream(device: Device) -> int | None:
    """The stream of the `StreamScope` that holds for a device, as the protocols number it."""
    return next((stream for own, stream, _ in _scopes.stack[-1:] if own == device), None)


def _order_with(stream: int, device: Device) -> None:
    """Puts the stream's next work after Twinfold's so far, and Twinfold's next work after the stream's."""
    if _scoped_stream(device) not in (None, stream):
        with StreamScope(stream, device):
            pass


def _device_from_dlpack(kind: int, index: int) -> Device:
    if kind in (_CPU, _CUDA_HOST):
        return Device("cpu")
    if kind in (_CUDA, _CUDA_MANAGED):
        return Device(f"cuda:{index}")
    raise BufferError(f"DLPack's device type {int(kind)} is neither the CPU nor a CUDA device")


def from_dlpack(source: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array over the memory of an object with `__dlpack__`, such as a PyTorch, CuPy or JAX array.

    Twinfold's work is ordered after what the producer has queued on its current stream.
    """
    if not isinstance(source, Array):
        if hasattr(source, "is_neg") and source.is_neg():
            raise BufferError("this tensor's sign is not in its memory; apply it with .resolve_neg()")
        kind, index = source.__dlpack_device__()
        requests: dict[str, Any] = {"copy": False} if copy is False else {}
        if kind not in (_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED) and device is not None:
            # Twinfold cannot reach that memory, but its producer can bring it to the host.
            kind, index = requests["dl_device"] = _CPU, 0
        home = _device_from_dlpack(kind, index)
        stream = None if home.is_cpu else _scoped_stream(home) or _LEGACY_STREAM
        try:
            capsule, knows_versions = source.__dlpack__(stream=stream, max_version=(1, 0), **requests), True
        except TypeError:  # The protocol's way to tell a producer from before version 1.
            if "dl_device" in requests:
                raise BufferError("from_dlpack: the producer cannot move its array to the CPU") from None
            capsule, knows_versions = source.__dlpack__(stream=stream), False
        source = _core.view_of_capsule(capsule, home, knows_versions)
    return _core.asarray(source, None, device, copy)


def dlpack_device(x: Array) -> tuple[int, int]:
    """DLPack's type and number for the array's device."""
    return (_CPU, 0) if x.device.is_cpu else (_CUDA, x.device.gpu_index)


def to_dlpack(
    x: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule over the array's memory, which is ready for use on `stream`."""
    if dl_device is not None and dl_device[0] not in (_CPU, _CUDA):
        raise BufferError(f"__dlpack__: Twinfold cannot export to DLPack's device type {int(dl_device[0])}")
    target = x.device if dl_device is None else _device_from_dlpack(*dl_device)
    if stream is not None and (target.is_cpu or operator.index(stream) == 0 or stream < _NO_STREAM):
        raise ValueError(f"__dlpack__: {stream} is not a stream of the device {target}")
    if target != x.device and copy is False:
        raise BufferError(f"__dlpack__: moving from {x.device} to {target} is a copy, so copy=False fails")
    _fallback.note_export("an export by DLPack")
    is_copy = bool(copy) or target != x.device or (x.is_scalar and copy is None)
    x = _core.asarray(x, None, target, is_copy or None)
    capsule = _core.to_capsule(x, dlpack_device(x), max_version is not None and max_version[0] >= 1, is_copy)
    if stream != _NO_STREAM:
        _order_with(stream or _LEGACY_STREAM, target)
    return capsule


def cuda_interface(x: Array) -> dict[str, Any]:
    """Version 3 of the CUDA array interface. The memory stays shared for as long as this object lives."""
    if x.device.is_cpu:
        raise AttributeError("an array on the CPU has no __cuda_array_interface__")
    _fallback.note_export("an export by the CUDA array interface")
    address = _core.standing_address(x)
    return {
        "version": 3,
        "data": (address if x.size else 0, x.is_read_only),
        "typestr": x.dtype.str,
        "shape": x.shape,
        "strides": x.strides,
        "stream": _scoped_stream(x.device),
    }


def from_cuda_interface(source: Any) -> Array:
    """An array over the memory that `source.__cuda_array_interface__` describes."""
    interface = source.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("a masked CUDA array would lose its mask; fill the masked elements first")
    dtype = np.dtype(interface["typestr"])
    if not dtype.isnative:
        raise _core.UnsupportedError("GPU memory must be in the native byte order")
    address, read_only = interface["data"]
    device = _core.gpu_of(address) if address else Device("cuda")
    if (stream := interface.get("stream")) is not None:
        _order_with(stream or _LEGACY_STREAM, device)
    return _core.view_of_address(
        address, dtype, interface["shape"], interface.get("strides"), device, bool(read_only), source
    )
