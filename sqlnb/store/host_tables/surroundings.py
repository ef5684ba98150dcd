"""What a tracker must know of the host's transaction. On Postgres, none of it reads a table."""

from typing import NamedTuple

from sqlnb.store.connection.database import Store
from sqlnb.store.host_tables.table_names import TableName
from sqlnb.store.host_tables.triggers_postgres import OWN_NOTES


class Surroundings(NamedTuple):
    notes: int  # of triggers: on SQLite about how many wait, on Postgres 1 if it has made any
    is_serializable: bool = False
    search_path: str = ""
    role: str = ""


def of(store: Store) -> Surroundings:
    if store.sql.name == "sqlite":
        span = "(SELECT max(id) FROM sqlnb_changes) - (SELECT min(id) FROM sqlnb_changes) + 1"
        return Surroundings(store.value(f"SELECT {span}") or 0)
    (found,) = store.run(
        f"""SELECT CAST(coalesce(current_setting('{OWN_NOTES}', true), '') != '' AS integer),
                   current_setting('transaction_isolation') = 'serializable',
                   current_setting('search_path'), CAST(current_user AS text)"""
    )
    return Surroundings(*found)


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
