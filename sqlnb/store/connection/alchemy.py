"""A host's SQLAlchemy Engine, Connection or Session. Its hooks and logs see every statement."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing, suppress
from types import MethodType
from typing import Any

import sqlalchemy as sa

from sqlnb.errors import BusyError
from sqlnb.store.connection import drivers, loop, urls
from sqlnb.store.connection.host import Host, Store, translate
from sqlnb.store.connection.loop import on_the_loop
from sqlnb.store.schema import VERSION_TABLE

_A_WRITE = sa.update(sa.table("sqlnb_models"))  # what a Session's `get_bind` routes by


class _FromAThread(sa.Connection):
    """A connection as a thread of `loop.compute` gets it: its methods run on the loop."""

    def __init__(self, connection: sa.Connection) -> None:
        self._real = connection

    def __getattribute__(self, name: str) -> Any:
        value = getattr(object.__getattribute__(self, "_real"), name)
        return on_the_loop(value) if isinstance(value, MethodType) else value


class _ConnectionStore(Store):
    def __init__(self, connection: sa.Connection, schema: str | None) -> None:
        dialect = connection.dialect
        urls.check_kind(dialect.name, schema)
        if not connection.in_transaction():
            connection.begin()  # first, so that a host's own BEGIN hook has run
        self._connection, self._paramstyle = connection, dialect.paramstyle
        self.driver = connection.connection.dbapi_connection
        if dialect.name == "sqlite":
            known = connection.info  # lasts as long as the driver's connection
            if "sqlnb" not in known:
                known["sqlnb"] = drivers.sqlite_dialect(self.driver, dialect.loaded_dbapi)
            self.sql = known["sqlnb"]
        else:
            self.sql = drivers.postgres_dialect(self._schema_with_tables(schema))

    def _schema_with_tables(self, schema: str | None) -> str | None:
        """Like a search path: the mapped schema, unless only the default one has the tables."""
        mapped = mapped_schema(self._connection, schema)
        if schema is not None or mapped is None:
            return mapped
        are_shared = self.value(
            "SELECT to_regclass(CAST(:own AS text)) IS NULL "
            "AND to_regclass(CAST(:shared AS text)) IS NOT NULL",
            own=drivers.postgres_dialect(mapped).prefix + VERSION_TABLE,
            shared=VERSION_TABLE,
        )
        return None if are_shared else mapped

    @property
    def connection(self) -> sa.Connection:
        self.is_unused = False
        return _FromAThread(self._connection) if loop.is_in_thread() else self._connection

    @on_the_loop
    def execute(self, statement: str, parameters: Mapping[str, object]) -> Sequence[Any]:
        text, order = translate(statement, self._paramstyle)
        values = parameters if order is None else tuple(parameters[name] for name in order)
        result = self._connection.exec_driver_sql(text, values)
        return result.all() if result.returns_rows else ()


class _EngineStore(_ConnectionStore):
    @on_the_loop
    def reconnect(self) -> bool:
        if not self._connection.invalidated:
            return False
        self._connection.rollback()
        self.driver = self._connection.connection.dbapi_connection
        return True

    @on_the_loop
    def succeed(self) -> None:
        self._connection.commit()  # reads too: psycopg forgets its plans on a rollback
        self._connection.close()  # in this errand, since a cancellation may prevent the next

    @on_the_loop
    def release(self) -> None:
        with suppress(sa.exc.DBAPIError):  # a failed rollback must not hide what led to it
            self._connection.close()


class EngineHost(Host):
    def __init__(self, engine: sa.Engine, schema: str | None) -> None:
        self._engine, self._schema, self.url = engine, schema, engine.url

    @property
    def identity(self) -> Hashable:
        return _identify(self._engine, self._schema)

    def open(self, writing: bool) -> Store:
        """At a stricter level, a write that has waited for the model's lock would fail."""
        return self._open("READ COMMITTED" if writing else None)

    def open_snapshot(self) -> Store:
        return self._open("REPEATABLE READ")

    @on_the_loop
    def _open(self, level: str | None) -> Store:
        if _is_in_use(self._engine):
            raise BusyError(
                "This Engine's one connection is in a transaction; pass sqlnb the Session or "
                "Connection that began it."
            )
        connection = self._engine.connect()
        try:
            if level and connection.dialect.name == "postgresql":
                _isolate(connection, level)
            store = _EngineStore(connection, self._schema)
        except BaseException:
            connection.close()
            raise
        store.is_unused = True
        return store


class ConnectionHost(Host):
    borrowed = True

    def __init__(self, connection: sa.Connection, schema: str | None) -> None:
        self._connection, self._schema = connection, schema

    @property
    def identity(self) -> Hashable:
        return _identify(self._connection, self._schema)

    @on_the_loop
    def open(self, writing: bool) -> Store:
        return _ConnectionStore(self._connection, self._schema)


class SessionHost(Host):
    """A Session or a scoped_session, which may send its reads to a follower."""

    borrowed = True

    def __init__(self, session: Any, schema: str | None) -> None:
        self._session, self._schema = session, schema
        self._has_written = False  # a follower cannot see what is not yet committed

    @property
    def identity(self) -> Hashable:
        try:
            return _identify(self._session.bind or self._session.get_bind(), self._schema)
        except sa.exc.UnboundExecutionError:
            return None  # `open` says what is wrong

    @on_the_loop
    def open(self, writing: bool) -> Store:
        self._has_written |= writing
        route = {"clause": _A_WRITE} if self._has_written else None
        return _ConnectionStore(self._session.connection(bind_arguments=route), self._schema)

    @on_the_loop
    def flush(self) -> None:
        if self._session.autoflush:
            self._session.flush()


def mapped_schema(bind: sa.Engine | sa.Connection, schema: str | None) -> str | None:
    """The schema that the host's `schema_translate_map` puts in this one's place."""
    mapping = bind.get_execution_options().get("schema_translate_map")
    return mapping.get(schema, schema) if mapping else schema


def _identify(bind: sa.Engine | sa.Connection, schema: str | None) -> Hashable:
    url = bind.engine.url
    is_named = url.database not in (None, "", ":memory:")
    return urls.identify(url) if is_named else id(bind.dialect), mapped_schema(bind, schema)


def _isolate(connection: sa.Connection, level: str) -> None:
    """Until it is back in its pool. Postgres refuses a level once a host's hook has run a query."""
    usual = connection.get_execution_options().get(
        "isolation_level", connection.default_isolation_level
    )
    driver = connection.connection.dbapi_connection
    if usual != level and not (connection.in_transaction() or drivers.has_begun(driver)):
        connection.execution_options(isolation_level=level)


def _is_in_use(engine: sa.Engine) -> bool:
    """Whether a pool of one connection, as for SQLite in memory, is in mid-transaction."""
    pool = engine.pool
    if not isinstance(pool, (sa.StaticPool, sa.SingletonThreadPool)) or engine.name != "sqlite":
        return False
    if isinstance(pool, sa.StaticPool):  # which rolls back whenever a connection returns
        driver = pool.connection.dbapi_connection
    else:
        with closing(pool.connect()) as pooled:
            driver = pooled.dbapi_connection
    is_open = getattr(drivers.unwrapped(driver), "in_transaction", False)
    return is_open and drivers.sqlite_autocommit(driver) is not False  # then it always is
