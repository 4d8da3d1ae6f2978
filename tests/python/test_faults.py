"""Threads, shortage of memory, interrupts and limits."""

import concurrent.futures
import signal

import numpy as np
import pytest

import twinfold as tw
from support import assert_same, data, is_simulated, run_python, start_python


def test_many_threads_share_their_inputs(device):
    values = data(1, (30, 40) if is_simulated(device) else (300, 400), "int32")
    shared, counter = tw.asarray(values, device=device) + 0, tw.zeros(5, tw.int64, device=device)
    scaled = tw.fuse(lambda x, k: tw.sort((x * k).sum(axis=k % 2)), device=device)

    def work(k):
        tw.add(counter, 1, out=counter)
        results = scaled(shared, k).to_device("cpu"), scaled(values, k), scaled.submit(values, k).result()
        for result in results:
            assert_same(np.asarray(result), np.sort((values * k).sum(axis=k % 2)))

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(48)))
    assert counter.tolist() == [48] * 5


def test_running_out_of_memory_at_any_point_loses_nothing():
    source = """
        import numpy as np, twinfold as tw
        from support import data, find_device

        gpu, values = find_device("simulated"), data(1, (64, 64), "int32")
        x = tw.asarray(values, device=gpu)
        steps = [lambda x: (x.T + x).sum(0), np.sort, lambda x: x[x > 0], lambda x: np.cumsum(x @ x, 1)]
        outcomes = set()
        for spare in range(0, 200_000, 12_000):
            ballast = [tw.empty(1024, tw.uint8, device=gpu) for _ in range((240_000 - spare) // 1024)]
            for step in steps:
                try:
                    assert step(x).tolist() == step(values).tolist()
                    outcomes.add("right")
                except MemoryError:
                    outcomes.add("refused")
            del ballast
            assert x.tolist() == values.tolist()
        print(*sorted(outcomes), tw.stats()["bytes_in_use"])
    """
    assert run_python(source, TWINFOLD_GPU_MEMORY_LIMIT="262144") == "refused right 16384"


def test_an_interrupt_leaves_each_call_whole():
    process = start_python("""
        import numpy as np, twinfold as tw

        x, step = np.zeros(1 << 22), tw.fuse(lambda x: np.add(x, 1, out=x))
        try:
            print(step(x)[0], flush=True)
            while True:
                step(x)
        except KeyboardInterrupt:
            print(step(x).min() == x.max())
    """)
    assert process.stdout.readline() == "1.0\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == ("True\n", "")


@pytest.mark.parametrize(
    "code",
    [
        "tw.zeros((1,) * 33)",
        "tw.zeros((2**40, 2**40))",
        "tw.zeros(2**40)[:, None] + tw.zeros(2**40)",
        "tw.tile(tw.zeros(2**40), 2**40)",
        "tw.repeat(tw.zeros(3), 2**62)",
        "tw.concat([tw.zeros(2**55, tw.uint8)] * 300)",
        "tw.RawModule(' ' * 2**25)",
    ],
)
def test_past_a_limit_is_refused_at_its_line(code):
    with pytest.raises(ValueError):
        eval(code)
