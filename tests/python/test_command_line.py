"""The command line."""

import json
import pickle
import signal

import numpy as np
import pytest

from support import assert_same, data, run_python
from twinfold import _cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the status and all that was printed. It starts in a folder that holds x.npy."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.arange(4, dtype="float32"))
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda *words: (_cli.main(list(words)), "".join(capsys.readouterr()))
    signal.signal(signal.SIGTERM, handler)


ARRAYS = {
    "plain": data(1, (5, 7, 3), "float32"),
    "fortran": data(1, (9, 7), "float64").T,
    "big-endian": data(1, 50, "int32").astype(">i4"),
    "0-d": np.array(2.5, "float16"),
    "empty": np.empty((0, 3), "uint8"),
}


@pytest.mark.parametrize("x", ARRAYS.values(), ids=ARRAYS)
def test_eval_reads_any_file_in_blocks_and_may_replace_it(run, x, device, monkeypatch, tmp_path):
    monkeypatch.setattr(_cli.evaluating, "BLOCK", 16)
    np.save("x.npy", x)
    assert run("eval", "-x**2 * sqrt(4) / 44.3", "-o", "x.npy", "x=x.npy", "--device", str(device)) == (0, "")
    assert_same(np.load("x.npy"), np.asarray(-(x**2) * 2.0 / 44.3))
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


def test_eval_reads_archives_reduces_prints_and_explains(run):
    np.savez_compressed("both.npz", a=np.eye(4), other=np.ones(4))
    assert run("eval", "sum(a.T @ (x + b), axis=0)", "a=both.npz", "b=both.npz:other", "x=x.npy") == (
        0,
        "10.0\n",
    )
    assert "multiply" in run("eval", "x * 2", "x=x.npy", "--explain")[1]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x + * 2", "at column 5\n  x + * 2\n      ^"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("xx + 1", "did you mean 'x'"),
        ("__import__('os')", "unknown function"),
        ("x.__class__", "only numbers, names"),
        ("add(x, x, x)", "takes 2 arguments"),
        ("x + 9**9**9", "range"),
        ("x & 1", "float32"),
        pytest.param("-" * 201 + "x", "nested over 200", id="deep"),
        pytest.param("x" + "+x" * 30_000, "nested over 200", id="long"),
        pytest.param("x" + " " * 70_000, "over 64 KiB", id="large"),
    ],
)
def test_a_bad_expression_is_explained(run, expression, message):
    status, text = run("eval", "--device=cpu", "--", expression, "x=x.npy")
    assert status == 2
    assert message in text


def test_a_bad_file_is_named_with_its_cause(run, tmp_path):
    whole = (tmp_path / "x.npy").read_bytes()
    np.save("objects.npy", np.array([None]))
    np.save("complex.npy", np.array([1j]))
    np.savez("two.npz", a=1, b=2)
    written = {
        "short": whole[:-1],
        "header": whole[:20],
        "text": b"1,2\n",
        "pickle": pickle.dumps([]),
        "zip": b"PK\3\4",
    }
    for name, contents in written.items():
        (tmp_path / name).write_bytes(contents)
    causes = {
        "short": "truncated",
        "header": "truncated",
        "zip": "truncated",
        "text": "not a .npy",
        "pickle": "a pickle",
        "objects.npy": "pickled",
        "complex.npy": "complex128",
        "two.npz": "['a', 'b']",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        status, text = run("eval", "x", f"x={name}")
        assert (status, text.startswith(f"twinfold: {name}: "), cause in text) == (2, True, True), text


def test_an_output_is_not_misnamed_as_an_archive(run, tmp_path):
    status, text = run("eval", "x", "x=x.npy", "-o", "out.npz")
    assert (status, "name it .npy" in text, (tmp_path / "out.npz").exists()) == (2, True, False)


def test_an_interrupt_leaves_the_old_output_and_no_partial_file(run, monkeypatch, tmp_path):
    def interrupted(steps, *_, **__):
        yield steps[0]
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(_cli.evaluating, "track", interrupted)
    assert run("eval", "x + 1", "x=x.npy", "-o", "x.npy") == (130, "")
    assert np.load("x.npy").tolist() == [0, 1, 2, 3]
    assert len(list(tmp_path.iterdir())) == 1


def test_compare_gives_a_table_json_and_a_plot(run, gpu, tmp_path):
    status, text = run("compare", "exp(x) * y", "--sizes", "10..100", "--json", "--plot", "times.png")
    rows = json.loads(text)["rows"]
    assert (status, [row["elements"] for row in rows]) == (0, [10, 100])
    assert str(gpu) in [report["device"] for report in rows[0]["devices"]]
    assert rows[1]["largest_difference"] < 1e-3
    assert (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")
    assert "the CPU" in run("compare", "erf(x)", "x=x.npy")[1]


def test_info_says_why_there_is_no_gpu():
    text = run_python("from twinfold._cli import main; main(['info'])", CUDA_VISIBLE_DEVICES="")
    assert "vector width" in text
    assert "cuda:0 cannot be used: " in text
