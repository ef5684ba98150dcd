"""Which tables have sqlnb's triggers, and which have lost them."""

from typing import NamedTuple

from sqlnb.store.connection.database import Store
from sqlnb.store.host_tables import triggers_postgres, triggers_sqlite
from sqlnb.store.host_tables.table_names import TableName


class Installed(NamedTuple):
    edition: str  # another once they have been made again
    key: str  # the column that they note


def installed(store: Store, table: TableName) -> Installed | None:
    """None unless all of the table's triggers are there and in working order."""
    dialect = triggers_sqlite if store.sql.name == "sqlite" else triggers_postgres
    rows = store.run(dialect.INSTALLED, schema=table.schema, table=table.table)
    return Installed(*rows[0]) if rows and rows[0][1] else None


def missing(store: Store) -> list[TableName]:
    """The tables that were given triggers, and have lost some without `drop_triggers`."""
    dialect = triggers_sqlite if store.sql.name == "sqlite" else triggers_postgres
    expected = (TableName(schema, table, table) for schema, table in store.run(dialect.EXPECTED))
    return [table for table in expected if not installed(store, table)]
