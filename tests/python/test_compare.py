"""`compare`, which runs a function on every device."""

import numpy as np

import twinfold as tw


def test_compare_counts_differences_and_leaves_its_inputs_alone(gpu):
    x, calls = np.arange(5.0), []

    def changeable(a, by):
        calls.append(None)
        a[:3] += by * len(calls)

    comparison = tw.compare(changeable, x, 2)
    assert (comparison.agrees, comparison.devices[-1].differing, x[0]) == (False, 3, 0)
    assert "NumPy takes" in str(tw.compare(tw.fuse(np.sqrt), x))
    assert tw.compare(tw.sqrt, x).numpy_seconds is None


def test_compare_finds_arrays_in_containers(gpu):
    def bump(arrays):
        arrays["xs"][0] += 1

    x = np.zeros(3)
    comparison = tw.compare(bump, {"xs": [x]})
    assert (comparison.agrees, comparison.largest_difference, x.tolist()) == (True, 0, [0, 0, 0])
    assert comparison.devices[-1].bytes_per_second > 0
