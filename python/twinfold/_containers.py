"""Rebuilding the tuples, lists and dicts in which arrays travel."""

import copy
import operator
from collections.abc import Callable, Sequence
from typing import Any

_ABSENT = object()
_CONFLICT = "was changed both through a fused function's argument and by another name; use only the argument"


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


def share_attributes(stand_in: Any, container: Any) -> None:
    """Makes the attributes of a container's copy the container's own."""
    attributes = getattr(container, "__dict__", None)
    if attributes is not None:
        object.__setattr__(stand_in, "__dict__", stand_in if attributes is container else attributes)


def _are_identical(a: Sequence[Any], b: Sequence[Any]) -> bool:
    return len(a) == len(b) and all(map(operator.is_, a, b))


def _changes(before: dict[Any, Any], after: dict[Any, Any]) -> dict[Any, Any]:
    values = {key: after.get(key, _ABSENT) for key in (*before, *after)}
    return {key: value for key, value in values.items() if value is not before.get(key, _ABSENT)}


def _check_apart(ours: dict[Any, Any], theirs: dict[Any, Any]) -> None:
    for key in ours.keys() & theirs.keys():
        raise RuntimeError(f"item {key!r} {_CONFLICT}")


def _merge_dict(container: dict[Any, Any], contents: Sequence[Any], after: dict[Any, Any]) -> None:
    before = dict(zip(contents[: len(contents) // 2], contents[len(contents) // 2 :], strict=True))
    ours, theirs = _changes(before, after), _changes(before, container)
    _check_apart(ours, theirs)
    for key, value in ours.items():
        if value is _ABSENT:
            del container[key]
        else:
            container[key] = value
    if not theirs and list(container) != list(after):
        for key in after:
            container[key] = container.pop(key)


def _merge_list(container: list[Any], before: Sequence[Any], after: list[Any]) -> None:
    if _are_identical(container, before):
        container[:] = after
    elif _are_identical(after[: len(before)], before):
        container.extend(after[len(before) :])
    elif len(container) == len(before) == len(after):
        ours, theirs = (
            _changes(dict(enumerate(before)), dict(enumerate(each))) for each in (after, container)
        )
        _check_apart(ours, theirs)
        for position, value in ours.items():
            container[position] = value
    else:
        raise RuntimeError(f"a list {_CONFLICT}")


def merge(container: Any, before: Sequence[Any], after: Any) -> None:
    """Makes the changes to a list or a dict that were made to its copy, and keeps those made to it meanwhile.

    `before` is what both held at first: the values, after the keys if there are any.
    """
    (_merge_list if isinstance(container, list) else _merge_dict)(container, before, after)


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
