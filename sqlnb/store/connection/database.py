"""Connections and transactions: who begins, who commits, and what a failure undoes."""

import os
import sqlite3
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import orjson
import sqlalchemy as sa

from sqlnb.errors import BusyError, DatabaseError, InputError
from sqlnb.store.connection import drivers, engines, failures, loop, sqlite_files
from sqlnb.store.dialects.dialect import Dialect
from sqlnb.values import check_name

if TYPE_CHECKING:
    from sqlalchemy.orm import Session, scoped_session

Location: TypeAlias = (
    "str | os.PathLike[str] | sa.URL | sa.Engine | sa.Connection | Session | scoped_session[Any]"
)
T = TypeVar("T")
_Mode: TypeAlias = Literal["read", "snapshot", "write"]
_text = lru_cache(maxsize=512)(sa.text)


def to_json(value: object, *, sort: bool = False) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort else 0).decode()


class Store:
    """A connection for the length of one call, with its dialect.

    SQLAlchemy's execution costs as much as a small query on SQLite, so it is skipped for the
    `driver` of a file that sqlnb opened itself, where no host is listening for its events.
    """

    connection: sa.Connection

    def __init__(self, sql: Dialect, driver: Any = None) -> None:
        self.sql, self.driver = sql, driver

    def run(self, statement: str, /, **parameters: object) -> Sequence[Any]:
        """The statement's rows, if it has any."""
        if self.driver:
            rows: Sequence[Any] = self.driver.execute(statement, parameters).fetchall()
            return rows
        result = self.connection.execute(_text(statement), parameters)
        return result.all() if result.returns_rows else ()

    def value(self, statement: str, /, **parameters: object) -> Any:
        rows = self.run(statement, **parameters)
        return rows[0][0] if rows else None


class Database:
    """A database that sqlnb opens, a host's Engine, or a host's Connection or Session."""

    def __init__(self, db: Location, schema: str | None = None) -> None:
        self.schema = None if schema is None else check_name(schema, "schema", 63)
        self._url: sa.URL | None = None
        self._engine: sa.Engine | None = None
        self._host: Any = None
        self._opened: dict[int, sa.Engine] = {}  # by process: a fork must not share connections
        weakref.finalize(self, _dispose, self._opened)
        if isinstance(db, str | os.PathLike | sa.URL):
            self._url = engines.parse(db)
            engines.check_kind(self._url.get_backend_name(), schema)  # before a file is made
        elif isinstance(db, sa.Engine):
            self._engine = db
        elif type(db).__module__.startswith("sqlalchemy.ext.asyncio"):
            raise InputError(f"Use sqlnb.AsyncClassifier with an {type(db).__name__}.")
        elif isinstance(db, sa.Connection) or hasattr(db, "get_bind"):
            self._host = db
        else:
            raise InputError(
                "The database must be a path, URL, Engine, Connection or Session, "
                f"not {type(db).__name__}."
            )
        self.borrowed = self._host is not None

    @property
    def url(self) -> sa.URL | None:
        return self._engine.url if self._engine else self._url

    @property
    def is_shareable(self) -> bool:
        """Whether another process can open the same database."""
        url = self.url
        return url is not None and engines.describe(url) != ":memory:"

    @property
    def is_own_file(self) -> bool:
        """Whether this is a SQLite database that sqlnb opens by itself."""
        return self._url is not None and self._url.drivername == "sqlite"

    @property
    def identity(self) -> Hashable:
        """Equal for two objects on one database and schema. Good for hints, not for proof."""
        bind = getattr(self._host, "bind", self._host)
        return self.url or (bind and bind.engine.url), self.schema

    def compute(self, function: Callable[[], T]) -> T:
        """Run heavy work that needs no database: in a thread, if the driver is async."""
        return loop.compute(function)

    def pause(self, seconds: float) -> None:
        """Sleep, without blocking the event loop of an async driver."""
        loop.pause(seconds)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        if not self.is_shareable:
            raise InputError("Only a database given by a file's path or a URL can go to a worker.")
        return Database, (self.url, self.schema)

    def __str__(self) -> str:
        return engines.describe(self.url) if self.url else "the database"

    def exists(self) -> bool:
        """False for a SQLite file that is not there yet, which connecting would create."""
        path = self.url and engines.file_of(self.url)
        # A host's relative path may be relative to a folder that the process has since left.
        return path is None or not path.is_absolute() or os.path.lexists(path)

    def is_at(self, file: str | os.PathLike[str]) -> bool:
        path = self.url and engines.file_of(self.url)
        return path is not None and path.resolve() == Path(file).resolve()

    def flush(self) -> None:
        """Before reading a host's table, do what its Session would do before a query."""
        if getattr(self._host, "autoflush", False):
            self._host.flush()

    def close(self) -> None:
        _dispose(self._opened)

    def reading(self) -> AbstractContextManager[Store]:
        """For reads in which each statement may see a state of its own."""
        return self._transaction("read")

    def query(self, read: Callable[[Store], T]) -> T:
        """`reading`, for the hot path: on SQLite it borrows a bare connection from the pool."""
        engine = self._opened.get(os.getpid())
        if engine and engine.dialect.name == "sqlite":
            try:
                pooled = engine.pool.connect()
                try:
                    if sql := pooled.info.get(drivers.PROBED):
                        return read(Store(sql, pooled.dbapi_connection))
                finally:
                    pooled.close()
            except (sqlite3.Error, sa.exc.SQLAlchemyError, OSError):
                pass  # tried again below, where a failure is explained
        try:
            with self.reading() as store:
                return read(store)
        except DatabaseError as error:
            if self.borrowed or not getattr(error.__cause__, "connection_invalidated", False):
                raise
        with self.reading() as store:  # the server had closed an idle connection
            return read(store)

    def snapshot(self) -> AbstractContextManager[Store]:
        """For reads that must agree. A borrowed transaction keeps its own isolation level."""
        return self._transaction("snapshot")

    def writing(self) -> AbstractContextManager[Store]:
        """All or nothing. Commits, unless the transaction is the host's."""
        return self._transaction("write")

    @contextmanager
    def _transaction(self, mode: _Mode) -> Iterator[Store]:
        connection = None
        try:
            connection = self._connect(mode)
            try:
                if not connection.in_transaction():
                    connection.begin()  # first, so that a host's own BEGIN hook has run
                store = self._store(connection)
                if mode == "read" and not (self.borrowed and store.sql.errors_abort_transaction):
                    yield store
                else:
                    with self._atomic(store, mode):
                        yield store
                if self._engine:
                    connection.commit()  # reads too: psycopg forgets its plans on a rollback
            finally:
                if not self.borrowed:
                    connection.close()
        except (sa.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            if connection is not None and isinstance(error, OSError):
                raise  # from the caller's own work, not from connecting
            raise failures.explain(
                error, str(self), connected=connection is not None, borrowed=self.borrowed
            ) from error

    def _store(self, connection: sa.Connection) -> Store:
        engines.check_kind(connection.dialect.name, self.schema)
        if connection.dialect.name == "sqlite":
            driver = connection.connection.dbapi_connection if self._url else None
            store = Store(drivers.sqlite_dialect(connection), driver)
        else:
            store = Store(drivers.postgres_dialect(connection, self.schema))
        store.connection = connection
        return store

    def _connect(self, mode: _Mode) -> sa.Connection:
        if self.borrowed:
            host = self._host
            return host if isinstance(host, sa.Connection) else host.connection()
        if self._engine:
            if engines.is_in_use(self._engine):
                raise BusyError(
                    "This Engine's one connection is in a transaction; pass sqlnb the Session or "
                    "Connection that began it."
                )
            return self._engine.connect()
        assert self._url
        if mode == "write" and (path := engines.file_of(self._url)):
            sqlite_files.create_file(path)
        process = os.getpid()
        if process not in self._opened:
            self._opened.setdefault(process, engines.open_engine(self._url))
        return self._opened[process].connect()

    @contextmanager
    def _atomic(self, store: Store, mode: _Mode) -> Iterator[None]:
        finish, undo = self._begin(store, mode)
        try:
            yield
            if finish:
                store.run(finish)
        except BaseException:
            # The database may have rolled back already; the first error is the one to tell.
            with suppress(sa.exc.SQLAlchemyError, sqlite3.Error):
                for statement in undo:
                    store.run(statement)
            raise

    def _begin(self, store: Store, mode: _Mode) -> tuple[str | None, list[str]]:
        """Begin what `mode` needs; return the statements that finish it and that undo it."""
        sql, connection = store.sql, store.connection
        if drivers.in_transaction(connection):
            if self.borrowed:
                store.run("SAVEPOINT sqlnb")
                return "RELEASE sqlnb", ["ROLLBACK TO sqlnb", "RELEASE sqlnb"]
            if sql.name == "postgresql" and mode == "snapshot":
                store.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            if sql.name == "postgresql" or mode != "write":
                return None, []
            store.run("COMMIT")  # an empty deferred transaction, which would not wait for the lock
        if mode == "read":
            return None, []
        if mode == "snapshot":
            store.run(sql.begin_snapshot)
            return "COMMIT", ["ROLLBACK"]
        # Python's sqlite3 begins no transaction for DDL or SAVEPOINT, so it is begun here.
        if store.driver:
            sqlite_files.wait_for_lock(store.driver, sql.begin_write)
        else:
            store.run(sql.begin_write)
        return "COMMIT" if drivers.autocommits(connection) else None, ["ROLLBACK"]


def _dispose(opened: dict[int, sa.Engine]) -> None:
    if engine := opened.pop(os.getpid(), None):
        engine.dispose()
