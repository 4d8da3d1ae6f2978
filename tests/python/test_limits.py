"""The stated limits can be reached, and are refused quickly beyond that."""

import numpy as np
import pytest

import twinfold as tw


@pytest.mark.parametrize(
    "code",
    [
        "tw.zeros((1,) * 33)",
        "tw.zeros((1,) * 32)[None]",
        "tw.stack([tw.zeros((1,) * 32)] * 2)",
        "tw.asarray(np.zeros((1,) * 33))",
        "tw.zeros(2**64)",
        "tw.zeros(2**56 + 1, tw.uint8)",
        "tw.zeros((2**40, 2**40))",
        "tw.zeros((0, 2**62, 2**62))",
        "tw.zeros(2**40)[:, None] + tw.zeros(2**40)",
        "tw.zeros(2**56, tw.uint8) + 1.0",
        "tw.zeros(4).reshape(4, 2**62 + 1)",
        "tw.zeros(0).reshape(2**32, 2**32)",
        "tw.zeros((2**40, 1)) @ tw.zeros((1, 2**40))",
        "tw.zeros((2, 2**40))[tw.zeros(2**20, tw.int64)]",
        "tw.broadcast_to(tw.zeros(1), (2**32, 2**32))",
        "tw.arange(1 - 2**63, 2**63 - 1)",
        "tw.arange(0, 1, 1e-300)",
        "tw.linspace(0, 1, 2**62)",
        "tw.eye(2**32)",
        "tw.tile(tw.zeros(2**40), 2**40)",
        "tw.repeat(tw.zeros(3), 2**62)",
        "tw.repeat(tw.zeros(4), tw.asarray([2**62] * 4))",
        "tw.concat([tw.zeros(2**55, tw.uint8)] * 300)",
        "tw.random.default_rng(1).random((2**40, 2**40))",
        "tw.asarray(np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (2**62,)))",
        "tw.RawModule(' ' * 2**25)",
    ],
)
def test_past_a_limit_is_refused_at_its_line(code):
    with pytest.raises(ValueError):
        eval(code, {"np": np, "tw": tw})


@pytest.mark.parametrize(
    "code", ["tw.argsort(tw.zeros(2**56, tw.uint8))", "tw.repeat(tw.zeros(2), tw.asarray([2**45, 1]))"]
)
def test_what_cannot_be_stored_is_refused_before_it_is_scanned(code):
    with pytest.raises(MemoryError):
        eval(code, {"np": np, "tw": tw})


def test_an_array_may_reach_each_limit():
    assert (tw.ones((1,) * 32) + 1).sum().item() == 2
    assert tw.ones(2**56, tw.uint8)[-1].item() == 1
