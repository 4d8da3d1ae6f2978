"""Array programs as Python source, and the ways to run one.

A program's names: `xp` is Twinfold or its reference, `given` takes in an input, `fuse` decorates the body,
`outside` exports an array to NumPy, `inside` wraps an export again, and `seen` records values.
"""

import dataclasses
import re
import textwrap
import warnings

import numpy as np

import reference
import twinfold as tw
from support import data, difference, guarded, host, put, swapped, unaligned

#: "own" copies the inputs to the device, "shared" wraps them, and "numpy" passes them as they are.
MODES = ("own", "own fused", "shared", "shared fused", "numpy fused", "numpy submitted")


def modes_on(device):
    """Only the CPU can wrap host memory, but `fuse` can send it through any device."""
    return [mode for mode in MODES if device.is_cpu or not mode.startswith("shared")]


@dataclasses.dataclass(frozen=True)
class Program:
    #: Assignments that make the arguments, some of them views of others.
    setup: tuple[str, ...]
    body: tuple[str, ...]

    def __str__(self):
        arguments = ", ".join(line.partition(" = ")[0] for line in self.setup)
        body = textwrap.indent("\n".join([*self.body, "return locals()"]), "    ")
        return "\n".join(
            [*self.setup, "@fuse", f"def body({arguments}):", body, f"seen(body({arguments}), {arguments})"]
        )


def _identity(x):
    return x


def reference_names():
    helpers = {"np": np, "data": data, "swapped": swapped, "unaligned": unaligned}
    return {**helpers, "xp": reference, **dict.fromkeys(["given", "fuse", "outside", "inside"], _identity)}


def _twinfold_names(device, mode, exports):
    inputs, _, fused = mode.partition(" ")
    names = {**reference_names(), "xp": tw}
    names["given"] = {
        "own": lambda x: put(x, device),
        "shared": lambda x: tw.asarray(guarded(x)),
        "numpy": guarded,
    }[inputs]
    if fused:
        names["fuse"] = tw.fuse(device=device if inputs == "numpy" else None)
    if fused == "submitted":
        names["fuse"] = lambda body: (
            lambda *arguments: tw.fuse(body, device=device).submit(*arguments).result()
        )
    if exports and device.is_cpu:
        names.update(outside=np.asarray, inside=tw.asarray)
    return names


def _apart(target, source):
    """Assigning one vector to another that crosses it, NumPy reads elements that it has already written."""
    return (
        source.copy()
        if isinstance(target, np.ndarray) and isinstance(source, np.ndarray | tw.Array)
        else source
    )


def execute(source, scope):
    scope["apart"] = _apart
    exec(re.sub(r"(v\d+)(\[.*\] = )(.*)", r"\1\2apart(\1, \3)", source), scope)


def _values_seen(source, names):
    values = []

    def seen(*arrays):
        for each in arrays:
            named = sorted(each.items()) if isinstance(each, dict) else [(f"value {len(values)}", each)]
            values.extend((name, host(x)) for name, x in named)

    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", tw.FallbackWarning)
        execute(str(source), {**names, "seen": seen})
    return values


def run(source, device, mode, exports=True):
    """The named values that a program sees in Twinfold. Without `exports`, NumPy computes nothing."""
    return _values_seen(source, _twinfold_names(tw.Device(device), mode, exports))


def disagreement(source, device, mode):
    """How Twinfold differs from the reference, or None."""
    expected = _values_seen(source, reference_names())
    try:
        actual = run(source, device, mode)
    except Exception as error:
        return f"raised {error!r}"
    for (name, ours), (_, theirs) in zip(actual, expected, strict=True):
        if problem := difference(ours, theirs):
            return f"{name}: {problem}"
    return None
