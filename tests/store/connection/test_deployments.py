"""Many writers, crashes, and the places that a database is run in."""

import io
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from threading import Semaphore

import pytest
import sqlalchemy as sa
from servers import USER, free_port, postgres_server, private_folder, program, wait_until
from support import BASE, ROOT, corpus, engine_of, execute, stored

import sqlnb


def python(code, *arguments):
    return subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"import sys, sqlnb; from support import corpus\n{code}",
            *map(str, arguments),
        ],
        cwd=ROOT / "tests",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


WRITER = """
nb, seed = sqlnb.Classifier(sys.argv[1]), int(sys.argv[2])
print(flush=True); input()
for n, (text, label) in enumerate(corpus(20, seed=seed)):
    nb.train(text, label)
    nb.train(text, label, id=n % 3)
nb.forget(0, 1, 2)
"""


def test_eight_processes_train_a_new_database_while_another_classifies(db):
    writers = [python(WRITER, db, seed) for seed in range(8)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    nb = sqlnb.Classifier(db)
    while any(writer.poll() is None for writer in writers):
        assert nb.classify("w1 w2").reason != "unsure"
        time.sleep(0.01)
    assert [writer.communicate() and writer.returncode for writer in writers] == [0] * 8
    sqlnb.Classifier(db, "twin").train_many(e for seed in range(8) for e in corpus(20, seed=seed))
    assert stored(db) == stored(db, "twin")


@pytest.mark.parametrize("location", [lambda db: db, engine_of, lambda _: ":memory:"])
def test_threads_share_a_classifier(db, location):
    nb = sqlnb.Classifier(location(db))

    def work(example):
        nb.train(*example)
        return nb.classify(example[0]).known

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(work, corpus(36))) == {1}
    assert (sum(nb.labels().values()), nb.check()) == (36, [])


DYING = """
import os, sqlalchemy as sa
from support import engine_of
upserts = []

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die_after_the_second_upsert(connection, cursor, statement, *_):
    upserts.extend([1] * ("INSERT INTO sqlnb_counts" in statement))
    if len(upserts) == 2:
        os.kill(os.getpid(), int(sys.argv[2]))

sqlnb.Classifier(engine_of(sys.argv[1])).train_many(corpus(25_000, length=3), replace=True)
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_dying_in_mid_write_keeps_the_committed_model(base, db, how):
    before = stored(db)
    process = python(DYING, db, int(how))
    process.communicate()
    assert process.returncode == -how
    assert stored(db) == before
    base.train("it still works", "ham")
    assert base.check() == []


def test_a_full_disk_keeps_the_model(sqlite):
    sqlnb.Classifier(sqlite).train_many(BASE)
    before, engine = stored(sqlite), engine_of(sqlite)
    sa.event.listen(
        engine, "connect", lambda driver, _: driver.execute("PRAGMA max_page_count = 30")
    )
    with pytest.raises(sqlnb.DatabaseError, match="disk space"):
        sqlnb.Classifier(engine).train_many(corpus(5000, words=9000), replace=True)
    assert stored(sqlite) == before


READER = """
import os, sqlalchemy.dialects.sqlite, encodings.ascii
nb = sqlnb.Classifier(sys.argv[1])
sqlnb.Classifier(":memory:").train("finish importing", "while the files can be read")
if os.geteuid() == 0:
    os.setuid(65534)  # root may write anywhere
for line in sys.stdin:
    try:
        print(nb.train("x", "y") if line == "train\\n" else nb.classify(line).label, flush=True)
    except sqlnb.DatabaseError as error:
        print(error, flush=True)
"""


def test_a_read_only_file_in_a_read_only_folder():
    with private_folder() as folder:
        path = folder / "model.db"

        def train(examples):
            folder.chmod(0o755)
            if path.exists():
                path.chmod(0o644)
            with sqlnb.Classifier(path) as nb:
                nb.train_many(examples)
            path.chmod(0o444)
            folder.chmod(0o555)

        def ask(line):
            print(line, file=reader.stdin, flush=True)
            return reader.stdout.readline().strip()

        train(BASE)
        with python(READER, path) as reader:
            assert ask("cheap") == "spam"
            assert "write access" in ask("train")
            train([("invoice", "billing")])
            assert ask("invoice") == "billing"
        assert list(folder.iterdir()) == [path]


def test_a_role_with_only_select(postgres):
    sqlnb.Classifier(postgres).train_many(BASE)
    role = sa.make_url(postgres).database
    execute(
        postgres, f"CREATE ROLE {role}", f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}"
    )
    try:
        with engine_of(postgres).connect() as connection:
            connection.execute(sa.text(f"SET ROLE {role}"))
            nb = sqlnb.Classifier(connection)
            with pytest.raises(sqlnb.DatabaseError, match="Grant"):
                nb.train("x", "y")
            assert nb.classify("cheap").label == "spam"
            assert {p.label for p in nb.classify_many(["cheap"] * 10)} == {"spam"}
    finally:
        execute(postgres, f"DROP OWNED BY {role}", f"DROP ROLE {role}")


def test_a_streaming_replica():
    with postgres_server() as primary, postgres_server(replica_of=primary) as replica:
        sqlnb.Classifier(primary).train_many(BASE)
        nb = sqlnb.Classifier(replica)
        wait_until(lambda: nb.classify("cheap").label == "spam")
        assert {p.label for p in nb.classify_many(["lunch"] * 10)} == {"ham"}
        assert nb.check() == []
        with pytest.raises(sqlnb.DatabaseError, match="primary"):
            nb.train("x", "y")


def test_through_pgbouncer_in_transaction_mode(postgres):
    url, port = sa.make_url(postgres), free_port()
    password = f"password={url.password}" if url.password else ""
    with private_folder() as folder:
        (folder / "ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port or 5432} "
            f"user={url.username} {password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\n"
            "default_pool_size = 2\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program("pgbouncer"), "-q", folder / "ini"], user=USER) as bouncer:
            try:
                nb = sqlnb.Classifier(url.set(host="127.0.0.1", port=port))
                wait_until(lambda: nb.classify("").reason == "untrained")

                def work(numbered):
                    id, (text, label) = numbered
                    nb.train(text, label, id=id)
                    return nb.classify(text).known

                with ThreadPoolExecutor(4) as threads:
                    assert set(threads.map(work, enumerate(corpus(60)))) == {1}
                assert (nb.forget(*range(30)), nb.check()) == (30, [])
            finally:
                bouncer.kill()


def test_waiting_writers_leave_room_for_readers(base, db):
    arrived = Semaphore(0)

    def train(_):
        arrived.release()
        base.train("cheap", "spam")

    with ThreadPoolExecutor(21) as threads:
        with sqlnb.Classifier(db).model.changing():
            writers = threads.map(train, range(20))
            assert all(arrived.acquire(timeout=10) for _ in range(20))
            time.sleep(0.3)  # for them to take every connection that they can
            assert threads.submit(base.classify, "cheap").result(timeout=10).label == "spam"
        list(writers)
    assert base.labels()["spam"] == 21


FORKING = """
import os
nb = sqlnb.Classifier(sys.argv[1])
nb.train_many(corpus(50))
expected = nb.classify("w1 w2").scores
if os.fork() == 0:
    is_same = expected and nb.classify("w1 w2").scores == expected
    nb.train("new", "child")
    nb.close()
    os._exit(0 if is_same else 1)
print(os.wait()[1], "child" in nb.labels(), nb.check())
"""


@pytest.mark.parametrize("where", ["sqlite", "postgres", ":memory:"])
def test_a_fork_gives_the_parents_answers(request, where):
    in_memory = where == ":memory:"
    process = python(FORKING, where if in_memory else request.getfixturevalue(where))
    assert process.communicate()[0] == f"0 {not in_memory} []\n"


def test_an_engine_is_not_replaced_by_its_url(postgres):
    execute(postgres, "CREATE SCHEMA app")
    engine = engine_of(postgres, connect_args={"options": "-c search_path=app"})
    (nb := sqlnb.Classifier(engine)).train_many(BASE)
    with ProcessPoolExecutor(1) as workers:
        answers = nb.classify_many(["cheap"] * 20_001, executor=workers)
        assert {answer.label for answer in answers} == {"spam"}


def test_a_database_that_is_not_in_utf8_is_refused(server, postgres):
    name = sa.make_url(postgres).database
    with engine_of(server, isolation_level="AUTOCOMMIT").connect() as admin:
        narrow = engine_of(postgres, connect_args={"client_encoding": "latin1"})
        (nb := sqlnb.Classifier(engine_of(postgres))).train_many(BASE)
        nb.classify("leaves a hint for the next engine on this URL")
        for call in (
            sqlnb.Classifier(narrow).classify,
            partial(sqlnb.Classifier(narrow).train, "x"),
        ):
            with pytest.raises(sqlnb.DatabaseError, match="client_encoding=utf8"):
                call("日本語")
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
        admin.exec_driver_sql(
            f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"
        )
    for location in (postgres, engine_of(postgres, "psycopg2")):
        nb = sqlnb.Classifier(location, "日本語")
        for call in (nb.classify, partial(nb.train, "x"), lambda _, db=location: sqlnb.upgrade(db)):
            with pytest.raises(sqlnb.DatabaseError, match=r"LATIN1.*UTF8"):
                call("日本語")


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_another_date_style(postgres, driver):
    execute(postgres, f"ALTER DATABASE {sa.make_url(postgres).database} SET DateStyle = 'SQL, DMY'")
    nb = sqlnb.Classifier(engine_of(postgres, driver))
    nb.train_many([(*BASE[0], 1, "2020-01-02"), (*BASE[1], 2, "2020-02-01")])
    nb.export(exported := io.BytesIO())
    assert b"2020-01-02" in exported.getvalue()
    assert (nb.info().documents, len(sqlnb.models(postgres)), nb.check()) == (2, 1, [])
    assert (nb.forget(before="2020-01-15"), nb.labels()) == (1, {"ham": 1})
