"""The command line."""

from __future__ import annotations

import argparse
import signal
import sys

import twinfold as tw

from . import comparing, evaluating
from .expression import FUNCTIONS


def _info(_: argparse.Namespace) -> int:
    for name, value in {"twinfold": tw.__version__, **tw._core.environment()}.items():
        print(f"{name:14}{value}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="twinfold", description="Fused array arithmetic on the CPU and the GPU."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("info", help="show the devices, and why a GPU cannot be used").set_defaults(run=_info)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(
            name, help=summary, description=summary, epilog=f"Functions: {', '.join(sorted(FUNCTIONS))}."
        )
        own.add_argument("expression", help="such as 'x**2 * 123.4 / 44.3'")
        own.add_argument("inputs", nargs="*", metavar="NAME=FILE", help="a .npy file, or FILE.npz:MEMBER")
        return own

    evaluate = command("eval", "evaluate an expression over files")
    evaluate.add_argument(
        "-o", "--output", metavar="FILE", help="a .npy file; without it, the result is printed"
    )
    evaluate.add_argument("--device", default="auto", help="cpu, cuda, cuda:1 or auto (the default)")
    evaluate.add_argument("--explain", action="store_true", help="show the kernels")
    evaluate.set_defaults(run=evaluating.run)

    compare = command("compare", "time an expression on every device and in NumPy")
    compare.add_argument(
        "--sizes",
        default="1e3..1e7",
        help="for names without a file: a range by tens, or a list (default 1e3..1e7)",
    )
    compare.add_argument("--dtype", default="float32", choices=["float16", "float32", "float64"])
    compare.add_argument("--json", action="store_true", help="print JSON in place of the table")
    compare.add_argument("--plot", metavar="FILE", help="draw the times, as .png, .svg or .pdf")
    compare.set_defaults(run=comparing.run)
    return parser


def main(arguments: list[str] | None = None) -> int:
    """The status is 0, or 1 if devices disagree, 2 for a mistake, and 130 after an interrupt."""
    parser = _parser()
    words = sys.argv[1:] if arguments is None else arguments
    # An expression may start with a minus sign, and argparse would take it for an option.
    if (
        len(words) > 1
        and words[1].startswith("-")
        and not words[1].startswith("--")
        and words[1] not in ("-h", "-o")
    ):
        words = [words[0], f" {words[1]}", *words[2:]]
    options, later = parser.parse_known_args(words)
    if any(word.startswith("-") for word in later) or (later and "inputs" not in options):
        parser.error(f"unrecognized arguments: {' '.join(later)}")
    options.inputs = [*getattr(options, "inputs", []), *later]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(options.run(options))
    except (
        ArithmeticError,
        IndexError,
        MemoryError,
        OSError,
        TypeError,
        ValueError,
        tw.DeviceError,
    ) as error:
        print(f"twinfold: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
