"""Runs generated programs against the reference, and reports each that fails.

For a long run: `python random_programs.py --seconds 600 --device cpu`.
"""

import argparse
import sys
import time

import programs
import shrinking
from generation import generate
from support import DEVICE_KINDS, find_device, is_simulated


def failure(seed, kind, *, one_mode=False, max_size=None, **options):
    """The report on the first mode in which the seed's program fails on a kind of device, or None."""
    device = find_device(kind)
    program = generate(seed, max_size or (12_000 if is_simulated(device) else 150_000), **options)
    modes = programs.modes_on(device)
    for mode in [modes[seed % len(modes)]] if one_mode else modes:
        if programs.disagreement(program, device, mode):
            return f"# seed {seed}\n{shrinking.report(program, kind, device, mode)}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=DEVICE_KINDS, default="cpu")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=sys.maxsize, help="stop after this many")
    parser.add_argument("--seconds", type=float, default=60, help="or after this long")
    parser.add_argument("--failures", type=int, default=5, help="or after this many failures")
    parser.add_argument("--one-mode", action="store_true", help="run each program one way, by turns")
    parser.add_argument("--max-size", type=int, help="of an array, in elements")
    parser.add_argument("--statements", type=int, default=14, help="the most in a program")
    parser.add_argument("--batch", type=int, default=1, help="so many in a row share a narrow vocabulary")
    parser.add_argument(
        "--verbose", action="store_true", help="print each seed first, to find one that crashes"
    )
    options = parser.parse_args()
    if find_device(options.device) is None:
        parser.error("this machine has no GPU")

    scope = {name: getattr(options, name) for name in ("one_mode", "max_size", "statements", "batch")}
    deadline, count, failures = time.monotonic() + options.seconds, 0, 0
    while count < options.seeds and time.monotonic() < deadline and failures < options.failures:
        seed = options.first_seed + count
        if options.verbose:
            print(f"# trying seed {seed}", flush=True)
        if report := failure(seed, options.device, **scope):
            print(report, flush=True)
            failures += 1
        count += 1
    print(f"# {count} programs from seed {options.first_seed}: {failures} failed")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main())
