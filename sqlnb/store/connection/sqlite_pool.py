"""The connections to a SQLite database that sqlnb was given by name.

Taking one from SQLAlchemy's pool costs more than a small query, so the idle ones lie in a list.
"""

import os
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from threading import RLock, local

import sqlalchemy as sa

from sqlnb.errors import BusyError
from sqlnb.store.connection import sqlite_files, urls
from sqlnb.store.connection.bare import CursorStore
from sqlnb.store.connection.facade import Facade
from sqlnb.store.connection.host import Host, Store
from sqlnb.store.connection.sqlite_files import LOCK_WAIT, Own

_IDLE = 5
_FACADE = Facade("sqlite")


class _OwnStore(CursorStore):
    def __init__(self, driver: Own, give_back: Callable[[Own], None]):
        super().__init__(driver, driver.cursor(), _FACADE, driver.sql)
        self._give_back = give_back

    def begin_writing(self) -> None:
        sqlite_files.wait_for_lock(self.driver, self.sql.begin_write)

    def release(self) -> None:
        self._give_back(self.driver)


class _SqliteHost(Host):
    url: sa.URL

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self._idle: list[Own] = []
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        _close_all(self._idle)


class FileHost(_SqliteHost):
    def __init__(self, url: sa.URL) -> None:
        super().__init__(url)
        self._path = urls.file_of(url)
        _files.add(weakref.ref(self, _files.discard))

    @property
    def identity(self) -> Hashable:
        return self.url.database

    def open(self, writing: bool) -> Store:
        if writing and self._path:
            sqlite_files.create_file(self._path)
        return _OwnStore(self._take(), self._give_back)

    def _take(self) -> Own:
        try:
            driver = self._idle.pop()
        except IndexError:
            return sqlite_files.connect(self.url)
        if driver.is_outdated():
            driver.close()
            return self._take()
        return driver

    def _give_back(self, driver: Own) -> None:
        if driver.in_transaction or len(self._idle) >= _IDLE:
            driver.close()
        else:
            self._idle.append(driver)


class MemoryHost(_SqliteHost):
    """One connection is the whole database. Threads take turns on it, and a fork gets a copy."""

    def __init__(self, url: sa.URL) -> None:
        super().__init__(url)
        self._turn = RLock()
        _memories.add(weakref.ref(self, _memories.discard))

    @property
    def identity(self) -> Hashable:
        return id(self)

    def open(self, writing: bool) -> Store:
        if not self.take_turn():
            raise BusyError("Another thread is using the database in memory; try again.")
        try:
            if not self._idle:
                self._idle.append(sqlite_files.connect(self.url))
            return _OwnStore(self._idle[0], lambda _: self.end_turn())
        except BaseException:
            self.end_turn()
            raise

    def take_turn(self) -> bool:
        return self._turn.acquire(timeout=LOCK_WAIT)

    def end_turn(self) -> None:
        self._turn.release()

    def close(self) -> None:
        with self._turn:
            super().close()


def _close_all(idle: list[Own]) -> None:
    with suppress(IndexError):  # another thread may take the last one
        while True:
            idle.pop().close()


_files: set[weakref.ref[FileHost]] = set()
_memories: set[weakref.ref[MemoryHost]] = set()
_held = local()


def _before_fork() -> None:
    # A child that inherits a connection to a file believes in locks that it does not hold.
    for reference in _files.copy():
        if file := reference():
            file.close()
    # A copy of a database in memory must not be taken in the middle of another thread's call.
    memories = (reference() for reference in _memories.copy())
    _held.memories = [memory for memory in memories if memory and memory.take_turn()]


def _after_fork() -> None:
    while _held.memories:
        _held.memories.pop().end_turn()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
