"""The migrations as SQL text, for a DBA or for a host's `alembic upgrade --sql`."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlnb.store.connection.drivers import postgres_dialect
from sqlnb.store.schema import VERSION_TABLE
from sqlnb.store.upgrades import table_locks

if TYPE_CHECKING:
    from alembic.script import Script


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
                changes.insert(0, table_locks.lock_all(postgres_dialect(schema)))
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
