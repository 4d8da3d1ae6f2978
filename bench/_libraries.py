"""Twinfold and its peers behind one interface, each used as its own experts would use it."""

from __future__ import annotations

import functools
import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

import twinfold as tw
from _workloads import Function

# JAX would otherwise take most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Library:
    name: str
    #: NumPy's functions, and `erf`. None for a library that runs only code written for it.
    xp: Any
    compile: Callable[[Function], Function] = _same
    put: Function = _same
    get: Function = np.asarray
    #: Returns once a result, and all the work before it, is complete.
    wait: Function = _same

    def waiting(self) -> Library:
        """The same library, with each call waiting for its result."""

        def compile_with_wait(function: Function) -> Function:
            compiled = self.compile(function)

            def call(*arrays: Any) -> Any:
                self.wait(result := compiled(*arrays))
                return result

            return call

        return replace(self, compile=compile_with_wait)

    def host_to_host(self) -> Library:
        """The same library, with the copies in and out inside each call."""

        def compile_with_copies(function: Function) -> Function:
            compiled = self.compile(function)
            return lambda *arrays: self.get(compiled(*map(self.put, arrays)))

        return Library(self.name, self.xp, compile_with_copies)


def _with(module: Any, **extra: Any) -> Any:
    names = [name for name in dir(np) if not name.startswith("_") and name in dir(module)]
    return SimpleNamespace(**{**{name: getattr(module, name) for name in names}, **extra})


def devices() -> list[str]:
    """Those that are present, the best last."""
    return ["cpu"] if tw.best_device().is_cpu else ["cpu", "cuda"]


def twinfold(device: str, *, resident: bool = False) -> Library:
    """`fuse`, on NumPy arrays unless `resident`."""
    if not resident:
        return Library("Twinfold", tw, tw.fuse if device == "cpu" else tw.fuse(device=device))
    return Library(
        "Twinfold",
        tw,
        tw.fuse,
        functools.partial(tw.asarray, device=device, copy=True),
        lambda x: np.asarray(x.to_device("cpu")),
        tw.eval,
    )


def twinfold_by_numpy(library: Library) -> Library:
    """With `np.*` calls in place of `tw.*`."""
    return replace(library, name="Twinfold, np.*", xp=numpy()[0].xp)


def numpy() -> list[Library]:
    import scipy.special

    return [Library("NumPy", _with(np, erf=scipy.special.erf))]


def jax_on(device: str) -> list[Library]:
    import jax

    jax.config.update("jax_enable_x64", True)
    # By default JAX rounds the factors of a float32 product to 10 bits on a GPU.
    jax.config.update("jax_default_matmul_precision", "highest")
    put = functools.partial(jax.device_put, device=jax.devices(device)[0])
    return [
        Library("JAX", _with(jax.numpy, erf=jax.lax.erf), jax.jit, put, np.asarray, jax.block_until_ready)
    ]


def _torch(device: str) -> list[Library]:
    import torch

    def compile_afresh(function: Function) -> Any:
        torch.compiler.reset()
        return torch.compile(function, dynamic=False)

    spellings = {
        "max": torch.amax,
        "min": torch.amin,
        "nonzero": torch.where,
        "astype": torch.Tensor.to,
        "vecdot": torch.linalg.vecdot,
        "sort": lambda a, axis=-1: torch.sort(a, axis).values,
    }
    plain = Library(
        "PyTorch",
        _with(torch, erf=torch.erf, **spellings),
        put=lambda x: torch.from_numpy(x).to(device),
        get=lambda x: x.cpu().numpy(),
        wait=_same if device == "cpu" else lambda _: torch.cuda.synchronize(),
    )
    return [plain, replace(plain, name="torch.compile", compile=compile_afresh)]


def cupy_on_gpu() -> list[Library]:
    import cupy
    import cupyx.scipy.special

    # CuPy's sorts are always stable, and take no such argument.
    xp = _with(cupy, erf=cupyx.scipy.special.erf, argsort=lambda a, stable: cupy.argsort(a))
    plain = Library("CuPy", xp, _same, cupy.asarray, cupy.asnumpy, lambda _: cupy.cuda.Device().synchronize())
    return [plain, replace(plain, name="cupy.fuse", compile=cupy.fuse)]


@functools.cache
def peers(device: str) -> list[Library]:
    """Those that are installed, for "cpu" or "cuda"."""
    makers: dict[str, Callable[[], list[Library]]] = {
        "jax": lambda: jax_on(device),
        "torch": lambda: _torch(device),
    }
    if device == "cpu":
        makers |= {
            "numpy": numpy,
            "numexpr": lambda: [Library("NumExpr", None)],
            "numba": lambda: [Library("Numba", None)],
        }
    else:
        makers["cupy"] = cupy_on_gpu
    missing = [module for module in makers if importlib.util.find_spec(module) is None]
    if missing:
        print(f"Not installed, and so not timed: {', '.join(missing)}")
    return [library for module, make in makers.items() if module not in missing for library in make()]
