"""`twinfold compare`."""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

import twinfold as tw

from . import files
from .expression import Expression

Results = dict[int, tw.Comparison]


def _sizes(text: str) -> list[int]:
    try:
        sizes = [round(float(word)) for word in text.split(".." if ".." in text else ",")]
        if ".." in text:
            first, last = sizes
            sizes = [first * 10**i for i in range(20) if first * 10**i < last] + [last] * (first <= last)
        if min(sizes) >= 1 and max(sizes) < 2**48:
            return sorted(set(sizes))
    except (OverflowError, ValueError):
        pass
    raise ValueError(f"--sizes takes a range such as 1e3..1e8 or a list such as 100,5000, not {text!r}")


def _series(results: Results) -> dict[str, list[float]]:
    """The seconds at each size, for each way of running."""
    series: dict[str, list[float]] = {}
    for comparison in results.values():
        cpu, *gpus = comparison.devices
        times = {"NumPy": comparison.numpy_seconds, "cpu": cpu.seconds}
        for gpu in gpus:
            times |= {
                f"{gpu.device} with copies": gpu.seconds_with_copies,
                f"{gpu.device} resident": gpu.seconds,
            }
        for name, seconds in times.items():
            if seconds is not None:
                series.setdefault(name, []).append(seconds)
    return series


def _crossovers(results: Results) -> dict[str, int | None]:
    """For each use of a GPU, the size from which on it beats the CPU."""
    series, sizes = _series(results), list(results)
    return {
        name: next((size for i, size in enumerate(sizes) if all(np.less(times[i:], series["cpu"][i:]))), None)
        for name, times in series.items()
        if name.startswith("cuda")
    }


def _show(expression: Expression, results: Results) -> None:
    series = _series(results)
    table = Table(title=Text(expression.text[:200]), box=None)
    for heading in "elements", *series, "results that differ", "most off NumPy":
        table.add_column(heading, justify="right", no_wrap=heading == "elements")
    for i, (size, comparison) in enumerate(results.items()):
        difference = comparison.largest_difference
        table.add_row(
            f"{size:,}",
            *(tw._core.format_seconds(times[i]) for times in series.values()),
            str(sum(report.differing for report in comparison.devices)),
            "-" if difference is None else f"{difference:.2g}",
        )
    Console().print(table)
    crossovers = _crossovers(results)
    for name, start in crossovers.items():
        print(
            f"{name} beats the CPU from {start:,} elements."
            if start
            else f"{name} does not beat the CPU at the largest size."
        )
    if not crossovers:
        print("There is no usable GPU; `twinfold info` says why.")


def _as_json(expression: Expression, results: Results) -> str:
    rows = [
        {
            "elements": size,
            "devices": [report._asdict() for report in comparison.devices],
            "numpy_seconds": comparison.numpy_seconds,
            "largest_difference": "inf"
            if comparison.largest_difference == math.inf
            else comparison.largest_difference,
        }
        for size, comparison in results.items()
    ]
    return json.dumps(
        {"expression": expression.text, "rows": rows, "gpu_wins_from": _crossovers(results)}, indent=2
    )


def _plot(expression: Expression, results: Results, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, times in _series(results).items():
        axes.loglog(list(results), times, marker="o", label=name)
    axes.set_title(expression.text[:80], parse_math=False)
    axes.set(xlabel="elements", ylabel="seconds for a call")
    axes.grid(alpha=0.3)
    axes.legend()
    with files.replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:])


def run(options: argparse.Namespace) -> int:
    sources = files.named_files(options.inputs)
    expression = Expression(options.expression, sources, allows_others=not sources)
    if not expression.names:
        raise ValueError("the expression names no array")
    if options.plot and Path(options.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot takes a .png, .svg or .pdf file, not {options.plot!r}")
    if options.plot and importlib.util.find_spec("matplotlib") is None:
        raise ValueError("--plot needs matplotlib; install twinfold[plot]")

    def measure(arrays: list[Any]) -> tw.Comparison:
        def through(module: Any) -> Any:
            return lambda *values: expression(dict(zip(expression.names, values, strict=True)), module)

        return tw.compare(through(tw), *arrays, reference=through(np))

    results: Results = {}
    if sources:
        arrays = [files.read(name, sources[name]) for name in expression.names]
        results[max(array.size for array in arrays)] = measure(arrays)
    else:
        rng, console = tw.random.default_rng(0), Console(stderr=True)
        for size in track(
            _sizes(options.sizes),
            "Timing",
            console=console,
            transient=True,
            auto_refresh=False,
            disable=not console.is_terminal,
        ):
            results[size] = measure(
                [rng.uniform(1, 5, size, dtype=options.dtype, device="cpu") for _ in expression.names]
            )

    if options.json:
        print(_as_json(expression, results))
    else:
        _show(expression, results)
    if options.plot:
        _plot(expression, results, options.plot)
    return int(not all(comparison.agrees for comparison in results.values()))
