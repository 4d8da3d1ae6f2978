"""Names for the kinds of argument that many functions take."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from ._core import Device

#: Whatever `asarray` takes. No type can describe it, since Imath's arrays have no annotations.
ArrayLike: TypeAlias = Any
#: Whatever `numpy.dtype` takes, or None for the default.
DTypeLike: TypeAlias = Any
DeviceLike: TypeAlias = Device | str | None
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = ShapeLike | None
