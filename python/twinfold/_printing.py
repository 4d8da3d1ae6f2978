"""Arrays as text. The options are NumPy's own, so one setting serves both libraries."""

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions

from . import _core
from ._core import Array

__all__ = ["get_printoptions", "printoptions", "set_printoptions"]

_ALL_DIGITS = 17
_LARGEST_THRESHOLD = 2**63 - 1


def _elements(x: Array, separator: str, indent: int) -> str:
    options = np.get_printoptions()
    return _core.to_string(
        x,
        _ALL_DIGITS if options["precision"] is None else options["precision"],
        int(min(options["threshold"], _LARGEST_THRESHOLD)),
        options["edgeitems"],
        int(options["linewidth"]),
        options["suppress"],
        separator,
        indent,
    )


def to_str(x: Array) -> str:
    return str(_core.item(x)) if x.ndim == 0 else _elements(x, " ", 0)


def to_repr(x: Array) -> str:
    opening = "Array("
    parts = [to_str(x) if x.ndim == 0 else _elements(x, ", ", len(opening))]
    if (x.size == 0 and x.ndim > 1) or x.size > np.get_printoptions()["threshold"]:
        parts.append(f"shape={x.shape}")
    parts.append(f"dtype={x.dtype}")
    if not x.device.is_cpu:
        parts.append(f"device='{x.device}'")
    return f"{opening}{', '.join(parts)})"
