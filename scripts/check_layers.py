"""Checks that includes point only one way, and that LLVM and CUDA stay where they belong."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder of src/ may include the public headers, itself and the folders before it.
LAYERS = ["core", "ir", "ops", "kernel", "codegen", "runtime", "graph", "plan", "eval", "raw", "api"]


def faults(folder: Path, layers: list[str]) -> Iterator[str]:
    for path in sorted(folder.rglob("*.[ch]pp")):
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if not (include := re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)):
                continue
            quote, header = include.groups()
            top = header.partition("/")[0]
            if top in ("llvm", "llvm-c"):
                allowed = folder.name == "codegen"
            elif quote == '"' or top in LAYERS:
                allowed = top in ("twinfold", *layers) and ".." not in header
            else:
                allowed = not header.startswith(("cuda", "nvrtc"))
            if not allowed:
                place = f"{path.relative_to(ROOT)}:{number}"
                yield f"{place}: {folder.relative_to(ROOT)} must not include {header}"


def main() -> None:
    found = list(faults(ROOT / "include", layers=[]))
    for folder in sorted((ROOT / "src").iterdir()):
        if folder.name in LAYERS:
            found += faults(folder, LAYERS[: LAYERS.index(folder.name) + 1])
        else:
            found.append(f"src/{folder.name} has no place in the order of layers")
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
