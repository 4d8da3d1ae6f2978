"""DLPack and the CUDA array interface, in both directions.

Outside a `StreamScope`, an operation on shared GPU memory waits for the device before and after it, as an
export does, so the other party may use any stream.
"""

from __future__ import annotations

import ctypes
import operator
from typing import Any

import numpy as np

from . import _core, _fallback
from ._core import Array, Device, DeviceError
from ._types import DeviceLike

__all__ = ["StreamScope", "from_dlpack"]

# DLPack's device types.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
# Both protocols' number for the legacy default stream.
_LEGACY_STREAM = 1
# The CUDA driver's pointer attributes.
_CONTEXT, _DEVICE_ORDINAL = 1, 9


class StreamScope:
    """Within `with StreamScope(stream):` this thread's GPU work goes on that CUDA stream, and nothing waits.

    `stream` is a handle, or a PyTorch or CuPy stream. The other party must use shared memory on it alone.
    """

    def __init__(self, stream: Any, device: DeviceLike = "cuda") -> None:
        self._handle = operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
        self._device = device
        self._scopes: list[object] = []

    def __enter__(self) -> None:
        self._scopes.append(_core.stream_scope(self._handle, self._device))

    def __exit__(self, *_: object) -> None:
        self._scopes.pop()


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
        home = _device_from_dlpack(*source.__dlpack_device__())
        stream = None if home.is_cpu else _LEGACY_STREAM
        try:
            capsule = source.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # The protocol's way to tell a producer from before version 1.
            capsule = source.__dlpack__(stream=stream)
        source = _core.view_of_capsule(capsule, home)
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
    """A DLPack capsule over the array's memory, which is ready for use on any stream."""
    target = x.device if dl_device is None else _device_from_dlpack(*dl_device)
    if stream is not None and (target.is_cpu or stream == 0 or stream < -1):
        raise ValueError(f"__dlpack__: {stream} is not a stream of the device {target}")
    if target != x.device and copy is False:
        raise BufferError(f"__dlpack__: moving from {x.device} to {target} is a copy, so copy=False fails")
    _fallback.note_export("an export by DLPack")
    x = _core.asarray(x, None, target, True if copy or x.is_scalar else None)
    if x.is_read_only and (max_version is None or max_version[0] < 1):
        raise BufferError("__dlpack__: before version 1, DLPack cannot say that an array is read-only")
    return _core.export_tensor(x, *dlpack_device(x)).__dlpack__(max_version=max_version)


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
        "stream": None,
    }


def _device_of_pointer(address: int) -> Device:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: Any) -> None:
        if (status := getattr(driver, name)(*arguments)) != 0:
            raise DeviceError(f"{name} failed with status {status} for the pointer {address:#x}")

    ordinal, handle = ctypes.c_int(), ctypes.c_int()
    context, primary = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuPointerGetAttribute", ctypes.byref(ordinal), _DEVICE_ORDINAL, ctypes.c_uint64(address))
    call("cuPointerGetAttribute", ctypes.byref(context), _CONTEXT, ctypes.c_uint64(address))
    call("cuDeviceGet", ctypes.byref(handle), ordinal)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(primary), handle)
    call("cuDevicePrimaryCtxRelease_v2", handle)
    # Memory from a stream-ordered pool belongs to no context.
    if context.value not in (None, primary.value):
        raise DeviceError(
            "this memory belongs to a CUDA context other than the primary one, which Twinfold uses; "
            "with PyCUDA, import pycuda.autoprimaryctx in place of pycuda.autoinit"
        )
    return Device(f"cuda:{ordinal.value}")


def from_cuda_interface(source: Any) -> Array:
    """An array over the memory that `source.__cuda_array_interface__` describes."""
    interface = source.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("a masked CUDA array would lose its mask; fill the masked elements first")
    dtype = np.dtype(interface["typestr"])
    if not dtype.isnative:
        raise _core.UnsupportedError("GPU memory must be in the native byte order")
    address, read_only = interface["data"]
    device = _device_of_pointer(address) if address else Device("cuda")
    return _core.view_of_address(
        address, dtype, interface["shape"], interface.get("strides"), device, bool(read_only), source
    )
