"""The C++ interface inside a program that nvcc builds."""

import shutil
import subprocess

import pytest

from support import BUILD, ROOT

pytestmark = pytest.mark.skipif(shutil.which("nvcc") is None, reason="no nvcc")


def nvcc(source, program, *options):
    flags = [
        "-std=c++20",
        f"-I{ROOT}/include",
        f"-L{BUILD}",
        f"-Xlinker=-rpath={BUILD},--allow-shlib-undefined",
    ]
    subprocess.run(["nvcc", *flags, *options, source, "-ltwinfold", "-o", program], check=True)
    return program


def test_headers_and_errors_work_with_nvccs_older_standard_and_compiler(tmp_path):
    program = nvcc(ROOT / "tests/cuda/on_the_host.cu", tmp_path / "program")
    assert subprocess.check_output([program], timeout=30, text=True).splitlines() == [
        "14",
        "add: shapes (3,) and (5,) do not broadcast",
    ]


def test_stream_scope_keeps_the_order_without_blocking_on_a_gpu(real_gpu, tmp_path):
    program = nvcc(ROOT / "tests/cuda/stream_scope.cu", tmp_path / "program", "-arch=native")
    assert subprocess.check_output([program], timeout=30) == b"ok\n"
