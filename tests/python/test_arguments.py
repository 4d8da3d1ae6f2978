"""What a fused function does to the lists and dicts among its arguments, and how it binds as a method."""

import collections
import ctypes
import inspect

import numpy as np
import pytest

import twinfold as tw
from support import is_simulated


class Attributes(dict):
    def __init__(self, **items):
        super().__init__(items)
        self.__dict__ = self


class Dotted(dict):
    __getattr__, __setattr__ = dict.get, dict.__setitem__


class Counted(dict):
    count = 0


@pytest.fixture(params=["called", "submitted"])
def call(request):
    """Fuses a function and runs it to the end."""
    if request.param == "called":
        return lambda function, *arguments: tw.fuse(function)(*arguments)
    return lambda function, *arguments: tw.fuse(function).submit(*arguments).result()


@pytest.mark.parametrize("size", [4, 2_000_000])
def test_a_submission_has_changed_its_containers_when_it_returns(size, device):
    @tw.fuse(device=device)
    def step(state, history):
        state["w"] = state["w"] + 1
        history.append(state["w"] * 2)

    size = min(size, 5000) if is_simulated(device) else size
    state, history = {"w": np.zeros(size)}, [np.zeros(size)]
    futures = [step.submit(state, history) for _ in range(3)]
    state["note"] = "later"
    tw.when_all(*futures).wait()
    assert (list(state), state["w"][-1]) == (["w", "note"], 3)
    assert [(type(x), x[-1]) for x in history] == [(np.ndarray, value) for value in (0, 2, 4, 6)]


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict, Attributes, Dotted])
def test_changes_to_a_dict_by_another_name_are_kept(kind, call):
    state = kind(w=np.zeros(3), steps=0, old=None)

    def step(argument):
        state["steps"] += 1
        argument["w"] = argument["w"] + 1
        argument["new"] = argument.pop("old")

    call(step, state)
    assert {**state, "w": state["w"].tolist()} == {"w": [1, 1, 1], "steps": 1, "new": None}


def test_changes_to_a_list_by_another_name_are_kept(call):
    x = np.zeros(1)
    grown, set_apart = [x], [x, 0]

    def change(first, second):
        grown.append("outside")
        first.append("inside")
        set_apart[1] = 1
        second[0] = second[0] + 5

    call(change, grown, set_apart)
    assert grown[0] is x
    assert (grown[1:], set_apart[0].tolist(), set_apart[1]) == (["outside", "inside"], [5], 1)


@pytest.mark.parametrize("state", [{0: 0, 1: np.ones(1)}, [0, np.ones(1)]])
def test_two_changes_to_one_item_are_an_error(state, call):
    def bump(argument):
        state[0] += 1
        argument[0] += 1

    with pytest.raises(RuntimeError, match="item 0 was changed both"):
        call(bump, state)


def test_the_order_of_keys_and_the_attributes_of_a_subclass_come_back(call):
    def change(ordered, counted, *dotted):
        ordered.move_to_end("a")
        counted.count += 1
        for each in dotted:
            each.a = each.a * 2

    arguments = [kind(a=np.ones(2), b=0) for kind in (collections.OrderedDict, Counted, Attributes, Dotted)]
    call(change, *arguments)
    assert (list(arguments[0]), arguments[1].count) == (["b", "a"], 1)
    for each in arguments[2:]:
        assert (list(each), type(each.a), each["a"].tolist()) == (["a", "b"], np.ndarray, [2, 2])


def test_a_reordered_dict_keeps_each_value_with_its_key(call):
    arrays = collections.OrderedDict(a=np.zeros(1), b=np.ones(1))
    arrays.move_to_end("a")
    result = call(lambda arrays: collections.OrderedDict(arrays, c=arrays["b"] * 2), arrays)
    assert [(key, x[0]) for key, x in result.items()] == [("b", 1), ("a", 0), ("c", 2)]


def test_a_fused_method_looks_like_a_bound_one():
    class Model:
        @tw.fuse
        def predict(self, x, slope):
            """A line."""
            return x * slope

        @tw.fuse
        @staticmethod
        def twice(x):
            return x * 2

    method = Model().predict
    assert method == method.__self__.predict != Model().predict
    assert Model().twice(np.ones(1)) == 2
    assert (str(inspect.signature(method)), method.__doc__, method.__name__) == (
        "(x, slope)",
        "A line.",
        "predict",
    )


def test_a_subclass_sees_each_write_once(call):
    class Halving(dict):
        def __setitem__(self, key, value):
            super().__setitem__(key, value / 2)
            setattr(self, key, self[key])

    def step(state):
        state.a += 1
        state["b"] = state["a"]

    state = Halving()
    state["a"] = np.full(1, 6.0)
    call(step, state)
    assert (state["a"][0], state["b"][0], type(state.b)) == (4, 2, np.ndarray)
    assert state.a is state["a"] and state.b is state["b"]


def test_a_defaultdict_keeps_its_factory(call):
    assert call(lambda d: d["a"] + d["absent"], collections.defaultdict(int, a=np.ones(1))) == 1


def test_slots_go_in_and_out(call):
    class Slotted(list):
        __slots__ = ("__weakref__", "count", "unset")

    def step(items):
        items.count += 1
        result = Slotted([items[0] + 1])
        result.count = 7
        return result

    items = Slotted([np.ones(1)])
    items.count = 0
    result = call(step, items)
    assert (items.count, result.count, type(result[0])) == (1, 7, np.ndarray)


def test_attributes_are_no_arguments(call):
    root = Counted(child=Counted(x=np.ones(1)))
    root["child"].parent, root.scale = root, tw.ones(1)

    def step(root):
        root["child"].count += 1
        return root["child"]["x"] + 1

    assert type(call(step, root)) is np.ndarray
    assert (root["child"].count, root["child"].parent is root, type(root.scale)) == (1, True, tw.Array)


def test_a_function_that_would_run_later_is_refused():
    def steps(x):
        yield x

    with pytest.raises(TypeError, match="would run after the call"):
        tw.fuse(steps)


def test_c_values_pass_as_they_are(call):
    handle = ctypes.c_void_p(5)
    assert call(lambda x, given: given, np.ones(1), handle) is handle


def test_overlaps_are_found_among_many_arguments(call):
    def shift(pieces):
        for piece in pieces:
            piece += piece[0]

    ours, theirs = np.arange(300), np.arange(300)
    starts = np.random.default_rng(1).permutation(290)[:100]

    def pieces_of(x):
        return [x[start : start + 2 + start % 9] for start in starts] + [x[::7]]

    call(shift, pieces_of(ours))
    shift(pieces_of(theirs))
    assert ours.tolist() == theirs.tolist()


def test_one_container_is_returned_as_one(call):
    first, second = call(lambda x: [[x + 1]] * 2, np.ones(1))
    assert first is second


def test_the_functions_own_error_comes_before_a_conflict(call):
    state = {"x": np.ones(1), "count": 0}

    def fail(argument):
        argument["count"], state["count"] = 1, 2
        raise KeyError("cause")

    with pytest.raises(KeyError, match="cause"):
        call(fail, state)
