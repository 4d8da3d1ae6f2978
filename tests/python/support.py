"""What the tests share: devices, data that is the same everywhere, and exact comparison."""

import contextlib
import ctypes
import functools
import math
import mmap
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import twinfold as tw

ROOT = Path(__file__).parents[2]
BUILD = Path(tw._core.__file__).parents[2]

DEVICE_KINDS = ("cpu", "simulated", "gpu")
FLOATS = ("float16", "float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
DTYPES = ("bool", *INTEGERS, *FLOATS)


@functools.cache
def _simulated_gpu():
    simulator = ctypes.CDLL(str(BUILD / "tests" / "libtwinfold_simulator.so"))
    return tw.Device(f"cuda:{simulator.twinfold_add_simulated_gpu()}")


def find_device(kind):
    """The device of one of the DEVICE_KINDS, or None if this machine has no real GPU."""
    if kind == "cpu":
        return tw.Device("cpu")
    if kind == "simulated":
        return _simulated_gpu()
    return None if _simulated_gpu().gpu_index == 0 else tw.Device("cuda:0")


def is_simulated(device):
    return not device.is_cpu and device == _simulated_gpu()


def _random_bits(seed, count):
    """SplitMix64, since NumPy's own streams may change between versions."""
    bits = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        magnitudes = [
            0,
            limits.smallest_subnormal,
            limits.tiny,
            0.5,
            1,
            1.5,
            2,
            2.5,
            3,
            300,
            limits.max,
            np.inf,
        ]
        magnitudes = np.array(magnitudes, dtype)
        return np.concatenate([magnitudes, -magnitudes, np.array([np.nan], dtype)])
    limits = np.iinfo(dtype)
    values = {0, 1, 2, 3, 7, -1, -2, -7, limits.bits - 1, limits.bits, limits.max - 1, limits.max}
    return np.array(sorted(v for v in {*values, limits.min, limits.min + 1} if v >= limits.min), dtype)


def data(seed, shape, dtype="float32", special=False):
    """Floats in [-4, 4), or integers of all sizes. With `special`, one in eight is a special value."""
    dtype = np.dtype(dtype)
    shape = (shape,) if isinstance(shape, int) else shape
    bits = _random_bits(seed, math.prod(shape))
    if dtype.kind == "f":
        values = ((bits >> 11) * 2.0**-50 - 4).astype(dtype)
    elif dtype.kind == "b":
        values = bits >> 63 != 0
    else:
        values = bits.astype(dtype) >> (bits >> 58).astype(dtype) % (8 * dtype.itemsize)
    if special:
        choices = special_values(dtype)
        values = np.where((bits >> 3) % 8 == 0, choices[(bits >> 6) % len(choices)], values)
    return values.reshape(shape)


def unaligned(x):
    """A copy that starts at an odd address."""
    result = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    result[...] = x
    return result


def swapped(x):
    """A copy in the other byte order."""
    return x.astype(x.dtype.newbyteorder())


def put(x, device, dtype=None):
    """An array of Twinfold's own."""
    return tw.asarray(x, dtype, device=device, copy=True)


def host(x):
    """A NumPy copy, which leaves no export behind."""
    copy = np.asarray(tw.asarray(x, device="cpu", copy=True)) if isinstance(x, tw.Array) else np.array(x)
    return copy.astype(copy.dtype.newbyteorder("="))


def bits_of(x):
    x = host(x)
    return x.view(f"u{x.itemsize}")


def difference(actual, expected):
    """How two arrays differ in shape, dtype or bits, or None. Any two NaNs match, since NumPy's vary."""
    actual, expected = host(actual), host(expected)
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return f"got {actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
    wrong = (bits_of(actual) != bits_of(expected)) & ~(np.isnan(actual) & np.isnan(expected))
    if not wrong.any():
        return None
    first = tuple(map(int, np.argwhere(wrong)[0]))
    return f"{wrong.sum()} of {wrong.size} differ; at {first}, {actual[first]!r} != {expected[first]!r}"


def guarded(x):
    """A copy of a dense array that starts or ends at a page which cannot be touched."""
    if x.size == 0 or not x.flags.aligned:
        return x
    page = mmap.PAGESIZE
    length = -(-x.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, length + 2 * page), "uint8")
    for start in 0, page + length:
        assert (
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + start), ctypes.c_size_t(page), 0)
            == 0
        )
    copy = np.ndarray(
        x.shape, x.dtype, memory, page if x.size % 3 == 0 else page + length - x.nbytes, x.strides
    )
    copy[...] = x
    return copy


def assert_same(actual, expected, context=""):
    problem = difference(actual, expected)
    assert problem is None, f"{context}: {problem}"


@contextlib.contextmanager
def counting():
    """A dict that, after the block, holds the change in each of `tw.stats()`."""
    before, change = tw.stats(), {}
    yield change
    change.update({name: value - before[name] for name, value in tw.stats().items()})


def start_python(source, **environment):
    """Another interpreter, which can import Twinfold and these modules."""
    path = os.pathsep.join([str(Path(tw.__file__).parents[1]), str(Path(__file__).parent)])
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(source)],
        env={**os.environ, "PYTHONPATH": path, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    """What a process prints. It must end with status 0 and nothing on stderr."""
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, ""), errors
    return output.strip()


def run_python(source, **environment):
    return output_of(start_python(source, **environment))
