"""Times `device="auto"` beside both devices, and streaming under a memory limit. It needs a GPU."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import replace
from typing import Any

import _libraries as libraries
import _workloads as work
from _timing import measure, uniform


def costly(xp: Any) -> work.Function:
    def iterate(x: Any) -> Any:
        for _ in range(16):
            x = xp.exp(xp.sin(x))
        return x

    return iterate


def time_auto() -> None:
    named = [replace(libraries.twinfold(device), name=device) for device in ("cpu", "cuda")]
    for workload in work.scaled_square, costly:
        for power in 3, 10, 14, 16, 18, 20, 22, 25, 28:
            contenders = [libraries.twinfold("auto"), *named]
            print(
                measure(
                    f"auto: {workload.__name__}, 2^{power}", workload, [uniform(2**power)], contenders
                ).line()
            )


def time_limited(label: str) -> None:
    cases: dict[work.Workload, list[Any]] = {
        work.scaled_square: [2**28],
        work.normal_product: [(2**16, 4096), 4096],
    }
    for workload, shapes in cases.items():
        inputs = [uniform(shape) for shape in shapes]
        print(
            measure(
                f"{label}: {workload.__name__}, 1 GiB", workload, inputs, [libraries.twinfold("cuda")]
            ).line()
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        time_limited(sys.argv[1])
    elif "cuda" not in libraries.devices():
        print("Skipped: there is no GPU")
    else:
        time_auto()
        time_limited("no limit")
        limit = {"TWINFOLD_GPU_MEMORY_LIMIT": str(2**30 // 10)}
        subprocess.run([sys.executable, __file__, "a tenth fits"], env=os.environ | limit, check=True)
