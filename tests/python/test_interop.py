"""Sharing memory with other libraries."""

import array
import ctypes
import hashlib

import numpy as np
import pytest

import twinfold as tw
from support import BUILD, assert_same, data, run_python


def address(x):
    return np.asarray(x).ctypes.data


def test_host_memory_is_shared_both_ways_by_every_protocol():
    host = np.arange(12.0).reshape(3, 4)[::-1, 1::2]
    for x in tw.asarray(host), tw.from_dlpack(host), tw.asarray(memoryview(host)):
        assert address(x) == address(np.from_dlpack(x)) == address(memoryview(x)) == address(host)
        assert x.strides == host.strides
    numbers = array.array("i", [1, 2])
    assert address(tw.asarray(numbers)) == numbers.buffer_info()[0]
    # Far too large to have been copied.
    assert tw.asarray(np.broadcast_to(1.0, 2**45)).size == 2**45


def test_a_buffer_that_cannot_be_given_is_a_buffer_error():
    x = tw.asarray(np.arange(6.0).reshape(2, 3))
    assert hashlib.sha1(x).digest() == hashlib.sha1(np.arange(6.0)).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha1(x.T)


class Tensor(ctypes.Structure):
    """How DLPack's DLManagedTensorVersioned starts."""

    READ_ONLY, IS_COPIED = 1, 2
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("owner", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
    )


def tensor_in(capsule):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = Tensor.from_address(
        prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    )
    tensor.capsule = capsule
    return tensor


def exported(x, **options):
    return tensor_in(x.__dlpack__(max_version=(1, 0), **options))


def test_dlpack_flags_a_copy_and_makes_none_if_forbidden(device):
    x = tw.ones(4, device=device)
    assert [exported(x, copy=copy).flags for copy in (None, False, True)] == [0, 0, Tensor.IS_COPIED]
    assert [exported(x.sum(), copy=copy).flags for copy in (None, False)] == [
        Tensor.IS_COPIED,
        Tensor.READ_ONLY,
    ]
    assert exported(x, dl_device=(1, 0)).flags == (0 if device.is_cpu else Tensor.IS_COPIED)
    assert exported(x[2:2]).data is None


def test_dlpack_refuses_what_it_cannot_say(gpu):
    x = tw.ones(4, device=gpu)
    assert {exported(x, stream=stream).data for stream in (None, -1, 1, 2)} == {exported(x).data}
    for error, options in [
        (ValueError, {"stream": 0}),
        (ValueError, {"stream": -2}),
        (TypeError, {"stream": 1.5}),
        (ValueError, {"stream": 1, "dl_device": (1, 0)}),
        (BufferError, {"dl_device": (1, 0), "copy": False}),
        (BufferError, {"dl_device": (13, 0)}),
    ]:
        with pytest.raises(error):
            exported(x, **options)
    with pytest.raises(BufferError, match="read-only"):
        tw.broadcast_to(x, (2, 4)).__dlpack__()


def test_dlpack_minds_only_the_strides_that_are_used():
    odd = np.zeros(3, "i1, f4")["f1"]
    assert np.from_dlpack(tw.asarray(odd[:1])).tolist() == [0]
    with pytest.raises(BufferError, match="not whole elements"):
        np.from_dlpack(tw.asarray(odd))


class Producer:
    def __init__(self, kind=1, major=1):
        self.kind, self.major, self.requests = kind, major, {}

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, **requests):
        self.requests = requests
        tensor = exported(np.arange(3))
        tensor.major = self.major
        return tensor.capsule


def test_a_producer_that_could_allow_writes_and_does_not_is_only_read():
    class Immutable(Producer):
        def __dlpack__(self, stream, max_version=None):
            return np.arange(3).__dlpack__()

    class Old(Producer):
        def __dlpack__(self, stream):
            return np.arange(3).__dlpack__()

    assert [tw.asarray(kind()).is_read_only for kind in (Immutable, Old, Producer)] == [True, False, False]


def test_from_dlpack_checks_the_version_and_passes_requests_on():
    with pytest.raises(BufferError, match="DLPack 2"):
        tw.from_dlpack(Producer(major=2))
    tw.from_dlpack(plain := Producer(), copy=False)
    assert plain.requests["copy"] is False
    with pytest.raises(BufferError, match="device type 8"):
        tw.from_dlpack(metal := Producer(kind=8))
    assert tw.from_dlpack(metal, device="cpu").tolist() == [0, 1, 2]
    assert metal.requests["dl_device"] == (1, 0)


def test_a_stream_scope_is_put_in_order_with_the_other_partys_stream():
    mock = BUILD / "tests/mock_driver/libcuda.so.1"
    source = f"""
        import ctypes, types, twinfold as tw
        from test_interop import Producer

        driver = ctypes.CDLL({str(mock)!r})
        driver.mock_has_waited.restype, driver.mock_has_waited.argtypes = ctypes.c_bool, [ctypes.c_void_p]
        x = tw.empty(4, device="cuda")
        assert x.__cuda_array_interface__["stream"] is None
        with tw.StreamScope(100):
            for stream, handle in (200, 200), (2, 2), (None, 1):
                x.__dlpack__(stream=stream)
                assert driver.mock_has_waited(handle)
            tw.from_dlpack(producer := Producer(kind=2))
            assert producer.requests["stream"] == x.__cuda_array_interface__["stream"] == 100
            theirs = types.SimpleNamespace(__cuda_array_interface__=x.__cuda_array_interface__)
            theirs.__cuda_array_interface__["stream"] = 300
            assert tw.asarray(theirs).device == x.device and driver.mock_has_waited(300)
        with tw.StreamScope(0):
            print(x.__cuda_array_interface__["stream"])
    """
    assert run_python(source) == "1"


def test_imath_arrays_are_shared_or_refused_by_name():
    imath = pytest.importorskip("imath")
    points = imath.V3fArray(imath.V3f(1, 2, 3), 4)
    x = tw.asarray(points)
    assert (x.shape, x.dtype, address(x)) == ((4, 3), tw.float32, address(memoryview(points)))
    x *= imath.V3f(2, 1, 0)
    tw.asarray(points.y)[2] = 9
    assert (points[3], points[2]) == (imath.V3f(2, 2, 0), imath.V3f(2, 9, 0))
    for refused in points[points.y > 5.0], imath.M33fArray(2):
        with pytest.raises(TypeError, match=f"imath.{type(refused).__name__}"):
            tw.fuse(tw.sum)(refused)


def test_twinfold_arrays_serve_as_dask_chunks():
    dask_array = pytest.importorskip("dask.array")
    values = data(1, (10, 4), "float32")
    chunked = dask_array.from_array(tw.asarray(values), chunks=(4, 4), asarray=False)
    result = (chunked.map_blocks(tw.fuse(lambda x: x * x)) + 1).max(axis=1).compute()
    assert isinstance(result, tw.Array)
    assert_same(np.asarray(result), (values * values + 1).max(axis=1))


#: For each library: its streams, and how it makes an array and gives its address.
PARTNERS = {
    "torch": """
        import torch as xp
        streams = [xp.cuda.stream(xp.cuda.default_stream()), xp.cuda.stream(xp.cuda.Stream())]
        address, current, by_interface = xp.Tensor.data_ptr, xp.cuda.current_stream, xp.as_tensor
        zeros, other = lambda n: xp.zeros(n, device="cuda"), xp.cuda.Stream()
    """,
    "cupy": """
        import cupy as xp
        streams = [xp.cuda.Stream.null, xp.cuda.Stream(non_blocking=True)]
        address, current, by_interface = lambda x: x.data.ptr, xp.cuda.get_current_stream, xp.asarray
        zeros, other = lambda n: xp.zeros(n, "float32"), xp.cuda.Stream(non_blocking=True)
    """,
}


@pytest.mark.parametrize("library", PARTNERS)
def test_gpu_exchange_needs_no_synchronisation_on_any_stream(library, real_gpu):
    source = """
        import contextlib, twinfold as tw

        for stream in streams:
            for is_scoped in False, True:
                with stream, tw.StreamScope(current()) if is_scoped else contextlib.nullcontext():
                    theirs = zeros(1 << 26)
                    ours = tw.asarray(theirs)
                    for _ in range(50):
                        theirs += 1
                    ours *= 2
                    for _ in range(50):
                        theirs += 1
                    assert float(ours.min()) == float(theirs.max()) == 150
                    assert address(xp.from_dlpack(ours)) == address(theirs)
                    own = tw.arange(2**24, dtype=tw.int32, device="cuda") % 7 + 1
                    assert int(xp.from_dlpack(own).sum()) == int(by_interface(own * 1).sum()) == 67108861
        with tw.StreamScope(other):
            late = tw.zeros(1 << 26, tw.float32, device="cuda")
            for _ in range(50):
                late = late + 1 - late.min() * 0
            assert float(xp.from_dlpack(late).min()) == 50
        print("ordered")
    """
    pytest.importorskip(library)
    assert run_python(PARTNERS[library] + source) == "ordered"


def test_gpu_exchange_with_jax(real_gpu, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    theirs = jnp.zeros(1 << 26)
    for _ in range(50):
        theirs += 1
    ours = tw.asarray(theirs)
    assert ours.__cuda_array_interface__["data"][0] == theirs.unsafe_buffer_pointer()
    assert float(jnp.from_dlpack(ours * 2).min()) == 100


def test_gpu_memory_of_another_context_is_refused_with_the_remedy(real_gpu):
    source = """
        import ctypes, pytest, twinfold as tw

        driver, context, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
        assert driver.cuInit(0) == driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
        assert driver.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(16)) == 0

        class Foreign:
            __cuda_array_interface__ = dict(shape=(4,), typestr="<f4", data=(pointer.value, False), version=3)

        with pytest.raises(tw.DeviceError, match="pycuda.autoprimaryctx"):
            tw.asarray(Foreign())
        print("refused")
    """
    assert run_python(source) == "refused"


def test_an_export_inside_fuse_sees_writes_through_an_overlapping_argument():
    @tw.fuse
    def peek(whole, part):
        with pytest.warns(tw.FallbackWarning):
            exported = np.asarray(whole)
        part += 1
        return exported.tolist()

    x = np.zeros(3)
    assert peek(x, x[1:]) == [0, 1, 1]
