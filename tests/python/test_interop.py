"""Sharing memory with other libraries, and pickles."""

import array
import base64
import pickle

import numpy as np
import pytest

import twinfold as tw
from support import DTYPES, assert_same, data, run_python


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


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_pickle_keeps_every_bit(dtype, device):
    values = data(1, (3, 5), dtype, special=True)
    copy = pickle.loads(pickle.dumps(tw.asarray(values, device=device).T[::-1]))
    assert_same(np.asarray(copy.to_device("cpu")), values.T[::-1])


def test_a_pickle_of_version_1_opens():
    stored = base64.b64decode(
        "gASVwAAAAAAAAACMEnR3aW5mb2xkLl9waWNrbGluZ5SMB3Jlc3RvcmWUk5QoSwGMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmU"
        "jAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChLAUsBSwOGlGgGjAVkdHlwZZSTlIwC"
        "aTKUiYiHlFKUKEsDjAE8lE5OTkr/////Sv////9LAHSUYolDBgEAAgADAJR0lGKMA2NwdZSJdJRSlC4="
    )
    assert_same(np.asarray(pickle.loads(stored)), np.array([[1, 2, 3]], "int16"))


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
        zeros = lambda n: xp.zeros(n, device="cuda")
    """,
    "cupy": """
        import cupy as xp
        streams = [xp.cuda.Stream.null, xp.cuda.Stream(non_blocking=True)]
        address, current, by_interface = lambda x: x.data.ptr, xp.cuda.get_current_stream, xp.asarray
        zeros = lambda n: xp.zeros(n, "float32")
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
