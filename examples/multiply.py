"""Multiplies Imath arrays into a third with no copy on the host: as an expression, and as a raw kernel."""

import argparse
import importlib.util
import math
import random
import sys
from typing import Any

import twinfold as tw

SOURCE = """
template <class T>
__global__ void multiply(T* dest, const T* a, const T* b, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) dest[i] = a[i] * b[i];
}
"""
MODULE = tw.RawModule(SOURCE)
KERNELS = {name: MODULE.get_function(f"multiply<{name}>") for name in ("float", "int")}


def multiply(dest: Any, a: Any, b: Any) -> None:
    dest[:] = a * b


def filled(kind: Any, values: list[Any]) -> Any:
    array = kind(len(values))
    for i, value in enumerate(values):
        array[i] = value
    return array


def show(label: str, array: Any) -> None:
    print(f"  {label:11}{tw.asarray(array)}")


def check(kind: Any, element: str, numbers: list[list[Any]], device: Any) -> None:
    a, b = (filled(kind, values) for values in numbers)
    n = len(a)
    by_expression, by_kernel = kind(n), kind(n)
    tw.fuse(multiply, device=device)(by_expression, a, b)
    KERNELS[element](by_kernel, a, b, n, grid=math.ceil(n / 256), block=256, device=device)

    print(f"{kind.__name__} on {device}")
    show("a", a)
    show("b", b)
    for label, product in ("expression", by_expression), ("kernel", by_kernel):
        show(label, product)
        show("difference", product - a * b)
        if tw.any(product - a * b):
            sys.exit("The product differs from Imath's.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="cpu or cuda; by default, every device present")
    parser.add_argument("--size", type=int, default=5)
    options = parser.parse_args()
    if importlib.util.find_spec("imath") is None:
        print("Skipped: this Python has no Imath. Debian's package is python3-imath.")
        return
    import imath

    numbers = [[1 + 4 * random.random() for _ in range(options.size)] for _ in "ab"]
    for device in [options.device] if options.device else tw.devices():
        check(imath.FloatArray, "float", numbers, device)
        check(imath.IntArray, "int", [list(map(math.floor, values)) for values in numbers], device)


if __name__ == "__main__":
    main()
