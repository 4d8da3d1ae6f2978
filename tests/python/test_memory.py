"""Loops take the memory of a few of their steps, however many there are."""

import numpy as np
import pytest

import twinfold as tw
from support import assert_same, data, run_python

MIB = 2**20


def shrink(x):
    for _ in range(60):
        x = x[1:] + x[:-1]
    return x


def overlap(x):
    for shift in range(1, 60):
        x[shift:] = np.maximum(x[shift:], x[:-shift])
    return x


def keep_sums(x):
    sums = []
    for _ in range(100):
        x = x + np.roll(x, 1)
        sums.append(x.sum())
    return np.stack(sums)


def keep_history(x):
    history = np.zeros_like(x, shape=(100, 3))
    for step in range(100):
        x = x + np.roll(x, 1)
        history[step] = x[:3]
    return history


def refill(x):
    for _ in range(100):
        new = np.empty_like(x)
        new[1:], new[0] = x[1:] + x[:-1], 1
        x = new
    return x


@pytest.mark.parametrize(
    ("program", "mebibytes"),
    [(shrink, 16), (overlap, 16), (keep_sums, 32), (keep_history, 32), (refill, 96)],
)
def test_a_loop_reuses_the_memory_of_its_earlier_steps(program, mebibytes):
    x = data(1, MIB // 2, "int64")
    tw.release_memory()
    before = tw.stats()["bytes_in_use"]
    assert_same(tw.fuse(program, strict=True)(x.copy()), program(x))
    # Nothing was given back, so this is the peak.
    assert tw.stats()["bytes_in_use"] + tw.stats()["bytes_cached"] - before <= mebibytes * MIB


def test_a_hopeless_reader_of_the_steps_spoils_nothing_else():
    x, sums = tw.ones(MIB // 8, device="cpu"), []
    for step in range(8):
        x = x + tw.roll(x, 1)
        sums.append(x.sum())
        if step == 3:
            hopeless = tw.cumsum(tw.broadcast_to(x, (2**30, x.size)), 0)[-1, :2] + 1
    tw.eval(x)
    assert [total.item() for total in sums] == [MIB // 8 * 2**step for step in range(1, 9)]
    with pytest.raises(MemoryError):
        tw.eval(hopeless)


def test_outgrown_buffers_are_given_back():
    source = """
        import twinfold as tw
        for mebibytes in range(1, 65):
            tw.empty(mebibytes << 20, tw.uint8, device="cpu")
        print(tw.stats()["bytes_cached"] >> 20)
    """
    assert int(run_python(source)) <= 256 + 3 * 64
