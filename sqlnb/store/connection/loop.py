"""Keep an event loop turning while sync code runs in SQLAlchemy's greenlet bridge."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sqlalchemy import util
from sqlalchemy.util.concurrency import in_greenlet

T = TypeVar("T")

_await = getattr(util, "await_", None) or util.await_only  # its only name in SQLAlchemy 2.0


def wait_for(awaitable: Awaitable[T]) -> T:
    result: T = _await(awaitable)
    return result


def compute(function: Callable[[], T]) -> T:
    return wait_for(asyncio.to_thread(function)) if in_greenlet() else function()


def pause(seconds: float) -> None:
    if in_greenlet():
        wait_for(asyncio.sleep(seconds))
    else:
        time.sleep(seconds)
