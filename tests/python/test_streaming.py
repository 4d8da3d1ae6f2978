"""Host arrays through a GPU: chunks, mirrors, memory limits, automatic placement and kinds of memory."""

import numpy as np
import pytest

import twinfold as tw
from support import assert_same, counting, data, host, is_simulated, run_python

FUNCTIONS = {
    "map": lambda a, x: np.sqrt(abs(a)) * x + 1,
    "strided": lambda a, x: a[::-2, 1::3] * 2,
    "transposed": lambda a, x: a.T + x[:, None],
    "positions": lambda a, x: a + np.arange(a.shape[0], like=a, dtype=a.dtype)[:, None],
    "total": lambda a, x: np.sum(a * a),
    "columns": lambda a, x: np.sum(a, axis=0),
    "argmax": lambda a, x: np.argmax(a),
    "normal product": lambda a, x: a.T @ (a @ x),
    "centred": lambda a, x: a - np.mean(a),
    "scan": lambda a, x: np.cumsum(a, axis=0),
}


def operands(gpu):
    """Several chunks, with a short last one."""
    shape = (1303, 211) if is_simulated(gpu) else (20_011, 1001)
    return data(1, shape, "float32"), data(2, shape[1], "float32")


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_streaming_gives_the_cpus_bits(function, gpu):
    a, x = operands(gpu)
    with counting() as change:
        result = tw.fuse(function, device=gpu, strict=True)(a, x)
    assert change["bytes_uploaded"] > 0
    assert_same(result, tw.fuse(function)(a, x))


@pytest.mark.parametrize(
    "code", ["windows(x, (3, 2))", "windows(x[::-1], 4, 0)[::2]", "broadcast(x, (2, 9, 5))"]
)
def test_an_argument_whose_elements_repeat_is_uploaded_without_the_repeats(code, gpu):
    x = data(1, (9, 5))
    view = eval(
        code, {"x": x, "windows": np.lib.stride_tricks.sliding_window_view, "broadcast": np.broadcast_to}
    )
    with counting() as change:
        assert_same(tw.fuse(lambda a: np.roll(a, 1, 0), device=gpu)(view), np.roll(view, 1, 0))
    assert change["bytes_uploaded"] <= x.nbytes


def test_writes_reach_a_memory_mapped_argument_even_when_they_overlap(gpu, tmp_path):
    def shift(a):
        a[1:] += a[:-1]

    expected, _ = operands(gpu)
    np.save(tmp_path / "a.npy", expected)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r+")
    tw.fuse(shift, device=gpu)(mapped)
    shift(expected)
    assert_same(np.asarray(mapped), expected)


@pytest.mark.parametrize("automatic", [False, True])
def test_host_and_resident_operands_mix(gpu, automatic):
    a, x = data(1, (50, 40), "float32"), data(2, 40, "float32")
    result = tw.fuse(lambda a, x: a * x, device="auto" if automatic else gpu)(a, tw.asarray(x, device=gpu))
    assert result.device == gpu
    assert_same(host(result), a * x)


def test_an_iteration_uploads_its_matrix_once(gpu):
    def power_method(a, x):
        for _ in range(50):
            x = a.T @ (a @ x)
            x = x / float(np.max(abs(x)))
        return x

    a, x = data(1, (300, 64), "float32"), data(2, 64, "float32")
    with counting() as change:
        result = tw.fuse(power_method, device=gpu)(a, x)
    assert a.nbytes <= change["bytes_uploaded"] < 1.5 * a.nbytes
    assert_same(result, tw.fuse(power_method)(a, x))


def test_data_ten_times_the_memory_limit_streams_or_is_refused(gpu_kind):
    source = f"""
        import numpy as np, pytest, twinfold as tw
        from support import data, find_device

        a, gpu = data(1, (2500, 256), "float32"), find_device({gpu_kind!r})
        for f in lambda a: a * a, lambda a: a.T @ (a @ a[0]), lambda a: a - a.mean():
            assert tw.fuse(f, device=gpu)(a).tobytes() == tw.fuse(f)(a).tobytes()
        with pytest.raises(MemoryError, match="cannot allocate .* MiB .* TWINFOLD_GPU_MEMORY_LIMIT"):
            tw.fuse(lambda a: a.cumsum(0), device=gpu)(a)
        print("done")
    """
    assert run_python(source, TWINFOLD_GPU_MEMORY_LIMIT="256000") == "done"


def test_auto_explains_itself_and_starts_no_gpu_for_small_work():
    source = """
        import numpy as np, twinfold as tw

        @tw.fuse(device="auto")
        def double(x):
            print(tw.explain(x * 2).partition(": about")[0])
            return x * 2

        print(double(np.ones(10)).sum(), "libcuda" in open("/proc/self/maps").read())
    """
    assert run_python(source) == "on cpu (auto\n20.0 False"


def test_auto_sends_costly_work_to_a_gpu(gpu):
    @tw.fuse(device="auto")
    def choice(x):
        for _ in range(12):
            x = np.sin(x) ** x
        return tw.explain(x)

    assert choice(np.empty(10)).startswith("on cpu")
    assert choice(np.empty(2**25)).startswith("on cuda")


@pytest.mark.parametrize("memory", ["pitched", "managed", "pinned"])
def test_every_kind_of_memory_holds_an_array(memory, device):
    values = data(1, (7, 33), "int32")
    x = tw.ones(values.shape, tw.int32, device=device, memory=memory)
    x[...] += tw.asarray(values, device=device)
    x[::2] = values[::-2]
    expected = values + 1
    expected[::2] = values[::-2]
    assert x.memory == ("ordinary" if device.is_cpu else memory)
    assert x.strides[0] == (512 if x.memory == "pitched" else 132)
    assert_same(np.asarray(x.to_device("cpu") if memory == "pitched" else x), expected)


def test_an_unknown_kind_of_memory_is_named():
    with pytest.raises(ValueError, match="'paged'"):
        tw.empty(3, memory="paged")
