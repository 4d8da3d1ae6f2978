"""Timing a function on every device and in NumPy, and checking that they agree."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._containers import leaves_of, map_leaves
from ._conversion import asarray, has_memory
from ._core import Array
from ._evaluation import arrays_in
from ._fuse import Fused

__all__ = ["Comparison", "compare"]


class DeviceReport(NamedTuple):
    device: str
    #: From host arrays to host arrays: the first call, which may compile, and a later one.
    first_seconds: float
    seconds_with_copies: float
    #: With the arrays on the device.
    seconds: float
    bytes_per_second: float
    #: Elements whose bits are not the CPU's.
    differing: int


class Comparison(NamedTuple):
    """What `compare` found. It prints as a table."""

    devices: list[DeviceReport]
    #: Both are None if the function does not run in NumPy alone.
    numpy_seconds: float | None
    largest_difference: float | None
    table: str

    @property
    def agrees(self) -> bool:
        """Whether every device gave the same bits."""
        return not any(report.differing for report in self.devices)

    def __repr__(self) -> str:
        if self.numpy_seconds is None:
            return f"{self.table}NumPy was not timed, since the function does not run in it alone."
        took, off = _core.format_seconds(self.numpy_seconds), self.largest_difference
        return f"{self.table}NumPy takes {took}, and differs by at most {off:.3g}."


def _host_copy(value: Any) -> Any:
    return np.array(value.to_device("cpu")) if isinstance(value, Array) else value


def _difference(ours: Any, theirs: Any) -> float:
    """The largest one. A NaN beside a number counts as infinite."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    return float(np.nan_to_num(abs(ours - theirs)[differs], nan=np.inf, posinf=np.inf).max(initial=0))


def _beside_numpy(
    function: Callable[..., Any], reference: Callable[..., Any], inputs: list[Any]
) -> tuple[float | None, float | None]:
    def outcome(run: Callable[..., Any]) -> list[Any]:
        copies = map_leaves(_host_copy, inputs)
        leaves = leaves_of((run(*copies), copies))
        return [leaf for leaf in leaves if isinstance(leaf, np.ndarray | np.generic | Array)]

    _core.eval(arrays_in(inputs))
    launches = _core.stats()["launches"]
    try:
        theirs = outcome(reference)
    except (AttributeError, NotImplementedError, TypeError):
        return None, None
    if arrays_in(theirs) or _core.stats()["launches"] != launches:
        return None, None
    difference = max(map(_difference, outcome(Fused(function)), theirs), default=0.0)

    copies = map_leaves(_host_copy, inputs)
    return _core.steady_seconds(lambda: reference(*copies)), difference


def compare(
    function: Callable[..., Any], /, *inputs: Any, reference: Callable[..., Any] | None = None
) -> Comparison:
    """Times a function on every device, and counts the results whose bits differ from the CPU's.

    It is called many times, on copies of the arrays among `inputs`. For NumPy's time and difference it runs
    on plain NumPy arrays, unless `reference` gives another function for that.
    """
    if isinstance(function, Fused):
        function = function.__wrapped__
    values = map_leaves(lambda value: asarray(value) if has_memory(value) else value, list(inputs))

    def on_arrays(arrays: tuple[Array, ...]) -> list[Array]:
        given = iter(arrays)
        arguments = map_leaves(lambda value: next(given) if isinstance(value, Array) else value, values)
        return arrays_in(function(*arguments))

    reports, table = _core.compare(on_arrays, arrays_in(values))
    with np.errstate(all="ignore"):
        in_numpy = _beside_numpy(function, reference or function, values)
    return Comparison([DeviceReport(*report) for report in reports], *in_numpy, table)
