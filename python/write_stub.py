"""Writes the type stub of the element-wise functions: `write_stub.py operations.def _elementwise.pyi`."""

import re
import sys
from pathlib import Path

HEADER = """\
from typing import Any

from ._core import Array
from ._types import ArrayLike, DTypeLike
"""

FUNCTION = '''
def {name}({operands}, /, out: Any = None, *, where: ArrayLike = True, dtype: DTypeLike = None) -> Array:
    """{summary}"""
'''

ROW = re.compile(r'^TWINFOLD_OPERATION\((\w+),\s*(\d),[^"]*"\w*",\s*"(.*)"\)', re.MULTILINE)


def stub(table: str) -> str:
    return HEADER + "".join(
        FUNCTION.format(
            name=name, operands=", ".join(f"{x}: ArrayLike" for x in "xyz"[: int(arity)]), summary=summary
        )
        for name, arity, summary in ROW.findall(table)
    )


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(stub(Path(sys.argv[1]).read_text()))
