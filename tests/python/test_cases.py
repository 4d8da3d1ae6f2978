"""Cases that array libraries get wrong, on every device, fused and unfused, small and large."""

import ctypes
import gc

import numpy as np
import pytest

import twinfold as tw
from support import (
    assert_same,
    bits_of,
    counting,
    host,
    is_simulated,
    output_of,
    put,
    run_python,
    start_python,
    swapped,
    unaligned,
)

f32, i32, nan, inf = np.float32, np.int32, np.nan, np.inf


@pytest.fixture(params=["small", "large"])
def repeats(request, device):
    return 1 if request.param == "small" else 2003 if is_simulated(device) else 100_003


@pytest.fixture
def tiled(repeats):
    """Repeats a case along its first axis."""
    return lambda x: np.tile(x, (repeats, *[1] * (x.ndim - 1)))


def slow(device):
    """Pending work that keeps a device busy for a while, and whose value is 1."""
    count = 2**10 if is_simulated(device) else 2**23 if device.is_cpu else 2**32
    return (tw.max(tw.sin(tw.arange(count, dtype=tw.float64, device=device))) > 0).astype(i32)


def through(device, fuse, function, *arrays):
    """Runs `function` on host memory as it lies: in place on the CPU, and copied from there to a GPU."""
    return fuse(function)(*(tw.asarray(x, device=device) for x in arrays))


def test_negative_strides(device, fuse, tiled):
    a = put(tiled(f32([1, 2, 4, 8, 16])), device)
    assert_same(fuse(lambda a: a[::-1] * 2 + a)(a), tiled(f32([33, 18, 12, 12, 18])))


def test_padded_rows(device, fuse, tiled):
    m = put(tiled(np.arange(15).reshape(3, 5)), device)
    assert_same(fuse(lambda m: m[:, :2][...].sum(axis=1))(m), tiled(np.int64([1, 11, 21])))


def test_pitch_in_bytes(device, fuse, repeats):
    image = np.zeros((2 * repeats, 128), f32)[:, :6].reshape(-1, 2, 3)
    image[...] = np.tile(np.arange(12).reshape(2, 2, 3), (repeats, 1, 1))
    assert image.strides == (512, 12, 4)
    assert_same(through(device, fuse, lambda x: x.sum(axis=(0, 1)), image), f32([18, 22, 26]) * repeats)


def test_alignment(device, fuse, repeats, tiled):
    x = np.arange(10 * repeats, dtype=f32)
    assert_same(fuse(lambda x: x[1:] * 2)(put(x, device)), np.arange(2, 20 * repeats, 2, dtype=f32))
    assert_same(
        through(device, fuse, lambda x: x + 1, unaligned(tiled(f32([1, 2, 3])))), tiled(f32([2, 3, 4]))
    )


def test_byte_order(device, fuse, tiled):
    x = swapped(tiled(f32([1.5, -2, 1000])))
    assert_same(through(device, fuse, lambda x: x + 1, x), tiled(f32([2.5, -1, 1001])))


def test_64_bit_indices(device, fuse):
    if is_simulated(device):
        pytest.skip("too large to interpret")
    # Untouched pages cost the host nothing.
    x = (
        tw.asarray(np.zeros(2**31 + 5, np.uint8))
        if device.is_cpu
        else tw.zeros(2**31 + 5, tw.uint8, device=device)
    )
    x[-2] = 9
    assert int(fuse(tw.argmax)(x)) == 2147483651


def test_grid_limits(device, fuse):
    rows = 70_000 if is_simulated(device) else 3_000_000
    ones = put(np.ones((rows, 2), i32), device)
    assert_same(fuse(lambda x: x.sum(axis=1))(ones), np.full(rows, 2))


def test_overlap(device, fuse, repeats):
    def symmetrize(m):
        m += m.T

    side = 3 if repeats == 1 else int(repeats**0.5) * 3
    m = np.arange(side * side).reshape(side, side)
    ours = put(m, device)
    fuse(symmetrize)(ours)
    assert_same(ours, m + m.T)


def test_outside_writes(device, fuse, tiled):
    h = tiled(f32([1, 2, 3]))

    def read_then_write():
        y = tw.asarray(h, device=device) * 10
        h[0] = 7
        return y

    assert_same(fuse(read_then_write)(), tiled(f32([10, 20, 30])))


@pytest.mark.parametrize("way", ["unfused", "fused", "submitted"])
@pytest.mark.parametrize("size", ["small", "large"])
def test_lifetime(device, way, size):
    count = 5 if size == "small" else 2**15 if is_simulated(device) else 2**24
    uploaded = tw.empty(count, i32, device=device)

    def upload(destination, source):
        destination[...] = source

    fused = tw.fuse(upload, device=device)
    future = {"unfused": upload, "fused": fused, "submitted": fused.submit}[way](
        uploaded, np.full(count, 3, i32)
    )
    gc.collect()
    other = np.empty(count, i32)
    other[...] = 0
    if future:
        future.wait()
    assert int(uploaded.sum()) == 3 * count


def test_export_ordering_to_the_host(device, fuse):
    count = 2**13 if is_simulated(device) else 2**24

    def fill(x):
        x[...] = tw.arange(count, dtype=i32, device=device) % 7 + slow(device)

    for run in fuse(fill), tw.fuse(fill).submit:
        x = tw.zeros(count, i32, device=device, memory="managed")
        run(x)
        exported = np.from_dlpack(x) if device.is_cpu else np.asarray(x)
        assert exported.sum() == (67108861 if count == 2**24 else 32763)


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_export_ordering_to_another_stream(real_gpu, fuse, library):
    xp = pytest.importorskip(library)
    stream = xp.cuda.Stream(non_blocking=True) if library == "cupy" else xp.cuda.stream(xp.cuda.Stream())
    queue = fuse(lambda factor: (tw.arange(2**24, dtype=i32, device=real_gpu) % 7 + slow(real_gpu)) * factor)
    # The first round loads the kernels, which may wait for the device. The last must not see stale memory.
    for factor in 2, 1:
        x = queue(factor)
        with stream:
            assert int(xp.from_dlpack(x).sum()) == 67108861 * factor


def test_integer_division(device, fuse, tiled):
    x = put(tiled(i32([7, -7, 0])), device)
    results = fuse(lambda x: (x // 0, x % 0, x // 2, x % 2))(x)
    for result, expected in zip(results, [[0, 0, 0], [0, 0, 0], [3, -4, 0], [1, 1, 0]], strict=True):
        assert_same(result, tiled(i32(expected)))


def test_nan_in_reductions(device, fuse, tiled):
    x = put(tiled(f32([2, 9, nan, -4, nan])), device)
    largest, least, *positions = fuse(lambda x: (x.max(), x.min(), x.argmax(), x.argmin()))(x)
    assert (bits_of(largest), bits_of(least), *map(int, positions)) == (0x7FC00000, 0x7FC00000, 2, 2)


def test_float_to_integer(device, fuse, tiled):
    x = put(tiled(f32([nan, inf, -inf, 3e9, -2.7])), device)
    assert_same(fuse(lambda x: x.astype(i32))(x), tiled(i32([0, 2**31 - 1, -(2**31), 2**31 - 1, -2])))


def test_empty_arrays(device, fuse, repeats):
    e = tw.zeros((0, 3 * repeats), f32, device=device)
    zeros = np.zeros(3 * repeats, f32)
    assert_same(fuse(lambda e: e.sum(axis=0))(e), zeros)
    assert_same(fuse(lambda e: e.T @ (e @ tw.ones(3 * repeats, f32, device=device)))(e), zeros)
    with pytest.raises(ValueError, match="no elements"):
        fuse(tw.max)(e)


@pytest.mark.parametrize("length", [4, 20_011])
def test_wide_graphs(device, fuse, length):
    count = 100 if length > 4 and is_simulated(device) else 5000
    arrays = [put(np.full(length, k, i32), device) for k in range(1, count + 1)]
    assert_same(fuse(sum)(arrays), np.full(length, count * (count + 1) // 2, i32))


def test_deep_graphs(device, fuse):
    steps = 5000 if is_simulated(device) else 500_000

    def count(x):
        for _ in range(steps):
            x = x + 1
        return x

    assert_same(fuse(count)(put(i32([0, 0]), device)), i32([steps, steps]))
    assert fuse(lambda x: count(x).shape)(put(i32([0, 0]), device)) == (2,)


def test_recompiling(device, fuse, repeats):
    scale = fuse(lambda k: tw.ones(3 * repeats, device=device) * (k + 0.5))
    with counting() as change:
        for k in range(20 if repeats > 1 and is_simulated(device) else 1000):
            assert np.all(host(scale(k)) == k + 0.5)
    assert change["compiles"] + change["disk_hits"] <= 1


@pytest.mark.parametrize(("count", "total"), [(1000, "332833500"), (10**6, "333332833333500000")])
def test_shared_cache(device, tmp_path, count, total):
    if is_simulated(device):
        pytest.skip("it interprets, and so caches no code")

    def sums_of_eight_processes():
        source = f"""
            import os, twinfold as tw
            squares = lambda x: tw.sum(x * x)
            x = tw.arange({count}, device="{device}")
            print((tw.fuse(squares)(x) if os.environ["FUSED"] else squares(x)).item())
        """
        processes = [
            start_python(source, TWINFOLD_CACHE_DIR=str(tmp_path), FUSED=each) for each in ["", "1"] * 4
        ]
        return [output_of(process) for process in processes]

    assert sums_of_eight_processes() == [total] * 8
    entries = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[: entry.stat().st_size // 2])
    assert sums_of_eight_processes() == [total] * 8


def test_fork():
    source = """
        import os, warnings, numpy as np, twinfold as tw
        warnings.simplefilter("ignore", DeprecationWarning)
        x = tw.asarray(np.arange(1_000_000))
        print(x.sum(), flush=True)
        if os.fork() == 0:
            print(x.sum(), len(os.listdir("/proc/self/task")), flush=True)
            print(tw.fuse(tw.sum)(x), tw.fuse(tw.sum).submit(x).result(), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert (
        run_python(source, TWINFOLD_THREADS="2") == "499999500000\n499999500000 2\n499999500000 499999500000"
    )


def test_fork_after_using_a_gpu(real_gpu):
    source = """
        import os, warnings, twinfold as tw
        warnings.simplefilter("ignore", DeprecationWarning)
        tw.eval(tw.ones(3, device="cuda"))
        if os.fork() == 0:
            try:
                tw.eval(tw.ones(3, device="cuda"))
            except tw.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "fork" in run_python(source)


def test_exit(kind):
    source = f"""
        import threading, numpy as np, support, twinfold as tw
        device = support.find_device({kind!r})
        stored, wrapped = tw.ones(100, device=device), tw.asarray(np.ones(3))
        tw.eval(stored)
        pending, exported = stored * 2, np.asarray(tw.ones(3, device="cpu"))

        started = threading.Event()
        def work(function=tw.fuse(lambda x: x * x + 1), x=np.ones(2**20)):
            while True:
                function(x)
                started.set()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        future = tw.fuse(np.sin, device=device).submit(np.ones({2**12 if kind == "simulated" else 2**22}))
        print("done")
    """
    assert run_python(source) == "done"


def test_contraction(device, fuse, tiled):
    x = put(tiled(f32([1 + 2**-12])), device)
    q = x * x
    tw.eval(q)
    assert_same(fuse(lambda x, q: x * x - q)(x, q), tiled(f32([0])))


def test_nan_bits(device, fuse, tiled):
    inputs = [np.array([True, False]), f32([0, 0]), np.uint32([0x7FC00001] * 2).view(f32)]
    result = fuse(lambda c, zero, other: tw.where(c, zero / zero, other))(
        *(put(tiled(x), device) for x in inputs)
    )
    assert_same(bits_of(result), tiled(np.uint32([0x7FC00000, 0x7FC00001])))


@pytest.mark.parametrize("owner", ["numpy", "twinfold", "twinfold, unfused"])
def test_aliased_arguments(device, tiled, owner):
    def add_twice(d, s):
        d += s
        d += s

    if "unfused" not in owner:
        add_twice = tw.fuse(add_twice, device=device if owner == "numpy" else None)
    a, b = (tiled(f32(x)) if owner == "numpy" else put(tiled(f32(x)), device) for x in ([1, 2], [10, 20]))
    add_twice(a, b)
    assert_same(a, tiled(f32([21, 42])))
    add_twice(a, a)
    assert_same(a, tiled(f32([84, 168])))
    add_twice(a, a[...])
    assert_same(a, tiled(f32([336, 672])))


def test_exports(device, fuse, repeats):
    def increment(t):
        t += 1

    size = 3 * repeats
    t = tw.ones(size, f32, device=device, memory="managed")
    t += 1
    y = fuse(lambda t: t * 10)(t)
    h = np.asarray(t)
    h[0] = 7
    fuse(increment)(t)
    assert_same(h, np.r_[f32(8), np.full(size - 1, 3, f32)])
    assert_same(y, np.full(size, 20, f32))


@pytest.mark.parametrize("owner", ["numpy", "twinfold"])
def test_escapes(device, tiled, owner):
    saved = []

    @tw.fuse(device=device if owner == "numpy" else None)
    def fail(x):
        saved.append(x * 2)
        x += 1
        raise KeyError

    x = tiled(f32([1, 2])) if owner == "numpy" else put(tiled(f32([1, 2])), device)
    with pytest.raises(KeyError):
        fail(x)
    assert_same(x, tiled(f32([2, 3])))
    x[...] = 0
    assert_same(saved[0], tiled(f32([2, 4])))


def test_scalars_are_copies(device, fuse, tiled):
    def swap_and_double(z):
        z[0], z[1] = z[1], z[0]
        r = z[:3].sum()
        old = r
        r *= 2
        return old, r

    z = put(tiled(f32([1, 2, 4])), device)
    assert [float(each) for each in fuse(swap_and_double)(z)] == [7, 14]
    assert host(z)[:3].tolist() == [2, 1, 4]


def test_accumulators(device, fuse, repeats, tiled):
    def product(a, x, dtype):
        return fuse(tw.matmul)(put(tiled(np.array(a, dtype)), device), put(x, device, dtype))

    assert_same(product([[100, 100]], [1, 1], np.int8), tiled(np.int8([-56])))
    assert_same(product([[300, -300]], [300, 300], np.float16), tiled(np.float16([0])))
    assert_same(
        fuse(tw.mean)(put(np.full(1000 + 3 * (repeats - 1), 100, np.float16), device)), np.float16(100)
    )


def test_masked_arrays(device):
    masked = np.ma.array([1, 2], mask=[False, True])
    with pytest.raises(TypeError, match=r"argument 'x'.*mask.*\.filled"):
        tw.fuse(lambda x: x.sum(), device=device)(masked)
    with pytest.raises(TypeError, match="mask"):
        tw.sum(tw.asarray(masked, device=device))


class PyBuffer(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_void_p) for name in ("buf", "obj")],
        *[(name, ctypes.c_ssize_t) for name in ("len", "itemsize")],
        *[(name, ctypes.c_int) for name in ("readonly", "ndim")],
        ("format", ctypes.c_char_p),
        *[(name, ctypes.c_void_p) for name in ("shape", "strides", "suboffsets", "internal")],
    )


def like_imath(x):
    """A buffer over float32 `x` that, as Imath's do, counts only the first axis in its length."""
    buffer = PyBuffer(x.ctypes.data, None, 4 * len(x), 4, 0, x.ndim, b"f")
    shape, strides = x.ctypes.shape, x.ctypes.strides
    buffer.shape, buffer.strides = ctypes.addressof(shape), ctypes.addressof(strides)
    make_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)(
        ("PyMemoryView_FromBuffer", ctypes.pythonapi)
    )
    return make_view(ctypes.addressof(buffer))


def test_imath_buffers(device, fuse, tiled):
    points = tiled(np.arange(12, dtype=f32).reshape(4, 3))
    for x in points, points[:, 0]:
        buffer = like_imath(x)
        assert (buffer.nbytes, buffer.strides[0]) == (4 * len(x), 12)
        assert_same(through(device, fuse, lambda x: x * 2, buffer), x * 2)
        assert_same(tw.fuse(lambda x: x * 2, device=device)(buffer), x * 2)
