"""Many threads at once, and when the GIL is released."""

import concurrent.futures

import numpy as np

import twinfold as tw
from support import assert_same, data, is_simulated, run_python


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


#: Defines `lets_others_run`, which says whether another thread got the GIL during a call.
WATCHER = """
        import sys, threading, time, twinfold as tw

        # From here on, a thread gets the GIL only when its holder gives it up.
        sys.setswitchinterval(1000)
        turns = 0

        def watch():
            global turns
            while True:
                turns += 1
                time.sleep(0)

        def lets_others_run(function, *arguments):
            before = turns
            function(*arguments)
            return turns != before

        threading.Thread(target=watch, daemon=True).start()
"""


def test_the_gil_is_released_to_compile_but_not_for_small_work(tmp_path):
    source = """
        def evaluate(steps):
            x = tw.ones(3, device="cpu")
            for _ in range(steps):
                x = tw.sin(x)
            tw.eval(x)

        evaluate(0)
        print(any(lets_others_run(evaluate, steps) for steps in range(1, 100)))
        print(any(lets_others_run(evaluate, 1) for _ in range(1000)))
    """
    assert run_python(WATCHER + source, TWINFOLD_CACHE_DIR=str(tmp_path)) == "True\nFalse"


def test_the_gil_is_released_while_kernels_run(kind):
    source = f"""
        from support import find_device

        x = tw.arange({2**11 if kind == "simulated" else 2**22}, device=find_device({kind!r})) * 7919 % 1000
        fused = tw.fuse(tw.sin)
        for work in lambda: tw.sin(x), lambda: fused(x), lambda: tw.sort(x), lambda: x[x]:
            run = lambda: tw.eval(work())
            # Whatever is stored or compiled for later calls is so by now.
            run(), run(), run()
            deadline = time.monotonic() + 20
            while not (has_let := lets_others_run(run)) and time.monotonic() < deadline:
                pass
            print(has_let, end=" ")
    """
    assert run_python(WATCHER + source) == "True True True True"
