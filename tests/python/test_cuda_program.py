"""The C++ interface inside a program that nvcc builds."""

import shutil
import subprocess
from pathlib import Path

import pytest

import twinfold as tw

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="no nvcc")
def test_stream_scope_keeps_the_order_without_blocking_on_a_gpu(real_gpu, tmp_path):
    library = Path(tw._core.__file__).parents[2]
    program = tmp_path / "program"
    flags = ["-std=c++20", "-arch=native", f"-I{ROOT}/include", f"-L{library}", f"-Xlinker=-rpath={library}"]
    subprocess.run(
        ["nvcc", *flags, ROOT / "tests/cuda/stream_scope.cu", "-ltwinfold", "-o", program], check=True
    )
    assert subprocess.check_output([program], timeout=30) == b"ok\n"
