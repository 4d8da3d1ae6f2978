"""Rebuilding the tuples, lists and dicts in which arrays travel."""

import collections
import contextlib
import operator
import types
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

_ABSENT = object()
_CONFLICT = "was changed both through a fused function's argument and by another name; use only the argument"


def _base_of(container: Any) -> Any:
    """The type whose methods store items as they are. A subclass's may convert, count or refuse them."""
    return next(base for base in (list, collections.OrderedDict, dict) if isinstance(container, base))


def attributes_of(container: Any) -> dict[str, Any]:
    """Those of a subclass, in its slots too, unless they are its items."""
    own = getattr(container, "__dict__", None)
    attributes = {} if own is container else dict(own or {})
    for kind in type(container).__mro__:
        for name, slot in vars(kind).items():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):
                    attributes[name] = slot.__get__(container)
    return attributes


def with_values(container: Any, values: Sequence[Any]) -> Any:
    """A container of the same type, keys and attributes that holds `values`."""
    if isinstance(container, tuple):
        result = getattr(container, "_make", tuple)(values)
    else:
        base = _base_of(container)
        result = base.__new__(type(container))
        if base is list:
            list.extend(result, values)
        else:
            for key, value in zip(container, values, strict=True):
                base.__setitem__(result, key, value)
    if type(container) in (tuple, list, dict):
        return result
    if getattr(container, "__dict__", None) is container:
        object.__setattr__(result, "__dict__", result)
    if attributes := attributes_of(container):
        # Some classes show their items as attributes too.
        old = container.values() if isinstance(container, dict) else container
        new = {id(before): after for before, after in zip(old, values, strict=True)}
        for name, value in attributes.items():
            object.__setattr__(result, name, new.get(id(value), value))
    return result


def _are_identical(a: Sequence[Any], b: Sequence[Any]) -> bool:
    return len(a) == len(b) and all(map(operator.is_, a, b))


def _changes(before: dict[Any, Any], after: dict[Any, Any]) -> dict[Any, Any]:
    values = {key: after.get(key, _ABSENT) for key in (*before, *after)}
    return {key: value for key, value in values.items() if value is not before.get(key, _ABSENT)}


def _carry_over(
    before: dict[Any, Any],
    after: dict[Any, Any],
    current: dict[Any, Any],
    store: Callable[[Any, Any], None],
    remove: Callable[[Any], None],
) -> bool:
    """Makes the changes from `before` to `after`. True if `current` has others, which it leaves."""
    ours, theirs = _changes(before, after), _changes(before, current)
    for key in ours.keys() & theirs.keys():
        raise RuntimeError(f"item {key!r} {_CONFLICT}")
    for key, value in ours.items():
        if value is _ABSENT:
            remove(key)
        else:
            store(key, value)
    return bool(theirs)


def _item_writers(container: Any) -> tuple[Callable[[Any, Any], None], Callable[[Any], None]]:
    base = _base_of(container)
    return partial(base.__setitem__, container), partial(base.__delitem__, container)


def _merge_dict(container: dict[Any, Any], contents: Sequence[Any], after: dict[Any, Any]) -> None:
    before = dict(zip(contents[: len(contents) // 2], contents[len(contents) // 2 :], strict=True))
    store, remove = _item_writers(container)
    has_others = _carry_over(before, after, container, store, remove)
    if not has_others and list(container) != list(after):
        for key, value in after.items():
            remove(key)
            store(key, value)


def _merge_list(container: list[Any], before: Sequence[Any], after: list[Any]) -> None:
    if _are_identical(container, before):
        list.__setitem__(container, slice(None), after)
    elif _are_identical(after[: len(before)], before):
        list.extend(container, after[len(before) :])
    elif len(container) == len(before) == len(after):
        old, new, current = (dict(enumerate(each)) for each in (before, after, container))
        _carry_over(old, new, current, *_item_writers(container))
    else:
        raise RuntimeError(f"a list {_CONFLICT}")


def merge(container: Any, before: Sequence[Any], after: Any) -> None:
    """Makes the changes to a list or a dict that were made to its copy, and keeps those made to it meanwhile.

    `before` is what both held at first: the values, after the keys if there are any.
    """
    (_merge_list if isinstance(container, list) else _merge_dict)(container, before, after)


def merge_attributes(container: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    """The same for what `attributes_of` gives."""
    store, remove = partial(object.__setattr__, container), partial(object.__delattr__, container)
    _carry_over(before, after, attributes_of(container), store, remove)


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
