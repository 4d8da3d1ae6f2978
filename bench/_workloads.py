"""The formulas that are timed, and the versions that some peers' experts would write instead."""

from __future__ import annotations

import functools
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from _programs import Program, heat_stencil

Function = Callable[..., Any]
#: Gives a function of arrays, written with a library's namespace.
Workload = Callable[[Any], Function]

RATE, VOLATILITY = 0.02, 0.3
DRIFT, HALF_ROOT = RATE + VOLATILITY**2 / 2, math.sqrt(0.5)


def multiply(_: Any) -> Function:
    return lambda a, b: a * b


def scaled_square(_: Any) -> Function:
    return lambda a: a**2 * 123.4 / 44.3


def black_scholes(xp: Any) -> Function:
    sqrt, log, exp, erf = xp.sqrt, xp.log, xp.exp, xp.erf

    def price(spot: Any, strike: Any, time: Any) -> Any:
        spread = VOLATILITY * sqrt(time)
        d1 = (log(spot / strike) + DRIFT * time) / spread
        d2 = d1 - spread
        return spot * (0.5 + 0.5 * erf(d1 * HALF_ROOT)) - strike * exp(-RATE * time) * (
            0.5 + 0.5 * erf(d2 * HALF_ROOT)
        )

    return price


def distance(xp: Any) -> Function:
    return lambda a, b: xp.sum((a - b) * (a - b))


def transpose_add(_: Any) -> Function:
    return lambda a, b: a + b.T


def normal_product(_: Any) -> Function:
    return lambda a, x: a.T @ (a @ x)


def logistic_gradient(xp: Any) -> Function:
    return lambda a, w, y: a.T @ (1 / (1 + xp.exp(-(a @ w))) - y)


def softmax(xp: Any) -> Function:
    def rows(a: Any) -> Any:
        weights = xp.exp(a - xp.max(a, axis=1, keepdims=True))
        return weights / xp.sum(weights, axis=1, keepdims=True)

    return rows


def column_sums(xp: Any) -> Function:
    return lambda a: xp.sum(a, axis=0)


def matrix_product(_: Any) -> Function:
    return lambda a, b: a @ b


def running_sum(xp: Any) -> Function:
    return lambda a: xp.cumsum(a, 0)


def gather(_: Any) -> Function:
    return lambda a, i: a[i]


def by_mask(_: Any) -> Function:
    return lambda a: a[a > 3]


def scatter(_: Any) -> Function:
    def write(a: Any, i: Any) -> Any:
        out = a + 1
        out[i] = 0
        return out

    return write


def permutation(_: Any) -> Function:
    def write(a: Any, i: Any) -> Any:
        out = a + 1
        out[i] = a
        return out

    return write


def concatenation(xp: Any) -> Function:
    return lambda a, b: xp.concatenate([a, b])


def rolled_difference(xp: Any) -> Function:
    return lambda a: xp.roll(a, 1) - a


def sort(xp: Any) -> Function:
    return lambda a: xp.sort(a)


def argsort(xp: Any) -> Function:
    return lambda a: xp.argsort(a, stable=True)


def search(xp: Any) -> Function:
    return lambda table, a: xp.searchsorted(table, a)


@functools.cache
def as_workload(program: Program) -> Workload:
    """A NumPy program, with a library's namespace in place of `np`."""
    return lambda xp: types.FunctionType(program.__code__, {**program.__globals__, "np": xp})


def _numexpr() -> dict[Workload, Function]:
    import numexpr

    def formula(text: str, **constants: float) -> Function:
        numbers = {name: np.float32(value) for name, value in constants.items()}
        return lambda *arrays: numexpr.evaluate(text, {**dict(zip("ab", arrays, strict=False)), **numbers})

    return {
        multiply: formula("a * b"),
        scaled_square: formula("a**2 * p / q", p=123.4, q=44.3),
        distance: formula("sum((a - b) * (a - b))"),
        transpose_add: lambda a, b: numexpr.evaluate("a + b", {"a": a, "b": b.T}),
    }


def _numba(parallel: bool) -> dict[Workload, Function]:
    import numba

    jit: Any = numba.njit(parallel=parallel, fastmath=True)
    each: Any = numba.prange
    f32 = np.float32

    def prices(spot: Any, strike: Any, time: Any) -> Any:
        out = np.empty_like(spot)
        for i in each(len(out)):
            spread = f32(VOLATILITY) * math.sqrt(time[i])
            d1 = (math.log(spot[i] / strike[i]) + f32(DRIFT) * time[i]) / spread
            above = f32(0.5) + f32(0.5) * math.erf(d1 * f32(HALF_ROOT))
            below = f32(0.5) + f32(0.5) * math.erf((d1 - spread) * f32(HALF_ROOT))
            out[i] = spot[i] * above - strike[i] * math.exp(f32(-RATE) * time[i]) * below
        return out

    def total(a: Any, b: Any) -> Any:
        result = f32(0)
        for i in each(len(a)):
            result += (a[i] - b[i]) * (a[i] - b[i])
        return result

    return {
        multiply: jit(lambda a, b: a * b),
        scaled_square: jit(lambda a: a * a * f32(123.4) / f32(44.3)),
        black_scholes: jit(prices),
        distance: jit(total),
    }


def _jax() -> dict[Workload, Function]:
    """Its arrays cannot be written to."""

    def stencil(u: Any) -> Any:
        for _ in range(5):
            u = u.at[1:-1, 1:-1].set(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))
        return u

    return {
        scatter: lambda a, i: (a + 1).at[i].set(0),
        permutation: lambda a, i: (a + 1).at[i].set(a),
        as_workload(heat_stencil): stencil,
    }


def _torch() -> dict[Workload, Function]:
    import torch

    return {
        softmax: lambda a: torch.softmax(a, 1),
        logistic_gradient: lambda a, w, y: a.T @ (torch.sigmoid(a @ w) - y),
    }


@functools.cache
def expert_versions(library: str, is_large: bool) -> dict[Workload, Function]:
    if library == "NumExpr":
        return _numexpr()
    if library == "Numba":
        return _numba(parallel=is_large)
    if library == "JAX":
        return _jax()
    return _torch() if library == "PyTorch" else {}
