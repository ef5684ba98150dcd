"""Create, open and lock a SQLite file that sqlnb was given by name. No other gets a pragma."""

import sqlite3
import time
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import sqlalchemy as sa

from sqlnb.store.connection import drivers, urls
from sqlnb.store.dialects.dialect import Dialect

LOCK_WAIT = 120  # seconds that a SQLite writer waits for its turn
_OPTIONS: dict[str, Any] = {
    "timeout": LOCK_WAIT,
    "check_same_thread": False,
    "isolation_level": None,
}


def create_file(path: Path) -> None:
    """Make a new SQLite file, in WAL mode so that readers and the writer never block each other."""
    if path.exists() and path.stat().st_size:
        return
    driver = sqlite3.connect(path)
    try:
        wait_for_lock(driver, "PRAGMA journal_mode = WAL")
    finally:
        driver.close()


def wait_for_lock(driver: sqlite3.Connection, statement: str) -> None:
    """Take SQLite's write lock in short waits, because Ctrl-C cannot end a long one."""
    deadline = time.monotonic() + LOCK_WAIT
    driver.execute("PRAGMA busy_timeout = 50")
    try:
        while True:
            try:
                driver.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {LOCK_WAIT * 1000}")


class Own(sqlite3.Connection):
    """A connection that sqlnb opened, which can therefore remember its dialect."""

    @cached_property
    def sql(self) -> Dialect:
        return drivers.sqlite_dialect(self)

    def is_outdated(self) -> bool:
        return False


class _Frozen(Own):
    """A connection that takes the file to be immutable, good while `state` still holds."""

    path: Path
    state: tuple[int, bool]

    def is_outdated(self) -> bool:
        return self.state != _state(self.path)


def connect(url: sa.URL) -> Own:
    if path := urls.file_of(url):
        return _open_file(path)
    (name,), options = sa.create_engine(url).dialect.create_connect_args(url)
    return Own(name, **{**options, **_OPTIONS})


def uri_of(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a UNC path stays part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _open_file(path: Path) -> Own:
    driver = Own(f"{uri_of(path)}?mode=rw", uri=True, **_OPTIONS)
    try:
        driver.execute("PRAGMA cache_size = -16384")
    except sqlite3.Error as error:
        driver.close()
        state = _state(path)
        if state[1] or error.sqlite_errorname not in (
            "SQLITE_READONLY_DIRECTORY",
            "SQLITE_CANTOPEN",
        ):
            raise
        # In a read-only folder, a WAL database that nobody has open can be read only this way.
        frozen = _Frozen(f"{uri_of(path)}?immutable=1", uri=True, **_OPTIONS)
        frozen.path, frozen.state = path, state
        return frozen
    return driver


def _state(path: Path) -> tuple[int, bool]:
    return path.stat().st_mtime_ns, Path(f"{path}-wal").exists()
