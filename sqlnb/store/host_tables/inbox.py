"""Deal the notes that triggers have appended out to the followers of their tables."""

from sqlnb.store.connection.database import Store
from sqlnb.store.host_tables.quoting import escaped

AT_ONCE = 2_000  # notes
MOST_UNREAD = 500_000  # a follower that is further behind must read its whole table


def tables(store: Store) -> list[str]:
    prefix = escaped(store.sql.prefix)
    return [f"{prefix}sqlnb_{name}" for name in ("changes", "followers", "unread")]


def deal(store: Store) -> int:
    """Move the oldest notes from the inbox to the followers, and return their number."""
    changes, followers, unread = tables(store)
    oldest = f"SELECT id FROM {changes} ORDER BY id LIMIT {AT_ONCE}"
    if store.sql.name == "postgresql":
        keys = """SELECT id, table_name, claimed, 1 AS is_deleted,
                         json_array_elements_text(CAST(deleted AS json)) AS row_key FROM dealt
                  UNION ALL SELECT id, table_name, claimed, 0, json_array_elements_text(CAST(
                      coalesce(written, CASE WHEN deleted IS NULL THEN '[null]' END) AS json))
                  FROM dealt"""
        tag = "CAST(to_json(f.name) AS text)"
    else:
        keys = """SELECT id, table_name, claimed, 1 AS is_deleted, deleted AS row_key
                  FROM dealt WHERE deleted IS NOT NULL
                  UNION ALL SELECT id, table_name, claimed, 0, written
                  FROM dealt WHERE written IS NOT NULL OR deleted IS NULL"""
        tag = "json_quote(f.name)"
    copy = f"""INSERT INTO {unread} (table_name, follower, row_key, is_deleted)
               SELECT f.table_name, f.name, row_key, is_deleted
               FROM ({keys}) AS k JOIN {followers} AS f ON f.table_name = k.table_name
               WHERE replace(claimed, {tag}, '') = claimed ORDER BY k.id, is_deleted DESC"""
    if store.sql.name == "sqlite":
        store.run(f"WITH dealt AS (SELECT * FROM {changes} WHERE id IN ({oldest})) {copy}")
        return len(store.run(f"DELETE FROM {changes} WHERE id IN ({oldest}) RETURNING id"))
    number: int = store.value(
        f"""WITH dealt AS (
                DELETE FROM {changes} WHERE id = ANY(ARRAY({oldest} FOR UPDATE SKIP LOCKED))
                RETURNING id, table_name, claimed, written, deleted
            ), copied AS ({copy}) SELECT count(*) FROM dealt"""
    )
    return number


def drop_stragglers(store: Store) -> None:
    """One that has stopped for long gets no more notes, but one that says to read everything."""
    _, followers, unread = tables(store)
    newest = store.value(f"SELECT max(id) FROM {unread}") or 0
    if newest <= MOST_UNREAD:
        return
    dropped = store.run(
        f"""DELETE FROM {unread} WHERE id < {newest - MOST_UNREAD:d} AND row_key IS NOT NULL
            RETURNING table_name, follower"""
    )
    for table, name in sorted(set(map(tuple, dropped))):
        leave = f"DELETE FROM {followers} WHERE table_name = :table AND name = :name RETURNING name"
        if store.run(leave, table=table, name=name):
            mark = f"INSERT INTO {unread} (table_name, follower, is_deleted)"
            store.run(f"{mark} VALUES (:table, :name, 0)", table=table, name=name)
