"""Run the migrations.

Alembic is driven through `MigrationContext`, because `alembic.command` keeps module globals
that break inside a host's revision or a second thread. It is imported only to migrate.
"""

from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from sqlalchemy.engine.mock import MockConnection

from sqlnb.errors import SchemaError
from sqlnb.store.connection import alchemy, drivers
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.connection.urls import check_kind
from sqlnb.store.schema import REVISION, VERSION_TABLE
from sqlnb.store.upgrades import table_locks, upgrade_script

if TYPE_CHECKING:
    from alembic.script import Script, ScriptDirectory

_ADVISORY_LOCK = int.from_bytes(b"sqlnb")
# For each script that a host's Alembic is writing: the revision that it has reached, by schema.
_reached: WeakKeyDictionary[MockConnection, dict[str | None, str]] = WeakKeyDictionary()


def upgrade(
    db: Location,
    *,
    schema: str | None = None,
    revision: str | None = None,
    since: str | None = None,
) -> None:
    """Create sqlnb's tables, or migrate them to `revision`: by default the newest, never back.

    In a host's revision: `sqlnb.upgrade(op.get_bind(), revision="0002")`. Only under
    `alembic upgrade --sql` does `since` matter: it is the revision that the tables have already.
    """
    bind: Any = db
    if isinstance(bind, MockConnection):
        _add_to_script(bind, schema, _known(since), _known(revision) or REVISION)
        return
    target = _known(revision) or REVISION
    with closing(Database(db, schema)) as database, database.writing() as store:
        if store.sql.name == "postgresql":  # even if the default schema has tables to share
            store.sql = drivers.postgres_dialect(alchemy.mapped_schema(store.connection, schema))
        run(store, target)


def upgrade_sql(
    dialect: str,
    *,
    schema: str | None = None,
    since: str | None = None,
    revision: str | None = None,
) -> str:
    """The SQL that `upgrade` would run from the revision `since`, or from no tables."""
    check_kind(dialect, schema)
    steps = _steps(_known(since), _known(revision) or REVISION)
    statements = upgrade_script.statements(dialect, schema, steps, is_start_known=True)
    return ";\n\n".join(["BEGIN", *statements, "COMMIT;\n"])


def _add_to_script(bind: MockConnection, schema: str | None, since: str | None, to: str) -> None:
    check_kind(bind.dialect.name, schema)
    reached = _reached.setdefault(bind, {})
    steps = _steps(max(reached.get(schema, ""), since or "") or None, to)
    reached[schema] = max(reached.get(schema, ""), to)
    # The script may begin after a revision of the host's that installed the tables.
    for text in upgrade_script.statements(bind.dialect.name, schema, steps, is_start_known=False):
        bind.execute(sa.text(text.replace(":", r"\:")))


def run(store: Store, target: str = REVISION) -> None:
    """Migrate, inside a transaction that writes."""
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext, MigrationStep

    drivers.check_server(store)
    schema, is_postgres = store.sql.schema, store.sql.name == "postgresql"
    if is_postgres:
        store.run(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        # IF NOT EXISTS would need the right to create schemas even where this one exists.
        if schema and not sa.inspect(store.connection).has_schema(schema):
            store.connection.execute(sa.schema.CreateSchema(schema))

    def plan(heads: tuple[str, ...], _context: object) -> list[Any]:
        current = heads[0] if heads else None
        if current and current > REVISION:
            refuse_incompatible(store, current)
            return []
        steps = _steps(_known(current), target)
        if steps and current and is_postgres:
            store.run(table_locks.lock_all(store.sql).replace(":", r"\:"))
        revisions = _scripts().revision_map
        return [MigrationStep.upgrade_from_script(revisions, step) for step in steps]

    options = {"fn": plan, "version_table": VERSION_TABLE, "version_table_schema": schema}
    context = MigrationContext.configure(store.connection, opts=options)
    context.run_migrations(op=Operations(context), schema=schema)


def refuse_incompatible(store: Store, revision: str) -> None:
    """Newer tables name the oldest revision whose code they still serve."""
    if revision > REVISION:
        works_with = store.value(f"SELECT works_with FROM {store.sql.version}")
        if not works_with or works_with > REVISION:
            raise SchemaError(
                f"The tables are at revision {revision}, from a newer sqlnb than this one "
                f"({REVISION}); install a newer sqlnb."
            )


def _known(revision: str | None) -> str | None:
    if revision is not None:
        names = [step.revision for step in _steps(None, REVISION)]
        if revision not in names:
            raise SchemaError(
                f"This sqlnb has no revision {revision!r}; it has {', '.join(map(repr, names))}."
            )
    return revision


def _steps(since: str | None, to: str) -> list["Script"]:
    """The revisions after `since` and up to `to`, oldest first."""
    newest_first = _scripts().walk_revisions()
    return [step for step in newest_first if (since or "") < step.revision <= to][::-1]


@cache
def _scripts() -> "ScriptDirectory":
    """The revisions lie inside an installed package, and beside it in a clone."""
    from alembic.script import ScriptDirectory

    package = Path(__file__).parents[2]
    home = package if (package / "migrations").is_dir() else package.parent
    return ScriptDirectory(str(home / "migrations"))
