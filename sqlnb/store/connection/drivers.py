"""Ask a live connection what it is and what state it is in."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from sqlnb.errors import DatabaseError
from sqlnb.store.dialects.postgres import Postgres
from sqlnb.store.dialects.sqlite import Sqlite, SqliteWithoutMath

OLDEST_SQLITE, OLDEST_POSTGRES = (3, 36), (12,)
PROBED = "sqlnb"  # the key of a connection's dialect in its `info`
_WITH_MATH, _WITHOUT_MATH = Sqlite(), SqliteWithoutMath()
_in_schema = cache(Postgres)


def in_transaction(connection: Connection) -> bool:
    """Whether the next statement runs inside a transaction, as the driver sees it."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        return bool(driver.in_transaction)
    if not autocommits(connection):
        return True
    if hasattr(driver, "is_in_transaction"):  # asyncpg
        return bool(driver.is_in_transaction())
    return bool(driver.info.transaction_status)


def autocommits(connection: Connection) -> bool:
    """Whether nobody else will commit a transaction that sqlnb begins."""
    if connection.dialect.name != "sqlite":
        return bool(connection.connection.autocommit)
    driver: Any = connection.connection.driver_connection
    return driver.isolation_level is None or getattr(driver, "autocommit", None) is True


def postgres_dialect(connection: Connection, schema: str | None) -> Postgres:
    if (connection.dialect.server_version_info or OLDEST_POSTGRES) < OLDEST_POSTGRES:
        raise DatabaseError("sqlnb needs Postgres 12 or newer; upgrade the server.")
    return _in_schema(schema)


def sqlite_dialect(connection: Connection) -> Sqlite:
    """Probe each connection once: some builds of SQLite leave the math functions out."""
    if PROBED not in connection.info:
        if (connection.dialect.server_version_info or OLDEST_SQLITE) < OLDEST_SQLITE:
            raise DatabaseError("sqlnb needs SQLite 3.36 or newer; use a Python built with one.")
        try:
            connection.exec_driver_sql("SELECT ln(1), sqrt(1), pow(1, 1)").all()
            connection.info[PROBED] = _WITH_MATH
        except OperationalError:
            register = connection.connection.create_function
            register(_WITHOUT_MATH.ln, 1, partial(_null_or, math.log))
            register(_WITHOUT_MATH.sqrt, 1, partial(_null_or, math.sqrt))
            register(_WITHOUT_MATH.pow, 2, partial(_null_or, math.pow))
            connection.info[PROBED] = _WITHOUT_MATH
    dialect: Sqlite = connection.info[PROBED]
    return dialect


def _null_or(function: Callable[..., float], *arguments: float | None) -> float | None:
    return None if None in arguments else function(*arguments)
