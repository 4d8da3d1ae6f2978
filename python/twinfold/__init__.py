"""Fused array arithmetic with the same bits on the CPU and the GPU.

The names follow the array API standard and, beyond it, NumPy. Start with `fuse` and `asarray`.
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from . import _core, _methods, _standard  # noqa: F401 (attaches the methods of Array)
from . import linalg as linalg
from . import random as random
from ._assembly import *
from ._compare import *
from ._conversion import *
from ._core import Array as Array
from ._core import CompileError as CompileError
from ._core import Device as Device
from ._core import DeviceError as DeviceError
from ._core import InternalError as InternalError
from ._core import KernelError as KernelError
from ._core import UnsupportedError as UnsupportedError
from ._creation import *
from ._dtypes import *
from ._elementwise import *
from ._evaluation import *
from ._exchange import *
from ._fallback import *
from ._fuse import *
from ._futures import *
from ._manipulation import *
from ._printing import *
from ._product import *
from ._raw import *
from ._reduction import *
from ._sorting import *
from ._spellings import *
from ._standard import *

__version__ = _core.version

newaxis = None


def __getattr__(name: str) -> object:
    reason = f": it does not have {_standard.LATER[name]} yet" if name in _standard.LATER else ""
    raise AttributeError(f"module 'twinfold' has no attribute {name!r}{reason}")
