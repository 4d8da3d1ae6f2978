"""`submit` and its futures. The C++ tests hold up a device to show that they overlap."""

import asyncio
import concurrent.futures
import contextlib
import gc
import weakref

import numpy as np
import pytest

import twinfold as tw
from support import assert_same, data, is_simulated, run_python


@pytest.fixture
def x(device):
    return data(1, 3000 if is_simulated(device) else 1 << 21, "int32")


def test_a_future_can_be_waited_for_in_every_way(x, device):
    scale = tw.fuse(lambda a, *, by: {"scaled": a * by}, device=device)

    async def awaited():
        return await scale.submit(x, by=3)

    first, second = scale.submit(x, by=1), scale.submit(x, by=2).then(lambda result: result["scaled"])
    assert concurrent.futures.wait([first, second]).done == {first, second}
    assert first.done()
    assert_same(tw.when_all(first, second).result()[1], x * 2)
    assert_same(asyncio.run(awaited())["scaled"], x * 3)
    assert tw.when_all().result() == ()


def test_dropped_futures_keep_their_buffers_and_their_order(x, device):
    @tw.fuse(device=device)
    def step(a, b):
        a *= 3
        a += b

    expected = x.copy()
    for k in range(6):
        step.submit(x[k:], np.full(len(x) - k, k, x.dtype))
        step.__wrapped__(expected[k:], k)
    gc.collect()
    assert_same(np.asarray(tw.asarray(x)), expected)


def test_resident_work_and_methods_can_be_submitted(device):
    class Scaler:
        factor = 3

        @tw.fuse
        def scale(self, a):
            return a * self.factor

    a = tw.arange(4, device=device)
    assert Scaler().scale.submit(a).result().tolist() == Scaler().scale(a).tolist() == [0, 3, 6, 9]


def test_an_error_goes_to_whoever_waits(x, device):
    future = tw.fuse(lambda a: a + a[:2], device=device).submit(x)
    for each in future, future.then(print), tw.when_all(future):
        with pytest.raises(ValueError, match="do not broadcast"):
            each.wait()
    with pytest.raises(MemoryError):
        tw.fuse(lambda: tw.ones(2**46, device=device)).submit().result()


def test_an_interrupt_inside_a_submitted_function_reaches_the_caller(x, device):
    @tw.fuse(device=device)
    def interrupted(a):
        a += 1
        raise KeyboardInterrupt

    expected = x + 1
    with pytest.raises(KeyboardInterrupt):
        interrupted.submit(x)
    assert_same(x, expected)


def test_a_future_from_before_a_fork_never_hangs_the_child():
    source = """
        import concurrent.futures, os, signal, pytest, twinfold as tw

        finished, unfinished = tw.when_all(), tw.when_all(concurrent.futures.Future())
        if os.fork() == 0:
            signal.alarm(60)
            for wait in unfinished.wait, unfinished.exception, lambda: tw.when_all(unfinished):
                with pytest.raises(RuntimeError, match="forked"):
                    wait()
            print(finished.result(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(source, PYTHONWARNINGS="ignore") == "()"


def test_exit_waits_for_callbacks():
    source = """
        import time, numpy as np, twinfold as tw

        tw.fuse(np.sin).submit(np.ones(1 << 24)).then(lambda _: time.sleep(0.1)).then(print)
    """
    assert run_python(source) == "None"


def test_the_exit_waits_for_joined_futures_and_for_what_callbacks_submit():
    source = """
        import time, numpy as np, twinfold as tw

        f, a = tw.fuse(np.sin), np.ones(1 << 22)
        report = lambda _: (time.sleep(0.2), print("called", flush=True))
        tw.when_all(f.submit(a)).then(report)
        f.submit(a).then(lambda r: (time.sleep(0.3), f.submit(r).then(report)))
    """
    assert run_python(source).split() == ["called"] * 2


def test_a_failed_submission_lets_go_of_its_arguments_without_the_collector():
    def fail(x):
        raise KeyError

    x = np.ones(3)
    alive = weakref.ref(x)
    gc.disable()
    try:
        with contextlib.suppress(KeyError):
            tw.fuse(fail).submit(x).wait()
        del x
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("size", "waited"), [(8, "tw.when_all(square.submit(x).then(len))"), (1 << 19, "square.submit(x)")]
)
def test_an_interrupt_at_any_moment_of_a_submission_reaches_the_caller_and_lets_it_exit(size, waited):
    source = f"""
        import signal, numpy as np, twinfold as tw

        square, x = tw.fuse(lambda a: a * a), np.ones({size})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        square(x)
        for turn in range(200):
            try:
                signal.setitimer(signal.ITIMER_REAL, (100 + turn) * 1e-6)
                while True:
                    {waited}.result()
            except KeyboardInterrupt:
                pass
        print(square.submit(x).result().sum())
    """
    assert run_python(source) == f"{size}.0"


def test_a_long_chain_ends():
    first = concurrent.futures.Future()
    last = tw.when_all(first).then(len)
    for _ in range(5000):
        last = tw.when_all(last.then(lambda count: count + 1)).then(sum)
    first.set_result(None)
    assert last.result(0) == 5001


def test_a_callback_may_wait_for_an_earlier_follower_and_for_its_own():
    first, seen = concurrent.futures.Future(), []
    source = tw.when_all(first)
    earlier = source.then(len).then(str)
    own = tw.fuse(np.sum).submit
    source.add_done_callback(lambda _: seen.extend([earlier.result(0), own(np.ones(3)).then(int).result(9)]))
    first.set_result(None)
    assert seen == ["1", 3]
