"""sqlnb as a guest in the host's transaction, over every driver."""

import asyncio
import gc
import sys
import weakref
from functools import partial

import pytest
import sqlalchemy as sa
from servers import wait_until
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session, scoped_session, sessionmaker
from sqlalchemy.util import greenlet_spawn
from support import BASE, async_url, engine_of, execute, statements_on, stored, url_of

import sqlnb
from sqlnb.store.connection.database import Database


@pytest.fixture(params=["sqlite", "sqlite with BEGIN", "psycopg", "psycopg2"])
def host(request):
    """A host's engine."""
    if not request.param.startswith("sqlite"):
        return engine_of(request.getfixturevalue("postgres"), request.param)
    engine = engine_of(request.getfixturevalue("sqlite"))
    if request.param.endswith("BEGIN"):  # the recipe in SQLAlchemy's documentation
        sa.event.listen(
            engine, "connect", lambda driver, _: setattr(driver, "isolation_level", None)
        )
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


@pytest.mark.parametrize(
    "borrow", [sa.Engine.connect, Session, lambda e: scoped_session(sessionmaker(e))()]
)
def test_the_host_commits_and_rolls_back(host, borrow):
    sqlnb.upgrade(host)
    with borrow(host) as guest:
        nb = sqlnb.Classifier(guest)
        nb.train_many(BASE)
        assert nb.classify("cheap").label == "spam"
        assert sqlnb.Classifier(host).classify("cheap").reason == "untrained"
        guest.rollback()
        assert nb.classify("cheap").reason == "untrained"
        nb.train_many([(*example, n) for n, example in enumerate(BASE)])
        guest.commit()
    assert sqlnb.Classifier(host).classify("cheap").label == "spam"


def test_a_failed_call_leaves_the_transaction_as_it_was(host):
    sqlnb.Classifier(host).train_many(BASE)
    execute(host.url, "CREATE TABLE app (n integer)")
    before = stored(host.url)
    with host.begin() as connection:
        connection.execute(sa.text("INSERT INTO app VALUES (1)"))
        nb = sqlnb.Classifier(connection)
        with pytest.raises(sqlnb.ModelError):
            nb.untrain_many([BASE[0], ("cheap cheap", "ham")])
        assert nb.classify("cheap").label == "spam"
        connection.execute(sa.text("ALTER TABLE sqlnb_counts RENAME TO hidden"))
        for call in (lambda: nb.classify("cheap"), lambda: nb.train("x", "y")):
            with pytest.raises(sqlnb.DatabaseError):
                call()
        connection.execute(sa.text("ALTER TABLE hidden RENAME TO sqlnb_counts"))
    assert execute(host.url, "SELECT n FROM app") == [(1,)]
    assert stored(host.url) == before


def test_a_borrowed_connection_gets_no_tables_unasked(host):
    with host.connect() as connection:
        nb = sqlnb.Classifier(connection)
        assert nb.classify("x").reason == "untrained"
        with pytest.raises(sqlnb.SchemaError, match=r"sqlnb\.upgrade"):
            nb.train("x", "y")
        sqlnb.upgrade(connection)
        nb.train("x", "y")
        connection.rollback()
    assert sa.inspect(host).get_table_names() == []


def test_autocommit_is_still_all_or_nothing(host):
    with engine_of(host.url, host.driver, isolation_level="AUTOCOMMIT").connect() as connection:
        sqlnb.upgrade(connection)
        nb = sqlnb.Classifier(connection)
        nb.train_many(BASE)
        with pytest.raises(sqlnb.ModelError):
            nb.untrain_many([BASE[0], ("one two three", "ham")])
        assert sqlnb.Classifier(host).labels() == {"ham": 1, "spam": 1}


def test_no_setting_of_the_hosts_is_changed(host):
    with statements_on(host) as seen:
        sqlnb.Classifier(host).train_many(BASE)
        with host.begin() as connection:
            sqlnb.Classifier(connection).train("x", "y")
            sqlnb.Classifier(connection).classify("x")
    assert not [s for s in seen if s.startswith("SET") or (s.startswith("PRAGMA") and "=" in s)]
    if host.name == "sqlite":
        assert execute(host.url, "PRAGMA journal_mode") == [("delete",)]


def test_an_engine_that_waits_for_its_own_session_says_so(sqlite):
    engine = engine_of(sqlite, connect_args={"timeout": 0.05})
    sqlnb.upgrade(engine)
    with Session(engine) as session:
        sqlnb.Classifier(session).train("x", "y")
        with pytest.raises(sqlnb.BusyError, match="Session"):
            sqlnb.Classifier(engine).train("x", "y")


def test_a_repeatable_read_writer_that_lost_is_told_to_retry(postgres):
    sqlnb.Classifier(postgres).train_many(BASE)
    with engine_of(postgres, isolation_level="REPEATABLE READ").connect() as connection:
        late = sqlnb.Classifier(connection)
        late.classify("takes the snapshot")
        sqlnb.Classifier(postgres).train("new", "spam")
        with pytest.raises(sqlnb.BusyError, match="again"):
            late.train("new", "ham")


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
@pytest.mark.parametrize("usual", ["READ COMMITTED", "SERIALIZABLE", "AUTOCOMMIT"])
def test_sqlnb_chooses_the_level_of_its_own_transactions(postgres, driver, usual):
    engine = engine_of(postgres, driver, isolation_level=usual, poolclass=sa.QueuePool)
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("SELECT 1"))
    database, show = Database(engine), "SHOW transaction_isolation"

    def level(transaction):
        with transaction() as store:
            return store.value(show), store.driver.autocommit

    before = level(database.reading)
    assert level(database.writing)[0] == "read committed"
    assert level(database.snapshot)[0] == "repeatable read"
    assert level(database.reading) == before
    engine.dispose()


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_what_a_pools_hook_has_set_is_kept(postgres, driver):
    engine = engine_of(postgres, driver, isolation_level="SERIALIZABLE")
    sa.event.listen(engine, "checkout", lambda raw, *_: raw.cursor().execute("SET app.tenant = 7"))
    for transaction in (Database(engine).writing, Database(engine).snapshot):
        with transaction() as store:
            assert store.value("SHOW app.tenant") == "7"


@pytest.mark.parametrize("pool", [sa.StaticPool, sa.SingletonThreadPool])
def test_an_engine_with_one_connection_leaves_its_transaction_alone(pool):
    engine = sa.create_engine("sqlite://", poolclass=pool)
    sqlnb.Classifier(engine).train_many(BASE)
    with Session(engine) as session:
        sqlnb.Classifier(session).train("x", "pending")
        with pytest.raises(sqlnb.BusyError, match="Session"):
            sqlnb.Classifier(engine).classify("x")
        assert "pending" in sqlnb.Classifier(session).labels()
    assert "pending" not in sqlnb.Classifier(engine).labels()
    engine.dispose()


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
@pytest.mark.parametrize("location", [url_of, partial(engine_of, poolclass=sa.QueuePool)])
def test_a_call_outlives_a_connection_that_the_server_closed(postgres, location, driver):
    (nb := sqlnb.Classifier(location(postgres, driver))).train_many(BASE)
    others = "pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"

    def close_them():
        assert execute(postgres, f"SELECT pg_terminate_backend(pid) FROM {others}")
        wait_until(lambda: not execute(postgres, f"SELECT pid FROM {others}"))

    database = nb.model.database
    with database.reading(), database.reading():
        pass  # leaves two idle connections
    close_them()
    assert nb.classify("cheap").label == "spam"
    close_them()
    nb.train("cheap", "spam")
    close_them()
    assert nb.info().documents == 3
    if location is url_of:
        close_them()
        assert database.query(lambda store: sa.inspect(store.connection).has_table("sqlnb_models"))


def test_a_write_that_loses_its_connection_is_not_run_again(postgres):
    execute(postgres, "CREATE TABLE t (n integer)")
    database = Database(postgres)
    with pytest.raises(sqlnb.DatabaseError, match="server"), database.writing() as store:
        store.run("INSERT INTO t VALUES (1)")
        store.run("SELECT pg_terminate_backend(pg_backend_pid())")
    assert database.query(lambda store: store.run("SELECT n FROM t")) == []


def test_a_query_on_a_session_is_one_statement(host):
    statement = r"SELECT CAST(:a AS text) || '%\:b' || CAST(:a AS text)"
    with Session(host) as session:
        Database(session).query(lambda store: None)
        with statements_on(host) as seen:
            assert Database(session).query(lambda store: store.value(statement, a="x")) == "x%:bx"
    expected = ["SELECT"] if host.name == "sqlite" else ["SAVEPOINT", "SELECT", "RELEASE"]
    assert [statement.split()[0] for statement in seen] == expected


def test_identity_follows_the_database_and_keeps_nothing_alive(engine, tmp_path):
    with Session(engine) as session, engine.connect() as connection:
        identities = {Database(host).identity for host in (engine, session, connection)}
    alive = weakref.ref(session)
    del session
    gc.collect()
    assert (len(identities), alive()) == (1, None)
    assert Database(engine.url).identity == Database(engine.url).identity
    others = [engine, tmp_path / "other", ":memory:", ":memory:"]
    assert len({database.identity for database in list(map(Database, others))}) == 4


def test_a_routing_session_writes_to_the_primary(sqlite, tmp_path):
    primary, follower = engine_of(sqlite), engine_of(f"sqlite:///{tmp_path}/follower.db")
    sqlnb.upgrade(primary)
    sqlnb.Classifier(follower).train("old", "followed")

    class Routing(Session):
        def get_bind(self, mapper=None, clause=None):
            return primary if isinstance(clause, sa.Update | sa.Delete) else follower

    with Routing() as session:
        nb = sqlnb.Classifier(session)
        assert nb.labels() == {"followed": 1}
        nb.train_many(BASE)
        assert nb.classify("cheap").label == "spam"
        session.commit()
    assert sqlnb.Classifier(primary).labels() == {"ham": 1, "spam": 1}
    assert sqlnb.Classifier(follower).labels() == {"followed": 1}


def test_schema_translate_map(postgres):
    def mapped(mapping):
        return engine_of(postgres).execution_options(schema_translate_map=mapping)

    sqlnb.Classifier(mapped({None: "first"})).train("x", "first")
    sqlnb.Classifier(postgres).train("x", "shared")
    sqlnb.upgrade(mapped({None: "second"}))
    with Session(mapped({None: "second"})) as session:
        sqlnb.Classifier(session).train("x", "second")
        session.commit()
    for schema in ("first", "second"):
        assert sqlnb.Classifier(postgres, schema=schema).labels() == {schema: 1}
        assert sqlnb.Classifier(mapped({"ml": schema}), schema="ml").labels() == {schema: 1}
    assert sqlnb.Classifier(mapped({None: "without tables"})).labels() == {"shared": 1}


needs_autocommit = pytest.mark.skipif(sys.version_info < (3, 12), reason="new in Python 3.12")


@needs_autocommit
@pytest.mark.parametrize("autocommit", [True, False])
@pytest.mark.parametrize("pool", [sa.NullPool, sa.StaticPool])
@pytest.mark.parametrize("borrowed", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_sqlite3s_autocommit(sqlite, autocommit, pool, borrowed, is_async):
    sqlnb.upgrade(sqlite)
    options = {"connect_args": {"autocommit": autocommit}, "poolclass": pool}

    def work(engine):
        with Session(engine) as session:
            nb = sqlnb.Classifier(session if borrowed else engine)
            nb.train_many(BASE)
            with pytest.raises(sqlnb.ModelError):
                nb.untrain_many([BASE[0], ("never learned", "ham")])
            nb.train("invoice", "billing")
            assert nb.check() == []
            session.commit()
        engine.dispose()

    if is_async:
        engine = create_async_engine(async_url(sqlite, ""), **options)
        asyncio.run(greenlet_spawn(work, engine.sync_engine))
    else:
        work(engine_of(sqlite, **options))
    assert sqlnb.Classifier(sqlite).labels() == {"billing": 1, "ham": 1, "spam": 1}


@needs_autocommit
def test_a_busy_file_under_autocommit_false(sqlite):
    sqlnb.upgrade(sqlite)
    engine = engine_of(sqlite, connect_args={"autocommit": False, "timeout": 0.01})
    with Database(sqlite).writing(), pytest.raises(sqlnb.BusyError):
        sqlnb.Classifier(engine).train("x", "y")
