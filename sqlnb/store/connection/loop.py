"""Keep an event loop turning while sync code runs in SQLAlchemy's greenlet bridge.

Heavy work goes to a thread. An async driver lives on the loop, so the greenlet that waits for
the thread also runs its errands: the statements, and the reading of the caller's iterables.
"""

import asyncio
import os
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from threading import Thread
from typing import Any, ParamSpec, TypeVar

from sqlalchemy import util
from sqlalchemy.util.concurrency import in_greenlet

P = ParamSpec("P")
T = TypeVar("T")

_await = getattr(util, "await_", None) or util.await_only  # its only name in SQLAlchemy 2.0


def wait_for(awaitable: Awaitable[T]) -> T:
    result: T = _await(awaitable)
    return result


def pause(seconds: float) -> None:
    if errands := _errands.get():
        errands.ask(partial(pause, seconds))  # where it can be cancelled
    elif in_greenlet():
        wait_for(asyncio.sleep(seconds))
    else:
        time.sleep(seconds)


def compute(function: Callable[[], T]) -> T:
    """Call the function: in a thread, if here it would hold up an event loop."""
    if errands := _errands.get():
        errands.raise_if_cancelled()
    return _Errands().serve(function) if in_greenlet() else function()


def is_in_thread() -> bool:
    return _errands.get() is not None


def on_the_loop(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that a thread of `compute` must hand back to the loop."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if errands := _errands.get():
            return errands.ask(partial(function, *args, **kwargs))
        return function(*args, **kwargs)

    return call


class _Errands:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[Callable[[], None] | None] = asyncio.Queue()
        self._untold: asyncio.CancelledError | None = None  # to the thread

    def serve(self, function: Callable[[], T]) -> T:
        outcome: Future[T] = Future()
        Thread(target=copy_context().run, args=(self._work, function, outcome), daemon=True).start()
        cancelled = None
        while True:
            try:
                errand = wait_for(self._queue.get())
            except asyncio.CancelledError as error:
                # Stay until the thread has undone its transaction, for which it needs the loop.
                if not cancelled:
                    self._untold = cancelled = error
                continue
            if errand is None:
                break
            errand()
        if cancelled:
            raise cancelled
        return outcome.result()

    def _work(self, function: Callable[[], T], outcome: "Future[T]") -> None:
        _errands.set(self)
        _settle(outcome, function)
        with suppress(RuntimeError):  # the loop has been closed
            self._loop.call_soon_threadsafe(self._queue.put_nowait, None)

    def ask(self, errand: Callable[[], T]) -> T:
        if sys.exception() is None:  # or the thread is cleaning up, which it must finish
            self.raise_if_cancelled()
        reply: Future[T] = Future()
        self._loop.call_soon_threadsafe(self._queue.put_nowait, partial(_settle, reply, errand))
        return reply.result()

    def raise_if_cancelled(self) -> None:
        if error := self._untold:
            self._untold = None
            raise error


def _settle(future: "Future[Any]", function: Callable[[], object]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


_errands: ContextVar[_Errands | None] = ContextVar("errands", default=None)

if hasattr(os, "register_at_fork"):  # an executor's worker has no loop to send errands to
    os.register_at_fork(after_in_child=partial(_errands.set, None))
