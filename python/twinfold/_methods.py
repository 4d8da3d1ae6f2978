"""The methods of `Array` that need not be in the binding. Importing this module attaches them."""

from __future__ import annotations

import functools
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import (
    _assembly,
    _core,
    _creation,
    _exchange,
    _fallback,
    _manipulation,
    _pickling,
    _printing,
    _product,
    _reduction,
    _sorting,
    _spellings,
    _standard,
)
from ._core import Array
from ._functions import array_function
from ._types import DeviceLike, DTypeLike


def _number(x: Array) -> Any:
    """The NumPy scalar that a 0-d array holds."""
    if x.ndim != 0:
        raise TypeError(f"only a 0-d array converts to a Python number, and this has shape {x.shape}")
    return _core.item(x)


def _to_bool(x: Array) -> bool:
    if x.size != 1:
        raise ValueError(
            f"the truth value of an array of {x.size} elements is ambiguous; use .any() or .all()"
        )
    return bool(_core.item(x))


def _to_index(x: Array) -> int:
    if x.dtype.kind not in "iu":
        raise TypeError(f"only an integer can be an index, and this has dtype {x.dtype}")
    return int(_number(x))


def _hash(x: Array) -> int:
    if not x.is_scalar:
        raise TypeError("unhashable type: 'twinfold.Array'")
    return hash(_core.item(x))


def _format(x: Array, specification: str) -> str:
    return format(_number(x), specification) if specification else str(x)


def _to_numpy(x: Array, dtype: DTypeLike = None, copy: bool | None = None) -> Any:
    """The array as an ndarray over the same memory. An array on a GPU refuses."""
    if x.device.is_cpu and not x.is_scalar and _core.is_fusing():
        _fallback.note_conversion()
    return np.array(_core.to_numpy(x), dtype, copy=copy)


def _multiply_matrices_in_place(x: Array, y: Any) -> Any:
    return _product.matmul(x, y, out=x)


def _flags(x: Array) -> Any:
    """NumPy's flags for this layout. Setting one changes nothing."""
    stand_in = np.empty(0, x.dtype)
    return np.lib.stride_tricks.as_strided(stand_in, x.shape, x.strides, writeable=not x.is_read_only).flags


def to_device(x: Array, device: DeviceLike, /, *, stream: None = None) -> Array:
    """This array if it is on `device` already, else a copy there."""
    if stream is not None:
        raise ValueError("to_device: Twinfold chooses its own streams, so stream must be None")
    return x if x.device == _core.Device(device) else _core.to_device(x, device)


def item(x: Array, /, *position: Any) -> Any:
    """The only element, or the one at a position, as a Python number. Waits for it."""
    if len(position) == 1 and not isinstance(position[0], tuple):
        x = _manipulation.reshape(x, -1)[position]
    elif position:
        x = x[position[0] if len(position) == 1 else position]
    return _core.item(x).item()


def tolist(x: Array, /) -> Any:
    """The elements as nested lists of Python numbers, from any device."""
    return _core.to_numpy(_core.to_device(x, "cpu")).tolist()


def reshape(x: Array, /, *shape: Any, copy: bool | None = None) -> Array:
    """Like `twinfold.reshape`, with the shape as one argument or as several."""
    return _core.reshape(x, shape[0] if len(shape) == 1 else shape, copy)


def transpose(x: Array, /, *axes: Any) -> Array:
    """Like `twinfold.transpose`, with the axes as one argument or as several."""
    return _manipulation.transpose(x, axes[0] if len(axes) == 1 else axes or None)


def astype(x: Array, /, dtype: DTypeLike, *, copy: bool = True) -> Array:
    """The array converted to `dtype`. Float to integer saturates, and NaN gives 0."""
    return x if not copy and x.dtype == dtype and not x.is_byte_swapped else _core.astype(x, dtype)


def copy(x: Array, /, order: str = "C") -> Array:
    """A new array with the same elements."""
    return x if x.is_scalar else _creation.copy(x, order)


def flatten(x: Array, /) -> Array:
    """A copy of the elements in C order, as a vector."""
    return _core.copy(_manipulation.ravel(x))


def fill(x: Array, value: Any, /) -> None:
    """Sets every element to `value`."""
    x[...] = value


def sort(
    x: Array,
    /,
    axis: int = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> None:
    """Sorts in place."""
    x[...] = _sorting.sort(x, axis, descending=descending)


def conjugate(x: Array, /) -> Array:
    """The array itself, since its elements are real."""
    return x


_SPECIAL: dict[str, Any] = {
    "__array__": _to_numpy,
    "__array_function__": array_function,
    "__array_namespace__": _standard.namespace_of,
    "__bool__": _to_bool,
    "__ceil__": lambda x: math.ceil(_number(x).item()),
    "__complex__": lambda x: complex(_number(x)),
    "__contains__": lambda x, value: bool(_reduction.any(x == value)),
    "__copy__": lambda x: copy(x, "K"),
    "__cuda_array_interface__": property(_exchange.cuda_interface),
    "__deepcopy__": lambda x, _: copy(x, "K"),
    "__divmod__": lambda x, y: (x // y, x % y),
    "__dlpack__": _exchange.to_dlpack,
    "__dlpack_device__": _exchange.dlpack_device,
    "__float__": lambda x: float(_number(x)),
    "__floor__": lambda x: math.floor(_number(x).item()),
    "__format__": _format,
    "__hash__": _hash,
    "__imatmul__": _multiply_matrices_in_place,
    "__index__": _to_index,
    "__int__": lambda x: int(_number(x)),
    "__rdivmod__": lambda x, y: (y // x, y % x),
    "__reduce__": _pickling.reduce,
    "__repr__": _printing.to_repr,
    "__round__": lambda x, digits=None: round(_number(x), digits),
    "__str__": _printing.to_str,
    "__trunc__": lambda x: int(_number(x)),
    "flags": property(_flags),
    "imag": property(_standard.imag),
    "itemsize": property(lambda x: x.dtype.itemsize, doc="The bytes in one element."),
    "memory": property(_core.memory_of, doc="The kind of memory, as `empty` names it."),
    "nbytes": property(lambda x: x.size * x.dtype.itemsize, doc="The bytes in all the elements."),
    "real": property(conjugate, fill),
    "to_device": to_device,
}

#: NumPy's methods that Twinfold has, at least in their usual forms.
_METHODS: dict[str, Callable[..., Any]] = {
    **{name: getattr(_reduction, name) for name in _reduction.__all__ if hasattr(np.ndarray, name)},
    **{
        f.__name__: f
        for f in (astype, conjugate, copy, fill, flatten, item, reshape, sort, tolist, transpose)
    },
    "argsort": _sorting.argsort,
    "nonzero": _sorting.nonzero,
    "repeat": _assembly.repeat,
    "searchsorted": _sorting.searchsorted,
    "take": _assembly.take,
    "clip": _spellings.clip,
    "conj": conjugate,
    "dot": _product.dot,
    "ravel": _manipulation.ravel,
    "round": _spellings.around,
    "squeeze": _manipulation.squeeze,
    "swapaxes": _manipulation.swapaxes,
}

#: These concern one ndarray object, so on a passing view of our memory they would mislead.
_NOT_OFFERED = {"base", "resize", "setflags"}
#: What these give means something only beside the dtype.
_OF_BYTES = {"byteswap", "getfield", "setfield", "tobytes", "tofile", "view"}


def _method(name: str) -> Callable[..., Any]:
    label, ours = f"the method {name}", _METHODS.get(name)

    @functools.wraps(getattr(np.ndarray, name))
    def theirs(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    def method(*args: Any, **kwargs: Any) -> Any:
        if name in _OF_BYTES and args[0].is_byte_swapped:
            raise TypeError(
                f"{name}: the array's bytes are in the other order, which its dtype does not show; "
                "use x.copy() for the native order, or np.asarray(x) for these bytes"
            )
        if ours is None:
            return _fallback.run_in_numpy(label, theirs, *args, **kwargs)
        return _fallback.ours_or_numpy(label, ours, theirs, args, kwargs)

    method.__name__, method.__qualname__ = name, f"Array.{name}"
    method.__doc__ = ours.__doc__ if ours else f"NumPy's `ndarray.{name}`, run by NumPy."
    if ours:
        method.__wrapped__ = ours  # type: ignore[attr-defined]
    return method


def _attribute(name: str) -> property:
    return property(
        lambda x: _fallback.run_in_numpy(f"the attribute {name}", operator.attrgetter(name), x),
        doc=f"NumPy's `ndarray.{name}`, for a view of the array.",
    )


def _attach() -> None:
    # NumPy shuffles what is not an ndarray by swapping its items, which loses rows, and only warns of that.
    warnings.filterwarnings("error", "you are shuffling a 'Array'", UserWarning)
    for name, value in _SPECIAL.items():
        setattr(Array, name, value)
    for name, theirs in vars(np.ndarray).items():
        if not name.startswith("_") and not hasattr(Array, name) and name not in _NOT_OFFERED:
            setattr(Array, name, _method(name) if callable(theirs) else _attribute(name))


_attach()
