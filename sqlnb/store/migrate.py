"""Check the schema's revision and run the migrations.

Alembic is driven through `MigrationContext`, because `alembic.command` keeps module globals
that break inside a host's revision or a second thread. It is imported only to migrate.
"""

import io
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.mock import MockConnection

from sqlnb.errors import SchemaError
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.connection.urls import check_kind
from sqlnb.store.schema import REVISION, VERSION_TABLE

_ADVISORY_LOCK = int.from_bytes(b"sqlnb")
_HOW = "run `sqlnb upgrade`, or call sqlnb.upgrade(db)"


def is_ready(store: Store) -> bool:
    """Whether the tables exist. Tables of another revision are refused."""
    if not store.value(store.sql.has_tables, name=store.sql.prefix + VERSION_TABLE):
        return False
    revision = store.value(f"SELECT version_num FROM {store.sql.version}")
    _refuse_newer(revision)
    if revision != REVISION:
        raise SchemaError(f"The tables are from an older sqlnb; {_HOW}.")
    return True


def ensure_tables(store: Store, *, borrowed: bool) -> None:
    if not is_ready(store):
        if borrowed:
            raise SchemaError(f"sqlnb's tables do not exist in this database; {_HOW}.")
        run(store)


def upgrade(db: Location, *, schema: str | None = None) -> None:
    """Create or migrate sqlnb's tables. In a host's revision: `sqlnb.upgrade(op.get_bind())`."""
    bind: Any = db
    if isinstance(bind, MockConnection):  # the host is running `alembic upgrade --sql`
        script = _script(bind.dialect, schema, None)
        for statement in filter(str.strip, script.split(";\n")):
            bind.execute(sa.text(statement.strip().replace(":", r"\:")))
        return
    with Database(db, schema).writing() as store:
        run(store)


def upgrade_sql(dialect: str, *, schema: str | None = None, since: str | None = None) -> str:
    """The SQL that `upgrade` would run from the revision `since`, or from no tables."""
    check_kind(dialect, schema)
    named = sa.URL.create(dialect).get_dialect()(paramstyle="named")  # type: ignore[call-arg]
    return f"BEGIN;\n\n{_script(named, schema, since)}COMMIT;\n"


def _script(dialect: sa.Dialect, schema: str | None, since: str | None) -> str:
    script = io.StringIO()
    if schema and since is None:
        create = sa.schema.CreateSchema(schema, if_not_exists=True)
        script.write(f"{create.compile(dialect=dialect)};\n\n")
    offline = {"as_sql": True, "output_buffer": script, "transactional_ddl": False}
    _run_revisions(schema, {"dialect": dialect}, offline | {"starting_rev": since})
    return script.getvalue()


def run(store: Store) -> None:
    schema = store.sql.schema
    if store.sql.name == "postgresql":
        store.run(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        # IF NOT EXISTS would need the right to create schemas even where this one exists.
        if schema and not sa.inspect(store.connection).has_schema(schema):
            store.connection.execute(sa.schema.CreateSchema(schema))
    _run_revisions(schema, {"connection": store.connection}, {})


def _run_revisions(schema: str | None, target: dict[str, Any], options: dict[str, Any]) -> None:
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext, MigrationStep
    from alembic.script import ScriptDirectory
    from alembic.script.revision import RevisionError
    from alembic.util import CommandError

    scripts = ScriptDirectory(str(_folder()))

    def steps(heads: tuple[str, ...], _context: object) -> list[Any]:
        _refuse_newer(heads[0] if heads else None)
        newest_first = list(scripts.iterate_revisions(REVISION, heads or None))
        return [
            MigrationStep.upgrade_from_script(scripts.revision_map, s) for s in newest_first[::-1]
        ]

    ours = {"fn": steps, "version_table": VERSION_TABLE, "version_table_schema": schema}
    context = MigrationContext.configure(**target, opts=ours | options)
    try:
        context.run_migrations(op=Operations(context), schema=schema)
    except (CommandError, RevisionError) as error:
        raise SchemaError(f"The tables cannot be upgraded: {error}.") from error


def _folder() -> Path:
    """The revisions lie inside an installed package, and beside it in a clone."""
    package = Path(__file__).parent.parent
    return (package if (package / "migrations").is_dir() else package.parent) / "migrations"


def _refuse_newer(revision: str | None) -> None:
    if revision is not None and revision > REVISION:
        raise SchemaError(
            f"The tables are at revision {revision}, from a newer sqlnb than this one "
            f"({REVISION}); install a newer sqlnb."
        )


def refuse_incompatible(store: Store, revision: str) -> None:
    """Newer tables name the oldest revision whose code they still serve."""
    if revision > REVISION:
        works_with = store.value(f"SELECT works_with FROM {store.sql.version}")
        if not works_with or works_with > REVISION:
            _refuse_newer(revision)
