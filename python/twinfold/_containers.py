"""Rebuilding the tuples, lists and dicts in which arrays travel."""

import copy
from collections.abc import Callable, Sequence
from typing import Any


def with_values(container: Any, values: Sequence[Any]) -> Any:
    """A container of the same type and keys that holds `values`."""
    if isinstance(container, tuple):
        return getattr(container, "_make", tuple)(values)
    result = copy.copy(container)
    for key, value in zip(
        container if isinstance(container, dict) else range(len(values)), values, strict=True
    ):
        result[key] = value
    return result


def refill(container: Any, source: Any) -> None:
    """Gives a list or a dict the contents of another."""
    if isinstance(container, list):
        container[:] = source
    else:
        container.clear()
        container.update(source)


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `change` applied to everything in it that is not a container."""
    if not isinstance(value, tuple | list | dict):
        return change(value)
    items = value.values() if isinstance(value, dict) else value
    return with_values(value, [map_leaves(change, item) for item in items])


def leaves_of(value: Any) -> list[Any]:
    """Everything in `value` that is not a container."""
    leaves: list[Any] = []
    map_leaves(leaves.append, value)
    return leaves
