"""The element-wise calls that the binding does not take: rarer operands, keywords and ufunc methods."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _product, _reduction
from ._conversion import as_operands, asarray, is_operand
from ._core import Array, UnsupportedError
from ._fallback import ours_or_numpy, run_in_numpy
from ._operations import ARITIES, FUNCTIONS, UFUNCS
from ._output import as_target, lone

_REDUCTIONS: dict[Any, Callable[..., Any]] = {
    np.add: _reduction.sum,
    np.multiply: _reduction.prod,
    np.minimum: _reduction.min,
    np.maximum: _reduction.max,
    np.logical_and: _reduction.all,
    np.logical_or: _reduction.any,
}
_SCANS: dict[Any, Callable[..., Any]] = {
    np.add: _reduction.cumsum,
    np.multiply: _reduction.cumprod,
    np.maximum: lambda x, /, axis: _core.cumulative_max(x, axis, None, False),
    np.minimum: lambda x, /, axis: _core.cumulative_min(x, axis, None, False),
}
_COMPOSITES: dict[Any, Callable[..., Any]] = {
    np.matmul: _product.matmul,
    np.vecdot: _product.vecdot,
    np.degrees: FUNCTIONS["rad2deg"],
    np.radians: FUNCTIONS["deg2rad"],
    np.divmod: lambda x, y: (FUNCTIONS["floor_divide"](x, y), FUNCTIONS["remainder"](x, y)),
}


#: The ufuncs of `scipy.special` that are short formulas over the table's rows.
_SPECIAL: dict[str, Callable[..., Any]] = {
    "expit": lambda x: 1 / (1 + FUNCTIONS["exp"](-1.0 * x)),
    "ndtr": lambda x: 0.5 * FUNCTIONS["erfc"](x * -(0.5**0.5)),
}


def _is_special(ufunc: np.ufunc, name: str) -> bool:
    return ufunc is getattr(sys.modules.get("scipy.special"), name, None)


def _as_special(ufunc: np.ufunc, ours: Callable[..., Any], x: Any, /, **keywords: Any) -> Any:
    """In the dtype that SciPy would choose, which is never float16, and differs between its releases."""
    if keywords and ufunc.__name__ in _SPECIAL:
        raise UnsupportedError(f"{ufunc.__name__} does not take {', '.join(keywords)}")
    if isinstance(x, Array | np.ndarray | np.generic):
        x = x.astype(ufunc.resolve_dtypes((x.dtype, None))[0], copy=False)
    return ours(x, **keywords)


@functools.lru_cache(maxsize=256)
def _row_of(ufunc: np.ufunc) -> str | None:
    """The name of the row that does the work of a ufunc from NumPy or `scipy.special`."""
    for name, _, ufunc_name, _, row in _core.operations:
        if ufunc is UFUNCS.get(name) or _is_special(ufunc, ufunc_name or name):
            _core.route_ufunc(ufunc, row, ufunc is not UFUNCS.get(name))
            return name
    return None


def _cast_for(name: str, operands: list[Any], dtype: Any, casting: Any) -> list[Any]:
    """The operands in the dtypes of the loop that NumPy would choose for `dtype=`."""
    if name not in UFUNCS:
        raise UnsupportedError(f"{name} takes no dtype; convert its operands with astype")
    kinds = [getattr(x, "dtype", np.dtype(bool) if isinstance(x, bool) else type(x)) for x in operands]
    signature = (*[None] * len(operands), np.dtype(dtype))
    loop = UFUNCS[name].resolve_dtypes((*kinds, None), signature=signature, casting=casting)
    return [
        _core.asarray(x, kind, None, None) if isinstance(x, Array) else kind.type(x)
        for x, kind in zip(operands, loop, strict=False)
    ]


def call(
    name: str, /, *inputs: Any, out: Any = None, where: Any = True, dtype: Any = None, **options: Any
) -> Any:
    """A row of the table, with the keywords of a ufunc."""
    casting = options.pop("casting", "same_kind")
    if options or casting not in ("same_kind", "unsafe"):
        raise UnsupportedError(f"{name} does not take {', '.join(options) or f'casting={casting!r}'}")
    if len(inputs) == ARITIES[name] + 1 and out is None:
        inputs, out = inputs[:-1], inputs[-1]
    if len(inputs) != ARITIES[name]:
        raise TypeError(f"{name}: takes {ARITIES[name]} operands, not {len(inputs)}")
    out = lone(out)

    target = None if out is None else as_target(out)
    *operands, mask, _ = as_operands((*inputs, where, 0 if target is None else target))
    if dtype is not None:
        operands = _cast_for(name, operands, dtype, casting)
    if target is not None and where is True and casting == "same_kind":
        FUNCTIONS[name](*operands, out=target)
        return out

    if hasattr(where, "dtype") and mask.dtype != bool:
        raise TypeError(f"{name}: where= takes bools, not {mask.dtype}")
    if name == "pow" and isinstance(operands[1], Array) and where is not True:
        # A negative integer exponent is an error, but not one that the mask leaves out.
        operands[1] = FUNCTIONS["where"](mask, operands[1], False)
    result = FUNCTIONS[name](*operands)
    if target is None:
        # Where the mask is false, NumPy leaves the elements unspecified.
        return result if where is True else FUNCTIONS["where"](mask, result, result)
    if not np.can_cast(result.dtype, target.dtype, casting):
        raise TypeError(f"{name}: cannot cast the result from {result.dtype} to {target.dtype} for out=")
    # A result computed from numbers alone is on the default device.
    result = _core.asarray(result, target.dtype, target.device if result.ndim == 0 else None, None)
    target[...] = FUNCTIONS["where"](mask, result, target)
    return out


def _equals_no_number(value: Any) -> bool:
    kind: Any = type(value)
    is_opaque = kind.__eq__ is object.__eq__ and not is_operand(value) and not hasattr(kind, "__array__")
    return value is None or isinstance(value, str | bytes) or is_opaque


def operator(name: str, x: Any, y: Any, in_place: bool = False) -> Any:
    """`x + y` and its kin, where one side is an Array."""
    own, other = (x, y) if isinstance(x, Array) else (y, x)
    if name in ("equal", "not_equal") and _equals_no_number(other):
        return _core.full_like(own, name == "not_equal", bool, None)[() if own.ndim == 0 else ...]
    # A list times a scalar is repeated.
    if not is_operand(other) or (name == "multiply" and own.is_scalar and isinstance(other, list | tuple)):
        return NotImplemented
    keywords = {"out": x} if in_place and not x.is_scalar else {}
    ours = _product.matmul if name == "matmul" else functools.partial(call, name)
    return ours_or_numpy(name, ours, UFUNCS.get(name, np.matmul), (x, y), keywords)


def _outer(name: str, x: Any, y: Any, /, **keywords: Any) -> Any:
    x, y = asarray(x), asarray(y)
    return call(name, x[(..., *[None] * y.ndim)], y, **keywords)


def _implementation(ufunc: np.ufunc, method: str) -> Callable[..., Any] | None:
    name = _row_of(ufunc)
    if method == "__call__":
        ours = functools.partial(call, name) if name else _COMPOSITES.get(ufunc)
        if not _is_special(ufunc, ufunc.__name__):
            return ours
        ours = ours or _SPECIAL.get(ufunc.__name__)
        return ours and functools.partial(_as_special, ufunc, ours)
    if method == "outer" and name:
        return functools.partial(_outer, name)
    function = {"reduce": _REDUCTIONS, "accumulate": _SCANS}.get(method, {}).get(ufunc)
    return functools.partial(function, axis=0) if function else None


def array_ufunc(_: Array, ufunc: np.ufunc, method: str, /, *inputs: Any, **keywords: Any) -> Any:
    """The rest of `Array.__array_ufunc__`."""
    outputs = keywords.get("out", ())
    for value in (*inputs, *outputs):
        if hasattr(value, "__array_ufunc__") and not isinstance(value, Array) and not is_operand(value):
            return NotImplemented
    if len(outputs) == 1:
        keywords["out"] = outputs[0]
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    ours, theirs = _implementation(ufunc, method), getattr(ufunc, method)
    if ours is None:
        return run_in_numpy(name, theirs, *inputs, **keywords)
    result = ours_or_numpy(name, ours, theirs, inputs, keywords)
    # ndarray.mean and var sum into `out`, and divide there only if they are handed an ndarray back.
    is_ours = isinstance(result, Array) and not isinstance(result, np.ndarray)
    if method == "reduce" and outputs and type(inputs[0]) is np.ndarray and is_ours:
        return _core.to_numpy(result)
    return result
