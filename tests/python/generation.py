"""A seeded generator of programs with views, aliasing, overlapping writes, exports and reductions."""

import dataclasses
import functools
import itertools
import math
import random
from collections.abc import Sequence

import numpy as np

import programs
from programs import Program
from support import DTYPES, FLOATS

OPERATORS = ("+", "+", "-", "-", "*", "*", "/", "//", "%", "&", "|", "^", "<<", ">>")
COMPARISONS = ("<", "<=", "==", "!=", ">", ">=")
UNARY = ("abs", "negative", "sign", "square", "sqrt", "floor", "ceil", "trunc", "rint", "isnan", "isfinite")
UNARY += ("logical_not", "bitwise_invert", "exp", "log", "sin", "tanh")
BINARY = ("minimum", "maximum", "fmod", "logical_and", "logical_or", "logical_xor")
REDUCTIONS = ("sum", "sum", "sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "mean", "var")
REDUCTIONS += ("count_nonzero",)
NUMBERS = ("0", "1", "2", "3", "7", "True", "0.5", "1.25", "0.1", "(-2.5)", "np.float32(1.1)", "np.int16(5)")


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """What programs are written with."""

    dtypes: Sequence[str]
    casts: Sequence[str] = DTYPES
    operators: Sequence[str] = OPERATORS
    comparisons: Sequence[str] = COMPARISONS
    unary: Sequence[str] = UNARY
    binary: Sequence[str] = BINARY
    reductions: Sequence[str] = REDUCTIONS
    numbers: Sequence[str] = NUMBERS

    @classmethod
    def whole(cls, draw):
        return cls(draw.choice([["float32"], FLOATS, DTYPES, ["int32", "float32"], [draw.choice(DTYPES)]]))

    @classmethod
    @functools.cache
    def narrow(cls, seed):
        """One word of each kind. Kernels then recur, and the time goes into views and writes instead."""
        draw, dtype = random.Random(seed), DTYPES[seed % len(DTYPES)]
        others = [[draw.choice(field.default)] for field in dataclasses.fields(cls)[1:-1]]
        return cls([dtype], *others, ["1", "2", "3", "7"])


class Generator:
    """Runs each line in the reference as it goes, and keeps the ones that are valid and not too large."""

    def __init__(self, seed, max_size, batch):
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.max_size = max_size
        self.scope = {**programs.reference_names(), "seen": lambda *_: None}
        self.live = []
        self.names = (f"v{i}" for i in itertools.count())
        self.special = self.chance(0.3)
        self.words = Vocabulary.whole(self.random) if batch == 1 else Vocabulary.narrow(seed // batch)
        self.shape = self.main_shape()

    def chance(self, probability):
        return self.random.random() < probability

    def main_shape(self):
        def length(most):
            edges = [2**k + d for k in range(1, 20) for d in (-1, 0, 1) if 2**k + d <= most]
            return self.choose(edges[-12:]) if self.chance(0.5) else self.random.randint(1, most)

        wide = length(min(5000, self.max_size // 2))
        side = length(math.isqrt(self.max_size))
        return self.choose(
            [
                tuple(self.choose([0, 1, 1, 2, 3]) for _ in range(self.random.randint(0, 3))),
                tuple(self.random.randint(1, 6) for _ in range(self.random.randint(1, 4))),
                (length(self.max_size),),
                (length(self.max_size // 3), 3),
                (length(self.max_size // wide), wide),
                (wide, length(self.max_size // wide)),
                (side, side),
                (length(40), length(40)),
                (length(5), length(side), length(max(self.max_size // side // 5, 2))),
            ]
        )

    # Expressions.

    def value(self, expression):
        value = eval(expression, self.scope)
        self.check_size(np.shape(value))
        return value

    def check_size(self, shape):
        # An empty array counts too, since reducing its empty axis leaves the others.
        if math.prod(max(length, 1) for length in shape) > 2 * self.max_size:
            raise ValueError("too large")

    def variable(self):
        return self.choose(self.live[-3:] if self.chance(0.5) else self.live)

    def array(self):
        """A variable that is no scalar, so that it has views and can be written to."""
        name = self.variable()
        if not isinstance(self.scope[name], np.ndarray):
            raise TypeError("a scalar")
        return name

    def slice_of(self, extent, length):
        step = self.choose([s for s in (1, 1, 1, -1, 2, -2, 3) if abs(s) * (length - 1) < max(extent, 1)])
        slack = extent - abs(step) * (length - 1) - 1
        low = self.choose([0, slack, self.random.randint(0, slack)]) if length else 0
        high = low + abs(step) * (length - 1)
        if length in (0, extent):
            return ":0" if length == 0 else "::-1" if step < 0 else ":"
        if step < 0:
            return f"{high}:{low - 1 if low else ''}:{step}"
        return f"{low}:{high + 1}" + (f":{step}" if step > 1 else "")

    def length_within(self, extent):
        return self.choose([extent, extent, max(extent - 1, 0), extent // 2, self.random.randint(0, extent)])

    def window(self, name, shape):
        """A part of a variable that broadcasts to `shape`."""
        extents = self.scope[name].shape
        if not extents:
            return name
        wanted = ([None] * len(extents) + list(shape))[-len(extents) :]
        parts = [
            str(self.random.randrange(extent))
            if length is None
            else self.slice_of(extent, length if length <= extent else 1)
            for extent, length in zip(extents, wanted, strict=True)
        ]
        return name if set(parts) == {":"} else f"{name}[{', '.join(parts)}]"

    def indexed(self, name):
        parts = []
        for extent in self.scope[name].shape:
            if self.chance(0.1):
                parts.append("None")
            is_position = extent > 0 and self.chance(0.2)
            position = str(self.random.randrange(-extent, extent)) if is_position else None
            parts.append(position or self.slice_of(extent, self.length_within(extent)))
        return f"{name}[{', '.join(parts) or '...'}]"

    def view(self):
        name = self.array()
        shape, size = self.scope[name].shape, self.scope[name].size
        factor = self.choose([n for n in range(1, 12) if size % n == 0])
        return self.choose(
            [
                *[self.indexed(name)] * 4,
                f"{name}.T",
                f"xp.permute_dims({name}, {tuple(self.random.sample(range(len(shape)), len(shape)))})",
                f"{name}.reshape("
                f"{self.choose([(size,), (factor, size // factor), (size // factor, factor), shape[::-1]])})",
                f"xp.broadcast_to({name}, {(2, *(3 if n == 1 else n for n in shape))})",
            ]
        )

    def operand(self, shape, depth):
        """Something that is likely to broadcast with `shape`."""
        if self.chance(0.25):
            return self.choose(self.words.numbers)
        operand = self.window(self.variable(), shape) if self.chance(0.6) else self.expression(depth)
        self.check_size(np.broadcast_shapes(shape, np.shape(self.value(operand))))
        return operand

    def axes(self, rank, single):
        if rank == 0 or self.chance(0.2):
            return None
        if single or self.chance(0.8):
            return self.random.randrange(-rank, rank)
        return tuple(self.random.sample(range(rank), self.random.randint(0, rank)))

    def reduction(self, x):
        name = self.choose(self.words.reductions)
        axis = self.axes(np.ndim(self.value(x)), single=name.startswith("arg"))
        return f"xp.{name}({x}, axis={axis}, keepdims={self.chance(0.5)})"

    def product(self, x):
        shape = self.value(x).shape
        if not 1 <= len(shape) <= 2:
            raise ValueError("neither a vector nor a matrix")
        other = self.window(self.array(), self.choose([shape[-1:], (shape[-1], 2)]))
        return self.choose([f"xp.matmul({x}, {other})", f"xp.matmul({x}.T, xp.matmul({x}, {other}))"])

    def positions(self, extent):
        return [self.random.randrange(-extent, extent) for _ in range(self.choose([1, 2, 5, 17]))]

    def order(self, x, axis):
        """A permutation of an axis that depends on the values."""
        later = np.ndim(self.value(x)) - axis - 1
        return f"xp.argsort({x}[{'0, ' * axis}:{', 0' * later}], stable=True)"

    def selected(self, x):
        """`x` indexed by a list, by an array or by a mask."""
        shape = self.value(x).shape
        axis = self.random.randrange(len(shape))
        by_array = f"{self.order(x, axis)}[::2]"
        return self.choose(
            [f"{x}[{':, ' * axis}{index}]" for index in (self.positions(shape[axis]), by_array)]
            + [f"{x}[{x} > {self.choose(self.words.numbers)}]"]
        )

    def shuffled(self, x):
        """The elements of `x` in another order, and in its own shape."""
        shape = self.value(x).shape
        axis = self.random.randrange(len(shape))
        return self.choose(
            [
                f"xp.roll({x}, {self.random.randint(-3, 9)}, axis={axis})",
                f"{x}[{':, ' * axis}{self.order(x, axis)}]",
            ]
        )

    def rearranged(self, x):
        shape = self.value(x).shape
        axis, other = self.random.randrange(len(shape)), self.window(self.variable(), shape)
        return self.choose(
            [
                self.selected(x),
                self.shuffled(x),
                f"xp.concat([{x}, {other}, {x}[{':, ' * axis}1:]], axis={axis})",
                f"xp.stack([{other}, {x}], axis={self.choose([0, -1])})",
                f"xp.repeat({x}, 2, axis={axis})",
                f"xp.sort({x}, axis={axis}, stable=True)",
                f"xp.cumulative_sum({x}, axis={axis})",
            ]
        )

    def searched(self, x):
        """The rarer functions of arrangement and search."""
        value = self.value(x)
        axis, side = self.random.randrange(value.ndim), self.choose(["left", "right"])
        sortable = "float32" if value.dtype == np.float16 else value.dtype.name
        table = f"xp.astype({self.variable()}.reshape(-1), {value.dtype.name!r})"
        return self.choose(
            [
                f"xp.searchsorted(xp.sort({table}, stable=True), {x}, side={side!r})",
                f"xp.isin({x}, {table}[:{self.choose([2, 40, 1000])}])",
                # With AVX-512, NumPy's default sort can misplace float16 elements beside NaNs.
                f"xp.sort(xp.unique_counts(xp.astype({x}, {sortable!r})).counts)",
                f"xp.nonzero({x})[{axis}]",
                f"xp.take_along_axis({x}, xp.argsort({x}, axis={axis}, stable=True), axis={axis})",
                f"xp.diff({x}, axis={axis})",
                f"xp.tile(xp.flip({x}, axis={axis}), 2)",
                f"xp.tril({x}.reshape({value.shape[0]}, -1), k={self.random.randint(-2, 2)})",
            ]
        )

    def expression(self, depth):
        if depth == 0:
            return self.view() if self.chance(0.25) else self.variable()
        x = self.expression(self.random.randrange(depth))
        shape = np.shape(self.value(x))

        def other():
            return self.operand(shape, self.random.randrange(depth))

        forms = [
            *[lambda: f"({x} {self.choose(self.words.operators)} {other()})"] * 5,
            lambda: f"({other()} {self.choose(self.words.operators)} {x})",
            lambda: f"({x} {self.choose(self.words.comparisons)} {other()})",
            lambda: f"xp.{self.choose(self.words.unary)}({x})",
            lambda: f"xp.{self.choose(self.words.binary)}({x}, {other()})",
            lambda: f"xp.where({x} > {self.choose(self.words.numbers)}, {other()}, {x})",
            lambda: f"xp.astype({x}, {self.choose([*self.words.dtypes, self.choose(self.words.casts)])!r})",
            lambda: f"xp.copy({x})",
            *[lambda: self.reduction(x)] * 2,
            lambda: (
                f"({x} - xp.{self.choose(['max', 'mean', 'sum'])}"
                f"({x}, axis={self.axes(len(shape), True)}, keepdims=True))"
            ),
            lambda: self.product(x),
            # NumPy lays these out by rules of its own, which a later reshape would show.
            *[lambda: f"xp.ascontiguousarray({self.rearranged(x)})"] * 3,
            lambda: f"xp.ascontiguousarray({self.searched(x)})",
        ]
        expression = self.choose(forms)()
        self.value(expression)
        return expression

    # Statements.

    def new_input(self):
        shape = self.shape
        if self.live and self.chance(0.4):
            shape = self.choose(
                [shape[1:], shape[::-1], tuple(self.choose([1, n]) for n in shape), shape[:1]]
            )
        transposed = self.chance(0.2)
        source = f"data({self.random.randrange(1000)}, {shape[::-1] if transposed else shape}, "
        source += repr(self.choose(self.words.dtypes))
        source += ", special=True)" if self.special else ")"
        if self.chance(0.08):
            source = f"{self.choose(['swapped', 'unaligned'])}({source})"
        return f"given({source}{'.T' if transposed else ''})"

    def argument(self):
        if not self.live or self.chance(0.7):
            return self.new_input()
        alias = self.view() if self.chance(0.8) else self.variable()
        if not isinstance(self.value(alias), np.ndarray):
            raise TypeError("a scalar")
        return alias

    def write(self):
        name = self.variable()
        target = self.indexed(name) if isinstance(self.scope[name], np.ndarray) and self.chance(0.6) else name
        if self.chance(0.15):
            target = self.selected(self.array())
        written = self.value(target)
        overlapping = self.window(name, written.shape)
        source = self.choose(
            [overlapping, f"({overlapping} + {self.operand(written.shape, 0)})", f"{name}.T"]
        )
        if self.chance(0.15):
            source = self.shuffled(target)
        elif self.chance(0.1):
            whole = self.window(name, (len(self.scope[name]), *written.shape[1:]))
            source = f"{whole}[{self.order(whole, 0)}[:{len(written)}]]"
        elif self.chance(0.55):
            source = self.operand(written.shape, self.random.randint(0, 2))
        if self.chance(0.5):
            operator = self.choose(self.words.operators)
            # An element is replaced whatever the result's dtype, and NumPy does not saturate.
            is_integer = target != name and isinstance(written, np.integer)
            if is_integer and self.value(f"{target} {operator} {source}").dtype.kind == "f":
                raise TypeError("a float for an integer")
            return f"{target} {operator}= {source}"
        if self.chance(0.15) and isinstance(written, np.ndarray):
            function = self.choose(["add", "multiply"])
            return f"xp.{function}({self.window(self.variable(), written.shape)}, {source}, out={target})"
        if written.dtype.kind in "iu" and not np.can_cast(np.result_type(self.value(source)), written.dtype):
            source = (
                f"xp.astype({source}, {written.dtype.name!r})" if source not in self.words.numbers else "3"
            )
        return f"{target if target != name else name + '[...]'} = {source}"

    def drop(self):
        if len(self.live) < 3:
            raise ValueError("too few variables")
        return f"del {self.variable()}"

    def statement(self):
        def bind(expression):
            return f"{next(self.names)} = {expression}"

        forms = [
            *[lambda: bind(self.expression(self.random.randint(1, 3)))] * 7,
            *[lambda: bind(self.view())] * 3,
            *[self.write] * 7,
            *[self.drop] * 3,
            lambda: bind(f"outside({self.array()})"),
            lambda: self.choose([bind(f"inside({self.array()})"), f"outside({self.array()})[...] = 3"]),
            lambda: f"xp.eval({self.variable()}, {self.variable()})",
            lambda: f"seen({self.variable()})",
        ]
        return self.choose(forms)()

    def lines(self, count, make):
        accepted = []
        while len(accepted) < count:
            try:
                line = make()
                programs.execute(line, self.scope)
            except (TypeError, ValueError, IndexError, OverflowError):
                continue
            accepted.append(line)
            self.live = [name for name in self.scope if name[0] == "v"]
        return tuple(accepted)

    def program(self, statements):
        with np.errstate(all="ignore"):
            setup = self.lines(self.random.randint(1, 4), lambda: f"{next(self.names)} = {self.argument()}")
            body = self.lines(self.random.randint(1, statements), self.statement)
        together = [f"xp.eval({', '.join(self.live)})"] if self.chance(0.3) else []
        return Program(setup, (*body, *together))


def generate(seed, max_size, statements=14, batch=1):
    return Generator(seed, max_size, batch).program(statements)
