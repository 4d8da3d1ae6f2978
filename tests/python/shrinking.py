"""Cutting a program that fails down to a short script that still does."""

import re

from programs import Program, disagreement


def _simplifications(program):
    setup, body = program.setup, program.body
    for i in reversed(range(len(body))):
        yield Program(setup, body[:i] + body[i + 1 :])
    for i in reversed(range(len(setup))):
        yield Program(setup[:i] + setup[i + 1 :], body)
    text = "\n".join(setup)
    for length in {
        int(n) for shape in re.findall(r"data\(\d+, (\(.*?\))", text) for n in re.findall(r"\d+", shape)
    }:
        for shorter in (n for n in (2, 5, length // 2) if 1 < n < length):
            yield Program(
                *(tuple(re.sub(rf"\b{length}\b", str(shorter), x) for x in part) for part in (setup, body))
            )


def shrink(program, fails):
    """A program that still `fails`, from which no line can be dropped and no length cut."""

    def is_valid_and_fails(candidate):
        try:
            return fails(candidate)
        except (NameError, ValueError, IndexError, TypeError):  # The reference rejects it.
            return False

    while smaller := next(filter(is_valid_and_fails, _simplifications(program)), None):
        program = smaller
    return program


def report(program, kind, device, mode):
    """A script, to run beside this file, that shows how a shrunk form of `program` fails."""
    program = shrink(program, lambda candidate: disagreement(candidate, device, mode))
    return (
        f"# {disagreement(program, device, mode)}\n"
        "import programs, support\n"
        f"print(programs.disagreement('''\n{program}\n''', support.find_device({kind!r}), {mode!r}))\n"
    )
