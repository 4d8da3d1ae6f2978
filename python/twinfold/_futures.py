"""The results of submitted calls."""

from __future__ import annotations

import _thread
import atexit
import concurrent.futures
import itertools
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures._base import FINISHED, LOGGER, RUNNING
from typing import Any, TypeVar

from . import _core

__all__ = ["Future", "when_all"]

T = TypeVar("T")
U = TypeVar("U")

_unfinished: set[Future[Any]] = set()
#: A forked child has another.
_process = object()


class _Latch(_thread.RLock):  # type: ignore[misc]
    """Stands for a future's `threading.Condition`, which an interrupt can leave held, or released twice."""

    def __init__(self) -> None:
        self._gate = _thread.allocate_lock()
        self._gate.acquire()

    def notify_all(self) -> None:
        self._gate.release()

    def wait(self, timeout: float | None) -> None:
        """The future has waited already, in `pass_through`, without holding this."""

    def pass_through(self, timeout: float | None) -> None:
        if timeout is None:
            with self._gate:
                pass
        elif self._gate.acquire(timeout=max(timeout, 0)):
            self._gate.release()


class Future(concurrent.futures.Future[T]):
    """Work that goes on in the background. It cannot be cancelled, and dropping it is safe.

    It can be awaited, and given to `concurrent.futures.wait` and `as_completed`.
    """

    def __init__(self) -> None:
        # The base class's fields. Its own constructor would spend a microsecond on a `Condition`.
        self._condition: Any = _Latch()
        self._state = RUNNING
        self._result: Any = None
        self._exception = None
        self._waiters = []
        self._done_callbacks: list[Any] = []
        self._process = _process
        #: Whoever ends it runs its callbacks afterwards.
        self._is_followed_up = False
        #: Lets a thread that waits do the work itself, unless it has begun.
        self._work: _core.Outcome | None = None

    def _check_process(self) -> None:
        if self._process is not _process and not self.done():
            raise RuntimeError("this future was not done when the process forked; wait for it first")

    def _wait_until_done(self, timeout: float | None) -> None:
        if self._state != FINISHED:
            self._condition.pass_through(timeout)

    # An error's traceback holds these frames, which must not hold the future that holds the error.

    def result(self, timeout: float | None = None) -> T:
        """Waits for the work, and gives its result or raises its error."""
        if self._state == FINISHED and self._exception is None:
            return self._result  # type: ignore[no-any-return]
        self._check_process()
        try:
            if timeout is None and self._work is not None:
                self._work.help()
            self._wait_until_done(timeout)
            return super().result(0)
        finally:
            del self

    def wait(self, timeout: float | None = None) -> None:
        """Waits for the work, and raises its error if it had one."""
        try:
            self.result(timeout)
        finally:
            del self

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._check_process()
        self._wait_until_done(timeout)
        return super().exception(0)

    def add_done_callback(self, fn: Callable[[concurrent.futures.Future[T]], object]) -> None:
        self._check_process()
        # A waiter would also have to run the callback, which may need what it holds.
        self._work = None
        super().add_done_callback(fn)

    def then(self, function: Callable[[T], U]) -> Future[U]:
        """A future of `function(result)`, which may run on another thread. An error passes it by."""
        return _after([self], lambda: function(self.result()))

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio

        return asyncio.wrap_future(self).__await__()

    def _invoke_callbacks(self) -> None:
        """Those of the futures that follow it too, and without recursion, since a chain may be long."""
        if self._is_followed_up or not self._done_callbacks:
            return
        calls, interrupt = self._take_callbacks(), None
        while calls:
            callback, source = calls.pop()
            try:
                if not isinstance(callback, _Follower):
                    callback(source)
                elif callback.is_due():
                    callback.future._is_followed_up = True
                    try:
                        callback.future._finish_with(callback.produce)
                    finally:
                        calls += callback.future._take_callbacks()
            except Exception:
                LOGGER.exception("exception calling callback for %r", source)
            except BaseException as error:
                interrupt = error
        if interrupt is not None:
            raise interrupt

    def _take_callbacks(self) -> list[tuple[Any, Future[T]]]:
        """The first comes last. There are none if an interrupt has kept it from ending."""
        if not self.done():
            return []
        callbacks, self._done_callbacks = self._done_callbacks, []
        return [(callback, self) for callback in reversed(callbacks)]

    def _finish_with(self, produce: Callable[[], T]) -> None:
        try:
            self.set_result(produce())
        except BaseException as error:
            if self.done():
                raise
            self.set_exception(error)
            if isinstance(error, KeyboardInterrupt):
                raise
        finally:
            _unfinished.discard(self)
            del self


class _Follower:
    """A callback that ends `future` with what `produce` gives, on the last of so many calls."""

    def __init__(self, future: Future[Any], calls: int, produce: Callable[[], Any]) -> None:
        self.future, self.produce, self._left = future, produce, itertools.count(calls - 1, -1)

    def is_due(self) -> bool:
        return next(self._left) == 0

    def __call__(self, _: object = None) -> None:
        if self.is_due():
            self.future._finish_with(self.produce)


def start(begin: Callable[[Callable[[Callable[[], T]], None]], _core.Outcome | None]) -> Future[T]:
    """The future of work that `begin` starts. It is given what to call at the end with the outcome."""
    future: Future[T] = Future()
    try:
        _unfinished.add(future)
        future._work = begin(future._finish_with)
    except BaseException:
        _unfinished.discard(future)
        raise
    else:
        return future
    finally:
        del future


def _after(sources: Sequence[concurrent.futures.Future[Any]], produce: Callable[[], T]) -> Future[T]:
    """The future of `produce()` once the sources are done. The exit waits for it if it waits for them."""
    future: Future[T] = Future()
    follower = _Follower(future, len(sources) + 1, produce)
    for source in sources:
        source.add_done_callback(follower)
    try:
        if all(source in _unfinished or source.done() for source in sources):
            _unfinished.add(future)
        follower()
    except BaseException:
        _unfinished.discard(future)
        raise
    return future


def when_all(*futures: concurrent.futures.Future[Any]) -> Future[tuple[Any, ...]]:
    """Done when all of them are. It gives their results, or the error of the first that had one."""
    for future in futures:
        if not isinstance(future, concurrent.futures.Future):
            raise TypeError(f"when_all takes futures as separate arguments, not a {type(future).__name__}")
    return _after(futures, lambda: tuple(future.result() for future in futures))


def _start_afresh() -> None:
    global _process
    _process = object()
    _unfinished.clear()


def _finish_all() -> None:
    # A callback may submit more.
    while _unfinished:
        _unfinished.difference_update(concurrent.futures.wait(_unfinished.copy()).done)


atexit.register(_finish_all)
os.register_at_fork(after_in_child=_start_afresh)
