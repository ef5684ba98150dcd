import io
import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from support import engine_of, execute, run_script

import sqlnb
from sqlnb.follow.triggering import add_triggers, drop_triggers, script
from sqlnb.store.connection.database import Database
from sqlnb.store.host_tables import (
    inbox,
    notes,
    table_names,
    triggers,
    triggers_postgres,
    triggers_sqlite,
)


class Reader:
    """A follower that clears what it takes."""

    def __init__(self, db, name="one", table="tickets", key_type=int):
        self.database = Database(db)
        found = self.database.query(lambda store: table_names.find(store.connection, table))
        self.follower = notes.Follower(found, name, key_type)
        self.take()

    def take(self):
        written, deleted, everything = set(), set(), False
        while noted := notes.take(self.database, self.follower):
            written = written.difference(noted.deleted).union(noted.written)
            deleted = deleted.difference(noted.written).union(noted.deleted)
            everything |= noted.everything
            with self.database.writing() as store:
                notes.clear(store, noted)
        return "everything" if everything else (sorted(written), sorted(deleted))

    def claim(self, connection):
        with Database(connection).writing() as store:
            return notes.claim(store, self.follower)


def missing(db):
    return [table.table for table in Database(db).query(triggers.missing)]


def count(db, table):
    return execute(db, f"SELECT count(*) FROM sqlnb_{table}")[0][0]


@pytest.fixture
def reader(db, tickets):
    add_triggers(db, "TICKETS")
    return Reader(db)


def test_every_kind_of_write_reaches_every_follower(db, reader):
    other = Reader(db, 'an "other"')
    execute(
        db,
        "INSERT INTO tickets (id) VALUES (6), (7)",
        "UPDATE tickets SET id = 10 WHERE id = 1",
        "UPDATE tickets SET body = 'x' WHERE id IN (2, 99)",
        "UPDATE tickets SET body = 'x' WHERE false",
        "DELETE FROM tickets WHERE id IN (3, 7)",
    )
    with engine_of(db).connect() as connection:
        connection.execute(sa.text("DELETE FROM tickets"))  # and rolled back
    assert reader.take() == other.take() == (["10", "2", "6"], ["1", "3", "7"])
    assert (count(db, "changes"), count(db, "unread")) == (0, 0)


def test_a_note_stays_until_it_is_cleared(db, reader):
    execute(db, "DELETE FROM tickets WHERE id = 1")
    first = notes.take(reader.database, reader.follower)
    execute(db, "INSERT INTO tickets (id) VALUES (1)")
    assert notes.take(reader.database, reader.follower) == first
    with reader.database.writing() as store:
        assert [notes.clear(store, first) for _ in range(2)] == [1, 0]
    assert reader.take() == (["1"], [])


def test_a_transaction_claims_its_own_notes(db, engine, reader):
    other = Reader(db, "other")
    with engine.begin() as connection:
        connection.execute(sa.text("DELETE FROM tickets WHERE id = 1"))
        with connection.begin_nested() as undone:
            connection.execute(sa.text("DELETE FROM tickets WHERE id = 2"))
            undone.rollback()
        connection.execute(sa.text("UPDATE tickets SET team = 'x' WHERE id = 3"))
        assert reader.claim(connection) == notes.Noted(["3"], ["1"])
        assert not reader.claim(connection)
    assert (reader.take(), other.take()) == (([], []), (["3"], ["1"]))


def test_serializable_transactions_claim_side_by_side(postgres):
    execute(postgres, "CREATE TABLE tickets (id integer PRIMARY KEY)")
    add_triggers(postgres, "tickets")
    reader, engine = Reader(postgres), engine_of(postgres, isolation_level="SERIALIZABLE")
    with engine.begin() as one, engine.begin() as two:
        for n, connection in enumerate([one, two] * 2):
            connection.execute(sa.text(f"INSERT INTO tickets VALUES ({n})"))
            assert reader.claim(connection).written == [str(n)]


@pytest.mark.parametrize(
    ("type_", "key", "id"),
    [
        (sa.LargeBinary, b"\xff\0", "\\xff00"),
        (sa.LargeBinary, b"abc", "abc"),
        (sa.Text, 'it\'s "007"', 'it\'s "007"'),
        (sa.CHAR(3), "ab ", "ab "),
        (sa.Numeric(9, 2), Decimal("12.00"), "12"),
        (sa.Uuid, uuid.UUID(int=10), "0" * 31 + "a"),
    ],
)
def test_keys_of_any_type_under_odd_names(db, engine, type_, key, id):
    table = sa.Table(
        'O\'dd "t" :a 1%', sa.MetaData(), sa.Column('K "e" y\'s', type_, primary_key=True)
    )
    table.create(engine)
    add_triggers(engine, table.name)
    reader = Reader(db, table=table.name, key_type=type(key))
    with engine.begin() as connection:
        connection.execute(table.insert().values([key]))
    assert [noted.replace("-", "") for noted in reader.take()[0]] == [id]
    assert missing(db) == []


def test_nothing_piles_up_while_nobody_follows(db, tickets, monkeypatch):
    for module in (triggers_sqlite, triggers_postgres):
        monkeypatch.setattr(module, "KEPT", 50)
    add_triggers(db, "tickets")
    reader = Reader(db)
    run_script(engine_of(db), f"BEGIN; {'UPDATE tickets SET id = 1 WHERE id = 1;' * 2100} COMMIT")
    assert count(db, "changes") < 200
    assert reader.take() == "everything"


def test_nor_for_a_follower_that_has_stopped(db, reader, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_UNREAD", 12)
    stopped = Reader(db, "stopped")
    for _ in range(8):
        execute(db, "UPDATE tickets SET team = 'x'")
        assert reader.take() == (list("12345"), [])
    assert count(db, "unread") == 1
    assert stopped.take() == "everything"
    execute(db, "DELETE FROM tickets WHERE id = 1")
    assert stopped.take() == ([], ["1"])


def test_renaming_columns_never_fails_a_write(db, reader):
    execute(db, "ALTER TABLE tickets RENAME body TO content", "DELETE FROM tickets WHERE id = 1")
    assert reader.take() == ([], ["1"])
    execute(db, "ALTER TABLE tickets RENAME id TO number", "DELETE FROM tickets WHERE number = 2")
    expected = (([], ["2"]), []) if db.startswith("sqlite") else ("everything", ["tickets"])
    assert (reader.take(), missing(db)) == expected


def test_triggers_that_are_lost_in_a_rebuild(db, reader):
    execute(db, "DROP TABLE tickets", "CREATE TABLE tickets (id integer PRIMARY KEY)")
    assert missing(db) == ["tickets"]
    add_triggers(db, "tickets")
    assert (missing(db), reader.take()) == ([], "everything")
    add_triggers(db, "tickets")
    assert reader.take() == ([], [])


@pytest.mark.parametrize("table_is_gone", [False, True])
def test_dropping_leaves_nothing(db, reader, table_is_gone):
    execute(db, "DELETE FROM tickets WHERE id = 1", *["DROP TABLE tickets"] * table_is_gone)
    drop_triggers(db, "tickets")
    if not table_is_gone:
        drop_triggers(db, "tickets")
        execute(db, "DELETE FROM tickets")
    assert (missing(db), count(db, "changes"), count(db, "followers")) == ([], 0, 0)


def test_a_script_for_another_frameworks_migration(db, engine, tickets):
    sqlnb.upgrade(db)
    options = {"id": None, "schema": None}
    run_script(engine, script(db, "tickets", drop=False, **options) * 2)
    reader = Reader(db)
    execute(db, "DELETE FROM tickets WHERE id = 1")
    run_script(engine, script(db, "tickets", drop=True, **options))
    execute(db, "DELETE FROM tickets WHERE id = 2")
    assert (reader.take(), missing(db)) == (([], ["1"]), [])


def test_on_sqlite_the_script_may_come_before_the_tables(sqlite):
    execute(sqlite, "CREATE TABLE t (id integer PRIMARY KEY)")
    run_script(engine_of(sqlite), script(sqlite, "t", id=None, schema=None, drop=False))
    execute(sqlite, "INSERT INTO t VALUES (1)")
    sqlnb.upgrade(sqlite)
    assert count(sqlite, "changes") == 1


def test_a_script_with_the_wrong_key_stops_before_it_does_harm(db, engine, tickets):
    sqlnb.upgrade(db)
    with pytest.raises(engine.dialect.loaded_dbapi.Error, match="nope"):
        run_script(engine, script(db, "tickets", id="nope", schema=None, drop=False))
    execute(db, "DELETE FROM tickets")


def test_a_followers_own_writes_hide_none_of_the_apps(db, reader):
    other = Reader(db, "other")
    execute(db, "DELETE FROM tickets WHERE id = 1")
    with reader.database.writing() as store, notes.unnoticed(store, reader.follower):
        store.run("UPDATE tickets SET guess = 'x' WHERE id = 2")
        notes.add(store, reader.follower, ["9"])
    assert (reader.take(), other.take()) == ((["9"], ["1"]), (["2"], ["1"]))


def test_under_alembics_offline_mode(db, engine, tickets):
    options = {"as_sql": True, "output_buffer": (written := io.StringIO())}
    context = MigrationContext.configure(
        dialect_name=engine.name, dialect_opts={"paramstyle": "named"}, opts=options
    )
    sqlnb.upgrade(context.bind)
    add_triggers(context.bind, "tickets")
    run_script(engine, written.getvalue())
    execute(db, "DELETE FROM tickets WHERE id = 1")
    assert count(db, "changes") == 1


def test_what_cannot_have_triggers(db, tickets, tmp_path):
    execute(db, "CREATE VIEW v AS SELECT * FROM tickets")
    for arguments, id, message in [
        ((db, "v"), None, "is a view"),
        ((db, "tickets"), "nope", "no column"),
        ((tmp_path / "new.db", "t"), None, "no database"),
    ]:
        with pytest.raises(sqlnb.InputError, match=message):
            add_triggers(*arguments, id=id)


def test_partitions_truncate_and_disabling(postgres):
    execute(
        postgres,
        "CREATE TABLE tickets (id integer PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE early PARTITION OF tickets FOR VALUES FROM (0) TO (10)",
    )
    add_triggers(postgres, "tickets")
    reader = Reader(postgres)
    execute(postgres, "INSERT INTO early VALUES (1)", "UPDATE tickets SET id = 2")
    assert reader.take() == (["2"], ["1"])
    execute(postgres, "TRUNCATE tickets")
    assert reader.take() == "everything"
    add_triggers(postgres, "tickets")
    execute(postgres, "ALTER TABLE tickets DISABLE TRIGGER sqlnb_delete")
    assert missing(postgres) == ["tickets"]


@pytest.fixture
def role(postgres):
    execute(postgres, f"CREATE ROLE {(name := f'app_{uuid.uuid4().hex}')}")
    yield name
    execute(postgres, f"DROP OWNED BY {name}", f"DROP ROLE {name}")


def test_a_role_needs_no_right_to_sqlnbs_tables_nor_need_they_exist(postgres, role):
    execute(postgres, "CREATE TABLE t (id integer PRIMARY KEY)", f"GRANT ALL ON t TO {role}")
    add_triggers(postgres, "t", schema="ml")
    execute(postgres, f"SET ROLE {role}", "INSERT INTO t VALUES (1)")
    assert execute(postgres, "SELECT written FROM ml.sqlnb_changes") == [('["1"]',)]
    execute(postgres, "DROP SCHEMA ml CASCADE", "INSERT INTO t VALUES (2)", "TRUNCATE t")


def test_upgrading_passes_on_a_roles_rights(postgres, role):
    sqlnb.upgrade(postgres, revision="0001")
    execute(postgres, f"GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO {role}")
    sqlnb.upgrade(postgres)
    rights = f"""SELECT has_table_privilege('{role}', oid, 'INSERT'),
                        has_table_privilege('{role}', oid, 'DELETE')
                 FROM pg_class WHERE relname LIKE 'sqlnb%' AND relkind = 'r'"""
    assert execute(postgres, rights) == [(True, False)] * 9
