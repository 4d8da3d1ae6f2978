"""Measures memory over a million evaluations, and time as graphs and arrays grow tenfold."""

from __future__ import annotations

import resource
import time

import numpy as np

import twinfold as tw


def peak_mebibytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def seconds_for(operations: int, length: int) -> float:
    start = time.perf_counter()
    x = tw.zeros(length, tw.float32, device="cpu")
    for i in range(operations):
        x = x * 0.5 + i
    tw.eval(x)
    return time.perf_counter() - start


def main() -> None:
    values, step = np.ones((60, 3000), np.float32), tw.fuse(lambda x, k: (x * k).sum(axis=1))
    for i in range(1, 1_000_001):
        step(values[: 1 + i % 7, : 1 + i % 2999], i / 7)
        if i % 250_000 == 0:
            print(f"{i} evaluations: peak {peak_mebibytes()} MiB, {tw.stats()['compiles']} compilations")
    for operations, length in (10**4, 100), (10**5, 100), (10**6, 100), (10, 10**7), (10, 10**8):
        seconds = min(seconds_for(operations, length) for _ in range(2))
        print(f"{operations} steps on {length} elements: {seconds * 1e3:.0f} ms, peak {peak_mebibytes()} MiB")


if __name__ == "__main__":
    main()
