"""Read a table of the host's. Its names are reflected, never taken from the user as SQL."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any, TypeAlias

import sqlalchemy as sa

from sqlnb.errors import InputError
from sqlnb.store.connection.database import to_json
from sqlnb.store.host_tables import table_names
from sqlnb.store.host_tables.cells import id_of, key_of, python_type
from sqlnb.store.host_tables.quoting import escaped, quoted
from sqlnb.values import check_name

Column: TypeAlias = sa.ColumnClause[Any]
Condition: TypeAlias = sa.ColumnElement[bool] | sa.TextClause
Rows: TypeAlias = dict[str, tuple[Any, ...]]  # by id: the key, then the cells that were asked for

PAGE_ROWS = 5_000
PAGE_BYTES = 4_000_000
_SQL_TYPES = sa.text(
    """SELECT attname, format_type(atttypid, -1) FROM pg_attribute
       WHERE attrelid = CAST(CAST(:table AS text) AS regclass) AND attnum > 0"""
)


class HostTable:
    def __init__(self, connection: sa.Connection, name: str, id: str, where: str | None) -> None:
        self.name = table_names.find(connection, name)
        self.types = table_names.columns(connection, self.name)
        self.quoted = quoted(self.name.schema, self.name.table)
        self.is_postgres = connection.dialect.name != "sqlite"
        self.sql_types: dict[str, str] = {}  # on Postgres: each column's type, without a length
        if self.is_postgres:
            found = connection.execute(_SQL_TYPES, {"table": self.quoted})
            self.sql_types = {row[0]: row[1] for row in found}
        # SQLite lets any value into any column, so there values are taken as they come.
        columns = [sa.column(n, t if self.is_postgres else None) for n, t in self.types.items()]
        self._table = sa.table(self.name.table, *columns, schema=self.name.schema)
        self.id = self.column(id)
        self.key_type = python_type(self.types[self.id.name])
        if isinstance(self.id.type, sa.Float):
            raise InputError(f"The id column {self.id.name!r} is inexact; choose another.")
        self._where = sa.true() if where is None else self._condition(connection, where)
        primary = sa.inspect(connection).get_pk_constraint(self.name.table, self.name.schema)
        if primary["constrained_columns"] != [self.id.name]:
            self._check_ids(connection)

    def column(self, name: str) -> Column:
        names = list(self.types)
        return self._table.c[table_names.choose(check_name(name, "column name"), names, "column")]

    def page(
        self, connection: sa.Connection, columns: Sequence[Column], which: Condition, after: object
    ) -> Rows:
        """The next rows in order of key, bounded in number and in size."""
        past = self.id.is_not(None) if after is None else self.id > after
        conditions = [self._where, which, past]
        sizes = sa.select(self._size(columns).label("size")).where(*conditions).order_by(self.id)
        most = PAGE_ROWS
        while most > 1:
            total = sa.select(sa.func.sum(sizes.limit(most).subquery().c.size))
            if (size := connection.scalar(total) or 0) <= PAGE_BYTES:
                break
            most = max(1, int(most * PAGE_BYTES / size * 0.9))
        return self._rows(connection, self._select(columns).where(*conditions).limit(most))

    def some(
        self,
        connection: sa.Connection,
        columns: Sequence[Column],
        which: Condition,
        ids: Sequence[str],
        *,
        lock: bool = False,
    ) -> Rows:
        """These rows. With `lock`, for an update: but for those that another has locked."""
        select = self._select(columns).where(self._where, which)
        if lock:
            select = select.with_for_update(key_share=True, skip_locked=True)
        found: Rows = {}
        for start in range(0, len(ids), PAGE_ROWS):
            some = self._among(ids[start : start + PAGE_ROWS])
            found |= self._rows(connection, select.where(some))
        return {id: found[id] for id in ids if id in found}  # a collation may match others too

    def sizes(
        self, connection: sa.Connection, columns: Sequence[Column], ids: Sequence[str]
    ) -> dict[str, int]:
        select = sa.select(self._readable(self.id), self._size(columns)).where(self._among(ids))
        return {id_of(key): size for key, size in connection.execute(select)}

    def _among(self, ids: Sequence[str]) -> Condition:
        keys = [key_of(id, self.key_type) for id in ids]
        if self.is_postgres:
            type_ = "bigint" if self.key_type is int else escaped(self.sql_types[self.id.name])
            listed = "json_array_elements_text(CAST(CAST(:keys AS text) AS json))"
            among = f"= ANY(ARRAY(SELECT CAST(k AS {type_}) FROM {listed} AS k))"
            keys = [as_literal(key) for key in keys if key is not None]
        elif self.key_type is int and None not in keys:
            among = "IN (SELECT value FROM json_each(:keys))"
        else:  # whatever its column's type, a key may be a text, bytes or a number
            spellings = (key_of(id, type_) for id in ids for type_ in (str, bytes, int, float))
            return self.id.in_([key for key in spellings if key is not None])
        column = escaped(quoted(self.name.table, self.id.name))
        return sa.text(f"{column} {among}").bindparams(keys=to_json(keys))

    def _select(self, columns: Iterable[Column]) -> sa.Select[Any]:
        cells = (self._readable(c).label(f"cell_{n}") for n, c in enumerate([self.id, *columns]))
        return sa.select(*cells).order_by(self.id)

    def _rows(self, connection: sa.Connection, select: sa.Select[Any]) -> Rows:
        return {id_of(row[0]): row for row in map(tuple, connection.execute(select).all())}

    def _size(self, columns: Iterable[Column]) -> sa.ColumnElement[int]:
        length = sa.func.octet_length if self.is_postgres else sa.func.length
        as_bytes = sa.Text if self.is_postgres else sa.LargeBinary
        sizes = (sa.func.coalesce(length(sa.cast(c, as_bytes)), 0) for c in columns)
        return sum(sizes, sa.literal_column("0"))

    def _readable(self, column: Column) -> sa.ColumnElement[Any]:
        type_ = self.types[column.name]
        if not self.is_postgres:
            if isinstance(type_, sa.Boolean):
                return sa.case({0: "false", 1: "true"}, value=column, else_=column)
            return sa.type_coerce(column, _Json) if isinstance(type_, sa.JSON) else column
        if isinstance(type_, sa.Date | sa.DateTime):  # drivers cannot read every DateStyle
            in_iso = sa.func.to_json(column).op("#>>")(sa.literal_column("'{}'"))
            return sa.type_coerce(in_iso, _Moment)
        if isinstance(type_, sa.ARRAY) and isinstance(type_.item_type, sa.String):
            return sa.cast(column, sa.ARRAY(sa.Text))
        is_padded = isinstance(type_, sa.CHAR) and column is not self.id
        return sa.cast(column, sa.Text) if is_padded or isinstance(type_, sa.Enum) else column

    def _condition(self, connection: sa.Connection, where: str) -> sa.TextClause:
        sql = escaped(check_name(where, "SQL condition", limit=10**6))
        condition = sa.text(f"({sql}\n)")
        connection.execute(sa.select(self.id).limit(0))
        try:
            connection.execute(sa.select(self.id).where(condition).limit(0))
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            raise InputError(f"The `where` condition cannot be run: {reason}.") from error
        return condition

    def _check_ids(self, connection: sa.Connection) -> None:
        repeated = (
            sa.select(self.id).group_by(self.id).having((sa.func.count() > 1) | self.id.is_(None))
        )
        if row := connection.execute(repeated.limit(1)).first():
            found = "is NULL in some row" if row[0] is None else f"repeats {row[0]!r}"
            raise InputError(f"The id column {self.id.name!r} {found}; choose a unique one.")


def as_literal(key: object) -> str:
    """A key as text that Postgres can cast to its type."""
    return rf"\x{key.hex()}" if isinstance(key, bytes | memoryview) else str(key)


class _Json(sa.TypeDecorator[Any]):
    """A JSON column of SQLite's, which may hold any text."""

    impl, cache_ok = sa.Text, True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        with suppress(ValueError, TypeError, RecursionError):
            return json.loads(value)
        return value


class _Moment(sa.TypeDecorator[Any]):
    impl, cache_ok = sa.Text, True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        with suppress(ValueError, TypeError):  # as for 'infinity'
            return (datetime if "T" in value else date).fromisoformat(value)
        return value
