import asyncio
import json
import queue
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from servers import postgres_server, program, run, wait_until
from sqlalchemy.ext.asyncio import create_async_engine
from support import SQLNB, async_url, command, corpus, engine_of, execute, stored

import sqlnb
from sqlnb.follow import watching

COLUMNS = ["--table", "tickets", "--text-column", "body", "--label-column", "team"]


def shell(db, sql):
    """An app that has no Python in it."""
    if db.startswith("sqlite"):
        client = [program("sqlite3"), "-bail", "-cmd", ".timeout 20000", sa.make_url(db).database]
    else:
        client = [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", db]
    done = subprocess.run(client, input=sql, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@contextmanager
def process(db, *options):
    arguments = [*SQLNB, "watch", "--db", db, *COLUMNS, "--into", "guess", "--json", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            yield watcher
        finally:
            watcher.kill()


@contextmanager
def thread(db, table="tickets", **options):
    """Gives a queue of the rounds after the first."""
    stop, rounds = threading.Event(), queue.Queue()
    options = {"text": "body", "label": "team", "into": "guess"} | options
    with ThreadPoolExecutor() as threads, sqlnb.Classifier(db) as nb:
        job = threads.submit(nb.watch, table, stop=stop, report=lambda *r: rounds.put(r), **options)
        try:
            wait_until(lambda: job.done() or not rounds.empty())
            rounds.get_nowait()
            yield rounds
        finally:
            stop.set()
            job.result()


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(watching, "_IDLE", 0.01)
    monkeypatch.setattr(watching, "_INSPECTION", 0.05)


@pytest.fixture
def noted(db, tickets):
    sqlnb.add_triggers(db, "tickets")


def guess(db, id):
    return execute(db, f"SELECT guess FROM tickets WHERE id = {id}")[0][0]


def labels(db):
    return sqlnb.Classifier(db).labels()


def test_an_app_that_only_speaks_sql(db, tickets):
    command("upgrade", "--db", db)
    shell(db, command("triggers", "--db", db, "--table", "tickets", "--sql").stdout)
    with process(db, "--where", "confirmed", "--probability-into", "sureness") as watcher:
        assert json.loads(watcher.stdout.readline())["learned"] == 2
        shell(
            db,
            """BEGIN;
               UPDATE tickets SET body = 'refund please', team = 'billing' WHERE id = 4;
               INSERT INTO tickets (id, body, team, confirmed) VALUES (6, 'a refund', 'no', false);
               COMMIT;""",
        )
        answer = "SELECT guess FROM tickets WHERE id = 6 AND sureness > 0.4"
        wait_until(lambda: shell(db, answer) == "billing")
        shell(db, "DELETE FROM tickets WHERE id = 1")
        wait_until(lambda: labels(db) == {"billing": 1, "delivery": 1})
        watcher.send_signal(signal.SIGTERM)
        assert (watcher.wait(30), watcher.stderr.read()) == (0, b"")


def test_two_watchers_that_are_killed_at_any_moment(db, noted):
    rng, done = random.Random(0), threading.Event()

    def app():
        with engine_of(db).connect() as connection:
            for text, label in corpus(10**6):
                id = rng.randrange(10, 300)
                statement = rng.choice(
                    [
                        "INSERT INTO tickets (id, body, team) VALUES (:id, :text, :label) "
                        "ON CONFLICT DO NOTHING",
                        "UPDATE tickets SET body = :text WHERE id = :id",
                        "UPDATE tickets SET team = :label WHERE id BETWEEN :id AND :id + 5",
                        "DELETE FROM tickets WHERE id = :id",
                    ]
                )
                connection.execute(sa.text(statement), {"id": id, "text": text, "label": label})
                connection.rollback() if id % 7 == 0 else connection.commit()
                if done.wait(0.002):
                    return

    def is_caught_up():
        rows = execute(db, "SELECT body, team, id FROM tickets WHERE body > '' AND team > ''")
        sqlnb.Classifier(db, "twin").train_many(rows, source="tickets", replace=True)
        return stored(db) == stored(db, "twin")

    with process(db) as survivor, ThreadPoolExecutor() as threads:
        survivor.stdout.readline()
        writing = threads.submit(app)
        try:
            for delay in (0.02, 0.17):
                with process(db) as victim:
                    victim.stdout.readline()
                    time.sleep(delay)
        finally:
            done.set()
        writing.result()
        wait_until(is_caught_up)  # with no further sync of the whole table
        assert survivor.poll() is None
    assert sqlnb.Classifier(db).check() == []


def test_a_row_that_is_changed_back_while_another_writes_its_edit(postgres):
    execute(
        postgres,
        "CREATE TABLE tickets (id int PRIMARY KEY, body text, team text)",
        "INSERT INTO tickets VALUES (1, 'card', 'a')",
    )
    sqlnb.add_triggers(postgres, "tickets")
    is_waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "
    is_waiting += "wait_event_type = 'Lock'"
    with thread(postgres, into=None) as rounds, engine_of(postgres).connect() as other:
        sqlnb.Classifier(other).train("card", "edited", id=1, source="tickets")
        execute(postgres, "UPDATE tickets SET team = 'a'")
        wait_until(lambda: not rounds.empty() or execute(postgres, is_waiting))
        other.commit()
        rounds.get(timeout=30)
    assert labels(postgres) == {"a": 1}


def test_a_restart_of_the_server(caplog):
    with postgres_server() as db:
        execute(db, "CREATE TABLE tickets (id int PRIMARY KEY, body text, team text, guess text)")
        sqlnb.add_triggers(db, "tickets")
        [(data,)] = execute(db, "SHOW data_directory")
        with thread(db):
            run("pg_ctl", "restart", "-w", "-D", data, "-m", "fast", "-l", f"{data}/../log")
            execute(db, "INSERT INTO tickets VALUES (1, 'card', 'a'), (2, 'parcel', 'b')")
            wait_until(lambda: guess(db, 2) == "b")
    assert caplog.text.count("Trying again") <= 1


def test_a_round_costs_what_changed_and_wakes_no_other(db, noted):
    with thread(db) as rounds:
        for id in (6, 7):
            execute(db, f"INSERT INTO tickets (id, body) VALUES ({id}, 'card')")
            assert rounds.get(timeout=30) == (sqlnb.Synced(0, 0, 0, 0), sqlnb.Filled(1, 0))
    assert rounds.empty()


def test_a_row_without_an_answer_is_asked_again_as_the_model_learns(db, noted):
    execute(db, "INSERT INTO tickets (id, body) VALUES (6, 'refund')")
    with thread(db):
        assert guess(db, 6) is None
        execute(db, "INSERT INTO tickets (id, body, team) VALUES (7, 'refund', 'billing')")
        wait_until(lambda: guess(db, 6) == "billing")


def test_a_label_that_the_column_cannot_hold_stops_nothing(db, caplog):
    execute(
        db,
        "CREATE TABLE tickets (id int PRIMARY KEY, body text, team text, guess int)",
        "INSERT INTO tickets VALUES (1, 'card', '1', NULL), (2, 'parcel', '2', NULL)",
    )
    sqlnb.add_triggers(db, "tickets")
    with thread(db):
        execute(db, "INSERT INTO tickets VALUES (3, 'refund', 'x', NULL), (4, 'card', NULL, NULL)")
        wait_until(lambda: guess(db, 4) == 1)
    assert guess(db, 3) is None and "does not fit" in caplog.text


def test_a_row_that_was_locked_is_answered_later(postgres):
    execute(
        postgres,
        "CREATE TABLE tickets (id int PRIMARY KEY, body text, team text, guess text)",
        "INSERT INTO tickets VALUES (1, 'card', 'a'), (2, 'parcel', 'b')",
    )
    sqlnb.add_triggers(postgres, "tickets")
    with engine_of(postgres).connect() as app:
        app.execute(sa.text("SELECT * FROM tickets WHERE id = 1 FOR UPDATE"))
        with thread(postgres):
            assert guess(postgres, 1) is None
            app.rollback()
            wait_until(lambda: guess(postgres, 1) == "a")
            execute(postgres, "TRUNCATE tickets")
            wait_until(lambda: labels(postgres) == {})


def test_lost_triggers_are_told_and_made_up_for(db, noted, caplog):
    lose = "sqlnb_delete_tickets" if db.startswith("sqlite") else "sqlnb_delete ON tickets"
    with thread(db):
        execute(db, f"DROP TRIGGER {lose}", "DELETE FROM tickets WHERE id = 2")
        wait_until(lambda: "sqlnb triggers --table tickets" in caplog.text)
        checked = command("check", "--db", db, status=1)
        assert "triggers are missing" in checked.stdout and "damaged" not in checked.stderr
        shell(db, command("triggers", "--db", db, "--table", "tickets", "--sql").stdout)
        wait_until(lambda: labels(db) == {"cards": 2})
    assert sqlnb.Classifier(db).check() == []


def test_a_dropped_model_is_learned_again(db, noted):
    with thread(db):
        sqlnb.Classifier(db).drop()
        wait_until(lambda: labels(db) == {"cards": 2, "delivery": 1})


def test_a_view_in_another_database(db, noted, tmp_path):
    execute(db, "CREATE VIEW v AS SELECT id, body, upper(team) AS team FROM tickets")
    with thread(model := tmp_path / "model.db", "v", table_db=db, source="tickets", into=None):
        execute(db, "DELETE FROM tickets WHERE id = 2")
        wait_until(lambda: labels(model) == {"CARDS": 2})


def test_what_cannot_be_watched(nb, db, engine, tickets):
    options = {"text": "body", "label": "team"}
    with pytest.raises(sqlnb.InputError, match="sqlnb triggers --table tickets`"):
        nb.watch("tickets", **options)
    sqlnb.add_triggers(db, "tickets", id="body")
    for more, message in [
        ({}, "no triggers that note its column 'id'"),
        ({"into": "team"}, "label column"),
        ({"probability_into": "sureness"}, "`into`"),
    ]:
        with pytest.raises(sqlnb.InputError, match=message):
            nb.watch("tickets", **options, **more)
    with engine.connect() as connection, pytest.raises(sqlnb.InputError, match="commits"):
        sqlnb.Classifier(connection).watch("tickets", **options)
    assert sqlnb.models(db) == []


def test_async_until_it_is_cancelled(db, noted):
    async def main():
        engine = create_async_engine(async_url(db, "asyncpg"), poolclass=sa.NullPool)
        nb = sqlnb.AsyncClassifier(engine)
        task = asyncio.create_task(nb.watch("tickets", text="body", label="team", into="guess"))
        for id in (6, 7):
            insert = f"INSERT INTO tickets (id, body) VALUES ({id}, 'card')"
            await asyncio.to_thread(execute, db, insert)
            await asyncio.to_thread(wait_until, lambda id=id: task.done() or guess(db, id))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
