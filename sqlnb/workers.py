"""Cut a stream into chunks, and work on them in order with a bounded number under way."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_UNDER_WAY = 4


def chunks(
    items: Iterable[T],
    size_of: Callable[[T], int] = lambda _: 0,
    *,
    most: int,
    characters: float = math.inf,
) -> Iterator[list[T]]:
    chunk: list[T] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if len(chunk) >= most or size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def work(function: Callable[[T], R], chunks: Iterable[T], executor: Executor | None) -> Iterator[R]:
    """`map`, on the executor if there is one and more than one chunk."""
    chunks = iter(chunks)
    first = list(islice(chunks, 2 if executor else 0))
    if executor is None or len(first) < 2:
        yield from map(function, chain(first, chunks))
        return
    pending: deque[Future[R]] = deque(executor.submit(function, chunk) for chunk in first)
    del first
    try:
        for chunk in chunks:
            pending.append(executor.submit(function, chunk))
            if len(pending) >= _UNDER_WAY:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def paired(
    function: Callable[[T], R], chunks: Iterable[T], executor: Executor | None
) -> Iterator[tuple[T, R]]:
    """`work`, with each chunk beside its result. `tee` would hold on to dozens of chunks."""
    waiting: deque[T] = deque()

    def noted() -> Iterator[T]:
        for chunk in chunks:
            waiting.append(chunk)
            yield chunk

    for result in work(function, noted(), executor):
        yield waiting.popleft(), result
