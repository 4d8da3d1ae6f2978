"""Every device, vector width and thread count gives the bits that were recorded."""

import platform
from pathlib import Path

import pytest

import digests
from support import run_python

CHECK = "import digests; print(digests.mismatches('cpu'))"


@pytest.mark.parametrize("mode", ["own", "own fused"])
def test_every_device_gives_the_recorded_bits(device, mode):
    assert len(digests.load()) > 50
    assert digests.mismatches(device, mode) == []


def test_one_thread_gives_the_recorded_bits():
    assert run_python(CHECK, TWINFOLD_THREADS="1") == "[]"


def test_avx2_gives_the_recorded_bits():
    if platform.machine() != "x86_64" or " avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU has no AVX2")
    assert run_python(CHECK, TWINFOLD_CPU="haswell") == "[]"
