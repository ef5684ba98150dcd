import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from servers import wait_until
from support import BASE, ROOT, engine_of, execute, run_script

import sqlnb
from sqlnb.store.connection.database import Database
from sqlnb.store.schema import REVISION, VERSION_TABLE, declared_tables
from sqlnb.store.upgrades import revisions


def assert_declared(engine):
    declared = declared_tables(postgres=engine.name == "postgresql")
    with engine.connect() as connection:
        options = {
            "version_table": VERSION_TABLE,
            "compare_server_default": engine.name != "sqlite",
        }
        context = MigrationContext.configure(connection, opts=options)
        differences = compare_metadata(context, declared)
        if engine.name == "sqlite":  # where an old Alembic misses each Identity
            differences = [found for found in differences if found[0][0] != "modify_default"]
        assert differences == []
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


def revision_of(db):
    return Database(db).query(revisions.readable)


def make_writable(db):
    with (database := Database(db)).writing() as store:
        revisions.ensure_writable(store, database)


@pytest.mark.parametrize("offline", [False, True])
def test_a_revision_can_be_pinned(engine, offline):
    for since, revision in [(None, "0001"), ("0001", REVISION)]:
        if offline:
            run_script(engine, sqlnb.upgrade_sql(engine.name, since=since, revision=revision))
        else:
            sqlnb.upgrade(engine, revision=revision)
        assert revision_of(engine) == revision
    sqlnb.upgrade(engine, revision="0001")
    assert_declared(engine)


@pytest.mark.parametrize("revision", ["9999", "1", 2, "head"])
def test_an_unknown_revision_is_refused(tmp_path, revision):
    with pytest.raises(sqlnb.SchemaError, match="'0001'"):
        sqlnb.upgrade(tmp_path / "new.db", revision=revision)
    with pytest.raises(sqlnb.SchemaError, match="'0001'"):
        sqlnb.upgrade_sql("sqlite", since=revision)
    assert list(tmp_path.iterdir()) == []


def test_a_write_migrates_only_a_file_that_sqlnb_opened(db, engine):
    sqlnb.upgrade(db, revision="0001")
    with engine.connect() as connection:
        for location in [engine, connection] + [db] * (engine.name != "sqlite"):
            with pytest.raises(sqlnb.SchemaError, match="sqlnb upgrade"):
                make_writable(location)
    assert revision_of(db) == "0001"
    if engine.name == "sqlite":
        make_writable(db)
        assert_declared(engine)


@pytest.mark.parametrize(
    ("revision", "works_with", "remedy"),
    [("0000", "", "sqlnb upgrade"), ("9999", "9998", "newer sqlnb"), ("9999", "", "newer sqlnb")],
)
def test_another_revision_is_refused(base, db, revision, works_with, remedy):
    base.classify("even by a classifier that has been running")
    execute(db, f"UPDATE sqlnb_version SET version_num = '{revision}', works_with = '{works_with}'")
    for call in (lambda: base.classify("x"), lambda: base.train("x", "y"), base.info):
        with pytest.raises(sqlnb.SchemaError, match=remedy):
            call()
    with pytest.raises(sqlnb.SchemaError):
        sqlnb.upgrade(db)


def test_newer_tables_that_still_serve_this_code(base, db):
    for _ in range(10):  # until the statements are prepared
        base.train("cheap", "spam", id=1)
        base.classify("cheap")
    tables = [VERSION_TABLE, *declared_tables(postgres=False).tables]
    execute(
        db,
        *(f"ALTER TABLE {table} ADD COLUMN future integer" for table in tables),
        f"UPDATE sqlnb_version SET version_num = '9999', works_with = '{REVISION}'",
    )
    sqlnb.upgrade(db)
    assert revision_of(db) == "9999"
    base.train("invoice", "billing", id=1)
    assert (base.classify("invoice").label, base.check()) == ("billing", [])


def test_upgrading_rewrites_no_table(postgres):
    sqlnb.upgrade(postgres, revision="0001")
    execute(postgres, "INSERT INTO sqlnb_counts VALUES (1, 'token', 1, 1, 0)")
    files = "SELECT relname, relfilenode FROM pg_class WHERE relname LIKE 'sqlnb%'"
    before = execute(postgres, files)
    sqlnb.upgrade(postgres)
    assert set(before) < set(execute(postgres, files))


@pytest.mark.parametrize("offline", [False, True])
def test_upgrading_lets_the_app_pass_while_it_waits(postgres, offline):
    sqlnb.upgrade(postgres, revision="0001")
    engine = engine_of(postgres, connect_args={"options": "-c lock_timeout=20s"})
    script = sqlnb.upgrade_sql("postgresql", since="0001")
    is_waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "
    is_waiting += "wait_event IN ('relation', 'PgSleep')"
    with ThreadPoolExecutor() as threads, engine.connect() as slow:
        slow.execute(sa.text("SELECT * FROM sqlnb_counts"))
        job = (run_script, engine, script) if offline else (sqlnb.upgrade, engine)
        upgrading = threads.submit(*job)
        wait_until(lambda: execute(postgres, is_waiting))
        with engine.connect() as newcomer:  # would queue behind a plain ALTER TABLE
            newcomer.execute(sa.text("SELECT * FROM sqlnb_models, sqlnb_counts"))
        slow.execute(sa.text("SELECT * FROM sqlnb_version"))  # would deadlock with one
        assert not upgrading.done()
        slow.rollback()
        upgrading.result()
    assert_declared(engine)


def test_upgrading_keeps_to_the_hosts_lock_timeout(postgres):
    sqlnb.upgrade(postgres, revision="0001")
    engine = engine_of(postgres, connect_args={"options": "-c lock_timeout=123ms"})
    with engine.connect() as slow, engine.connect() as connection:
        slow.execute(sa.text("SELECT * FROM sqlnb_counts"))
        with pytest.raises(sqlnb.BusyError):
            sqlnb.upgrade(connection)
        slow.rollback()
        sqlnb.upgrade(connection)
        assert connection.scalar(sa.text("SHOW lock_timeout")) == "123ms"


def test_upgrading_amid_readers_that_lock_in_either_order(postgres):
    sqlnb.upgrade(postgres, revision="0001")
    done = Event()

    def read(tables):
        with engine_of(postgres).connect() as connection:
            while not done.is_set():
                with connection.begin():
                    for table in tables:
                        connection.execute(sa.text(f"SELECT count(*) FROM sqlnb_{table}"))
                time.sleep(0.002)

    order = ["version", "models", "labels", "counts"]
    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(read, tables) for tables in (order, order[::-1])]
        try:
            list(threads.map(sqlnb.upgrade, [postgres] * 2))
        finally:
            done.set()
        assert [reader.result() for reader in readers] == [None, None]
    assert revision_of(postgres) == REVISION


@pytest.mark.parametrize("cache", [False, True])
def test_while_an_upgrade_is_due_every_reader_locks_the_models_first(postgres, cache):
    (nb := sqlnb.Classifier(postgres, cache=cache)).train_many(BASE)
    execute(postgres, "UPDATE sqlnb_version SET version_num = '0001'")
    calls = [nb.labels, lambda: nb.classify("cheap"), lambda: list(nb.classify_many(["x"] * 9))]
    tables = ", ".join([VERSION_TABLE, *declared_tables(postgres=True).tables])
    awaited = "SELECT relname FROM pg_locks JOIN pg_class ON oid = relation WHERE NOT granted "
    awaited += "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    nb.classify("so that the next call has a hint")
    for call in calls:
        for _ in range(2):  # a prepared statement takes its locks in another order
            with ThreadPoolExecutor() as threads, engine_of(postgres).connect() as upgrader:
                upgrader.execute(sa.text(f"LOCK {tables}"))
                threads.submit(call)
                wait_until(lambda: execute(postgres, awaited))
                assert execute(postgres, awaited) == [("sqlnb_models",)]
            for _ in range(8):
                call()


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

revision, down_revision = {!r}, {!r}

def upgrade():
    sqlnb.upgrade(op.get_bind(), {})
    op.execute("SELECT 'the host goes on'")
"""


def host_project(folder, engine, first, second):
    """A host with two revisions, which call `sqlnb.upgrade` with these arguments."""
    (folder / "versions").mkdir()
    (folder / "env.py").write_text(ENV)
    (folder / "versions/one.py").write_text(HOST_REVISION.format("one", None, first))
    (folder / "versions/two.py").write_text(HOST_REVISION.format("two", "one", second))
    config = Config(attributes={"url": engine.url})
    config.set_main_option("script_location", str(folder))
    return config


def run_offline(config, engine, revisions):
    config.output_buffer = io.StringIO()
    command.upgrade(config, revisions, sql=True)
    run_script(engine, config.output_buffer.getvalue())


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("first", ["", "revision='0001'"])
def test_inside_a_hosts_revisions(engine, tmp_path, first, offline):
    config = host_project(tmp_path, engine, first, "")
    if offline:
        run_offline(config, engine, "head")
    else:
        command.upgrade(config, "head")
    command.check(config)  # raises if autogenerate would touch our tables
    assert execute(engine.url, "SELECT * FROM alembic_version") == [("two",)]
    execute(engine.url, "DROP TABLE alembic_version")
    assert_declared(engine)


@pytest.mark.parametrize("first", ["", "revision='0001'"])
def test_a_script_that_begins_after_the_hosts_first_revision(engine, tmp_path, first):
    must_be_told = engine.name == "sqlite" and not first  # it cannot skip an ADD COLUMN
    config = host_project(tmp_path, engine, first, f"since='{REVISION}'" * must_be_told)
    command.upgrade(config, "one")
    run_offline(config, engine, "one:head")
    execute(engine.url, "DROP TABLE alembic_version")
    assert_declared(engine)


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("schema", ["ml", 'My"odd":100%:schema\'s'])
def test_a_postgres_schema_of_the_users_choice(postgres, schema, offline):
    engine = engine_of(postgres)
    if offline:
        run_script(engine, sqlnb.upgrade_sql("postgresql", schema=schema, revision="0001"))
        sqlnb.upgrade(postgres, schema=schema)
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
