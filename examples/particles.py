"""Steps a million particles that are held in Imath's V3fArrays, in place."""

import importlib.util
import sys
from typing import Any

import numpy as np

import twinfold as tw

COUNT, STEPS, DT = 1_000_000, 10, 0.01
GRAVITY = (0, -9.8, 0)


def step(position: Any, velocity: Any, gravity: Any) -> None:
    """To Twinfold a V3fArray is an (N, 3) array, and a V3f a (3,) one."""
    speed = np.sqrt(np.sum(velocity * velocity, axis=1, keepdims=True))
    velocity += (gravity - 0.1 * speed * velocity) * DT
    position += velocity * DT


def main() -> None:
    if importlib.util.find_spec("imath") is None:
        print("Skipped: this Python has no Imath. Debian's package is python3-imath.")
        return
    import imath

    results = set()
    for device in tw.devices():
        position, velocity = imath.V3fArray(imath.V3f(0), COUNT), imath.V3fArray(COUNT)
        tw.asarray(velocity)[...] = tw.random.default_rng(1).normal(0, 5, (COUNT, 3), device="cpu")
        first = np.zeros((1, 3)), np.array([tuple(velocity[0])])
        for _ in range(STEPS):
            tw.fuse(step, device=device)(position, velocity, imath.V3f(*GRAVITY))
            step(*first, np.array(GRAVITY))
        if not np.allclose(tuple(position[0]), first[0], atol=1e-5):
            sys.exit(f"{device} disagrees with NumPy.")
        print(f"{device}: the first particle is at {position[0]}")
        results.add(np.asarray(tw.asarray(position)).tobytes())
    if len(results) != 1:
        sys.exit("The devices disagree.")


if __name__ == "__main__":
    main()
