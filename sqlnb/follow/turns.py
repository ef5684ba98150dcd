"""Write a long job in short transactions, with room between them for the app's own."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlnb.store.connection.database import Database, Store

T = TypeVar("T")

# In seconds. A longer batch of documents writes their common tokens' rows fewer times.
LONG, SHORT = 0.18, 0.08
# SQLite does not queue its writers. One that has waited so long sleeps up to so long before it
# looks again, so a shorter gap after our transaction could starve it.
_SLEEPS = [(0.228, 0.1), (0.128, 0.05), (0.053, 0.025), (0.008, 0.02), (0, 0.005)]
_SMALLEST, _MOST = 10_000, 4_000_000  # characters in a batch
_ROW = 50  # what a row costs besides its text, in characters


class Turns:
    def __init__(self, database: Database, length: float) -> None:
        self._database, self._length = database, length
        self._size, self._next, self._overhead = float(_SMALLEST), 0.0, 0.0

    def is_small(self, size: int) -> bool:
        """Only the last batch of a job can be."""
        return size < _SMALLEST

    def start_small(self) -> None:
        """For another kind of work, whose pace is not known yet."""
        self._size = _SMALLEST

    def batches(
        self, items: Iterable[T], size_of: Callable[[T], int]
    ) -> Iterator[tuple[list[T], int]]:
        """Batches that should take about one turn to write, each with its size."""
        batch, size = [], 0
        for item in items:
            batch.append(item)
            size += size_of(item) + _ROW
            if size >= self._size:
                yield batch, size
                batch, size = [], 0
        if batch:
            yield batch, size

    @contextmanager
    def take(self, size: int) -> Iterator[Callable[[Store], None]]:
        """Around a batch's transaction. Call what it gives as soon as the lock is held."""
        self._database.pause(max(0, self._next - time.monotonic()))
        begun: list[tuple[float, str]] = []
        yield lambda store: begun.append((time.monotonic(), store.sql.name))
        start, dialect = begun[0]
        seconds = max(time.monotonic() - start, 1e-3)
        if dialect == "sqlite":
            sleep = next(sleep for waited, sleep in _SLEEPS if seconds >= waited)
            self._next = time.monotonic() + sleep * 1.1
        if size >= self._size / 4:  # a small one says little
            self.adjust(size, seconds)

    def adjust(self, size: int, seconds: float) -> None:
        # On a slow disk or a distant server, even the smallest batch takes longer than a turn
        # should. Shrinking would then multiply the job's time, and shorten nobody's wait.
        if size <= 2 * _SMALLEST:
            self._overhead = seconds
        self._overhead = min(self._overhead, seconds)
        length = max(self._length, 2 * self._overhead)
        fitting = min(size * length / seconds, size * 3, _MOST)
        is_far_over = seconds > 1.5 * length
        self._size = max(fitting if is_far_over else (fitting + self._size) / 2, _SMALLEST)
