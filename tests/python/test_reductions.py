"""Reductions and products equal the reference of the pairwise order, bit for bit, in every layout."""

import itertools
import math
import random

import numpy as np
import pytest

import reference
import twinfold as tw
from support import DTYPES, FLOATS, assert_same, counting, data, guarded, host, is_simulated, put, unaligned


def random_shape(rng, device):
    size = 8000 if is_simulated(device) else 400_000
    rank = rng.choice([1, 2, 2, 2, 3, 4])
    shape = []
    for _ in range(rank - 1):
        shape.append(rng.choice([1, 2, 3, 8, 33, round(size ** rng.random())]))
        size = max(size // shape[-1], 1)
    shape.append(rng.randint(1, size))
    return tuple(rng.sample(shape, rank))


def random_operand(rng, shape, dtype, device, special=False):
    """The same values in NumPy and in Twinfold, laid out permuted, padded, strided or reversed."""
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.4 else list(range(len(shape)))
    steps = [rng.choice([1, 1, 1, 1, -1, 2]) for _ in shape]
    pads = [rng.choice([0, 0, 1]) for _ in shape]
    stored = tuple(shape[axis] * abs(step) + pad for axis, step, pad in zip(order, steps, pads, strict=True))
    whole = data(rng.randrange(1000), stored, dtype, special)

    def arrange(x):
        x = x[tuple(slice(pad, None) for pad in pads)][tuple(slice(None, None, step) for step in steps)]
        return x.transpose(np.argsort(order).tolist())

    return arrange(whole), arrange(put(whole, device))


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero", "mean", "var"]
)
def test_reductions(name, device):
    rng = random.Random(name)
    for _ in range(30 if name == "sum" else 6):
        shape, dtype = random_shape(rng, device), rng.choice([*DTYPES, *FLOATS * 4])
        theirs, ours = random_operand(rng, shape, dtype, device, special=rng.random() < 0.2)
        choices = [None, *range(-1, len(shape))]
        if not name.startswith("arg"):
            choices.append(tuple(rng.sample(range(len(shape)), rng.randint(0, len(shape)))))
        options = {"axis": rng.choice(choices), "keepdims": rng.random() < 0.5}
        function = tw.fuse(getattr(tw, name)) if rng.random() < 0.5 else getattr(tw, name)
        assert_same(
            function(ours, **options),
            getattr(reference, name)(theirs, **options),
            (shape, dtype, ours.strides, options),
        )


def test_the_reference_is_the_documented_order():
    a, b, c, d, e = x = np.float32([1e8, 1, -1e8, 1, 0.25])
    assert reference.sum(x) == ((a + b) + (c + d)) + e != a + b + c + d + e


def test_a_product_of_many_factors_near_one(device):
    x = 1 + data(1, (3, 3001)) / 512
    assert_same(tw.prod(put(x, device), axis=1), reference.prod(x, axis=1))


@pytest.mark.parametrize(("dtype", "count"), [("uint16", 2**15), ("int16", 2**15), ("uint8", 2**23)])
def test_sums_of_narrow_integers_are_exact_on_both_sides_of_32_bits(dtype, count):
    limits = np.iinfo(dtype)
    for value, length in itertools.product((limits.min, limits.max), (count - 1, count, 2 * count + 1)):
        x = tw.full(length, value, dtype=dtype, device="cpu")
        assert (tw.sum(x).item(), tw.mean(x).item()) == (value * length, value)


def test_a_sum_of_negative_zeros_is_positive(device):
    assert_same(tw.sum(put(np.float32([-0.0] * 5), device)), np.float32(0))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8", "bool"])
def test_matmul(dtype, device, fuse):
    rng = random.Random(dtype)
    most = 24 if is_simulated(device) else 150
    n, k, m = (rng.randint(2, most) for _ in range(3))
    for left, right in [
        ((n, k), (k, m)),
        ((n, 9 * k), (9 * k,)),
        ((9 * k,), (9 * k, m)),
        ((k,), (k,)),
        ((2, 1, n, k), (3, k, 2)),
    ]:
        (a, our_a), (b, our_b) = (
            random_operand(rng, left, dtype, device),
            random_operand(rng, right, dtype, device),
        )
        assert_same(fuse(lambda a, b: a @ b)(our_a, our_b), reference.matmul(a, b), (left, right))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "uint8", "int64", "bool"])
def test_a_product_with_few_columns_or_rows(dtype):
    rng = random.Random(dtype)
    for length, few in (8, 2), (15, 3), (23, 7), (301, 5), (47, 13), (9001, 2):
        many = 2**17 // (length * few) + 13
        a, b = data(1, (many, length), dtype, special=length == 15), data(2, (length, few), dtype)
        expected = reference.matmul(a, b)
        assert_same(tw.asarray(guarded(a)) @ tw.asarray(guarded(b)), expected, (length, few))
        assert_same(put(b, "cpu").T @ put(a, "cpu").T, expected.T, (length, few))
        (a, our_a), (b, our_b) = (random_operand(rng, (2, *x.shape), dtype, "cpu") for x in (a, b))
        assert_same(our_a @ our_b, reference.matmul(a, b), (length, few))


@pytest.mark.parametrize(("side", "dtype"), [(2, "uint8"), (3, "float64"), (4, "float32")])
@pytest.mark.parametrize(
    "code",
    [
        "xp.matmul(a, b)",
        "xp.matmul(a[:, 0], b[0])",
        "xp.matmul(a, b[..., :1])",
        "a.transpose(0, 2, 1) - b",
        "a[:, 1:, ::-1] * b[0, 1:, :1]",
        "xp.sum(a * b[:, :1], axis=0)",
        "xp.sum(a, axis=1)",
    ],
)
def test_stacks_of_small_matrices(code, side, dtype, device):
    a, b = (data(seed, (301, side, side), dtype) for seed in (1, 2))
    ours = eval(code, {"xp": tw, "a": put(a, device), "b": put(b, device)})
    assert_same(ours, eval(code, {"xp": reference, "a": a, "b": b}))


@pytest.mark.parametrize("shape", [(8, 8), (1001, 3), (67, 257), (5, 4099)])
def test_normal_product_and_softmax_rows(shape, device, fuse):
    a, x = data(1, shape), data(2, shape[1])
    assert_same(
        fuse(lambda a, x: a.T @ (a @ x))(put(a, device), put(x, device)),
        reference.matmul(a.T, reference.matmul(a, x)),
    )

    def normalize(xp, a):
        shifted = a - xp.max(a, axis=1, keepdims=True)
        return shifted / xp.sum(shifted, axis=1, keepdims=True)

    assert_same(fuse(normalize)(tw, put(a, device)), normalize(reference, a))


def test_a_long_chain_of_reductions_reuses_its_kernels(device):
    def project(xp, x, basis):
        for row in basis:
            x = x - xp.sum(x * row) * row
        return x

    x, basis = data(1, 100), data(2, (40, 100)) / 64
    for count in range(10, 40, 3):
        with counting() as change:
            ours = host(project(tw, put(x, device), list(put(basis[:count], device))))
        assert_same(ours, project(reference, x, basis[:count]))
        assert count < 16 or change["compiles"] + change["disk_hits"] == 0


def test_vecdot_and_tensordot(device):
    a, b = data(1, (4, 5, 6)), data(2, (6, 5, 3))
    ours, other = put(a, device), put(b, device)
    assert_same(tw.vecdot(ours, ours[0], axis=-2), reference.sum(a * a[0], axis=1))
    products = a[..., None] * b.transpose(1, 0, 2)
    for axes in ([1, 2], [1, 0]), np.array([[1, 2], [1, 0]]):
        assert_same(tw.tensordot(ours, other, axes), reference.sum(products.reshape(4, 30, 3), axis=1))
    assert_same(tw.tensordot(ours, other, 1), reference.sum(a[..., None, None] * b, axis=2))


def test_a_sum_of_a_map_is_not_stored(device):
    a, b = put(data(1, 20_000), device), put(data(2, 20_000), device)
    tw.eval(a, b)
    tw.release_memory()
    with counting() as change:
        total = tw.sum((a - b) * (a - b))
        tw.eval(total)
    assert change["launches"] <= 2
    assert change["bytes_in_use"] + change["bytes_cached"] < a.nbytes / 4


def test_std_and_norms(device):
    x = data(1, (7, 300), "float64")
    ours = put(x, device)
    assert_same(tw.std(ours, axis=1), np.sqrt(reference.var(x, axis=1)))
    np.testing.assert_allclose(host(tw.var(ours, ddof=1)), x.var(ddof=1), rtol=1e-14)
    for order in (0, 1, 2, 3, math.inf, -math.inf):
        actual = tw.linalg.vector_norm(ours, axis=1, ord=order)
        np.testing.assert_allclose(host(actual), np.linalg.vector_norm(x, axis=1, ord=order), rtol=1e-14)


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
def test_integer_scans_equal_numpy(name, device):
    rng = random.Random(name)
    for _ in range(6):
        shape = random_shape(rng, device)
        theirs, ours = random_operand(rng, shape, rng.choice(["int32", "uint8", "int64"]), device)
        options = {"axis": rng.randrange(len(shape)), "include_initial": rng.random() < 0.5}
        assert_same(
            getattr(tw, name)(ours | 1, **options), getattr(np, name)(theirs | 1, **options), (shape, options)
        )


def test_float_scans_follow_the_reference(device, fuse):
    rng = random.Random(5)
    for _ in range(16):
        shape = random_shape(rng, device)
        theirs, ours = random_operand(rng, shape, rng.choice(["float32", "float32", "float64"]), device)
        axis = rng.randrange(len(shape))
        actual = fuse(lambda x, axis: tw.cumulative_sum(x * 3, axis=axis))(ours, axis)
        assert_same(actual, reference.cumulative_sum(theirs * 3, axis), (shape, ours.strides, axis))


@pytest.mark.parametrize(
    ("shape", "axis"), [((70_001,), 0), ((2, 33_000), 1), ((9001, 7), 0), ((2500, 24), 0)]
)
def test_a_running_sum_is_the_sum_so_far(shape, axis, device):
    x = data(1, shape)
    running = np.moveaxis(host(tw.cumsum(put(x, device), axis)), axis, 0)
    assert_same(running, np.moveaxis(reference.cumulative_sum(x, axis), axis, 0))
    for count in (1, 7, 1234, shape[axis]):
        assert_same(running[count - 1], reference.sum(np.moveaxis(x, axis, 0)[:count], axis=0))


def test_a_running_sum_of_positive_numbers_never_falls(device):
    assert np.all(np.diff(host(tw.cumsum(put(np.exp(5 * data(1, 20_000)), device)))) >= 0)


@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ((70, 45), (45, 67), "float32"),
        ((13, 1100), (1100, 12), "float32"),
        ((2, 1, 65, 33), (3, 33, 64), "float32"),
        ((2, 50, 40), (40, 70), "float64"),
        ((64, 32), (32, 64), "float16"),
        ((66, 31), (31, 65), "int8"),
        ((66, 31), (31, 65), "bool"),
    ],
)
def test_tiled_matrix_products(left, right, dtype, device):
    rng = random.Random(dtype)
    (a, our_a), (b, our_b) = (random_operand(rng, shape, dtype, device) for shape in (left, right))
    product = (our_a * our_a) @ our_b
    assert "as a matrix product" in tw.explain(product)
    assert_same(product, reference.matmul(a * a, b))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(64, 128), (67, 101), (200, 9)])
def test_transposed_operands_and_results(shape, dtype, device):
    a, b = data(1, shape, dtype), data(2, shape[::-1], dtype)
    ours, other = put(a, device), put(b, device)
    assert_same(ours + other.T, a + b.T)
    other.T[...] = ours * ours[::-1] + ours[:, ::-1]
    assert_same(other, (a * a[::-1] + a[:, ::-1]).T)


def test_a_large_operand_that_is_repeated_along_an_outer_axis(device):
    points, centres = data(1, (2100, 16), "float64"), data(2, (9, 1, 16), "float64")
    expected = (points - centres) ** 2
    for axis in 1, 2:
        squares = (put(points, device) - put(centres, device)) ** 2
        assert_same(tw.sum(squares, axis=axis), reference.sum(expected, axis=axis))
    assert_same(put(points, device) - put(centres[:2], device), points - centres[:2])


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "argmin", "argmax", "any", "mean", "var", "count_nonzero"]
)
def test_a_result_lies_in_memory_as_numpys_does(name):
    """That decides whether a later reshape is a view."""
    for order, dtype, axis in itertools.product(itertools.permutations(range(3)), FLOATS, range(3)):
        x = np.ones((3, 4, 5), dtype).transpose(order)[::-1]
        assert getattr(tw, name)(tw.asarray(x), axis=axis).strides == getattr(np, name)(x, axis=axis).strides


@pytest.mark.parametrize(
    ("dtype", "count"),
    [
        ("int16", 2**15 - 1),
        ("int16", 2**15),
        ("float16", 2**15),
        ("float32", 2**20 + 1),
        ("uint8", 2**23 - 1),
        ("uint8", 2**23),
    ],
)
def test_positions_of_extremes_where_their_method_changes(dtype, count, device):
    if is_simulated(device) and count > 2**15:
        pytest.skip("it would take minutes to interpret")
    for place in 0, count - 1:
        values = np.ones(count, dtype)
        values[place], values[count - 1 - place] = 2, 0
        x = put(values, device)
        assert (int(tw.argmax(x)), int(tw.argmin(x))) == (place, count - 1 - place)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", ">f8"])
@pytest.mark.parametrize("shape", [(70_001,), (2**16,), (6, 20_011), (2**23 + 5,), (431, 20_011)], ids=str)
def test_the_first_extreme_is_found_in_any_block(dtype, shape, device):
    if is_simulated(device):
        pytest.skip("a GPU takes blocks only of arrays that would take minutes to interpret")
    length, is_float = shape[-1], np.dtype(dtype).kind == "f"
    for places in (0, length - 1), (1023, 1024), (1024, 5000), (length - 300, length - 2), (length - 1,):
        for common, rare, name in [(0, 1, "argmax"), (1, 0, "argmin")] + is_float * [
            (-0.0, 0.0, "argmax"),
            (-np.inf, -np.nan, "argmin"),
        ]:
            values = np.full(shape, common, dtype)
            values[..., list(places)] = rare
            x, find = put(values, device), getattr(tw, name)
            assert np.all(host(find(x, axis=-1)) == places[0])
            assert np.all(host(find(x.T, axis=0)) == places[0])
            assert int(find(x)) == places[0]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [1, 3, 8, 31, 64, 129, 257, 2051, 4099])
def test_positions_of_extremes_in_stored_rows(dtype, length):
    values = guarded(data(length, (3, 5, length), dtype, special=True))
    for view in values, values[1], values[2, ::-2], values[:, 1].T, values[0, 0], unaligned(values):
        axis = 0 if view.shape == (length, 3) else -1
        for name in "argmin", "argmax":
            expected = getattr(reference, name)(view, axis=axis)
            assert_same(host(getattr(tw, name)(view, axis=axis)), expected, name)


@pytest.mark.parametrize("shape", [(67, 16384), (259, 8191), (70_001, 300)], ids=str)
def test_a_normal_product_whose_stack_fills_registers_and_scratch(shape, gpu):
    a, x = data(1, (min(shape[0], 67) if is_simulated(gpu) else shape[0], shape[1])), data(2, shape[1])
    product = tw.fuse(lambda a, x: a.T @ (a @ x))
    assert_same(host(product(put(a, gpu), put(x, gpu))), product(a, x))


@pytest.mark.parametrize("shape", [(23, 3), (431, 15), (9, 700), (5, 31, 7), (90_001, 5)], ids=str)
@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_axes_that_may_be_reduced_as_one(shape, dtype, device):
    if is_simulated(device) and shape[0] > 1000:
        pytest.skip("too long to interpret")

    def results(a):
        rows = a.max(-1, keepdims=True)
        yield a.max()
        yield (a > 1).sum()
        yield a.argmin()
        yield a.min((-2, -1))
        yield a.max(-1).min()
        yield (rows, rows.max())
        yield (a - rows).max()
        yield (a + 1, (a + 1).min())
        yield (a.max(), a.max(0))

    values = data(5, shape, dtype)
    x = put(values, device)
    for view in (lambda a: a), (lambda a: a.T), (lambda a: a[..., 1:]), (lambda a: a[::-1, ..., ::-1]):
        for actual, expected in zip(results(view(x)), results(view(values)), strict=True):
            together = [each if isinstance(each, tuple) else (each,) for each in (actual, expected)]
            tw.eval(*together[0])
            for ours, theirs in zip(*together, strict=True):
                assert_same(host(ours), np.asarray(theirs))


@pytest.mark.parametrize("columns", [7, 12, 100, 256, 601])
def test_matrices_that_outgrow_a_cpus_cache(columns):
    values = guarded(data(1, (2**23 // columns, columns + 1), "int32"))[:, 1:]

    def results(a):
        return a + a[0], a - a.max(1, keepdims=True), a.sum(0), a.sum(1), a.max()

    for index, expected in enumerate(results(values)):
        assert_same(tw.fuse(lambda a, index=index: results(a)[index])(values), expected)


def test_a_row_result_may_replace_what_its_row_read(device):
    a, y = data(1, (70, 32), "float32"), data(2, (70, 1), "float32")
    ours = tw.asarray(y, device=device, copy=True)
    ours[...] = tw.max(tw.asarray(a, device=device) * ours, axis=1, keepdims=True)
    assert_same(host(ours), np.max(a * y, axis=1, keepdims=True))
