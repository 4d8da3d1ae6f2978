"""Times the first call of Black-Scholes, caches empty and the device started, each in a new process."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time

import _libraries as libraries
import _workloads as work
import twinfold as tw
from _timing import Result, agrees, uniform


def first_call(name: str, device: str) -> float:
    if name == "Twinfold":
        library = libraries.twinfold(device, resident=device != "cpu")
        # This starts the device, as finding it does for JAX.
        tw.empty(1, device=device)
    else:
        (library,) = libraries.jax_on(device)
    given = [uniform(2**20, seed=seed) for seed in range(3)]
    inputs = [library.put(x) for x in given]
    library.wait(inputs)
    start = time.perf_counter()
    library.wait(prices := library.compile(work.black_scholes(library.xp))(*inputs))
    seconds = time.perf_counter() - start
    if not agrees(library.get(prices), work.black_scholes(libraries.numpy()[0].xp)(*given)):
        raise RuntimeError(f"NumPy disagrees with {name}")
    return seconds


def in_new_process(name: str, device: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"TWINFOLD_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        return float(subprocess.check_output([sys.executable, __file__, name, device], env=environment))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(first_call(*sys.argv[1:]))
    else:
        for device in libraries.devices():
            times = {
                name: statistics.median(in_new_process(name, device) for _ in range(3))
                for name in ("Twinfold", "JAX")
            }
            print(Result(f"{device}: Black-Scholes, first call", times).line())
