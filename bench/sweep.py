"""Times operations, dtypes, layouts, sizes and interfaces that a seed draws, and lists the worst first."""

from __future__ import annotations

import argparse
import math
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import _libraries as libraries
import twinfold as tw
from _timing import Result, measure

#: Each is over `a` and `b`, which have one shape.
FAMILIES = [
    "a + b",
    "a * b - a",
    "a // (b + 1)",
    "a > b",
    "xp.where(a > b, a, b)",
    "xp.maximum(a, b)",
    "xp.sqrt(a)",
    "xp.exp(-(a * 0.01))",
    "xp.sin(a * 0.1)",
    "a.astype('float32') + 1",
    "xp.sum(a * b)",
    "xp.sum(a, axis=0)",
    "xp.sum(a, axis=-1)",
    "xp.max(a, axis=0)",
    "xp.argmax(a, axis=-1)",
    "xp.any(a > b)",
    "xp.var(a, axis=-1)",
    "xp.cumsum(a, 0)",
    "a - xp.mean(a, axis=0)",
    "xp.roll(a, 1, -1) + b",
    "xp.concatenate([a, b], -1)",
    "a[a > b]",
]
DTYPES = ["uint8", "int16", "int32", "int64", "float32", "float32", "float64"]

#: The shape of each operand's memory for about n elements, and the view of it that is used.
LAYOUTS: dict[str, tuple[Callable[[int, int], tuple[int, ...]], str, str]] = {
    "dense": (lambda n, _: (n,), "a", "b"),
    "matrix": (lambda n, side: (n // side, side), "a", "b"),
    "strided": (lambda n, _: (2 * n,), "a[::2]", "b[::-2]"),
    "misaligned": (lambda n, _: (n + 1,), "a[1:]", "b[:-1]"),
    "broadcast": (lambda n, side: (n // side, side), "a", "xp.broadcast_to(b[0], a.shape)"),
    "transposed": (lambda n, _: (math.isqrt(n),) * 2, "a", "b.T"),
    "N x 3": (lambda n, _: (n // 3, 3), "a", "b"),
    "high rank": (lambda n, _: (max(n // 420, 1), 3, 4, 5, 7), "a[..., 1:]", "b[..., :-1]"),
}
INTERFACES = {"cpu": ["fuse", "operators", "submit"], "cuda": ["fuse", "operators"]}


def _submitting(function: Callable[..., Any]) -> Callable[..., Any]:
    fused = tw.Fused(function)
    return lambda *arrays: fused.submit(*arrays).result()


def through(interface: str, device: str) -> libraries.Library:
    if interface == "submit":
        return replace(libraries.twinfold(device), compile=_submitting)
    ours = libraries.twinfold(device, resident=device != "cpu" or interface == "operators")

    if interface == "fuse":
        return ours
    # This starts what has been recorded, without waiting for a GPU.
    start = tw.fuse(lambda x: x)
    return replace(ours, compile=lambda f: lambda *xs: start(f(*xs)))


def one_case(draw: random.Random, device: str, most_power: int) -> Result:
    family, dtype, layout, interface = (
        draw.choice(list(each)) for each in (FAMILIES, DTYPES, LAYOUTS, INTERFACES[device])
    )
    n = int(2 ** draw.uniform(3.4, most_power))
    shape_for, first, second = LAYOUTS[layout]
    shape = shape_for(n, int(n ** draw.uniform(0.2, 0.8)) + 1)
    rng = np.random.default_rng(draw.getrandbits(32))
    inputs = [rng.integers(1, 100, shape, "uint8").astype(dtype) for _ in "ab"]
    source = f"lambda a, b: (lambda a, b: {family})({first}, {second})"
    peers = [peer for peer in libraries.peers(device) if peer.name in ("NumPy", "JAX", "CuPy")]
    name = f"{device} {interface}: {family}, {dtype}, {layout} {shape}"
    return measure(name, lambda xp: eval(source, {"xp": xp}), inputs, [through(interface, device), *peers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--most-power", type=int, default=26, help="sizes go up to 2 to this power")
    parser.add_argument(
        "--device", default="cpu" if tw.best_device().is_cpu else "cuda", choices=list(INTERFACES)
    )
    options = parser.parse_args()
    draw = random.Random(options.seed)
    results = [one_case(draw, options.device, options.most_power) for _ in range(options.cases)]
    cliffs = [result for result in results if result.ratio < 0.8 and result.ours > result.best_peer[0] + 1e-6]
    for result in sorted(results, key=lambda result: result.ratio):
        print(result.line("CLIFF" if result in cliffs else ""))
    print(f"Seed {options.seed}: {len(cliffs)} of {len(results)} cases are below 0.8x and over 1 µs behind.")


if __name__ == "__main__":
    main()
