"""Arrays as text. The options are NumPy's own, so one setting serves both libraries."""

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions

from . import _core
from ._core import Array

__all__ = ["get_printoptions", "printoptions", "set_printoptions"]

_ALL_DIGITS = 17
_LARGEST_THRESHOLD = 2**63 - 1
#: The options that the library's own printer lacks, with their defaults.
_LEFT_TO_NUMPY = {
    "floatmode": "maxprec",
    "formatter": None,
    "infstr": "inf",
    "legacy": False,
    "nanstr": "nan",
    "sign": "-",
}


def _elements(x: Array, separator: str, indent: int) -> str:
    options = np.get_printoptions()
    if any(options.get(name) != usual for name, usual in _LEFT_TO_NUMPY.items()):
        return np.array2string(
            _core.to_numpy(_core.to_device(x, "cpu")), separator=separator, prefix=" " * indent
        )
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
