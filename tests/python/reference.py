"""Twinfold's semantics in NumPy, for the functions where it promises more than NumPy does.

Every other name is NumPy's own. Results keep the layout that NumPy gives them.
"""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

import twinfold as tw


def __getattr__(name):
    return getattr(np, name)


def pairwise(combine, x, axis):
    """The one reduction order: neighbours combine, an odd last element moves up, the last axis goes first."""
    for each in sorted(_axes(x, axis), reverse=True):
        x = np.moveaxis(x, each, 0)
        while len(x) > 1:
            x = np.concatenate([combine(x[:-1:2], x[1::2]), x[len(x) // 2 * 2 :]])
        x = np.moveaxis(x if len(x) else combine.reduce(x, keepdims=True, dtype=x.dtype), 0, each)
    return x + x.dtype.type(0) if combine is np.add else x


def _axes(x, axis):
    return tuple(range(np.ndim(x))) if axis is None else normalize_axis_tuple(axis, np.ndim(x))


def _count(x, axis):
    return math.prod(np.shape(x)[each] for each in _axes(x, axis))


def _widened(x, dtype):
    return np.asarray(x).astype(dtype).astype(np.float32 if dtype == np.float16 else dtype)


def _like(template, values):
    """`values` with the dtype, shape and layout of NumPy's own result."""
    result = np.asarray(template).copy(order="K")
    result[...] = np.reshape(values, result.shape)
    return result[()] if result.ndim == 0 else result


def _reduction(numpy_function, combine):
    def reduce(x, axis=None, keepdims=False):
        template = numpy_function(x, axis=axis, keepdims=keepdims)
        return _like(template, pairwise(combine, _widened(x, template.dtype), axis))

    return reduce


def _extreme(numpy_function, takes_negative_zero):
    def choose(x, y):
        result = numpy_function(x, y)
        if result.dtype.kind != "f":
            return result
        x, y = np.asarray(x, result.dtype), np.asarray(y, result.dtype)
        return _like(result, np.where(x == y, np.where(np.signbit(x) == takes_negative_zero, x, y), result))

    return choose


minimum = _extreme(np.minimum, takes_negative_zero=True)
maximum = _extreme(np.maximum, takes_negative_zero=False)
sum = _reduction(np.sum, np.add)
prod = _reduction(np.prod, np.multiply)
min = _reduction(np.min, minimum)
max = _reduction(np.max, maximum)


def _position(numpy_function, extreme):
    def find(x, axis=None, keepdims=False):
        best = extreme(x, axis, keepdims=True)
        is_best = np.isnan(x) | ((x == best) & (np.signbit(x) == np.signbit(best)))
        return _like(numpy_function(x, axis=axis, keepdims=keepdims), np.argmax(is_best, axis=axis))

    return find


argmin = _position(np.argmin, min)
argmax = _position(np.argmax, max)


def _math_function(name):
    """Its bits are Twinfold's own, so they are taken from the plainest way to ask: a vector, on the CPU."""

    def function(x):
        template = getattr(np, name)(x)
        vector = tw.asarray(np.ravel(x).astype(template.dtype), device="cpu")
        return _like(template, np.asarray(getattr(tw, name)(vector)))

    return function


exp, log, sin, tanh = map(_math_function, ["exp", "log", "sin", "tanh"])


def _real_like(x, axis, keepdims):
    x = np.asarray(x)
    return np.sum(x, axis=axis, keepdims=keepdims, dtype=x.dtype if x.dtype.kind == "f" else np.float64)


def mean(x, axis=None, keepdims=False):
    template = _real_like(x, axis, keepdims)
    return _like(template, pairwise(np.add, _widened(x, template.dtype), axis) / _count(x, axis))


def var(x, axis=None, keepdims=False):
    template = _real_like(x, axis, keepdims)
    x = _widened(x, template.dtype)
    return _like(template, mean(np.square(x - mean(x, axis, keepdims=True)), axis))


def count_nonzero(x, axis=None, keepdims=False):
    return sum(x != 0, axis, keepdims)


def matmul(a, b):
    template = np.matmul(a, b)
    a, b = _widened(a, template.dtype), _widened(b, template.dtype)
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    return _like(np.copy(template, "C"), pairwise(np.add, a[..., None] * b[..., None, :, :], -2))


def astype(x, dtype):
    """Float to integer saturates, and NaN gives 0."""
    result = x.astype(dtype)
    if x.dtype.kind != "f" or result.dtype.kind not in "iu":
        return result
    limits, wide, number = np.iinfo(dtype), x.astype(np.float64), result.dtype.type
    inside = np.where(np.isnan(x), number(0), result)
    saturated = _like(
        result,
        np.where(
            wide >= limits.max, number(limits.max), np.where(wide <= limits.min, number(limits.min), inside)
        ),
    )
    return np.asarray(saturated) if isinstance(x, np.ndarray) else saturated


def where(condition, x, y):
    """Like every element-wise function of Twinfold's, it gives a scalar for 0-d operands."""
    result = np.where(condition, x, y)
    return result[()] if result.ndim == 0 else result


def copy(x):
    return x if isinstance(x, np.generic) else np.copy(x)


def eval(*arrays):
    """NumPy has computed them already."""


def cumulative_sum(x, axis):
    """In each aligned run of 2, 4, 8, ... elements, the first half's total is added to all of the second."""
    dtype = np.cumsum(np.ravel(x)[:0]).dtype
    x = np.moveaxis(_widened(x, dtype), axis, 0)
    position, span = np.arange(len(x)), 1
    while span < len(x):
        second = position[position & span != 0]
        x[second] += x[(second & -span) - 1]
        span *= 2
    return np.moveaxis(x + x.dtype.type(0), 0, axis).astype(dtype)
