"""Indexing by arrays, assembling, sorting and searching, against NumPy."""

import bisect

import numpy as np
import pytest

import twinfold as tw
from support import DTYPES, assert_same, counting, data, guarded, host, is_simulated, put, run_python, swapped

# Each takes a 2-D `x`, and a vector `i` of indices that suit either of its axes.
READS = """
x[i]
x[:, i]
x[i, i[::-1]]
x[i[:, None], i[:7]]
x.T[i[:9]] * 2
x[::-1, 1:][i % 2, None]
x.reshape(1, *x.shape)[0, :, i]
x[x > 0]
x.T[x.T > 0]
x[x[:, 0] > 0, ::2]
x[[0, -1], [1, 0]]
x[True]
x[[]]
(x + x)[i] + x[0]
xp.sum(x[i].astype("int64"), axis=0)
xp.take(x, i)
xp.take_along_axis(x, xp.argsort(x, axis=0, stable=True), axis=0)
xp.concat([x, x[::-2], x[:1]])
xp.concat([x, x[:, :2] > 0, x[:, :0]], axis=1)
xp.concat([x[:, 1:], x[:, :1]], axis=1) * x
xp.concat([x.T, x.T[1:]]).T
xp.concat([x] * 6, axis=None)
xp.stack([x, x * x, x], axis=-1)
xp.stack([x[0], x[1]])
xp.roll(x, 1, 0) + xp.roll(x, -1, 1) + xp.roll(x + x, (2, 3), (0, 1))
xp.roll(x, 5)
xp.repeat(x, 2, axis=1)
xp.repeat(x[i], abs(i) % 3, axis=0)
xp.tile(x[:3], (2, 1, 2))
xp.tril(x, 1) + xp.triu(x, -2)
xp.meshgrid(x[0, :5], i)[1]
xp.diff(x > 0, n=2, axis=0, prepend=True)
xp.nonzero(x > 0)[1]
xp.sort(x, axis=0, stable=True)
xp.sort(x, stable=True)
xp.argsort(x, axis=None, stable=True)
xp.searchsorted(xp.sort(x[:, 0]), x[:9], side="right")
xp.isin(x, x[0, :3]) ^ xp.isin(x, x[:20])
xp.unique_all(i).inverse_indices
xp.unique_all(i).indices
xp.unique_counts(i).counts
""".strip().splitlines()

WRITES = """
x[i] = xp.reshape(xp.arange(len(i), device=x.device), (-1, 1))
x[:, i] = x[:, i[::-1]]
x[i, i] += 1
x.T[i[:, None], i[:5]] = x[0, :1]
x[x > 0] = 3
x[x[:, 0] > 0] = x[1]
x[x > 0] = x[x > 0][::-1]
x[::-1][[0, 0, 1], 1:] = x[:3, :-1]
x[...] = xp.roll(x, 1, 0)
x[1:] = x[xp.arange(len(x) - 1)]
y = x[i]; x += 1; x[0] = y[0]
x[::-1, ::-1][i, i[::-1]] = xp.astype(i, x.dtype)[::-1]
x[i, i % 2] = 7
x.reshape(len(x), -1, 1)[[0, 1, 0], :, [0, 0, 0]] = x[-3:]
""".strip().splitlines()


def run(x, i, xp, code):
    scope = {"x": x, "i": i, "xp": xp}
    return eval(code, scope) if code in READS else exec(code, scope) or x


def compare(code, values, indices, device, fuse):
    given = [tw.asarray(each, device=device, copy=True) for each in (values, indices)]
    assert_same(host(fuse(run)(*given, tw, code)), run(values.copy(), indices, np, code), code)


def indices_for(shape, count):
    return data(2, count, "int32") % (2 * min(shape)) - min(shape)


@pytest.mark.parametrize("shape", [(4, 3), (67, 131), (1200, 3)], ids=str)
@pytest.mark.parametrize("code", READS + WRITES)
def test_agrees_with_numpy(code, shape, device):
    seed = len(code) + shape[0]
    dtype = ("float32", "int16", "float64", "uint8")[seed % 4]
    fuse = tw.fuse(strict=True) if seed % 3 else lambda function: function
    compare(code, data(1, shape, dtype), indices_for(shape, 70), device, fuse)


@pytest.mark.parametrize("code", READS + WRITES)
def test_outside_memory_and_streaming_agree_with_numpy(code, device):
    values, indices = data(1, (33, 40), "int32").astype(">i4"), indices_for((33, 40), 70)

    result = tw.fuse(run, device=device, strict=True)(values.copy(), indices, tw, code)
    expected = run(values.copy(), indices, np, code)
    assert_same(*(each.astype(each.dtype.newbyteorder("=")) for each in (result, expected)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorting_is_stable_and_keeps_bits(dtype, device):
    for shape in (
        (300, 1),
        (270, 3),
        (5, 32),
        (2, 95),
        (2, 193),
        (2, 384),
        (2, 513),
        (1, 2048),
        (1, 40 if is_simulated(device) else 32_763),
        (1, 40 if is_simulated(device) else 65_536),
        (1, 4000 if is_simulated(device) else 300_007),
    ):
        values = data(3, shape, dtype, special=True)
        x, order = tw.asarray(values, device=device), np.argsort(values, stable=True)
        assert_same(host(tw.argsort(x)), order)
        assert host(tw.sort(x)).tobytes() == np.take_along_axis(values, order, 1).tobytes()
        backwards = shape[1] - 1 - np.argsort(values[:, ::-1], stable=True)[:, ::-1]
        nan_last = np.argsort(np.isnan(np.take_along_axis(values, backwards, 1)), stable=True)
        backwards = np.take_along_axis(backwards, nan_last, 1)
        assert_same(host(tw.argsort(x, descending=True)), backwards)
        descending = host(tw.sort(x, descending=True))
        assert descending.tobytes() == np.take_along_axis(values, backwards, 1).tobytes()
        assert_same(host(tw.flatnonzero(x)), np.flatnonzero(values))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "float64"])
def test_rows_of_every_short_length_are_sorted(dtype):
    for length in range(1, 530):
        values = data(length, (3, length), dtype, special=True)
        order = np.argsort(values, stable=True)
        assert_same(np.asarray(tw.argsort(values)), order)
        assert np.asarray(tw.sort(values)).tobytes() == np.take_along_axis(values, order, 1).tobytes()


@pytest.mark.parametrize("length", [9, 5_000, 2**23 + 3, 2**25])
def test_the_last_write_wins_however_sparse_the_places(length, device):
    count = 3_000 if is_simulated(device) else 200_003
    if is_simulated(device) and 2**20 < length <= 2**24:
        pytest.skip("the table would take minutes to interpret")
    places = data(1, count // 2, "uint64") * np.uint64(2654435761) % np.uint64(length)
    places, values = np.resize(places.astype("int64"), count), data(2, count, "int16")
    x, expected = tw.empty(length, tw.int16, device=device), np.zeros(length, "int16")
    x[places], expected[places] = tw.asarray(values, device=device), values
    assert_same(x[places], expected[places])


def test_a_scatter_reads_its_indices_and_values_before_it_writes(device):
    order = np.argsort(data(1, 500))

    def invert(x, same):
        x[same] = same[::-1]
        x[x] = x

    expected, x = order.copy(), tw.asarray(order, device=device, copy=True)
    expected[order] = order[::-1]
    expected[expected.copy()] = expected.copy()
    invert(x, x)
    tw.fuse(invert)(order, order[:])
    assert_same(x, expected)
    assert_same(order, expected)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_a_mask_keeps_bits_at_every_length(dtype, device):
    for length in 1, 63, 64, 65, 4_000 if is_simulated(device) else 100_001:
        values = data(length, length, dtype, special=True)
        for threshold in -9, 0, 3.9, 9:
            mask = data(1, length) > threshold
            picked = tw.asarray(values, device=device)[tw.asarray(mask, device=device)]
            assert host(picked).tobytes() == values[mask].tobytes()


@pytest.mark.parametrize("bad", [[0, 3], [-4], np.array([2**63], "uint64"), [True, False], [0.5]], ids=str)
def test_a_bad_index_is_refused_before_anything_is_written(bad, device):
    x = tw.arange(3, device=device)
    with pytest.raises(IndexError):
        x[bad]
    with pytest.raises(IndexError):
        x[bad] = 9
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "code", ["tw.roll(x, 1) - x", "tw.concat([x, x]) * 2", "x.__setitem__(x > 2, 0) or x"]
)
def test_fuses_into_one_launch(code, device):
    x = tw.arange(100.0, device=device)
    tw.eval(x)
    with counting() as change:
        tw.eval(eval(code))
    assert change["launches"] == 1


def test_a_gather_fuses_into_its_consumer(device):
    x, i = tw.asarray([1.0, 2.0, 4.0], device=device), tw.asarray([2, 2, 0], device=device)
    total = tw.sum(x[i] * x)
    with counting() as change:
        assert total.item() == 16
    assert change["launches"] == 1


@pytest.mark.parametrize("name", ["tw.complex64", "tw.fft", "tw.linalg.svd", "tw.asarray([1j])"])
def test_what_is_missing_says_so(name):
    with pytest.raises((AttributeError, TypeError), match="complex|extension"):
        eval(name)


@pytest.mark.parametrize(
    ("code", "good", "bad"),
    [
        ("x[key]", False, True),
        ("tw.nonzero(key)", False, True),
        ("x[key]", 0, 1 << 40),
        ("x.__setitem__(key, 1)", 0, 1 << 40),
    ],
)
def test_another_thread_may_write_to_the_index(code, good, bad):
    source = f"""
        import contextlib, threading, twinfold as tw

        x, key, done = tw.arange(1 << 20), tw.full(1 << 20, {good}), threading.Event()

        def alternate():
            while not done.is_set():
                for value in {bad}, {good}:
                    key[...] = value
                    tw.eval(key)

        threading.Thread(target=alternate).start()
        for _ in range(100):
            with contextlib.suppress(IndexError):
                tw.eval({code})
        done.set()
        print(x[-1].item())
    """
    assert run_python(source) == str((1 << 20) - 1)


def test_bools_in_outside_memory_come_out_as_zeros_and_ones():
    odd = np.array([2, 0, 64] * 20, "uint8").view(bool)

    def scattered(x):
        out = tw.zeros_like(x)
        out[np.arange(60)] = x
        return out

    for function in tw.sort, lambda x: x[x], scattered:
        assert tw.fuse(function)(odd).view("uint8").max() == 1


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "dtypes",
    [*zip(DTYPES, DTYPES, strict=True), ("int8", "float64"), ("float16", "int32"), ("uint32", "int8")],
    ids=str,
)
def test_searchsorted_agrees_with_numpy(dtypes, side, device):
    table, values = np.sort(data(1, 203, dtypes[0], special=True)), data(2, (7, 161), dtypes[1], special=True)
    x, y = (tw.asarray(each, device=device) for each in (table, values))

    for part, wanted in np.s_[:, :], np.s_[::3, ::-2], np.s_[:1, 0], np.s_[:0, 0], np.s_[:, :0]:
        found = tw.searchsorted(x[part], y[wanted], side=side)
        assert_same(host(found), np.searchsorted(table[part], values[wanted], side=side))


@pytest.mark.parametrize(
    ("dtype", "choices"),
    [
        ("float32", [-3, -0.0, 0, 1, 96, np.inf, np.nan]),
        ("float64", [-2, -2 - 2**-40, -3]),
        ("float16", [np.nan, np.inf]),
        ("int64", [1 << 40, 3 << 40, 1 << 49]),
        ("int32", [-256, -65536]),
        ("uint16", [7]),
    ],
)
def test_sorting_may_pass_over_the_digits_that_all_share(dtype, choices, device):
    values = np.array(choices, dtype)[data(1, 4200, "uint16") % len(choices)]
    assert_same(host(tw.argsort(put(values, device))), np.argsort(values, stable=True))


@pytest.mark.parametrize("start", [0, 3])
def test_a_long_mask_is_followed_from_any_address(start, device):
    values = data(1, 110_003 if is_simulated(device) else 9_000_011, "int16")
    mask = values > np.linspace(-40_000, 40_000, len(values))
    assert_same(host(put(values, device)[start:][put(mask, device)[start:]]), values[start:][mask[start:]])


def test_searches_compare_signed_and_unsigned_integers_exactly(device):
    unsigned = np.array([*range(2**60, 2**60 + 40), 2**64 - 1], "uint64")
    signed = np.array([-1, *range(2**60 + 3, 2**60 + 43)], "int64")
    for table, values in (unsigned, signed), (signed, unsigned):
        x, y, exact = put(table, device), put(values, device), table.tolist()
        assert host(tw.searchsorted(x, y)).tolist() == [bisect.bisect_left(exact, v) for v in values.tolist()]
        assert host(tw.isin(y, x)).tolist() == [v in exact for v in values.tolist()]


def test_searches_do_not_round_a_python_number(device):
    values = np.array([0.1, 2**24], "float32")
    x = put(values, device)
    for number in 0.1, 2**24 + 1:
        assert host(tw.isin(x, number)).tolist() == np.isin(values, number).tolist() == [False, False]
        for side in "left", "right":
            assert int(tw.searchsorted(x, number, side=side)) == np.searchsorted(values, number, side=side)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
@pytest.mark.parametrize("bounds", [(0, 200), (2**20, 2**20 + 2**15), (-3, 3)], ids=str)
def test_sorting_integers_that_lie_close_together(dtype, bounds):
    values = np.random.default_rng(0).integers(*bounds, (2, 5000)).astype(dtype)
    assert np.array_equal(tw.sort(values), np.sort(values))
    assert np.array_equal(tw.sort(values[0], descending=True), np.sort(values[0])[::-1])


def test_a_difference_of_order_zero_adds_no_ends(device):
    assert host(tw.diff(tw.asarray([1, 2], device=device), n=0, prepend=0)).tolist() == [1, 2]


def test_an_indexed_write_drops_the_leading_axes_that_add_no_elements(device):
    empty, x = tw.zeros((0, 2), device=device), tw.zeros(3, device=device)
    empty[:, [0, 1]] = tw.zeros((2, 0, 1), device=device)
    x[[2, 0]] = tw.asarray([[[1.0, 2.0]]], device=device)
    assert host(x).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="does not broadcast"):
        x[[2, 0]] = tw.ones((2, 2), device=device)


@pytest.mark.parametrize(
    ("dtypes", "start"),
    [
        (("int8", "int8"), -128),
        (("uint8", "int16"), -50),
        (("int8", "uint32"), 100),
        (("int64", "int64"), 2**63 - 100),
        (("int64", "int64"), -(2**63)),
        (("uint64", "uint64"), 2**64 - 100),
        (("bool", "int8"), 1),
    ],
    ids=str,
)
def test_isin_among_integers_that_lie_close_together(dtypes, start, device):
    candidates = np.array([start + step for step in [*range(99, 0, -3), 0, 0, 6]], dtypes[1])
    near = np.array([(start + step) % 2**64 for step in range(-3, 103)], "uint64").astype(dtypes[0])
    values = np.concatenate([near, data(1, 194, dtypes[0], special=True)]).reshape(20, 15).T
    expected = [[value in candidates.tolist() for value in row] for row in values.tolist()]
    assert host(tw.isin(put(values, device), put(candidates, device))).tolist() == expected


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
@pytest.mark.parametrize("shape", [(301, 3), (5, 61, 3), (9, 2, 65)], ids=str)
def test_short_runs_are_rolled_joined_and_written_as_one(shape, dtype, device):
    def results(xp, a):
        for axis in range(a.ndim - 1):
            for shift in 1, -1, 4:
                yield xp.roll(a, shift, axis) + a
                yield xp.roll(a[..., ::-1], shift, axis)
            yield xp.concat([a, a[(slice(None),) * axis + (slice(2),)], a], axis=axis) * a[0, ..., :1].max()
        written = a.copy()
        written[[3, 0, 3, -1]] = a[:4]
        yield written

    values = data(2, shape, dtype)
    for actual, expected in zip(results(tw, put(values, device)), results(np, values), strict=True):
        assert_same(host(actual), expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "code",
    [
        "x[..., 2] = y[..., 0] * 3; x[..., 0] = y[..., 1]; x[..., 1] = 7",
        "x[..., 1] += y[..., 0]; x[..., 0] *= x[..., 1]; x[..., 2] = x[..., 0] - x[..., 2]",
        "x[..., 0] = x[..., 0] + x[..., 1] + x[..., 2]",
        "x[..., 0] += 1; x[..., 2] += x[..., 1]",
    ],
)
def test_columns_that_are_written_one_by_one(code, dtype, device):
    expected, y = data(1, (5, 203, 3), dtype), data(2, (5, 201, 3), dtype)
    x = put(expected, device)
    exec(code, {"x": expected[:, 2:], "y": y})
    exec(code, {"x": x[:, 2:], "y": put(y, device)})
    assert_same(x, expected)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float64"])
def test_a_strided_operand_that_is_broadcast(dtype):
    rows, columns = data(1, (101, 1), "float32"), data(2, (307, 5), dtype)
    columns = guarded(swapped(columns))[::-1, 4]
    assert_same(tw.fuse(lambda a, b: a * b)(rows, columns), rows * columns)


def test_a_mask_fills_long_rows():
    values = data(1, (30, 11, 211))
    x, mask = put(values, "cpu"), values[..., 0] > 0
    for each in values, x:
        each[mask] = values[0, 0].copy()
        each[mask[:, 0]] = 5
    assert_same(x, values)


def test_isin_of_many_integers_among_a_few():
    values, candidates = np.arange(-20_000, 20_000), np.array([-7, 0, 3, 3, 19_999, 12])
    assert_same(tw.isin(put(values, "cpu"), candidates), np.isin(values, candidates))


@pytest.mark.parametrize("counts", [[0, 0, 0], [0, 0, 2], [3, 0, 0], [1, 0, 700]])
def test_repeat_passes_over_counts_of_zero(counts, device):
    assert_same(tw.repeat(put([5, 6, 7], device), put(counts, device)), np.repeat([5, 6, 7], counts))


@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_a_mask_that_is_nearly_full(dtype):
    values, mask = data(1, 1000, dtype), np.arange(1000) % 300 != 70
    assert_same(put(values, "cpu")[mask], values[mask])
    assert_same(tw.flatnonzero(put(mask, "cpu")), np.flatnonzero(mask))


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("rows", [2, 3000])
def test_many_stored_pieces_are_joined_as_they_are_at_the_line(rows, axis):
    values = [data(seed, (rows, 3, 5), special=True) for seed in range(6)]
    pieces = [put(each, "cpu") for each in values]
    tw.eval(*pieces)
    joined = tw.concat(pieces, axis)
    pieces[1][...] = 0
    assert_same(joined, np.concatenate(values, axis))
