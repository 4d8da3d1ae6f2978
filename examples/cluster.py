"""Computes A.T @ (A @ x) over row blocks on a Dask cluster, with the bits of a single process."""

import importlib.util
import sys
from typing import Any

import numpy as np

import twinfold as tw

#: Blocks of one power-of-two length are subtrees of the order of summation. The last may be short.
BLOCK_ROWS = 4096


@tw.fuse(device="auto")
def normal_product(a: Any, x: Any) -> Any:
    return a.T @ (a @ x)


def on_cluster(client: Any, a: Any, x: Any) -> Any:
    blocks = client.scatter([a[start : start + BLOCK_ROWS] for start in range(0, len(a), BLOCK_ROWS)])
    parts = client.gather([client.submit(normal_product, block, x) for block in blocks])
    return tw.sum(tw.stack(parts), axis=0)


def main() -> None:
    if importlib.util.find_spec("distributed") is None:
        print("Skipped: Dask's package `distributed` is not installed.")
        return
    from distributed import Client, LocalCluster

    rng = tw.random.default_rng(1)
    a, x = (rng.random(shape, dtype=tw.float32, device="cpu") for shape in [(30_001, 50), (50,)])
    alone = np.asarray(normal_product(a, x))
    for workers in 1, 3:
        local = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
            Client(cluster) as client,
        ):
            if np.asarray(on_cluster(client, a, x)).tobytes() != alone.tobytes():
                sys.exit("The cluster's result differs.")
        print(f"A cluster of {workers} gives the same bits as one process.")


if __name__ == "__main__":
    main()
