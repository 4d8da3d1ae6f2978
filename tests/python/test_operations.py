"""Every row of the operation table, with every dtype, against NumPy."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import reference
import twinfold as tw
from support import DTYPES, FLOATS, assert_same, bits_of, counting, data, guarded, host, put, special_values
from twinfold._operations import ARITIES, UFUNCS

#: Correctly rounded, or exact. Any other row is a math function, which NumPy computes in its own way.
EXACT = {
    *["add", "subtract", "multiply", "divide", "floor_divide", "remainder", "fmod", "negative", "positive"],
    *["abs", "fabs", "sign", "copysign", "square", "reciprocal", "sqrt", "fma", "minimum", "maximum"],
    *["nextafter", "floor", "ceil", "trunc", "round", "rint", "where", "deg2rad", "rad2deg"],
}
#: These move bits, so they pass a NaN on as it is.
MOVES = {"negative", "positive", "abs", "fabs", "copysign", "where"}
CANONICAL_NAN = {2: 0x7E00, 4: 0x7FC00000, 8: 0x7FF8000000000000}


def fma(x, y, z):
    dtype = np.result_type(np.square(x[:0]), y, z)
    x, y, z = (np.asarray(v).astype(dtype) for v in (x, y, z))
    result = x * y + z
    if dtype.kind != "f":
        return result
    finite_product = np.isfinite(x) & np.isfinite(y)
    result = np.where(finite_product & ~np.isfinite(z), z, result)
    for i in np.flatnonzero(finite_product & np.isfinite(z) & (x != 0) & (y != 0)):
        result[i] = nearest(Fraction(float(x[i])) * Fraction(float(y[i])) + Fraction(float(z[i])), dtype)
    return result


def nearest(exact, dtype):
    if exact == 0:
        return 0.0
    limits, magnitude = np.finfo(dtype), abs(exact)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    unit = Fraction(2) ** (
        max(exponent - (magnitude < Fraction(2) ** exponent), limits.minexp) - limits.nmant
    )
    rounded = round(magnitude / unit) * unit
    return (float(rounded) if rounded <= float(limits.max) else math.inf) * (1 if exact > 0 else -1)


def from_math(function):
    return lambda x: np.vectorize(function, otypes=[float])(x).astype(np.sqrt(x[:0]).dtype)


def reciprocal(x):
    """NumPy's answer for an integer zero is whatever the hardware makes of infinity."""
    return np.reciprocal(x) if x.dtype.kind == "f" else np.reciprocal(x) * (x != 0)


ORACLE = {
    **UFUNCS,
    "erf": from_math(math.erf),
    "erfc": from_math(math.erfc),
    "fma": fma,
    "maximum": reference.maximum,
    "minimum": reference.minimum,
    # Some versions of NumPy give x for float16 zeros.
    "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x, y)).astype(np.nextafter(x, y).dtype),
    # Before 2.6, NumPy refuses bools.
    "positive": np.copy,
    "reciprocal": reciprocal,
    "round": lambda x: np.rint(x) if x.dtype.kind == "f" else x,
    "where": np.where,
}


def operands(name, dtypes):
    """Every combination of special values, or a sample of them for three operands, then ordinary values."""
    specials = [grid.ravel() for grid in np.meshgrid(*map(special_values, dtypes))]
    stride = 13 if len(dtypes) == 3 else 1
    columns = [np.concatenate([s[::stride], data(i, 203, s.dtype)]) for i, s in enumerate(specials)]
    if name == "pow" and np.result_type(*dtypes).kind != "f" and columns[1].dtype.kind == "i":
        columns[1] = np.maximum(columns[1], 0)
    return columns


def check_values(name, actual, columns):
    context = f"{name}{[str(column.dtype) for column in columns]}"
    expected = ORACLE[name](*columns)
    if name in EXACT or expected.dtype.kind != "f":
        assert_same(actual, expected, context)
    else:
        assert actual.dtype == expected.dtype, context
        wide = ORACLE[name](*(column.astype(expected.dtype).astype(np.float64) for column in columns))
        limits = np.finfo(expected.dtype)
        tolerances = {
            "rtol": 8 * limits.eps,
            "atol": 4 * limits.eps if name == "logaddexp" else limits.smallest_subnormal,
        }
        np.testing.assert_allclose(host(actual), wide.astype(expected.dtype), **tolerances, err_msg=context)
    if expected.dtype.kind == "f" and name not in MOVES:
        assert set(bits_of(actual)[np.isnan(host(actual))]) <= {CANONICAL_NAN[expected.itemsize]}, context


def outcome(function, *arguments):
    """The result's dtype, or the standard kind of exception that was raised."""
    try:
        return function(*arguments).dtype
    except (TypeError, OverflowError, ValueError) as error:
        return next(kind for kind in (TypeError, OverflowError, ValueError) if isinstance(error, kind))


def check_together(name, signatures, device):
    cases = [operands(name, signature) for signature in signatures]
    cases = [columns for columns in cases if outcome(ORACLE[name], *columns) is not TypeError]
    results = [getattr(tw, name)(*(put(column, device) for column in columns)) for columns in cases]
    tw.eval(results)
    assert results
    for result, columns in zip(results, cases, strict=True):
        check_values(name, result, columns)


@pytest.mark.parametrize("name", ARITIES)
def test_values(name, device):
    """A math function of integers is that of floats after a cast, so one integer dtype stands for all."""
    is_math = (
        name not in EXACT | {"pow"}
        and outcome(ORACLE[name], *[np.ones(1, "int8")] * ARITIES[name]) == np.float16
    )
    check_together(
        name, [[dtype] * ARITIES[name] for dtype in (("int16", *FLOATS) if is_math else DTYPES)], device
    )


@pytest.mark.parametrize(
    "name", ["add", "floor_divide", "less", "equal", "maximum", "bitwise_xor", "logical_or"]
)
def test_values_of_mixed_dtypes(name, device):
    pairs = [
        ("int64", "uint64"),
        ("uint64", "int8"),
        ("uint8", "int8"),
        ("float16", "int16"),
        ("bool", "float32"),
    ]
    check_together(name, [*pairs, ("int32", "float32"), ("uint32", "int32")], device)


@pytest.mark.parametrize("name", ARITIES)
def test_result_dtypes(name):
    ours = {dtype: tw.ones(1, dtype) for dtype in DTYPES}
    for dtypes in itertools.product(DTYPES, repeat=ARITIES[name]):
        expected = outcome(ORACLE[name], *(np.ones(1, dtype) for dtype in dtypes))
        if name != "fma" or len(set(dtypes)) == 1:
            assert outcome(getattr(tw, name), *map(ours.get, dtypes)) == expected, dtypes


SCALARS = [
    True,
    3,
    -3,
    300,
    2**40,
    2**63,
    2**70,
    -(2**70),
    2.5,
    np.float32(2),
    np.int16(3),
    np.uint64(3),
    np.True_,
]


@pytest.mark.parametrize(
    "name", [name for name in UFUNCS if ARITIES[name] == 2 and not name.startswith("logical")]
)
def test_dtypes_with_scalars(name):
    for dtype, scalar, order in itertools.product(DTYPES, SCALARS, (1, -1)):
        expected = outcome(UFUNCS[name], *[np.ones(1, dtype), scalar][::order])
        actual = outcome(getattr(tw, name), *[tw.ones(1, dtype), scalar][::order])
        assert actual == expected, (dtype, scalar, order)


@pytest.mark.parametrize(
    "scalar", [3, -1, 300, 2**63, -(2**70), 0.1, np.float32(0.1), np.uint64(2**63)], ids=repr
)
def test_values_with_scalars(scalar, device):
    for name, dtype in itertools.product(
        ["multiply", "divide", "less", "not_equal"], ["uint8", "int64", *FLOATS]
    ):
        x = data(1, 50, dtype, special=True)
        if isinstance(outcome(UFUNCS[name], x, scalar), np.dtype):
            assert_same(getattr(tw, name)(put(x, device), scalar), UFUNCS[name](x, scalar), f"{name} {dtype}")


@pytest.mark.parametrize("name", UFUNCS)
def test_numpy_ufuncs_stay_in_twinfold(name):
    x = tw.ones(3, "int32")
    with counting() as change:
        results = [UFUNCS[name](*[x] * ARITIES[name]) for _ in range(2)]  # The first call finds the row.
    assert change["fallbacks"] == 0
    assert [(type(result), result.dtype) for result in results] == [
        (tw.Array, getattr(tw, name)(*[x] * ARITIES[name]).dtype)
    ] * 2


@pytest.mark.parametrize("source", DTYPES)
def test_casts(source, device):
    x = np.concatenate([special_values(source), data(1, 100, source)])
    ours = put(x, device)
    results = [ours.astype(dtype) for dtype in DTYPES]
    tw.eval(results)
    for result, dtype in zip(results, DTYPES, strict=True):
        assert_same(result, reference.astype(x, dtype), dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_simple_powers_are_exact(dtype, device):
    x = np.concatenate([special_values(dtype), data(1, 100, dtype)])
    root = np.where(x == -np.inf, -x, np.sqrt(x) + 0)
    for exponent, expected in [(2, x * x), (1, x), (-1, 1 / x), (0.5, root)]:
        assert_same(put(x, device) ** exponent, expected, exponent)
        assert_same(put(x, device) ** tw.full(len(x), exponent, dtype, device=device), expected, exponent)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
@pytest.mark.parametrize("step", [2, 3, 4, -2, -3, -4])
def test_a_short_step_reads_nothing_beyond_its_first_and_last_elements(dtype, step):
    # `guarded` takes its side from the size.
    for count in 256, 257, 512, 513:
        values = data(1, (count - 1) * abs(step) + 1, dtype)
        assert_same(np.asarray(tw.asarray(guarded(values)[::step]).copy()), values[::step])


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
def test_the_least_integer_stays_itself_when_negated_and_widened(dtype, device):
    least = np.iinfo(dtype).min
    x = tw.asarray([least, -1], dtype, device=device)
    for result in -x, abs(x), 0 - x, x // -1, tw.where(x < 0, -x, x):
        assert result.astype("int64").tolist() == [least, 1]
