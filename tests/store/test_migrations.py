import io
import re

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from support import BASE, ROOT, engine_of, execute, run_script

import sqlnb
from sqlnb.store.schema import REVISION, VERSION_TABLE, declared_tables


def assert_declared(engine):
    declared = declared_tables(postgres=engine.name == "postgresql")
    with engine.connect() as connection:
        options = {
            "version_table": VERSION_TABLE,
            "compare_server_default": engine.name != "sqlite",
        }
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, declared) == []
        assert context.get_current_revision() == REVISION
        for table in declared.sorted_tables:  # which Alembic does not compare
            key = sa.inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_the_migrations_give_the_declared_schema(engine):
    sqlnb.upgrade(engine)
    sqlnb.upgrade(engine)
    assert_declared(engine)
    assert max(path.name for path in (ROOT / "migrations/versions").glob("*.py")).startswith(
        REVISION
    )


def test_so_does_the_offline_sql(engine):
    run_script(engine, sqlnb.upgrade_sql(engine.name))
    assert_declared(engine)
    assert "CREATE" not in sqlnb.upgrade_sql(engine.name, since=REVISION)


@pytest.mark.parametrize(
    ("revision", "remedy"), [("0000", "sqlnb upgrade"), ("9999", "newer sqlnb")]
)
def test_another_revision_is_refused(base, db, revision, remedy):
    base.classify("even by a classifier that has been running")
    execute(db, "UPDATE sqlnb_version SET version_num = :revision", revision=revision)
    for call in (lambda: base.classify("x"), lambda: base.train("x", "y"), base.info):
        with pytest.raises(sqlnb.SchemaError, match=remedy):
            call()
    with pytest.raises(sqlnb.SchemaError):
        sqlnb.upgrade(db)


ENV = """
import sqlalchemy as sa, sqlnb
from alembic import context

url = context.config.attributes["url"]
if context.is_offline_mode():
    context.configure(url=url, literal_binds=True)
    context.run_migrations()
else:
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        options = {"target_metadata": sa.MetaData(), "include_name": sqlnb.include_name}
        context.configure(connection, **options)
        context.run_migrations()
"""
HOST_REVISION = """
import sqlnb
from alembic import op

revision, down_revision = "host", None

def upgrade():
    sqlnb.upgrade(op.get_bind())
    op.execute("SELECT 'the host goes on'")
"""


@pytest.mark.parametrize("offline", [False, True])
def test_inside_a_hosts_revision(engine, tmp_path, offline):
    (tmp_path / "versions").mkdir()
    (tmp_path / "env.py").write_text(ENV)
    (tmp_path / "versions/host.py").write_text(HOST_REVISION)
    config = Config(attributes={"url": engine.url}, output_buffer=(script := io.StringIO()))
    config.set_main_option("script_location", str(tmp_path))
    command.upgrade(config, "head", sql=offline)
    if offline:
        run_script(engine, script.getvalue())
    command.check(config)  # raises if autogenerate would touch our tables
    assert execute(engine.url, "SELECT * FROM alembic_version") == [("host",)]
    execute(engine.url, "DROP TABLE alembic_version")
    assert_declared(engine)


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("schema", ["ml", 'My "odd": 100% :schema'])
def test_a_postgres_schema_of_the_users_choice(postgres, schema, offline):
    engine = engine_of(postgres)
    if offline:
        run_script(engine, sqlnb.upgrade_sql("postgresql", schema=schema))
    nb = sqlnb.Classifier(postgres, schema=schema)
    nb.train_many((*example, n) for n, example in enumerate(BASE))
    assert nb.classify("cheap").label == "spam"
    run_script(engine, nb.sql("cheap"))
    assert (nb.forget(0), nb.check()) == (1, [])
    assert sa.inspect(engine).get_table_names() == []
    assert sqlnb.models(postgres) == []


def test_sqlite_has_no_schemas(tmp_path):
    with pytest.raises(sqlnb.InputError, match=re.escape("no schemas")):
        sqlnb.Classifier(tmp_path / "new.db", schema="ml").train("x", "y")
    assert list(tmp_path.iterdir()) == []
