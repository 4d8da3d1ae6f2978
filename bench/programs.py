"""Times whole NumPy programs, NumPy arrays in and out, beside NumPy and the peers that can trace them."""

from __future__ import annotations

import argparse
import statistics
from dataclasses import replace

import numpy as np

import _libraries as libraries
from _programs import PROGRAMS, arguments_for
from _timing import measure
from _workloads import as_workload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--power", type=int, default=24, help="the inputs have about 2 to this power elements"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], help="by default, each that is present")
    options = parser.parse_args()
    for device in [options.device] if options.device else libraries.devices():
        peers = [peer for peer in libraries.peers(device) if peer.name in ("NumPy", "JAX", "CuPy")]
        contenders = [replace(libraries.twinfold(device), xp=np), *(peer.host_to_host() for peer in peers)]
        ratios = []
        for program in PROGRAMS:
            result = measure(
                f"{device}: {program.__name__}",
                as_workload(program),
                arguments_for(program, 2**options.power),
                contenders,
            )
            ratios.append(result.ratio)
            print(result.line(), flush=True)
        print(f"{device}: geometric mean {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
