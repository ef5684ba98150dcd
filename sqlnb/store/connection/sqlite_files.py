"""Create, open and lock a SQLite file that sqlnb was given by name. No other gets a pragma."""

import os
import sqlite3
import time
from pathlib import Path
from typing import Any
from weakref import WeakSet

import sqlalchemy as sa

LOCK_WAIT = 120  # seconds that a SQLite writer waits for its turn

_file_engines: WeakSet[sa.Engine] = WeakSet()


def _close_idle_files() -> None:
    """A child that inherits an open SQLite connection believes in locks that it does not hold."""
    for engine in list(_file_engines):
        engine.dispose()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle_files)


def open_file(url: sa.URL, path: Path, options: dict[str, Any]) -> sa.Engine:
    engine = sa.create_engine(url, creator=lambda: _connect(path), **options)
    sa.event.listen(engine, "checkout", _discard_if_outdated)
    _file_engines.add(engine)
    return engine


def create_file(path: Path) -> None:
    """Make a new SQLite file, in WAL mode so that readers and the writer never block each other."""
    if path.exists() and path.stat().st_size:
        return
    driver = sqlite3.connect(path)
    try:
        wait_for_lock(driver, "PRAGMA journal_mode = WAL")
    finally:
        driver.close()


def wait_for_lock(driver: Any, statement: str) -> None:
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


class _Snapshot(sqlite3.Connection):
    """A connection that takes the file to be immutable, good while `state` still holds."""

    path: Path
    state: tuple[int, bool]


def _connect(path: Path) -> sqlite3.Connection:
    uri = path.as_uri()
    driver = sqlite3.connect(f"{uri}?mode=rw", timeout=LOCK_WAIT, uri=True, check_same_thread=False)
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
        driver = sqlite3.connect(
            f"{uri}?immutable=1", uri=True, check_same_thread=False, factory=_Snapshot
        )
        driver.path, driver.state = path, state
    return driver


def _discard_if_outdated(driver: object, *_: object) -> None:
    if isinstance(driver, _Snapshot) and driver.state != _state(driver.path):
        raise sa.exc.DisconnectionError


def _state(path: Path) -> tuple[int, bool]:
    return path.stat().st_mtime_ns, Path(f"{path}-wal").exists()
