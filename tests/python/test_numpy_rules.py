"""NumPy's less obvious rules: for scalars, odd operands, default arguments and the layout of results."""

import enum

import numpy as np
import pytest
import scipy.special

import twinfold as tw
from support import DTYPES, assert_same, data, host, put, run_python, swapped


class Level(enum.IntEnum):
    HIGH = 100


@pytest.mark.parametrize(
    "code",
    [
        "x == None",
        "x != 'text'",
        "x[object() != x]",
        "np.array([0] * np.count_nonzero(x))",
        "np.array(np.count_nonzero(x) * (1, 2))",
        "np.round(x, np.int64(2))",
        "np.concatenate([x, 1.5], axis=None)",
        "np.append(x, 1.5)",
        "np.append(x, np.array(2.0))",
        "np.isclose(x, 1, atol=[1, 2, 3, 4, 5], equal_nan=True)",
        "np.array([np.array_equal(x[0, 0] * 0 + 0.1, 0.1, equal_nan=True)])",
        "np.clip(1.5, x, 5)",
        "np.outer(x, 2)",
        "np.nan_to_num(np.sqrt(x), nan=[1, 2, 3, 4, 5])",
        "np.broadcast_arrays(x, 1)[1] + x",
        "x.astype('int8') * Level.HIGH",
        "np.max(x, axis=0, keepdims=np._NoValue)",
        "np.power(2, (k := x.astype('int32')), where=k >= 0, out=np.zeros_like(k))",
    ],
)
def test_an_expression_means_what_it_does_in_numpy(code, device):
    x = data(1, (3, 5))
    ours, theirs = (eval(code, {"np": np, "Level": Level, "x": each}) for each in (put(x, device), x))
    assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
@pytest.mark.parametrize("count", [0, 1, 7, 3001])
def test_linspace_computes_in_the_dtype_of_its_ends(dtype, count):
    x = data(count, 9, dtype)
    for ends in (lambda x: (x.min(), x.max())), (lambda x: (0.1, x[0])):
        assert_same(np.linspace(*ends(tw.asarray(x)), count), np.linspace(*ends(x), count))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["erf", "erfc", "expit", "ndtr", "cbrt"])
def test_scipys_functions_keep_scipys_precision(name, dtype):
    function, x = getattr(scipy.special, name), np.array([0, 1, 5]).astype(dtype)
    fused = tw.fuse(function, strict=True)
    for result in fused(x), fused(x):
        np.testing.assert_allclose(result, function(x), rtol=1e-6, strict=True)


@pytest.mark.parametrize("function", [scipy.special.erf, scipy.special.expit])
def test_scipys_functions_write_to_out(function):
    x, out = np.arange(3, dtype="int32"), np.zeros(3)
    function(tw.asarray(x), out=out)
    np.testing.assert_allclose(out, function(x), rtol=1e-14)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_sorts_and_joins_have_numpys_layout(order, dtype, axis, device):
    x = data(1, (2, 3, 4), dtype)
    for function in (
        lambda x: np.sort(x, axis),
        lambda x: np.argsort(x, axis, stable=True),
        lambda x: np.roll(x, 1, axis),
        lambda x: np.concatenate([x, x], axis),
        lambda x: np.stack([x, x + 1], axis),
    ):
        ours, theirs = function(put(x, device).transpose(order)), function(x.transpose(order))
        assert ours.strides == theirs.strides
        assert_same(ours, theirs)


def test_a_vector_unstacks_into_scalars():
    x = tw.array([1.0, 2.0])
    first, _ = np.unstack(x)
    first += 5
    assert x.tolist() == [1, 2]


def test_a_variance_in_integers_is_left_to_numpy():
    assert_same(np.var(tw.asarray(np.arange(5)), dtype=int), np.var(np.arange(5), dtype=int))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.sum(x, out=x[0])", "the output must be an array"),
        ("np.copyto(x[0], 1)", "the output must be an array"),
        ("tw.round(x, 2)", "the output must be an array, not the scalar 2"),
        ("tw.when_all([])", "separate arguments, not a list"),
        ("tw.random.default_rng(1).integers(0, x)", "numbers as its bounds"),
        ("tw.linspace(0, 1, 2.0)", "'float' object cannot be interpreted as an integer"),
        ("tw.take(x, [0], axis=0.5)", "'float' object cannot be interpreted as an integer"),
    ],
)
def test_a_wrong_argument_is_named(code, message):
    with pytest.raises(TypeError, match=message):
        eval(code, {"np": np, "tw": tw, "x": tw.ones(3)})


def test_bytes_in_the_other_order_are_not_passed_off_as_native():
    x = tw.asarray(swapped(np.array([1, 2], "uint16")))
    for use in x.tobytes, x.byteswap, lambda: x.view(x.dtype):
        with pytest.raises(TypeError, match="bytes are in the other order"):
            use()
    for native in x.copy(), x.astype(x.dtype, copy=False):
        assert np.frombuffer(native.tobytes(), x.dtype).tolist() == [1, 2]


def test_numpy_may_not_shuffle_rows_away():
    source = """
        import numpy as np, twinfold as tw
        x = tw.arange(8).reshape(4, 2)
        for shuffle in np.random.shuffle, np.random.default_rng(0).shuffle:
            try:
                shuffle(x)
            except UserWarning:
                print(x.sum())
    """
    assert run_python(source) == "28\n28"


@pytest.mark.parametrize("option", [{"sign": "+"}, {"floatmode": "fixed"}, {"formatter": {"all": repr}}])
def test_every_print_option_is_heeded(option, device):
    x = data(1, (2, 3))
    with np.printoptions(**option):
        assert str(put(x, device)) == str(host(x))
