"""A SQLAlchemy Connection over a bare driver's, which it cannot commit, close or configure."""

import sqlite3
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa


class Facade:
    """One for each host, since a dialect learns of its server by running a few statements."""

    def __init__(self, drivername: str) -> None:
        self._drivername = drivername
        self._engine: sa.Engine | None = None

    def connect(self, driver: Any) -> sa.Connection:
        engine = self._engine or self._new_engine()
        guest: Any = _Guest(driver, _CURSORS[engine.driver])
        # With events on, a hook that the app set on every Engine would send a BEGIN of its own.
        connection = sa.Connection(engine, guest, _has_events=False)
        if not self._engine:
            engine.dialect.initialize(connection)
            self._engine = engine
        return connection

    def _new_engine(self) -> sa.Engine:
        url = sa.URL.create(self._drivername)
        options = {} if self._drivername == "sqlite" else {"use_native_hstore": False}
        # Its pool is never used, so none of the hooks that set up a new connection runs.
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)


class _Guest:
    """Stands where SQLAlchemy expects a connection from its pool."""

    is_valid = True

    def __init__(self, driver: Any, new_cursor: Callable[[Any], Any]) -> None:
        self._driver, self._new_cursor = driver, new_cursor
        self.dbapi_connection = self.driver_connection = self

    def cursor(self) -> Any:
        return self._new_cursor(self._driver)

    def _leave_alone(self, *_: object) -> None:
        pass

    commit = rollback = close = invalidate = _leave_alone

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)


def plain_cursor(driver: Any) -> Any:
    """A cursor that gives tuples, whatever factories the connection has."""
    if isinstance(driver, sqlite3.Connection):
        return sqlite3.Cursor(driver)
    if hasattr(driver, "pgconn"):
        import psycopg

        binds_itself = issubclass(driver.cursor_factory, psycopg.ClientCursor)
        factory = psycopg.ClientCursor if binds_itself else psycopg.Cursor
        return factory(driver, row_factory=psycopg.rows.tuple_row)
    import psycopg2.extensions  # type: ignore[import-untyped, unused-ignore]

    return driver.cursor(cursor_factory=psycopg2.extensions.cursor)


# A host's rows must read the same through every connection, and Django's leaves JSON unparsed.


def _psycopg_cursor(driver: Any) -> Any:
    from psycopg.types import json

    cursor = plain_cursor(driver)
    cursor.adapters.register_loader("json", json.JsonLoader)
    cursor.adapters.register_loader("jsonb", json.JsonbLoader)
    return cursor


def _psycopg2_cursor(driver: Any) -> Any:
    from psycopg2 import extras

    cursor = plain_cursor(driver)
    extras.register_default_json(cursor)
    extras.register_default_jsonb(cursor)
    extras.register_uuid(conn_or_curs=cursor)
    return cursor


_CURSORS = {"pysqlite": plain_cursor, "psycopg": _psycopg_cursor, "psycopg2": _psycopg2_cursor}
