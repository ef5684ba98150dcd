"""SQLite's dialect."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from sqlnb.errors import DatabaseError
from sqlnb.store.dialects.dialect import Dialect

OLDEST = (3, 36)
PROBED = "sqlnb"  # the key of a connection's dialect in its `info`


class Sqlite(Dialect):
    name = "sqlite"
    greatest = "max"
    bytewise = ""
    lock_row = ""  # BEGIN IMMEDIATE has locked the whole file
    label_index = expect_few = ""
    has_tables = "SELECT 1 FROM sqlite_master WHERE name = :name"
    begin_write = "BEGIN IMMEDIATE"
    begin_snapshot = "BEGIN"
    errors_abort_transaction = False

    def cast(self, expression: str, type_: str) -> str:
        return expression if type_ == "timestamptz" else f"CAST({expression} AS {type_})"

    def joined(self, integer: str) -> str:
        return f"group_concat({integer}, ' ')"

    def elements(self, parameter: str) -> str:
        return f"json_each({parameter})"

    def field(self, index: int) -> str:
        return f"json_extract(value, '$[{index}]')"

    def members(self, expression: str) -> str:
        return f"json_each({expression})"

    def probe(self, table: str, alias: str, condition: str) -> str:
        return f"CROSS JOIN {table} AS {alias} ON {condition}"  # CROSS fixes the join order

    def join_label(self, label_id: str) -> str:
        return self.probe(self.labels, "l", f"l.id = {label_id}")

    def delete(self, table: str, **key_types: str) -> str:
        # With model_id inside the row value, older SQLites would scan the whole model.
        keys = self.rows(":keys", **key_types)
        return f"DELETE FROM {table} WHERE model_id = :model AND ({', '.join(key_types)}) IN {keys}"

    def in_transaction(self, connection: Connection) -> bool:
        driver: Any = connection.connection.driver_connection
        return bool(driver.in_transaction)

    def autocommits(self, connection: Connection) -> bool:
        driver: Any = connection.connection.driver_connection
        return driver.isolation_level is None or getattr(driver, "autocommit", None) is True


class SqliteWithoutMath(Sqlite):
    ln, sqrt, pow = "sqlnb_ln", "sqlnb_sqrt", "sqlnb_pow"


_WITH_MATH, _WITHOUT_MATH = Sqlite(), SqliteWithoutMath()


def dialect_of(connection: Connection) -> Sqlite:
    """Probe each connection once: some builds of SQLite leave the math functions out."""
    if PROBED not in connection.info:
        if (connection.dialect.server_version_info or OLDEST) < OLDEST:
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
