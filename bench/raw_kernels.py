"""Times a raw kernel: on the CPU beside an OpenMP loop, and its launch on a GPU beside CuPy's."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from dataclasses import replace
from typing import Any

import numpy as np

import _libraries as libraries
import twinfold as tw
from _libraries import Library
from _timing import measure, uniform
from _workloads import Function

KERNEL = """extern "C" __global__ void multiply(float* out, const float* a, const float* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] * b[i];
}"""
LOOP = """extern "C" void multiply(float* out, const float* a, const float* b, int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) out[i] = a[i] * b[i];
}"""

kernel = tw.RawModule(KERNEL).get_function("multiply")


def ours(out: Any, a: Any, b: Any) -> Any:
    kernel(out, a, b, a.size, grid=-(-a.size // 256), block=256)
    return out


def compare(name: str, n: int, *entries: tuple[Library, Function]) -> None:
    """Each library places the arrays, and must leave none in common with the other."""
    contenders = [replace(library, xp=function, compile=lambda f: f) for library, function in entries]
    inputs = [uniform(n, seed=seed) for seed in range(3)]
    print(measure(name, lambda function: function, inputs, contenders).line())


def on_cpu() -> None:
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", "-xc++", "-"]
        subprocess.run(["c++", *flags, "-o", file.name], input=LOOP, text=True, check=True)
        loop = ctypes.CDLL(file.name).multiply

    def theirs(out: Any, a: Any, b: Any) -> Any:
        loop(out.ctypes, a.ctypes, b.ctypes, a.size)
        return out

    entries = (Library("Twinfold", None, put=np.copy), ours), (Library("OpenMP", None), theirs)
    for power in 18, 25:
        compare(f"cpu: raw multiply, 2^{power}", 2**power, *entries)


def on_gpu() -> None:
    import cupy

    raw = cupy.RawKernel(KERNEL, "multiply")

    def theirs(out: Any, a: Any, b: Any) -> Any:
        raw((-(-a.size // 256),), (256,), (out, a, b, np.int32(a.size)))
        return out

    entries = (libraries.twinfold("cuda", resident=True), ours), (libraries.cupy_on_gpu()[0], theirs)
    compare("resident: raw multiply, 1000", 1000, *entries)


if __name__ == "__main__":
    on_cpu()
    if "cuda" in libraries.devices():
        on_gpu()
