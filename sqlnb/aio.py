"""The async front: `Classifier`'s own code, run in SQLAlchemy's greenlet bridge."""

import time
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
    Mapping,
)
from concurrent.futures import Executor
from functools import partial, wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession
from sqlalchemy.util import greenlet_spawn

from sqlnb.classifier import Classifier
from sqlnb.errors import InputError
from sqlnb.follow import triggering
from sqlnb.manage import summary
from sqlnb.predict.prediction import Prediction
from sqlnb.store.connection import loop
from sqlnb.store.connection.database import Location
from sqlnb.store.upgrades import migrate
from sqlnb.text.record import Document

P = ParamSpec("P")
R = TypeVar("R")

AsyncLocation: TypeAlias = AsyncEngine | AsyncConnection | AsyncSession
_Twin: TypeAlias = Callable[Concatenate["AsyncClassifier", P], Coroutine[Any, Any, R]]

_TURN = 0.005  # seconds of reading the caller's iterable before other tasks get a turn
_AT_ONCE = 1_000  # items that pass between the loop and a thread together


def _on_the_loop(method: Callable[Concatenate[Classifier, P], R]) -> _Twin[P, R]:
    """For a method too quick to be worth a thread."""

    @wraps(method)
    async def call(self: "AsyncClassifier", /, *args: Any, **kwargs: Any) -> R:
        return await greenlet_spawn(method, self._sync, *args, **kwargs)

    return call


def _in_a_thread(method: Callable[Concatenate[Classifier, P], R]) -> _Twin[P, R]:
    @wraps(method)
    async def call(self: "AsyncClassifier", /, *args: Any, **kwargs: Any) -> R:
        if isinstance(kwargs.get("table_db"), AsyncLocation):
            kwargs["table_db"] = _sync_face(kwargs["table_db"])
        if report := kwargs.get("report"):
            kwargs["report"] = partial(_call_back, report)
        return await greenlet_spawn(loop.compute, partial(method, self._sync, *args, **kwargs))

    return call


def _fed_in_a_thread(method: Callable[..., R]) -> Callable[..., Coroutine[Any, Any, R]]:
    """For a method whose `examples` may here be an async iterable."""
    threaded = _in_a_thread(method)

    @wraps(method)
    async def call(self: "AsyncClassifier", /, *args: Any, **kwargs: Any) -> R:
        if "examples" in kwargs:
            kwargs["examples"] = _fed(kwargs["examples"])
        return await threaded(self, *map(_fed, args), **kwargs)

    return call


class AsyncClassifier:
    """`Classifier`'s methods as coroutines, on an AsyncEngine, AsyncConnection or AsyncSession.

    Methods that take many documents also take an async iterable. Long work runs in a thread.
    """

    def __init__(
        self,
        db: AsyncLocation,
        model: str = "default",
        *,
        tokenizer: str | None = None,
        method: str | None = None,
        schema: str | None = None,
        multilabel: bool | None = None,
        base: str | None = None,
        cache: bool = False,
    ) -> None:
        self._db, self._schema = _sync_face(db), schema
        self._sync = Classifier(
            self._db,
            model,
            tokenizer=tokenizer,
            method=method,
            schema=schema,
            multilabel=multilabel,
            base=base,
            cache=cache,
        )

    train = _on_the_loop(Classifier.train)
    train_many = _fed_in_a_thread(Classifier.train_many)
    untrain = _in_a_thread(Classifier.untrain)
    untrain_many = _fed_in_a_thread(Classifier.untrain_many)
    forget = _in_a_thread(Classifier.forget)
    sync = _in_a_thread(Classifier.sync)
    watch = _in_a_thread(Classifier.watch)
    classify = _on_the_loop(Classifier.classify)
    classify_table = _in_a_thread(Classifier.classify_table)
    explain = _in_a_thread(Classifier.explain)
    explain_label = _in_a_thread(Classifier.explain_label)
    evaluate = _fed_in_a_thread(Classifier.evaluate)
    calibrate = _fed_in_a_thread(Classifier.calibrate)
    sql = _on_the_loop(Classifier.sql)
    settings = _on_the_loop(Classifier.settings)
    info = _on_the_loop(Classifier.info)
    labels = _on_the_loop(Classifier.labels)
    rename_label = _in_a_thread(Classifier.rename_label)
    drop_label = _in_a_thread(Classifier.drop_label)
    set_method = _in_a_thread(Classifier.set_method)
    drop = _on_the_loop(Classifier.drop)
    check = _in_a_thread(Classifier.check)
    export = _in_a_thread(Classifier.export)
    import_ = _in_a_thread(Classifier.import_)

    def classify_many(
        self,
        texts: Iterable[Document] | AsyncIterable[Document],
        *,
        min_probability: float | None = None,
        executor: Executor | None = None,
    ) -> "Predictions":
        """Predictions in order: `async for` streams them, and `await` gives a list."""
        return Predictions(
            self._sync.classify_many(
                _fed(texts), min_probability=min_probability, executor=executor
            )
        )

    async def upgrade(self, *, revision: str | None = None) -> None:
        """`sqlnb.upgrade` on this classifier's database."""
        await greenlet_spawn(migrate.upgrade, self._db, schema=self._schema, revision=revision)

    async def add_triggers(self, table: str, *, id: str | None = None) -> None:
        """`sqlnb.add_triggers` on this classifier's database."""
        await greenlet_spawn(triggering.add_triggers, self._db, table, id=id, schema=self._schema)

    async def drop_triggers(self, table: str) -> None:
        """`sqlnb.drop_triggers` on this classifier's database."""
        await greenlet_spawn(triggering.drop_triggers, self._db, table, schema=self._schema)

    async def models(self) -> list[summary.ModelSummary]:
        """`sqlnb.models` on this classifier's database."""
        return await greenlet_spawn(summary.models, self._db, schema=self._schema)


class Predictions:
    def __init__(self, predictions: Iterator[Prediction]) -> None:
        self._predictions = predictions

    async def __aiter__(self) -> AsyncIterator[Prediction]:
        is_full = True
        while is_full:
            some = await greenlet_spawn(loop.compute, self._next)
            is_full = len(some) == _AT_ONCE
            for prediction in some:
                yield prediction

    def _next(self) -> list[Prediction]:
        return list(islice(self._predictions, _AT_ONCE))

    def __await__(self) -> Generator[Any, None, list[Prediction]]:
        async def everything() -> list[Prediction]:
            return [prediction async for prediction in self]

        return everything().__await__()


def _sync_face(db: AsyncLocation) -> Location:
    if isinstance(db, AsyncEngine):
        return db.sync_engine
    if isinstance(db, AsyncSession):
        return db.sync_session
    if isinstance(db, AsyncConnection) and db.sync_connection:
        return db.sync_connection
    raise InputError(
        "AsyncClassifier takes an AsyncEngine, an AsyncSession or a started AsyncConnection, "
        f"not this {type(db).__name__}."
    )


@loop.on_the_loop
def _call_back(function: Callable[..., object], *arguments: object) -> None:
    if isinstance(result := function(*arguments), Awaitable):
        loop.wait_for(result)


def _fed(items: Any) -> Any:
    """An iterable, async or not, as one that a thread can read. The core refuses anything else."""
    if isinstance(items, AsyncIterable):
        return _handed_over(_awaited(aiter(items)))
    if isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping):
        return _handed_over(iter(items))
    return items


def _awaited(items: AsyncIterator[R]) -> Iterator[R]:
    try:
        while True:
            yield loop.wait_for(anext(items))
    except StopAsyncIteration:
        return


def _handed_over(items: Iterator[R]) -> Iterator[R]:
    while some := _take_some(items):
        yield from some


@loop.on_the_loop
def _take_some(items: Iterator[R]) -> list[R]:
    """The caller's iterable may belong to the loop's thread, as a cursor does."""
    due, some = time.monotonic() + _TURN, []
    for item in items:
        some.append(item)
        if len(some) >= _AT_ONCE or time.monotonic() > due:
            break
    return some
