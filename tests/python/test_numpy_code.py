"""Ordinary NumPy functions, given only the decorator."""

import runpy

import numpy as np
import pytest
import scipy.ndimage
import scipy.special

import twinfold as tw
from support import ROOT, assert_same, counting, put, run_python

WHOLE = runpy.run_path(ROOT / "bench/_programs.py")


def gelu(x):
    return 0.5 * x * (1 + scipy.special.erf(x / np.sqrt(2)))


def cross_entropy(x):
    p = scipy.special.expit(x)
    return -np.mean(np.log(p[np.arange(len(p)), p.argmax(1)]))


def winsorise(x):
    x = x.copy()
    x[x > 1] = 1
    np.multiply(x, 2, out=x, where=x < 0.5)
    return x


def cosine_similarity(x):
    unit = x / np.linalg.norm(x, axis=1)[:, np.newaxis]
    return np.dot(unit, unit.T)


def moving_average(x):
    totals = np.cumsum(np.concatenate(([0], x.ravel())))
    return (totals[5:] - totals[:-5]) / 5


def life(x):
    alive = x > 0.6
    around = sum(np.roll(alive, (i, j), (0, 1)).astype(int) for i in (-1, 0, 1) for j in (-1, 0, 1)) - alive
    return (around == 3) | (alive & (around == 2))


def mandelbrot(x):
    re, im, counts = np.zeros_like(x), np.zeros_like(x), np.zeros(x.shape, np.int32, like=x)
    for _ in range(6):
        re, im = re * re - im * im + x - 1, 2 * re * im + x.T
        counts += np.hypot(re, im) < 2
    return counts


def top_three(x):
    return np.take_along_axis(x, np.argsort(-x, axis=1)[:, :3], axis=1)


def polar(x):
    return np.column_stack((np.hypot(x[:, 0], x[:, 1]), np.degrees(np.arctan2(x[:, 1], x[:, 0]))))


def drawdown(x):
    prices = np.cumprod(0.4 + x[0])
    return np.max(1 - prices / np.maximum.accumulate(prices))


def huber(x):
    error = np.abs(x - x.T)
    return np.where(error < 0.3, 0.5 * np.square(error), 0.3 * (error - 0.15)).sum()


def trapezoids(x):
    return np.sum(np.diff(np.sort(x[0])) * (x[1, 1:] + x[1, :-1]) / 2)


SHORT = [
    gelu,
    cross_entropy,
    winsorise,
    cosine_similarity,
    moving_average,
    life,
    mandelbrot,
    top_three,
    polar,
    drawdown,
    huber,
    trapezoids,
]


@pytest.mark.parametrize("function", [*WHOLE["PROGRAMS"], *SHORT], ids=lambda function: function.__name__)
def test_agrees_with_numpy_without_leaving_twinfold(function, device):
    arguments = (
        WHOLE["arguments_for"](WHOLE["heat_stencil"], 400)
        if function in SHORT
        else WHOLE["arguments_for"](function, 2**15 if function.__name__ == "conjugate_gradients" else 2400)
    )
    result, expected = tw.fuse(function, device=device, strict=True)(*arguments), function(*arguments)
    assert (type(result), result.dtype) == (type(expected), expected.dtype)
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


def test_what_is_lacking_carries_on_in_numpy_with_one_warning():
    centred = tw.fuse(lambda x: x - np.median(x))
    with pytest.warns(tw.FallbackWarning, match="numpy.median") as warnings, counting() as change:
        assert centred(np.arange(3.0)).tolist() == centred(np.arange(3.0)).tolist() == [-1, 0, 1]
    assert (len(warnings), warnings[0].filename, change["fallbacks"]) == (1, __file__, 2)
    with pytest.raises(tw.FallbackError, match="numpy.median"):
        tw.fuse(np.median, strict=True)(np.arange(3.0))


def test_clip_takes_both_names_for_its_bounds_and_leaves_other_keywords_to_numpy():
    x = tw.arange(4, device="cpu")
    with counting() as change:
        assert np.clip(x, a_min=1, a_max=2).tolist() == np.clip(x, min=1, max=2).tolist() == [1, 1, 2, 2]
        assert np.clip(x, 1, 2, dtype="float32").dtype == tw.float32
    assert change["fallbacks"] == 1


def test_what_is_lacking_is_an_error_on_resident_data(gpu):
    with pytest.raises(TypeError, match="numpy.median"):
        np.median(tw.ones(3, device=gpu))
    with pytest.raises(TypeError, match="sum .* 'axs'"):
        tw.ones(3, device=gpu).sum(axs=0)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="methods have no signatures")
@pytest.mark.parametrize(
    "code",
    [
        "x.reshape(4, order='C')",
        "x.astype(int, casting='unsafe')",
        "np.take(x, [1], mode='raise', out=None)",
        "np.concatenate([x, x], 1, out=None)",
        "np.tile(x, reps=2)",
        "np.sum(a=x, axis=1)",
    ],
)
def test_a_default_or_a_name_that_only_numpy_has_stays_in_twinfold(code, gpu):
    values = np.arange(4.0).reshape(2, 2)
    assert_same(eval(code, {"np": np, "x": put(values, gpu)}), eval(code, {"np": np, "x": values}))


@pytest.mark.filterwarnings("ignore::twinfold.FallbackWarning")
@pytest.mark.parametrize(
    "function",
    [
        lambda x, _: np.polynomial.polynomial.polyval(x, [[1, 2], [3, 4]]),
        lambda x, _: np.arange(6.0).reshape(3, 2).std(axis=0, out=x),
        lambda x, mask: scipy.ndimage.binary_dilation(x > 1, output=mask),
    ],
)
def test_code_that_tests_for_an_ndarray_finds_one_in_a_fused_function(function):
    ours, theirs = ([np.array([1.0, 2.0]), np.zeros(2, bool)] for _ in range(2))
    np.testing.assert_equal([tw.fuse(function)(*ours), ours], [function(*theirs), theirs])
    assert not isinstance(tw.ones(2), np.ndarray)


def test_an_ndarrays_mean_is_finished_in_an_array_of_twinfolds():
    out = tw.zeros(2, device="cpu")
    np.arange(6.0).reshape(3, 2).mean(axis=0, out=out)
    assert out.tolist() == [2, 3]


def test_what_numpy_gives_back_shares_memory_where_it_would():
    x = tw.zeros((2, 2), device="cpu")
    row, same = np.atleast_2d(x[0], x)
    row += 1
    assert same is x
    assert x.tolist() == [[1, 1], [0, 0]]


def test_scipy_and_scikit_learn_take_twinfold_arrays(kind):
    source = f"""
        import numpy as np, sklearn, twinfold as tw
        from scipy.special import logsumexp, softmax
        from scipy.stats import zscore
        from sklearn.metrics import r2_score
        from sklearn.preprocessing import MinMaxScaler
        from support import find_device

        sklearn.set_config(array_api_dispatch=True)
        values = np.random.default_rng(1).random((9, 4))
        x = tw.asarray(values, device=find_device({kind!r}))
        for f in softmax, logsumexp, zscore, MinMaxScaler().fit_transform:
            assert f(x).device == x.device
            np.testing.assert_allclose(f(x).tolist(), f(values), atol=1e-12)
        np.testing.assert_allclose(r2_score(x, x * x), r2_score(values, values**2))
        print("agreed")
    """
    assert run_python(source, SCIPY_ARRAY_API="1") == "agreed"
