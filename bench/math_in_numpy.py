"""Times each math function alone, in cache and on one thread, beside NumPy."""

import os
import statistics
from typing import Any

import numpy as np

import _libraries as libraries
import twinfold as tw
from _timing import measure, uniform

NAMES = """exp exp2 expm1 log log2 log10 log1p pow cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh
asinh acosh atanh"""


def time_function(name: str, dtype: str) -> float:
    def workload(xp: Any) -> Any:
        return getattr(xp, name)

    low = 1 if name == "acosh" else 0
    inputs = [uniform(2**14, low, low + 1, seed).astype(dtype) for seed in range(getattr(np, name).nin)]
    contenders = [libraries.twinfold("cpu"), libraries.Library("NumPy", np)]
    result = measure(f"{name}, {dtype}", workload, inputs, contenders)
    print(result.line())
    return result.ratio


if __name__ == "__main__":
    os.environ["TWINFOLD_THREADS"] = "1"
    print(tw.Device("cpu").description)
    ratios = [time_function(name, dtype) for name in NAMES.split() for dtype in ("float32", "float64")]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x")
