"""The C++ interface inside a program that nvcc builds."""

import shutil
import subprocess

import pytest

from support import BUILD, ROOT


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="no nvcc")
def test_stream_scope_keeps_the_order_without_blocking_on_a_gpu(real_gpu, tmp_path):
    program = tmp_path / "program"
    flags = ["-std=c++20", "-arch=native", f"-I{ROOT}/include", f"-L{BUILD}", f"-Xlinker=-rpath={BUILD}"]
    subprocess.run(
        ["nvcc", *flags, ROOT / "tests/cuda/stream_scope.cu", "-ltwinfold", "-o", program], check=True
    )
    assert subprocess.check_output([program], timeout=30) == b"ok\n"
