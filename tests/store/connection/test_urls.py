import sqlite3
import traceback
from pathlib import PureWindowsPath

import pytest
from support import BASE

import sqlnb
from sqlnb.store.connection.sqlite_files import uri_of

SECRET = "S3cr3t"


@pytest.mark.parametrize(
    "location",
    [
        "host=h password = {}",
        "dbname=d user=u password='{} x'",
        "Host=h;Password={}",
        "Server=h;Uid=u;PWD={}",
        "PGPASSWORD={}",
        "postgresql://h/db&password={}",
        "postgresql://h;password={}/db",
        "postgresql://h/db?sslmode=require password={}",
        "postgresql://h/db?sslmode=require;Password={}",
        "jdbc:postgresql://h/db?password={}",
        "postgresql://u:p@{}@h/db",
        "postgresql://u:{}",
        "postgres:/u:{}@h/db",
        "u:{}@h/db",
        "mysql://u:{}@h/db",
        "sqlite:///file.db;Password={}",
        "host=h dbname=d",
    ],
)
def test_a_connection_string_is_refused_and_never_shown(location):
    location = location.format(SECRET)
    with pytest.raises(sqlnb.InputError) as caught:
        sqlnb.Classifier(location)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "url", ["postgresql://u:{}@h/db", "postgresql://u:pwd={}@h/db", "postgres://h/db?password={}"]
)
def test_a_urls_password_is_not_shown(url):
    assert SECRET not in repr(sqlnb.Classifier(url.format(SECRET)))


@pytest.mark.parametrize("name", ["host=a/m.db", "what? 100% #1.db", "é/日本.db"])
def test_an_odd_path_is_still_a_path(tmp_path, name):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    with sqlnb.Classifier(path) as nb:
        nb.train_many(BASE)
    assert list(path.parent.iterdir()) == [path]


def test_a_unc_path_gives_a_uri_that_sqlite_takes(tmp_path):
    # Outside Windows two leading slashes mean the root, so this opens a real file.
    path = tmp_path / "model.db"
    sqlite3.connect(uri_of(PureWindowsPath(f"/{path}")), uri=True).close()
    assert path.exists()
    assert uri_of(PureWindowsPath(r"C:\a b\m.db")) == "file:///C:/a%20b/m.db"


def test_a_sqlite_uri_keeps_its_options(tmp_path):
    sqlnb.Classifier(tmp_path / "m.db").train_many(BASE)
    nb = sqlnb.Classifier(f"sqlite:///file:{tmp_path}/m.db?mode=ro&uri=true")
    assert nb.classify("cheap").label == "spam"
    with pytest.raises(sqlnb.DatabaseError, match="write access"):
        nb.train("x", "y")
