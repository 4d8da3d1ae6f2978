"""Raw kernels on the CPU, with and without checking, and on a GPU."""

import ctypes
import functools
import platform
import shutil
import signal

import numpy as np
import pytest

import twinfold as tw
from support import ROOT, assert_same, data, host, run_python, start_python

SOURCES = ROOT / "tests/cuda"
NAMES = [
    "scale",
    "pitched_add",
    "pitched_pairs",
    "twins",
    "tiled::product",
    "shared_sums",
    "shuffle_sums",
    "votes",
    "histogram",
    "stencil",
]
TRANSPOSE = "tiled::transpose<double, 16>"


@pytest.fixture(scope="module")
def kernels():
    module = tw.RawModule((SOURCES / "kernels.cu").read_text())
    return {name: module.get_function(name) for name in [*NAMES, TRANSPOSE]}


@pytest.fixture(params=["cpu", "checked", "gpu"])
def place(request):
    device = request.getfixturevalue("real_gpu") if request.param == "gpu" else tw.Device("cpu")
    return {"device": device, "check": request.param == "checked"}


@pytest.fixture
def run(kernels, place):
    return lambda name, *arguments, **options: kernels[name](*arguments, **options, **place)


def test_a_map_does_not_contract(run):
    x, out = data(1, 50_000, "float32"), np.zeros(50_000, "float32")
    run("scale", tw.Out(out), x, 1.1, x.size, grid=196, block=256)
    assert_same(out, x * np.float32(1.1) + 1)


def test_pitched_add(run, place):
    values = data(1, (2, 200, 80), "int32")
    x, y = (tw.empty((200, 80), tw.int32, device=place["device"], memory="pitched") for _ in values)
    x[...], y[...] = values
    run("pitched_add", y, y.pitch, x, x.pitch, 200, 80, grid=(3, 25), block=(32, 8))
    assert_same(host(y), values[0] + values[1])


PARTS = [
    np.s_[:], np.s_[::2], np.s_[::-1], np.s_[:, 1:], np.s_[:, ::2], np.s_[:, 2], np.s_[..., 1:5],
    np.s_[..., ::2], np.s_[:, :, None], np.s_[1, ::-1], np.s_[1, 1::2, 3:7], np.s_[1, 2]
]  # fmt: skip


@pytest.mark.parametrize("part", PARTS, ids=str)
@pytest.mark.parametrize("use", ["plain", "vectors", "directed", "from the host"])
def test_the_pitch_of_a_view_is_the_one_that_the_kernel_sees(run, place, part, use):
    values, home = data(1, (2, 4, 6, 8), "int32"), "cpu" if use == "from the host" else place["device"]
    x, y = (tw.empty((4, 6, 8), tw.int32, device=home, memory="pitched") for _ in values)
    x[...], y[...] = values
    source, target = x[part], y[part]
    columns = source.shape[-1]
    run(
        "pitched_pairs" if use in ("vectors", "directed") else "pitched_add",
        target,
        target.pitch,
        tw.In(source) if use == "directed" else source,
        source.pitch,
        source.size // columns,
        columns,
        block=(8, 24),
    )
    values[1][part] += values[0][part]
    assert [x.tolist(), y.tolist()] == values.tolist()


def test_the_pitch_is_the_arrays_own_wherever_a_kernel_could_take_it(device):
    x = tw.empty((4, 6, 8), tw.int32, device=device, memory="pitched")
    kept = [x, x[1], x[..., 1:], x[:, ::2], x[:, 2]]
    assert [view.pitch for view in kept] == (
        [32, 32, 28, 32, 32] if device.is_cpu else [512, 512, 512, 1024, 3072]
    )
    assert [view.pitch for view in (x[::2], x[:, ::-1], x.T, x[0, 0], x[0, 0, 0])] == [32, 32, 16, 32, 4]


def test_one_view_stays_one_when_only_one_of_its_pointers_needs_a_copy(run, place):
    x = tw.zeros(4, tw.int32, device=place["device"])
    run("twins", x[1:3], x[1:3], x[1:3], block=1)
    assert x.tolist() == [0, 5, 7, 0]
    with pytest.raises(ValueError, match="overlap and are both written"):
        run("twins", x[:2], x[1:3], x[2:], block=1)


def test_tiled_transpose_and_product(run):
    a, out = data(1, (64, 64), "float64"), np.empty((64, 64))
    run(TRANSPOSE, out, a, 64, grid=(4, 4), block=(16, 16))
    assert_same(out, a.T)
    a, b, c = data(2, (3, 32, 32), "float32")
    run("tiled::product", c, a, b, 32, grid=(4, 4), block=(8, 8))
    assert_same(c, functools.reduce(np.add, a.T[:, :, None] * b[:, None]))


def test_reductions_in_shared_memory_and_by_shuffles(run):
    x, (first, second) = data(1, (64, 128), "float32"), np.empty((2, 64), "float32")
    run("shared_sums", first, x, grid=64, block=128, shared=512)
    run("shuffle_sums", second, x, grid=32, block=64)
    assert_same(first, np.asarray(tw.sum(x, axis=1)))
    assert_same(second, first)


def test_votes(run):
    out, lane = np.empty(64, "uint32"), np.arange(64) % 32
    run("votes", out, block=64)
    shuffled = (lane ^ 5) + 32 * np.where(lane % 8 < 3, lane, lane - 3) + lane % 2 * 7168
    assert out.tolist() == (shuffled + (6 << 16) + (16 << 24)).tolist()


def test_histogram(run):
    x, counts = data(1, 30_000, "uint8"), np.zeros(256, "uint32")
    run("histogram", counts, x, x.size, grid=16, block=256)
    assert counts.tolist() == np.bincount(x, minlength=256).tolist()


def test_stencil(run):
    u, out = data(1, (12, 12, 12), "float64"), np.zeros((12, 12, 12))
    run("stencil", out, u, 12, grid=(2, 3, 10), block=(8, 4))
    assert_same(out, np.pad(u[1:-1, 1:-1, :-2] + u[1:-1, 2:, 1:-1] - 0.1 * u[:-2, 1:-1, 1:-1], 1))


def test_strided_aliased_and_misaligned_arguments(run):
    x = np.arange(9, dtype="float32")
    run("scale", x[::-2], x[::-2], 2, 5, block=8)
    assert x.tolist() == [1, 1, 5, 3, 9, 5, 13, 7, 17]
    run("scale", tw.In(x), x, 0, 9, block=9)
    assert x[8] == 17
    run("shuffle_sums", x, np.ones(129, "float32")[1:], block=32)
    assert x[0] == 128


def test_launches_keep_their_order_with_recorded_work_and_futures(kernels, place):
    x = tw.ones(5000, tw.float32, device=place["device"])
    before = x * 1
    x += 1
    kernels["scale"](x, x, 2, x.size, grid=20, block=256, **place)
    out = np.zeros(5000, "float32")
    future = kernels["scale"].submit(out, x, 2, x.size, grid=20, block=256, **place)
    x *= 0
    future.wait()
    assert (set(before.tolist()), set(out.tolist()), set(x.tolist())) == ({1}, {11}, {0})


X = np.zeros(4, "float32")


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((X, X, 1), {}, TypeError, r"parameter 4 \(n\) has no argument"),
        ((X, X, 1, 4, 5), {}, TypeError, "takes 4 arguments, not 5"),
        ((X, X.astype(float), 1, 4), {}, TypeError, r"\(x\) points to float32, but the array holds float64"),
        ((X, X, 1, 4.5), {}, TypeError, r"\(n\) takes int32"),
        ((X, X, 1, 2**40), {}, OverflowError, r"\(n\)"),
        ((X, 1, 1, 4), {}, TypeError, r"\(x\) is a pointer"),
        ((X, X, X, 4), {}, TypeError, r"\(factor\) takes a number"),
        (([0.0], X, 1, 1), {}, TypeError, "not a list"),
        ((np.broadcast_to(X, 4), X, 1, 4), {}, ValueError, r"\(out\) is not const"),
        ((X, X, 1, 4), {"block": (33, 32)}, ValueError, "more than 1024 threads"),
        ((X, X, 1, 4), {"grid": (1, 65536)}, ValueError, "y must be from 1 to 65535"),
        ((X, X, 1, 4), {"shared": 1 << 20}, ValueError, "shared memory"),
    ],
)
def test_a_bad_launch_names_its_cause(run, arguments, options, error, message):
    with pytest.raises(error, match=message):
        run("scale", *arguments, **{"block": 4, **options})


def test_a_compile_error_has_the_users_line_and_options_stay_text(place):
    source = "__global__ void k(int* x) {\n  *x = sizeof(TEXT);\n  MORE\n}"
    options, x = ['-DTEXT="$(false);`a`"'], np.zeros(1, "int32")
    with pytest.raises(tw.CompileError, match=r"kernel\.cu[:(]3"):
        tw.RawModule(source, options).get_function("k")(x, block=1, **place)
    tw.RawModule("\ufeff" + source.replace("\n", "\r\n"), [*options, "-DMORE="]).get_function("k")(
        x, block=1, **place
    )
    assert x[0] == 13


def test_options_mean_the_same_in_every_spelling(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here.h").write_text("#define HERE 0")
    (headers := tmp_path / "headers").mkdir()
    (headers / "first.h").write_text("__device__ int first() { return threadIdx.x + 100; }")
    (headers / "second.h").write_text("#define SECOND 1000")
    source = """#include "second.h"
        #include "here.h"
        __global__ void k(T* x) {
          assert(HERE);
        #ifndef GONE
          x[0] = A + B + C + first() + SECOND; x[1] = x[1] * x[1] - 1;
        #endif
        }"""
    options = ["-D=A=1", "-D B=2", "--define-macro=C=4", "-DGONE", "--undefine-macro=GONE", "-DX=-arch-fmad"]
    options += ["-DT=float", "-DNDEBUG", f"--include-path={headers}", f"--pre-include={headers / 'first.h'}"]
    for more in [], ["--use_fast_math", "--fmad=false"], ["-arch=compute_75"]:
        x = np.array([0, 1 + 2**-12], "float32")
        tw.RawModule(source, options + more).get_function("k")(x, block=1, **place)
        assert x.tolist() == [1107, 2**-11]


def test_a_source_is_refused_past_16_mib():
    tw.RawModule(" " * 2**24)
    with pytest.raises(ValueError, match="the source is over 16 MiB"):
        tw.RawModule(" " * (2**24 + 1))


def test_a_kernel_takes_4_kib_of_parameters(place):
    parameters = "".join(f", long p{i}" for i in range(511))
    kernel = tw.RawModule(f"__global__ void k(long* x{parameters}) {{ *x = p1 + p510; }}").get_function("k")
    x = np.zeros(1, "int64")
    kernel(x, *range(511), block=1, **place)
    assert x[0] == 511


def test_static_and_dynamic_shared_memory_may_pass_48_kib_together(place):
    source = """__global__ void k(int* x, int n) {
          __shared__ int fixed[10000];
          extern __shared__ int sized[];
          fixed[n] = 1; sized[n] = 2; __syncthreads(); *x = fixed[*x] + sized[*x];
        }"""
    x = np.array([3000], "int32")
    tw.RawModule(source).get_function("k")(x, 3000, block=1, shared=16 << 10, **place)
    assert x[0] == 3


@pytest.mark.parametrize(
    "before",
    [
        "// kept off external memory",
        "// extern \\\n extern __shared__ float c[];",
        "/* not extern */",
        "int n = 1'000; char quote = '\"'; // extern",
        'const char* url = "a://b"; const char* s = R"x(")/*)x"; // extern',
        "#define LINKAGE extern",
    ],
)
def test_only_what_is_declared_extern_is_dynamic_shared_memory(before, place):
    source = f"""__global__ void k(float* x) {{
          {before}
          __shared__ float a[4]; extern /* sized; at launch */ __shared__ float b[ /* (n) */ ];
          a[0] = 1; b[0] = 2; __syncthreads(); *x = a[0];
        }}"""
    x = np.zeros((), "float32")
    tw.RawModule(source).get_function("k")(x, block=1, shared=16, **place)
    assert x == 1


FAULTY = """
__global__ void same_place(float* y, const float* x) { y[1] = x[threadIdx.x]; }
__global__ void past_the_end(float* y, const float* x) { y[threadIdx.x] = x[threadIdx.x + 1]; }
__global__ void no_barrier(float* y, const float* x) {
  __shared__ float s[64]; s[threadIdx.x] = 1; y[threadIdx.x] = s[63 - threadIdx.x]; }
__global__ void small_tile(float* y, const float* x) { __shared__ float s[60]; s[threadIdx.x] = 1; }
__global__ void stuck(float* y, const float* x) { if (threadIdx.x < 8) __syncthreads();
  else __syncwarp(); }
__global__ void asserts(float* y, const float* x) { assert(threadIdx.x != 5); }
"""
FAULTS = {
    "same_place": r"race on byte 4 of parameter 1 \(y\): the write at line 2 by thread 0 .* by thread 1 ",
    "past_the_end": r"read at line 3 by thread 63 of block 0 touches byte 256 of parameter 2 \(x\)",
    "no_barrier": "race .* the shared variable s: the read at line 5 by thread 31",
    "small_tile": "write at line 6 by thread 60 .* the shared variable s, which has 240 bytes",
    "stuck": "can never complete: thread 0 of block 0 waits at line 7, and thread 8 of block 0 at line 8",
    "asserts": "line 9: the assertion `threadIdx.x != 5` failed in thread 5",
}


@pytest.mark.parametrize("compiler", ["c++", "clang++-22"])
def test_checking_finds_each_fault_and_writes_nothing(compiler, monkeypatch):
    monkeypatch.setenv("TWINFOLD_CXX", shutil.which(compiler) or pytest.skip(f"no {compiler}"))
    module, y = tw.RawModule(FAULTY), np.zeros(64, "float32")
    for name, kernel in {name: module.get_function(name) for name in FAULTS}.items():
        with pytest.raises(tw.KernelError, match=FAULTS[name]):
            kernel(y, np.ones_like(y), block=64, check=True)
    with pytest.raises(tw.KernelError, match=FAULTS["stuck"]):
        module.get_function("stuck").submit(y, y, block=64).wait()
    assert not y.any()


def test_printf_reaches_standard_output(place, capfd):
    kernel = tw.RawModule('__global__ void k(int n) { printf("n = %d\\n", n); }').get_function("k")
    kernel(7, block=1, **place)
    tw.synchronize(place["device"])
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "n = 7\n"


CRASHING = (SOURCES / "crashing.cu").read_text()
CRASHES = {
    **dict.fromkeys(["wild", "wild_later", "wild_copy", "wild_text"], "illegal memory access"),
    **dict.fromkeys(["recurses", "recurses_printing", "large_frame"], "stack overflow"),
    # Elsewhere it gives 0.
    **({"divides": "division by zero"} if platform.machine() == "x86_64" else {}),
}
CRASH_SETUP = """
    import ctypes, faulthandler, numpy as np, pytest, twinfold as tw
    from test_raw import CRASHES, CRASHING

    module, x, kept = tw.RawModule(CRASHING), np.zeros(64, "int32"), tw.arange(9, device="cpu") * 2
    kernels = {name: module.get_function(name) for name in [*CRASHES, "sound"]}
"""


def test_a_fault_on_the_cpu_is_an_error_on_any_thread_and_the_process_lives_on():
    source = """
    for name, message in CRASHES.items():
        for grid in 1, 500:
            with pytest.raises(tw.KernelError, match=f"{name}: .*{message}"):
                kernels[name](x, 0, grid=grid, block=64)
            with pytest.raises(tw.KernelError, match=message):
                kernels[name].submit(x, 0, grid=grid, block=64).wait()
        x[0] = 0
        kernels["sound"](x, 0, grid=500, block=64)
        assert x[0] == 32000
    with pytest.raises(tw.KernelError, match="stack overflow"):
        kernels["recurses"](x, 0, block=64, check=True)
    print(int(kept.sum()))
    """
    assert run_python(CRASH_SETUP + source, TWINFOLD_THREADS="4") == "72"


def test_a_failed_submission_leaves_the_rest_of_its_array():
    source = """
    own = tw.arange(200, dtype=tw.int32, device="cpu")
    for view in [own[:64], own[:128:2]] * 20:
        with pytest.raises(tw.KernelError):
            kernels["recurses"].submit(view, 0, block=64).wait()
    print(int(own[128:].sum()))
    """
    assert run_python(CRASH_SETUP + source) == str(sum(range(128, 200)))


@pytest.mark.parametrize("handler", ["none", "earlier", "later"])
def test_a_fault_outside_a_kernel_goes_where_it_went_before(handler):
    source = f"""
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if {handler == "earlier"}:
        faulthandler.enable()
    kernels["sound"](x, 0, block=1)
    if {handler == "later"}:
        faulthandler.enable()
    with pytest.raises(tw.KernelError, match="illegal memory access"):
        kernels["wild"](x, 0, block=1)
    print("survived", flush=True)
    ctypes.string_at(8)
    """
    process = start_python(CRASH_SETUP + source)
    output, errors = process.communicate(timeout=120)
    assert (output, process.returncode) == ("survived\n", -signal.SIGSEGV)
    assert errors.count("Fatal Python error") == (handler != "none")
    assert ("string_at" in errors) == (handler == "earlier")


@pytest.mark.parametrize("statement", ["x[1L << 44] = 1", "assert(x == 0)", "__trap()"])
def test_a_fault_on_a_gpu_loses_its_context_and_no_array_on_the_cpu(real_gpu, statement):
    source = f"""
        import pytest, twinfold as tw

        kernel = tw.RawModule("__global__ void k(int* x) {{ {statement}; }}").get_function("k")
        on_host, on_gpu = tw.ones(1 << 21, tw.int32, device="cpu"), tw.ones(9, device="cuda")
        with pytest.raises(tw.DeviceError, match="context is lost"):
            kernel(on_host, block=1, device="cuda")
        with pytest.raises(tw.DeviceError, match="context is lost"):
            float(on_gpu.sum())
        print(int((on_host * 2).sum()))
    """
    process = start_python(source)
    # A failed assertion is printed to stderr.
    output, errors = process.communicate(timeout=120)
    assert (output, process.returncode) == (f"{1 << 22}\n", 0), errors


def test_a_header_that_a_macro_names_is_read_afresh(place, tmp_path):
    header = tmp_path / "value.h"
    source = f"""#define HEADER "{header}"
        #include HEADER
        __global__ void k(int* x) {{ *x = VALUE; }}"""
    for value in 1, 2:
        header.write_text(f"#define VALUE {value}")
        x = np.zeros(1, "int32")
        tw.RawModule(source).get_function("k")(x, block=1, **place)
        assert x[0] == value


@pytest.mark.parametrize(
    ("declaration", "pointer"),
    [
        ("extern __shared__ float a[];", "(float*)&a"),
        ("__shared__ extern float a[];", "a"),
        ("extern __shared__ float a[], b[][4];", "b[0]"),
        ("extern __shared__ __align__(16) Two<float, float> a[];", "&a->x"),
        ("extern __shared__ Eight a;", "a.x"),
    ],
)
def test_dynamic_shared_memory_in_every_spelling(place, declaration, pointer):
    source = f"""template <class A, class B> struct Two {{ A x; B y; }};
        struct Eight {{ float x[8]; }};
        extern "C" __global__ void k(float* out) {{
          __shared__ int unrelated;
          {declaration}
          float* p = {pointer};
          p[threadIdx.x] = threadIdx.x; __syncthreads(); out[threadIdx.x] = p[7 - threadIdx.x];
        }}"""
    out = np.zeros(8, "float32")
    tw.RawModule(source).get_function("k")(out, block=8, shared=32, **place)
    assert out.tolist() == [7, 6, 5, 4, 3, 2, 1, 0]


def test_the_c_library_does_not_show_through(place):
    source = """typedef unsigned long long uint64_t;
        using int64_t = long long;
        #ifdef __CUDACC_RTC__
        typedef unsigned long long uintptr_t;
        #else
        #include <stdint.h>
        #endif
        namespace own { typedef char int8_t; }
        __device__ own::int8_t small;
        __device__ uintptr_t large;
        __global__ void index(uint64_t* out) {
        #ifdef __CUDACC__
          *out = int64_t(sizeof rsqrt(2.0f));
        #endif
        }"""
    out = np.zeros(1, "uint64")
    tw.RawModule(source).get_function("index")(out, block=1, **place)
    assert out[0] == 4
    with pytest.raises(tw.CompileError, match="atomicMax"):
        module = tw.RawModule("__global__ void k(float* x) { atomicMax(x, 1.0f); }")
        module.get_function("k")(np.zeros(1, "float32"), block=1, **place)


def test_rows_structs_and_large_floats_as_arguments(place):
    source = """struct Pair { int n; float x; };
        __global__ void k(Pair* pairs, const float rows[][2], float by) { pairs[1].x = rows[1][0] * by; }"""
    kernel = functools.partial(tw.RawModule(source).get_function("k"), block=1, **place)
    pairs, rows = np.zeros(2, [("n", "i4"), ("x", "f4")]), np.arange(4, dtype="float32")
    kernel(pairs, rows, 1.5)
    assert pairs.tolist() == [(0, 0), (0, 3)]
    with pytest.raises(TypeError, match="points to float32"):
        kernel(pairs, np.zeros(4), 1.5)
    with pytest.raises(OverflowError, match="cannot hold"):
        kernel(pairs, rows, 1e300)
