"""The operation table, for the modules that use its rows by name."""

from typing import Any

import numpy as np

from ._core import operations

FUNCTIONS: dict[str, Any] = {name: function for name, _, _, function, _ in operations}
ARITIES = {name: arity for name, arity, *_ in operations}
UFUNCS: dict[str, np.ufunc] = {
    name: getattr(np, ufunc) for name, _, ufunc, *_ in operations if hasattr(np, ufunc)
}
