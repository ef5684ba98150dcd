"""The migrations as SQL text, for a DBA or for a host's `alembic upgrade --sql`."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlnb.store.connection.drivers import postgres_dialect
from sqlnb.store.schema import VERSION_TABLE, declared_tables

if TYPE_CHECKING:
    from alembic.script import Script

# ALTER TABLE waits for every reader, and new readers queue behind it. So take all the locks
# first, in waits too short to be felt or to count as a deadlock, and let go between attempts.
_LOCK = """DO $lock$
DECLARE
    patience text := current_setting('lock_timeout');
    deadline timestamptz := clock_timestamp()
        + coalesce(nullif(CAST(patience AS interval), '0'), '1 minute');
    tables regclass[] := array_remove(ARRAY[
        {tables}], NULL);
BEGIN
    -- This one blocks no reader or writer, and makes autovacuum give way.
    EXECUTE 'LOCK ' || array_to_string(tables, ', ') || ' IN SHARE UPDATE EXCLUSIVE MODE';
    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', '50ms', true);
            EXECUTE 'LOCK ' || array_to_string(tables, ', ');
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() > deadline THEN RAISE; END IF;
            -- Another order may suit the app's statements better.
            tables := ARRAY(SELECT unnest FROM unnest(tables) ORDER BY random());
            PERFORM pg_sleep(0.05 + random() / 5);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', patience, true);
END $lock$"""


def lock_tables(schema: str | None) -> str:
    """For Postgres: lock the tables that exist, without holding up a running app."""
    names = (VERSION_TABLE, *declared_tables(postgres=True).tables)
    literals = ((_prefix(schema) + name).replace("'", "''") for name in names)
    return _LOCK.format(tables=",\n        ".join(f"to_regclass('{name}')" for name in literals))


def statements(
    dialect: str, schema: str | None, steps: Sequence["Script"], *, is_start_known: bool
) -> list[str]:
    """Unless the start is known, the script allows for steps that the database has had already.

    Postgres skips any such step. SQLite, which has no IF, can skip only the first.
    """
    version = _prefix(schema) + VERSION_TABLE
    script: list[str] = []
    for step in steps:
        changes, before = _changes(dialect, schema, step), step.down_revision
        if before is None:
            script += _version_table(schema)
            changes.append(
                f"INSERT INTO {version} (version_num) SELECT '{step.revision}' "
                f"WHERE NOT EXISTS (SELECT 1 FROM {version})"
            )
        else:
            changes.append(
                f"UPDATE {version} SET version_num = '{step.revision}' "
                f"WHERE version_num = '{before}'"
            )
            if dialect == "postgresql" and (step is steps[0] or not is_start_known):
                changes.insert(0, lock_tables(schema))
        if is_start_known:
            script += changes
        elif dialect == "postgresql":
            is_due = "IS NULL" if before is None else f"= '{before}'"
            script.append(_only_if(f"(SELECT version_num FROM {version}) {is_due}", changes))
        else:
            script += [c.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS") for c in changes]
    return script


def _changes(dialect: str, schema: str | None, step: "Script") -> list[str]:
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext

    written = io.StringIO()
    context = MigrationContext.configure(
        dialect_name=dialect,
        dialect_opts={"paramstyle": "named"},  # or each % would be doubled
        opts={"as_sql": True, "output_buffer": written},
    )
    step.module.upgrade(Operations(context), schema)
    return [statement.strip() for statement in written.getvalue().split(";\n\n")[:-1]]


def _version_table(schema: str | None) -> list[str]:
    create = (
        f"CREATE TABLE IF NOT EXISTS {_prefix(schema)}{VERSION_TABLE} (\n"
        "    version_num VARCHAR(32) NOT NULL,\n"
        f"    CONSTRAINT {VERSION_TABLE}_pkc PRIMARY KEY (version_num)\n)"
    )
    return [f"CREATE SCHEMA IF NOT EXISTS {_prefix(schema)[:-1]}", create] if schema else [create]


def _only_if(condition: str, changes: list[str]) -> str:
    body = "".join(f"{change};\n\n" for change in changes)
    return f"DO $step$ BEGIN IF {condition} THEN\n\n{body}END IF; END $step$"


def _prefix(schema: str | None) -> str:
    return postgres_dialect(schema).prefix
