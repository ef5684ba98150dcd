"""The handle that `track` returns."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias, overload

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession, async_scoped_session
from sqlalchemy.orm import Session, scoped_session
from sqlalchemy.util import greenlet_spawn

from sqlnb.errors import InputError
from sqlnb.follow.syncing import Synced
from sqlnb.follow.track import handle
from sqlnb.follow.track.tracked import TrackedTable
from sqlnb.orm.rows import MappedClass
from sqlnb.predict.prediction import Prediction
from sqlnb.store.connection.database import Database

_Sync: TypeAlias = "Session | scoped_session[Any] | sa.Connection | sa.Engine"
_Async: TypeAlias = "AsyncSession | async_scoped_session[Any] | AsyncConnection | AsyncEngine"


class Tracker:
    """Reads rows exactly as they are learned. Given an async Session or Engine, await its calls."""

    def __init__(self, table: TrackedTable, mapped: MappedClass) -> None:
        self._table, self._mapped = table, mapped

    @overload
    def classify(
        self, db: _Sync, row: object, *, min_probability: float | None = None
    ) -> Prediction: ...
    @overload
    def classify(
        self, db: _Async, row: object, *, min_probability: float | None = None
    ) -> Awaitable[Prediction]: ...
    def classify(self, db: Any, row: object, *, min_probability: float | None = None) -> Any:
        """Ask the row's own model. The row need not be saved."""
        return self._on(db, lambda on: handle.classify(self._mapped, on, row, min_probability))

    @overload
    def sync(self, db: _Sync, *, allow_empty: bool = False) -> Synced: ...
    @overload
    def sync(self, db: _Async, *, allow_empty: bool = False) -> Awaitable[Synced]: ...
    def sync(self, db: Any, *, allow_empty: bool = False) -> Any:
        """Make the model hold what the table teaches, with the rows from before `track`.

        On an Engine it works in short transactions of its own; on a Session, in that Session's.
        """
        work = partial(handle.sync, self._table, self._mapped, allow_empty=allow_empty)
        return self._on(db, lambda on: on.compute(partial(work, on)))

    def _on(self, db: Any, work: Callable[[Database], object]) -> Any:
        db = db() if isinstance(db, async_scoped_session) else db
        if isinstance(db, AsyncSession | AsyncConnection | AsyncEngine):
            faces = (
                getattr(db, f"sync_{kind}", None) for kind in ("session", "connection", "engine")
            )
            return greenlet_spawn(self._on, next(filter(None, faces)), work)
        if not isinstance(db, Session | scoped_session | sa.Connection | sa.Engine):
            raise InputError(f"Give a Session, Connection or Engine, not {type(db).__name__}.")
        if isinstance(db, Session | scoped_session) and not self._is_on_main_bind(db):
            db = db.connection({"mapper": self._mapped.mapper})
        return work(Database(db, self._table.own_schema))

    def _is_on_main_bind(self, session: Any) -> bool:
        write = sa.update(sa.table("sqlnb_models"))
        with suppress(sa.exc.UnboundExecutionError):
            return session.get_bind(self._mapped.mapper, clause=write) is session.get_bind(
                clause=write
            )
        return False
