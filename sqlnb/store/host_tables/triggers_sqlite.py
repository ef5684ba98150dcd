"""SQLite's triggers, which note one key for each changed row."""

from sqlnb.store.host_tables.quoting import literal, quoted

KEPT = 100_000  # notes that the inbox holds while nobody takes them

_EVENTS = ("insert", "update", "delete")

# A table's fourth trigger is on the inbox. So it outlives a rebuild of the table, and tells of it.
EXPECTED = """
    SELECT NULL, substr(name, 12) FROM sqlite_master
    WHERE type = 'trigger' AND tbl_name = 'sqlnb_changes' AND name GLOB 'sqlnb_trim_*'"""

# What the triggers of `:table` are, and the column that they note. SQLite has moved them if the
# table was renamed, and has rewritten them if the column was.
INSTALLED = """
    SELECT group_concat(m.rowid || m.sql) || max(t.rootpage), (
        SELECT c.name FROM pragma_table_xinfo(:table) AS c, sqlite_master AS i
        WHERE i.name = 'sqlnb_insert_' || :table
        AND instr(i.sql, 'NEW."' || replace(c.name, '"', '""') || '");'))
    FROM sqlite_master AS m JOIN sqlite_master AS t ON t.name = :table
    WHERE m.type = 'trigger' AND m.tbl_name = :table
    AND m.name IN ('sqlnb_insert_' || :table, 'sqlnb_update_' || :table, 'sqlnb_delete_' || :table)
    GROUP BY t.name HAVING count(*) = 3"""


def adding(table: str, key: str) -> list[str]:
    old, new = f"OLD.{quoted(key)}", f"NEW.{quoted(key)}"
    notes = {
        "insert": ("written", new),
        "update": ("deleted, written", f"nullif({old} COLLATE BINARY, {new}), {new}"),
        "delete": ("deleted", old),
    }
    return [
        # SQLite would accept a trigger on a column that is not there, and then fail every write.
        f"SELECT {quoted(table, key)} FROM {quoted(table)} LIMIT 0",
        # Without it every write to the table would fail, and a script may be run at any time.
        """CREATE TABLE IF NOT EXISTS sqlnb_changes (
    id INTEGER NOT NULL PRIMARY KEY, table_name TEXT NOT NULL,
    written BLOB, deleted BLOB, claimed TEXT DEFAULT '' NOT NULL
)""",
        *dropping(table),
        *(
            f"""CREATE TRIGGER {_name(event, table)} AFTER {event.upper()} ON {quoted(table)} BEGIN
    INSERT INTO sqlnb_changes (table_name, {columns})
    VALUES ({literal(table)}, {values});
END"""
            for event, (columns, values) in notes.items()
        ),
        f"""CREATE TRIGGER {_name("trim", table)} AFTER INSERT ON sqlnb_changes
WHEN NEW.id % 1000 = 0 BEGIN
    INSERT INTO sqlnb_changes (table_name)
    SELECT DISTINCT table_name FROM sqlnb_changes WHERE id <= NEW.id - {KEPT};
    DELETE FROM sqlnb_changes WHERE id <= NEW.id - {KEPT};
END""",
    ]


def dropping(table: str) -> list[str]:
    return [f"DROP TRIGGER IF EXISTS {_name(event, table)}" for event in (*_EVENTS, "trim")]


def _name(event: str, table: str) -> str:
    return quoted(f"sqlnb_{event}_{table}")
