"""Trouble from outside: shortage of memory, a bad cache, no GPU, interrupts and the floating-point mode."""

import signal

import numpy as np
import pytest

import twinfold as tw
from support import (
    assert_same,
    output_of,
    run_python,
    start_python,
)


def test_running_out_of_memory_at_any_point_loses_nothing(kind):
    source = f"""
        import contextlib, resource, numpy as np, twinfold as tw
        from support import data, find_device, host

        device = find_device({kind!r})
        values = data(1, (1024, 1024) if device.is_cpu else (32, 32), "int32")
        x, outside = tw.asarray(values, device=device, copy=True), values.copy()

        @contextlib.contextmanager
        def only(spare):
            if device.is_cpu:
                tw.release_memory()
                used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                before = resource.getrlimit(resource.RLIMIT_AS)
                resource.setrlimit(resource.RLIMIT_AS, (used + 2**20 + spare, before[1]))
                try:
                    yield
                finally:
                    resource.setrlimit(resource.RLIMIT_AS, before)
            else:
                room = 2**18 - tw.stats()["bytes_in_use"]
                ballast = [tw.empty(1024, tw.uint8, device=device) for _ in range((room - spare) // 1024)]
                try:
                    yield
                finally:
                    ballast.clear()

        def symmetrize(a):
            a += a.T
            return a

        def scatter(a):
            a = a.copy()
            a[a[0] % 32] = a[1]
            return a

        steps = [lambda a: (a.T + a).sum(0) * a, np.sort, lambda a: a[a != 0], scatter]
        steps += [lambda a: np.cumsum(a.T @ a[:, :32], 1), lambda a: symmetrize(a.copy())]
        calls = [(lambda step=step: step(x), step(values)) for step in steps]
        read, write = tw.fuse(steps[0], device=device), tw.fuse(symmetrize, device=device)
        calls += [
            (lambda: read(values), steps[0](values)),
            (lambda: read.submit(x).result(), steps[0](values)),
            (lambda: write(outside), values + values.T),
            (lambda: write.submit(outside).result(), values + values.T),
        ]

        outcomes = [set() for _ in calls]
        # The first round has room for everything, the compiler included.
        for spare in None, *range(0, 12 * values.nbytes, values.nbytes // 2):
            for (call, expected), seen in zip(calls, outcomes):
                outside[...] = values
                try:
                    with contextlib.nullcontext() if spare is None else only(spare):
                        result = call()
                        tw.eval(tw.asarray(result))
                except MemoryError:
                    assert (outside == values).all()
                    seen.add("refused")
                else:
                    assert (host(result) == expected).all()
                    seen.add("right")
                result = None
            assert (host(x) == values).all()
        assert outcomes == [{{"refused", "right"}}] * len(calls), outcomes
        print(tw.stats()["bytes_in_use"] / values.nbytes)
    """
    assert run_python(source, TWINFOLD_GPU_MEMORY_LIMIT="262144") == "1.0"


def _scramble(cache):
    for entry in cache.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[::-1])


def _open_to_all(cache):
    for folder in cache.iterdir():
        folder.chmod(0o777)


def _replace_with_a_file(cache):
    cache.rename(cache.with_name("moved"))
    cache.touch()


@pytest.mark.parametrize(
    ("damage", "heals"), [(_scramble, True), (_open_to_all, False), (_replace_with_a_file, False)]
)
def test_a_cache_that_cannot_be_trusted_is_passed_by(damage, heals, tmp_path):
    def loads_from_disk():
        source = "import twinfold as tw; print(tw.arange(1000).sum().item(), tw.stats()['disk_hits'])"
        total, hits = run_python(source, TWINFOLD_CACHE_DIR=str(tmp_path / "cache")).split()
        assert total == "499500"
        return hits != "0"

    assert [loads_from_disk(), loads_from_disk()] == [False, True]
    damage(tmp_path / "cache")
    assert [loads_from_disk(), loads_from_disk()] == [False, heals]


def test_with_no_visible_gpu_the_cpu_is_best_and_cuda_is_an_error():
    source = """
        import numpy as np, pytest, twinfold as tw

        double = lambda x: x * 2
        for use in lambda: tw.ones(3, device="cuda"), lambda: tw.fuse(double, device="cuda")(np.ones(3)):
            with pytest.raises(tw.DeviceError, match="cuda:0 cannot be used.*(no NVIDIA driver|NO_DEVICE)"):
                use()
        print(*tw.devices(), tw.best_device(), tw.fuse(double, device="auto")(np.ones(2**22)).sum())
    """
    assert run_python(source, CUDA_VISIBLE_DEVICES="") == "cpu cpu 8388608.0"


def test_flush_to_zero_set_by_another_library_changes_nothing(kind, tmp_path):
    source = f"""
        import ctypes, hashlib, os, numpy as np, twinfold as tw
        from support import data, find_device, host

        device, libm = find_device({kind!r}), ctypes.CDLL("libm.so.6")
        size = {300 if kind == "simulated" else 300_000}
        cases = []
        for dtype in "float16", "float32", "float64":
            least = float(np.finfo(dtype).smallest_subnormal)
            cases.append((data(1, size, dtype) * np.finfo(dtype).tiny / 4, 3 * least, 48 * least))

        # This is what loading a library that was built with -ffast-math does. The last word is MXCSR.
        mode, flush_bits = (ctypes.c_uint32 * 8)(), int(os.environ["FLUSH_BITS"], 16)
        libm.fegetenv(mode)
        mode[7] |= flush_bits
        libm.fesetenv(mode)
        assert (cases[2][1] * 2 == 0) == bool(flush_bits)

        for values, small, larger in cases:
            x = tw.asarray(values, device=device)
            halve = tw.fuse(lambda x: x / 2, device=device)
            like_x = dict(dtype=x.dtype, device=device)
            results = [
                x + x, x * small, x + small, x > 0, tw.sqrt(abs(x)), tw.log(abs(x)), tw.sin(x),
                x.sum(), x.max(), tw.sort(x), tw.nonzero(x)[0], x.astype("float64"), str(x[:9]),
                halve(values), halve.submit(values).result(),
                tw.clip(x, small, larger), abs(x) ** small, tw.where(x > small, small, x),
                tw.full(3, small, **like_x), tw.asarray(np.array([small]), **like_x),
                tw.linspace(0, larger, 5, **like_x), tw.arange(0, larger, small, **like_x),
                tw.random.default_rng(1).uniform(small, larger, 9, **like_x),
            ]
            print(*(hashlib.sha1(host(result).tobytes()).hexdigest()[:8] for result in results))
        libm.fegetenv(mode)
        assert mode[7] & 0x8040 == flush_bits
    """
    flushing, standard = (
        run_python(source, FLUSH_BITS=bits, TWINFOLD_CACHE_DIR=str(tmp_path / bits)) for bits in ("8040", "0")
    )
    assert flushing.split() == standard.split()


def test_an_interrupt_leaves_each_call_whole():
    process = start_python("""
        import numpy as np, twinfold as tw

        x, step = np.zeros(1 << 22), tw.fuse(lambda x: np.add(x, 1, out=x))
        try:
            print(step(x)[0], flush=True)
            while True:
                step(x)
        except KeyboardInterrupt:
            print(step(x).min() == x.max())
    """)
    assert process.stdout.readline() == "1.0\n"
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "True"


def test_an_interrupt_inside_a_fused_function_keeps_its_earlier_writes(device):
    @tw.fuse(device=device)
    def interrupted(x):
        x += 1
        signal.raise_signal(signal.SIGINT)
        x += 1

    x = np.zeros(1000)
    with pytest.raises(KeyboardInterrupt):
        interrupted(x)
    assert_same(x, np.ones(1000))
