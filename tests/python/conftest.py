"""Fixtures that run a test on every device, and both fused and unfused."""

import signal

import numpy as np
import pytest

import twinfold as tw
from support import DEVICE_KINDS, find_device


def _present(kind):
    return kind if find_device(kind) else pytest.skip("no GPU")


@pytest.fixture(params=DEVICE_KINDS)
def kind(request):
    """What another process gives to `find_device`."""
    return _present(request.param)


@pytest.fixture(params=DEVICE_KINDS[1:])
def gpu_kind(request):
    """The simulated GPU, and a real one."""
    return _present(request.param)


@pytest.fixture
def device(kind):
    return find_device(kind)


@pytest.fixture
def gpu(gpu_kind):
    return find_device(gpu_kind)


@pytest.fixture
def real_gpu():
    return find_device(_present("gpu"))


@pytest.fixture(params=["unfused", "fused"])
def fuse(request):
    """`tw.fuse`, or a decorator that does nothing."""
    return tw.fuse(strict=True) if request.param == "fused" else lambda function: function


@pytest.fixture(autouse=True)
def _quiet_numpy():
    """The references overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


def pytest_configure():
    # A job in the background starts deaf to Ctrl-C, and so would its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
