"""Whole NumPy programs, written as their users would write them. The tests run them too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

Program = Callable[..., Any]
#: Each program, and its arguments' shapes given a size n and a side of about its square root.
PROGRAMS: dict[Program, Callable[[int, int], list[Any]]] = {}


def taking(shapes: Callable[[int, int], list[Any]]) -> Callable[[Program], Program]:
    def register(program: Program) -> Program:
        PROGRAMS[program] = shapes
        return program

    return register


def arguments_for(program: Program, n: int) -> list[Any]:
    """Float32 arrays in [0.1, 1.1)."""
    rng = np.random.default_rng(1)
    return [rng.random(shape, np.float32) + 0.1 for shape in PROGRAMS[program](n, int(n**0.5))]


@taking(lambda n, _: [(n // 3, 3)] * 2)
def particle_step(position: Any, velocity: Any) -> Any:
    distance = np.linalg.norm(position, axis=1, keepdims=True)
    velocity = velocity - 0.01 * position / (distance * distance * distance)
    return position + 0.01 * velocity


@taking(lambda _, side: [(side, side)])
def heat_stencil(u: Any) -> Any:
    u = u.copy()
    for _ in range(5):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


@taking(lambda _, side: [(side, side // 3, 3)])
def tone_curve(image: Any) -> Any:
    luminance = image @ np.array([0.2126, 0.7152, 0.0722], np.float32)
    return np.clip(image / (1 + luminance[..., None]), 0, 1) ** (1 / 2.2)


@taking(lambda n, _: [n] * 4)
def haversine(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    a = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(a))


@taking(lambda n, _: [(n // 16, 16), (8, 16)])
def k_means_step(points: Any, centres: Any) -> Any:
    labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    members = (labels[:, None] == np.arange(len(centres))).astype(points.dtype)
    return members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]


@taking(lambda n, _: [(n // 64, 64)])
def asian_option(noise: Any) -> Any:
    paths = 100 * np.exp(np.cumsum(0.0005 + 0.05 * (noise - 0.6), axis=1))
    return np.mean(np.maximum(paths.mean(axis=1) - 100, 0))


@taking(lambda n, _: [(n // 128, 128), n // 128])
def conjugate_gradients(a: Any, b: Any) -> Any:
    a = a - 0.6
    r = p = a.T @ b
    x = np.zeros_like(r)
    for _ in range(10):
        q = a.T @ (a @ p)
        norm = r @ r
        step = norm / (p @ q)
        x, r = x + step * p, r - step * q
        p = r + (r @ r) / norm * p
    return x


@taking(lambda n, _: [(n // 768, 768), 768, 768])
def layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias
