"""Random programs agree with NumPy exactly, fused and unfused, on every device."""

import pytest

import random_programs
import shrinking
from generation import generate
from programs import Program
from support import DEVICE_KINDS, run_python

SEEDS = {"cpu": 200, "simulated": 60, "gpu": 100}
BATCH = 20


@pytest.mark.parametrize(
    ("kind", "first"),
    [(kind, n) for kind in DEVICE_KINDS for n in range(0, SEEDS[kind], BATCH)],
    indirect=["kind"],
)
def test_programs_agree_with_numpy(kind, first):
    for seed in range(first, first + BATCH):
        if report := random_programs.failure(seed, kind):
            pytest.fail(report, pytrace=False)


def test_a_seed_names_one_program():
    assert generate(5, 1000) == generate(5, 1000) != generate(6, 1000)


def test_a_failure_is_shrunk_to_a_script_that_shows_it():
    # The reference and Twinfold differ in their names, which stands in for a fault.
    fault = "v4 = v2 + len(xp.__name__)"
    program = Program(
        ("v0 = given(data(1, (640,), 'int32'))", "v1 = given(data(2, (640,), 'int32'))"),
        ("v2 = v0 * 2", "v3 = v1 + v2", fault, "v1[...] = 0"),
    )
    report = shrinking.report(program, "cpu", "cpu", "own fused")
    assert str(Program(("v0 = given(data(1, (2,), 'int32'))",), ("v2 = v0 * 2", fault))) in report
    assert run_python(report).startswith("v4: 2 of 2 differ")
