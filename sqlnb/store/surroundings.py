"""What a tracker must know of the host's transaction. On Postgres, none of it reads a table."""

from typing import NamedTuple

from sqlnb.store.connection.database import Store
from sqlnb.store.table_names import TableName
from sqlnb.store.triggers_postgres import OWN_NOTES


class Surroundings(NamedTuple):
    is_serializable: bool = False
    may_have_notes: bool = True  # from triggers, in this transaction
    search_path: str = ""
    role: str = ""


def of(store: Store) -> Surroundings:
    if store.sql.name == "sqlite":
        return Surroundings()
    (found,) = store.run(
        f"""SELECT current_setting('transaction_isolation') = 'serializable',
                   coalesce(current_setting('{OWN_NOTES}', true), '') != '',
                   current_setting('search_path'), CAST(current_user AS text)"""
    )
    return Surroundings(*found)


def last_note(store: Store) -> int:
    """The number of the triggers' newest note on SQLite. Postgres lists a transaction's own."""
    is_sqlite = store.sql.name == "sqlite"
    return int(store.value("SELECT coalesce(max(id), 0) FROM sqlnb_changes")) if is_sqlite else 0


def own_schema(store: Store) -> str | None:
    """Where sqlnb's tables are, which a search path set for one transaction may decide."""
    if store.sql.name == "sqlite":
        return None
    schema: str | None = store.value(
        """SELECT nspname FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
           WHERE c.oid = to_regclass(CAST(:table AS text))""",
        table=store.sql.prefix + "sqlnb_pending",
    )
    return schema


def restore(store: Store, surroundings: Surroundings) -> None:
    """In a transaction of sqlnb's, let the host's names mean what they did in the host's."""
    if surroundings.search_path:
        store.run("SELECT set_config('search_path', :path, true)", path=surroundings.search_path)


def may_hide_rows(store: Store, table: TableName) -> bool:
    """Whether row-level security applies, so that a row that is not seen may still be there."""
    statement = """SELECT row_security_active(c.oid)
                   FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
                   WHERE relname = :table AND nspname = :schema"""
    is_postgres = store.sql.name == "postgresql"
    return is_postgres and bool(store.value(statement, table=table.table, schema=table.schema))
