"""Times calls on arrays so small that only the cost of the call counts, through each Python interface."""

from __future__ import annotations

import argparse
import functools
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import twinfold as tw
from _timing import agrees, readable, uniform

CALLS = [
    "a * b",
    "xp.sum(a)",
    "xp.argmax(a)",
    "xp.sort(a)",
    "xp.searchsorted(ordered, a)",
    "xp.unique_values(indices)",
    "xp.concat([a, b])",
    "xp.roll(a, 1)",
    "a[mask]",
    "a[indices]",
    "a.__setitem__(indices, b) or a",
]


def operands(size: int) -> dict[str, Any]:
    a, b = uniform(size), uniform(size, seed=1)
    indices = np.random.default_rng(0).integers(0, size, size)
    return {"a": a, "b": b, "ordered": np.sort(b), "mask": a > b, "indices": indices}


def time_call(expression: str, size: int) -> str:
    names = [name for name in operands(size) if name in compile(expression, "", "eval").co_names]
    plain, ours = (eval(f"lambda {', '.join(names)}: {expression}", {"xp": xp}) for xp in (np, tw))
    fused = tw.fuse(ours)
    theirs, given, submitted = ([operands(size)[name] for name in names] for _ in range(3))
    owned = [tw.asarray(x, copy=True) for x in given]
    calls: dict[str, Callable[[], Any]] = {
        "NumPy": functools.partial(plain, *theirs),
        "fuse": functools.partial(fused, *given),
        "own arrays": functools.partial(fused, *owned),
        "submit": lambda: fused.submit(*submitted).result(),
    }
    expected = calls["NumPy"]()
    if "unique" in expression:
        expected = np.sort(expected)
    if not all(agrees(call(), expected) for call in list(calls.values())[1:]):
        raise RuntimeError(f"{expression}: NumPy disagrees with Twinfold")
    batches = [{name: timeit.timeit(call, number=1000) for name, call in calls.items()} for _ in range(15)]
    times = (f"{name} {readable(min(batch[name] for batch in batches) / 1000):>9}" for name in calls)
    return f"{expression:30} {'   '.join(times)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=40)
    size = parser.parse_args().size
    for expression in CALLS:
        print(time_call(expression, size))


if __name__ == "__main__":
    main()
