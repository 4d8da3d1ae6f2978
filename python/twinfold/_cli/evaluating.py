"""`twinfold eval`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

import twinfold as tw

from . import files
from .expression import Expression

#: Elements between two updates of the progress bar, at which an interrupt is noticed too.
BLOCK = 1 << 24


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    """Indices that cover an array in C order."""
    row = math.prod(shape[1:])
    if math.prod(shape) <= BLOCK:
        yield (...,)
    elif row > BLOCK:
        yield from ((i, *rest) for i in range(shape[0]) for rest in _blocks(shape[1:]))
    else:
        yield from ((slice(i, i + BLOCK // row),) for i in range(0, shape[0], BLOCK // row))


def _write(expression: Expression, arrays: dict[str, Any], device: str, path: str) -> None:
    @tw.fuse(device=device)
    def describe(arrays: dict[str, Any]) -> Any:
        result = expression(arrays)
        return result.shape, result.dtype.newbyteorder("="), result.flags.fnc

    @tw.fuse(device=device)
    def compute(out: Any, arrays: dict[str, Any]) -> None:
        out[...] = expression(arrays)

    shape, dtype, is_fortran = describe(arrays)
    with files.replacing(path) as file:
        out = files.new_array(file, shape, dtype, is_fortran)
        steps = [(out, arrays)]
        if expression.is_elementwise and out.size > BLOCK:
            out, *spread = (
                x.T if is_fortran else x for x in (out, *(np.broadcast_to(x, shape) for x in arrays.values()))
            )
            steps = [
                (out[block], {name: x[block] for name, x in zip(arrays, spread, strict=True)})
                for block in _blocks(out.shape)
            ]
        console = Console(stderr=True)
        for step in track(
            steps, "Evaluating", console=console, transient=True, disable=not console.is_terminal
        ):
            compute(*step)


def run(options: argparse.Namespace) -> int:
    if (options.output or "").lower().endswith(".npz"):
        raise ValueError(f"{options.output}: the output is one array, so name it .npy")
    sources = files.named_files(options.inputs)
    expression = Expression(options.expression, sources, allows_others=False)
    arrays = {name: files.read(name, sources[name]) for name in expression.names}
    fuse = tw.fuse(device=options.device)
    if options.explain:
        print(fuse(lambda arrays: tw.explain(expression(arrays)))(arrays), end="")
    if options.output is not None:
        _write(expression, arrays, options.device, options.output)
    elif not options.explain:
        print(fuse(expression)(arrays))
    return 0
