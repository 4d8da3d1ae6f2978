"""The expressions that the command line takes: a small part of Python's syntax, which is never `eval`ed."""

from __future__ import annotations

import ast
import difflib
import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

import twinfold as tw

from .._operations import ARITIES

MOST_BYTES, MOST_DEPTH = 64 << 10, 200

_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
_ELEMENTWISE = {*ARITIES, "clip"}
_ALONG_AXES = {
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumsum",
    "max",
    "mean",
    "min",
    "prod",
    "sort",
    "std",
    "sum",
    "var",
}
_CASTS = {dtype.name for dtype in tw._core.dtypes}
FUNCTIONS = _ELEMENTWISE | _ALONG_AXES | _CASTS

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}

#: Gives a part's value from the named arrays, with the functions of a module like NumPy.
Part = Callable[[Mapping[str, Any], Any], Any]


def _is_number(value: Any) -> bool:
    return type(value) in (bool, int, float)


def _operate(function: Callable[..., Any], *operands: Any) -> Any:
    if not all(map(_is_number, operands)):
        return function(*operands)
    # Python's integers would grow without limit.
    if function in (operator.pow, operator.lshift) and abs(operands[1]) > 64:
        return math.pow(*operands) if function is operator.pow else math.ldexp(*operands)
    result = function(*operands)
    return float(result) if abs(result) >= 2**64 else result


class Expression:
    """A checked expression. `names` are its inputs, in the order in which they appear."""

    def __init__(self, text: str, given: Collection[str], *, allows_others: bool) -> None:
        if len(text.encode(errors="replace")) > MOST_BYTES:
            raise ValueError(f"the expression is over {MOST_BYTES >> 10} KiB")
        self.text = " ".join(text.split())
        self.names: list[str] = []
        self.is_elementwise = True
        self._given, self._allows_others = given, allows_others
        try:
            tree = ast.parse(self.text, mode="eval")
        except (MemoryError, RecursionError):
            raise ValueError(f"the expression is nested over {MOST_DEPTH} deep") from None
        except SyntaxError as error:
            self._refuse((error.offset or len(self.text) + 1) - 1, error.msg)
        self._whole = self._part(tree.body, 0)

    def __call__(self, arrays: Mapping[str, Any], module: Any = tw) -> Any:
        return module.asarray(self._whole(arrays, module))

    def _refuse(self, place: int | ast.expr, problem: str) -> NoReturn:
        column = place if isinstance(place, int) else len(self.text.encode()[: place.col_offset].decode())
        start = max(column - 60, 0)
        shown, pointer = self.text[start : column + 20], "^".rjust(column - start + 1)
        raise ValueError(f"{problem}, at column {column + 1}\n  {shown}\n  {pointer}")

    def _refuse_name(
        self, node: ast.expr, kind: str, name: str, known: Collection[str], hint: str = ""
    ) -> NoReturn:
        nearest = difflib.get_close_matches(name, known, 1, 0.5)
        self._refuse(
            node, f"unknown {kind} {name!r}" + (f" (did you mean {nearest[0]!r}?)" if nearest else hint)
        )

    def _part(self, node: ast.expr, depth: int) -> Part:
        if depth > MOST_DEPTH:
            raise ValueError(f"the expression is nested over {MOST_DEPTH} deep")
        match node:
            case ast.Constant(value) if _is_number(value):
                return lambda *_: value
            case ast.Name(name) if name in _CONSTANTS and name not in self._given:
                return lambda *_: _CONSTANTS[name]
            case ast.Name(name):
                if name not in self._given and not self._allows_others:
                    self._refuse_name(node, "name", name, [*self._given, "pi"], f" (give it as {name}=FILE)")
                if name not in self.names:
                    self.names.append(name)
                return lambda arrays, _: arrays[name]
            case ast.Attribute(inner, "T"):
                self.is_elementwise = False
                part = self._part(inner, depth + 1)
                return lambda arrays, module: module.asarray(part(arrays, module)).T
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]) if (
                type(symbol) in _OPERATORS
            ):
                self.is_elementwise &= not isinstance(symbol, ast.MatMult)
                first, second = self._part(left, depth + 1), self._part(right, depth + 1)
                return lambda *scope: _operate(_OPERATORS[type(symbol)], first(*scope), second(*scope))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                part = self._part(operand, depth + 1)
                return lambda *scope: _operate(_OPERATORS[type(sign)], part(*scope))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np" | "tw"), name)):
                return self._call(node, name, depth)
        return self._refuse(node, "only numbers, names, operators, .T and known functions are allowed")

    def _call(self, node: ast.Call, name: str, depth: int) -> Part:
        if name not in FUNCTIONS:
            self._refuse_name(node, "function", name, FUNCTIONS)
        arity = ARITIES.get(name, 3 if name == "clip" else 1)
        if len(node.args) != arity:
            self._refuse(node, f"{name} takes {arity} argument{'s' * (arity > 1)}, not {len(node.args)}")
        if any(name not in _ALONG_AXES or word.arg not in ("axis", "keepdims") for word in node.keywords):
            self._refuse(node, f"{name} does not take that keyword")
        self.is_elementwise &= name not in _ALONG_AXES
        parts = [self._part(argument, depth + 1) for argument in node.args]
        keywords = {str(word.arg): self._part(word.value, depth + 1) for word in node.keywords}

        def call(arrays: Mapping[str, Any], module: Any) -> Any:
            values = [part(arrays, module) for part in parts]
            if name in _CASTS:
                return module.astype(module.asarray(values[0]), name)
            result = getattr(module, name)(
                *values, **{word: part(arrays, module) for word, part in keywords.items()}
            )
            # A function of numbers is a number, which leaves the dtype of an array beside it alone.
            return result.item() if all(map(_is_number, values)) else result

        return call
