"""Printed arrays against NumPy's text, for seeded random values, shapes and options."""

import numpy as np
import pytest

import twinfold as tw
from support import DTYPES, FLOATS

BOUNDARIES = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-4, 0.1, 0.5, 9.5, 100, 999.9999, 1e3, 1e6, 1e8, 1e23]

# Earlier versions turned to scientific notation at 1e8 whatever the dtype.
pytestmark = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="needs NumPy 2.3")


def random_floats(rng, size, dtype):
    limits = np.finfo(dtype)
    scale = 10.0 ** rng.integers(-9, 9)
    kinds = [
        np.frombuffer(rng.bytes(size * limits.dtype.itemsize), dtype),
        rng.normal(size=size) * scale,
        np.round(rng.normal(size=size) * 10, rng.integers(4)) * scale,
        2.0 ** rng.integers(limits.minexp - limits.nmant, limits.maxexp, size),
        rng.choice([*BOUNDARIES, limits.max], size),
    ]
    with np.errstate(over="ignore"):
        return kinds[rng.integers(len(kinds))].astype(dtype)


def assert_prints_like_numpy(values, **options):
    with np.printoptions(**options), np.errstate(invalid="ignore"):
        x = tw.asarray(values)
        assert str(x) == np.array2string(values), options
        assert repr(x).startswith("Array(" + np.array2string(values, separator=", ", prefix="Array(")), (
            options
        )


@pytest.mark.parametrize("dtype", FLOATS)
def test_digits(dtype):
    rng = np.random.default_rng(1)
    for _ in range(2000):
        values = random_floats(rng, rng.integers(1, 5), dtype)
        assert_prints_like_numpy(values, precision=rng.integers(20).item(), suppress=rng.random() < 0.5)


@pytest.mark.parametrize("dtype", DTYPES)
def test_layout(dtype):
    rng = np.random.default_rng(2)
    for _ in range(40):
        shape = rng.integers(0, 10, rng.integers(1, 5))
        if dtype in FLOATS:
            values = random_floats(rng, shape.prod(), dtype)
        else:
            values = (rng.integers(-(2**63), 2**63, shape.prod()) >> rng.integers(64)).astype(dtype)
        assert_prints_like_numpy(
            values.reshape(shape).transpose(rng.permutation(len(shape))),
            threshold=rng.integers(200).item(),
            edgeitems=rng.integers(4).item(),
            linewidth=rng.integers(1, 100).item(),
        )
