"""Times the headline workloads beside every peer that is installed, on the CPU and on the first GPU."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import _libraries as libraries
import _workloads as work
import twinfold as tw
from _timing import Result, measure, readable, uniform


@dataclass(frozen=True)
class Row:
    name: str
    workload: work.Workload
    inputs: Callable[[], list[Any]]
    #: The least ratio to the fastest peer that is aimed for.
    target: float
    #: "cpu", "resident" on the GPU, or "through" it from host to host.
    place: str
    #: The seconds that a call may take beyond that.
    allowance: float = 0

    @property
    def device(self) -> str:
        return "cpu" if self.place == "cpu" else "cuda"

    def verdict(self, result: Result) -> str:
        if math.isnan(result.ratio):
            return "no peer"
        is_missed = result.ours > result.best_peer[0] / self.target + self.allowance
        allowance = f" + {readable(self.allowance)}" if self.allowance else ""
        return f"{'MISSED' if is_missed else 'target'} {self.target}x{allowance}"


def vectors(count: int, length: int) -> Callable[[], list[Any]]:
    return lambda: [uniform(length, seed=seed) for seed in range(count)]


def signed(*shapes: int | tuple[int, ...]) -> Callable[[], list[Any]]:
    return lambda: [uniform(shape, -0.5, 0.5, seed) for seed, shape in enumerate(shapes)]


def rows() -> Iterator[Row]:
    def maps(place: str, n: int, size: str, *targets: float) -> Iterator[Row]:
        workloads = [
            ("multiply", work.multiply, 2),
            ("scaled square", work.scaled_square, 1),
            ("Black-Scholes", work.black_scholes, 3),
            ("distance", work.distance, 2),
        ]
        for (name, workload, count), target in zip(workloads, targets, strict=True):
            yield Row(f"{name}, {size}", workload, vectors(count, n), target, place)

    def matrices(
        place: str, name: str, workload: work.Workload, target: float, *shapes: tuple[int, int]
    ) -> Iterator[Row]:
        for n, m in shapes:
            others: dict[work.Workload, list[Any]] = {
                work.normal_product: [m],
                work.logistic_gradient: [m, n],
                work.transpose_add: [(m, n)],
                work.matrix_product: [(m, n)],
            }
            yield Row(
                f"{name}, {n} x {m}", workload, signed((n, m), *others.get(workload, [])), target, place
            )

    def arrangements(place: str, power: int) -> Iterator[Row]:
        n = 2**power

        def indexed() -> list[Any]:
            return [uniform(n), np.random.default_rng(1).integers(0, n, n)]

        for name, workload, inputs, target in [
            ("gather", work.gather, indexed, 0.8),
            ("scatter of a number", work.scatter, indexed, 0.8),
            (
                "scatter of values",
                work.permutation,
                lambda: [uniform(n), np.random.default_rng(1).permutation(n)],
                0.8,
            ),
            ("mask", work.by_mask, vectors(1, n), 0.8),
            ("concat", work.concatenation, vectors(2, n), 0.8),
            ("rolled difference", work.rolled_difference, vectors(1, n), 0.8),
            ("searchsorted", work.search, lambda: [np.sort(uniform(10_000)), uniform(n)], 0.8),
            ("sort", work.sort, vectors(1, n), 0.3),
            ("argsort", work.argsort, vectors(1, n), 0.3),
        ]:
            yield Row(f"{name}, 2^{power}", workload, inputs, target, place)

    awkward = (100_003, 1001)
    yield from maps("cpu", 2**25, "2^25", 1.5, 3, 2.5, 0.95)
    yield Row("multiply, 1000", work.multiply, vectors(2, 1000), 1, "cpu", allowance=1e-6)
    yield Row("Black-Scholes, 1000", work.black_scholes, vectors(3, 1000), 3, "cpu")
    yield from matrices("cpu", "transpose-add", work.transpose_add, 2, (4096, 4096), (4099, 4001))
    yield from matrices("cpu", "normal product", work.normal_product, 1.6, (8192, 8192), awkward)
    yield from matrices("cpu", "logistic gradient", work.logistic_gradient, 1.6, (2**18, 256), awkward)
    yield from matrices("cpu", "softmax", work.softmax, 0.95, (8192, 4096), awkward)
    yield from matrices("cpu", "column sums", work.column_sums, 1, (2**23, 3), awkward)
    yield from matrices("cpu", "matrix product", work.matrix_product, 0.3, (2048, 2048), (1001, 777))
    yield Row("running sum, 2^25", work.running_sum, signed(2**25), 0.8, "cpu")
    yield from arrangements("cpu", 21)

    yield from maps("resident", 2**27, "2^27", 0.98, 0.98, 0.95, 1)
    yield Row("multiply, 1000", work.multiply, vectors(2, 1000), 1.7, "resident")
    yield Row("Black-Scholes, 1000", work.black_scholes, vectors(3, 1000), 1.2, "resident")
    yield from matrices("resident", "transpose-add", work.transpose_add, 0.95, (8192, 8192), awkward)
    yield from matrices(
        "resident",
        "normal product",
        work.normal_product,
        1.85,
        (2**20, 256),
        (2**18, 1024),
        (2**16, 4096),
        awkward,
    )
    yield from matrices("resident", "normal product", work.normal_product, 1.7, (2**15, 8192), (2**14, 2**14))
    yield from matrices("resident", "logistic gradient", work.logistic_gradient, 1.85, (2**20, 256), awkward)
    yield from matrices("resident", "softmax", work.softmax, 0.95, (32768, 4096), awkward)
    yield from matrices("resident", "column sums", work.column_sums, 1, (2**25, 3), awkward)
    yield from matrices("resident", "matrix product", work.matrix_product, 0.3, (4096, 4096), (1001, 777))
    yield Row("running sum, 2^27", work.running_sum, signed(2**27), 0.8, "resident")
    yield from arrangements("resident", 25)

    yield from maps("through", 2**27, "2^27", 8, 12, 8, 3)


def contenders(row: Row, wanted_peers: str) -> list[libraries.Library]:
    ours = [libraries.twinfold(row.device, resident=row.place == "resident")]
    if row.name.endswith(", 1000") and row.workload is work.black_scholes:
        ours.append(libraries.twinfold_by_numpy(ours[0]))
    peers = (
        [peer for peer in libraries.peers(row.device) if re.search(wanted_peers, peer.name)]
        if wanted_peers
        else []
    )
    return ours + [peer.host_to_host() if row.place == "through" else peer for peer in peers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a pattern for rows such as 'resident: softmax'")
    parser.add_argument("--peers", default=".", help="a pattern for the peers' names, or '' for none")
    options = parser.parse_args()
    for device in tw.devices():
        print(f"{device}: {device.description}")
    for row in rows():
        name = f"{row.place}: {row.name}"
        if re.search(options.rows, name) and row.device in libraries.devices():
            result = measure(name, row.workload, row.inputs(), contenders(row, options.peers))
            print(result.line(row.verdict(result)), flush=True)


if __name__ == "__main__":
    main()
