"""Run statements straight on a driver: a host's sqlite3 or psycopg connection, or Django's."""

import sqlite3
import sys
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from sqlnb.errors import InputError
from sqlnb.store.connection import drivers, urls
from sqlnb.store.connection.facade import Facade, plain_cursor
from sqlnb.store.connection.host import Host, Store, translate
from sqlnb.store.dialects.dialect import Dialect


class CursorStore(Store):
    def __init__(self, driver: Any, cursor: Any, facade: Facade, sql: Dialect) -> None:
        self.driver, self.cursor, self._facade, self.sql = driver, cursor, facade, sql
        self._paramstyle = "named" if isinstance(cursor, sqlite3.Cursor) else "pyformat"
        self._connection: sa.Connection | None = None

    @property
    def connection(self) -> sa.Connection:
        if self.is_unused:
            self.run("SELECT 1")  # replaces a lost connection, which later would be too late
        self._connection = self._connection or self._facade.connect(self.driver)
        return self._connection

    def execute(self, statement: str, parameters: Mapping[str, object]) -> Sequence[Any]:
        cursor = self.cursor
        cursor.execute(translate(statement, self._paramstyle)[0], parameters)
        return cursor.fetchall() if cursor.description else ()


class _TextStore(CursorStore):
    """sqlite3 has no text factory for one cursor, so the host's is set aside during a call."""

    def __init__(self, driver: Any, cursor: Any, facade: Facade, sql: Dialect) -> None:
        super().__init__(driver, cursor, facade, sql)
        self._text_factory, driver.text_factory = driver.text_factory, str

    def release(self) -> None:
        self.driver.text_factory = self._text_factory


class DriverHost(Host):
    borrowed = True

    def __init__(self, driver: Any, drivername: str, schema: str | None) -> None:
        urls.check_kind(drivername.partition("+")[0], schema)
        self._driver, self._schema, self._facade = driver, schema, Facade(drivername)
        self.errors = (*Host.errors, driver.Error)

    @property
    def identity(self) -> Hashable:
        return id(self._driver)

    def open(self, writing: bool) -> Store:
        driver = self._driver
        if hasattr(driver, "pgconn") and driver.pgconn.pipeline_status:
            raise InputError("sqlnb needs each result at once; call it outside `pipeline()`.")
        store = CursorStore if getattr(driver, "text_factory", str) is str else _TextStore
        return store(driver, plain_cursor(driver), self._facade, _dialect_of(driver, self._schema))


class _DjangoStore(CursorStore):
    def release(self) -> None:
        self.cursor.close()


class DjangoHost(Host):
    """Statements go through Django's cursor, so its query log and test guards see them."""

    borrowed = True

    def __init__(self, connection: Any, schema: str | None) -> None:
        from django.db import Error, connections
        from django.utils.connection import ConnectionProxy

        urls.check_kind(connection.vendor, schema)
        alias = connection.alias
        if alias in connections and connections[alias] is connection:
            connection = ConnectionProxy(connections, alias)  # each thread has one of its own
        self.connection, self._alias, self._schema = connection, alias, schema
        self._module = connection.Database
        self.errors = (*Host.errors, Error, self._module.Error)

    @cached_property
    def _facade(self) -> Facade:
        name = self._module.__name__
        return Facade(f"postgresql+{name}" if name.startswith("psycopg") else "sqlite")

    @property
    def identity(self) -> Hashable:
        return "django", self._alias

    def open(self, writing: bool) -> Store:
        cursor = self.connection.cursor()  # first, since it connects
        driver = self.connection.connection
        return _DjangoStore(driver, cursor, self._facade, _dialect_of(driver, self._schema))


def _dialect_of(driver: Any, schema: str | None) -> Dialect:
    if isinstance(driver, sqlite3.Connection):
        return drivers.sqlite_dialect(driver)
    return drivers.postgres_dialect(schema)


def host_of(db: object, schema: str | None) -> Host | None:
    """None if this is no connection of Django's or of a driver's. Imports none of them."""
    for module, name, drivername in [
        ("sqlite3", "Connection", "sqlite"),
        ("psycopg", "Connection", "postgresql+psycopg"),
        ("psycopg2.extensions", "connection", "postgresql+psycopg2"),
    ]:
        if _is_a(db, module, name):
            return DriverHost(db, drivername, schema)
    if _is_a(db, "django.db.backends.base.base", "BaseDatabaseWrapper") or (
        _is_a(db, "django.utils.connection", "ConnectionProxy") and hasattr(db, "vendor")
    ):
        return DjangoHost(db, schema)
    return None


def _is_a(db: object, module: str, name: str) -> bool:
    return isinstance(db, getattr(sys.modules.get(module), name, ()))
