"""A fixed set of programs, each with a digest of its results, which every device must reproduce.

`python digests.py --device gpu` records the digests anew, and `--regenerate` first replaces the programs.
The file holds their source, so neither a change of the generator nor one of NumPy changes them.
"""

import argparse
import hashlib
from pathlib import Path

import programs
from generation import generate
from support import DEVICE_KINDS, FLOATS, find_device
from twinfold._operations import ARITIES

PATH = Path(__file__).with_name("digests.txt")
HEADING = "# Written by digests.py, with the digests recorded on: "


def digest(source, device, mode="own"):
    """Covers the shapes, the dtypes and every bit, those of NaNs included."""
    hasher = hashlib.sha256()
    for _, value in programs.run(source, device, mode, exports=False):
        hasher.update(f"{value.dtype.name}{value.shape}".encode() + value.tobytes())
    return hasher.hexdigest()[:16]


def load():
    """Pairs of a digest and a program's source."""
    _, *entries = PATH.read_text().strip().split("\n\n# ")
    return [tuple(entry.split("\n", 1)) for entry in entries]


def mismatches(device, mode="own"):
    """The programs whose digests are not the recorded ones."""
    return [source for recorded, source in load() if digest(source, device, mode) != recorded]


def _row_program(name, arity):
    dtypes = ("int8", "uint32", "int64") if name.startswith("bitwise") else FLOATS
    operands = ", ".join(f"given(data({i}, 1500, dtype, special=True))" for i in range(arity))
    return f"seen(*[xp.{name}({operands}) for dtype in {dtypes}])"


def _new_programs():
    return [
        *(_row_program(name, arity) for name, arity in ARITIES.items()),
        *(str(generate(seed, 12_000)) for seed in range(1000, 1030)),
        *(
            f"x = given(data(1, {shape}, 'float32'))\n"
            "seen(xp.sum(x), xp.sum(x, axis=0), xp.var(x, axis=1), x.T @ (x @ x[0]))\n"
            "seen(xp.cumulative_sum(x, axis=0), xp.cumulative_sum(x, axis=1))"
            for shape in [(9001, 3), (101, 257), (5, 4099)]
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=DEVICE_KINDS, default="gpu")
    parser.add_argument("--regenerate", action="store_true")
    parser.add_argument("--output", type=Path, default=PATH)
    options = parser.parse_args()
    device = find_device(options.device) or parser.error("this machine has no GPU")
    sources = _new_programs() if options.regenerate else [source for _, source in load()]
    entries = "".join(f"\n# {digest(source, device)}\n{source}\n" for source in sources)
    options.output.write_text(f"{HEADING}{device.description}\n{entries}")


if __name__ == "__main__":
    main()
