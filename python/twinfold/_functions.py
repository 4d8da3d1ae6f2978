"""`__array_function__`: NumPy's functions, run by Twinfold's of the same name."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import (
    _assembly,
    _conversion,
    _creation,
    _dtypes,
    _manipulation,
    _product,
    _reduction,
    _sorting,
    _spellings,
    linalg,
)
from ._core import Array
from ._fallback import ours_or_numpy, run_in_numpy
from ._operations import FUNCTIONS

#: NumPy sends these here only for `like=`, which then chooses the device.
_CREATORS = {np.arange, np.array, np.asanyarray, np.asarray, np.empty, np.eye, np.full, np.ones, np.zeros}
#: NumPy's default for `keepdims` and others, which wrappers pass on.
_NO_VALUE = inspect.signature(np.sum).parameters["keepdims"].default


def _clip(
    x: Any, /, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None
) -> Array:
    return _spellings.clip(x, a_min if min is None else min, a_max if max is None else max, out)


def _where(condition: Any, /, *choices: Any) -> Any:
    return FUNCTIONS["where"](condition, *choices) if choices else _sorting.nonzero(condition)


def _namesakes(theirs: Any, *modules: Any) -> dict[Any, Callable[..., Any]]:
    pairs = (
        (getattr(theirs, name, None), getattr(module, name)) for module in modules for name in module.__all__
    )
    return {function: ours for function, ours in pairs if callable(function) and callable(ours)}


_OURS: dict[Any, Callable[..., Any]] = {
    **_namesakes(
        np,
        _assembly,
        _sorting,
        _conversion,
        _creation,
        _dtypes,
        _manipulation,
        _product,
        _reduction,
        _spellings,
    ),
    **_namesakes(np.linalg, linalg),
    np.amax: _reduction.max,
    np.amin: _reduction.min,
    np.asanyarray: _conversion.asarray,
    np.clip: _clip,
    np.imag: lambda x: x.imag,
    np.iscomplexobj: lambda x: False,
    np.isrealobj: lambda x: True,
    np.ndim: lambda x: x.ndim,
    np.real: lambda x: x.real,
    np.round: _spellings.around,
    np.shape: lambda x: x.shape,
    np.size: lambda x, axis=None: np.size(np.broadcast_to(0, x.shape), axis),
    np.where: _where,
}


def array_function(x: Array, function: Any, types: Collection[type], args: Any, kwargs: Any) -> Any:
    """Runs NumPy's functions in Twinfold, or in NumPy where Twinfold lacks them."""
    for kind in types:
        if kind is not Array and not _conversion.holds_elements(kind):
            return NotImplemented
    ours = _OURS.get(function)
    name = f"{function.__module__}.{function.__name__}"
    # Going round the dispatch keeps an Array inside a container that we do not open from coming back here.
    theirs = getattr(function, "_implementation", function)
    if ours is None:
        return run_in_numpy(name, theirs, *args, **kwargs)
    if kwargs:
        kwargs = {key: value for key, value in kwargs.items() if value is not _NO_VALUE}
    if function in _CREATORS:
        ours = functools.partial(ours, device=x.device)
    return ours_or_numpy(name, ours, theirs, args, kwargs)
