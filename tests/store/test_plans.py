"""The work for one document must not depend on the size of its model or of a neighbour.

Work is counted, in SQLite's virtual machine steps and in Postgres's pages, never timed.
"""

import re

import pytest
import sqlalchemy as sa
from support import METHODS, engine_of, execute

import sqlnb


def filler(count):
    return [({f"{label}{n}": 1 for n in range(count)}, label) for label in "ab"]


def sqlite_work(db, action):
    steps = []
    with engine_of(db).connect() as connection:
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        action(connection)
    return len(steps)


def postgres_work(db, action):
    fetched = """SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class
                 WHERE relname ~ '^sqlnb_(counts|documents)'"""
    with engine_of(db).connect() as connection:
        action(connection)
        return connection.scalar(sa.text(fetched))


def classify(connection):
    for method in METHODS:
        nb = sqlnb.Classifier(connection, method=method)
        assert nb.classify("a1 a2 b3 zorp").known == 0.75
        assert nb.explain("a1 a2 b3 zorp").unknown == ["zorp"]


def learn_and_forget(connection):
    nb = sqlnb.Classifier(connection)
    nb.train("a1 new", "a", id="x")
    nb.train("a1 newer", "b", id="x")
    assert nb.forget("x") == 1


@pytest.mark.parametrize("action", [classify, learn_and_forget])
def test_work_does_not_grow_with_the_model(db, action):
    work = sqlite_work if db.startswith("sqlite") else postgres_work
    neighbour, nb = sqlnb.Classifier(db, "neighbour"), sqlnb.Classifier(db, tokenizer="pairs")
    neighbour.train_many([*filler(3000), *((f"n{n}", "a", n) for n in range(2000))])
    if work is postgres_work:  # from here on, the model is newer than the statistics
        tables = ["sqlnb_counts", "sqlnb_documents"]
        execute(db, *(f"ALTER TABLE {t} SET (autovacuum_enabled = off)" for t in tables), "ANALYZE")
    nb.train_many([*filler(2000), *((f"d{n}", "b", n) for n in range(500))])
    small = work(db, action)
    nb.train_many([*filler(20_000), *((f"d{n}", "b", n) for n in range(5000))])
    neighbour.train_many(filler(20_000))
    assert 0 < work(db, action) < 1.7 * float(small)


def test_postgres_never_thinks_the_query_worth_compiling(postgres):
    nb = sqlnb.Classifier(postgres)
    nb.train_many((dict.fromkeys(map(str, range(100)), 1), f"label{n}") for n in range(1000))
    execute(postgres, "ANALYZE")
    with engine_of(postgres).connect() as connection:
        cursor = connection.connection.cursor()
        plan = cursor.execute(f"EXPLAIN {nb.sql('1 2 3')}").fetchone()[0]
        assert float(re.search(r"\.\.([\d.]+)", plan)[1]) < 100_000  # the default jit_above_cost
