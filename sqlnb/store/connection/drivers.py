"""Ask a DBAPI connection what it is and what state it is in, whichever driver made it."""

import math
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import Any

from sqlnb.errors import DatabaseError
from sqlnb.store.connection.host import Store
from sqlnb.store.connection.loop import on_the_loop
from sqlnb.store.dialects.postgres import Postgres
from sqlnb.store.dialects.sqlite import Sqlite, SqliteWithoutMath

postgres_dialect = cache(Postgres)
_WITH_MATH, _WITHOUT_MATH = Sqlite(), SqliteWithoutMath()


def sqlite_dialect(driver: Any, module: Any = sqlite3) -> Sqlite:
    """Some builds of SQLite leave the math functions out; there the connection is given ours."""
    if module.sqlite_version_info < (3, 36):
        raise DatabaseError("sqlnb needs SQLite 3.36 or newer; use a Python built with one.")
    if _can_run(driver, module, "SELECT ln(1), sqrt(1), pow(1, 1)"):
        return _WITH_MATH
    sql = _WITHOUT_MATH
    if not _can_run(driver, module, f"SELECT {sql.ln}(1)"):
        driver.create_function(sql.ln, 1, partial(_null_or, math.log))
        driver.create_function(sql.sqrt, 1, partial(_null_or, math.sqrt))
        driver.create_function(sql.pow, 2, partial(_null_or, math.pow))
    return sql


def _can_run(driver: Any, module: Any, statement: str) -> bool:
    try:
        with closing(driver.cursor()) as cursor:
            cursor.execute(statement)
    except module.OperationalError:
        return False
    return True


def _null_or(function: Callable[..., float], *arguments: float | None) -> float | None:
    return None if None in arguments else function(*arguments)


def check_server(store: Store) -> None:
    """Refuse a Postgres that cannot hold a model. The driver knows this without a statement."""
    if store.sql.name != "postgresql":
        return
    if int(_reported(store.driver, "server_version")[:2].rstrip(".")) < 12:
        raise DatabaseError("sqlnb needs Postgres 12 or newer; upgrade the server.")
    if (encoding := _reported(store.driver, "server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise DatabaseError(
            f"The database's encoding is {encoding}, which cannot hold every token; keep the model "
            "in a database that was created with ENCODING 'UTF8'."
        )
    encoding = _reported(store.driver, "client_encoding")
    if re.sub("[^A-Z0-9]", "", encoding.upper()) not in ("UTF8", "UNICODE"):  # as Postgres reads it
        raise DatabaseError(
            f"The connection's encoding is {encoding}, which cannot carry every token; connect "
            "with client_encoding=utf8."
        )


def _reported(driver: Any, setting: str) -> str:
    driver = unwrapped(driver)
    if hasattr(driver, "get_settings"):  # asyncpg
        return str(getattr(driver.get_settings(), setting))
    if hasattr(driver, "parameter_statuses"):  # pg8000
        return str(driver.parameter_statuses[setting])
    return str(driver.info.parameter_status(setting))


def unwrapped(driver: Any) -> Any:
    """The async driver's own connection, if SQLAlchemy has adapted one."""
    return getattr(driver, "driver_connection", driver)


def in_transaction(store: Store) -> bool:
    """Whether the next statement runs inside a transaction, as the driver sees it."""
    if store.sql.name == "sqlite":
        return bool(unwrapped(store.driver).in_transaction)
    return not store.driver.autocommit or has_begun(store.driver)


def has_begun(driver: Any) -> bool:
    """Whether a Postgres connection has sent its BEGIN. pg8000 does not tell."""
    driver = unwrapped(driver)
    if hasattr(driver, "is_in_transaction"):  # asyncpg
        return bool(driver.is_in_transaction())
    return hasattr(driver, "info") and bool(driver.info.transaction_status)


def autocommits(store: Store) -> bool:
    """Whether nobody else will commit a transaction that sqlnb begins."""
    if store.sql.name != "sqlite":
        return bool(store.driver.autocommit)
    return store.driver.isolation_level is None or sqlite_autocommit(store.driver) is True


def sqlite_autocommit(driver: Any) -> object:
    """The `autocommit` of Python 3.12's sqlite3: True, False, or something else for neither."""
    if not hasattr(driver, "run_async") or not hasattr(sqlite3.Connection, "autocommit"):
        return getattr(driver, "autocommit", None)

    # aiosqlite does not pass the attribute on, and only its own thread may read it.
    async def in_its_thread(connection: Any) -> object:
        async with connection.execute("SELECT 1") as cursor:
            cursor.row_factory = lambda inner, _row: inner.connection.autocommit
            return await cursor.fetchone()

    return on_the_loop(driver.run_async)(in_its_thread)
