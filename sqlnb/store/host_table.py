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
        if "." in name and not inspector.has_table(name):
            schema, table = name.split(".", 1)
        names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        table = _choose(table, [n for n in names if not n.startswith("sqlnb_")], "table")
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # unknown types
            self._types = {c["name"]: c["type"] for c in inspector.get_columns(table, schema)}
        # SQLite lets any value into any column, so there values are taken as they come.
        typed = connection.dialect.name != "sqlite"
        columns = [
            sa.column(n, t if typed or isinstance(t, sa.Boolean) else None)
            for n, t in self._types.items()
        ]
        self._table = sa.table(table, *columns, schema=schema)
        self.source = source_of(connection, schema, table)
        self.id = self.column(id)
        self._where = sa.text("({}\n)".format(where.replace(":", r"\:"))) if where else sa.true()
        connection.execute(sa.select(self.id).where(self._where).limit(0))  # fail early
        if inspector.get_pk_constraint(table, schema)["constrained_columns"] != [self.id.name]:
            self._check_ids(connection)

    def column(self, name: str) -> sa.ColumnClause[Any]:
        return self._table.c[_choose(name, list(self._types), "column")]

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
        rows = sa.select(self.id, *columns).where(self._where, past, *conditions)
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
            return UUID(label) if isinstance(column.type, sa.Uuid) else label
        except (KeyError, ValueError, ArithmeticError):
            raise InputError(
                f"The label {label!r} does not fit the column {column.name!r}, of type {type_}."
            ) from None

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
