"""A tracked commit never fails or waits because of the model, and its lesson is not lost."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column, sessionmaker, with_loader_criteria
from support import engine_of, execute, url_of
from tracked_app import LEVELS, assert_exact, in_session, new_base, pending, taught, ticket_class

import sqlnb

drivers = pytest.mark.parametrize("driver", ["sync", "asyncpg"])


def adding(Ticket, **values):
    def add(session):
        session.add(Ticket(**{"body": "late parcel", "team": "post"} | values))
        session.commit()

    return add


def tracked_on(url, **options):
    Ticket = ticket_class()
    Ticket.metadata.create_all(engine_of(url))
    sqlnb.upgrade(url)
    sqlnb.track(Ticket, text="body", label="team", **options)
    return Ticket


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        (["DROP TABLE sqlnb_pending", "DROP TABLE sqlnb_version"], "sqlnb upgrade"),
        (["DROP TABLE sqlnb_pending", "UPDATE sqlnb_version SET version_num = '0001'"], "upgrade"),
        (["UPDATE sqlnb_version SET version_num = '9999'"], "install a newer sqlnb"),
        (["UPDATE sqlnb_models SET tokenizer = 'pairs'"], "replace the model"),
        (["DELETE FROM sqlnb_counts WHERE token = 'late'"], "sqlnb check"),
        (["DROP TABLE sqlnb_counts"], "sqlnb_counts"),
    ],
)
def test_a_commit_outlives_a_broken_model(db, damage, advice, caplog):
    Ticket = tracked_on(db, tokenizer="words")
    in_session(db, "sync", adding(Ticket))
    execute(db, *damage)

    def edit(session):
        session.get(Ticket, 1).body = f"a secret {driver}"
        session.commit()

    for driver in ("sync", "asyncpg"):
        caplog.clear()
        in_session(db, driver, edit)
        assert execute(db, "SELECT body FROM tickets") == [(f"a secret {driver}",)]
        assert advice in caplog.text
        assert "a secret" not in caplog.text


def test_a_commit_does_not_seem_to_work_if_learning_cost_it_the_transaction(sqlite):
    Ticket = tracked_on(sqlite)
    fatal = "BEGIN SELECT RAISE(ROLLBACK, 'as a full disk does'); END"
    execute(sqlite, f"CREATE TRIGGER full BEFORE INSERT ON sqlnb_counts {fatal}")
    with pytest.raises(sqlnb.DatabaseError):
        in_session(sqlite, "sync", adding(Ticket))
    assert (execute(sqlite, "SELECT * FROM tickets"), pending(sqlite)) == ([], 0)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("driver", "is_new"), [("sync", False), ("asyncpg", True), ("psycopg", False)]
)
def test_the_holder_of_the_lock_learns_what_came_meanwhile(postgres, driver, level, is_new):
    Ticket = tracked_on(postgres)
    if not is_new:
        sqlnb.Classifier(engine_of(postgres)).train("first", "post")

    def work(session):
        adding(Ticket)(session)
        for team in ("second", "last"):
            session.get(Ticket, 1).team = team
            session.commit()

    with Session(engine_of(postgres)) as holder:
        sqlnb.Classifier(holder).train("by hand", "hand")
        in_session(postgres, driver, work, isolation_level=level)
        assert pending(postgres) == 3
        holder.commit()
    expected = {"hand": 1, "last": 1} | ({} if is_new else {"post": 1})
    assert (taught(postgres), pending(postgres)) == ({"default": expected}, 0)


def test_a_commit_does_not_wait_for_a_migration(postgres):
    Ticket = tracked_on(postgres)
    with engine_of(postgres).begin() as migration:
        migration.exec_driver_sql("LOCK sqlnb_models, sqlnb_counts, sqlnb_version")
        in_session(postgres, "sync", adding(Ticket))
    in_session(postgres, "sync", adding(Ticket))
    assert_exact(postgres)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("triggers", [False, True])
def test_overlapping_transactions_all_commit(postgres, level, triggers):
    """Each has stored its lessons before any commits, which is when reads would conflict."""
    Ticket = tracked_on(postgres)
    if triggers:
        sqlnb.add_triggers(postgres, "tickets")
    execute(postgres, "ANALYZE tickets")  # so that to read one row is to read them all
    engine, together = engine_of(postgres, isolation_level=level), threading.Barrier(3)

    def write(number):
        for is_bulk in (False, True):
            with Session(engine) as session:
                waits = [together.wait]

                @sa.event.listens_for(session.connection(), "after_cursor_execute")
                def meet(_connection, _cursor, statement, *_, waits=waits):
                    if statement.startswith("INSERT INTO tickets"):
                        together.wait(30)
                    elif statement == "RELEASE sqlnb" and waits:
                        waits.pop()(30)

                row = {"body": f"w{number}", "team": "t"}
                session.execute(sa.insert(Ticket), [row]) if is_bulk else session.add(Ticket(**row))
                session.commit()

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, range(3)))
    assert taught(postgres) == {"default": {"t": 6}}
    assert_exact(postgres)


def test_a_deferred_foreign_key_does_not_deadlock(postgres):
    Ticket, engine = tracked_on(postgres), engine_of(postgres)
    execute(
        postgres,
        "CREATE TABLE customers (id text PRIMARY KEY); INSERT INTO customers VALUES ('a')",
        "ALTER TABLE tickets ADD FOREIGN KEY (customer) REFERENCES customers INITIALLY DEFERRED",
    )
    is_blocked = (
        "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    )
    with Session(engine) as owner, ThreadPoolExecutor(1) as thread:
        owner.execute(sa.text("SELECT * FROM customers FOR UPDATE"))
        other = thread.submit(in_session, postgres, "sync", adding(Ticket))
        while not other.done() and not owner.scalar(sa.text(is_blocked)):
            pass
        adding(Ticket)(owner)
        other.result()
    assert taught(postgres) == {"default": {"post": 2}}


def test_a_crash_after_the_commit_loses_nothing(db):
    tracked_on(db)
    script = f"""
import os, sqlalchemy as sa, sqlnb
from sqlalchemy.orm import Session
from tracked_app import in_session, ticket_class
sa.event.listen(Session, "after_commit", lambda _: os._exit(9))
sqlnb.track(Ticket := ticket_class(), text="body", label="team")
in_session({db!r}, "sync", lambda s: (s.add(Ticket(body="x", team="crashed")), s.commit()))"""
    path = f"import sys; sys.path = {sys.path!r}"
    assert subprocess.run([sys.executable, "-c", path + script]).returncode == 9
    sqlnb.Classifier(engine_of(db)).train("y", "later")
    assert (taught(db), pending(db)) == ({"default": {"crashed": 1, "later": 1}}, 0)


@drivers
def test_a_pool_of_one_connection_keeps_its_settings(db, driver, caplog):
    Ticket = tracked_on(db)

    def work(session):
        adding(Ticket)(session)
        sqlnb.Classifier(session).train("by hand", "hand")
        session.commit()
        session.add(Ticket(body="x", team="rolled back"))
        session.flush()
        session.rollback()

    pool = sa.QueuePool if driver == "sync" else sa.AsyncAdaptedQueuePool
    in_session(db, driver, work, poolclass=pool, pool_size=1, max_overflow=0, pool_timeout=1)
    assert (taught(db), caplog.text) == ({"default": {"hand": 1, "post": 1}}, "")
    assert execute(db, "SELECT team FROM tickets") == [("post",)]


@drivers
@pytest.mark.parametrize("mode", ["create_savepoint", "rollback_only"])
def test_a_session_inside_an_outer_transaction(db, driver, mode):
    Ticket = tracked_on(db)

    def work(outer):
        connection = outer.connection()
        is_sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN" if is_sqlite else "SET LOCAL lock_timeout = '7s'")
        with Session(connection, join_transaction_mode=mode) as session:
            adding(Ticket)(session)
            assert sqlnb.Classifier(session).labels() == {"post": 1}
        assert is_sqlite or connection.exec_driver_sql("SHOW lock_timeout").scalar() == "7s"
        outer.rollback()

    in_session(db, driver, work)
    assert (taught(db), pending(db)) == ({}, 0)


def test_a_session_in_autocommit_mode(db):
    Ticket = tracked_on(db)
    with Session(engine_of(db, isolation_level="AUTOCOMMIT")) as session:
        session.add(Ticket(body="x", team="flushed"))
        session.flush()
    assert taught(db) == {"default": {"flushed": 1}}


def test_psycopg2(postgres):
    Ticket = tracked_on(postgres)
    with Session(engine_of(postgres, "psycopg2", isolation_level="SERIALIZABLE")) as session:
        adding(Ticket)(session)
    assert taught(postgres) == {"default": {"post": 1}}


@drivers
def test_the_apps_hooks_on_every_session_hide_nothing(db, Ticket, driver):
    sqlnb.track(Ticket, text=lambda t: t.body, label="team")

    def only_the_customers(state):
        customer = state.session.info["customer"]
        criteria = with_loader_criteria(Ticket, Ticket.customer == customer)
        state.statement = state.statement.options(criteria)

    def work(session):
        session.info["customer"] = "someone else"
        adding(Ticket)(session)

    sa.event.listen(Session, "do_orm_execute", only_the_customers)
    try:
        in_session(db, driver, work)
    finally:
        sa.event.remove(Session, "do_orm_execute", only_the_customers)
    assert taught(db) == {"default": {"post": 1}}


def test_a_session_that_reads_from_a_follower(db, engine, Ticket):
    tracker, follower = sqlnb.track(Ticket, text="body", label="team"), engine_of("sqlite://")

    class Routing(Session):
        def get_bind(self, mapper=None, clause=None, **_):
            return engine if self._flushing or isinstance(clause, sa.UpdateBase) else follower

    with Routing() as session:
        adding(Ticket)(session)
        assert tracker.sync(session).unchanged == 1
    assert taught(db) == {"default": {"post": 1}}


@pytest.mark.parametrize("how", ["map", "search_path"])
def test_a_schema_for_each_tenant(postgres, how):
    Ticket = tracked_on(postgres)  # and the default schema has all the tables too
    for tenant in ("one", "two"):
        execute(postgres, f"CREATE SCHEMA {tenant}")
        mapped = engine_of(postgres).execution_options(schema_translate_map={None: tenant})
        Ticket.metadata.create_all(mapped)
        sqlnb.upgrade(postgres, schema=tenant)
        sessions = sessionmaker(mapped if how == "map" else engine_of(postgres))
        if how == "search_path":
            statement = sa.text(f"SET LOCAL search_path = {tenant}")
            sa.event.listen(sessions, "after_begin", lambda _s, _t, c, s=statement: c.execute(s))
        with sessions() as session:
            adding(Ticket, team=tenant)(session)
            assert sqlnb.Classifier(session).labels() == {tenant: 1}
            assert sqlnb.Classifier(session).sync("tickets", text="body", label="team").unchanged
    assert taught(postgres) == {}


def test_rows_that_only_the_apps_transaction_may_see(postgres):
    Ticket = tracked_on(postgres)
    sqlnb.add_triggers(postgres, "tickets")
    execute(
        postgres,
        "GRANT ALL ON ALL TABLES IN SCHEMA public TO pg_monitor",  # a role that every server has
        "ALTER TABLE tickets ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY own ON tickets USING (customer = current_setting('app.customer', true))",
    )
    url = url_of(postgres).update_query_dict({"options": "-c role=pg_monitor"})

    def add(id, customer):
        with Session(engine_of(url)) as session:
            session.execute(sa.text(f"SET LOCAL app.customer = '{customer}'"))
            adding(Ticket, id=id, customer=customer)(session)

    add(1, "a")
    add(2, "a")
    execute(postgres, "UPDATE tickets SET guess = 'g'", "DELETE FROM tickets WHERE id = 2")
    add(3, "b")
    assert taught(postgres) == {"default": {"post": 2}}


def test_two_classes_teach_one_model(db, engine, session, Ticket):
    class Mail(new_base()):
        __tablename__ = "mail"
        id: Mapped[int] = mapped_column(primary_key=True)

    Mail.metadata.create_all(engine)
    sqlnb.track(Ticket, text="body", label="team")
    sqlnb.track(Mail, text=lambda _: "hello", label="id")
    session.add(Mail(id=1))
    adding(Ticket)(session)
    assert taught(db) == {"default": {"1": 1, "post": 1}}


def test_a_commit_does_not_wait_to_store_a_calibration(postgres):
    Ticket, engine = tracked_on(postgres, precision=0.9), engine_of(postgres)
    with engine_of(postgres).connect() as other:

        @sa.event.listens_for(engine, "before_cursor_execute")
        def lock_once_it_has_learned(_connection, _cursor, statement, *_):
            if statement.startswith("SELECT sum(documents)"):
                other.exec_driver_sql("SELECT * FROM sqlnb_models FOR UPDATE")

        with Session(engine) as session:
            adding(Ticket)(session)
        assert other.in_transaction()
    assert taught(postgres) == {"default": {"post": 1}}


@drivers
def test_a_connection_that_is_lost_after_the_commit_does_not_fail_it(postgres, driver, caplog):
    Ticket = tracked_on(postgres)
    ending = "BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END"
    execute(
        postgres,
        f"CREATE FUNCTION ending() RETURNS trigger LANGUAGE plpgsql AS '{ending}'",
        "CREATE TRIGGER ending BEFORE INSERT ON sqlnb_counts EXECUTE FUNCTION ending()",
    )

    def work(session):
        adding(Ticket)(session)
        assert ("not learned yet" in caplog.text, pending(postgres)) == (True, 1)
        execute(postgres, "DROP TRIGGER ending ON sqlnb_counts")
        adding(Ticket)(session)

    in_session(postgres, driver, work, poolclass=None)
    assert taught(postgres) == {"default": {"post": 2}}
