"""A Django app in a process of its own, since Django is configured once: `URL DRIVER`."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import django
import pytest
import sqlalchemy as sa
from django.conf import settings
from django.db import connection, connections, migrations, transaction
from django.db.migrations.state import ProjectState
from django.test.utils import CaptureQueriesContext
from support import BASE, corpus

import sqlnb
from sqlnb.store.connection.database import Database

url, driver = sa.make_url(sys.argv[1]), sys.argv[2]
is_sqlite = url.drivername == "sqlite"
if driver == "psycopg2":
    sys.modules["psycopg"] = None  # Django takes psycopg 3 whenever it can
database = {
    "ENGINE": "django.db.backends." + ("sqlite3" if is_sqlite else "postgresql"),
    "NAME": url.database,
    "USER": url.username,
    "PASSWORD": url.password,
    "HOST": url.host,
    "PORT": url.port,
}
settings.configure(DATABASES={"default": database}, DEBUG=True, USE_TZ=True)
django.setup()
nb = sqlnb.Classifier(connections["default"])
assert connection.connection is None
if driver == "memory":
    connection.creation.create_test_db(verbosity=0)


def run(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


class Undo(Exception):
    pass


def a_migration_installs_the_tables_or_rolls_them_back():
    def migrate(*functions):
        migration = migrations.Migration("0001", "app")
        migration.operations = list(map(migrations.RunPython, functions))
        with connection.schema_editor() as editor:
            migration.apply(ProjectState(), editor)

    def install(apps, schema_editor):
        sqlnb.upgrade(schema_editor.connection)

    def fail(apps, schema_editor):
        raise Undo

    with suppress(Undo):
        migrate(install, fail)
    with pytest.raises(sqlnb.SchemaError, match="upgrade"):
        nb.train("x", "y")
    migrate(install, install)


def atomic_commits_and_rolls_back_the_row_with_the_lesson():
    run("CREATE TABLE app (n integer)")
    with suppress(Undo), transaction.atomic():
        nb.train("100% rolled back", "gone")
        run("INSERT INTO app VALUES (1)")
        assert nb.labels() == {"gone": 1}
        raise Undo
    with transaction.atomic():
        run("INSERT INTO app VALUES (2)")
        nb.train_many((*example, n, "2020-01-02") for n, example in enumerate(BASE))
        with pytest.raises(sqlnb.ModelError):
            nb.untrain("never learned", "spam")
        with pytest.raises(sqlnb.DatabaseError, match="missing"):
            Database(connection).query(lambda store: store.run("SELECT * FROM missing"))
    assert (run("SELECT n FROM app"), nb.labels()) == ([(2,)], {"ham": 1, "spam": 1})
    assert nb.info().documents == 2


def django_sees_the_statements():
    with CaptureQueriesContext(connection) as seen:
        assert sqlnb.Classifier(connection).classify("cheap").label == "spam"
    assert any("sqlnb_counts" in query["sql"] for query in seen)


def rows_read_as_on_any_other_connection():
    moment, json = ("datetime", "text") if is_sqlite else ("timestamptz", "jsonb")
    run(f"CREATE TABLE t (id integer PRIMARY KEY, body {json}, team text, at {moment}, guess text)")
    run("""INSERT INTO t VALUES (1, '{"a": "caf\\u00e9"}', 'x', '2020-01-02 03:04:05', NULL)""")
    columns = {"text": ["body", "at"], "label": "team", "date": "at"}
    assert sqlnb.Classifier(connection, "t").sync("t", **columns).learned == 1
    if driver != "memory":
        other = url if is_sqlite else url.set(drivername=f"postgresql+{driver}")
        with sqlnb.Classifier(other, "t") as by_url:
            assert by_url.sync("t", **columns).unchanged == 1
    with suppress(Undo), transaction.atomic():
        sqlnb.Classifier(connection, "t").train_many(BASE)
        filled = sqlnb.Classifier(connection, "t").classify_table("t", text="body", into="guess")
        assert filled.filled == 1
        raise Undo
    assert run("SELECT guess FROM t") == [(None,)]
    assert isinstance(run("SELECT body FROM t")[0][0], str)  # as Django's JSONField expects


def threads_share_one_object():
    def work(example):
        try:
            nb.train(*example)
            assert nb.model.database.given.connection is connection.connection
            return nb.classify(example[0]).known
        finally:
            connection.close()

    # SQLite's shared cache, which the test runner uses, does not wait for locks.
    with ThreadPoolExecutor(1 if driver == "memory" else 4) as threads:
        assert set(threads.map(work, corpus(12))) == {1}
    assert (sum(nb.labels().values()), nb.check()) == (14, [])


a_migration_installs_the_tables_or_rolls_them_back()
first = connection.connection
atomic_commits_and_rolls_back_the_row_with_the_lesson()
django_sees_the_statements()
rows_read_as_on_any_other_connection()
threads_share_one_object()
nb.close()
assert connection.connection is first and connection.get_autocommit() and run("SELECT 1")
assert Database(connection).identity == Database(connections["default"]).identity
