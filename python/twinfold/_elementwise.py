"""One function for each row of the operation table. The build writes this module's stub from it too."""

from ._operations import FUNCTIONS

__all__ = list(FUNCTIONS)
globals().update(FUNCTIONS)
