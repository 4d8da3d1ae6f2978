"""Times operations, dtypes, layouts, sizes and interfaces that a seed draws, and lists the worst first."""

from __future__ import annotations

import argparse
import functools
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import _libraries as libraries
import twinfold as tw
from _timing import Result, agrees, measure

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
    "xp.astype(a, xp.float32) + 1",
    "xp.sum(a * b)",
    "xp.sum(a, axis=0)",
    "xp.sum(a, axis=-1)",
    "xp.max(a, axis=0)",
    "xp.max(a)",
    "xp.argmax(a, axis=-1)",
    "xp.any(a > b)",
    "xp.var(a, axis=-1)",
    "xp.cumsum(a, 0)",
    "a - xp.mean(a, axis=0)",
    "xp.roll(a, 1, -1) + b",
    "xp.roll(a, 1, 0) + b",
    "xp.concatenate([a, b], -1)",
    "a[a > b]",
    "xp.nonzero(a > 90)[0]",
    "a[xp.astype(b[(slice(None), *[0] * (a.ndim - 1))], xp.int64) % len(a)]",
    "xp.sort(a, -1)",
    "xp.vecdot(a, b)",
]
#: The least ratio that is not a cliff.
FLOORS = {"xp.sort(a, -1)": 0.3}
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
Powers = tuple[float, float]
INTERFACES = ["fuse", "fuse", "operators", "submit"]

#: For the command line, and as NumPy spells them.
EXPRESSIONS = ["a * b - a", "exp(-a / 50) * b", "where(a > b, a, b)", "sum(a * b, axis=0)", "max(a - b)"]


def _submitting(function: Callable[..., Any]) -> Callable[..., Any]:
    fused = tw.Fused(function)
    return lambda *arrays: fused.submit(*arrays).result()


def through(interface: str, device: str) -> libraries.Library:
    ours = libraries.twinfold(device, resident=device != "cpu" or interface == "operators")
    if interface == "submit":
        return replace(ours, compile=_submitting)
    if interface == "fuse":
        return ours
    # This starts what has been recorded, without waiting for a GPU.
    start = tw.fuse(lambda x: x)
    return replace(ours, compile=lambda f: lambda *xs: start(f(*xs)))


def operands(draw: random.Random, layout: str, dtype: str, powers: Powers) -> list[Any]:
    n = int(2 ** draw.uniform(*powers))
    shape = LAYOUTS[layout][0](n, int(n ** draw.uniform(0.2, 0.8)) + 1)
    rng = np.random.default_rng(draw.getrandbits(32))
    return [rng.integers(1, 100, shape, "uint8").astype(dtype) for _ in "ab"]


def in_python(draw: random.Random, device: str, powers: Powers, only: list[str]) -> tuple[Result, float]:
    family, dtype, layout, interface = (
        draw.choice([choice for choice in each if any(word in choice for word in only)] or list(each))
        for each in (FAMILIES, DTYPES, LAYOUTS, INTERFACES)
    )
    inputs = operands(draw, layout, dtype, powers)
    source = f"lambda a, b: (lambda a, b: {family})({', '.join(LAYOUTS[layout][1:])})"
    peers = [peer for peer in libraries.peers(device) if peer.name in ("NumPy", "JAX", "CuPy", "PyTorch")]
    if interface == "submit":
        # Its result is complete, so theirs must be.
        peers = [peer.waiting() for peer in peers]
    name = f"{interface}: {family}, {dtype}, {layout} {inputs[0].shape}"
    contenders = [through(interface, device), *peers]
    return measure(name, lambda xp: eval(source, {"xp": xp}), inputs, contenders), FLOORS.get(family, 0.8)


def on_command_line(draw: random.Random, powers: Powers) -> tuple[Result, float]:
    """From files to a file, beside a script that does the same with NumPy."""
    expression, dtype = draw.choice(EXPRESSIONS), draw.choice(["int32", "float32", "float64"])
    a, b = operands(draw, "matrix", dtype, powers)
    script = f"from numpy import *; a, b = load('a.npy'), load('b.npy'); save('theirs.npy', {expression})"
    ours = ["-m", "twinfold", "eval", expression, "a=a.npy", "b=b.npy", "-o", "ours.npy", "--device", "auto"]
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "a.npy"), a)
        np.save(Path(folder, "b.npy"), b)
        seconds = {
            name: statistics.median(
                timeit.repeat(
                    functools.partial(subprocess.run, [sys.executable, *arguments], cwd=folder, check=True),
                    number=1,
                    repeat=3,
                )
            )
            for name, arguments in {"Twinfold": ours, "NumPy": ["-c", script]}.items()
        }
        if not agrees(np.load(Path(folder, "ours.npy")), np.load(Path(folder, "theirs.npy"))):
            raise RuntimeError(f"{expression}: NumPy disagrees with Twinfold")
    return Result(f"command line: {expression}, {dtype} {a.shape}", seconds), 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--least-power", type=float, default=3.4, help="sizes start at 2 to this power")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no case after this")
    parser.add_argument("--most-power", type=int, default=26, help="sizes go up to 2 to this power")
    parser.add_argument("--device", default=libraries.devices()[-1], choices=["cpu", "cuda"])
    parser.add_argument(
        "--only", nargs="+", default=[], help="words that narrow the families, dtypes, layouts or interfaces"
    )
    options = parser.parse_args()
    draw, powers = random.Random(options.seed), (options.least_power, options.most_power)
    cases: list[tuple[Result, float]] = []
    deadline = time.monotonic() + options.seconds
    while len(cases) < options.cases and time.monotonic() < deadline:
        if len(cases) % 20 == 19 and not options.only:
            cases.append(on_command_line(draw, powers))
        else:
            cases.append(in_python(draw, options.device, powers, options.only))
    cliffs = [
        result for result, floor in cases if result.ratio < floor and result.ours > result.best_peer[0] + 1e-6
    ]
    for result, _ in sorted(cases, key=lambda case: case[0].ratio):
        print(result.line("CLIFF" if result in cliffs else ""))
    print(f"Seed {options.seed} on {options.device}: {len(cliffs)} of {len(cases)} cases are cliffs.")


if __name__ == "__main__":
    main()
