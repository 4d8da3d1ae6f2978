"""Carrying on in NumPy where Twinfold lacks something: right, but slow, so it is counted and reported."""

from __future__ import annotations

import inspect
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._containers import map_leaves
from ._core import Array, UnsupportedError

__all__ = ["FallbackError", "FallbackWarning"]

#: The times that work has left Twinfold.
count = 0

_reported: set[tuple[str, int, str]] = set()
_LIBRARIES = (os.path.dirname(__file__) + os.sep, os.path.dirname(np.__file__) + os.sep)


class FallbackWarning(RuntimeWarning):
    """A fused function left Twinfold and carried on in NumPy, which ends the fusion there."""


class FallbackError(RuntimeError):
    """A function fused with `strict=True` would have left Twinfold."""


def note(what: str, remedy: str) -> None:
    """Counts a departure. Inside a fused function it also warns, once for each line, or raises if strict."""
    global count
    if _core.is_fusing():
        if _core.is_strict():
            raise FallbackError(f"{what} leaves Twinfold, which strict=True forbids; {remedy}")
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
            frame, level = frame.f_back, level + 1
        place = (frame.f_code.co_filename, frame.f_lineno, what)
        if place not in _reported:
            warnings.warn(f"{what} leaves Twinfold and ends the fusion; {remedy}", FallbackWarning, level)
            _reported.add(place)
    count += 1


def note_export(what: str) -> None:
    """Sharing an array's memory is a departure only inside a fused function."""
    if _core.is_fusing():
        note(what, "do it outside the fused function")


def note_conversion() -> None:
    """Called when NumPy, or anything else, takes an array's buffer inside a fused function."""
    note(
        "converting an array to NumPy",
        "use tw.asarray in place of np.asarray, and make arrays with np.zeros_like(x) or like=x",
    )


def _owner_of(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The ndarray of which this is a view, or itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def run_in_numpy(what: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls `function` on NumPy views of the arrays, so that its writes reach them, and wraps its results."""
    sources: dict[int, tuple[Any, Any]] = {}

    def check(value: Any) -> None:
        if isinstance(value, Array) and not value.device.is_cpu and not value.is_scalar:
            raise UnsupportedError(
                f"{what} is not in Twinfold, and NumPy cannot read an array on {value.device}; "
                "copy it with .to_device('cpu')"
            ) from None

    def export(value: Any) -> Any:
        exported = _core.to_numpy(value) if isinstance(value, Array) else value
        if isinstance(exported, np.ndarray):
            sources[id(exported)] = (exported, value)
        return exported

    def adopt(value: Any) -> Any:
        if id(value) in sources:
            return sources[id(value)][1]
        if type(value) is not np.ndarray or value.dtype not in _core.dtypes:
            return value
        # A copy is Twinfold's own, so that the work that follows can fuse again.
        owner = _owner_of(value)
        return _core.asarray(value, None, None, owner.base is None and id(owner) not in owners)

    map_leaves(check, (args, kwargs))
    note(what, "write it with functions that Twinfold has, or move it out of the fused function")
    args, kwargs = map_leaves(export, (args, kwargs))
    owners = {id(_owner_of(exported)) for exported, _ in sources.values()}
    return map_leaves(adopt, function(*args, **kwargs))


def _objection(function: Callable[..., Any], args: Any, kwargs: Any) -> TypeError | None:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        return error
    return None


def _plainest_form(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Any]:
    """The same call without the arguments that repeat a default, and the rest by position where they can."""
    try:
        call = inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):  # Before NumPy 2.4, functions in C have no signature.
        return args, kwargs
    for name, value in list(call.arguments.items()):
        default = call.signature.parameters[name].default
        if value is default or (isinstance(value, str) and value == default):
            del call.arguments[name]
    return call.args, call.kwargs


def ours_or_numpy(
    name: str, ours: Callable[..., Any], theirs: Callable[..., Any], args: Any, kwargs: Any
) -> Any:
    """Calls `ours`, or `theirs` if the call has a parameter or a dtype that `ours` lacks."""
    try:
        return ours(*args, **kwargs)
    except UnsupportedError as error:
        what = f"this form of {name} ({error})"
    except TypeError:
        if not _objection(ours, args, kwargs):
            raise
        plain_args, plain_kwargs = _plainest_form(theirs, args, kwargs)
        objection = _objection(ours, plain_args, plain_kwargs)
        if not objection:
            return ours_or_numpy(name, ours, theirs, plain_args, plain_kwargs)
        what = f"this form of {name} ({objection})"
    return run_in_numpy(what, theirs, *args, **kwargs)
