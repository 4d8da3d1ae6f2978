"""The pickled form of an array. Old pickles name `restore` here, so it must stay, and read them all."""

from __future__ import annotations

import pickle
from typing import Any

from . import _core
from ._core import Array

_VERSION = 1


def reduce(x: Array) -> tuple[Any, ...]:
    """The elements travel as NumPy's, which records the byte order and can use protocol 5's buffers."""
    elements = _core.to_numpy(_core.asarray(x, None, "cpu", True))
    return restore, (_VERSION, elements, str(x.device), x.is_scalar)


def check_version(what: str, version: int, known: int) -> None:
    if version != known:
        raise pickle.UnpicklingError(
            f"this {what} was pickled in format {version}, and Twinfold {_core.version} reads only {known}"
        )


def restore(version: int, *fields: Any) -> Array:
    check_version("array", version, _VERSION)
    elements, device, is_scalar = fields
    x = _core.asarray(elements, None, device, True)
    return x[()] if is_scalar else x
