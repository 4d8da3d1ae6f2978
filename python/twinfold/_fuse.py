"""The `fuse` decorator."""

from __future__ import annotations

import ctypes
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, Self, cast, overload

import numpy as np

from . import _core, _fallback, _futures
from ._conversion import share
from ._types import DeviceLike

__all__ = ["Fused", "fuse"]

Function = Callable[..., Any]

_DEFERRING = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
#: These have buffers, but are no arrays.
_C_VALUES = (ctypes._SimpleCData, ctypes._Pointer, ctypes._CFuncPtr)  # type: ignore[attr-defined]


class Fused(_core.Fused):
    """A function whose array work is fused. `fuse` makes one, and `__wrapped__` is the plain function."""

    __wrapped__: Callable[..., Any]
    _options: tuple[DeviceLike, bool]

    def __new__(cls, function: Callable[..., Any], device: DeviceLike = None, strict: bool = False) -> Self:
        if not callable(function):
            raise TypeError(f"fuse takes a function, not {function!r}; give options by keyword")
        if any(is_kind(function) for is_kind in _DEFERRING):
            raise TypeError(f"fuse: the body of {function!r} would run after the call; fuse one step of it")
        self = super().__new__(cls, function, device, strict)
        functools.update_wrapper(self, function)
        self._options = (device, strict)
        return self

    def submit(self, /, *args: Any, **kwargs: Any) -> _futures.Future[Any]:
        """Runs the function now, and its array work in the background. The future carries their errors.

        Until it is done, the arguments' memory must be touched only through Twinfold.
        """
        return _futures.start(functools.partial(_core.submit, self, (*args, *kwargs.values()), tuple(kwargs)))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        is_plain = instance is None or isinstance(self.__wrapped__, staticmethod)
        return self if is_plain else _FusedMethod(self, instance)

    def __repr__(self) -> str:
        return f"fuse({self.__wrapped__!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Fused, (self._portable, *self._options)

    @functools.cached_property
    def _portable(self) -> Callable[..., Any]:
        """The function, under a name at which pickle finds it: the decorator has taken its own."""
        function = self.__wrapped__
        if not isinstance(function, types.FunctionType) or not _is_named_by(function, self):
            return function
        twin = types.FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
        )
        functools.update_wrapper(twin, function)
        del twin.__wrapped__  # type: ignore[attr-defined]
        twin.__kwdefaults__ = function.__kwdefaults__
        twin.__qualname__ += "._portable"
        return twin

    def _name_argument(self, label: int | str) -> str:
        if isinstance(label, int):
            code = getattr(inspect.unwrap(self.__wrapped__), "__code__", None)
            if code is None or label + inspect.ismethod(self.__wrapped__) >= code.co_argcount:
                return f"argument {label + 1}"
            label = code.co_varnames[label + inspect.ismethod(self.__wrapped__)]
        return f"argument {label!r}"

    def _share(self, argument: Any, label: int | str) -> Any:
        """The memory of an argument that is neither an Array nor an ndarray that the binding can wrap."""
        if isinstance(argument, _C_VALUES):
            return argument
        try:
            shared = share(argument)
        except TypeError as error:
            name = getattr(self, "__name__", "fuse")
            raise TypeError(f"{name}: {self._name_argument(label)}: {error}") from None
        if isinstance(shared, np.ndarray) and shared.dtype.newbyteorder("=") not in _core.dtypes:
            _fallback.note(
                f"{self._name_argument(label)}, of dtype {shared.dtype},", "convert it to a real dtype"
            )
            return argument
        return shared


class _FusedMethod(functools.partial[Any]):
    # A fused function in a class, bound to an instance as a plain one would be.

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self.func.__doc__

    @property
    def __self__(self) -> Any:
        return self.args[0]

    @property
    def __wrapped__(self) -> Function:
        return types.MethodType(cast(Fused, self.func).__wrapped__, self.__self__)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _FusedMethod) and self.func is other.func and self.__self__ is other.__self__

    def __hash__(self) -> int:
        return hash((self.func, id(self.__self__)))

    def submit(self, /, *args: Any, **kwargs: Any) -> Any:
        return cast(Fused, self.func).submit(*self.args, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)


def _is_named_by(function: types.FunctionType, fused: Fused) -> bool:
    first, *rest = function.__qualname__.split(".")
    found = function.__globals__.get(first)
    for name in rest:
        found = getattr(found, name, None)
    return found is fused


@overload
def fuse(function: Function, /, *, device: DeviceLike = None, strict: bool = False) -> Fused: ...
@overload
def fuse(*, device: DeviceLike = None, strict: bool = False) -> Callable[[Function], Fused]: ...
def fuse(function: Any = None, /, *, device: DeviceLike = None, strict: bool = False) -> Any:
    """Fuses a function's array work, over its arguments' own memory. Use as `@fuse` or `@fuse(device=...)`.

    The function runs on every call, with Twinfold arrays in place of the arrays among its arguments, even
    those in tuples, lists and dicts. When it returns or raises, its results and its writes are complete.
    NumPy arrays in give NumPy arrays out, and Twinfold arrays in give Twinfold arrays out, without a copy.

    `device` sends work on host arrays through that device, and "auto" through whichever is faster.
    With `strict`, leaving Twinfold for NumPy is a `FallbackError` where it would be a `FallbackWarning`.
    """
    if function is None:
        return functools.partial(fuse, device=device, strict=strict)
    return Fused(function, device, strict)
