"""One way into any database: sqlnb's own, a host's Engine, or a host's open transaction."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import orjson
import sqlalchemy as sa

from sqlnb.errors import Error, InputError
from sqlnb.store.connection import alchemy, bare, drivers, failures, loop, transactions, urls
from sqlnb.store.connection.host import Host, Store
from sqlnb.store.connection.postgres_pool import PostgresHost
from sqlnb.store.connection.sqlite_pool import FileHost, MemoryHost
from sqlnb.store.connection.transactions import Mode
from sqlnb.values import check_name

if TYPE_CHECKING:
    from sqlalchemy.orm import Session, scoped_session

__all__ = ["Database", "Location", "Store", "to_json"]


class DriverConnection(Protocol):
    """A connection of sqlite3's, psycopg's or Django's."""

    def cursor(self) -> Any: ...


Location: TypeAlias = (
    "str | os.PathLike[str] | sa.URL | sa.Engine | sa.Connection | Session | scoped_session[Any]"
    " | DriverConnection"
)
T = TypeVar("T")
_MOST_PARTS = 20_000  # a longer list is one of short values, and quick


def to_json(value: object, *, sort: bool = False) -> str:
    dumps = partial(orjson.dumps, option=orjson.OPT_SORT_KEYS if sort else 0)
    if loop.is_in_thread():  # one long call would hold the interpreter, and so the event loop
        if isinstance(value, dict) and isinstance(next(iter(value.values()), None), dict):
            value = {key: orjson.Fragment(dumps(part)) for key, part in value.items()}
        elif isinstance(value, list) and len(value) <= _MOST_PARTS:
            value = [orjson.Fragment(dumps(part)) for part in value]
    return dumps(value).decode()


class Database:
    def __init__(self, db: Location, schema: str | None = None) -> None:
        self.schema = None if schema is None else check_name(schema, "schema", 63)
        self._host = _host_of(db, self.schema)
        # What was passed; for Django, a proxy that stands for each thread's own connection.
        self.given = self._host.connection if isinstance(self._host, bare.DjangoHost) else db
        self.borrowed = self._host.borrowed
        self.url = self._host.url

    @property
    def is_shareable(self) -> bool:
        """Whether another process can open the same database.

        An Engine's URL is not enough: its arguments and hooks may lead somewhere else.
        """
        return isinstance(self._host, FileHost | PostgresHost)

    @property
    def is_own_file(self) -> bool:
        """Whether this is a SQLite database that sqlnb opens by itself."""
        return isinstance(self._host, FileHost | MemoryHost)

    @property
    def identity(self) -> Hashable:
        """Equal for two objects on one database and schema. Good for hints, not for proof."""
        return self._host.identity, self.schema

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        if not self.is_shareable:
            raise InputError("Only a database given by a file's path or a URL can go to a worker.")
        return Database, (self.url, self.schema)

    def __str__(self) -> str:
        return urls.describe(self.url) if self.url else "the database"

    def exists(self) -> bool:
        """False for a SQLite file that is not there yet, which connecting would create."""
        path = self.url and urls.file_of(self.url)
        # A host's relative path may be relative to a folder that the process has since left.
        return path is None or not path.is_absolute() or os.path.lexists(path)

    def is_at(self, file: str | os.PathLike[str]) -> bool:
        path = self.url and urls.file_of(self.url)
        return path is not None and path.resolve() == Path(file).resolve()

    def compute(self, function: Callable[[], T]) -> T:
        """Run heavy work: in a thread, if the driver is async. It may use the database."""
        return loop.compute(function)

    def pause(self, seconds: float) -> None:
        """Sleep, without blocking the event loop of an async driver."""
        loop.pause(seconds)

    def flush(self) -> None:
        """Before reading a host's table, do what its Session would do before a query."""
        self._host.flush()

    def close(self) -> None:
        self._host.close()

    def reading(self) -> AbstractContextManager[Store]:
        """For reads in which each statement may see a state of its own."""
        return self._transaction("read")

    def snapshot(self) -> AbstractContextManager[Store]:
        """For reads that must agree. A borrowed transaction keeps its own isolation level."""
        return self._transaction("snapshot")

    def writing(self) -> AbstractContextManager[Store]:
        """All or nothing. Commits, unless the transaction is the host's."""
        return self._transaction("write")

    def query(self, read: Callable[[Store], T]) -> T:
        """`reading`, without the cost of a context manager."""
        store, ending = self._open("read"), transactions.NOTHING
        try:
            ending = transactions.begin(store, "read", self.borrowed)
            result = read(store)
            ending.finish(store)
            return result
        except BaseException as error:
            self._fail(error, store, ending)
            raise
        finally:
            store.release()

    @contextmanager
    def _transaction(self, mode: Mode) -> Iterator[Store]:
        store, ending = self._open(mode), transactions.NOTHING
        try:
            ending = transactions.begin(store, mode, self.borrowed)
            yield store
            ending.finish(store)
        except BaseException as error:
            self._fail(error, store, ending)
            raise
        finally:
            store.release()

    def _open(self, mode: Mode) -> Store:
        try:
            if mode == "snapshot":
                return self._host.open_snapshot()
            return self._host.open(mode == "write")
        except Exception as error:
            if isinstance(error, (*self._host.errors, OSError)):
                raise self._explain(error, connected=False) from error
            raise

    def _fail(self, error: BaseException, store: Store, ending: transactions.Ending) -> None:
        ending.undo(store)
        if isinstance(error, UnicodeError):
            drivers.check_server(store)
        if isinstance(error, self._host.errors):
            raise self._explain(error, connected=not getattr(store.driver, "closed", 0)) from error

    def _explain(self, error: Exception, *, connected: bool) -> Error:
        return failures.explain(error, str(self), connected=connected, borrowed=self.borrowed)


def _host_of(db: object, schema: str | None) -> Host:
    if isinstance(db, sa.Connection):
        return alchemy.ConnectionHost(db, schema)
    if isinstance(db, sa.Engine):
        return alchemy.EngineHost(db, schema)
    if type(db).__module__.startswith("sqlalchemy.ext.asyncio"):
        raise InputError(f"Use sqlnb.AsyncClassifier with an {type(db).__name__}.")
    if hasattr(db, "get_bind"):
        return alchemy.SessionHost(db, schema)
    if isinstance(db, str | os.PathLike | sa.URL):
        url = urls.parse(db)
        urls.check_kind(url.get_backend_name(), schema)
        if url.drivername != "sqlite":
            return PostgresHost(url, schema)
        return MemoryHost(url) if urls.is_memory(url) else FileHost(url)
    if host := bare.host_of(db, schema):
        return host
    raise InputError(
        "The database must be a path, a URL, SQLAlchemy's Engine, Connection or Session, or a "
        f"connection of Django, sqlite3 or psycopg, not {type(db).__name__}."
    )
