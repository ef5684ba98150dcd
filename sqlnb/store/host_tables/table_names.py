"""Which of the host's tables a name means, and the source that its ids are stored under."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from sqlnb.errors import InputError
from sqlnb.store.connection.alchemy import mapped_schema
from sqlnb.values import MAX_SOURCE, check_name

# By the catalog, since a cast to regclass fails in a schema that the role may not use.
_LOCATE = sa.text(
    """SELECT n.nspname, pg_table_is_visible(c.oid)
       FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
       WHERE c.relname = :table
       AND coalesce(n.nspname = CAST(:schema AS text), pg_table_is_visible(c.oid))"""
)


class TableName(NamedTuple):
    schema: str | None  # on Postgres, the one that really holds it
    table: str
    source: str

    @property
    def qualified(self) -> str:
        """The same from every connection. Triggers note a table's keys under it."""
        return f"{self.schema}.{self.table}" if self.schema else self.table


def locate(connection: sa.Connection, schema: str | None, table: str) -> TableName:
    """The source is the table's name, with its schema unless the search path finds it anyway."""
    schema = mapped_schema(connection, schema)
    if connection.dialect.name == "sqlite":
        schema = None if schema == "main" else schema
        is_visible = schema is None
    else:
        found = connection.execute(_LOCATE, {"schema": schema, "table": table}).first()
        schema, is_visible = found or (schema, schema is None)
    source = check_name(table if is_visible else f"{schema}.{table}", "table name", MAX_SOURCE)
    return TableName(schema, table, source)


def find(connection: sa.Connection, name: str) -> TableName:
    """The table or view that a user calls `table` or `schema.table`, in any case."""
    inspector = sa.inspect(connection)
    schema, table = None, check_name(name, "table name")
    if "." in name and not inspector.has_table(name, mapped_schema(connection, None)):
        schema, table = name.split(".", 1)
        if mapped_schema(connection, schema) == schema:
            schema = choose(schema, inspector.get_schema_names(), "schema")
    mapped = mapped_schema(connection, schema)
    names = [*inspector.get_table_names(mapped), *inspector.get_view_names(mapped)]
    if connection.dialect.name != "sqlite":
        names += inspector.get_materialized_view_names(mapped)
    if not (names := [name for name in names if not name.startswith("sqlnb_")]):
        place = f"The schema {mapped!r}" if mapped else "The database"
        raise InputError(
            f"There is no table {table!r}. {place} has no tables of an app's; check that --db or "
            "--table-db names the right one."
        )
    return locate(connection, schema, choose(table, names, "table"))


def columns(connection: sa.Connection, name: TableName) -> dict[str, sa.types.TypeEngine[Any]]:
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of unknown types
        found = sa.inspect(connection).get_columns(name.table, name.schema)
    return {column["name"]: column["type"] for column in found}


def ancestors(
    connection: sa.Connection, name: TableName, key: str, depth: int = 5
) -> Iterator[tuple[TableName, str]]:
    """The tables and columns that a key refers to, each in turn, as under joined inheritance."""
    for link in sa.inspect(connection).get_foreign_keys(name.table, name.schema) if depth else ():
        if link["constrained_columns"] == [key] and link["referred_columns"]:
            parent = locate(connection, link["referred_schema"], link["referred_table"])
            yield parent, link["referred_columns"][0]
            yield from ancestors(connection, parent, link["referred_columns"][0], depth - 1)


def choose(name: str, names: list[str], kind: str) -> str:
    alike = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if len(alike) != 1:
        listed = ", ".join(map(repr, names[:40])) or "none"
        raise InputError(f"There is no {kind} {name!r}; the {kind}s are: {listed}.")
    return alike[0]
