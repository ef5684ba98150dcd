"""sqlnb as a guest on a driver's own connection, and on Django's."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import psycopg2
import psycopg2.extras
import pytest
import sqlalchemy as sa
from support import BASE, ROOT, execute, stored

import sqlnb


def odd_sqlite3(db):
    detect = sqlite3.PARSE_DECLTYPES | sqlite3.PARSE_COLNAMES
    driver = sqlite3.connect(sa.make_url(db).database, detect_types=detect)
    driver.row_factory, driver.text_factory = lambda _, row: {"row": row}, bytes
    return driver


DRIVERS = {
    "sqlite3": lambda db: sqlite3.connect(sa.make_url(db).database),
    "sqlite3 with factories": odd_sqlite3,
    "psycopg": lambda db: psycopg.connect(db, row_factory=psycopg.rows.dict_row),
    "psycopg binding itself": lambda db: psycopg.connect(db, cursor_factory=psycopg.ClientCursor),
    "psycopg2": lambda db: psycopg2.connect(db, cursor_factory=psycopg2.extras.RealDictCursor),
}


@pytest.fixture(params=DRIVERS)
def host(request):
    db = request.getfixturevalue("sqlite" if "sqlite" in request.param else "postgres")
    with closing(DRIVERS[request.param](db)) as driver:
        yield db, driver


def settings_of(driver):
    names = ["row_factory", "text_factory", "cursor_factory", "isolation_level", "autocommit"]
    return [getattr(driver, name, None) for name in names]


def test_the_host_commits_and_rolls_back(host):
    db, driver = host
    before = settings_of(driver)
    execute(db, "CREATE TABLE t (id integer PRIMARY KEY, body text, team text, guess text)")
    driver.cursor().execute("INSERT INTO t VALUES (1, 'café 100%', 'food', NULL)")
    nb = sqlnb.Classifier(driver)
    with pytest.raises(sqlnb.SchemaError, match="upgrade"):
        nb.train("x", "y")
    sqlnb.upgrade(driver)
    driver.commit()

    nb.train("rolled back", "gone")
    assert nb.sync("t", text="body", label="team").learned == 1
    assert sqlnb.Classifier(db).labels() == {}
    driver.rollback()

    nb.train_many(BASE)
    with pytest.raises(sqlnb.ModelError):
        nb.untrain_many([BASE[0], ("cheap cheap", "ham")])
    with pytest.raises(sqlnb.InputError, match="where"):
        nb.sync("t", text="body", label="team", where="no such thing")
    nb.sync("t", text="body", label="team")
    assert nb.classify_table("t", text="body", into="guess").filled == 1
    assert (nb.classify("cheap").label, nb.info().documents, nb.check()) == ("spam", 3, [])
    nb.close()
    driver.commit()
    assert sqlnb.Classifier(db).labels() == {"food": 1, "ham": 1, "spam": 1}
    assert execute(db, "SELECT guess FROM t") == [("food",)]
    assert settings_of(driver) == before


def test_autocommit_is_still_all_or_nothing(host):
    db, driver = host
    if isinstance(driver, sqlite3.Connection):
        driver.isolation_level = None
    else:
        driver.autocommit = True
    sqlnb.upgrade(driver)
    (nb := sqlnb.Classifier(driver)).train_many(BASE)
    before = stored(db)
    with pytest.raises(sqlnb.ModelError):
        nb.untrain_many([BASE[0], ("one two three", "ham")])
    assert before["labels"] and stored(db) == before


def test_a_closed_connection_is_named(host):
    _, driver = host
    driver.close()
    with pytest.raises(sqlnb.DatabaseError, match="closed"):
        sqlnb.Classifier(driver).classify("x")


def test_hooks_on_every_engine_do_not_reach_the_connection(host):
    _, driver = host
    seen = []

    def hook(*arguments):
        seen.append(arguments)

    hooks = [(sa.Engine, "begin"), (sa.Pool, "connect"), (sa.Pool, "checkout")]
    for target, name in hooks:
        sa.event.listen(target, name, hook)
    try:
        sqlnb.upgrade(driver)
    finally:
        for target, name in hooks:
            sa.event.remove(target, name, hook)
    assert seen == []


def test_a_connection_without_math_functions(sqlite):
    (nb := sqlnb.Classifier(sqlite)).train_many(BASE)
    with closing(DRIVERS["sqlite3"](sqlite)) as driver:
        driver.create_function("pow", 2, lambda *_: 1 / 0)
        unfinished = driver.execute("SELECT * FROM sqlnb_counts")  # forbids redefining a function
        for _ in range(2):
            scores = sqlnb.Classifier(driver).classify("cheap lunch offer").scores
            assert scores == pytest.approx(nb.classify("cheap lunch offer").scores)
        assert unfinished.fetchall()


def test_a_pipeline_is_refused(postgres):
    with (
        psycopg.connect(postgres) as driver,
        driver.pipeline(),
        pytest.raises(sqlnb.InputError, match="pipeline"),
    ):
        sqlnb.Classifier(driver).classify("x")


@pytest.mark.parametrize("driver", ["file", "memory", "psycopg", "psycopg2"])
def test_on_djangos_connection(request, driver):
    db = request.getfixturevalue("postgres" if "psycopg" in driver else "sqlite")
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("django_app.py"), db, driver],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
