"""Timing one workload in several libraries, by turns, after checking that they agree."""

from __future__ import annotations

import functools
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from _libraries import Library
from _workloads import Workload, expert_versions

ROUNDS = 7
BATCH_SECONDS = 0.02
REST_SECONDS = 0.01


@dataclass(frozen=True)
class Result:
    """The seconds that a call takes in each library. Twinfold's come first."""

    name: str
    seconds: dict[str, float]

    @property
    def ours(self) -> float:
        return next(iter(self.seconds.values()))

    @property
    def best_peer(self) -> tuple[float, str]:
        others = [(time, name) for name, time in self.seconds.items() if not name.startswith("Twinfold")]
        return min(others, default=(math.nan, "none"))

    @property
    def ratio(self) -> float:
        return self.best_peer[0] / self.ours

    def line(self, note: str = "") -> str:
        others = sorted(list(self.seconds.items())[1:], key=lambda entry: entry[1])
        listed = ", ".join(f"{name} {readable(seconds)}" for name, seconds in others)
        return f"{self.name:46} {readable(self.ours):>9} {self.ratio:6.2f}x {note:14} {listed}"


def readable(seconds: float) -> str:
    scale, unit = (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{seconds * scale:#.3g}".rstrip(".") + f" {unit}" if seconds < 0.9995 else f"{seconds:.2f} s"


def uniform(shape: int | tuple[int, ...], low: float = 1, high: float = 5, seed: int = 0) -> Any:
    values = np.random.default_rng(seed).random(shape, np.float32)
    values *= high - low
    values += low
    return values


def _rest() -> None:
    """Waits for the last library's threads to stop spinning. OpenBLAS's go on for a tenth of a second."""
    for _ in range(50):
        start = time.process_time()
        time.sleep(REST_SECONDS)
        if time.process_time() - start < REST_SECONDS / 10:
            return


def _batch(call: Callable[[], Any], wait: Callable[[Any], Any], calls: int) -> float:
    wait(call())
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    wait(call())
    return (time.perf_counter() - start) / calls


def agrees(actual: Any, expected: Any) -> bool:
    """Loosely, since the peers add in other orders, some of them one element at a time."""
    if np.size(actual) != np.size(expected):
        return False
    actual, expected = (np.ravel(x)[:: max(np.size(x) // 9973, 1)].astype(float) for x in (actual, expected))
    return bool(np.linalg.norm(actual - expected) <= 0.02 * np.linalg.norm(expected))


def _checked_calls(
    name: str, workload: Workload, inputs: Sequence[Any], libraries: Sequence[Library]
) -> Iterator[tuple[Library, Callable[[], Any]]]:
    """Leaves out a peer that cannot run the workload or gets it wrong, but one of them must agree."""
    placed: dict[Any, list[Any]] = {}
    expected = None
    verdicts = []
    for library in libraries:
        function = expert_versions(library.name, inputs[0].size > 10**5).get(workload)
        if function is None and library.xp is None:
            continue
        try:
            if library.put not in placed:
                placed[library.put] = [library.put(x) for x in inputs]
            call = functools.partial(library.compile(function or workload(library.xp)), *placed[library.put])
            result = library.get(call())
        except Exception as error:
            if library.name.startswith("Twinfold"):
                raise
            print(f"{name}: {library.name} raises {type(error).__name__}, and is not timed")
            continue
        if expected is None:
            expected = result
        else:
            verdicts.append(agrees(result, expected))
            if not verdicts[-1]:
                print(f"{name}: {library.name} disagrees with Twinfold, and is not timed")
                continue
        yield library, call
    if verdicts and not any(verdicts):
        raise RuntimeError(f"{name}: no peer agrees with Twinfold")


def measure(name: str, workload: Workload, inputs: Sequence[Any], libraries: Sequence[Library]) -> Result:
    """The first library is Twinfold."""
    batches = {
        library.name: functools.partial(_batch, call, library.wait)
        for library, call in _checked_calls(name, workload, inputs, libraries)
    }
    times: dict[str, list[float]] = {library: [] for library in batches}
    # The first calls may be slow, so each batch is sized by the one before it.
    latest = {label: batch(2) for label, batch in batches.items()}
    for turn in range(ROUNDS):
        peers = [
            min(values) for library, values in times.items() if values and not library.startswith("Twinfold")
        ]
        for label, batch in batches.items():
            # A peer that is far behind another needs no more precision.
            if turn < 2 or label.startswith("Twinfold") or min(times[label]) < 1.5 * min(peers):
                _rest()
                latest[label] = batch(math.ceil(BATCH_SECONDS / latest[label]))
                times[label].append(latest[label])
    return Result(name, {library: statistics.median(values) for library, values in times.items()})
