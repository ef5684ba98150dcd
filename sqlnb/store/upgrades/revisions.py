"""Which revisions of the tables this code can read, and which it can write."""

from sqlnb.errors import SchemaError
from sqlnb.store.connection import drivers
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.schema import REVISION, VERSION_TABLE
from sqlnb.store.upgrades import migrate, table_locks

OLDEST_READABLE = "0001"
_HOW = "run `sqlnb upgrade`, or call sqlnb.upgrade(db)"


def readable(store: Store) -> str | None:
    """The tables' revision, or None if there are none. One that cannot be read is refused."""
    drivers.check_server(store)
    if not store.value(store.sql.has_tables, name=store.sql.prefix + VERSION_TABLE):
        return None
    select = table_locks.by_the_door(store.sql, f"SELECT version_num FROM {store.sql.version}")
    revision: str | None = store.value(select)
    if revision is None or revision < OLDEST_READABLE:
        raise SchemaError(f"The tables are from an older sqlnb; {_HOW}.")
    migrate.refuse_incompatible(store, revision)
    return revision


def ensure_writable(store: Store, database: Database) -> None:
    """Inside `database.writing()`: create or migrate the tables, where that is sqlnb's to do."""
    revision = readable(store)
    if revision is None:
        if database.borrowed:
            raise SchemaError(f"sqlnb's tables do not exist in this database; {_HOW}.")
    elif revision >= REVISION:
        return
    elif not database.is_own_file:
        raise SchemaError(
            f"The tables are at revision {revision}, which this sqlnb can read but not change; "
            f"{_HOW}."
        )
    migrate.run(store)
