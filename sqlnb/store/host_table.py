"""Read and fill a table of the host's. Its names are reflected, never pasted into SQL."""

import warnings
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from sqlnb.errors import InputError
from sqlnb.values import MAX_SOURCE, check_name

PAGE = 20_000
_IDS_PER_UPDATE = 900  # under the lowest limit on variables
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def source_of(connection: sa.Connection, schema: str | None, table: str) -> str:
    """The source that a table's ids are stored under."""
    is_default = schema in (None, connection.dialect.default_schema_name)
    return check_name(table if is_default else f"{schema}.{table}", "table name", MAX_SOURCE)


class HostTable:
    def __init__(self, connection: sa.Connection, name: str, id: str, where: str | None) -> None:
        inspector = sa.inspect(connection)
        schema, table = None, name
        if "." in check_name(name, "table name") and not inspector.has_table(name):
            schema, table = name.split(".", 1)
            schema = _choose(schema, inspector.get_schema_names(), "schema")
        names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        # SQLite lets any value into any column, so there values are taken as they come.
        self._typed = connection.dialect.name != "sqlite"
        if self._typed:
            names += inspector.get_materialized_view_names(schema)
        table = _choose(table, [n for n in names if not n.startswith("sqlnb_")], "table")
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # unknown types
            self._types = {c["name"]: c["type"] for c in inspector.get_columns(table, schema)}
        columns = [sa.column(n, t if self._typed else None) for n, t in self._types.items()]
        self._table = sa.table(table, *columns, schema=schema)
        self.source = source_of(connection, schema, table)
        self.id = self.column(id)
        if isinstance(self.id.type, sa.Float):
            raise InputError(f"The id column {self.id.name!r} is inexact; choose another.")
        self._where = sa.true() if where is None else self._condition(connection, where)
        if inspector.get_pk_constraint(table, schema)["constrained_columns"] != [self.id.name]:
            self._check_ids(connection)

    def column(self, name: str) -> sa.ColumnClause[Any]:
        return self._table.c[_choose(check_name(name, "column name"), list(self._types), "column")]

    def _condition(self, connection: sa.Connection, where: str) -> sa.TextClause:
        sql = check_name(where, "SQL condition", limit=10**6).replace(":", r"\:")
        condition = sa.text(f"({sql}\n)")
        connection.execute(sa.select(self.id).limit(0))
        try:
            connection.execute(sa.select(self.id).where(condition).limit(0))
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            raise InputError(f"The `where` condition cannot be run: {reason}.") from error
        return condition

    def _readable(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        if not self._typed and isinstance(self._types[column.name], sa.Boolean):
            return sa.case({0: "false", 1: "true"}, value=column, else_=column)
        return sa.cast(column, sa.Text) if isinstance(column.type, sa.CHAR) else column  # unpadded

    def _check_ids(self, connection: sa.Connection) -> None:
        repeated = (
            sa.select(self.id).group_by(self.id).having((sa.func.count() > 1) | self.id.is_(None))
        )
        if row := connection.execute(repeated.limit(1)).first():
            found = "is NULL in some row" if row[0] is None else f"repeats {row[0]!r}"
            raise InputError(f"The id column {self.id.name!r} {found}; choose a unique one.")

    def page(
        self,
        connection: sa.Connection,
        columns: Iterable[sa.ColumnClause[Any]],
        after: object,
        *conditions: sa.ColumnElement[bool],
    ) -> Sequence[Any]:
        """The next rows in order of id: the id, then these columns."""
        past = self.id.is_not(None) if after is None else self.id > after
        rows = sa.select(self.id, *map(self._readable, columns)).where(
            self._where, past, *conditions
        )
        return connection.execute(rows.order_by(self.id).limit(PAGE)).all()

    def convert(self, column: sa.ColumnClause[Any], label: str) -> object:
        """A label as a value of the column's type."""
        type_ = self._types[column.name]
        try:
            if isinstance(type_, sa.Boolean):
                return _BOOLEANS[label.lower()]
            if isinstance(type_, sa.Integer):
                return int(label)
            if isinstance(type_, sa.Numeric | sa.Float):
                return Decimal(label) if isinstance(column.type, sa.NUMERIC) else float(label)
            if isinstance(column.type, sa.Uuid):
                return UUID(label)
            if not isinstance(column.type, sa.ARRAY | sa.LargeBinary | sa.Date | sa.DateTime):
                return label
        except (KeyError, ValueError, ArithmeticError):
            if not self._typed and type(type_) is sa.NUMERIC:  # as SQLite reads an unknown type
                return label
        raise InputError(
            f"The label {label!r} does not fit the column {column.name!r}, of type {type_}."
        )

    def fill(
        self, connection: sa.Connection, column: sa.ColumnClause[Any], value: object, ids: list[Any]
    ) -> int:
        """Set the column in these rows, unless someone has set it meanwhile."""
        update = sa.update(self._table).values({column.name: value}).where(column.is_(None))
        parts = (ids[at : at + _IDS_PER_UPDATE] for at in range(0, len(ids), _IDS_PER_UPDATE))
        return sum(connection.execute(update.where(self.id.in_(part))).rowcount for part in parts)


def _choose(name: str, names: list[str], kind: str) -> str:
    alike = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if len(alike) != 1:
        listed = ", ".join(map(repr, names[:40])) or "none"
        raise InputError(f"There is no {kind} {name!r}; the {kind}s are: {listed}.")
    return alike[0]
