"""Add and drop the triggers that note the keys of a table's changed rows."""

from contextlib import closing
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.mock import MockConnection

from sqlnb.errors import InputError
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.connection.urls import check_kind
from sqlnb.store.host_tables import notes, table_names, triggers, triggers_postgres, triggers_sqlite
from sqlnb.store.host_tables.quoting import escaped
from sqlnb.store.host_tables.table_names import TableName
from sqlnb.store.upgrades import revisions
from sqlnb.values import check_name


def add_triggers(
    db: Location, table: str, *, id: str | None = None, schema: str | None = None
) -> None:
    """Have the database note the key of each row of `table` that is written or deleted.

    `id` is the key column, by default the primary key. `schema` is that of sqlnb's own tables.
    In a host's revision: `sqlnb.add_triggers(op.get_bind(), "tickets")`. It may be run again.
    """
    bind: Any = db
    if isinstance(bind, MockConnection):
        _write_out(bind, _adding(bind.dialect.name, _as_named(table), id or "id", schema))
        return
    with closing(_existing(db, schema)) as database, database.writing() as store:
        found = table_names.find(store.connection, table)
        key = _key_of(store.connection, found, id)
        revisions.ensure_writable(store, database)
        before = triggers.installed(store, found)
        _run(store, _adding(store.sql.name, found, key, store.sql.schema))
        if not before or before.key != key:
            notes.note_everything(store, found)


def drop_triggers(db: Location, table: str, *, schema: str | None = None) -> None:
    """Remove what `add_triggers` added. It is no error if that, or the table, is gone."""
    bind: Any = db
    if isinstance(bind, MockConnection):
        _write_out(bind, _dropping(bind.dialect.name, _as_named(table)))
        return
    with closing(_existing(db, schema)) as database, database.writing() as store:
        lost = [t for t in triggers.missing(store) if table in (t.table, t.qualified)]
        found = lost[0] if len(lost) == 1 else table_names.find(store.connection, table)
        _run(store, _dropping(store.sql.name, found))
        if (revisions.readable(store) or "0001") > "0001":
            notes.disband(store, found)


def script(db: Location, table: str, *, id: str | None, schema: str | None, drop: bool) -> str:
    """The SQL of `add_triggers` or `drop_triggers`. Connects only to look up the key."""
    database, name = Database(db, schema), _as_named(table)
    assert database.url
    dialect = database.url.get_backend_name()
    if database.url.database and database.exists() and not (id or drop):
        with closing(database), database.reading() as store:
            if sa.inspect(store.connection).has_table(name.table, name.schema):
                found = table_names.find(store.connection, table)
                name, id = name._replace(table=found.table), _key_of(store.connection, found, None)
    statements = _dropping(dialect, name) if drop else _adding(dialect, name, id or "id", schema)
    return "".join(f"{statement};\n\n" for statement in statements)[:-1]


def _existing(db: Location, schema: str | None) -> Database:
    if not (database := Database(db, schema)).exists():
        raise InputError(f"There is no database at {database}, so no table to follow.")
    return database


def _as_named(name: str) -> TableName:
    schema, _, table = check_name(name, "table name").rpartition(".")
    return TableName(schema or None, table, name)


def _key_of(connection: sa.Connection, name: TableName, id: str | None) -> str:
    inspector = sa.inspect(connection)
    if name.table not in inspector.get_table_names(name.schema):
        raise InputError(f"{name.source!r} is a view; add the triggers to the table under it.")
    primary = inspector.get_pk_constraint(name.table, name.schema)["constrained_columns"]
    if id is None and len(primary) == 1:
        return primary[0]
    columns = list(table_names.columns(connection, name))
    return table_names.choose(check_name(id or "id", "column name"), columns, "column")


def _adding(dialect: str, name: TableName, key: str, own_schema: str | None) -> list[str]:
    check_kind(dialect, own_schema or name.schema)
    if dialect == "sqlite":
        return triggers_sqlite.adding(name.table, key)
    return triggers_postgres.adding(name.schema, name.table, key, own_schema)


def _dropping(dialect: str, name: TableName) -> list[str]:
    check_kind(dialect, name.schema)
    if dialect == "sqlite":
        return triggers_sqlite.dropping(name.table)
    return triggers_postgres.dropping(name.schema, name.table)


def _run(store: Store, statements: list[str]) -> None:
    for statement in statements:
        store.run(escaped(statement))


def _write_out(bind: MockConnection, statements: list[str]) -> None:
    for statement in statements:
        bind.execute(sa.text(escaped(statement)))
