"""What every way into a database provides: a `Host`, which opens a `Store` for each call."""

import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from sqlnb.store.dialects.dialect import Dialect

_PARAMETER = re.compile(r"(?<![:\w\\]):(\w+)(?![:\w])")


class Store(ABC):
    """A connection for the length of one call, with its dialect."""

    sql: Dialect
    driver: Any  # the DBAPI connection
    is_unused = False  # fresh from a pool, so the server may have closed it meanwhile

    @property
    @abstractmethod
    def connection(self) -> sa.Connection:
        """For reflection and Alembic. It may be made on first use; never commit or close it."""

    def run(self, statement: str, /, **parameters: object) -> Sequence[Any]:
        """The statement's rows, if it has any. `:name` is a parameter, and `\\:` a colon."""
        if self.is_unused:
            self.is_unused = False
            try:
                return self.execute(statement, parameters)
            except Exception:
                if not self.reconnect():
                    raise
        return self.execute(statement, parameters)

    def value(self, statement: str, /, **parameters: object) -> Any:
        rows = self.run(statement, **parameters)
        return rows[0][0] if rows else None

    @abstractmethod
    def execute(self, statement: str, parameters: Mapping[str, object]) -> Sequence[Any]: ...

    def reconnect(self) -> bool:
        """Replace the connection if it is lost, and say whether it was."""
        return False

    def begin_writing(self) -> None:
        self.run(self.sql.begin_write)

    def succeed(self) -> None:  # noqa: B027 (most stores have nothing to do)
        """The call has gone well."""

    def release(self) -> None:  # noqa: B027
        """The call is over, for better or worse."""


class Host(ABC):
    """Whatever was passed as the database."""

    borrowed = False  # whether the transaction is the caller's
    url: sa.URL | None = None
    errors: tuple[type[Exception], ...] = (sa.exc.SQLAlchemyError, sqlite3.Error)

    @property
    @abstractmethod
    def identity(self) -> Hashable: ...

    @abstractmethod
    def open(self, writing: bool) -> Store: ...

    def open_snapshot(self) -> Store:
        return self.open(False)

    def flush(self) -> None:  # noqa: B027 (most hosts have nothing to do)
        """Send the changes that the host is holding back."""

    def close(self) -> None:  # noqa: B027
        """Close the connections that sqlnb opened."""


@lru_cache(maxsize=512)
def translate(statement: str, paramstyle: str) -> tuple[str, tuple[str, ...] | None]:
    """The statement in a driver's style, and the order of its parameters if they go by position."""
    names: list[str] = []

    def placeholder(match: re.Match[str]) -> str:
        if paramstyle == "pyformat":
            return f"%({match[1]})s"
        if paramstyle == "format":
            names.append(match[1])
            return "%s"
        if match[1] not in names:
            names.append(match[1])
        return f"${names.index(match[1]) + 1}"

    if paramstyle in ("pyformat", "format"):
        statement = statement.replace("%", "%%")
    if paramstyle in ("pyformat", "format", "numeric_dollar"):  # any other is SQLite's
        statement = _PARAMETER.sub(placeholder, statement)
    by_position = paramstyle in ("format", "numeric_dollar")
    return statement.replace("\\:", ":"), tuple(names) if by_position else None
