"""The async front: `Classifier`'s own code, run in SQLAlchemy's greenlet bridge."""

import asyncio
import time
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
    Mapping,
)
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession
from sqlalchemy.util import await_only, greenlet_spawn

from sqlnb.classifier import Classifier
from sqlnb.errors import InputError
from sqlnb.manage import summary
from sqlnb.predict.prediction import Prediction
from sqlnb.store import migrate
from sqlnb.store.connection.database import Location
from sqlnb.text.record import Document

P = ParamSpec("P")
R = TypeVar("R")

AsyncLocation: TypeAlias = AsyncEngine | AsyncConnection | AsyncSession
_TURN = 0.005  # seconds of counting before other tasks get a turn


def _awaitable(
    method: Callable[Concatenate[Classifier, P], R],
) -> Callable[Concatenate["AsyncClassifier", P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: "AsyncClassifier", /, *args: Any, **kwargs: Any) -> R:
        if isinstance(kwargs.get("table_db"), AsyncLocation):
            kwargs["table_db"] = _sync_face(kwargs["table_db"])
        return await greenlet_spawn(method, self._sync, *args, **kwargs)

    return call


def _streaming(
    method: Callable[Concatenate[Classifier, Iterable[Any], P], R],
) -> Callable[
    Concatenate["AsyncClassifier", Iterable[Any] | AsyncIterable[Any], P], Coroutine[Any, Any, R]
]:
    @wraps(method)
    async def call(self: "AsyncClassifier", examples: Any, /, *args: Any, **kwargs: Any) -> R:
        return await greenlet_spawn(method, self._sync, _paced(examples), *args, **kwargs)

    return call


class AsyncClassifier:
    """`Classifier`'s methods as coroutines, on an AsyncEngine, AsyncConnection or AsyncSession.

    Methods that take many documents also take an async iterable.
    """

    def __init__(
        self,
        db: AsyncLocation,
        model: str = "default",
        *,
        tokenizer: str | None = None,
        method: str | None = None,
        schema: str | None = None,
    ) -> None:
        self._db, self._schema = _sync_face(db), schema
        self._sync = Classifier(self._db, model, tokenizer=tokenizer, method=method, schema=schema)

    train = _awaitable(Classifier.train)
    train_many = _streaming(Classifier.train_many)
    untrain = _awaitable(Classifier.untrain)
    untrain_many = _streaming(Classifier.untrain_many)
    forget = _awaitable(Classifier.forget)
    sync = _awaitable(Classifier.sync)
    classify = _awaitable(Classifier.classify)
    classify_table = _awaitable(Classifier.classify_table)
    explain = _awaitable(Classifier.explain)
    explain_label = _awaitable(Classifier.explain_label)
    evaluate = _streaming(Classifier.evaluate)
    calibrate = _streaming(Classifier.calibrate)
    sql = _awaitable(Classifier.sql)
    info = _awaitable(Classifier.info)
    labels = _awaitable(Classifier.labels)
    rename_label = _awaitable(Classifier.rename_label)
    drop_label = _awaitable(Classifier.drop_label)
    set_method = _awaitable(Classifier.set_method)
    drop = _awaitable(Classifier.drop)
    check = _awaitable(Classifier.check)
    export = _awaitable(Classifier.export)
    import_ = _awaitable(Classifier.import_)

    def classify_many(
        self,
        texts: Iterable[Document] | AsyncIterable[Document],
        *,
        min_probability: float | None = None,
    ) -> "Predictions":
        """Predictions in order: `async for` streams them, and `await` gives a list."""
        return Predictions(self._sync.classify_many(_paced(texts), min_probability=min_probability))

    async def upgrade(self) -> None:
        """`sqlnb.upgrade` on this classifier's database."""
        await greenlet_spawn(migrate.upgrade, self._db, schema=self._schema)

    async def models(self) -> list[summary.ModelSummary]:
        """`sqlnb.models` on this classifier's database."""
        return await greenlet_spawn(summary.models, self._db, schema=self._schema)


class Predictions:
    def __init__(self, predictions: Iterator[Prediction]) -> None:
        self._predictions = predictions

    async def __aiter__(self) -> AsyncIterator[Prediction]:
        while some := await greenlet_spawn(lambda: list(islice(self._predictions, 200))):
            for prediction in some:
                yield prediction
            await asyncio.sleep(0)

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


def _in_thread(function: Callable[[], R]) -> R:
    return await_only(asyncio.to_thread(function))


def _paced(items: Any) -> Any:
    """An iterable, async or not, as one that the core can read without stalling the loop."""
    if isinstance(items, AsyncIterable):
        items = _awaited(aiter(items))
    return (
        items
        if isinstance(items, str | Mapping) or not isinstance(items, Iterable)
        else _with_turns(items)
    )


def _awaited(items: AsyncIterator[R]) -> Iterator[R]:
    try:
        while True:
            yield await_only(anext(items))
    except StopAsyncIteration:
        return


def _with_turns(items: Iterable[R]) -> Iterator[R]:
    due = time.monotonic() + _TURN
    for item in items:
        yield item
        if time.monotonic() > due:
            await_only(asyncio.sleep(0))
            due = time.monotonic() + _TURN
